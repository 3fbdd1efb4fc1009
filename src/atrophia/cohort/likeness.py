"""Telling by their measures that two rows are one person's, whatever their IDs say.

What people share, such as age and overall size, lies along a few principal axes. Once those are
whitened, different people point in unrelated directions, and a rescan points the same way again.
"""

from collections.abc import Iterable, Iterator

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.methods.scaling import fit_scaling, standardised

_FEWEST_COLUMNS, _MOST_COLUMNS, _MOST_AXES = 8, 400, 64
_FEWEST_ROWS, _SAMPLE = 12, 2000
_NOISE = 0.3  # added to each axis's variance, so that whitening does not magnify rounding
_CLIP = 3  # standard deviations: two failed segmentations are not one person
_ANGLES = 20_000
_CHANCE = 1e-5  # of a row's being joined to a stranger, if strangers pointed anywhere
_SHARED = 0.07  # further spread of likeness, from scanners and families
_CELLS_AT_ONCE = 2**23


def fit_axes(values: np.ndarray) -> dict[str, np.ndarray]:
    """One block's whitened axes, and the `spread` of strangers' likeness along them.

    Empty if the block has too few rows, or too few columns with many values, to tell people apart.
    """
    columns = np.arange(0, values.shape[1], values.shape[1] // _MOST_COLUMNS + 1)
    sample = values[:: len(values) // _SAMPLE + 1, columns].astype(float)
    sample = sample[~np.isnan(sample).all(axis=1)]
    distinct = (np.diff(np.sort(sample, axis=0), axis=0) > 0).sum(axis=0)
    varied = distinct >= min(len(sample) / 3, 50)
    if len(sample) < _FEWEST_ROWS or varied.sum() < _FEWEST_COLUMNS:
        return {}
    sample, state = sample[:, varied], fit_scaling(sample[:, varied])
    scores = standardised(state, sample).clip(-_CLIP, _CLIP)
    variances, axes = (x[..., -_MOST_AXES:] for x in np.linalg.eigh(np.cov(scores.T)))
    noise = _NOISE * max(1, scores.shape[1] / len(scores))
    state |= {"columns": columns[varied], "axes": axes / np.sqrt(variances.clip(0) + noise)}
    found = directions(state, values[:: len(values) // 500 + 1])
    found = found[found.any(axis=1)]
    if len(found) < _FEWEST_ROWS:
        return {}
    likeness = np.arctanh((found @ found.T)[np.triu_indices(len(found), 1)].clip(-0.999, 0.999))
    spread = 1.4826 * np.median(np.abs(likeness - np.median(likeness)))
    return state | {"spread": np.array(spread)}


def directions(state: Arrays, values: np.ndarray) -> np.ndarray:
    """A unit vector for each row; zero for one that lacks most of the columns."""
    values = values[:, state["columns"]].astype(float)
    points = standardised(state, values).clip(-_CLIP, _CLIP) @ state["axes"]
    points[np.isnan(values).mean(axis=1) > 0.5] = 0
    return unit_length(points)


def unit_length(points: np.ndarray) -> np.ndarray:
    points = points.astype(np.float32)
    return points / np.linalg.norm(points, axis=1, keepdims=True).clip(1e-12)


def least_likeness(spread: float, strangers: int) -> float:
    """The cosine that none of so many strangers should reach.

    It is tested as a correlation is, with as many degrees of freedom as give that `spread`.
    """
    freedom = 1 + max(np.hypot(spread, min(_SHARED, spread / 2)), 0.01) ** -2
    # The angle's density is sin^(freedom − 1). SciPy's t takes a fifth of a short command to load.
    edges = np.linspace(0, np.pi, _ANGLES + 1)
    tail = np.cumsum(np.sin((edges[1:] + edges[:-1]) / 2) ** (freedom - 1))
    return float(np.cos(np.interp(_CHANCE / max(strangers, 1), tail / tail[-1], edges[1:])))


def alike(
    these: np.ndarray, those: np.ndarray | None, least: float
) -> Iterator[tuple[np.ndarray, np.ndarray]]:
    """Pairs of rows whose cosine exceeds `least`. Without `those`, pairs among `these`."""
    step = _CELLS_AT_ONCE // max(len(these if those is None else those), 1) + 1
    for start in range(0, len(these), step):
        part = these[start : start + step]
        cosines = part @ (these[: start + step] if those is None else those).T
        if those is None:
            np.fill_diagonal(cosines[:, start:], 0)
        rows = np.flatnonzero(cosines.max(axis=1, initial=0) > least)
        found, others = np.nonzero(cosines[rows] > least)
        yield start + rows[found], others


def group_people(people: np.ndarray, blocks: Iterable[np.ndarray]) -> np.ndarray:
    """Join people whose measures are too alike to be two people's.

    Parameters
    ----------
    people : ndarray of str
        Whose each row is, as far as IDs, visit columns and FreeSurfer's links say.
    blocks : iterable of ndarray
        Matrices of features, with a row for each.

    Returns
    -------
    ndarray of str
        For each row, the person of the first row that it is joined to.
    """
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    _, first, person = np.unique(people, return_index=True, return_inverse=True)
    pairs = [(np.arange(len(people)), first[person])]
    for values in blocks:
        if state := fit_axes(values):
            least = least_likeness(float(state["spread"]), len(values))
            pairs += alike(directions(state, values), None, least)
    rows, others = map(np.concatenate, zip(*pairs, strict=True))
    links = coo_array((np.ones(len(rows)), (rows, others)), shape=(len(people), len(people)))
    groups = connected_components(links, directed=False)[1]
    return people[np.unique(groups, return_index=True)[1][groups]]
