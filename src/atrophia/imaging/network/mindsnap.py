"""MindSnap (brainchop; Sergey Plis, 2026; MIT): 104 brain regions from a conformed T1."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from atrophia.imaging.network.activations import STORAGE, Activations, whole_box
from atrophia.imaging.network.head import best_class
from atrophia.imaging.network.layers import CHANNELS, convolve_in_place
from atrophia.imaging.network.surround import Surround
from atrophia.volume import bounds

DILATIONS = (1, 3, 5, 7, 13, 19, 31, 19, 13, 7, 5, 3, 1)
EPSILON = 1e-5
_DESIKAN = [parcel for parcel in range(1, 36) if parcel != 4]
#: The FreeSurfer number of each class.
LABELS = np.array([
    0, *(1000 + parcel for parcel in _DESIKAN), *(2000 + parcel for parcel in _DESIKAN),
    10, 49, 11, 50, 12, 51, 13, 52, 17, 53, 18, 54, 26, 58, 28, 60, 2, 41, 4, 5, 43, 44, 14, 15,
    24, 16, 7, 46, 8, 47, 251, 252, 253, 254, 255,
], np.int16)  # fmt: skip
SHAPE = (256, 256, 256)
#: Where an upright, centred head lies, down to the upper neck: along the anterior, inferior and
#: left axes. Rows come in multiples of 64, and the other sides suit the dilations' tiles.
HEAD_BOX = np.array([(28, 236), (20, 212), (32, 224)])
_BRAIN_BOX = np.array([(36, 236), (36, 208), (48, 208)])
#: The part of each layer that is computed in full.
BOXES = [HEAD_BOX] * 8 + [np.array([*_BRAIN_BOX[:2], HEAD_BOX[2]])] * 5
#: [layer, 2, channel]: what `Surround` misses of each channel's mean and mean square, which is much
#: the same in every head. `scripts/network_surround.py` fits it.
SURROUND_FILE = Path(__file__).with_name("surround.npy")


@dataclass(frozen=True)
class Layer:
    """A convolution, then normalisation of each channel over the volume, then GELU."""

    kernel: np.ndarray  # [3, 3, 3, in, out]
    dilation: int
    scale: np.ndarray
    bias: np.ndarray


@dataclass(frozen=True)
class Network:
    layers: tuple[Layer, ...]
    head: np.ndarray  # [channels + 1, classes]; the last row is the bias


def parse_weights(data: bytes) -> Network:
    """Read the makers' file: each layer's kernel, diagonal scale and bias, then the head.

    Their axes are left, inferior and anterior. Ours are in the opposite order, which puts the
    brain's shortest extent along the rows.
    """
    values = np.frombuffer(data, "<f4")
    layers = []
    for index, dilation in enumerate(DILATIONS):
        sizes = [27 * (CHANNELS if index else 1) * CHANNELS, CHANNELS**2, CHANNELS]
        kernel, scale, bias, values = np.split(values, np.cumsum(sizes))
        kernel = kernel.reshape(3, 3, 3, -1, CHANNELS).swapaxes(0, 2)
        layers.append(Layer(kernel, dilation, scale[:: CHANNELS + 1], bias))
    return Network(tuple(layers), values.reshape(CHANNELS + 1, len(LABELS)))


def classify(network: Network, image: np.ndarray, storage: type = STORAGE) -> np.ndarray:
    """The class of every voxel, as the makers compute it."""
    boxes = [whole_box(image.shape)] * len(network.layers)
    return run_layers(network, image, boxes, lambda _, moments: moments, storage)


def classify_head(network: Network, image: np.ndarray) -> np.ndarray:
    """The same for `within_box(image)`, of a conformed head, in half the time.

    The air around the box counts in each layer's normalisation, and the wide dilations reach into
    it, so it is computed too, but at 4 mm.
    """
    surround = np.load(SURROUND_FILE)
    found = run_layers(network, image, BOXES, lambda index, moments: moments + surround[index])
    start, stop = bounds(found > 0)
    corner = BOXES[-1][:, 0]
    reached = (corner + start <= _BRAIN_BOX[:, 0]) | (corner + stop >= _BRAIN_BOX[:, 1])
    if found.any() and reached.any():
        return classify(network, image)
    return np.pad(found, np.column_stack([corner, SHAPE - BOXES[-1][:, 1]]))


def within_box(image: np.ndarray) -> np.ndarray:
    """A conformed head with air in place of whatever lies outside `HEAD_BOX`."""
    inside = image[tuple(slice(*span) for span in HEAD_BOX)]
    return np.pad(inside, np.column_stack([HEAD_BOX[:, 0], SHAPE - HEAD_BOX[:, 1]]))


def run_layers(
    network: Network,
    image: np.ndarray,
    boxes: Sequence[np.ndarray],
    correct: Callable[[int, np.ndarray], np.ndarray],
    storage: type = STORAGE,
) -> np.ndarray:
    """The classes within the last of `boxes`, of which each layer fills one.

    `correct` is given a layer's index and each channel's mean and mean square, and may correct
    them.
    """
    volume, affine = Activations.of(image[..., None], CHANNELS, storage, boxes[0]), None
    surround = Surround(image.shape, storage) if np.diff(boxes[-1]).prod() < image.size else None
    for index, (layer, box) in enumerate(zip(network.layers, boxes, strict=True)):
        rows = surround.rows if surround else None
        sums = convolve_in_place(volume, layer.kernel, layer.dilation, affine, box, rows)
        if surround:
            sums += surround.follow(volume, layer.kernel, layer.dilation, affine)
        mean, square = correct(index, sums / image.size)
        scale = layer.scale / np.sqrt(np.maximum(square - mean**2, 0) + EPSILON)
        affine = np.stack([scale, layer.bias - mean * scale])
    assert affine is not None
    return best_class(volume, affine, network.head)
