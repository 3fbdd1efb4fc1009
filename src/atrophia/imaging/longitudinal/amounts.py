"""How much each labelled region changed between two matched scans.

The change has two parts. The deformation's divergence within the label follows every boundary that
moved. The boundary shift (Freeborough and Fox, 1997) adds what is left in the intensities at the
edges of fluid, such as a sulcus that widened by less than a voxel, and under the cortex.
Cavities, which were filled before the scans were matched, count as lost.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import ndimage

from atrophia.anatomy import LARGEST_LABEL, PAIRS, STRUCTURE_OF, TISSUE_OF, Tissue
from atrophia.imaging.longitudinal.cavities import Cavities
from atrophia.imaging.longitudinal.flow import Match, upsampled
from atrophia.imaging.longitudinal.intensity import Window
from atrophia.imaging.sampling import linear, majority, shrink, transform
from atrophia.imaging.threads import map_threads
from atrophia.volume import Volume, zoom

_REACH_VOXELS = 2  # how far a boundary may lie from where the labels put it
#: Indexed by a label of the cortex: that of its side's white matter.
_WHITE_UNDER = np.where(
    PAIRS["Cerebral-Cortex"][0] == STRUCTURE_OF, *PAIRS["Cerebral-White-Matter"]
)


@dataclass(frozen=True)
class Amounts:
    """Indexed by label: the volume halfway between the scans, and the second's less the first's."""

    volume_mm3: np.ndarray
    gain_mm3: np.ndarray
    #: The relative growth of a region of cortex along its surface.
    stretch: np.ndarray
    #: The tissue, and the tissue gained, in each mm³, at 2 mm.
    tissue: Volume
    gained: Volume


def measure_amounts(
    match: Match,
    labels: tuple[Volume, Volume],
    cavities: Cavities,
    window: Window,
    growth: float,
) -> Amounts:
    """Sum the change over each scan's labels in turn, and average, so that both count alike.

    `growth` is the log of the volume ratio that the affine alignment accounts for.
    """
    shift = upsampled(match.shift)
    spread = np.full(shift.shape[1:], growth, np.float32)
    for axis in range(3):
        spread += np.gradient(shift[axis], axis=axis)
    opened = np.zeros_like(spread)
    for sign, share, places in zip((-1, 1), cavities, match.places, strict=True):
        if share is not None:
            points = transform(share.grid.world_to_voxel, places)
            opened.ravel()[match.voxels] += sign * linear(share.data, points)
    scans = list(zip(labels, match.places, strict=True))
    first, second = map_threads(lambda scan: _count(*scan, match, spread, opened, window), scans)
    sums, maps = (first.sums + second.sums) / 2, (first.maps + second.maps) / 2
    along = _surface_strain(match.shift, maps[2]) + 2 / 3 * growth
    numbers = np.ravel([first.cortex, second.cortex])
    counts, totals = _by_label(numbers, np.ones(len(numbers)), np.tile(along.ravel(), 2))
    to_world = match.mean.voxel_to_world @ zoom(2, 0.5)
    stretch = totals / np.maximum(counts, 1)
    return Amounts(sums[0], sums[1], stretch, Volume(maps[0], to_world), Volume(maps[1], to_world))


class _Count(NamedTuple):
    """What one scan's labels give."""

    #: [2, labels]: the volume and the gain.
    sums: np.ndarray
    #: At 2 mm: the tissue, the tissue gained and the white matter; and the labels of the cortex.
    maps: np.ndarray
    cortex: np.ndarray


def _count(
    labels: Volume,
    places: np.ndarray,
    match: Match,
    spread: np.ndarray,
    opened: np.ndarray,
    window: Window,
) -> _Count:
    image, found = match.mean.data, _on_grid(labels, places, match)
    kinds = TISSUE_OF[found]
    cortex, white = found * (kinds == Tissue.CORTEX), kinds == Tissue.WHITE

    def shifted(share: Callable[[np.ndarray], np.ndarray], voxels: np.ndarray) -> np.ndarray:
        level, half = image.take(voxels), match.residual.take(voxels) / 2
        return share(level + half) - share(level - half)

    # Beyond a label, only the shift counts. The mixed voxels there swell with the fluid, and
    # counting their divergence as tissue's would hide a fifth of every loss.
    voxels, numbers = _reached(found * (kinds > Tissue.FLUID), image > window.low)
    volume = (kinds.take(voxels) > Tissue.FLUID) * window.tissue(image.take(voxels))
    gain = volume * spread.take(voxels) + shifted(window.tissue, voxels)
    sums, maps = _by_label(numbers, volume, gain), np.zeros((2, image.size), np.float32)
    maps[:, voxels] = volume, gain

    if opened.any():
        voxels, numbers = _reached(found * (kinds == Tissue.DEEP_GREY), opened != 0)
        sums[1] -= _by_label(numbers, opened.take(voxels))[0]
        maps[1, voxels] -= opened.take(voxels)

    voxels, numbers = _reached(found * (kinds == Tissue.FLUID), image < window.high)
    volume = kinds.take(voxels) == Tissue.FLUID
    gain = volume * spread.take(voxels) - shifted(window.tissue, voxels)
    sums += _by_label(numbers, volume, gain)

    # The deformation is too smooth to move the cortex's two surfaces apart, so it gives some of the
    # cortex's loss to the white matter. The intensities say where their boundary really lies.
    voxels, numbers = _reached(cortex, white)
    volume = window.white(image.take(voxels)) - white.take(voxels)
    gain = volume * spread.take(voxels) + shifted(window.white, voxels)
    sums += _by_label(_WHITE_UNDER[numbers], volume, gain) - _by_label(numbers, volume, gain)

    coarse = [shrink(match.mean.like(v.reshape(image.shape)), 2).data for v in (*maps, white)]
    return _Count(sums, np.array(coarse), cortex[::2, ::2, ::2])


def _by_label(numbers: np.ndarray, *amounts: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(numbers, amount, LARGEST_LABEL + 1) for amount in amounts])


def _on_grid(labels: Volume, places: np.ndarray, match: Match) -> np.ndarray:
    out = np.zeros(match.residual.shape, np.int16)
    out.ravel()[match.voxels] = majority(labels.data, transform(labels.grid.world_to_voxel, places))
    return out


def _reached(labels: np.ndarray, open_to: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The flat indices and labels of the labelled voxels, and of those `open_to` them nearby."""
    flat = labels.flatten()
    waiting = np.flatnonzero(open_to & (labels == 0))
    strides = np.array(labels.strides) // labels.itemsize
    for _ in range(_REACH_VOXELS):
        nearest = np.zeros(len(waiting), flat.dtype)
        for offset in (*strides, *-strides):
            nearest = np.where(nearest > 0, nearest, flat.take(waiting + offset, mode="clip"))
        flat[waiting] = nearest
        waiting = waiting[nearest == 0]
    voxels = np.flatnonzero(flat)
    return voxels, flat[voxels]


def _surface_strain(shift: np.ndarray, white: np.ndarray) -> np.ndarray:
    """At each node, the divergence within the plane of the nearest white surface."""
    normal = np.array(np.gradient(ndimage.gaussian_filter(white, 1)))
    normal /= np.sqrt((normal**2).sum(axis=0)) + np.float32(1e-6)
    strain = np.zeros_like(white)
    for i in range(3):
        for j, slope in enumerate(np.gradient(shift[i], 2)):
            strain += slope * ((i == j) - normal[i] * normal[j])
    return strain
