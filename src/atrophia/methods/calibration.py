"""From scores to probabilities, with the classes taken as equally common."""

import numpy as np
from scipy.optimize import minimize_scalar
from scipy.special import log_softmax


def fit_sharpness(scores: np.ndarray, labels: np.ndarray) -> tuple[float, float]:
    """The factor under which the softmax of held-out scores best predicts them, and that loss.

    The factor is positive, so it changes no ranking and no decision. Targets are softened as in
    Platt (1999): a few people, perfectly separated, do not justify certainty.
    """
    n_classes = scores.shape[1]
    sizes = np.bincount(labels, minlength=n_classes)[labels][:, None]
    targets = (np.eye(n_classes)[labels] * sizes + 1) / (sizes + n_classes)
    weighted = targets / (sizes * n_classes)
    spread = float(np.std(scores - scores.mean(axis=1, keepdims=True))) or 1.0

    def loss(log_factor: float) -> float:
        return float(
            -(weighted * log_softmax(scores * (np.exp(log_factor) / spread), axis=1)).sum()
        )

    best = minimize_scalar(loss, bounds=(-5, 4), method="bounded", options={"xatol": 1e-3})
    return float(np.exp(best.x) / spread), float(best.fun)
