"""The scanner's change of scale, from the skull, which does not shrink (Smith et al., 2002)."""

from itertools import combinations_with_replacement

import numpy as np
from scipy import ndimage
from scipy.linalg import expm

from atrophia.imaging.longitudinal.flow import spline
from atrophia.imaging.longitudinal.halfway import Halfway
from atrophia.imaging.longitudinal.robust import robust_fit
from atrophia.imaging.morphology import dilate
from atrophia.imaging.sampling import linear, transform
from atrophia.volume import Volume, zoom

_BONE = 0.45  # darker voxels, against white matter's 1, are fluid or bone
_THICKEST_MM = 10
_CLEAR_OF_BRAIN_MM = 4
_MOST_POINTS, _FEWEST_POINTS = 60_000, 5_000
_RADIUS_MM = 70.0
_STEPS = 8
_LEAST_CORRELATION = 0.8


def skull_mask(head: np.ndarray, brain: np.ndarray) -> np.ndarray:
    """The dark fluid and bone around a brain, and the bright edges that bound them, at 1 mm.

    It stops short of the skin, which moves when someone loses weight.
    """
    near = dilate(brain, _CLEAR_OF_BRAIN_MM)
    dark = ndimage.binary_dilation(near, iterations=_THICKEST_MM, mask=head < _BONE)
    return dilate(dark, 2.5) & ~near


def skull_growth(
    heads: tuple[Volume, Volume], skulls: tuple[Volume, Volume], space: Halfway
) -> float:
    """The log of the second skull's volume over the first's. NaN if the skulls do not match.

    It starts from the brains' alignment in `space`, and moves both scans alike.
    """
    points = _shared_points(skulls, space)
    if points.shape[1] < _FEWEST_POINTS:
        return np.nan
    centred = np.vstack([points / _RADIUS_MM, np.ones_like(points[:1])])
    shading = np.array([a * b for a, b in combinations_with_replacement(centred, 2)])
    offsets = np.vstack([np.zeros(3), np.eye(3), -np.eye(3)])
    generator = np.zeros((4, 4))
    for _ in range(_STEPS):
        first, second = (
            np.array([spline(head, transform(to @ half @ zoom(1, o), points)) for o in offsets])
            for head, to, half in zip(
                heads, space.to_scans, (expm(-generator / 2), expm(generator / 2)), strict=True
            )
        )
        mean, difference = (first + second) / 2, second[0] - first[0]
        motion = ((mean[1:4] - mean[4:])[:, None] / 2 * centred).reshape(12, -1)
        blur = mean[1:4] + mean[4:] - 2 * mean[0]
        rows = np.vstack([motion, shading * mean[0], blur, centred[3:]]).astype(np.float64)
        step = robust_fit(rows, -difference, 2)[:12].reshape(3, 4)
        generator[:3] += step / [_RADIUS_MM, _RADIUS_MM, _RADIUS_MM, 1]
    if not np.corrcoef(first[0], second[0])[0, 1] > _LEAST_CORRELATION:
        return np.nan
    return space.growth + float(np.trace(generator))


def _shared_points(skulls: tuple[Volume, Volume], space: Halfway) -> np.ndarray:
    """A sample of each skull's voxels that are in the other too, in the halfway world."""
    shared = []
    for one, other in ((0, 1), (1, 0)):
        voxels = np.array(np.nonzero(skulls[one].data), np.float32)
        voxels = voxels[:, :: 2 * voxels.shape[1] // _MOST_POINTS + 1]
        points = transform(np.linalg.inv(space.to_scans[one]) @ skulls[one].voxel_to_world, voxels)
        there = transform(skulls[other].grid.world_to_voxel @ space.to_scans[other], points)
        shared.append(points[:, linear(skulls[other].data, there) > 0.5])
    return np.hstack(shared)
