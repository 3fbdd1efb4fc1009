"""Applying a saved model to new people."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from threadpoolctl import ThreadpoolController

from atrophia.io.files import write_json
from atrophia.io.study import Study
from atrophia.io.tables import write_table
from atrophia.methods.lazy import take_rows
from atrophia.models.model import Model
from atrophia.prediction import verdicts
from atrophia.prediction.explanation import Explainer
from atrophia.prediction.site import recentred_on_study
from atrophia.prediction.subjects import NewSubjects, measure_subjects
from atrophia.prediction.validation import validate
from atrophia.processing.output import PREDICTIONS, RESULTS, STORE, id_columns
from atrophia.processing.parallel import Workers
from atrophia.tasks.task import Prediction


@dataclass(frozen=True)
class Assessment:
    """One person's result, in plain values. For someone who is `stopped`, the rest is empty."""

    name: str
    #: The index of their scan in the study.
    scan: int
    #: Why the model gives no answer for them, or "".
    stopped: str = ""
    age: float | None = None
    predicted: str = ""
    #: The one class in their conformal set, or "uncertain".
    verdict: str = ""
    possible: list[str] = field(default_factory=list)
    probabilities: dict[str, float] = field(default_factory=dict)
    prevalence: dict[str, float] = field(default_factory=dict)
    severity: float | None = None
    #: From a model of a number or of an event, in place of those six: their row of predictions.tsv.
    estimates: dict[str, float] = field(default_factory=dict)
    warnings: list[str] = field(default_factory=list)
    z_scores: dict[str, float] = field(default_factory=dict)
    drivers: dict[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Predictions:
    model: Model = field(repr=False)
    people: NewSubjects = field(repr=False)
    #: For those who passed the gate.
    found: Prediction = field(repr=False)
    prevalence: np.ndarray
    #: The content of results.json, if the study has the true classes.
    validation: dict[str, Any] | None = None

    @classmethod
    def of(
        cls, model: Model, people: NewSubjects, prevalence: Sequence[float] = ()
    ) -> "Predictions":
        shares, fitted = verdicts.class_shares(prevalence, model.classes), model.classifier
        held_out = fitted.held_out_odds
        found = model.task.predict(held_out[:0], held_out, fitted.held_out_labels)
        if len(people.scans):
            found = _on_one_thread()(fitted.predict)(people.features, people.covariates)
        if prevalence:
            found = verdicts.at_prevalence(found, shares)
        return cls(model, people, found, shares)

    @property
    def failed(self) -> dict[str, str]:
        """The reason for each scan that has no prediction."""
        return self.people.failed

    @property
    def withdrawn(self) -> str:
        """If validation has shown that the model does not transfer, a sentence that says so."""
        return (self.validation or {}).get("withdrawn", "")

    @cached_property
    def table(self) -> pd.DataFrame:
        """A row for each scan that was not rejected. Whoever was stopped has only a `warning`."""
        model, found, people = self.model, self.found, self.people
        answers = pd.DataFrame(self._columns, people.scans)
        if model.classes:
            answers = answers.assign(
                **verdicts.verdict_columns(found, model.classes, self.prevalence)
            )
        if self.withdrawn:  # probabilities stay, as the validation's figures rest on them
            answers[["verdict"] if model.classes else answers.columns] = np.nan
        lists = ([self.withdrawn, *warnings] for warnings in people.warnings)
        remarks = dict(
            zip(people.scans, ("; ".join(filter(None, each)) for each in lists), strict=True)
        )
        remarks |= people.stopped
        scans, names = sorted(remarks), people.processed.study.names
        table = id_columns([names[index] for index in scans]).assign(method=model.method.name)
        if model.training.simulated:
            table = table.assign(trained_on="simulated brains")
        table = table.join(answers.reindex(scans).reset_index(drop=True))
        return table.assign(warning=[remarks[index] for index in scans])

    @cached_property
    def _columns(self) -> dict[str, np.ndarray]:
        found = self.found
        return self.model.task.columns(found.predicted, found.probabilities, found.possible)

    def _answer(self, row: int) -> dict[str, Any]:
        if self.model.classes:
            return verdicts.class_result(self.found, row, self.model.classes, self.prevalence)
        return {"estimates": {name: float(values[row]) for name, values in self._columns.items()}}

    def assessments(self) -> Iterator[Assessment]:
        """Each person's result, explained, in the order of `table`.

        That takes up to a second or two a person.
        """
        model, people, explainer = self.model, self.people, Explainer(self.model)
        rows = {index: row for row, index in enumerate(people.scans.tolist())}
        for index in sorted({*rows, *people.stopped}):
            name = str(people.processed.study.names[index])
            if index not in rows:
                yield Assessment(name, index, people.stopped[index])
                continue
            row = rows[index]
            age = float(people.ages[row]) if np.isfinite(people.ages[row]) else None
            if self.withdrawn:
                yield Assessment(name, index, self.withdrawn, age)
                continue
            alone = (take_rows(x, np.array([row])) for x in (people.features, people.covariates))
            yield Assessment(
                name,
                index,
                age=age,
                warnings=people.warnings[row],
                z_scores=people.z_scores.iloc[row].dropna().round(2).to_dict(),
                drivers=_on_one_thread()(explainer.drivers)(model.classifier.adjusted(*alone)),
                **self._answer(row),
            )


def predict_study(
    model: Model,
    beside: Path,
    study: Study,
    out: Path,
    workers: Workers,
    prevalence: Sequence[float] = (),
    controls: Study | None = None,
) -> Predictions:
    """Write OUT/predictions.tsv and, given the true classes, OUT/results.json."""
    verdicts.class_shares(prevalence, model.classes)
    if controls:
        folder, same_ids = out / STORE / "controls", _share_ids(study, controls)
        model = recentred_on_study(model, controls, folder, workers, beside, same_ids=same_ids)
    people = measure_subjects(model, study, out, workers, beside)
    predictions = Predictions.of(model, people, prevalence)
    predictions = replace(predictions, validation=validate(model, people, predictions.found))
    write_table(out / PREDICTIONS, predictions.table)
    if predictions.validation:
        write_json(out / RESULTS, predictions.validation)
    return predictions


@cache
def _on_one_thread() -> Callable:
    """`one_blas_thread` for the libraries that a model has loaded, which need not be SciPy's."""
    return ThreadpoolController().wrap(limits=1, user_api="blas")


def _share_ids(study: Study, controls: Study) -> bool:
    """Whether an ID means one person in both. Two folders may each have a sub-01 of their own."""
    rows = {name.key: row for row, name in enumerate(study.names)}
    pairs = [(rows[name.key], row) for row, name in enumerate(controls.names) if name.key in rows]
    one, other = study.tables.values.align(controls.tables.values, "inner", axis=1)
    if controls.labels == study.labels or one.empty:
        return controls.labels == study.labels
    return any(np.allclose(one.iloc[a], other.iloc[b], 1e-3, equal_nan=True) for a, b in pairs)
