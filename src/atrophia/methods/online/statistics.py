"""PCA then LDA, from nothing but `counts`, class `means` and the within-class `scatter`."""

import numpy as np
import scipy

from atrophia.io.arrays import Arrays
from atrophia.methods.online import scatter
from atrophia.methods.scaling import known_mean, usable_scale

RIDGE = 1e-6  # of each component's variance


def no_people(n_classes: int, width: int) -> dict[str, np.ndarray]:
    return {
        "counts": np.zeros(n_classes, int),
        "means": np.zeros((n_classes, width)),
        "scatter": scatter.empty(width),
    }


def with_people(
    state: Arrays, values: np.ndarray, labels: np.ndarray, sign: int
) -> dict[str, np.ndarray]:
    """Add (+1) or remove (−1) people. For one person, S += n/(n + 1) · uuᵀ and m += u/(n + 1)."""
    values = filled(state, values)
    counts, means, rows = state["counts"].copy(), state["means"].copy(), [values[:0]]
    for label in np.unique(labels):
        members = values[labels == label]
        change, middle = sign * len(members), members.mean(axis=0)
        total, offset = counts[label] + change, middle - means[label]
        if total < 0:
            raise ValueError(f"Cannot remove {len(members)} of a class that has {counts[label]}.")
        if len(members) > 1:
            rows.append(members - middle)
        if total:
            rows.append(offset[None] * np.sqrt(counts[label] * len(members) / total))
        means[label] = means[label] + offset * (change / total) if total else 0
        counts[label] = total
    within = scatter.with_rows(state["scatter"], np.vstack(rows), sign)
    return dict(state) | {"counts": counts, "means": means, "scatter": within}


def candidates(state: Arrays, wanted: np.ndarray) -> dict[str, np.ndarray]:
    """A classifier for each row of `wanted`: its view, its number of components and its ridge.

    View −1 is all columns. Columns with the same number in the state's `scaled_as` are scaled
    together, to unit total variance. `weights` and `intercepts` have a row a candidate.
    """
    counts, within = state["counts"], state["scatter"]
    people = max(counts.sum(), 1)
    mean = counts @ state["means"] / people
    apart = (state["means"] - mean) * (counts > 0)[:, None]
    between, scale = apart * np.sqrt(counts)[:, None], np.ones(len(mean))
    if (blocks := state.get("scaled_as")) is not None:
        variances = (scatter.diagonal(within) + (between**2).sum(axis=0)) / people
        scale = usable_scale(np.sqrt(np.bincount(blocks, variances)[blocks]), mean)
    weights = np.zeros((len(wanted), *apart.shape))
    for view in np.unique(wanted[:, 0]):
        rows = np.flatnonzero(wanted[:, 0] == view)
        columns = np.arange(len(mean)) if view < 0 else np.flatnonzero(state["views"] == view)
        powers, vectors = scatter.principal_axes(
            within if view < 0 else scatter.of_columns(within, columns),
            between[:, columns],
            scale[columns],
            int(max(min(wanted[rows, 1].max(), people - np.count_nonzero(counts)), 1)),
        )
        axes = vectors / np.sqrt(powers / people) / scale[columns, None]
        means = apart[:, columns] @ axes
        for row in rows:
            size = int(wanted[row, 1])
            ridges = RIDGE + wanted[row, 2] * known_mean(powers[:size]) / powers[:size]
            found = _discriminants(counts, means[:, :size], ridges)
            weights[row][:, columns] = found @ axes[:, :size].T
    intercepts = np.where(counts > 0, -(weights * apart).sum(axis=2) / 2, -np.inf)
    return {"mean": mean, "scale": scale, "weights": weights, "intercepts": intercepts}


def solved(state: Arrays) -> dict[str, np.ndarray]:
    """The state with the classifier that its statistics give.

    That is one candidate of `size` components, or the sum of its `candidates` by their `factors`.
    """
    wanted = state["candidates"] if "factors" in state else np.array([[-1, state["size"], 0]])
    found, factors = candidates(state, wanted), state.get("factors", np.ones(1))
    units = unit(found["intercepts"])
    factors = factors / units * (factors @ units)
    sums = {name: np.tensordot(factors, found[name], 1) for name in ("weights", "intercepts")}
    return dict(state) | found | sums


def scores(solution: Arrays, values: np.ndarray) -> np.ndarray:
    """Log likelihoods under equal priors, less a constant."""
    return (values - solution["mean"]) @ solution["weights"].T + solution["intercepts"]


def unit(intercepts: np.ndarray) -> np.ndarray:
    """The mean squared distance of the classes from their middle, in within-class deviations.

    Scores over this are on one scale, however many people have been learned.
    """
    distances = -2 * np.where(np.isfinite(intercepts), intercepts, 0).mean(axis=-1)
    return np.where(distances > 0, distances, 1)


def directions(state: Arrays) -> np.ndarray:
    """[columns, classes − 1]: the LDA axes, with unit variance within classes, best first."""
    counts, weights = state["counts"], state["weights"]
    contrasts, people = weights[1:] - weights[0], max(counts.sum(), 1)
    means = (state["means"] - state["mean"]) @ contrasts.T
    between = means.T * counts @ means / people
    within = scatter.projected(state["scatter"], contrasts) / people
    ridge = RIDGE * (np.trace(within + between) or 1) * np.eye(len(within))
    axes = scipy.linalg.eigh(between, within + ridge)[1][:, ::-1]
    return contrasts.T @ (axes * np.where((means[-1] - means[0]) @ axes < 0, -1, 1))


def filled(state: Arrays, values: np.ndarray) -> np.ndarray:
    """A missing value counts as the mean of the first samples, so that it can be removed again."""
    return np.where(np.isnan(values), state.get("filler", np.nan), values)


def _discriminants(counts: np.ndarray, means: np.ndarray, ridges: np.ndarray) -> np.ndarray:
    """The total covariance is white, so what the classes' `means` leave of it is within them."""
    between = means.T * counts @ means / max(counts.sum(), 1)
    return np.linalg.solve(np.diag(1 + ridges) - between, means.T).T
