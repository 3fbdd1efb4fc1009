"""A table's columns: their means and scales, where some cells are missing, and their blocks."""

from collections.abc import Sequence

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.measures.blocks import Block
from atrophia.methods.declaration import Features

_ROUNDING = 1e-9


def known_mean(values: np.ndarray) -> np.ndarray:
    """Each column's mean over the cells that it has; 0 if it has none."""
    means = values.mean(axis=0) if len(values) else np.zeros(values.shape[1:])
    if np.isnan(means).any():
        known = ~np.isnan(values)
        means = np.where(known, values, 0).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    return means.astype(values.dtype)


def usable_scale(spread: np.ndarray, mean: np.ndarray) -> np.ndarray:
    """Infinite for a column that varies only by rounding, which therefore counts for nothing."""
    return np.where(spread > _ROUNDING * np.maximum(np.abs(mean), 1e-3), spread, np.inf)


def fit_scaling(values: np.ndarray) -> dict[str, np.ndarray]:
    mean = known_mean(values)
    squares = values - mean
    return {
        "mean": mean,
        "scale": usable_scale(np.sqrt(known_mean(np.square(squares, out=squares))), mean),
    }


def standardised(state: Arrays, values: np.ndarray) -> np.ndarray:
    """A missing cell becomes the training people's mean, which speaks for no class."""
    scaled = values - state["mean"]
    scaled /= state["scale"]
    np.copyto(scaled, 0, where=np.isnan(scaled))
    return scaled


def clipped(state: Arrays, values: np.ndarray) -> np.ndarray:
    """The z-scores, cut off at the state's `clip`. Without one, the values as they are."""
    if "clip" not in state:
        return values
    scores, limit = standardised(state, values), float(state["clip"])
    return scores.clip(-limit, limit, out=scores)


def unit_rows(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows at unit length, and a column of their norms."""
    norms = np.linalg.norm(values, axis=1, keepdims=True)
    return values / np.where(norms > 0, norms, 1), norms


def class_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = labels == np.arange(labels.max() + 1)[:, None]
    shares = members / np.maximum(members.sum(axis=1, keepdims=True), 1)
    return shares.astype(values.dtype) @ values


def most_different(values: np.ndarray, labels: np.ndarray, share: float) -> np.ndarray:
    """That share of the columns with the largest F (for two classes, t²), in their own order."""
    if share == 1:
        return np.arange(values.shape[1])
    centred = values - values.mean(axis=0)
    between = np.bincount(labels) @ class_means(centred, labels) ** 2
    explained = between / np.maximum(np.einsum("ij,ij->j", centred, centred), 1e-30)
    return np.sort(np.argsort(-explained, kind="stable")[: int(np.ceil(share * len(explained)))])


def joined(blocks: Sequence[Block], features: Features) -> np.ndarray:
    return np.hstack([features[block.name] for block in blocks], dtype=float)


def widths(blocks: Sequence[Block], features: Features) -> np.ndarray:
    return np.array([features[block.name].shape[1] for block in blocks])


def block_numbers(blocks: Sequence[Block], features: Features) -> np.ndarray:
    """For each column of `joined`, the number of its block."""
    return np.repeat(np.arange(len(blocks)), widths(blocks, features))


def by_block(blocks: Sequence[Block], state: Arrays, row: np.ndarray) -> Features:
    """Undo `joined`, for a state that holds the blocks' `widths`."""
    parts = np.split(row, np.cumsum(state["widths"])[:-1])
    return {block.name: part for block, part in zip(blocks, parts, strict=True)}
