"""The network's last layer: a 1×1×1 convolution, and the class that scores highest."""

import numpy as np
from numba import njit, prange

from atrophia.imaging.lanes import (
    LANES,
    WIDE,
    full_wide,
    if_greater,
    larger,
    load,
    load_like,
    store,
)
from atrophia.imaging.network.activations import PHASES, Activations
from atrophia.imaging.network.layers import gelu, six_sums


def best_class(volume: Activations, affine: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The class of each voxel in the volume's box. `head`'s last row is its bias."""
    spare = np.zeros((len(head), -head.shape[1] % 6))
    spare[-1] = -np.inf
    head = np.ascontiguousarray(np.hstack([head, spare]), np.float32)
    classes = np.empty(np.diff(volume.box)[:, 0], np.uint8)
    slots, corner = volume.slots[slice(*volume.box[0])], volume.box[:, 0] - volume.extent[:, 0]
    _classify(volume.bits, slots, corner, affine.astype(np.float32), head, classes)
    return classes


@njit(cache=True)
def _classify_plane(
    plane: np.ndarray, corner: np.ndarray, affine: np.ndarray, head: np.ndarray, out: np.ndarray
) -> None:
    _, channels, _, stride = plane.shape
    classes, weights, zero = head.shape[1], head.reshape(-1), full_wide(0.0)
    active, best = np.ones((channels + 1, WIDE), np.float32), np.empty(WIDE, np.float32)
    count = out.shape[1] // PHASES
    for y in range(len(out)):
        row = (corner[1] + y) * channels * PHASES * stride + corner[2] // PHASES
        for x in range(0, out.shape[1], WIDE):
            for i in range(0, WIDE, LANES):
                at = row + (x + i) // count * stride + (x + i) % count
                for c in range(channels):
                    value = load(plane, at + c * PHASES * stride)
                    store(active, c * WIDE + i, gelu(value * affine[0, c] + affine[1, c]))
            top = full_wide(-np.inf)
            for o in range(0, classes, 6):
                sums = six_sums(active, 0, channels + 1, weights, o, classes, zero)
                chosen = load_like(best, 0, zero)
                for k in range(6):
                    chosen, top = if_greater(sums[k], top, o + k, chosen), larger(sums[k], top)
                store(best, 0, chosen)
            for i in range(0, WIDE, LANES):
                first = (x + i) % count * PHASES + (x + i) // count
                for lane in range(LANES):
                    out[y, first + lane * PHASES] = best[i + lane]


@njit(cache=True, parallel=True)
def _classify(
    planes: np.ndarray, slots: np.ndarray, corner: np.ndarray, affine: np.ndarray,
    head: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    for z in prange(len(slots)):
        _classify_plane(planes[slots[z]], corner, affine, head, out[z])
