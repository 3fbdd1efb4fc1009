"""MindSnap (brainchop; Sergey Plis, 2026; MIT): 104 brain regions from a conformed T1."""

from dataclasses import dataclass

import numpy as np

from atrophia.imaging.lanes import aligned_zeros
from atrophia.imaging.network.layers import ROW_MULTIPLE, best_class, convolve_in_place

DILATIONS = (1, 3, 5, 7, 13, 19, 31, 19, 13, 7, 5, 3, 1)
CHANNELS = 24
EPSILON = 1e-5
_DESIKAN = [parcel for parcel in range(1, 36) if parcel != 4]
#: The FreeSurfer number of each class.
LABELS = np.array([
    0, *(1000 + parcel for parcel in _DESIKAN), *(2000 + parcel for parcel in _DESIKAN),
    10, 49, 11, 50, 12, 51, 13, 52, 17, 53, 18, 54, 26, 58, 28, 60, 2, 41, 4, 5, 43, 44, 14, 15,
    24, 16, 7, 46, 8, 47, 251, 252, 253, 254, 255,
], np.int16)  # fmt: skip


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
    """Read the makers' file: each layer's kernel, diagonal scale and bias, then the head."""
    values = np.frombuffer(data, "<f4")
    layers = []
    for index, dilation in enumerate(DILATIONS):
        sizes = [27 * (CHANNELS if index else 1) * CHANNELS, CHANNELS**2, CHANNELS]
        kernel, scale, bias, values = np.split(values, np.cumsum(sizes))
        kernel = kernel.reshape(3, 3, 3, -1, CHANNELS)
        layers.append(Layer(kernel, dilation, scale[:: CHANNELS + 1], bias))
    return Network(tuple(layers), values.reshape(CHANNELS + 1, len(LABELS)))


def classify(network: Network, image: np.ndarray) -> np.ndarray:
    """The class of every voxel. Holds 96 bytes a voxel."""
    depth, height, width = image.shape
    if width % ROW_MULTIPLE:
        raise ValueError(f"the last axis has {width} voxels, not a multiple of {ROW_MULTIPLE}")
    volume = aligned_zeros(depth, height, CHANNELS, width)
    volume[:, :, 0] = image
    affine = np.empty(0)
    for index, layer in enumerate(network.layers):
        mean, variance = convolve_in_place(
            volume, layer.kernel, layer.dilation, affine if index else None
        )
        scale = layer.scale / np.sqrt(variance + EPSILON)
        affine = np.stack([scale, layer.bias - mean * scale])
    return best_class(volume, affine, network.head)
