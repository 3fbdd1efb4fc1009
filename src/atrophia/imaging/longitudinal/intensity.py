"""What differs between two aligned scans for reasons other than anatomy.

That is shading, contrast and sharpness. Atrophy darkens the edges of fluid and moves those of white
matter, so each fit keeps clear of both.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from atrophia.imaging.longitudinal import kernels
from atrophia.imaging.longitudinal.shading import Blocks, Shading
from atrophia.imaging.morphology import erode
from atrophia.volume import Volume

_EDGE_VOXELS = 1.8
_RIDGE = 1e-6
_EDGE_WEIGHT = 0.25  # in the shading's fit: enough for folds too fine to have pure voxels
_FLAT = 0.015  # a steeper voxel tells less of shading, as its edge may have moved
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
        """Each voxel's share of tissue, rather than fluid."""
        return np.clip((image - self.low) / (self.high - self.low), 0, 1)

    def white(self, image: np.ndarray) -> np.ndarray:
        """Each voxel's share of white matter, rather than grey."""
        return Window(self.grey, 1).tissue(image)


def quietest_mean(first: np.ndarray, second: np.ndarray, compared: np.ndarray) -> np.ndarray:
    """The mean of two scans, weighted so that its noise is independent of their difference's.

    With a plain mean, the noisier scan would pass for the sharper, and its edges for moved.
    """
    mean, difference = (first + second) / 2, second - first
    white = np.flatnonzero(erode(compared & (mean > _WHITE), _EDGE_VOXELS))
    grain, other = (_derivatives(image, white)[0].sum(axis=0) for image in (difference, mean))
    lean = np.dot(other, grain) / (np.dot(grain, grain) + 1e-9)
    return mean - np.float32(np.clip(lean, -0.5, 0.5)) * difference * compared


class ScannerFit:
    """Fits the scanner's part of the difference between two scans, in the voxels `compared`."""

    def __init__(self, compared: np.ndarray, spacing_mm: int, window: Window) -> None:
        self._compared, self._spacing_mm, self._window = compared, spacing_mm, window
        self._voxels = np.flatnonzero(compared)
        self._indices = np.array(np.unravel_index(self._voxels, compared.shape), np.int32)
        self._shading = Shading(self._indices, spacing_mm)

    def residual(self, mean: np.ndarray, difference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is left of `difference`, which is zero where nothing is compared.

        Also how much more blurred the second scan is along each axis, as a variance in voxels².
        """
        window, voxels = self._window, self._voxels
        level, left = mean.take(voxels), difference.take(voxels)
        curvatures, slope = _derivatives(mean, voxels)
        terms = [*curvatures, np.ones_like(level), np.maximum(np.float32(window.high) - level, 0)]
        # The slope is fitted but not removed. It takes up a shift of all the white matter's edges,
        # which would otherwise pass for a change of contrast.
        weights = self._weights(self._pure(mean), level, [*terms, slope], left)
        for weight, term in zip(weights, terms, strict=False):
            left -= weight * term
        # Coarse voxels leave too little pure cortex, and only give the fine ones their start.
        edges = np.float32(_EDGE_WEIGHT if self._spacing_mm == 1 else 1)
        trust = np.where(window.solid(mean, self._compared).take(voxels), np.float32(1), edges)
        trust /= np.sqrt(1 + (slope / np.float32(_FLAT)) ** 2)
        for _ in range(2):  # the fit sees blocks, which hide a slope at the brain's edge
            left -= level * self._shading.gains(level * trust, (left * trust)[None])[0]
        residual = np.zeros_like(mean)
        residual.ravel()[voxels] = left
        return residual, 2 * weights[:3]

    def _pure(self, mean: np.ndarray) -> np.ndarray:
        """Which of the compared voxels are clear of the edges of fluid."""
        tissue, fluid = (
            erode(self._compared & kind, _EDGE_VOXELS)
            for kind in (mean > self._window.high, mean < self._window.low)
        )
        return np.flatnonzero((tissue | fluid).take(self._voxels))

    def _weights(
        self, pure: np.ndarray, level: np.ndarray, terms: list[np.ndarray], difference: np.ndarray
    ) -> np.ndarray:
        """The least-squares weight of each term in the `pure` voxels, whatever their shading."""
        # Means of eight voxels keep the noise, which also differs, from passing for sharpness.
        blocks = Blocks(self._indices.take(pure, axis=1), 2)
        means = [blocks.means(values.take(pure)) for values in (level, *terms, difference)]
        used = np.flatnonzero(means[0])
        level, rows = means[0].take(used), np.array([each.take(used) for each in means[1:]])
        shading = Shading(np.array(np.unravel_index(used, blocks.shape)), 2 * self._spacing_mm)
        rows -= level * shading.gains(level, rows)
        normal = (rows @ rows.T).astype(np.float64)
        ridge = _RIDGE * max(len(used), 1) * np.eye(len(terms))
        return np.linalg.solve(normal[:-1, :-1] + ridge, normal[:-1, -1]).astype(np.float32)


def blurred(image: Volume, variances: np.ndarray) -> Volume:
    """A stripped image, blurred within its mask along each axis whose variance is positive."""
    inside = (image.data > 0).astype(np.float32)
    total, cover = (
        ndimage.gaussian_filter(each, np.sqrt(variances.clip(0))) for each in (image.data, inside)
    )
    return image.like(total * inside / np.maximum(cover, np.float32(1e-6)))


def _derivatives(image: np.ndarray, voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At flat indices, the second difference along each axis and the gradient's length."""
    out = np.empty((4, len(voxels)), np.float32)
    strides = np.array(image.strides) // image.itemsize
    kernels.curvatures_and_slope(image.ravel(), strides, voxels, out)
    return out[:3], out[3]
