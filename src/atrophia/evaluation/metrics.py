"""Metrics over folds, with intervals that allow for the folds' overlapping training sets."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import ndtri
from scipy.stats import rankdata
from sklearn.metrics import roc_curve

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


def summarise(outcomes: Sequence[Outcome], people: int) -> dict[str, Estimate]:
    """Counts are pooled over folds. AUC is averaged, as scores do not compare between folds.

    With two classes the last is positive. With more, each is taken against the rest and averaged.
    `people` counts everyone in a fold, training and test.
    """
    matrices = np.array([confusion(outcome) for outcome in outcomes])
    total, folds = matrices.sum(axis=0), len(outcomes)
    aucs = np.array([mean_auc(outcome.labels, outcome.probabilities) for outcome in outcomes])
    values = {"auc": aucs.mean(), **_rates(total)}
    # The jackknife gives each fold a value even where the fold alone leaves a rate undefined.
    without = [_rates(total - matrix) for matrix in matrices]
    by_fold = {name: (folds - 1) * np.array([w[name] for w in without]) for name in without[0]}
    by_fold["auc"] = aucs
    # Nadeau and Bengio (2003): the variance of the mean is this share of one fold's.
    share = 1 / folds + total.sum() / folds / (people - total.sum() / folds)
    sizes = _sample_sizes(total / folds)
    return {name: _estimate(values[name], by_fold[name], sizes[name], share) for name in TITLES}


def confusion(outcome: Outcome) -> np.ndarray:
    """Counts by [true class, predicted class]."""
    n = outcome.probabilities.shape[1]
    return np.bincount(outcome.labels * n + outcome.predicted, minlength=n * n).reshape(n, n)


def positive_classes(n_classes: int) -> list[int]:
    return [1] if n_classes == 2 else list(range(n_classes))


def mean_auc(labels: np.ndarray, probabilities: np.ndarray) -> float:
    areas = []
    for positive in positive_classes(probabilities.shape[1]):
        ranks = rankdata(probabilities[:, positive])[labels == positive]
        others = len(labels) - len(ranks)
        areas.append((ranks.mean() - (len(ranks) + 1) / 2) / others if others else np.nan)
    return float(np.mean(areas))


def mean_roc(outcomes: Sequence[Outcome], false_rates: np.ndarray) -> np.ndarray:
    """The true positive rate at each false one, averaged as AUC is, so that AUC is its area."""
    curves = []
    for outcome in outcomes:
        for positive in positive_classes(outcome.probabilities.shape[1]):
            false, true, _ = roc_curve(
                outcome.labels == positive, outcome.probabilities[:, positive]
            )
            curves.append(np.interp(false_rates, false, true))
    return np.mean(curves, axis=0)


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


def _rates(matrix: np.ndarray) -> dict[str, float]:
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
