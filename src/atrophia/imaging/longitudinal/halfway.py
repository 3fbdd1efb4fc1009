"""The space halfway between two scans, in which neither is the baseline."""

from dataclasses import dataclass

import numpy as np
from scipy.linalg import expm, logm

from atrophia.imaging.registration.affine import AFFINE, RIGID, Matcher
from atrophia.imaging.registration.pyramid import Pyramid
from atrophia.imaging.sampling import lattice
from atrophia.volume import Grid, Volume, bounds, zoom

_MARGIN_MM = 4
_BLOCK_MM = 8


@dataclass(frozen=True)
class Halfway:
    """A grid of 1 mm, and the affine maps from its world to each scan's."""

    grid: Grid
    to_scans: tuple[np.ndarray, np.ndarray]

    @property
    def first_to_second(self) -> np.ndarray:
        return self.to_scans[1] @ np.linalg.inv(self.to_scans[0])

    @property
    def growth(self) -> float:
        """The log of the volume in the second scan of a unit volume in the first."""
        return float(np.linalg.slogdet(self.first_to_second)[1])

    def moved(self, displacement: np.ndarray) -> "Halfway":
        """With each scan moved by half of an affine displacement of the halfway world."""
        first, second = self.to_scans
        halves = first @ expm(-displacement / 2), second @ expm(displacement / 2)
        return Halfway(self.grid, halves)


def halfway_space(first: Volume, second: Volume, brains: tuple[Volume, Volume]) -> Halfway:
    """Align two roughly upright brains each way, and split the mean transform in two.

    The grid covers both masks in `brains`. Swapping the scans gives the same grid.
    """
    pyramids = Pyramid(first), Pyramid(second)
    half = (_logarithm(*pyramids) - _logarithm(*pyramids[::-1])) / 4
    to_scans = expm(-half), expm(half)
    corners = []
    for mask, to_scan in zip(brains, to_scans, strict=True):
        start, stop = bounds(mask.data)
        box = np.linalg.inv(to_scan) @ mask.voxel_to_world @ zoom(stop - start, start)
        corners.append(lattice((2, 2, 2), box).reshape(3, -1))
    points = np.hstack(corners)
    start = np.floor(points.min(axis=1)).astype(int) - _MARGIN_MM
    size = np.ceil((points.max(axis=1) + _MARGIN_MM - start) / _BLOCK_MM).astype(int) * _BLOCK_MM
    return Halfway(Grid(tuple(size.tolist()), zoom(1, start)), to_scans)


def _logarithm(fixed: Pyramid, moving: Pyramid) -> np.ndarray:
    found = Matcher(fixed[8], moving[8]).refine(np.eye(4), RIGID)
    found = Matcher(fixed[4], moving[4]).refine(found.fixed_to_moving, AFFINE)
    return logm(found.fixed_to_moving).real
