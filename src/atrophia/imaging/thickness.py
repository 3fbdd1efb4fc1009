"""Projection-based cortical thickness (Dahnke et al., 2013), between the voxels of a 1 mm grid.

From each point of the white surface a ray runs outwards. Thickness is the greatest distance from
that surface which the ray reaches while in tissue. Where two banks of a sulcus touch, the distance
peaks midway between them, so a buried sulcus needs no fluid to be seen.
"""

from dataclasses import dataclass

import numpy as np
from numba import njit, prange
from scipy import ndimage
from skimage.measure import marching_cubes

from atrophia.imaging.morphology import dilate
from atrophia.imaging.sampling import linear

THICKEST_MM = 5.0  # as in FreeSurfer
_STEP_MM = 0.2
_PAST_PEAK_MM = 0.25  # a smaller fall in distance is a ripple of the ray's own bank
_LABEL_REACH_MM = 2.5
_AREA_SMOOTHING = 2


@dataclass(frozen=True)
class Cortex:
    """The white surface's vertices that have cortex above them."""

    points: np.ndarray  # [n, 3], in voxels
    labels: np.ndarray
    thickness_mm: np.ndarray
    area_mm2: np.ndarray


def measure_cortex(inner: np.ndarray, solid: np.ndarray, parcels: np.ndarray) -> Cortex:
    """`inner` is each voxel's share that lies under the cortex, and `solid` its share of tissue.

    `parcels` is zero outside the cortex.
    """
    inner, solid = (np.pad(each.astype(np.float32), 1) for each in (inner, solid))
    parcels = np.pad(parcels, 1).astype(np.int32)
    band = dilate(parcels > 0, 2)
    points, faces, _, _ = marching_cubes(inner, 0.5, mask=dilate(band, 1))
    points = np.ascontiguousarray(points)
    smooth = ndimage.gaussian_filter(inner, 0.8, truncate=2.5)
    slopes = np.transpose([
        linear(smooth, points.T - half[:, None]) - linear(smooth, points.T + half[:, None])
        for half in np.eye(3, dtype=np.float32) / 2
    ])  # fmt: skip
    normals = slopes / np.maximum(np.linalg.norm(slopes, axis=1, keepdims=True), 1e-9)
    nearest = np.full(inner.shape, -1, np.int32)
    _spread_nearest(points, np.argwhere(band), nearest)
    thickness, labels = np.zeros(len(points), np.float32), np.zeros(len(points), np.int32)
    _cast_rays(points, np.ascontiguousarray(normals), nearest, solid, parcels, thickness, labels)
    kept = labels > 0
    return Cortex(
        points[kept] - 1,
        labels[kept],
        thickness[kept],
        _areas(points, np.ascontiguousarray(faces))[kept],
    )


@njit(cache=True)
def _areas(points: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """Each vertex's share of the area, less what noise adds by crumpling the surface."""
    p = points.astype(np.float64)
    for _ in range(_AREA_SMOOTHING):
        sums = np.zeros((len(p), 4))
        for f in range(len(faces)):
            for corner in range(3):
                sums[faces[f, corner], 3] += 3
                for k in range(3):
                    middle = p[faces[f, 0], k] + p[faces[f, 1], k] + p[faces[f, 2], k]
                    sums[faces[f, corner], k] += middle
        for n in range(len(p)):
            for k in range(3):
                p[n, k] = sums[n, k] / max(sums[n, 3], 1)
    areas = np.zeros(len(p))
    for f in range(len(faces)):
        a, b, c = faces[f, 0], faces[f, 1], faces[f, 2]
        square = 0.0
        for i, j in ((0, 1), (1, 2), (2, 0)):
            cross = (p[b, i] - p[a, i]) * (p[c, j] - p[a, j])
            square += (cross - (p[b, j] - p[a, j]) * (p[c, i] - p[a, i])) ** 2
        for corner in range(3):
            areas[faces[f, corner]] += np.sqrt(square) / 6
    return areas


@njit(inline="always")
def _squared(points: np.ndarray, index: int, z: float, y: float, x: float) -> float:
    if index < 0:
        return np.inf
    return (points[index, 0] - z) ** 2 + (points[index, 1] - y) ** 2 + (points[index, 2] - x) ** 2


@njit(cache=True, nogil=True)
def _spread_nearest(points: np.ndarray, voxels: np.ndarray, nearest: np.ndarray) -> None:
    """Give each voxel its nearest point, by passing candidates between neighbours."""
    depth, height, width = nearest.shape
    for index in range(len(points)):
        for corner in range(8):
            z = min(int(points[index, 0]) + (corner >> 2), depth - 1)
            y = min(int(points[index, 1]) + (corner >> 1 & 1), height - 1)
            x = min(int(points[index, 2]) + (corner & 1), width - 1)
            if _squared(points, index, z, y, x) < _squared(points, nearest[z, y, x], z, y, x):
                nearest[z, y, x] = index
    for sweep in range(4):
        for n in range(len(voxels)):
            row = len(voxels) - 1 - n if sweep % 2 else n
            z, y, x = voxels[row, 0], voxels[row, 1], voxels[row, 2]
            least = _squared(points, nearest[z, y, x], z, y, x)
            for step in (-1, 1):
                for index in (
                    nearest[(z + step) % depth, y, x],
                    nearest[z, (y + step) % height, x],
                    nearest[z, y, (x + step) % width],
                ):
                    distance = _squared(points, index, z, y, x)
                    if distance < least:
                        least, nearest[z, y, x] = distance, index


@njit(cache=True)
def _probe(
    points: np.ndarray, nearest: np.ndarray, solid: np.ndarray, z: float, y: float, x: float
) -> tuple[float, float]:
    """The distance from the white surface, and the share of tissue."""
    i, j, k = int(z), int(y), int(x)
    least, share = np.inf, 0.0
    for corner in range(8):
        a, b, c = i + (corner >> 2), j + (corner >> 1 & 1), k + (corner & 1)
        least = min(least, _squared(points, nearest[a, b, c], z, y, x))
        share += solid[a, b, c] * (1 - abs(z - a)) * (1 - abs(y - b)) * (1 - abs(x - c))
    return np.sqrt(least), share


@njit(cache=True, parallel=True)
def _cast_rays(
    points: np.ndarray,
    normals: np.ndarray,
    nearest: np.ndarray,
    solid: np.ndarray,
    parcels: np.ndarray,
    thickness: np.ndarray,
    labels: np.ndarray,
) -> None:
    depth, height, width = solid.shape
    for n in prange(len(points)):
        peak, lost, fluid, before = 0.0, 0.0, 0.0, 1.0
        for step in range(1, int(THICKEST_MM / _STEP_MM) + 1):
            length = step * _STEP_MM
            z = points[n, 0] + length * normals[n, 0]
            y = points[n, 1] + length * normals[n, 1]
            x = points[n, 2] + length * normals[n, 2]
            if not (0 <= z < depth - 1 and 0 <= y < height - 1 and 0 <= x < width - 1):
                break
            if not labels[n] and length <= _LABEL_REACH_MM:
                labels[n] = parcels[int(z + 0.5), int(y + 0.5), int(x + 0.5)]
            distance, share = _probe(points, nearest, solid, z, y, x)
            distance = min(distance, length)
            if distance < peak - _PAST_PEAK_MM:
                peak -= lost  # this bank's half of a sulcus too narrow to be dark
                break
            if share < 0.5:
                peak += max(distance - peak, 0.0) * (before - 0.5) / (before - share)
                break
            before = share
            fluid += (1 - share) * _STEP_MM
            if distance > peak:
                peak, lost = distance, fluid
        thickness[n] = peak
