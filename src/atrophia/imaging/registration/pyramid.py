"""An image at several resolutions, on a common intensity scale."""

import numpy as np

from atrophia.errors import ScanError
from atrophia.imaging.sampling import shrink
from atrophia.volume import Volume

_SPACINGS_MM = (1, 2, 4, 8)
_FEWEST_VOXELS = 8
#: Where the background ends, as a share of the foreground's mean.
FOREGROUND = 0.1


class Pyramid:
    """`pyramid[4]` is the image at about 4 mm: background 0, foreground about 1."""

    def __init__(self, volume: Volume) -> None:
        volume = volume.contiguous()
        darkest = volume.data.min()
        if darkest != 0:
            volume = volume.like(volume.data - darkest)
        self._levels = {}
        for spacing_mm in _SPACINGS_MM:
            volume = self._levels[spacing_mm] = shrink(volume, spacing_mm)
        fine = self._levels[2].data
        if not fine.any():
            raise ScanError("the image is blank: every voxel has the same value")
        self._scale = np.float32(1 / fine[fine >= fine.mean()].mean())
        grid = self._levels[1].grid
        self._shortest_mm = (grid.spacing_mm * grid.shape)[grid.solid_axes].min()

    def __getitem__(self, spacing_mm: int) -> Volume:
        level = self._levels[spacing_mm]
        return level.like(level.data * self._scale)

    def resolves(self, spacing_mm: int) -> bool:
        """Whether the image has enough voxels at this spacing to be worth aligning."""
        return spacing_mm <= 2 or self._shortest_mm >= _FEWEST_VOXELS * spacing_mm
