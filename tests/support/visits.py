"""Simulated visits with a known loss of tissue. They use SciPy alone, and none of our warps."""

from functools import cached_property

import numpy as np
from scipy import fft, ndimage, optimize
from scipy.spatial.transform import Rotation


def smooth_shrinkage(region, loss, sigma_mm=12):
    """Where each voxel is read from, as offsets: a pull towards the middle of each side."""
    axes = np.indices(region.shape, np.float32)
    offsets = np.zeros_like(axes)
    left = axes[0] < axes[0][region].mean()
    for side in (region & left, region & ~left):
        away = axes - np.argwhere(side).mean(axis=0).astype(np.float32).reshape(3, 1, 1, 1)
        offsets += away * np.exp(-(away**2).sum(axis=0) / (2 * sigma_mm**2))
    return _scaled(offsets, region, loss)


def confined_shrinkage(region, loss, room=None, within=None):
    """Offsets under which `region` alone shrinks, and `room` takes up the space (or nothing does).

    They are the gradient of the solution of Poisson's equation. Nothing moves far from `within`.
    """
    source = region.astype(np.float32)
    if room is not None:
        source -= room * np.float32(region.sum() / room.sum())
    waves = np.meshgrid(
        *(2 * np.pi * fft.fftfreq(size).astype(np.float32) for size in region.shape),
        indexing="ij",
        sparse=True,
    )
    laplacian = sum(2 * np.cos(wave) - 2 for wave in waves)
    laplacian[0, 0, 0] = np.inf
    potential = fft.ifftn(fft.fftn(source) / laplacian).real
    free = 1 if within is None else ndimage.gaussian_filter(within.astype(np.float32), 1)
    return _scaled(np.array(np.gradient(potential)) * free, region, loss)


def _scaled(offsets, region, loss):
    spread = sum(np.gradient(offsets[axis], axis=axis) for axis in range(3))
    return offsets * np.float32(-np.log(1 - loss) / spread[region].mean())


def true_change(region, offsets):
    """100 times the log of the region's ratio, from the determinant at each voxel's destination."""
    start = np.array(np.nonzero(region), np.float32)[:, :: region.sum() // 100_000 + 1]
    end = start
    for _ in range(8):
        end = start - [ndimage.map_coordinates(each, end, order=1) for each in offsets]
    slopes = [
        [ndimage.map_coordinates(slope, end, order=1) for slope in np.gradient(each)]
        for each in offsets
    ]
    return 100 * np.log(np.mean(1 / np.linalg.det(np.eye(3) + np.moveaxis(slopes, -1, 0))))


class SharpHead:
    """A head as an object with sharp edges, on voxels of 0.5 mm.

    A warp of a scan stretches its blur too. Here the object changes and is then blurred, as in a
    scanner. `within` is the inside of the skull. Each change gives a 1 mm image, its labels, and
    the share of `region`'s tissue that is left in each voxel.
    """

    def __init__(self, image, region, within, fluid, grey):
        inner = ndimage.binary_erosion(within, iterations=2)
        crisp = image + (image - ndimage.gaussian_filter(image, 1)) * inner
        # Above the midpoint, so that sulci too narrow to get that dark stay open.
        level = _finer(crisp, 2) - np.float32(fluid + 0.58 * (grey - fluid))
        self._depth = level / (np.sqrt(sum(slope**2 for slope in np.gradient(level))) + 1e-3)
        self._solid = np.maximum(_finer(image, 1), np.float32(0.95 * grey))
        self._region = ndimage.binary_dilation(_finer(region, 0))
        self._surface = self._region & ndimage.binary_dilation(self._depth < 0.5, iterations=2)
        self._image, self._within, self._fluid = image, within, np.float32(fluid)

    def receded(self, labels, loss):
        """Fluid replaces this share of the region, at its surface. Nothing moves."""
        depth, before = self._depth[self._surface], _filled(self._depth)
        left = _filled(depth).sum(dtype=float) - loss * before[self._region].sum(dtype=float)
        worn = optimize.brentq(lambda by: _filled(depth - by).sum(dtype=float) - left, -1, 9)
        filled = _filled(self._depth - np.float32(worn) * self._surface)
        gone = (_coarser(before) >= 0.5) & (_coarser(filled) < 0.5)
        return self._scanned(self._object(filled)), labels * ~gone, _coarser(filled * self._region)

    def shrunk(self, labels, loss):
        """All of the region's tissue shrinks by about this share, and the fluid takes its place."""
        filled = _filled(self._depth)
        points = np.indices(filled.shape, np.float32) + self._shrinkage * np.float32(loss)
        moved, tissue = (
            ndimage.map_coordinates(each, points, order=1)
            for each in (self._object(filled), filled * self._region)
        )
        labels = ndimage.map_coordinates(labels, points[:, ::2, ::2, ::2] / 2, order=0)
        return self._scanned(moved), labels, _coarser(tissue)

    @cached_property
    def _shrinkage(self):
        within, solid = _finer(self._within, 0), self._depth > 0
        return 100 * confined_shrinkage(self._region & solid, 0.01, within & ~solid, within)

    def _object(self, filled):
        return self._fluid + filled * (self._solid - self._fluid)

    def _scanned(self, values):
        return np.where(self._within, _coarser(ndimage.gaussian_filter(values, 1.1)), self._image)


def outer_voxels(region, share):
    """This share of a region's voxels, from its most exposed inwards."""
    depth = ndimage.gaussian_filter(region.astype(np.float32), 1)
    return region & (depth < np.quantile(depth[region], share))


def with_lesions(image, labels, voxels):
    """The image with patches of its deep white matter, this many voxels in all, 30% darker."""
    deep = ndimage.binary_erosion(np.isin(labels, (2, 41)), iterations=2)
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=image.shape), 3)
    lesions = deep & (field > np.quantile(field[deep], 1 - voxels / deep.sum()))
    return image * (1 - 0.3 * ndimage.gaussian_filter(lesions * 1.0, 0.7))


def darkened_edges(image, region, loss, fluid, grey):
    """The image with this share of `region` taken from its mixed voxels alone.

    That sharpens every edge, which no loss does in a scanner.
    """
    share = np.clip((image - fluid) / (grey - fluid), 0, 1)
    surface = ndimage.binary_dilation(region) & (image > 0)
    surface = surface * (share - ndimage.minimum_filter(share, 3)) * (share < 0.9)
    return image - surface * (loss * region.sum() / surface.sum()) * (grey - fluid)


def _finer(values, order):
    return ndimage.zoom(values, 2, order=order, grid_mode=True, mode="nearest")


def _coarser(values):
    z, y, x = np.array(values.shape) // 2
    return values.reshape(z, 2, y, 2, x, 2).mean((1, 3, 5))


def _filled(depth):
    return np.clip(depth + 0.5, 0, 1)


def rescan(image, labels, seed, offsets=0, noise=0.03, scale=1, blur_mm=0, degrees=4):
    """A 1 mm image and its labels at another visit: moved, shaded, and with new noise.

    `noise` is a share of white matter's intensity. `scale` is the scanner's error in length.
    """
    random = np.random.default_rng(seed)
    middle = (np.array(image.shape, np.float32).reshape(3, 1, 1, 1) - 1) / 2
    turn = Rotation.from_rotvec(random.normal(0, degrees / 3**0.5, 3), degrees=True).as_matrix()
    axes = np.indices(image.shape, np.float32) - middle
    points = np.tensordot((turn / scale).astype(np.float32), axes, 1) + middle
    points += random.uniform(-1.5, 1.5, (3, 1, 1, 1)).astype(np.float32)
    if np.ndim(offsets):
        points += [ndimage.map_coordinates(each, points, order=1) for each in offsets]
    inside = ndimage.map_coordinates(image > 0, points, order=0)
    moved = np.zeros(image.shape, np.float32)
    moved[inside] = ndimage.map_coordinates(image.astype(np.float32), points[:, inside], order=3)
    moved = ndimage.gaussian_filter(moved, blur_mm)
    waves = np.tensordot(random.normal(0, 1 / 50, (3, 3)).astype(np.float32), axes, 1)
    shading = np.exp(0.04 * np.sin(waves + random.uniform(0, 6, (3, 1, 1, 1))).sum(axis=0))
    # What a bias correction leaves is weaker than a coil's shading, but less smooth.
    patches = random.normal(0, 0.02, np.array(image.shape) // 20 + 2).astype(np.float32)
    patches = ndimage.zoom(patches, 5, order=3, mode="nearest")
    shading *= 1 + ndimage.map_coordinates(patches, (axes + middle) / 4, order=1)
    sigma = noise * np.median(image[labels == 2])
    real, imaginary = sigma * random.standard_normal((2, *image.shape), np.float32)
    noisy = np.hypot(moved * shading + real, imaginary) * inside
    return noisy.astype(np.float32), ndimage.map_coordinates(labels, points, order=0)


def as_brain(image, labels):
    """A stripped rescan as the arrays of its `BRAIN` measure."""
    brain = {"image": image.clip(0, 255).round().astype(np.uint8), "labels": labels}
    return brain | {"voxel_to_world": np.eye(4), "intracranial": ndimage.binary_erosion(image > 0)}
