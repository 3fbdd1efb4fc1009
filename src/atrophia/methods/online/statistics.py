"""PCA then LDA, from nothing but `counts`, class `means` and the within-class `scatter`."""

from collections.abc import Iterator, Sequence

import numpy as np
from scipy.linalg import eigh

from atrophia.io.arrays import Arrays
from atrophia.methods.scaling import usable_scale

RIDGE = 1e-6  # of each component's variance


def no_people(n_classes: int, width: int) -> dict[str, np.ndarray]:
    return {
        "counts": np.zeros(n_classes, int),
        "means": np.zeros((n_classes, width)),
        "scatter": np.zeros((width, width)),
    }


def with_people(
    state: Arrays, values: np.ndarray, labels: np.ndarray, sign: int
) -> dict[str, np.ndarray]:
    """Add (+1) or remove (−1) people. For one person, S += n/(n + 1) · uuᵀ and m += u/(n + 1)."""
    counts, means, scatter = (state[name].copy() for name in ("counts", "means", "scatter"))
    for label in np.unique(labels):
        own = values[labels == label]
        change, middle = sign * len(own), own.mean(axis=0)
        total, offset, within = counts[label] + change, middle - means[label], own - middle
        if total < 0:
            raise ValueError(f"Cannot remove {len(own)} of a class that has {counts[label]}.")
        if len(own) > 1:
            scatter += sign * (within.T @ within)
        if total:
            scatter += np.outer(offset * (counts[label] * change / total), offset)
        means[label] = means[label] + offset * (change / total) if total else 0
        counts[label] = total
    return {"counts": counts, "means": means, "scatter": scatter}


def solutions(
    state: Arrays, blocks: np.ndarray | None, sizes: Sequence[int]
) -> Iterator[dict[str, np.ndarray]]:
    """The classifier on the first principal components, for each number of them.

    Columns with the same number in `blocks` are scaled together, to unit total variance.
    """
    counts, scatter = state["counts"], state["scatter"]
    people = max(counts.sum(), 1)
    mean = counts @ state["means"] / people
    apart = (state["means"] - mean) * (counts > 0)[:, None]
    total = (scatter + apart.T * counts @ apart) / people
    scale = np.ones(len(mean))
    if blocks is not None:
        scale = usable_scale(np.sqrt(np.bincount(blocks, total.diagonal().clip(0))[blocks]), mean)
    most = int(max(min(max(sizes), len(mean), people - np.count_nonzero(counts)), 1))
    total /= scale
    total /= scale[:, None]
    powers, vectors = eigh(
        total,
        subset_by_index=[len(mean) - most, len(mean) - 1],
        overwrite_a=True,
        check_finite=False,
    )
    real = powers > 1e-10 * max(powers[-1], 1e-12)
    axes = (vectors * real / np.sqrt(np.where(real, powers, 1)) / scale[:, None])[:, ::-1]
    for size in sizes:
        yield {"mean": mean, "scale": scale} | _discriminants(counts, apart, axes[:, :size])


def scores(solution: Arrays, values: np.ndarray) -> np.ndarray:
    """Log likelihoods under equal priors, less a constant."""
    return (values - solution["mean"]) @ solution["weights"].T + solution["intercepts"]


def _discriminants(
    counts: np.ndarray, apart: np.ndarray, axes: np.ndarray
) -> dict[str, np.ndarray]:
    """`axes` whiten the total covariance, so what the classes' means leave of it is within them."""
    means = apart @ axes
    between = means.T * counts @ means / max(counts.sum(), 1)
    within = (1 + RIDGE) * np.eye(len(between)) - between
    weights = np.linalg.solve(within, means.T).T
    directions = eigh(between, within)[1][:, ::-1][:, : len(counts) - 1]
    directions *= np.where((means[-1] - means[0]) @ directions < 0, -1, 1)
    return {
        "weights": weights @ axes.T,
        "intercepts": np.where(counts > 0, -(weights * means).sum(axis=1) / 2, -np.inf),
        "directions": axes @ directions,
    }
