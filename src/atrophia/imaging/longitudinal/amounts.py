"""How much each labelled region changed between two matched scans.

The change has two parts. The deformation's divergence within the label follows every boundary that
moved. The boundary shift (Freeborough and Fox, 1997) adds what is left in the intensities at the
edges of fluid, such as a sulcus that widened by less than a voxel.
"""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from atrophia.anatomy import LARGEST_LABEL, TISSUE_OF, Tissue
from atrophia.imaging.longitudinal.flow import Match, upsampled
from atrophia.imaging.longitudinal.intensity import Window
from atrophia.imaging.sampling import majority, shrink, transform
from atrophia.volume import Volume

_REACH_VOXELS = 2  # how far a boundary may lie from where the labels put it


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
    window: Window,
    growth: float,
) -> Amounts:
    """Sum the change over each scan's labels in turn, and average, so that both count alike.

    `growth` is the log of the volume ratio that the affine alignment accounts for.
    """
    image, shift = match.mean.data, upsampled(match.shift)
    spread = sum(np.gradient(shift[axis], axis=axis) for axis in range(3)) + np.float32(growth)
    tissue = window.tissue(image)
    half = match.residual * match.compared / 2
    shifted = window.tissue(image + half) - window.tissue(image - half)
    sums, cortex = np.zeros((2, LARGEST_LABEL + 1)), []
    white, solid, gained = np.zeros((3, *image.shape), np.float32)
    for scan, places in zip(labels, match.places, strict=True):
        found = _on_grid(scan, places, match)
        kinds = TISSUE_OF[found]
        white += kinds == Tissue.WHITE
        cortex.append(found[::2, ::2, ::2] * (kinds[::2, ::2, ::2] == Tissue.CORTEX))
        for wanted, open_to, sign in (
            (kinds > Tissue.FLUID, tissue > 0, 1),
            (kinds == Tissue.FLUID, tissue < 1, -1),
        ):
            voxels, numbers = _reached(found * wanted, open_to)
            # Beyond a label, only the shift counts. The mixed voxels there swell with the fluid,
            # and counting their divergence as tissue's would hide a fifth of every loss.
            volume = wanted.take(voxels) * (tissue.take(voxels) if sign > 0 else 1)
            gain = volume * spread.take(voxels) + sign * shifted.take(voxels)
            sums += [np.bincount(numbers, v, LARGEST_LABEL + 1) / 2 for v in (volume, gain)]
            if sign > 0:
                solid.ravel()[voxels] += volume / 2
                gained.ravel()[voxels] += gain / 2
    along = _surface_strain(match.shift, shrink(match.mean.like(white), 2).data) + 2 / 3 * growth
    numbers = np.ravel(cortex)
    totals = np.bincount(numbers, np.tile(along.ravel(), 2), LARGEST_LABEL + 1)
    stretch = totals / np.maximum(np.bincount(numbers, None, LARGEST_LABEL + 1), 1)
    maps = (shrink(match.mean.like(values), 2) for values in (solid, gained))
    return Amounts(sums[0], sums[1], stretch, *maps)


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
