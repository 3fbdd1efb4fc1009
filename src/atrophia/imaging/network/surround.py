"""The air around the head, where the network is computed only coarsely."""

import numpy as np
from numba import njit, prange

from atrophia.imaging.lanes import LANES, aligned_zeros, load, store
from atrophia.imaging.network.activations import PHASES, Activations
from atrophia.imaging.network.layers import CHANNELS, convolve_in_place

_STEP, _FIRST = PHASES, 2  # of the voxels that are kept: one phase of each row


class Surround:
    """The network at every fourth voxel, with dilations to match: a 64th of the work.

    Its input is air: zero throughout.

    Attributes
    ----------
    rows
        The last layer's output, [z, y, channel, x], as `convolve_in_place` takes it.
    """

    def __init__(self, shape: tuple[int, ...], storage: type) -> None:
        depth, height, width = (size // _STEP for size in shape)
        self._coarse = Activations.of(np.zeros((depth, height, width, 1)), CHANNELS, storage)
        self.rows = aligned_zeros(
            depth, height, CHANNELS, width, dtype=self._coarse.bits.dtype.type
        )

    def follow(
        self, volume: Activations, kernel: np.ndarray, dilation: int, affine: np.ndarray | None
    ) -> np.ndarray:
        """Apply the layer that `volume` has just been through. Gives its sums outside that box."""
        coarse, nearest_odd = self._coarse, dilation // (2 * _STEP) * 2 + 1
        convolve_in_place(coarse, kernel, nearest_odd, affine, coarse.box)
        inside = (volume.box + _STEP - 1 - _FIRST) // _STEP
        sums = aligned_zeros(len(self.rows), 2, CHANNELS, LANES)
        _merge(
            volume.bits, volume.slots, volume.extent[:, 0], inside, coarse.bits, coarse.slots,
            self.rows, sums,
        )  # fmt: skip
        sampled = np.diff(coarse.box).prod()
        outside = sampled * _STEP**3 - np.diff(volume.box).prod()
        return sums.sum((0, 3), np.float64) * outside / (sampled - np.diff(inside).prod())


@njit(cache=True, parallel=True)
def _merge(
    planes: np.ndarray, slots: np.ndarray, corner: np.ndarray, inside: np.ndarray,
    coarse: np.ndarray, coarse_slots: np.ndarray, rows: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    """Correct `coarse` inside the box, copy it to `rows`, and sum it and its squares outside."""
    for z in prange(len(rows)):
        _merge_plane(
            planes[slots[z * _STEP + _FIRST] if inside[0, 0] <= z < inside[0, 1] else 0], corner,
            inside[1:] * (inside[0, 0] <= z < inside[0, 1]), coarse[coarse_slots[z]], rows[z],
            sums[z],
        )  # fmt: skip


@njit(cache=True)
def _merge_plane(
    plane: np.ndarray, corner: np.ndarray, inside: np.ndarray, coarse: np.ndarray,
    rows: np.ndarray, sums: np.ndarray,
) -> None:  # fmt: skip
    height, channels, width = rows.shape
    for y in range(height):
        start, stop = (inside[1, 0], inside[1, 1]) if inside[0, 0] <= y < inside[0, 1] else (0, 0)
        for c in range(channels):
            row, at = rows[y, c], (y * channels + c) * width
            for x in range(width):
                row[x] = coarse[y, c, x % PHASES, x // PHASES] if x < start or x >= stop else 0
            total, square = load(sums, c * LANES), load(sums, (channels + c) * LANES)
            for x in range(0, width, LANES):
                value = load(rows, at + x)
                total, square = total + value, square + value * value
            store(sums, c * LANES, total)
            store(sums, (channels + c) * LANES, square)
            for x in range(start, stop):
                exact = plane[y * _STEP + _FIRST - corner[1], c, _FIRST, x - corner[2] // PHASES]
                row[x] = coarse[y, c, x % PHASES, x // PHASES] = exact
