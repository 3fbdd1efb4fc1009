"""The network's arithmetic: dilated 3×3×3 convolutions, GELU and the classifying head.

Activations are one array [z, y, channel, x], overwritten layer by layer. They are kept raw: each
layer normalises and activates its input as it reads it, which saves a pass over 1.6 GB.

The convolution is Winograd's F(4×4, 3×3) along z and y (Lavin and Gray, 2016) and direct along x,
so it needs a quarter of the multiplications and every step works on whole rows. A dilation d only
changes which rows form a tile: six rows d apart give four.
"""

from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange

from atrophia.imaging.lanes import (
    LANES,
    WIDE,
    aligned_zeros,
    full,
    full_wide,
    if_greater,
    larger,
    load,
    load_wide,
    smaller,
    store,
)

#: Rows must be a multiple of this long, and output channels a multiple of six.
ROW_MULTIPLE = 64
_MARGIN = 32  # zeros on each side of a row: more than the largest dilation
_FILTER_TRANSFORM = np.array(
    [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
) / 24  # fmt: skip


def convolve_in_place(
    volume: np.ndarray, kernel: np.ndarray, dilation: int, affine: np.ndarray | None
) -> tuple[np.ndarray, np.ndarray]:
    """Replace `volume` by its zero-padded convolution with `kernel` [z, y, x, in, out].

    The input is GELU(affine[0] * volume + affine[1]), a channel at a time, or the volume itself
    where `affine` is None. Returns each output channel's mean and variance.
    """
    depth, height, _, width = volume.shape
    inputs, outputs = kernel.shape[3:]
    filters = np.einsum("az,by,zyxio->abixo", _FILTER_TRANSFORM, _FILTER_TRANSFORM, kernel)
    filters = np.ascontiguousarray(filters, np.float32)
    activate = affine is not None
    affine = np.zeros((2, inputs), np.float32) if affine is None else affine.astype(np.float32)
    tiles = np.array([y for y in range(height) if y // dilation % 4 == 0])
    threads = get_num_threads()
    carried = aligned_zeros(height, inputs, 2, width)
    # A spare row of zeros stands for everything beyond the volume.
    planes = aligned_zeros(height + 1, 6, inputs, width)
    tile_in = aligned_zeros(threads, 6, inputs, width + 2 * _MARGIN + 16)
    products = aligned_zeros(threads, 6, outputs, width + 16)
    tile_out = aligned_zeros(threads, 6, 4, outputs, width + 16)
    moments = aligned_zeros(len(tiles), outputs, 2, LANES)
    total = np.zeros((outputs, 2))
    for first in range(min(dilation, depth)):
        for z in range(first, depth, 4 * dilation):
            _read_planes(volume, z, dilation, affine, activate, carried, planes)
            _write_planes(
                planes, filters, z, dilation, tiles, tile_in, products, tile_out, volume, moments
            )
            total += moments.sum(axis=(0, 3), dtype=np.float64)
    mean, square = total.T / (depth * height * width)
    return mean, np.maximum(square - mean**2, 0)


def best_class(volume: np.ndarray, affine: np.ndarray, head: np.ndarray) -> np.ndarray:
    """The arg max over the classes of a 1×1×1 convolution; `head`'s last row is its bias."""
    spare = np.zeros((len(head), -head.shape[1] % 6))
    spare[-1] = -np.inf
    head = np.ascontiguousarray(np.hstack([head, spare]), np.float32)
    classes = np.empty((*volume.shape[:2], volume.shape[3]), np.uint8)
    _classify(volume, affine.astype(np.float32), head, classes)
    return classes


@njit(inline="always")
def _gelu(x: Any) -> Any:
    """The tanh form. Lambert's continued fraction gives tanh to 1e-6 below 3, and 1e-4 beyond."""
    u = larger(smaller(x * (0.7978845608 + 0.0356774081 * x * x), 4.9718), -4.9718)
    s = u * u
    above = u * (135135.0 + s * (17325.0 + s * (378.0 + s)))
    below = 135135.0 + s * (62370.0 + s * (3150.0 + s * 28.0))
    return x * (0.5 + 0.5 * (above / below))


@njit(inline="always")
def _spread(out: np.ndarray, at: int, step: int, rows: Any) -> None:
    """Winograd's input transform of six rows."""
    d0, d1, d2, d3, d4, d5 = rows
    a, b, c, d = d4 - 4.0 * d2, d3 - 4.0 * d1, d4 - d2, d3 - d1
    store(out, at, 4.0 * d0 + (d4 - 5.0 * d2))
    store(out, at + step, a + b)
    store(out, at + 2 * step, a - b)
    store(out, at + 3 * step, c + 2.0 * d)
    store(out, at + 4 * step, c - 2.0 * d)
    store(out, at + 5 * step, 4.0 * d1 + (d5 - 5.0 * d3))


@njit(inline="always")
def _collect(source: np.ndarray, at: int, step: int) -> Any:
    """Winograd's output transform: four rows from six."""
    m1, m2 = load(source, at + step), load(source, at + 2 * step)
    m3, m4 = load(source, at + 3 * step), load(source, at + 4 * step)
    a, b, c, d = m1 + m2, m1 - m2, m3 + m4, m3 - m4
    return (
        load(source, at) + a + c,
        b + 2.0 * d,
        a + 4.0 * c,
        b + 8.0 * d + load(source, at + 5 * step),
    )


@njit(inline="always")
def _add_products(sums: Any, row: Any, weights: np.ndarray, at: int) -> Any:
    """Six running sums, each gaining `row` times its own weight."""
    i = np.uint64(at)
    return (
        sums[0] + row * weights[i],
        sums[1] + row * weights[i + np.uint64(1)],
        sums[2] + row * weights[i + np.uint64(2)],
        sums[3] + row * weights[i + np.uint64(3)],
        sums[4] + row * weights[i + np.uint64(4)],
        sums[5] + row * weights[i + np.uint64(5)],
    )


@njit(cache=True)
def _read_row(
    volume: np.ndarray, z: int, y: int, dilation: int, affine: np.ndarray, activate: bool,
    carried: np.ndarray, planes: np.ndarray,
) -> None:  # fmt: skip
    depth, height, channels, width = volume.shape
    inputs = planes.shape[2]
    fresh = np.zeros((6, width), np.float32)
    for c in range(inputs):
        scale, shift = affine[0, c], affine[1, c]
        kept = (y * inputs + c) * 2 * width
        # The slab's first two planes ended the slab before, which has overwritten one of them.
        starts = z < dilation
        for k in range(0 if starts else 2, 6):
            plane = z + (k - 1) * dilation
            at = ((plane * height + y) * channels + c) * width
            for x in range(0, width, LANES):
                value = full(0.0)
                if 0 <= plane < depth:
                    value = load(volume, at + x)
                    if activate:
                        value = _gelu(value * scale + shift)
                store(fresh, k * width + x, value)
        for x in range(0, width, LANES):
            d0 = load(fresh, x) if starts else load(carried, kept + x)
            d1 = load(fresh, width + x) if starts else load(carried, kept + width + x)
            d2, d3 = load(fresh, 2 * width + x), load(fresh, 3 * width + x)
            d4, d5 = load(fresh, 4 * width + x), load(fresh, 5 * width + x)
            store(carried, kept + x, d4)
            store(carried, kept + width + x, d5)
            at = (y * 6 * inputs + c) * width + x
            _spread(planes, at, inputs * width, (d0, d1, d2, d3, d4, d5))


@njit(cache=True, parallel=True)
def _read_planes(
    volume: np.ndarray, z: int, dilation: int, affine: np.ndarray, activate: bool,
    carried: np.ndarray, planes: np.ndarray,
) -> None:  # fmt: skip
    for y in prange(volume.shape[1]):
        _read_row(volume, z, np.int64(y), dilation, affine, activate, carried, planes)


@njit(cache=True)
def _multiply(rows: np.ndarray, filters: np.ndarray, dilation: int, out: np.ndarray) -> None:
    """out[o, x] = the sum over i and k of filters[i, k, o] * rows[i, x + (k - 1) * dilation]."""
    inputs, length = rows.shape
    outputs, stride = out.shape
    weights = filters.reshape(-1)
    zero = full_wide(0.0)
    for x in range(0, stride - 16, WIDE):
        for o in range(0, outputs, 6):
            sums = (zero, zero, zero, zero, zero, zero)
            for i in range(inputs):
                at = i * length + _MARGIN + x - dilation
                for k in range(3):
                    row = load_wide(rows, at + k * dilation)
                    sums = _add_products(sums, row, weights, (3 * i + k) * outputs + o)
            for k in range(6):
                store(out, (o + k) * stride + x, sums[k])


@njit(cache=True)
def _write_tile(
    planes: np.ndarray, filters: np.ndarray, z: int, y: int, dilation: int, tile_in: np.ndarray,
    products: np.ndarray, tile_out: np.ndarray, volume: np.ndarray, moments: np.ndarray,
) -> None:  # fmt: skip
    depth, height, channels, width = volume.shape
    _, inputs, length = tile_in.shape
    _, outputs, stride = products.shape
    rows = y + dilation * np.arange(-1, 5)
    r0, r1, r2, r3, r4, r5 = np.where(rows < 0, height, np.minimum(rows, height)) * planes[0].size
    for a in range(6):
        for c in range(inputs):
            for x in range(0, width, LANES):
                at = (a * inputs + c) * width + x
                six = (
                    load(planes, r0 + at), load(planes, r1 + at), load(planes, r2 + at),
                    load(planes, r3 + at), load(planes, r4 + at), load(planes, r5 + at),
                )  # fmt: skip
                _spread(tile_in, c * length + _MARGIN + x, inputs * length, six)
        for b in range(6):
            _multiply(tile_in[b], filters[a, b], dilation, products[b])
        for o in range(outputs):
            for x in range(0, width, LANES):
                four = _collect(products, o * stride + x, outputs * stride)
                for b in range(4):
                    store(tile_out, ((a * 4 + b) * outputs + o) * stride + x, four[b])
    for o in range(outputs):
        store(moments, 2 * o * LANES, full(0.0))
        store(moments, (2 * o + 1) * LANES, full(0.0))
    for b in range(min(4, (height - y - 1) // dilation + 1)):
        for o in range(outputs):
            total, square = load(moments, 2 * o * LANES), load(moments, (2 * o + 1) * LANES)
            for x in range(0, width, LANES):
                four = _collect(tile_out, (b * outputs + o) * stride + x, 4 * outputs * stride)
                for a in range(4):
                    if z + a * dilation < depth:
                        row = (z + a * dilation) * height + y + b * dilation
                        store(volume, (row * channels + o) * width + x, four[a])
                        total, square = total + four[a], square + four[a] * four[a]
            store(moments, 2 * o * LANES, total)
            store(moments, (2 * o + 1) * LANES, square)


@njit(cache=True, parallel=True)
def _write_planes(
    planes: np.ndarray, filters: np.ndarray, z: int, dilation: int, tiles: np.ndarray,
    tile_in: np.ndarray, products: np.ndarray, tile_out: np.ndarray, volume: np.ndarray,
    moments: np.ndarray,
) -> None:  # fmt: skip
    threads = len(tile_in)
    for t in prange(threads):
        for i in range(t * len(tiles) // threads, (t + 1) * len(tiles) // threads):
            _write_tile(
                planes, filters, z, tiles[i], dilation, tile_in[t], products[t], tile_out[t],
                volume, moments[i],
            )  # fmt: skip


@njit(cache=True)
def _classify_plane(
    plane: np.ndarray, affine: np.ndarray, head: np.ndarray, out: np.ndarray
) -> None:
    height, channels, width = plane.shape
    classes = head.shape[1]
    weights = head.reshape(-1)
    active = np.ones((channels + 1, WIDE), np.float32)
    best = np.empty((2, WIDE), np.float32)
    zero = full_wide(0.0)
    for y in range(height):
        for x in range(0, width, WIDE):
            for c in range(channels):
                for i in range(0, WIDE, LANES):
                    value = load(plane, (y * channels + c) * width + x + i)
                    store(active, c * WIDE + i, _gelu(value * affine[0, c] + affine[1, c]))
            best[0], best[1] = -np.inf, 0
            for o in range(0, classes, 6):
                sums = (zero, zero, zero, zero, zero, zero)
                for c in range(channels + 1):
                    sums = _add_products(
                        sums, load_wide(active, c * WIDE), weights, c * classes + o
                    )
                for k in range(6):
                    top = load_wide(best, 0)
                    store(best, WIDE, if_greater(sums[k], top, o + k, load_wide(best, WIDE)))
                    store(best, 0, larger(sums[k], top))
            for i in range(WIDE):
                out[y, x + i] = best[1, i]


@njit(cache=True, parallel=True)
def _classify(volume: np.ndarray, affine: np.ndarray, head: np.ndarray, out: np.ndarray) -> None:
    for z in prange(len(volume)):
        _classify_plane(volume[z], affine, head, out[z])
