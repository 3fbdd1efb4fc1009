"""From a posed T1 to FreeSurfer's labels: conforming, the network, and the clean-up after it."""

from dataclasses import dataclass

import numpy as np
from skimage.measure import label as connected_pieces

from atrophia.anatomy import HIPPOCAMPI, TISSUE_OF, Tissue
from atrophia.errors import ScanError
from atrophia.imaging.morphology import close
from atrophia.imaging.network.mindsnap import LABELS, Network, classify
from atrophia.imaging.sampling import cubic, resample, shrink
from atrophia.volume import Grid, Volume

_SHAPE = (256, 256, 256)
#: Left, inferior, anterior, centred. The network gives rubbish in any other axis order.
_VOXEL_TO_UPRIGHT = np.array([[-1, 0, 0, 128], [0, 0, 1, -128], [0, -1, 0, 128], [0, 0, 0, 1.0]])
_CLOSING_MM = 2


@dataclass(frozen=True)
class Segmentation:
    labels: Volume
    #: The share of labelled voxels that lay apart from their region. High where the network is lost.
    stray_share: float


def conform(scan: Volume, upright_to_world: np.ndarray) -> Volume:
    """The scan as the network expects it: 256³ at 1 mm, upright, its brightest voxels clipped."""
    ceiling = np.percentile(scan.data[scan.data != 0], 98)
    clipped = shrink(scan.like(np.minimum(scan.data, ceiling, dtype=np.float32)).contiguous(), 1)
    image = resample(clipped, Grid(_SHAPE, upright_to_world @ _VOXEL_TO_UPRIGHT), cubic)
    np.clip(image.data, min(scan.data.min(), 0), ceiling, out=image.data)
    low, high = np.percentile(image.data[::2, ::2, ::2], [5, 95])
    # A small stripped brain fills under 5% of the volume, and then the two percentiles meet.
    span = high - low if high - low > 0.1 * (ceiling - low) else ceiling - low
    return image.like((image.data - np.float32(low)) / np.float32(span))


def segment(network: Network, conformed: Volume) -> Segmentation:
    raw = conformed.like(LABELS[classify(network, conformed.data)])
    if not raw.data.any():
        raise ScanError("no brain was found in it. Is it a T1-weighted scan of a head?")
    raw = raw.cropped()
    labels = absorb_fragments(raw.data)
    stray_share = np.count_nonzero(labels != raw.data) / np.count_nonzero(raw.data)
    return Segmentation(raw.like(_close_hippocampi(labels)).cropped(), stray_share)


def absorb_fragments(labels: np.ndarray) -> np.ndarray:
    """Keep each region's largest piece, and give the rest their neighbours' labels.

    A ventricle may be pinched in two, so fluid keeps every piece that touches the brain.
    """
    labels = np.pad(labels, 1)
    pieces = connected_pieces(labels, connectivity=3).reshape(-1)
    flat = labels.reshape(-1)
    sizes = np.bincount(pieces)
    owner = np.zeros(len(sizes), labels.dtype)
    owner[pieces] = flat
    largest = np.zeros(owner.max() + 1, int)
    np.maximum.at(largest, owner, sizes)
    kept = (sizes == largest[owner]) | (owner == 0)
    waiting = np.flatnonzero(~kept[pieces])
    steps = np.array(labels.strides) // labels.itemsize
    around = np.concatenate([steps, -steps])
    touches_brain = (TISSUE_OF[flat[waiting[:, None] + around]] > Tissue.FLUID).any(axis=1)
    kept[pieces[waiting[touches_brain & (TISSUE_OF[flat[waiting]] == Tissue.FLUID)]]] = True
    waiting = waiting[~kept[pieces[waiting]]]
    flat[waiting] = -1
    while waiting.size:
        neighbours = flat[waiting[:, None] + around]
        votes = (neighbours[:, :, None] == neighbours[:, None, :]).sum(axis=2) * (neighbours >= 0)
        flat[waiting] = neighbours[np.arange(len(waiting)), votes.argmax(axis=1)]
        waiting = waiting[flat[waiting] < 0]
    return labels[1:-1, 1:-1, 1:-1]


def _close_hippocampi(labels: np.ndarray) -> np.ndarray:
    """Fill the hippocampal sulcus and the gaps that the network leaves, as tracers do."""
    labels = labels.copy()
    for number in HIPPOCAMPI:
        labels[close(labels == number, _CLOSING_MM)] = number
    return labels
