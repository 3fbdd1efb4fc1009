"""The passes of one Gauss–Newton step. No result depends on the number of threads.

A displacement lives on nodes, one for each 2×2×2 voxels, and is in voxels.
"""

from typing import Any

import numpy as np
from numba import njit, prange

_CHUNK = 4096
_OVER_RELAXATION = np.float32(1.7)


@njit(inline="always")
def _three_taps(position: np.float32, size: int) -> Any:
    inside = min(max(position, np.float32(1)), np.float32(size - 2))
    middle = np.int32(inside + np.float32(0.5))
    t, half = inside - np.float32(middle), np.float32(0.5)
    weights = (half * (half - t) ** 2, np.float32(0.75) - t * t, half * (half + t) ** 2)
    return np.uint64(middle - 1), weights


@njit(cache=True, fastmath=True)
def _spline_span(
    image: np.ndarray, points: np.ndarray, start: int, stop: int, out: np.ndarray
) -> None:
    one, two = np.uint64(1), np.uint64(2)
    for i in range(start, stop):
        z, wz = _three_taps(points[0, i], image.shape[0])
        y, wy = _three_taps(points[1, i], image.shape[1])
        x, wx = _three_taps(points[2, i], image.shape[2])
        total = np.float32(0)
        for a in range(3):
            for b in range(3):
                p, q = z + np.uint64(a), y + np.uint64(b)
                total += (wz[a] * wy[b]) * (
                    wx[0] * image[p, q, x]
                    + wx[1] * image[p, q, x + one]
                    + wx[2] * image[p, q, x + two]
                )
        out[i] = total


@njit(cache=True, parallel=True)
def spline_values(image: np.ndarray, points: np.ndarray, out: np.ndarray) -> None:
    """Values of the quadratic B-spline whose coefficients are `image`, at points [3, n].

    It blurs alike wherever a point falls between voxels, so that a shift of a hundredth of a voxel
    is not confused with a change of sharpness.
    """
    for chunk in prange((len(out) + _CHUNK - 1) // _CHUNK):
        start = np.int64(chunk) * _CHUNK
        _spline_span(image, points, start, min(start + _CHUNK, len(out)), out)


@njit(cache=True, parallel=True, fastmath=True)
def curvatures_and_slope(
    flat: np.ndarray, strides: np.ndarray, voxels: np.ndarray, out: np.ndarray
) -> None:
    """In `out` [4, voxels], the second difference along each axis and the gradient's length."""
    for i in prange(len(voxels)):
        at, squares = voxels[i], np.float32(0)
        for axis in range(3):
            before = flat[max(at - strides[axis], 0)]
            after = flat[min(at + strides[axis], len(flat) - 1)]
            out[axis, i] = before + after - np.float32(2) * flat[at]
            squares += (after - before) ** 2
        out[3, i] = np.sqrt(squares) / np.float32(2)


@njit(cache=True, parallel=True, fastmath=True)
def normal_equations(
    mean: np.ndarray, residual: np.ndarray, weights: np.ndarray, out: np.ndarray
) -> None:
    """Add to each node the weighted sums of ∇m∇mᵀ (zz zy zx yy yx xx) and of −∇m·residual."""
    depth, height, width = mean.shape
    half = np.float32(0.5)
    for node in prange(len(out)):
        for z in range(max(2 * node, 1), min(2 * node + 2, depth - 1)):
            for y in range(1, height - 1):
                for x in range(1, width - 1):
                    if weights[z, y, x] > 0:
                        a = half * (mean[z + 1, y, x] - mean[z - 1, y, x])
                        b = half * (mean[z, y + 1, x] - mean[z, y - 1, x])
                        c = half * (mean[z, y, x + 1] - mean[z, y, x - 1])
                        r = -residual[z, y, x]
                        terms = (a * a, a * b, a * c, b * b, b * c, c * c, a * r, b * r, c * r)
                        for k in range(9):
                            out[node, y // 2, x // 2, k] += weights[z, y, x] * terms[k]


@njit(inline="always")
def _around(step: np.ndarray, c: int, z: int, y: int, x: int) -> Any:
    _, depth, height, width = step.shape
    return (
        step[c, max(z - 1, 0), y, x] + step[c, min(z + 1, depth - 1), y, x]
        + step[c, z, max(y - 1, 0), x] + step[c, z, min(y + 1, height - 1), x]
        + step[c, z, y, max(x - 1, 0)] + step[c, z, y, min(x + 1, width - 1)]
    )  # fmt: skip


@njit(cache=True, parallel=True, fastmath=True)
def relax(
    equations: np.ndarray, free: np.ndarray, stiffness: np.float32, colour: int, step: np.ndarray
) -> None:
    """Half a red–black sweep towards (∇m∇mᵀ − stiffness·∇²) step = −∇m·residual, where `free`."""
    _, depth, height, width = step.shape
    diagonal = np.float32(6) * stiffness
    for plane in prange(depth):
        z = np.int64(plane)
        for y in range(height):
            for x in range((z + y + colour) % 2, width, 2):
                if not free[z, y, x]:
                    continue
                a = equations[z, y, x, 0] + diagonal
                b, c = equations[z, y, x, 1], equations[z, y, x, 2]
                d, e = equations[z, y, x, 3] + diagonal, equations[z, y, x, 4]
                f = equations[z, y, x, 5] + diagonal
                p = equations[z, y, x, 6] + stiffness * _around(step, 0, z, y, x)
                q = equations[z, y, x, 7] + stiffness * _around(step, 1, z, y, x)
                r = equations[z, y, x, 8] + stiffness * _around(step, 2, z, y, x)
                zz, zy, zx = d * f - e * e, c * e - b * f, b * e - c * d
                yy, yx, xx = a * f - c * c, b * c - a * e, a * d - b * b
                scale = np.float32(1) / (a * zz + b * zy + c * zx)
                solved = (
                    zz * p + zy * q + zx * r,
                    zy * p + yy * q + yx * r,
                    zx * p + yx * q + xx * r,
                )
                for k in range(3):
                    step[k, z, y, x] += _OVER_RELAXATION * (solved[k] * scale - step[k, z, y, x])
