"""The geometry of a tube given as a grid of points, [along, around, 3], closed around it."""

import numpy as np
from scipy import ndimage

ALONG, AROUND = 150, 100  # Zhang et al., 2016


def grid_faces(along: int = ALONG, around: int = AROUND) -> np.ndarray:
    """Two triangles a cell, as indices of the flattened grid, wound as `normals` point."""
    index = np.arange(along * around).reshape(along, around)
    a, b = index[:-1], index[1:]
    c, d = np.roll(a, -1, axis=1), np.roll(b, -1, axis=1)
    return np.stack([np.stack([a, b, d], -1), np.stack([a, d, c], -1)], -2).reshape(-1, 3)


def derivatives(values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Along and around the tube, a cell."""
    return np.gradient(values, axis=0), (np.roll(values, -1, 1) - np.roll(values, 1, 1)) / 2


def cell_areas(grid: np.ndarray) -> np.ndarray:
    """In mm². On a conformal grid this is the conformal factor."""
    return np.linalg.norm(np.cross(*derivatives(grid)), axis=-1)


def normals(grid: np.ndarray) -> np.ndarray:
    return np.cross(*derivatives(grid)) / cell_areas(grid)[..., None]


def mean_curvature(grid: np.ndarray) -> np.ndarray:
    """Half the divergence of the normal: 1/r on a sphere."""
    unit = normals(grid)
    (along, around), (turn_along, turn_around) = derivatives(grid), derivatives(unit)
    spread = np.cross(turn_along, around) + np.cross(along, turn_around)
    return (spread * unit).sum(axis=-1) / (2 * cell_areas(grid))


def flipped_triangles(grid: np.ndarray) -> int:
    """How many triangles face against the surface around them."""
    faces = grid_faces(*grid.shape[:2])
    a, b, c = grid.reshape(-1, 3)[faces.T]
    usual = smoothed(normals(grid), 1).reshape(-1, 3)[faces].sum(axis=1)
    return int(np.count_nonzero(~((np.cross(b - a, c - a) * usual).sum(axis=1) > 0)))


def smoothed(values: np.ndarray, sigma_cells: float) -> np.ndarray:
    return ndimage.gaussian_filter(values, sigma_cells, mode=("nearest", "wrap"), axes=(0, 1))


def sample(values: np.ndarray, places: np.ndarray) -> np.ndarray:
    """`values` [along, around, n] between its cells, at `places` [..., 2]."""
    along, around = values.shape[:2]
    u, v = np.clip(places[..., 0], 0, along - 1), places[..., 1]
    i, j = np.minimum(u.astype(int), along - 2), np.floor(v).astype(int)
    du, dv = (u - i)[..., None], (v - j)[..., None]
    flat = values.reshape(along * around, -1)
    left, right = i * around + j % around, i * around + (j + 1) % around
    near = flat.take(left, 0) * (1 - dv) + flat.take(right, 0) * dv
    far = flat.take(left + around, 0) * (1 - dv) + flat.take(right + around, 0) * dv
    return near + (far - near) * du


def cells(along: int = ALONG, around: int = AROUND) -> np.ndarray:
    """Each vertex's own place, [along, around, 2]."""
    return np.moveaxis(np.indices((along, around), float), 0, -1)
