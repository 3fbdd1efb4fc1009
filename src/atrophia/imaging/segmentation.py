"""From a conformed T1 to FreeSurfer's labels: the network, and the clean-up after it."""

import numpy as np
from skimage.measure import label as connected_pieces

from atrophia.anatomy import PAIRS, TISSUE_OF, VENTRICLES, Tissue
from atrophia.errors import ScanError
from atrophia.imaging.morphology import close
from atrophia.imaging.network.mindsnap import LABELS, Network, classify_head
from atrophia.imaging.sampling import resample, shrink
from atrophia.volume import Volume, bounds

_SMALLEST_BRAIN_MM3 = 1e5
_VENTRICLE_GAP_MM = 8


def segment(network: Network, conformed: Volume) -> Volume:
    """The network's labels, as it gives them."""
    classes = conformed.like(classify_head(network, conformed.data))
    if np.count_nonzero(classes.data) < _SMALLEST_BRAIN_MM3:
        raise ScanError("no brain was found in it. Is it a T1-weighted scan of a head?")
    classes = classes.cropped()
    return classes.like(LABELS[classes.data])


def clean(raw: Volume, scan: Volume) -> tuple[Volume, float]:
    """The labels without fragments, and the share that these were: high if the network is lost."""
    labels = absorb_fragments(raw.data)
    stray_share = np.count_nonzero(labels != raw.data) / np.count_nonzero(raw.data)
    clear_ventricles(labels, resample(shrink(scan.contiguous(), 1), raw.grid).data)
    return raw.like(labels).cropped(), stray_share


def clear_ventricles(labels: np.ndarray, image: np.ndarray) -> None:
    """Give back to each lateral ventricle the fluid inside it that was called something else.

    In a much enlarged ventricle the network draws a thalamus or caudate where one would have been.
    """
    cortex = image[::2, ::2, ::2][TISSUE_OF[labels[::2, ::2, ::2]] == Tissue.CORTEX]
    # A caudate is no darker than cortex, unless most of it was drawn in fluid.
    darkest_grey = np.median(cortex) if cortex.size else -np.inf
    for ventricle, caudate in zip(VENTRICLES, PAIRS["Caudate"], strict=True):
        fluid, grey = labels == ventricle, labels == caudate
        if fluid.any() and grey.any():
            limit = (2 * np.median(image[fluid]) + max(np.median(image[grey]), darkest_grey)) / 3
            near = tuple(map(slice, *bounds(fluid)))
            claimed = (labels[near] > 0) & (TISSUE_OF[labels[near]] != Tissue.FLUID)
            dark = image[near] < limit
            labels[near][close(fluid[near], _VENTRICLE_GAP_MM) & claimed & dark] = ventricle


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
