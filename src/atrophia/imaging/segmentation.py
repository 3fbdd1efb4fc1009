"""From a posed T1 to FreeSurfer's labels: conforming, the network, and the clean-up after it."""

from dataclasses import dataclass

import numpy as np
from skimage.measure import label as connected_pieces

from atrophia.anatomy import PAIRS, TISSUE_OF, VENTRICLES, Tissue
from atrophia.errors import ScanError
from atrophia.imaging.morphology import close, dilate
from atrophia.imaging.network.mindsnap import LABELS, Network, classify
from atrophia.imaging.sampling import cubic, resample, shrink
from atrophia.volume import Grid, Volume

_SHAPE = (256, 256, 256)
#: Left, inferior, anterior; the network gives rubbish in any other axis order. The brain sits
#: 15 mm above the middle, as it does in a scan that includes the jaw.
_VOXEL_TO_UPRIGHT = np.array([[-1, 0, 0, 128], [0, 0, 1, -128], [0, -1, 0, 113], [0, 0, 0, 1.0]])
_AIR = 0.02  # of the clipping level
_SMALLEST_HEAD_MM3 = 2.3e6
_SMALLEST_BRAIN_MM3 = 1e5
_LAYER_MM = 7
_VENTRICLE_GAP_MM = 8


@dataclass(frozen=True)
class Segmentation:
    labels: Volume
    #: The share of labelled voxels that lay apart from their region: high if the network is lost.
    stray_share: float


def conform(scan: Volume, upright_to_world: np.ndarray) -> Volume:
    """The scan as the network expects it: an upright head, 256³ at 1 mm, its brightest clipped."""
    scan = scan.contiguous()
    data = scan.data - np.percentile(scan.data[::2, ::2, ::2], 5)
    # The makers take the 98th percentile of what is not zero. On their kind of file that is this
    # level, but it falls by an eighth if resampling leaves the air not quite zero.
    ceiling = np.percentile(data[data > 0.1 * np.percentile(data[data > data.mean()], 90)], 97)
    clipped = shrink(scan.like(np.clip(data / ceiling, 0, 1)), 1)
    image = resample(clipped, Grid(_SHAPE, upright_to_world @ _VOXEL_TO_UPRIGHT), cubic)
    np.clip(image.data, 0, 1, out=image.data)
    tissue = image.data > _AIR
    if 0 < np.count_nonzero(tissue) < _SMALLEST_HEAD_MM3:
        _add_scalp(image.data, tissue)
    return image.like(image.data / max(np.percentile(image.data[::2, ::2, ::2], 95), _AIR))


def _add_scalp(data: np.ndarray, brain: np.ndarray) -> None:
    """Put a dark skull and a bright scalp around a stripped brain.

    The network normalises over the whole volume and learned on heads. Without one it takes dark
    grey matter for fluid, and hollows out the hippocampus.
    """
    white = np.percentile(data[brain], 80)
    skull = dilate(close(brain, 8), _LAYER_MM)
    data[skull & ~brain] = 0.1 * white
    data[dilate(skull, _LAYER_MM) & ~skull] = 0.8 * white


def segment(network: Network, conformed: Volume) -> Segmentation:
    raw = conformed.like(LABELS[classify(network, conformed.data)])
    if np.count_nonzero(raw.data) < _SMALLEST_BRAIN_MM3:
        raise ScanError("no brain was found in it. Is it a T1-weighted scan of a head?")
    raw = raw.cropped()
    labels = absorb_fragments(raw.data)
    stray_share = np.count_nonzero(labels != raw.data) / np.count_nonzero(raw.data)
    clear_ventricles(labels, resample(conformed, raw.grid).data)
    return Segmentation(raw.like(labels).cropped(), stray_share)


def clear_ventricles(labels: np.ndarray, image: np.ndarray) -> None:
    """Give back to each lateral ventricle the fluid inside it that was called something else.

    In a much enlarged ventricle the network draws a thalamus or caudate where one would have been.
    """
    for ventricle, caudate in zip(VENTRICLES, PAIRS["Caudate"], strict=True):
        fluid, grey = labels == ventricle, labels == caudate
        if fluid.any() and grey.any():
            limit = (2 * np.median(image[fluid]) + np.median(image[grey])) / 3
            claimed = (labels > 0) & (TISSUE_OF[labels] != Tissue.FLUID)
            labels[close(fluid, _VENTRICLE_GAP_MM) & claimed & (image < limit)] = ventricle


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
