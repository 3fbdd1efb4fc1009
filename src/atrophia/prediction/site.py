"""Recentring a model on healthy people from a new site, scanner or program."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.cohort.columns import is_age
from atrophia.errors import InputError
from atrophia.io.arrays import under
from atrophia.io.labels import stage_of
from atrophia.io.names import some_of
from atrophia.io.study import Study
from atrophia.methods.covariates import Covariates
from atrophia.methods.declaration import Features
from atrophia.methods.lazy import take_rows
from atrophia.methods.scaling import known_mean
from atrophia.models.membership import Members
from atrophia.models.model import Model, Site
from atrophia.norms.curves import FEWEST_CONTROLS
from atrophia.prediction.sources import programs
from atrophia.prediction.subjects import NewSubjects, measure_subjects
from atrophia.prediction.validation import true_labels
from atrophia.processing.parallel import Workers

log = logging.getLogger(__name__)


def recentred(
    model: Model, features: Features, covariates: Covariates, ages: np.ndarray | None = None
) -> Model:
    """The model for a site whose healthy people have these features.

    Each feature is shifted by the difference between these controls' mean and the training
    controls'. Few controls differ by chance too, so the shifts of a block are shrunk towards zero
    by the share of their variance that chance explains (empirical Bayes).

    Parameters
    ----------
    model : Model
        Any earlier recentring is replaced.
    features, covariates : mappings of ndarray
        A row for each control, as `NewSubjects.measured` and `NewSubjects.covariates` have them.
    ages : ndarray, optional
        With these, a model that does not correct for age does not take the controls' being
        younger or older for an effect of the site.

    Returns
    -------
    Model
    """
    count = len(next(iter(features.values())))
    if count < FEWEST_CONTROLS:
        raise InputError(
            f"--controls has {count} usable {'person' if count == 1 else 'people'}. Recentring "
            f"needs {FEWEST_CONTROLS}, and 20 or more are better."
        )
    adjusted, offsets = model.classifier.adjusted(features, covariates), {}
    for block in model.method.blocks:
        ranges = under(model.ranges, block.name)
        excess = adjusted[block.name] - ranges["typical"]
        if block.derive and ages is not None and not any(map(is_age, model.covariates)):
            excess = excess - _effect_of_age(model, model.columns[block.name], ages)
        # A score or a genotype means the same everywhere, and healthy volunteers vary in them.
        of_brain = block.derive or block.measure
        offsets[block.name] = _shrunk_mean(excess, ranges["scale"]) * bool(of_brain)
    return replace(model, site=Site(offsets, count, Members({}).with_people(features)))


def recentred_on_study(
    model: Model,
    controls: Study,
    out: Path,
    workers: Workers,
    beside: Path | None = None,
    *,
    same_ids: bool = True,
) -> Model:
    """The same from a study of controls. Those whom the gate stops, or who are ill, are not used.

    Parameters
    ----------
    model : Model
    controls : Study
    out, workers, beside
        As for `measure_subjects`.
    same_ids : bool
        Whether a subject who has a control's ID is that control.

    Returns
    -------
    Model
    """
    model = replace(model, site=None)
    people = measure_subjects(model, controls, out, workers, beside, as_controls=True)
    records = [people.processed.records[index] for index in people.scans]
    ill = _unlike_training_controls(model, people)
    if ill.any():
        names = [
            record.scan.name for record, left_out in zip(records, ill, strict=True) if left_out
        ]
        log.warning(
            "These are not used as controls, by their %s: %s.", model.target, some_of(names)
        )
    healthy = np.flatnonzero(~ill)
    rows = healthy[np.unique([records[row].person for row in healthy], return_index=True)[1]]
    features, covariates = (dict(take_rows(x, rows)) for x in (people.measured, people.covariates))
    site = recentred(model, features, covariates, people.ages[rows]).site
    assert site
    regions, used = people.processed.regions, [records[row] for row in rows]
    site = replace(
        site,
        members=site.members.with_people({}, used, same_ids),
        sources=programs(regions.sources, regions.values.columns),
        segmentations=sorted({record.source for record in used}),
    )
    return replace(model, site=site)


def _unlike_training_controls(model: Model, people: NewSubjects) -> np.ndarray:
    """By the model's classes, not by health: a model of progression has MCI as its first class.

    A model of a number or of an event took everyone for a control.
    """
    truth = true_labels(model, people.processed.study) if model.classes else None
    if truth is None:
        return np.zeros(len(people.scans), bool)
    diagnoses, labels = (
        truth.table.rows[truth.target.column].iloc[people.scans],
        truth.values[people.scans],
    )
    return (labels > 0) | ((labels < 0) & np.array([bool(stage_of(d)) for d in diagnoses], bool))


def _effect_of_age(model: Model, columns: np.ndarray, ages: np.ndarray) -> np.ndarray:
    """How far the training controls' line through age lies from their mean, at each age."""
    if "slopes" not in model.norms:
        return np.zeros(len(columns))
    norms = pd.DataFrame(dict(model.norms)).set_index("columns").reindex(columns)
    effect = np.outer(ages, norms["slopes"]) + (norms["intercepts"] - norms["mean"]).to_numpy()
    return np.nan_to_num(effect)


def _shrunk_mean(excess: np.ndarray, scale: np.ndarray) -> np.ndarray:
    """`scale` is each column's standard deviation in training."""
    mean, counts = known_mean(excess), (~np.isnan(excess)).sum(axis=0)
    varies = np.isfinite(scale) & (counts > 0)
    if not varies.any():
        return np.zeros_like(mean)
    chance, squares = 1 / np.maximum(counts, 1), (mean / scale) ** 2
    between = max(float(np.mean((squares - chance)[varies])), 0)
    # One region that a program defines otherwise is not held back by the many that agree.
    between_each = np.maximum(between, squares - 9 * chance)
    return (mean * between_each / (between_each + chance)).astype(mean.dtype)
