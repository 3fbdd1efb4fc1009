"""From scores to probabilities and sets of classes, with the classes taken as equally common."""

import numpy as np

from atrophia.tasks.task import COVERAGE, Calibration

_ABOUT_EQUAL = 1.25


def log_softmax(scores: np.ndarray) -> np.ndarray:
    """Over the last axis, which is moved first: NumPy is slow along a short one."""
    by_class = np.ascontiguousarray(np.moveaxis(scores, -1, 0))
    shifted = by_class - by_class.max(axis=0)
    return np.moveaxis(shifted - np.log(np.exp(shifted).sum(axis=0)), 0, -1)


def soft_targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """[people, classes], adding up to 1 with each class's people weighted equally.

    They are softened as in Platt (1999): a few people, perfectly separated, justify no certainty.
    """
    sizes = np.bincount(labels, minlength=n_classes)[labels][:, None]
    return (np.eye(n_classes)[labels] * sizes + 1) / (sizes + n_classes) / (sizes * n_classes)


def fit_inverse_temperature(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The factor under which the softmax of held-out scores best predicts them, and that loss.

    The factor is positive, so it changes no ranking and no decision.
    """
    from scipy.optimize import minimize_scalar

    targets = soft_targets(labels, scores.shape[1])
    spread = float(np.std(scores - scores.mean(axis=1, keepdims=True))) or 1.0

    def loss(log_factor: float) -> float:
        return float(-(targets * log_softmax(scores * (np.exp(log_factor) / spread))).sum())

    best = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x) / spread), float(best.fun)


def fit_calibration(scores: np.ndarray, labels: np.ndarray, may_shift: bool) -> Calibration:
    """With many features, new people score towards the larger class, however it is weighted.

    Offsets undo that. Where the classes are about as large, they would only add noise.
    """
    from scipy.optimize import minimize

    sizes, zeros = np.bincount(labels, minlength=scores.shape[1]), np.zeros(scores.shape[1])
    if not sizes.all():
        return Calibration(1.0, zeros)
    if not may_shift or sizes.max() <= _ABOUT_EQUAL * sizes.min():
        return Calibration(fit_inverse_temperature(scores, labels)[0], zeros)
    targets, middle = soft_targets(labels, len(sizes)), np.average(scores, 0, 1 / sizes[labels])
    start, _ = fit_inverse_temperature(scores - middle, labels)

    def loss(x: np.ndarray) -> float:
        return float(-(targets * log_softmax(start * x[0] * (scores - middle) + x[1:])).sum())

    x = minimize(loss, np.r_[1, zeros], bounds=[(0.2, 5)] + [(-5, 5)] * len(sizes)).x
    return Calibration(float(start * x[0]), x[1:] - start * x[0] * middle)


def conformal_sets(held_out: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    """[new people, classes]: which classes each could belong to, from log probabilities.

    A class is ruled out if it is less likely for the person than it was for all but a tenth of its
    own held-out members. So each class is covered on its own, whatever its prevalence.
    """
    sets = []
    for label in range(new.shape[1]):
        members = np.sort(held_out[labels == label, label])
        worse = np.searchsorted(members, new[:, label], side="right")
        sets.append((worse + 1) / (len(members) + 1) > 1 - COVERAGE + 1e-9)
    return np.column_stack(sets)
