"""The smooth factor by which two aligned scans differ: differential bias (Lewis and Fox, 2004)."""

import numpy as np

from atrophia.imaging.sampling import linear
from atrophia.imaging.smoothing import gaussian_matrix, separable

_SIGMA_MM = 5
_BLOCK_MM = 4
#: One smoothing flattens a patch of shading, and what it left would read as moved edges.
_PASSES = 6


class Blocks:
    """The cubes of `size` voxels a side in which the voxels at `indices` [3, n] lie."""

    def __init__(self, indices: np.ndarray, size: int) -> None:
        within = indices // size
        self.shape, self._count = tuple(within.max(axis=1, initial=0) + 1), size**3
        self._numbers = np.ravel_multi_index(tuple(within), self.shape)

    def means(self, values: np.ndarray) -> np.ndarray:
        """Each block's mean, in which the voxels that were not given count as zero."""
        sums = np.bincount(self._numbers, values, int(np.prod(self.shape)))
        return (sums / self._count).astype(np.float32).reshape(self.shape)


class Shading:
    """Fits smooth fields to values at the voxels `indices` [3, n], which are `spacing_mm` apart."""

    def __init__(self, indices: np.ndarray, spacing_mm: int) -> None:
        size = _BLOCK_MM // spacing_mm
        self._blocks = Blocks(indices, size)
        self._points = (indices.astype(np.float32) + 0.5) / size - 0.5

    def gains(self, level: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """For each of `rows` [k, n], the smooth factor by which `level` comes nearest to it."""
        energy = self._blocks.means(level * level)[None]
        products = np.array([self._blocks.means(level * row) for row in rows])
        gains, cover = np.zeros_like(products), _smoothed(energy) + np.float32(1e-5)
        for _ in range(_PASSES):
            gains += _smoothed(products - energy * gains) / cover
        return linear(gains, self._points, extend=True)


def _smoothed(fields: np.ndarray) -> np.ndarray:
    return separable(fields, [gaussian_matrix(n, _SIGMA_MM / _BLOCK_MM) for n in fields.shape[1:]])
