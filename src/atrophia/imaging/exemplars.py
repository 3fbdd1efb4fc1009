"""Choosing the brains that best stand for a cohort."""

import warnings

import numpy as np
from numba import njit

_BINS = 32
_BISECTIONS = 40


def mutual_information(images: np.ndarray) -> np.ndarray:
    """(H(a) + H(b)) / H(a, b) (Studholme et al., 1999) for each pair of rows of bytes."""
    entropies = _joint_entropies(np.ascontiguousarray(images // (256 // _BINS), np.uint8))
    entropies = np.maximum(entropies, entropies.T)
    marginal = entropies.diagonal()
    return (marginal[:, None] + marginal) / np.maximum(entropies, 1e-12)


def exemplars(similarity: np.ndarray, count: int) -> np.ndarray:
    """The exemplars of affinity propagation, its preference bisected until `count` remain.

    The number of clusters can jump over `count`. Then the most that are fewer are joined by those
    who raise everyone's similarity to their exemplar most, for as long as anyone does.
    """
    from sklearn.cluster import affinity_propagation
    from sklearn.exceptions import ConvergenceWarning

    others = similarity[~np.eye(len(similarity), dtype=bool)]
    scaled = (similarity - others.max()) / (np.ptp(others) or 1)
    # Preferences are −exp(depth): at one end everyone is an exemplar, at the other only one.
    shallow, deep = -8.0, np.log(len(similarity))
    best = np.array([np.argmax(similarity.sum(axis=1) - similarity.diagonal())])
    for _ in range(_BISECTIONS):
        depth = (shallow + deep) / 2
        with warnings.catch_warnings(record=True) as problems:
            warnings.simplefilter("always")
            found, _ = affinity_propagation(
                scaled,
                preference=-np.exp(depth),
                damping=0.9,
                max_iter=2000,
                convergence_iter=60,
                random_state=0,
            )
        converged = not any(problem.category is ConvergenceWarning for problem in problems)
        if converged and len(best) < len(found) <= count:
            best = np.asarray(found)
        if len(best) == count:
            break
        shallow, deep = (depth, deep) if len(found) > count else (shallow, depth)
    np.fill_diagonal(scaled, 0)
    while len(best) < count:
        gains = (scaled - scaled[:, best].max(axis=1, keepdims=True)).clip(0).sum(axis=0)
        if not gains.any():
            break
        best = np.sort(np.append(best, gains.argmax()))
    return best


@njit(cache=True)
def _joint_entropy(a: np.ndarray, b: np.ndarray) -> float:
    counts = np.zeros((_BINS, _BINS), np.int64)
    for i in range(len(a)):
        counts[a[i], b[i]] += 1
    entropy = 0.0
    for count in counts.ravel():
        if count:
            entropy -= count / len(a) * np.log(count / len(a))
    return entropy


@njit(cache=True)  # compiling it for threads would take longer than 200 brains do
def _joint_entropies(binned: np.ndarray) -> np.ndarray:
    n = len(binned)
    out = np.zeros((n, n))
    for i in range(n):
        for j in range(i + 1):
            out[i, j] = _joint_entropy(binned[i], binned[j])
    return out
