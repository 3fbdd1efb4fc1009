"""The gate before every answer: is this someone whom the model can speak about?

Whoever it stops gets one sentence, the first that applies, and no probability.
"""

from collections import defaultdict
from dataclasses import dataclass
from itertools import chain

import numpy as np

from atrophia.cohort.columns import is_age, missing
from atrophia.cohort.matrices import short_title
from atrophia.io.labels import is_site
from atrophia.io.names import some_of
from atrophia.io.scans import Kind
from atrophia.methods.lazy import take_rows
from atrophia.models import norms
from atrophia.models.model import Model
from atrophia.prediction import sources
from atrophia.prediction.measuring import Measured, needed_columns
from atrophia.prediction.ranges import Reasons, beyond_range
from atrophia.processing.region_table import OURS
from atrophia.tasks.estimates import Estimate

_YEARS_BEYOND = 5
_SIMULATED = (
    "the model was trained on simulated brains, so it says nothing about a real one; train a "
    "model on real people, or use `atrophia assess`"
)


@dataclass(frozen=True)
class Decisions:
    """Both are by the index of the scan. A scan that the user rejected is in neither."""

    stopped: dict[int, str]
    #: For everyone who passed, what a reader should still know.
    warnings: dict[int, list[str]]


@dataclass(frozen=True)
class Intake:
    """Whether a model can take scans and rows at all, and the columns that a row needs."""

    scans: bool
    rows: bool
    columns: list[str]


def takes(model: Model) -> Intake:
    """What could pass the gate, as far as the model alone tells."""
    from atrophia.measures.catalogue import measure_versions

    training, method = model.training, model.method
    known = model.site.sources if model.site else sources.programs(training.sources, model.inputs)
    tables = [block.name for block in method.blocks if block.derive]
    ours = all(OURS in (known or {}).get(name, OURS) and name != "other" for name in tables)
    current = model.measures == measure_versions(method.blocks, Kind[training.kind])
    images = [block for block in method.blocks if block.measure]
    scans = ours and current and bool(tables or (images and training.kind == Kind.T1.name))
    rows = not images or bool(method.members and len(images) < len(method.blocks))
    return Intake(scans, rows, [*needed_columns(model), *model.clinical])


def check_subjects(
    model: Model, measured: Measured, real: np.ndarray, as_controls: bool = False
) -> Decisions:
    """Decide for each scan whether the model may answer.

    Parameters
    ----------
    model : Model
    measured : Measured
    real : ndarray of bool
        Which scans are not known to be simulated.
    as_controls : bool
        Whether they are to recentre the model, and so may differ from its people in every measure.

    Returns
    -------
    Decisions
    """
    records, stopped = measured.processed.records, dict[int, str]()
    for index, reason in chain(
        _unusable(measured),
        sources.other_shapes(model, measured),
        ((i, _SIMULATED) for i in np.flatnonzero(real & model.training.simulated).tolist()),
        measured.impossible.items(),
        measured.obstacles.items(),
        _gaps(measured),
        () if as_controls else sources.other_sources(model, measured),
        _covariates(model, measured),
        _ages(model, measured),
    ):
        stopped.setdefault(index, reason)
    scans = np.array([index for index in range(len(records)) if index not in stopped], int)
    warnings = _warnings(model, measured)
    if len(scans) and not as_controls:
        features = model.at_site(take_rows(measured.features, scans))
        adjusted = model.classifier.adjusted(features, take_rows(measured.covariates, scans))
        for row, reason in beyond_range(model, features, adjusted):
            stopped.setdefault(int(scans[row]), reason)
        distances = norms.outside(model.ranges, adjusted)
        for title, name in {
            short_title(block): block.name for block in model.method.blocks
        }.items():
            for index in scans[distances[name] > 1].tolist():
                warnings[index].append(f"it is more extreme than the training people in {title}")
    return Decisions(
        {index: stopped[index] for index in sorted(stopped) if records[index].decision != "reject"},
        {index: warnings[index] for index in scans.tolist() if index not in stopped},
    )


def _unusable(measured: Measured) -> Reasons:
    for index, record in enumerate(measured.processed.records):
        if not record.usable:
            advice = "if its picture looks right, accept it in review.tsv"
            yield index, record.error or f"it failed its checks: {record.reason}; {advice}"


def _missing_shares(measured: Measured) -> dict[str, np.ndarray]:
    return {name: np.isnan(X[:, :5000]).mean(axis=1) for name, X in measured.features.items()}


def _gaps(measured: Measured) -> Reasons:
    least = np.min(list(_missing_shares(measured).values()), axis=0)
    for index in np.flatnonzero(least > 0.5).tolist():
        empty = measured.inputs.columns[measured.inputs.iloc[index].isna()].tolist()
        listed = f" (it has no {some_of(empty)})" * bool(empty)
        yield index, f"it lacks most of the measures that the model takes{listed}"


def _covariates(model: Model, measured: Measured) -> Reasons:
    for name, values in measured.covariates.items():
        for index in np.flatnonzero(missing(values)).tolist():
            yield index, f"the label table gives no {name} for it, which the model corrects for"
        if (levels := model.covariates[name]) and not is_site(name):
            for index in np.flatnonzero(~np.isin(values, levels)).tolist():
                yield (
                    index,
                    f'its {name} is "{values[index]}", but the model knows {some_of(levels)}',
                )
        if name in model.training.covariate_ranges and not is_age(name):
            low, high = model.training.covariate_ranges[name]
            far = (values < low - (high - low) / 2) | (values > high + (high - low) / 2)
            for index in np.flatnonzero(far).tolist():
                yield (
                    index,
                    f"its {name} is {values[index]:g}, where the training people's was {low:g} to "
                    f"{high:g}; it may be in another unit, or a code for a missing value",
                )


def _ages(model: Model, measured: Measured) -> Reasons:
    """A correction for age is a straight line, and ageing is not: carried back to someone younger,
    it makes a healthy brain look small. So it reaches only a little below the youngest person."""
    training = model.training
    corrected = [n for n, levels in model.covariates.items() if is_age(n) and levels is None]
    ages = measured.covariates[corrected[0]] if corrected else measured.ages
    span = (
        training.covariate_ranges.get(corrected[0], training.ages) if corrected else training.ages
    )
    if not span:
        return
    low, high = span
    spacing = (high - low) / sum(training.people.values())
    below = min(2 * spacing, _YEARS_BEYOND) if corrected else _YEARS_BEYOND
    for index in np.flatnonzero((ages < low - below) | (ages > high + _YEARS_BEYOND)).tolist():
        yield (
            index,
            f"its age, {ages[index]:.4g}, is outside the {low:.0f} to {high:.0f} that the model "
            "was trained on",
        )


def _warnings(model: Model, measured: Measured) -> defaultdict[int, list[str]]:
    metrics = {name: Estimate(**values) for name, values in model.figures.metrics.items()}
    nothing = model.task.learned_nothing(metrics)
    warnings = defaultdict[int, list[str]](lambda: [f"the model {nothing}"] * bool(nothing))
    for index, record in enumerate(measured.processed.records):
        warnings[index] += [record.reason] * bool(record.reason)
    for index, problem in measured.odd_ages.items():
        warnings[index].append(problem)
    gaps = _missing_shares(measured)
    for title, name in {short_title(block): block.name for block in model.method.blocks}.items():
        for index in np.flatnonzero(gaps[name]).tolist():
            share = gaps[name][index]
            warnings[index].append(
                f"it lacks {title}, and is predicted from the rest"
                if share == 1
                else f"{max(share, 0.01):.0%} of its {title} is missing, and counts as average"
            )
    for name, values in measured.covariates.items():
        if is_site(name) and not model.site:
            for index in np.flatnonzero(~np.isin(values, model.covariates[name] or ())).tolist():
                warnings[index].append(
                    f'its {name}, "{values[index]}", is new, so it is not harmonised '
                    "(see --controls)"
                )
    return warnings
