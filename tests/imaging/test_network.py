import numpy as np
import pytest
from scipy import ndimage

from atrophia.imaging.network.activations import STORAGE, Activations
from atrophia.imaging.network.layers import convolve_in_place
from atrophia.imaging.network.mindsnap import (
    DILATIONS,
    LABELS,
    Layer,
    Network,
    classify,
    parse_weights,
)
from atrophia.imaging.network.surround import Surround
from atrophia.io.weights import SIZE


def gelu(x):
    return 0.5 * x * (1 + np.tanh(np.sqrt(2 / np.pi) * (x + 0.044715 * x**3)))


def convolve(x, kernel, d):
    """[z, y, x, channel], one tap at a time."""
    padded = np.pad(x, [(d, d)] * 3 + [(0, 0)])
    n, m, w, _ = x.shape
    return sum(
        padded[i * d : i * d + n, j * d : j * d + m, k * d : k * d + w] @ kernel[i, j, k]
        for i, j, k in np.ndindex(3, 3, 3)
    )


def values_of(volume):
    """[z, y, x, channel] within its box."""
    planes = volume.planes[volume.slots[slice(*volume.box[0])]].swapaxes(2, 4)
    values = planes.reshape(*planes.shape[:2], -1, planes.shape[-1])
    return values[:, *(slice(*span) for span in (volume.box - volume.extent[:, :1])[1:])]


@pytest.mark.parametrize("dilation", sorted(set(DILATIONS)))
def test_a_layer_matches_direct_convolution(dilation):
    random = np.random.default_rng(dilation)
    x, kernel = random.normal(size=(37, 35, 128, 6)), random.normal(size=(3, 3, 3, 6, 6)) / 10
    affine = random.normal(size=(2, 6)) * 2
    volume = Activations.of(x, 6, np.float32)
    mean, square = convolve_in_place(volume, kernel, dilation, affine, volume.box) / x[..., 0].size
    expected = convolve(gelu(x * affine[0] + affine[1]), kernel, dilation)
    np.testing.assert_allclose(values_of(volume), expected, atol=5e-4)
    np.testing.assert_allclose(mean, expected.mean(axis=(0, 1, 2)), atol=1e-4)
    np.testing.assert_allclose(square - mean**2, expected.var(axis=(0, 1, 2)), rtol=1e-4)


@pytest.mark.parametrize("dilation", [1, 3, 7])
def test_layers_in_shrinking_boxes_match_the_middle_of_whole_ones(dilation):
    random = np.random.default_rng(dilation)
    x, kernel = random.normal(size=(37, 35, 192, 6)), random.normal(size=(3, 3, 3, 6, 6)) / 13
    volume, inner = Activations.of(x, 6), np.array([(9, 26), (8, 27), (64, 128)])
    for box in (inner + np.outer([dilation, dilation, 32], [-1, 1]), inner):
        sums = convolve_in_place(volume, kernel, dilation, None, box)
    expected = convolve(convolve(x, kernel, dilation), kernel, dilation)[9:26, 8:27, 64:128]
    np.testing.assert_allclose(values_of(volume), expected, atol=4e-3)  # half precision
    np.testing.assert_allclose(sums[1], (expected**2).sum(axis=(0, 1, 2)), rtol=1e-4)


@pytest.mark.parametrize("dilation", [1, 5, 19])
def test_outside_its_box_a_layer_reads_the_surround(dilation):
    random = np.random.default_rng(dilation)
    x, kernel = random.normal(size=(36, 32, 128, 6)), random.normal(size=(3, 3, 3, 6, 6)) / 10
    coarse, affine = random.normal(size=(9, 8, 32, 6)), random.normal(size=(2, 6))
    box = np.array([(4, 31), (8, 27), (32, 96)])
    inside = tuple(slice(*span) for span in box)
    volume, rows = Activations.of(x, 6, np.float32, box), coarse.swapaxes(2, 3).astype("f4", "C")
    convolve_in_place(volume, kernel, dilation, affine, box, rows)
    whole = coarse.repeat(4, 0).repeat(4, 1).repeat(4, 2)
    whole[inside] = x[inside]
    expected = convolve(gelu(whole * affine[0] + affine[1]), kernel, dilation)[inside]
    np.testing.assert_allclose(values_of(volume), expected, atol=5e-4)


def test_the_surround_is_a_coarse_layer_outside_the_box_and_the_exact_one_inside():
    random = np.random.default_rng(0)
    x, kernel = random.normal(size=(16, 12, 256, 24)), random.normal(size=(3, 3, 3, 24, 24)) / 25
    box, affine = np.array([(4, 12), (4, 12), (32, 224)]), random.normal(size=(2, 24))
    volume, surround = Activations.of(x, 24, np.float32, box), Surround(x.shape[:3], np.float32)
    sums = surround.follow(volume, kernel, 5, affine)
    expected = convolve(gelu(np.zeros((4, 3, 64, 24)) + affine[1]), kernel, 1)
    outside = np.ones(expected.shape[:3], bool)
    outside[1:3, 1:3, 8:56] = False
    expected[~outside] = x[2::4, 2::4, 2::4][~outside]
    np.testing.assert_allclose(surround.rows.swapaxes(2, 3), expected, atol=5e-4)
    moments = [64 * (expected[outside] ** power).sum(axis=0) for power in (1, 2)]
    np.testing.assert_allclose(sums, moments, rtol=1e-3, atol=1)


def test_the_network_matches_a_plain_one_in_float64():
    random = np.random.default_rng(0)
    layers = [
        Layer(
            random.normal(size=(3, 3, 3, n, 24)),
            d,
            random.uniform(0.5, 1.5, 24),
            random.normal(size=24),
        )
        for n, d in ((1, 1), (24, 5), (24, 3))
    ]
    head = random.normal(size=(25, 104))
    image = ndimage.gaussian_filter(random.normal(size=(20, 22, 64)), 1)
    x = image[..., None]
    for layer in layers:
        x = convolve(x, layer.kernel, layer.dilation)
        x = (x - x.mean((0, 1, 2))) / np.sqrt(x.var((0, 1, 2)) + 1e-5)
        x = gelu(x * layer.scale + layer.bias)
    expected = (x @ head[:-1] + head[-1]).argmax(axis=3)
    assert len(np.unique(expected)) > 20
    network = Network(tuple(layers), head)
    assert np.mean(classify(network, image, np.float32) == expected) > 0.9995
    assert np.mean(classify(network, image, STORAGE) == expected) > 0.997


def test_the_weights_file_is_read_to_its_last_value():
    values = np.arange(SIZE // 4, dtype="<f4")
    network = parse_weights(values.tobytes())
    assert network.layers[0].kernel.shape == (3, 3, 3, 1, 24)
    assert network.layers[0].scale[:2].tolist() == [648, 648 + 25]
    assert network.head[-1, -1] == values[-1]
    assert len(set(LABELS)) == 104


def test_rows_that_would_overrun_are_refused():
    with pytest.raises(ValueError, match="multiple of 64"):
        classify(parse_weights(bytes(SIZE)), np.zeros((4, 4, 50)))
