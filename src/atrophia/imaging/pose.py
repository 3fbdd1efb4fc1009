"""Finding how a head lies in the scanner, so that it can be set upright and centred."""

from collections.abc import Iterator, Sequence
from itertools import product

import numpy as np
from scipy import fft
from scipy.linalg import polar
from scipy.optimize import linear_sum_assignment
from scipy.spatial.transform import Rotation

from atrophia.imaging.registration.affine import (
    AFFINE,
    SIMILARITY,
    Alignment,
    Matcher,
    centroid,
    compared_voxels,
    pitched,
)
from atrophia.imaging.registration.pyramid import Pyramid
from atrophia.imaging.sampling import resample
from atrophia.imaging.threads import one_blas_thread
from atrophia.volume import Grid, Volume, zoom

_SCALES = (0.8, 0.87, 0.95)  # adult brains against MNI152's, which is large
_SMALLEST_SCALE, _LARGEST_SCALE = 0.65, 1.05
_BRAIN_IN_HEAD = 0.75  # in length
_SCALP_ADVANTAGE = 0.3  # in correlation, at most
_ASKEW_DEGREES, _ASKEW_PENALTY, _CLEARLY_BETTER = 25, 0.2, 0.01  # the last two in correlation
_PITCHES = (-40, -20, 0, 20, 40)
#: Upright is how heads usually lie in a scanner, and so how the network knows them: with the nose
#: this many degrees higher than MNI152's.
_RESTING_PITCH = 10
_FAT = 1.4  # in foreground means; brighter voxels would outweigh the brain


def find_pose(template: Volume, scan: Volume) -> np.ndarray:
    """The rigid map to the scan's world from a space where its brain is upright, centred on 0."""
    return fit_template(template, scan)[0]


@one_blas_thread
def fit_template(template: Volume, scan: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The scan's pose, and the affine map from the template's world to the scan's.

    `template` is a stripped brain. Only that and a dark rim are compared, which fits a whole head
    (where the rim is fluid and bone) as well as a stripped one.
    """
    fixed, moving = Pyramid(template), Pyramid(scan)
    brain = fixed[8]
    coarse, fine = (level.like(np.minimum(level.data, _FAT)) for level in (moving[8], moving[4]))
    rough = Matcher(brain, coarse)
    starts = [rough.refine(start, SIMILARITY, steps=8) for start in placements(brain, coarse)]
    starts.sort(key=_merit, reverse=True)
    exact = Matcher(fixed[4], fine)
    found = max((exact.refine(s.fixed_to_moving, SIMILARITY) for s in starts[:5]), key=_merit)
    best = max(starts, key=lambda start: start.correlation).fixed_to_moving
    if _too_large(best):
        found = _inside_scalp(found, best, exact, centroid(brain))
    found = max(found, exact.refine(found.fixed_to_moving, AFFINE), key=_merit)
    template_to_world = found.fixed_to_moving
    pose = template_to_world @ zoom(1, centroid(brain))
    pose[:3, :3] = polar(pose[:3, :3])[0]
    return pose @ pitched(np.zeros(3), np.zeros(3), -_RESTING_PITCH), template_to_world


def _inside_scalp(
    found: Alignment, head: np.ndarray, matcher: Matcher, middle: np.ndarray
) -> Alignment:
    """`found`, unless the template fits better just inside `head`, its fit to the whole head.

    A wasted brain can escape every start, or fit worse than the face does. Its head still fits
    well, and lies the same way.
    """
    within = matcher.refine(head @ zoom(_BRAIN_IN_HEAD, (1 - _BRAIN_IN_HEAD) * middle), SIMILARITY)

    def merit(alignment: Alignment) -> float:
        turn = polar(alignment.fixed_to_moving[:3, :3] @ np.linalg.inv(head[:3, :3]))[0]
        askew = np.degrees(Rotation.from_matrix(turn).magnitude()) > _ASKEW_DEGREES
        return _merit(alignment) - _ASKEW_PENALTY * askew

    return within if merit(within) > merit(found) + _CLEARLY_BETTER else found


def _merit(alignment: Alignment) -> float:
    """Where the scalp is bright, the template fits the whole head better than it does the brain."""
    matrix = alignment.fixed_to_moving
    too_small = np.linalg.det(matrix) < _SMALLEST_SCALE**3  # it then fits some part of the head
    return alignment.correlation - _SCALP_ADVANTAGE * (_too_large(matrix) or too_small)


def _too_large(template_to_world: np.ndarray) -> bool:
    return bool(np.linalg.det(template_to_world) > _LARGEST_SCALE**3)


def slice_pose(scan: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The pose that lays a single slice in the nearest cardinal plane, and the axes it spans."""
    directions = polar(scan.voxel_to_world[:3, :3])[0]
    voxel_axes, world_axes = linear_sum_assignment(np.abs(directions.T), maximize=True)
    cardinal = np.zeros((3, 3))
    cardinal[world_axes, voxel_axes] = np.sign(directions[world_axes, voxel_axes])
    pose = zoom(1, centroid(Pyramid(scan)[2]))
    pose[:3, :3] = directions @ cardinal.T
    return pose, np.abs(cardinal) @ scan.grid.solid_axes > 0


def placements(
    brain: Volume, head: Volume, scales: Sequence[float] = _SCALES
) -> Iterator[np.ndarray]:
    """For each size and pitch of the brain, where in the head it correlates best.

    Every shift is tried at once by Fourier transform, so a neck or shoulders cannot mislead.
    """
    shape = tuple(fft.next_fast_len(size + 8) for size in head.data.shape)
    spectra = fft.rfftn([head.data, head.data**2], shape, axes=(1, 2, 3))
    middle = np.array(shape) // 2
    source = centroid(brain)
    region = brain.like(compared_voxels(brain).astype(np.float32))
    for scale, angle in product(scales, _PITCHES):
        start = pitched(source, (head.voxel_to_world @ [*middle, 1])[:3], angle, scale)
        grid = Grid(shape, np.linalg.inv(start) @ head.voxel_to_world)
        mask, pattern = resample(region, grid).data > 0.5, resample(brain, grid).data
        pattern = (pattern - pattern[mask].mean()) * mask
        filters = np.conj(fft.rfftn([mask, pattern], axes=(1, 2, 3)))
        sums, squares, products = fft.irfftn(
            [*(spectra * filters[0]), spectra[0] * filters[1]], shape, axes=(1, 2, 3)
        )
        score = products / np.sqrt(np.maximum(squares - sums**2 / mask.sum(), 1))
        shift = (np.array(np.unravel_index(score.argmax(), shape)) + middle) % shape - middle
        yield zoom(1, head.voxel_to_world[:3, :3] @ shift) @ start
