"""What differs between two aligned scans for reasons other than anatomy.

That is shading (differential bias; Lewis and Fox, 2004), contrast and sharpness. Atrophy darkens
the edges of fluid, so all three are fitted away from those edges.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from atrophia.imaging.morphology import erode
from atrophia.imaging.sampling import resample, shrink
from atrophia.volume import Grid, Volume

_SHADING_SIGMA_MM = 5
_SHADING_GRID_MM = 4
_EDGE_VOXELS = 1.8
_RIDGE = 1e-6
_EDGE_WEIGHT = 0.25  # in the shading's fit: enough for folds too fine to have pure voxels
_WHITE = 0.85  # brighter voxels are mostly white matter


@dataclass(frozen=True)
class Window:
    """The intensities of fluid and of grey matter, with white matter at 1."""

    fluid: float
    grey: float

    @property
    def low(self) -> float:
        """Darker voxels are all fluid."""
        return self.fluid + 0.2 * (self.grey - self.fluid)

    @property
    def high(self) -> float:
        """Brighter voxels are all tissue."""
        return self.fluid + 0.8 * (self.grey - self.fluid)

    def solid(self, image: np.ndarray, compared: np.ndarray) -> np.ndarray:
        """The voxels of tissue that touch no fluid."""
        return erode(compared & (image > self.high), 1)

    def tissue(self, image: np.ndarray) -> np.ndarray:
        return np.clip((image - self.low) / (self.high - self.low), 0, 1)


def quietest_mean(first: np.ndarray, second: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """The mean of two scans, weighted so that its noise is independent of their difference's.

    With a plain mean, the noisier scan would pass for the sharper, and its edges for moved.
    """
    mean, difference = (first + second) / 2, second - first
    white = np.flatnonzero(erode(compared & (mean > _WHITE), _EDGE_VOXELS))
    grain, other = (
        sum(_curvature(image, axis).take(white) for axis in range(3))
        for image in (difference, mean)
    )
    lean = np.dot(other, grain) / (np.dot(grain, grain) + 1e-9)
    return mean - np.float32(np.clip(lean, -0.5, 0.5)) * difference * compared


def expected_difference(
    mean: Volume, difference: np.ndarray, compared: np.ndarray, window: Window
) -> tuple[np.ndarray, np.ndarray]:
    """The part of `difference` that the scanner explains.

    Also how much more blurred the second scan is along each axis, as a variance in voxels².
    """
    image, spacing_mm = mean.data, mean.grid.spacing_mm[0]
    tissue, fluid = compared & (image > window.high), compared & (image < window.low)
    pure = erode(tissue, _EDGE_VOXELS) | erode(fluid, _EDGE_VOXELS)
    terms = [_curvature(image, axis) for axis in range(3)]
    terms += [np.ones_like(image), np.maximum(np.float32(window.high) - image, 0)]

    # Means of eight voxels keep the noise, which also differs, from passing for sharpness.
    def blocks(values: np.ndarray) -> Volume:
        return shrink(mean.like(values * pure), 2 * spacing_mm)

    level = blocks(image)
    rows = [blocks(values).data for values in (*terms, difference)]
    gains = [_gain(level, row) for row in rows]
    used = level.data != 0
    left = np.array(
        [(r - level.data * _on(g, level.grid))[used] for r, g in zip(rows, gains, strict=True)]
    )
    normal = (left @ left.T).astype(np.float64)
    ridge = _RIDGE * max(used.sum(), 1) * np.eye(len(terms))
    weights = np.linalg.solve(normal[:-1, :-1] + ridge, normal[:-1, -1]).astype(np.float32)
    expected = np.zeros_like(image)
    for weight, term in zip(weights, terms, strict=True):
        expected += weight * term
    # Coarse voxels leave too little pure cortex, and only give the fine ones their start.
    edges = np.float32(_EDGE_WEIGHT if spacing_mm < 1.5 else 1)
    trust = np.where(window.solid(image, compared), np.float32(1), edges * compared)
    level = mean.like(image * trust)
    for _ in range(2):  # one pass flattens a slope at the brain's edge
        expected += image * _on(_gain(level, (difference - expected) * trust), mean.grid)
    return expected, 2 * weights[:3]


def blurred(image: Volume, variances: np.ndarray) -> Volume:
    """A stripped image, blurred within its mask along each axis whose variance is positive."""
    inside = (image.data > 0).astype(np.float32)
    total, cover = (
        ndimage.gaussian_filter(each, np.sqrt(variances.clip(0))) for each in (image.data, inside)
    )
    return image.like(total * inside / np.maximum(cover, np.float32(1e-6)))


def _curvature(image: np.ndarray, axis: int) -> np.ndarray:
    out = np.zeros_like(image)
    along, inner = np.moveaxis(image, axis, 0), np.moveaxis(out, axis, 0)[1:-1]
    np.add(along[2:], along[:-2], out=inner)
    inner -= 2 * along[1:-1]
    return out


def _gain(level: Volume, values: np.ndarray) -> Volume:
    """The smooth multiple of `level` that is nearest to `values`, on a coarse grid."""
    products = [shrink(level.like(level.data * v), _SHADING_GRID_MM) for v in (values, level.data)]
    sigma = _SHADING_SIGMA_MM / _SHADING_GRID_MM
    above, below = (ndimage.gaussian_filter(p.data, sigma, mode="constant") for p in products)
    return products[0].like(above / (below + np.float32(1e-7)))


def _on(coarse: Volume, grid: Grid) -> np.ndarray:
    return resample(coarse, grid).data
