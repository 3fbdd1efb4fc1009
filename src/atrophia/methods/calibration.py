"""From scores to probabilities and sets of classes, with the classes taken as equally common."""

import numpy as np
from scipy.optimize import minimize_scalar

COVERAGE = 0.9


def log_softmax(scores: np.ndarray) -> np.ndarray:
    shifted = scores - scores.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))


def soft_targets(labels: np.ndarray, n_classes: int) -> np.ndarray:
    """[people, classes], adding up to 1 with each class's people weighted equally.

    They are softened as in Platt (1999): a few people, perfectly separated, justify no certainty.
    """
    sizes = np.bincount(labels, minlength=n_classes)[labels][:, None]
    return (np.eye(n_classes)[labels] * sizes + 1) / (sizes + n_classes) / (sizes * n_classes)


def fit_sharpness(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The factor under which the softmax of held-out scores best predicts them, and that loss.

    The factor is positive, so it changes no ranking and no decision.
    """
    targets = soft_targets(labels, scores.shape[1])
    spread = float(np.std(scores - scores.mean(axis=1, keepdims=True))) or 1.0

    def loss(log_factor: float) -> float:
        return float(-(targets * log_softmax(scores * (np.exp(log_factor) / spread))).sum())

    best = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x) / spread), float(best.fun)


def conformal_sets(held_out: np.ndarray, labels: np.ndarray, new: np.ndarray) -> np.ndarray:
    """[new people, classes]: which classes each could belong to, from log probabilities.

    A class is ruled out if it is less likely for the person than it was for all but a tenth of its
    own held-out members. So each class is covered on its own, whatever its prevalence.
    """
    sets = []
    for label in range(new.shape[1]):
        own = np.sort(held_out[labels == label, label])
        worse = np.searchsorted(own, new[:, label], side="right")
        sets.append((worse + 1) / (len(own) + 1) > 1 - COVERAGE + 1e-9)
    return np.column_stack(sets)
