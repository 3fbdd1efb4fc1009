"""Growing, shrinking and closing masks by a distance in voxels."""

import numpy as np
from numba import njit, prange


def dilate(mask: np.ndarray, radius: float) -> np.ndarray:
    """Every voxel within `radius` (under 16) of the mask."""
    limit = int(radius**2)
    # Squared distance is separable, and bytes hold all of it that matters.
    distance = np.logical_not(mask, order="C").view(np.uint8)
    distance *= limit + 1
    for axis in range(3):
        rows = distance.reshape(int(np.prod(mask.shape[:axis])), -1)
        out = rows.copy()
        _nearest_along(rows, int(np.prod(mask.shape[axis + 1 :])), int(radius), out)
        distance = out.reshape(mask.shape)
    return distance <= limit


def erode(mask: np.ndarray, radius: float) -> np.ndarray:
    """The voxels with nothing but mask within `radius`. The array's edge does not erode."""
    return ~dilate(~mask, radius)


def close(mask: np.ndarray, radius: float) -> np.ndarray:
    """The mask and every gap in it that a ball of `radius` cannot enter."""
    margins = [int(radius) + 1 if size > 1 else 0 for size in mask.shape]
    closed = erode(dilate(np.pad(mask, [(margin,) for margin in margins]), radius), radius)
    return closed[tuple(slice(m, m + size) for m, size in zip(margins, mask.shape, strict=True))]


@njit(cache=True)
def _lower(out: np.ndarray, source: np.ndarray, cost: np.uint8) -> None:
    room = np.uint8(255 - cost)
    for i in range(len(out)):
        out[i] = min(out[i], np.uint8(min(source[i], room) + cost))


@njit(cache=True, parallel=True)
def _nearest_along(rows: np.ndarray, stride: int, reach: int, out: np.ndarray) -> None:
    for r in prange(len(rows)):
        for step in range(1, reach + 1):
            shift, cost = step * stride, np.uint8(step * step)
            _lower(out[r, shift:], rows[r, :-shift], cost)
            _lower(out[r, :-shift], rows[r, shift:], cost)
