"""Regions that follow the disease: watershed basins of a correlation map, trimmed voxel by voxel.

This sees labels, so it is fitted anew for every split, inner ones included.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy import ndimage, sparse
from skimage.segmentation import watershed

from atrophia.methods.vcma.selection import MOST_FEATURES

_SIGMA_VOXELS = 1.0


@dataclass(frozen=True)
class Regions:
    """Region r is the columns `members[starts[r] : starts[r + 1]]`; the best region is first."""

    members: np.ndarray
    starts: np.ndarray

    def __len__(self) -> int:
        return len(self.starts) - 1

    def means(self, values: np.ndarray) -> np.ndarray:
        """[people, regions] from [people, columns]."""
        sums = np.add.reduceat(values[:, self.members], self.starts[:-1], axis=1, dtype=float)
        return sums / np.diff(self.starts)

    def spread(self, by_region: np.ndarray, columns: int) -> np.ndarray:
        """Each region's value on each of its columns, and zero on the rest."""
        out = np.zeros(columns, np.float32)
        out[self.members] = np.repeat(by_region, np.diff(self.starts))
        return out


def find_regions(
    values: np.ndarray, labels: np.ndarray, voxels: np.ndarray, shape: tuple[int, ...]
) -> Regions:
    """`values` is [people, columns], and `voxels` each column's flat index in a grid of `shape`."""
    target = (labels - labels.mean()).astype(np.float32)
    target /= np.linalg.norm(target)
    rows, products, squares = _centred_rows(np.ascontiguousarray(values, np.float32), target)
    correlations = products / np.sqrt(np.maximum(squares, 1e-20))
    # A frame of one voxel keeps every neighbour inside the array.
    framed = tuple(size + 2 for size in shape)
    places = np.ravel_multi_index(tuple(i + 1 for i in np.unravel_index(voxels, shape)), framed)
    column_at = np.full(np.prod(framed), -1, np.int32)
    column_at[places] = np.arange(len(places))
    basins = _basins(correlations, voxels, shape)
    order = np.lexsort((-np.abs(correlations), basins))
    seeds = order[np.flatnonzero(np.diff(basins[order], prepend=-1))]
    steps = np.array([1, framed[2], framed[1] * framed[2]])
    owner, strengths = _grow(
        rows, products, squares, seeds, basins, places, column_at, np.r_[steps, -steps]
    )
    best = np.argsort(-strengths, kind="stable")[:MOST_FEATURES]
    kept = np.flatnonzero(owner >= 0)
    table = sparse.csr_array((np.ones(len(kept)), (owner[kept], kept)), (len(seeds), len(owner)))[
        best
    ]
    return Regions(table.indices.astype(np.int32), table.indptr.astype(np.int32))


def _basins(correlations: np.ndarray, voxels: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    """Each column's basin, in the watershed of the smoothed map's gradient."""
    image, mask = np.zeros((2, *shape), np.float32)
    image.ravel()[voxels], mask.ravel()[voxels] = correlations, 1
    image, mask = image.squeeze(), mask.squeeze()
    # Smoothing within the mask, so that its edge is no ridge.
    weight = ndimage.gaussian_filter(mask, _SIGMA_VOXELS, radius=2)
    smooth = ndimage.gaussian_filter(image, _SIGMA_VOXELS, radius=2) / np.maximum(weight, 1e-6)
    steepness = np.where(mask, sum(slope**2 for slope in np.gradient(smooth)), np.inf)
    cross = ndimage.generate_binary_structure(mask.ndim, 1)
    lowest = (steepness == ndimage.minimum_filter(steepness, footprint=cross)) & (mask > 0)
    return watershed(steepness, ndimage.label(lowest)[0], mask=mask > 0).ravel()[voxels]


@njit(cache=True, fastmath=True)
def _centred_rows(
    values: np.ndarray, target: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The transpose less its means; each row's product with the target, and with itself."""
    people, columns = values.shape
    rows = np.empty((columns, people), np.float32)
    products, squares = np.empty(columns, np.float32), np.empty(columns, np.float32)
    for first in range(0, columns, 32):
        last = min(first + 32, columns)
        for i in range(people):
            for j in range(first, last):
                rows[j, i] = values[i, j]
        for j in range(first, last):
            row = rows[j]
            row -= row.sum() / np.float32(people)
            products[j], squares[j] = _dot(row, target), _dot(row, row)
    return rows, products, squares


@njit(cache=True, fastmath=True)
def _dot(a: np.ndarray, b: np.ndarray) -> float:
    total = np.float32(0)
    for i in range(len(a)):
        total += a[i] * b[i]
    return float(total)


@njit(cache=True)
def _grow(
    rows: np.ndarray, products: np.ndarray, squares: np.ndarray, seeds: np.ndarray,
    basins: np.ndarray, places: np.ndarray, column_at: np.ndarray, steps: np.ndarray,
) -> tuple[np.ndarray, np.ndarray]:  # fmt: skip
    """From each seed, add the best neighbour in its basin while the sum's correlation rises.

    Returns each column's region or -1, and each region's squared correlation.
    """
    owner, met = np.full(len(rows), -1), np.zeros(len(rows), np.bool_)
    strengths, frontier = np.zeros(len(seeds)), np.empty(len(rows), np.int64)
    for region, seed in enumerate(seeds):
        total = np.zeros(rows.shape[1], np.float32)
        product, square, waiting, newest = 0.0, 0.0, 0, seed
        met[seed] = True
        while newest >= 0:
            owner[newest] = region
            product += products[newest]
            square += 2 * _dot(total, rows[newest]) + squares[newest]
            total += rows[newest]
            best = strengths[region] = product**2 / max(square, 1e-20)
            for step in steps:
                near = column_at[places[newest] + step]
                if near >= 0 and not met[near] and basins[near] == basins[seed]:
                    met[near], frontier[waiting] = True, near
                    waiting += 1
            newest, slot = -1, 0
            for i in range(waiting):
                near = frontier[i]
                joined = square + 2 * _dot(total, rows[near]) + squares[near]
                strength = (product + products[near]) ** 2 / max(joined, 1e-20)
                if strength > best:
                    best, newest, slot = strength, near, i
            if newest >= 0:
                waiting -= 1
                frontier[slot] = frontier[waiting]
    return owner, strengths
