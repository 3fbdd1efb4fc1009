"""A classifier's metrics over folds, and its ROC curve."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atrophia.tasks.estimates import Estimate, known_average, proportion, variance_share
from atrophia.tasks.outcomes import Outcome, stacked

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
    return {name: proportion(values[name], by_fold[name], sizes[name], share) for name in TITLES}


def fold_aucs(outcomes: Sequence[Outcome]) -> np.ndarray:
    """NaN for a fold that lacks a class, as a held-out site may."""
    return np.array([mean_auc(o.labels, o.probabilities, list(o.comparable())) for o in outcomes])


def confusion(outcome: Outcome) -> np.ndarray:
    """Counts by [true class, predicted class]."""
    n = outcome.probabilities.shape[1]
    return np.bincount(outcome.labels * n + outcome.predicted, minlength=n * n).reshape(n, n)


def positive_classes(n_classes: int) -> list[int]:
    return [1] if n_classes == 2 else list(range(n_classes))


def mean_auc(
    labels: np.ndarray, probabilities: np.ndarray, groups: Sequence[np.ndarray] = ()
) -> float:
    """Each class against the rest. Given masks of `groups`, pairs are drawn within each."""
    areas = []
    for positive in positive_classes(probabilities.shape[1]):
        ordered = pairs = 0.0
        for group in groups or [np.ones(len(labels), bool)]:
            members = labels[group] == positive
            count = members.sum()
            ranks = pd.Series(probabilities[group, positive]).rank().to_numpy()
            ordered += ranks[members].sum() - count * (count + 1) / 2  # Mann and Whitney's U
            pairs += count * (len(members) - count)
        areas.append(ordered / pairs if pairs else np.nan)
    return float(np.mean(areas))


def roc(members: np.ndarray, scores: np.ndarray, false_rates: np.ndarray) -> np.ndarray:
    """The true positive rate at each false one."""
    from sklearn.metrics import roc_curve

    return np.interp(false_rates, *roc_curve(members, scores)[:2])


def pooled_roc(
    outcomes: Sequence[Outcome], false_rates: np.ndarray, positives: Sequence[int] = ()
) -> np.ndarray:
    """The curve of each repeat's pooled predictions, averaged over repeats and classes.

    A mean of the folds' curves would choose a threshold in each fold after seeing its few controls,
    and so promise a sensitivity that no one threshold gives.
    """
    repeats: dict[int, list[Outcome]] = {}
    for outcome in outcomes:
        repeats.setdefault(outcome.split.repeat, []).append(outcome)
    curves = []
    for folds in repeats.values():
        labels, probabilities = stacked(folds, "labels"), stacked(folds, "probabilities")
        for positive in positives or positive_classes(probabilities.shape[1]):
            if 0 < np.count_nonzero(members := labels == positive) < len(labels):
                curves.append(roc(members, probabilities[:, positive], false_rates))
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
