"""The small deformation between two scans of one brain, found so that both move halfway.

Each Gauss–Newton step is smooth, but their sum is not pulled back towards zero. A penalty on the
deformation itself would shrink every loss that it measures.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from atrophia.imaging.longitudinal import kernels
from atrophia.imaging.longitudinal.halfway import Halfway
from atrophia.imaging.longitudinal.intensity import ScannerFit, Window, quietest_mean
from atrophia.imaging.morphology import dilate, erode
from atrophia.imaging.sampling import lattice, linear, resample, shrink, transform
from atrophia.volume import Grid, Volume, zoom

#: For each voxel size in mm, the stiffness of each step, as a multiple of the scans' mean squared
#: gradient. So a loss is followed as closely in a pale scan as in a crisp one.
_STIFFNESSES = {2: (12, 4, 4, 4), 1: (2.4,) * 6}
_LEAST_ENERGY = 0.01  # that of a soft 1 mm scan: in a blurrier one, looser steps would follow noise
#: The channel of the normal equations that holds each product of two slopes.
_SYMMETRIC = np.array([[0, 1, 2], [1, 3, 4], [2, 4, 5]])
_AFFINE_STEPS = 3
_SWEEPS = 12
_LONGEST_STEP = 1.0  # voxels
#: Smooth steps round the displacement off at the surface of a structure that shrinks alone, which
#: hides a sixth of a hippocampus's loss. Unsharp masking of this width (in nodes) and strength
#: restores it, and leaves a broad loss as it is. Both were chosen on simulations.
_SHARPENING_SIGMA, _SHARPENING = 1.4, 0.8
_DETAIL_SIGMA = _GHOST_SIGMA = 2  # voxels
_OUTLIER = 3  # times the usual squared residual
#: The least that counts as usual, which is about what real rescans leave. In cleaner scans, an edge
#: that truly moved would otherwise pass for a blotch.
_LEAST_RESIDUAL = 0.012


@dataclass(frozen=True)
class Match:
    """Two scans on one grid: the first read at x − shift/2, the second at x + shift/2."""

    mean: Volume
    #: The second less the first, less what shading, contrast and sharpness explain. It is zero
    #: unless both scans are intact.
    residual: np.ndarray
    #: [3, z, y, x] in voxels, on a node for each 2×2×2 of them.
    shift: np.ndarray
    #: How much more blurred the second is along each axis, as a variance in voxels².
    blur: np.ndarray
    #: The flat indices of the voxels that were read, and where they lie in each scan's world.
    voxels: np.ndarray
    places: list[np.ndarray]


class Level:
    """Two scans at one voxel size, in their halfway space."""

    def __init__(
        self,
        images: tuple[Volume, Volume],
        masks: tuple[Volume, Volume],
        space: Halfway,
        window: Window,
        spacing_mm: int,
    ) -> None:
        self._grid, self._window = space.grid.scaled(spacing_mm), window
        self._stiffnesses = _STIFFNESSES[spacing_mm]
        self._images = [shrink(image, spacing_mm) for image in images]
        self._to_scans = [to @ self._grid.voxel_to_world for to in space.to_scans]
        covered = [
            resample(shrink(mask, spacing_mm), Grid(self._grid.shape, to)).data
            for mask, to in zip(masks, self._to_scans, strict=True)
        ]
        self._compared = np.minimum(*covered) > 0.9
        self._scanner = ScannerFit(self._compared, spacing_mm, window)
        read = dilate(self._compared, 1 + 3 / spacing_mm)
        self._voxels = np.flatnonzero(read)
        self._points = lattice(read.shape, np.eye(4)).reshape(3, -1).take(self._voxels, axis=1)
        near = shrink(Volume(read, np.eye(4)), 2).data > 0
        self._finest = spacing_mm == 1
        self._free = near if self._finest else np.ones_like(near)

    @property
    def no_shift(self) -> np.ndarray:
        return np.zeros((3, *self._free.shape), np.float32)

    def improve(self, match: Match) -> np.ndarray:
        """The displacement after this level's Gauss–Newton steps from `match`."""
        shift = match.shift
        for number, stiffness in enumerate(self._stiffnesses):
            match = self.match(shift) if number else match
            equations, step = self._equations(match, self._compared), self.no_shift
            energy = equations[..., _SYMMETRIC.diagonal()].sum(dtype=float) / self._compared.sum()
            weight = np.float32(stiffness * max(energy, _LEAST_ENERGY))
            for sweep in range(2 * _SWEEPS):
                kernels.relax(equations, self._free, weight, sweep % 2, step)
            shift = shift + np.clip(step, -_LONGEST_STEP, _LONGEST_STEP)
        return shift

    def misalignment(self) -> np.ndarray:
        """The affine displacement in the halfway world, 4×4, that best aligns the scans' insides.

        Their outlines are left out. Those are where they were stripped or cut, which is no anatomy.
        """
        inside = erode(self._compared, 1)
        to_world = self._grid.voxel_to_world @ zoom(2, 0.5)
        nodes = lattice(self._free.shape, to_world).reshape(3, -1)
        nodes = np.vstack([nodes, np.ones_like(nodes[:1])]).astype(float)
        found = np.zeros((3, 4))
        for _ in range(_AFFINE_STEPS):
            shift = (found @ nodes).astype(np.float32).reshape(self.no_shift.shape)
            sums = self._equations(self.match(shift), inside).reshape(-1, 9).T
            blocks = np.array([(nodes * channel) @ nodes.T for channel in sums[:6]])
            normal = blocks[_SYMMETRIC].transpose(0, 2, 1, 3).reshape(12, 12)
            found += np.linalg.lstsq(normal, (sums[6:] @ nodes.T).ravel())[0].reshape(3, 4)
        return np.vstack([found * self._grid.spacing_mm[0], np.zeros(4)])

    def match(self, shift: np.ndarray) -> Match:
        (first, second), places = self._read(shift)
        mean = Volume(quietest_mean(first, second, self._compared), self._grid.voxel_to_world)
        residual, blur = self._scanner.residual(mean.data, second - first)
        return Match(mean, residual, shift, blur, self._voxels, places)

    def similarity(self) -> float:
        """The correlation of the scans' fine detail, which is the pattern of their folds."""
        if not self._compared.any():
            return 0.0
        images, mask = self._read(self.no_shift)[0], self._compared.astype(np.float32)
        cover, *sums = (
            ndimage.gaussian_filter(image * mask, _DETAIL_SIGMA)[self._compared]
            for image in (1, *images)
        )
        return float(np.corrcoef(images[:, self._compared] - np.array(sums) / cover)[0, 1])

    def _equations(self, match: Match, used: np.ndarray) -> np.ndarray:
        detail, weights = match.residual * used, used.astype(np.float32)
        if self._finest:  # by now, what truly moved is nearly aligned
            solid = self._window.solid(match.mean.data, used)
            detail -= ndimage.gaussian_filter(detail * solid, _GHOST_SIGMA, truncate=2.5)
            weights *= _inliers(detail, used & ~solid)
        equations = np.zeros((*self._free.shape, 9), np.float32)
        kernels.normal_equations(match.mean.data, detail, weights, equations)
        return equations

    def _read(self, shift: np.ndarray) -> tuple[np.ndarray, list[np.ndarray]]:
        half = linear(shift / 2, self._points / 2 - 0.25, extend=True)
        moved = (self._points - half, self._points + half)
        places = [transform(*each) for each in zip(self._to_scans, moved, strict=True)]
        images = np.zeros((2, *self._grid.shape), np.float32)
        for out, image, points in zip(images, self._images, places, strict=True):
            out.ravel()[self._voxels] = spline(image, points)
        return images, places


def _inliers(residual: np.ndarray, edges: np.ndarray) -> np.ndarray:
    """Weights that mute a residual where it is far above what is usual at the `edges` of fluid.

    Vessels differ from scan to scan, and their pulse throws blotches across the temporal lobes.
    A loss all over the brain raises what is usual, and so is not taken for them.
    """
    energy = ndimage.uniform_filter(residual * residual, 3)
    sample = energy[::3, ::3, ::3][edges[::3, ::3, ::3]]
    usual = max(np.median(sample) if sample.size else 1, _LEAST_RESIDUAL**2)
    return 1 / (1 + energy / np.float32(_OUTLIER * usual))


def spline(image: Volume, places: np.ndarray) -> np.ndarray:
    """A float32 image's slightly blurred values at places [3, n] in its world."""
    values = np.empty(places.shape[1], np.float32)
    kernels.spline_values(image.data, transform(image.grid.world_to_voxel, places), values)
    return values


def upsampled(shift: np.ndarray) -> np.ndarray:
    """The same values on nodes half as far apart."""
    shape = tuple(2 * size for size in shift.shape[1:])
    return linear(shift, lattice(shape, zoom(0.5, -0.25)), extend=True)


def sharpened(shift: np.ndarray) -> np.ndarray:
    """With more of its finest detail. One pass would add a broad loss's curvature to it too."""
    detail = shift
    for _ in range(2):
        detail = detail - ndimage.gaussian_filter(detail, _SHARPENING_SIGMA, axes=(1, 2, 3))
    return shift + _SHARPENING * detail
