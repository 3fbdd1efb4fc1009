"""A posed T1 as the network expects it, and the same whatever its shading, scale or air."""

import numpy as np
from scipy import ndimage

from atrophia.imaging.bias import fit_shading
from atrophia.imaging.morphology import close, dilate, erode
from atrophia.imaging.network.mindsnap import HEAD_BOX, SHAPE
from atrophia.imaging.sampling import cubic, lattice, linear, resample, shrink, stretch, transform
from atrophia.imaging.threads import one_blas_thread
from atrophia.volume import Grid, Volume, bounds, zoom

#: Anterior, inferior, left; the network gives rubbish in any other axis order. The brain sits
#: 15 mm above the middle, as it does in a scan that includes the jaw.
_VOXEL_TO_UPRIGHT = np.array([[0, 0, -1, 128], [1, 0, 0, -128], [0, -1, 0, 113], [0, 0, 0, 1.0]])
#: The radii of an ellipsoid that lies mostly within an adult's brain: right, anterior, superior.
_BRAIN_MM = np.array([62.0, 78, 58])
#: The makers clip at the 98th percentile, which in their scans is about this multiple of white
#: matter. Fat and the field of view move that percentile; they do not move white matter.
_CEILING = 1.2
#: What the network is shown: no more neck than a short scan has, so that all are alike.
_FIELD = np.array([(0, SHAPE[0]), (0, 204), HEAD_BOX[2]])
#: The network learned on uncorrected scans, which at 3 T are brightest in the middle of the head,
#: and it places a faint hippocampus better in that light. These are its centre and radii in voxels,
#: and by how much the logarithm of intensity has fallen at those radii and at most.
_BRIGHTEST, _RADII, _FALL, _MOST_FALL = (128, 125, 128), (78, 70, 62), 0.3, 0.39
_AIR = 0.025  # of white matter
_NOISY_AIR = 0.2
_SMALLEST_HEAD_MM3 = 2.3e6
_LAYER_MM = 7


@one_blas_thread
def conform(scan: Volume, upright_to_world: np.ndarray, white_matter: np.ndarray) -> Volume:
    """An upright head, 256³ at 1 mm, with white matter at `usual_shading()` and fat clipped.

    `white_matter` holds points [3, n] of the scan's world, of which most lie in white matter.
    """
    scan = shrink(scan.contiguous(), 1)
    darkest, floor = np.percentile(scan.data[::3, ::3, ::3], [0.1, 5])
    brain, air = _brain_and_air(scan, upright_to_world)
    noisy = air.size and np.median(air) - darkest > _NOISY_AIR * (np.median(brain) - darkest)
    scan = scan.like(scan.data - np.float32(darkest if noisy else floor))
    grid, data = Grid(SHAPE, upright_to_world @ _VOXEL_TO_UPRIGHT), np.zeros(SHAPE, np.float32)
    field = tuple(slice(*span) for span in _FIELD)
    data[field] = resample(scan, grid.window(*_FIELD.T), cubic).data
    data *= _gain(data, transform(np.linalg.inv(upright_to_world), white_matter))
    if noisy:
        _clear_noise(data)
    np.clip(data, 0, _CEILING, out=data)
    tissue = data > _AIR
    if 0 < np.count_nonzero(tissue) < _SMALLEST_HEAD_MM3:
        _add_scalp(data, tissue)
    data *= usual_shading()
    return Volume(data, grid.voxel_to_world)


def usual_shading() -> np.ndarray:
    """The shading that every conformed head is given, in place of its scanner's."""
    z, y, x = (
        np.exp(-_FALL * ((axis - centre) / radius) ** 2).astype(np.float32)
        for axis, centre, radius in zip(
            np.indices(SHAPE, sparse=True), _BRIGHTEST, _RADII, strict=True
        )
    )
    shading = z * y * x
    return np.maximum(shading, np.float32(np.exp(-_MOST_FALL)), out=shading)


def _brain_and_air(scan: Volume, upright_to_world: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Some values from within the brain, and some from above the head and beside it."""
    to_upright = zoom(8, -160)
    upright = lattice((41, 41, 41), to_upright)
    points = lattice((41, 41, 41), scan.grid.world_to_voxel @ upright_to_world @ to_upright)
    inside = ((points.T >= 0) & (np.array(scan.data.shape) - 1 >= points.T)).all(axis=-1).T
    radius, values = _radius(upright), linear(scan.data, points)
    air = values[inside & (radius > 1.75) & (upright[2] > 0)]
    return values[radius < 1], air[air != 0]  # reslicing pads with zeros


def _radius(upright: np.ndarray) -> np.ndarray:
    return np.linalg.norm(upright.T / _BRAIN_MM, axis=-1).T


def _gain(data: np.ndarray, upright: np.ndarray) -> np.ndarray:
    """The field that brings white matter to 1. Beyond the brain it stays as at its edge."""
    values = linear(data, transform(np.linalg.inv(_VOXEL_TO_UPRIGHT), upright))
    inside = values > max(0.2 * np.percentile(values, 75), 0)
    field = fit_shading(upright[:, inside] / _BRAIN_MM[:, None], values[inside], degree=2)
    knots = lattice((33, 33, 33), _VOXEL_TO_UPRIGHT @ zoom(255 / 32)).reshape(3, -1)
    logs = field(knots / np.maximum(_radius(knots) / 1.1, 1) / _BRAIN_MM[:, None])
    return stretch(np.exp(-logs).reshape(33, 33, 33), data.shape)


def _clear_noise(data: np.ndarray) -> None:
    """Darken what has no signal in a ratio image such as MP2RAGE's, where it is bright noise."""
    rough = ndimage.uniform_filter(np.abs(data - ndimage.uniform_filter(data, 3)), 5)
    upright = lattice((64, 64, 64), _VOXEL_TO_UPRIGHT @ zoom(4, 1.5))
    radius, some = _radius(upright), rough[1::4, 1::4, 1::4]
    in_air = some[(radius > 1.75) & (upright[2] > 0) & (some > 1e-4)]
    usual = np.median(some[radius < 1])
    level = np.median(in_air) if in_air.size else 0
    # Air that is bright but no rougher than the brain is a wrapped shoulder or the like.
    if level > 2 * usual:
        noise = dilate(rough > (usual + 2 * level) / 3, 1)
        reach = stretch(radius, data.shape)
        noise |= (data == 0) & (
            reach > 1.3
        )  # beyond the field of view, beside which noise seems mild
        data *= (dilate(erode(~noise, 3), 3) & (reach < 2)) | (reach < 0.9)


def _add_scalp(data: np.ndarray, brain: np.ndarray) -> None:
    """Put a dark skull and a bright scalp around a stripped brain.

    The network normalises over the whole volume and learned on heads. Without one it takes dark
    grey matter for fluid, and hollows out the hippocampus.
    """
    start, stop = bounds(brain)
    near = tuple(map(slice, np.maximum(start - 2 * _LAYER_MM, 0), stop + 2 * _LAYER_MM))
    data, brain = data[near], brain[near]
    skull = dilate(close(brain, 8), _LAYER_MM)
    data[skull & ~brain] = 0.1
    data[dilate(skull, _LAYER_MM) & ~skull] = 0.8
