"""The two loops of `gaussians`. Only fitting needs them, so prediction starts without Numba."""

import numpy as np
from numba import njit


@njit(cache=True)
def accumulate(whitened: np.ndarray, centre: np.ndarray, logs: np.ndarray, out: np.ndarray) -> None:
    total = np.zeros(whitened.shape[1])
    for k in range(len(whitened)):
        for n in range(len(total)):
            total[n] -= (whitened[k, n] - centre[k]) ** 2 / 2 + logs[k]
            out[k, n] = total[n]


@njit(cache=True)
def count_right(
    values: np.ndarray,
    labels: np.ndarray,
    rows: np.ndarray,
    means: np.ndarray,
    precisions: np.ndarray,
    logs: np.ndarray,
    right: np.ndarray,
) -> None:
    """A person's classes are the Gaussians from their place in `rows` on."""
    least, best = np.empty(values.shape[1]), np.empty(values.shape[1])
    for n in range(len(values)):
        least[:] = np.inf
        for label in range(len(right)):
            row = rows[n] + label
            for j in range(len(least)):
                cost = (values[n, j] - means[row, j]) ** 2 * precisions[row, j] + logs[row, j]
                best[j] = label if cost < least[j] else best[j]
                least[j] = min(cost, least[j])
        for j in range(len(least)):
            right[labels[n], j] += best[j] == labels[n]
