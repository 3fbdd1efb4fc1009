"""What an evaluation found."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from atrophia.cohort.selection import Cohort
from atrophia.evaluation.analysis import Analysis
from atrophia.evaluation.comparisons import Difference, differences, permutation_p
from atrophia.evaluation.splits import Design
from atrophia.io.study import is_simulated
from atrophia.measures.store import References
from atrophia.methods import fusion
from atrophia.methods.declaration import Family, Method
from atrophia.processing.output import FORMAT, id_columns, library_versions
from atrophia.processing.records import Processed
from atrophia.tasks.estimates import Metrics, as_plain
from atrophia.tasks.outcomes import Outcome, stacked
from atrophia.tasks.task import INNER_FOLDS, Task


@dataclass(frozen=True)
class Results:
    analysis: Analysis
    design: Design
    #: For each method and baseline, its outcome in each fold, and its primary metric in each
    #: permutation.
    outcomes: Mapping[str, Sequence[Outcome]]
    shuffled: Mapping[str, np.ndarray]

    def __repr__(self) -> str:
        rows = self.metrics | self.baselines
        values = {name: {k: e.value for k, e in each.items()} for name, each in rows.items()}
        table = pd.DataFrame(values, dtype=float).T.round(3)
        return f"Results for {self.n} people\n{table.to_string()}"

    @property
    def cohort(self) -> Cohort:
        return self.analysis.cohort

    @property
    def processed(self) -> Processed:
        return self.analysis.processed

    @property
    def references(self) -> References:
        """The template, and any atlases, that the features were measured against."""
        return self.processed.store.references

    @property
    def families(self) -> Mapping[str, tuple[Method, ...]]:
        """The methods that each chosen name stands for."""
        return self.analysis.families

    @property
    def methods(self) -> list[Method]:
        return self.analysis.methods

    @property
    def skipped(self) -> Mapping[str, str]:
        """The reason for each method that the data does not allow."""
        return self.analysis.skipped

    @property
    def task(self) -> Task:
        return self.cohort.data.task

    def family(self, name: str) -> Family:
        """The declaration of one of `families`."""
        return self.analysis.declarations[name]

    @property
    def n(self) -> int:
        """The people who may be scored: everyone in the cohort but the template's subjects."""
        return len(self.cohort.data.testable)

    @cached_property
    def n_scored(self) -> dict[str, int]:
        """For each method and baseline, the people whom it scored at least once."""
        return {
            name: len(np.unique(np.concatenate([outcome.split.test for outcome in outcomes])))
            for name, outcomes in {**self.pooled, **self.outcomes}.items()
        }

    @cached_property
    def pooled(self) -> dict[str, list[Outcome]]:
        """For each name that was asked for, the outcomes of all the methods that it stands for."""
        return {
            name: [outcome for method in methods for outcome in self.outcomes[method.name]]
            for name, methods in self.families.items()
        }

    @cached_property
    def metrics(self) -> Metrics:
        """`metrics["svm"]["auc"].value`, and likewise `.low` and `.high`."""
        each = {method.name: self.outcomes[method.name] for method in self.methods}
        return self._summarised({**self.pooled, **each})

    @cached_property
    def baselines(self) -> Metrics:
        """The same for age and sex alone, hippocampal volume alone, and site alone."""
        return self._summarised({m.name: self.outcomes[m.name] for m in self.analysis.baselines})

    @cached_property
    def leader(self) -> str:
        """The method that diagnostics are about: fusion, or else the best."""
        values = {name: self.metrics[name][self.task.primary].value for name in self.families}
        return max(values, key=lambda name: (name == fusion.NAME, values[name] or 0))

    @cached_property
    def warnings(self) -> list[str]:
        task, data, leader = self.task, self.cohort.data, self.leader
        nothing = task.learned_nothing(self.metrics[leader])
        others = task.warnings(leader, self.pooled[leader], data.traits, data.covariates)
        return [f"{leader} {nothing}."] * bool(nothing) + others

    @cached_property
    def differences(self) -> list[Difference]:
        """The primary method is fusion, or else the first: never one that the results chose."""
        names = [name for name in self.families if not self.family(name).varies]
        names.sort(key=lambda name: name != fusion.NAME)
        compared = {name: self.outcomes[name] for name in (*names, *self.baselines)}
        people = len(self.cohort.data.first_visits)
        return differences(self.task, compared, people, list(self.baselines)) if names else []

    @property
    def imaging_adds(self) -> Difference | None:
        """Fusion, which has the clinical columns too, against those columns alone."""
        pair = (fusion.NAME, "clinical")
        imaging = any(block.name != "clinical" for m in self.methods for block in m.blocks)
        return next((d for d in self.differences if imaging and (d.first, d.second) == pair), None)

    @cached_property
    def p_values(self) -> dict[str, float]:
        """For each method's primary metric, the share of permutations that did as well."""
        families = {name: [m.name for m in each] for name, each in self.families.items()}
        return {
            name: permutation_p(
                value, np.mean([self.shuffled[n] for n in families.get(name, [name])], axis=0)
            )
            for name, each in (self.metrics | self.baselines).items()
            if self.design.permutations and (value := each[self.task.primary].value) is not None
        }

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each method, repeat and test person."""
        cohort, parts = self.cohort, []
        ids = id_columns([cohort.study.scans[index].name for index in cohort.scans])
        for method in self.methods:
            outcomes = self.outcomes[method.name]
            splits = [outcome.split for outcome in outcomes]
            sizes = [len(split.test) for split in splits]
            found = (stacked(outcomes, n) for n in ("predicted", "probabilities", "possible"))
            parts.append(
                ids.iloc[np.concatenate([split.test for split in splits])].assign(
                    method=method.name,
                    **self.task.columns(*found),
                    repeat=np.repeat([split.repeat + 1 for split in splits], sizes),
                    fold=np.repeat([split.fold + 1 for split in splits], sizes),
                    **self.task.true_columns(stacked(outcomes, "labels")),
                )
            )
        return pd.concat(parts, ignore_index=True)

    @property
    def reference_ids(self) -> list[str]:
        """The cohort's people who formed the template or are atlases, as the study spells them."""
        cohort = self.cohort
        rows = np.setdiff1d(cohort.data.first_visits, cohort.data.scorable)
        return [cohort.study.scans[index].name.participant_id for index in cohort.scans[rows]]

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        cohort, design = self.cohort, self.design
        diagnostics: dict[str, dict[str, Any]] = {}
        for name, outcomes in self.pooled.items():
            for key, found in self.task.diagnostics(outcomes, cohort.data.traits).items():
                diagnostics.setdefault(key, {})[name] = found
        return {
            "format": FORMAT,
            "kind": "evaluation",
            "task": self.task.name,
            "n": self.n,
            "n_scored": self.n_scored,
            "methods": as_plain(self.metrics),
            "baselines": as_plain(self.baselines),
            "classes": self.task.count(cohort.data.labels[cohort.data.testable]),
            "simulated": is_simulated(cohort.study.path),
            "scans": len(cohort.scans),
            "settings": {
                "target": cohort.target,
                "classes": cohort.classes,
                "covariates": list(cohort.data.covariates),
                "features": list(cohort.clinical),
                "match": list(cohort.matched_on),
                **{
                    key: getattr(cohort.settings.target, key) or None
                    for key in ("within", "time", "until")
                },
                "folds": None if design.holdout or design.by_site else design.folds,
                "holdout": design.holdout,
                "repeats": design.repeats,
                "leave_site_out": design.by_site,
                "permutations": design.permutations,
                "inner_folds": INNER_FOLDS,
            },
            "seed": design.seed,
            "warnings": self.warnings,
            "p_values": self.p_values,
            "differences": [asdict(each) for each in self.differences],
            "imaging_adds": self.imaging_adds and asdict(self.imaging_adds),
            **diagnostics,
            "chosen": {m.name: [o.chosen for o in self.outcomes[m.name]] for m in self.methods},
            "reference_people": self.reference_ids,
            "left_out": cohort.left_out,
            "skipped_methods": self.skipped,
            "notes": cohort.notes,
            "versions": library_versions(),
        }

    def _summarised(self, outcomes: Mapping[str, Sequence[Outcome]]) -> Metrics:
        people = len(self.cohort.data.first_visits)
        return {name: self.task.summarise(each, people) for name, each in outcomes.items()}
