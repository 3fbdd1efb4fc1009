"""Fitting each method on the whole cohort, and saving it."""

import logging
from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE
from atrophia.cohort.columns import levels_of
from atrophia.cohort.features import region_inputs
from atrophia.errors import InputError
from atrophia.evaluation.analysis import Analysis
from atrophia.evaluation.results import Results
from atrophia.evaluation.splits import INNER_FOLDS, inner_splits
from atrophia.io.arrays import Arrays, nest
from atrophia.io.scans import Kind
from atrophia.measures.catalogue import measure_versions, references_for
from atrophia.measures.table_blocks import CLINICAL, TABLE_BLOCKS
from atrophia.methods.classifier import Classifier
from atrophia.methods.lazy import take_rows
from atrophia.models import norms
from atrophia.models.file import save_model
from atrophia.models.membership import Members
from atrophia.models.model import Model, Performance, Provenance
from atrophia.prediction.sources import of_simulated_study
from atrophia.processing.output import library_versions
from atrophia.tasks.estimates import as_plain

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Trained:
    #: The file of each method.
    models: dict[str, Path]
    analysis: Analysis = field(repr=False)


def train_models(
    analysis: Analysis, seed: int, out: Path, results: Results | None = None
) -> Trained:
    """Write OUT/METHOD.atrophia for each method, with its figures from `results` if given."""
    cohort, processed = analysis.cohort, analysis.processed
    data, inputs = cohort.data, region_inputs(cohort, processed)
    if reason := data.task.unfit_for_a_model(data.labels[data.first_visits]):
        if not results:
            raise InputError(f"No model can be trained: {reason}.")
        log.warning("No model is saved: %s.", reason)
        return Trained({}, analysis)
    controls = data.first_visits[data.task.controls(data.labels[data.first_visits])]
    ages = data.traits.get("age", np.full(len(data.people), np.nan))
    regions = norms.fit_regions(norms.regional(inputs).iloc[controls], ages[controls])
    training, members = _provenance(analysis, seed, ages), _members(analysis, inputs)
    clinical = levels_of({name: column[cohort.scans] for name, column in cohort.clinical.items()})
    families = [name for name, methods in analysis.families.items() for _ in methods]
    paths, ranges = {}, dict[str, Arrays]()
    for family, classifier in zip(
        families, analysis.fitter(seed).fit(np.arange(len(ages))), strict=True
    ):
        method = classifier.method
        if not method.portable:
            log.warning("%s is not saved: a model file holds arrays, and no code.", method.name)
            continue
        names = [block.name for block in method.blocks]
        if set(names) - set(ranges):
            adjusted = classifier.adjusted(data.features, data.covariates)
            ranges |= {name: norms.fit_range(adjusted[name], controls) for name in names}
            if "volume" in names and HEAD_SIZE in inputs and not training.slices:
                ranges["volume"] = {**ranges["volume"], **norms.fit_head_check(adjusted["volume"])}
        model = Model(
            family,
            classifier,
            cohort.settings.target,
            levels_of(data.covariates),
            clinical if "clinical" in names else {},
            list(inputs),
            {name: cohort.columns[name] for name in names},
            references_for(method.blocks, processed.store.references),
            measure_versions(method.blocks, cohort.study.kind),
            training,
            _figures(analysis, classifier, seed, results),
            regions,
            nest(**{name: ranges[name] for name in names}),
            members.of_blocks(names),
        )
        paths[method.name] = out / f"{method.name}.atrophia"
        save_model(model, paths[method.name])
    return Trained(paths, analysis)


def _provenance(analysis: Analysis, seed: int, ages: np.ndarray) -> Provenance:
    cohort, processed = analysis.cohort, analysis.processed
    data = cohort.data
    numeric = {n: values for n, values in data.covariates.items() if values.dtype.kind != "U"}
    return Provenance(
        people=data.task.count(data.labels[data.first_visits]),
        ages=None if np.isnan(ages).all() else _span(ages),
        kind=cohort.study.kind.name,
        simulated=of_simulated_study(cohort.study),
        segmentations=sorted({processed.records[index].source for index in cohort.scans}),
        slices=cohort.study.kind == Kind.T1 and processed.records[cohort.scans[0]].slice,
        sources=dict(processed.regions.sources),
        tracer=cohort.study.tracer,
        optional=[n for n, X in data.features.items() if np.isnan(X[:, :500]).all(axis=1).any()],
        seed=seed,
        versions=library_versions(),
        covariate_ranges={name: _span(values) for name, values in numeric.items()},
        scales=cohort.scales,
    )


def _span(values: np.ndarray) -> list[float]:
    return [float(np.nanmin(values)), float(np.nanmax(values))]


def _members(analysis: Analysis, inputs: pd.DataFrame) -> Members:
    cohort = analysis.cohort
    features = {b.name: cohort.data.features[b.name] for m in analysis.methods for b in m.blocks}
    tables = {b.name: features[b.name] for b in (*TABLE_BLOCKS, CLINICAL) if b.name in features}
    records = [analysis.processed.records[index] for index in cohort.scans]
    members = Members.with_axes(features if cohort.study.kind in (Kind.MAP, Kind.MASKS) else tables)
    return members.with_people(features | {"regions": inputs.to_numpy(float)}, records)


def _figures(
    analysis: Analysis, classifier: Classifier, seed: int, results: Results | None
) -> Performance:
    name, data = classifier.method.name, analysis.cohort.data
    if results:
        return Performance(results.design.describe(), as_plain(results.metrics)[name])
    held_out, labels = classifier.held_out_odds, classifier.held_out_labels
    splits, outcomes = inner_splits(data, seed), []
    ends = np.cumsum([len(split.test) for split in splits])[:-1]
    for split, scores in zip(splits, np.split(held_out, ends), strict=True):
        features = take_rows(data.features, split.test)
        outcome = data.task.predict(scores, held_out, labels).against(
            split, data.labels[split.test]
        )
        outcome = replace(outcome, patterns=classifier.method.patterns(features))
        outcomes.append(
            outcome.take(np.broadcast_to(classifier.method.has_data(features), len(scores)))
        )
    return Performance(
        f"the {INNER_FOLDS} inner folds that also chose its settings, so they read high",
        as_plain({name: data.task.summarise(outcomes, len(data.first_visits))})[name],
    )
