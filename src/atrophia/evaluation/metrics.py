"""Metrics over folds, with intervals that allow for the folds' overlapping training sets."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy.special import ndtri

from atrophia.evaluation.folds import Outcome

TITLES = {
    "auc": "AUC",
    "balanced_accuracy": "Balanced accuracy",
    "accuracy": "Accuracy",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "f1": "F1",
}
_SIDES: tuple[Literal["left", "right"], ...] = ("left", "right")
_Z = float(ndtri(0.975))


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. All three are None where the metric is undefined."""

    value: float | None
    low: float | None
    high: float | None

    def __str__(self) -> str:
        return (
            "undefined"
            if self.value is None
            else f"{self.value:.2f} ({self.low:.2f}–{self.high:.2f})"
        )


def summarise(outcomes: Sequence[Outcome], people: float) -> dict[str, Estimate]:
    """Counts are pooled over folds. AUC is averaged, as scores do not compare between folds.

    With two classes the last is positive. With more, each is taken against the rest and averaged.
    `people` counts everyone in a fold, training and test; it is infinite for a model that is
    judged as it stands, on people of another study.
    """
    matrices = np.array([confusion(outcome) for outcome in outcomes])
    total, folds = matrices.sum(axis=0), len(outcomes)
    aucs = fold_aucs(outcomes)
    values = {"auc": known_average(aucs), **rates(total)}
    # The jackknife gives each fold a value even where the fold alone leaves a rate undefined.
    without = [rates(total - matrix) for matrix in matrices]
    by_fold = {name: (folds - 1) * np.array([w[name] for w in without]) for name in without[0]}
    by_fold["auc"] = aucs
    share, sizes = variance_share(outcomes, people), _sample_sizes(total / folds)
    return {name: _estimate(values[name], by_fold[name], sizes[name], share) for name in TITLES}


def variance_share(outcomes: Sequence[Outcome], people: float) -> float:
    """Nadeau and Bengio (2003): the variance of the mean is this share of one fold's."""
    tested = np.mean([len(outcome.labels) for outcome in outcomes])
    return float(1 / len(outcomes) + tested / (people - tested))


def fold_aucs(outcomes: Sequence[Outcome]) -> np.ndarray:
    """NaN for a fold that lacks a class, as a held-out site may."""
    return np.array([mean_auc(outcome.labels, outcome.probabilities) for outcome in outcomes])


def known_average(values: np.ndarray) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def confusion(outcome: Outcome) -> np.ndarray:
    """Counts by [true class, predicted class]."""
    n = outcome.probabilities.shape[1]
    return np.bincount(outcome.labels * n + outcome.predicted, minlength=n * n).reshape(n, n)


def positive_classes(n_classes: int) -> list[int]:
    return [1] if n_classes == 2 else list(range(n_classes))


def mean_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    areas = []
    for positive in positive_classes(probabilities.shape[1]):
        own, others = (probabilities[(labels == positive) == flag, positive] for flag in (1, 0))
        below = sum(np.searchsorted(np.sort(others), own, side).sum() for side in _SIDES) / 2
        areas.append(below / (len(own) * len(others)) if len(own) * len(others) else np.nan)
    return float(np.mean(areas))


def roc(members: np.ndarray, scores: np.ndarray, false_rates: np.ndarray) -> np.ndarray:
    """The true positive rate at each false one."""
    from sklearn.metrics import roc_curve

    return np.interp(false_rates, *roc_curve(members, scores)[:2])


def mean_roc(
    outcomes: Sequence[Outcome], false_rates: np.ndarray, positives: Sequence[int] = ()
) -> np.ndarray:
    """Averaged over folds and classes as AUC is, so that AUC is its area."""
    curves = [
        roc(outcome.labels == positive, outcome.probabilities[:, positive], false_rates)
        for outcome, auc in zip(outcomes, fold_aucs(outcomes), strict=True)
        if np.isfinite(auc)
        for positive in positives or positive_classes(outcome.probabilities.shape[1])
    ]
    return np.mean(curves or [false_rates], axis=0)


def _fractions(matrix: np.ndarray) -> dict[str, tuple[np.ndarray, np.ndarray]]:
    """Each metric's numerators and denominators, one pair for each class that it averages."""
    right, actual, called, everyone = matrix.diagonal(), matrix.sum(1), matrix.sum(0), matrix.sum()
    rejected = everyone - actual - called + right
    by_class = {
        "sensitivity": (right, actual),
        "specificity": (rejected, everyone - actual),
        "ppv": (right, called),
        "npv": (rejected, everyone - called),
        "f1": (right, (actual + called) / 2),
    }
    positives = positive_classes(len(matrix))
    return {
        "accuracy": (right.sum(keepdims=True), np.array([everyone])),
        "balanced_accuracy": (right, actual),
        **{name: (top[positives], bottom[positives]) for name, (top, bottom) in by_class.items()},
    }


def rates(matrix: np.ndarray) -> dict[str, float]:
    return {
        name: float(np.mean(top / bottom)) if bottom.all() else np.nan
        for name, (top, bottom) in _fractions(matrix).items()
    }


def _sample_sizes(matrix: np.ndarray) -> dict[str, float]:
    """For each metric, the number of coin tosses that would be as precise as one fold."""
    sizes = {
        name: min(len(bottom) ** 2 / np.sum(1 / bottom), matrix.sum()) if bottom.all() else 0.0
        for name, (_, bottom) in _fractions(matrix).items()
    }
    # At chance, AUC varies 4/3 as much as balanced accuracy does.
    return sizes | {"auc": 0.75 * sizes["balanced_accuracy"]}


def _estimate(value: float, by_fold: np.ndarray, fold_size: float, share: float) -> Estimate:
    """Wilson's interval, on as many people as the corrected variance is worth.

    Folds that agree by luck (all perfect, say) are worth no more than the people in them.
    """
    if np.isnan(value):
        return Estimate(None, None, None)
    by_fold = by_fold[np.isfinite(by_fold)]
    variance = by_fold.var(ddof=1) if len(by_fold) > 1 else 0
    if variance > 1e-12:
        fold_size = min(fold_size, value * (1 - value) / variance)
    k = _Z**2 * share / fold_size
    middle, half = value + k / 2, np.sqrt(k * value * (1 - value) + k**2 / 4)
    low, high = (middle - half) / (1 + k), (middle + half) / (1 + k)
    return Estimate(float(value), float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))
