"""How the network's activations lie in memory."""

from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Self

import numpy as np
from numba import get_num_threads

from atrophia.imaging.lanes import HAS_HALF, aligned_zeros

#: A row is stored as its voxels 0, 4, 8, …, then 1, 5, 9, …, and so on. Voxels an odd distance
#: apart then lie in different phases, which lets the convolution work on whole vectors.
PHASES = 4
#: A box's rows must be a multiple of this long, and start on a multiple of `PHASES`.
ROW_MULTIPLE = 64
LONGEST_ROW = 256
#: Half precision halves the memory, and changes about one label in 3,000.
STORAGE = np.float16 if HAS_HALF else np.float32
_SPARE_PLANES = 5  # a slab's four new planes, and the old one that the next slab still reads


@dataclass
class Activations:
    """A layer's output within a box of the volume, before normalisation and GELU.

    Each layer writes over the planes that it has finished reading, so their order changes.
    """

    planes: np.ndarray  # [slot, y, channel, phase, x // PHASES]
    slots: np.ndarray  # where in `planes` each z lies
    box: np.ndarray  # [3, 2]: the start and stop along z, y and x
    extent: np.ndarray  # the box that `planes` has room for

    @classmethod
    def of(
        cls,
        values: np.ndarray,
        channels: int,
        storage: type = STORAGE,
        box: np.ndarray | None = None,
    ) -> Self:
        """`values` [z, y, x, channel] as the first of `channels`; only those in `box`, if given."""
        box = whole_box(values.shape[:3]) if box is None else box
        slots = np.arange(len(values)) - box[0, 0]
        values = values[tuple(slice(*span) for span in box)]
        depth, height, width, filled = values.shape
        if width % ROW_MULTIPLE or width > LONGEST_ROW:
            raise ValueError(
                f"rows have {width} voxels, not a multiple of {ROW_MULTIPLE} up to {LONGEST_ROW}"
            )
        shape = (depth + _SPARE_PLANES, height, channels, PHASES, width // PHASES)
        planes = aligned_zeros(*shape, dtype=storage)
        phased = values.reshape(depth, height, -1, PHASES, filled).swapaxes(2, 4)

        def fill(z: int) -> None:
            planes[z, :, :filled] = phased[z]

        # Most of this is the system's first touch of the memory, which threads can share.
        with ThreadPoolExecutor(get_num_threads()) as pool:
            list(pool.map(fill, range(depth)))
        return cls(planes, slots, box, box)

    @property
    def bits(self) -> np.ndarray:
        """`planes` as the kernels take them."""
        return self.planes.view(np.uint16) if self.planes.dtype == np.float16 else self.planes


def whole_box(shape: Iterable[int]) -> np.ndarray:
    return np.array([(0, size) for size in shape])
