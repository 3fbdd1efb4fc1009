"""What differs between two aligned scans for reasons other than anatomy.

That is shading, contrast and sharpness. Atrophy darkens the edges of fluid and moves those of white
matter, so each fit keeps clear of both, and of new lesions.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from atrophia.imaging.longitudinal import kernels
from atrophia.imaging.longitudinal.robust import cauchy_weights, robust_fit
from atrophia.imaging.longitudinal.shading import Blocks, Shading
from atrophia.imaging.morphology import erode
from atrophia.volume import Volume

_EDGE_VOXELS = 1.8
_RIDGE, _FITS = 1e-6, 4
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
        self._places = self._place(self._indices)

    def residual(self, mean: np.ndarray, difference: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """What is left of `difference`, which is zero where nothing is compared.

        Also how much more blurred the second scan is along each axis, as a variance in voxels².
        """
        window, voxels = self._window, self._voxels
        level, left = mean.take(voxels), difference.take(voxels)
        curvatures, slope = _derivatives(mean, voxels)
        blur, trust = np.zeros(3), 1 / np.sqrt(1 + (slope / np.float32(_FLAT)) ** 2)
        # Coarse voxels are nearly all mixed, and only give the fine ones their start.
        if self._spacing_mm == 1:
            fluid = np.maximum(window.high - level, 0) / np.float32(window.high - window.fluid)
            # Contrast follows the transmit field, and blur grows away from a turning head's pivot,
            # so these may vary across the head. The slope is fitted but not removed: it takes up a
            # shift of the white matter's edges, which would otherwise pass for contrast.
            varying, even = [1 - fluid, curvatures.sum(axis=0), slope], [fluid, *curvatures[1:]]
            planes, weights = self._weights(self._pure(mean), level, varying, even, left)
            for factor, term in zip(
                [*planes[:2] @ self._places, *weights], [*varying[:2], *even], strict=True
            ):
                left -= factor * term
            blur = 2 * (planes[1, 0] + np.append(0, weights[1:]))
            trust[~window.solid(mean, self._compared).take(voxels)] *= _EDGE_WEIGHT
        left -= self._shaded(level, left, trust)
        # Again, as the fit sees blocks, which hide a slope at the brain's edge, and lesions.
        left -= self._shaded(level, left, trust * np.sqrt(cauchy_weights(left)))
        residual = np.zeros_like(mean)
        residual.ravel()[voxels] = left
        return residual, blur

    def _shaded(self, level: np.ndarray, difference: np.ndarray, trust: np.ndarray) -> np.ndarray:
        return level * self._shading.gains(level * trust, (difference * trust)[None])[0]

    def _place(self, indices: np.ndarray) -> np.ndarray:
        """[4, n]: ones, and the place along each axis, from the middle of the grid."""
        middle = np.array(self._compared.shape, np.float32)[:, None] / 2
        return np.vstack([np.ones_like(indices[:1]), indices / middle - 1], dtype=np.float32)

    def _pure(self, mean: np.ndarray) -> np.ndarray:
        """Which of the compared voxels are clear of the edges of fluid."""
        tissue, fluid = (
            erode(self._compared & kind, _EDGE_VOXELS)
            for kind in (mean > self._window.high, mean < self._window.low)
        )
        return np.flatnonzero((tissue | fluid).take(self._voxels))

    def _weights(
        self,
        pure: np.ndarray,
        level: np.ndarray,
        varying: list[np.ndarray],
        even: list[np.ndarray],
        difference: np.ndarray,
    ) -> tuple[np.ndarray, np.ndarray]:
        """By robust least squares in the `pure` voxels, whatever their shading.

        That is four weights for each `varying` term, to go with `_place`, and one for each `even`.
        """
        # Means of eight voxels keep the noise, which also differs, from passing for sharpness.
        blocks = Blocks(self._indices.take(pure, axis=1), 2)
        means = [blocks.means(each.take(pure)) for each in (level, *varying, *even, difference)]
        used = np.flatnonzero(means[0])
        level, rows = means[0].take(used), np.array([each.take(used) for each in means[1:]])
        indices, count = np.array(np.unravel_index(used, blocks.shape)), len(varying)
        rows -= level * Shading(indices, 2).gains(level, rows)
        rows = np.vstack([*rows[:count, None] * self._place(2 * indices), rows[count:]])
        found = robust_fit(rows[:-1], rows[-1], _FITS, _RIDGE * len(used)).astype(np.float32)
        return found[: 4 * count].reshape(count, 4), found[4 * count :]


def blurred(image: Volume, variances: np.ndarray) -> Volume:
    """A stripped image, blurred within its mask along each axis whose variance is positive."""
    inside = (image.data > 0).astype(np.float32)
    total, cover = image.data, inside
    # A sampled Gaussian of under half a voxel blurs far less than its variance says.
    for axis in np.flatnonzero(variances > 0):
        passes = int(np.ceil(3 * variances[axis]))
        side = variances[axis] / passes / 2
        taps = np.polynomial.polynomial.polypow([side, 1 - 2 * side, side], passes)
        total, cover = (ndimage.correlate1d(each, taps, axis) for each in (total, cover))
    return image.like(total * inside / np.maximum(cover, np.float32(1e-6)))


def _derivatives(image: np.ndarray, voxels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """At flat indices, the second difference along each axis and the gradient's length."""
    out = np.empty((4, len(voxels)), np.float32)
    strides = np.array(image.strides) // image.itemsize
    kernels.curvatures_and_slope(image.ravel(), strides, voxels, out)
    return out[:3], out[3]
