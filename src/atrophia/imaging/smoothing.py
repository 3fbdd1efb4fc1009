"""Gaussian filters as matrices, which on small images are several times as fast as SciPy's."""

from collections.abc import Sequence
from functools import lru_cache

import numpy as np
from scipy import ndimage


@lru_cache(64)
def gaussian_matrix(size: int, sigma: float) -> np.ndarray:
    """The filter of `size` voxels, with `sigma` in voxels, and zeros beyond the ends."""
    return ndimage.gaussian_filter1d(np.eye(size, dtype=np.float32), sigma, mode="constant")


def separable(data: np.ndarray, matrices: Sequence[np.ndarray]) -> np.ndarray:
    """`data` [..., z, y, x] with a matrix [new size, size] applied along each of its last axes."""
    deep, high, wide = matrices
    planes = high @ data @ wide.T
    filtered = deep @ planes.reshape(*planes.shape[:-2], -1)
    return filtered.reshape(*data.shape[:-3], *map(len, matrices))
