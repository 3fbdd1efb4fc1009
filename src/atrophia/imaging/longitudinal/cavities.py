"""Fluid that has taken the place of deep grey matter, where the other scan has none nearby.

No deformation makes such a cavity, as when a closed temporal horn opens. Beside white matter it
would even read as grey matter that grew. So it is counted apart, and filled from the other scan.
"""

import numpy as np
from scipy import ndimage

from atrophia.anatomy import TISSUE_OF, Tissue
from atrophia.imaging.longitudinal.halfway import Halfway
from atrophia.imaging.longitudinal.intensity import Window
from atrophia.imaging.longitudinal.shading import Shading
from atrophia.imaging.morphology import dilate
from atrophia.imaging.sampling import cubic, lattice, linear, transform
from atrophia.imaging.threads import map_threads
from atrophia.volume import Volume, bounds

_MARGIN_MM = 6
#: A cavity is darker than the other scan by this share of the contrast between fluid and grey
#: matter, and by this many times the noise.
_DARKER, _NOISES = 0.25, 3
#: The arteries' pulse leaves dark blotches too, but in both scans. So a scan has cavities only if
#: it has this many voxels of them more than this multiple of the other's.
_FEWEST_VOXELS, _MULTIPLE = 30, 4
_REACH_MM = 8  # this near to a cavity, a dark voxel counts even if it touches other fluid
_MIXED_MM = 1.8  # how far a cavity darkens its neighbours
_SMOOTH_MM = 6  # a deformation with finer detail would already have followed the cavities
_NODE_MM = 4
#: For each of two scans, the share of each voxel that is such fluid, or None if it has none.
Cavities = tuple[Volume | None, Volume | None]


def fill_cavities(
    images: tuple[Volume, Volume],
    labels: tuple[Volume, Volume],
    space: Halfway,
    shift: np.ndarray,
    window: Window,
) -> tuple[tuple[Volume, Volume], Cavities]:
    """Two scans at 1 mm without their cavities, and those. Swapping the scans swaps the result.

    `shift` is their displacement in `space`, as a `Level` of 2 mm gives it. They should be equally
    sharp, as a blurred scan has lost its narrow fluid.
    """
    deep = [each.like(TISSUE_OF[each.data] == Tissue.DEEP_GREY) for each in labels]
    if not all(each.data.any() for each in deep):
        return images, (None, None)
    shift_mm = 2 * ndimage.gaussian_filter(shift, _SMOOTH_MM / _NODE_MM, axes=(1, 2, 3))
    swapped = Halfway(space.grid, space.to_scans[::-1])
    ways = (images, deep, space, shift_mm), (images[::-1], deep[::-1], swapped, -shift_mm)
    first, second = map_threads(lambda way: _Overlay(*way, window), ways)
    (one, in_one), (other, in_other) = first.filled(second), second.filled(first)
    return (one, other), (in_one, in_other)


class _Overlay:
    """The deep grey matter of the first scan, and what the second has in its place."""

    def __init__(
        self,
        images: tuple[Volume, Volume],
        deep: list[Volume],
        space: Halfway,
        shift_mm: np.ndarray,
        window: Window,
    ) -> None:
        self._image, self._contrast = images[0], np.float32(window.grey - window.fluid)
        start, stop = bounds(deep[0].data)
        start = np.maximum(start - _MARGIN_MM, 0)
        stop = np.minimum(stop + _MARGIN_MM, self._image.data.shape)
        self._box, grid = tuple(map(slice, start, stop)), self._image.grid.window(start, stop)
        points = lattice(grid.shape, np.linalg.inv(space.to_scans[0]) @ grid.voxel_to_world)
        nodes = transform(space.grid.scaled(_NODE_MM).world_to_voxel, points)
        points += linear(shift_mm, nodes, extend=True)
        points = transform(images[1].grid.world_to_voxel @ space.to_scans[1], points)
        seen, self._there = self._image.data[self._box], cubic(images[1].data, points)
        self._grey = (linear(deep[1].data, points) > 0.5) & (seen > 0)
        differences = (seen - self._there)[self._grey] if self._grey.any() else np.zeros(1)
        offset = np.median(differences)  # another scanner's grey matter may be darker
        noise = 1.4826 * np.median(np.abs(differences - offset))
        lifted = seen - offset + max(_DARKER * self._contrast, _NOISES * noise)
        self._darker = self._grey & (lifted < self._there)
        least = ndimage.minimum_filter(ndimage.gaussian_filter(self._there, 0.5), 3)
        self._new = self._darker & (lifted < least) & (seen < window.high)
        self._new &= ~deep[0].data[self._box]  # the scan's own labels must agree

    def filled(self, other: "_Overlay") -> tuple[Volume, Volume | None]:
        if self._new.sum() < _FEWEST_VOXELS + _MULTIPLE * other._new.sum():
            return self._image, None
        zone = dilate(dilate(self._new, _REACH_MM) & self._darker, _MIXED_MM)
        near, seen = dilate(self._grey, 4), self._image.data[self._box]
        level, difference = (self._there * ~zone)[near], (seen - self._there)[near]
        there = self._there.copy()
        there[near] *= 1 + Shading(np.array(np.nonzero(near)), 1).gains(level, difference[None])[0]
        image, share = self._image.data.copy(), np.zeros_like(self._image.data)
        image[self._box] = np.where(zone, there, seen)
        share[self._box] = zone * (there - seen) / self._contrast
        return self._image.like(image), self._image.like(share)
