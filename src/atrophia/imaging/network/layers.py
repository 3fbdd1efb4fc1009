"""A dilated 3×3×3 convolution, by Winograd's F(4×4×4, 3×3×3) (Lavin and Gray, 2016).

It needs an eighth of the multiplications, and every step works on whole vectors. A dilation d only
changes which voxels form a tile: six that are d apart give four. Each layer normalises and
activates its input as it reads it, which saves a pass over the volume.
"""

from typing import Any

import numpy as np
from numba import get_num_threads, njit, prange

from atrophia.imaging.lanes import (
    GROUP,
    LANES,
    WIDE,
    aligned_zeros,
    full,
    full_group,
    full_wide,
    larger,
    load,
    load_like,
    smaller,
    store,
)
from atrophia.imaging.network.activations import LONGEST_ROW, PHASES, Activations, whole_box

# The working arrays have fixed sizes, so that the kernels' addresses are constants.
#: Of a layer's input or output, at most.
CHANNELS = 24
_LENGTH = LONGEST_ROW + 16  # so that rows read together do not share a set of the cache
_STRIDE = LONGEST_ROW // PHASES + 48  # the gap exceeds the largest dilation and a vector
_PLAIN, _PHASED, _BLOCK = CHANNELS * _LENGTH, CHANNELS * PHASES * _STRIDE, 2 * CHANNELS * WIDE
_FILTER_TRANSFORM = np.array(
    [[6, 0, 0], [-4, -4, -4], [-4, 4, -4], [1, 2, 4], [1, -2, 4], [0, 0, 24]]
) / 24  # fmt: skip


def convolve_in_place(
    volume: Activations,
    kernel: np.ndarray,
    dilation: int,
    affine: np.ndarray | None,
    box: np.ndarray,
    surround: np.ndarray | None = None,
) -> np.ndarray:
    """Replace `volume` by its zero-padded convolution, within `box`.

    Parameters
    ----------
    volume
        Its box must hold the new one. Outside it, it is taken for `surround`, or for zero.
    kernel
        [z, y, x, in, out], with a multiple of six outputs.
    dilation
        An odd number, under 32.
    affine
        The input is GELU(affine[0] * volume + affine[1]), a channel at a time, or the volume
        itself where this is None.
    surround
        [z, y, channel, x], at every fourth voxel and stored like `volume.bits`. It stands in for
        the volume outside its box.

    Returns
    -------
    [2, out]: the sum of each channel over the box, and of its squares.
    """
    if dilation % 2 == 0:
        raise ValueError(f"the dilation is {dilation}, not an odd number")
    inputs, outputs = kernel.shape[3:]
    filters = np.zeros((6, 6, 6, CHANNELS, CHANNELS), np.float32)
    filters[..., :inputs, :outputs] = np.einsum(
        "az,by,cx,zyxio->abcio", *[_FILTER_TRANSFORM] * 3, kernel, optimize=True
    )
    affine = np.zeros((0, inputs), np.float32) if affine is None else affine.astype(np.float32)
    if surround is None:
        surround, read = np.zeros((0, 0, 0, 0), volume.bits.dtype), volume.box
    else:
        read = whole_box(np.multiply(surround.shape, PHASES)[[0, 1, 3]])
    boxes = np.array([read, box, volume.box, volume.extent]) // [[1], [1], [PHASES]]
    sizes = (6 * _PLAIN, _PHASED, _PHASED, 4 * _PLAIN, _BLOCK)
    scratch = [aligned_zeros(get_num_threads(), 6, size) for size in sizes]
    tiles = np.array(_tile_starts(box[1], dilation))
    moments, total = aligned_zeros(len(tiles), 2, outputs, LANES), np.zeros((2, outputs))
    (low, high), stop = volume.box[0], box[0, 1]
    old, free = volume.slots.copy(), set(range(len(volume.planes))) - set(volume.slots[low:high])
    for z in _tile_starts(box[0], dilation):
        slab = range(z - dilation, z + 5 * dilation, dilation)
        sources = np.array([old[each] if low <= each < high else -1 for each in slab])
        targets = np.array([free.pop() for each in slab[1:5] if each < stop])
        _convolve_slab(
            volume.bits, surround, np.array(slab), sources, targets, tiles, boxes, dilation, affine,
            filters.reshape(-1), *scratch, moments,
        )  # fmt: skip
        total += moments.sum(axis=(0, 3), dtype=np.float64)
        volume.slots[slab[1 : 1 + len(targets)]] = targets
        finished = sources[:4] if slab[5] < stop else sources[: 1 + len(targets)]
        free.update(finished[finished >= 0].tolist())
    volume.box = box
    return total


def _tile_starts(span: np.ndarray, dilation: int) -> list[int]:
    """In an order in which each tile shares two rows with the one before, wherever it can."""
    start, stop = span
    chains = range(start, min(start + dilation, stop))
    return [each for first in chains for each in range(first, stop, 4 * dilation)]


@njit(inline="always")
def gelu(x: Any) -> Any:
    """The tanh form. Lambert's continued fraction gives tanh to 1e-6 below 3, and 1e-4 beyond."""
    u = larger(smaller(x * (0.7978845608 + 0.0356774081 * x * x), 4.9718), -4.9718)
    s = u * u
    above = u * (67567.5 + s * (8662.5 + s * (189.0 + s * 0.5)))
    below = 135135.0 + s * (62370.0 + s * (3150.0 + s * 28.0))
    return x * (0.5 + above / below)


@njit(inline="always")
def six_sums(
    rows: np.ndarray, at: int, count: int, weights: np.ndarray, first: int, step: int, zero: Any
) -> Any:
    """Six weighted sums of `count` rows, WIDE apart. Row i's weights start at first + i * step."""
    s0 = s1 = s2 = s3 = s4 = s5 = zero
    for i in range(count):
        row, w = load_like(rows, at + i * WIDE, zero), np.uint64(first + i * step)
        s0, s1 = s0 + row * weights[w], s1 + row * weights[w + np.uint64(1)]
        s2, s3 = s2 + row * weights[w + np.uint64(2)], s3 + row * weights[w + np.uint64(3)]
        s4, s5 = s4 + row * weights[w + np.uint64(4)], s5 + row * weights[w + np.uint64(5)]
    return s0, s1, s2, s3, s4, s5


@njit(inline="always")
def _spread(out: np.ndarray, at: int, step: int, six: Any) -> None:
    """Winograd's input transform."""
    d0, d1, d2, d3, d4, d5 = six
    a, b, c, d = d4 - 4.0 * d2, d3 - 4.0 * d1, d4 - d2, d3 - d1
    store(out, at, 4.0 * d0 + (d4 - 5.0 * d2))
    store(out, at + step, a + b)
    store(out, at + 2 * step, a - b)
    store(out, at + 3 * step, c + 2.0 * d)
    store(out, at + 4 * step, c - 2.0 * d)
    store(out, at + 5 * step, 4.0 * d1 + (d5 - 5.0 * d3))


@njit(inline="always")
def _collect(source: np.ndarray, at: int, step: int) -> Any:
    """Winograd's output transform: four vectors from six."""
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
def _load_six(array: np.ndarray, at: int, offsets: Any) -> Any:
    return (
        load(array, at + offsets[0]), load(array, at + offsets[1]), load(array, at + offsets[2]),
        load(array, at + offsets[3]), load(array, at + offsets[4]), load(array, at + offsets[5]),
    )  # fmt: skip


@njit(cache=True)
def _read_row(
    planes: np.ndarray, surround: np.ndarray, slab: np.ndarray, sources: np.ndarray, y: int,
    boxes: np.ndarray, affine: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """Row y of the slab's six planes, activated and transformed along z: [6, channel, x]."""
    _, height, channels, _, stride = planes.shape
    read, held, corner = boxes[0], boxes[2], boxes[3, :, 0]
    count, activate = read[2, 1] - read[2, 0], len(affine) > 0
    inside, beside = held[1, 0] <= y < held[1, 1], 0 <= y < PHASES * surround.shape[1]
    for c in range(affine.shape[1]):
        scale, shift = (affine[0, c], affine[1, c]) if activate else (np.float32(1), np.float32(0))
        for k in range(6):
            to = k * _PLAIN + c * _LENGTH - read[2, 0]
            start, stop = (held[2, 0], held[2, 1]) if inside and sources[k] >= 0 else (0, 0)
            rough = beside and 0 <= slab[k] < PHASES * len(surround)
            at = ((slab[k] // PHASES * surround.shape[1] + y // PHASES) * channels + c) * count
            for j in range(read[2, 0], read[2, 1], LANES):
                if j < start or j + LANES > stop:
                    value = load(surround, at + j) if rough else full(0.0)
                    if rough and activate:
                        value = gelu(value * scale + shift)
                    for phase in range(PHASES):
                        store(out, to + phase * count + j, value)
            for phase in range(PHASES):
                at = ((sources[k] * height + y - corner[1]) * channels + c) * PHASES + phase
                for j in range(start, stop, GROUP):
                    value = load_like(planes, at * stride + j - corner[2], full_group(0.0))
                    if activate:
                        value = gelu(value * scale + shift)
                    store(out, to + phase * count + j, value)
        offsets = (0, _PLAIN, 2 * _PLAIN, 3 * _PLAIN, 4 * _PLAIN, 5 * _PLAIN)
        for x in range(c * _LENGTH, c * _LENGTH + PHASES * count, LANES):
            _spread(out, x, _PLAIN, _load_six(out, x, offsets))


@njit(inline="always")
def _multiply(
    block: np.ndarray, lane: int, weights: np.ndarray, first: int, sizes: Any, zero: Any
) -> None:
    """In each of `block`'s six parts, fill the output rows from the input rows before them."""
    for k in range(6):
        at, start = k * _BLOCK + lane, first + k * CHANNELS * CHANNELS
        for o in range(0, sizes[1], 6):
            sums = six_sums(block, at, sizes[0], weights, start + o, CHANNELS, zero)
            for n in range(6):
                store(block, at + (CHANNELS + o + n) * WIDE, sums[n])


@njit(inline="always")
def _phased(distance: int) -> int:
    return (distance % PHASES) * _STRIDE + distance // PHASES


@njit(cache=True)
def _convolve_rows(
    rows: np.ndarray, weights: np.ndarray, first: int, sizes: tuple[int, int], d: int, start: int,
    stop: int, block: np.ndarray, out: np.ndarray,
) -> None:  # fmt: skip
    """The convolution along x, of `rows` [channel, phase, j], for j from `start` to `stop`.

    A tile starts at every fourth voxel. As the dilation is odd, its outputs fall one in each phase.
    `out` is [channel, output, tile]: shifting them into place here would misalign every store.
    """
    offsets = (_phased(-d), 0, _phased(d), _phased(2 * d), _phased(3 * d), _phased(4 * d))
    leftmost = start - 3 * d // PHASES
    for j in range(leftmost, stop, WIDE):
        lanes = min(WIDE, stop - j)
        for lane in range(0, lanes, LANES):
            for i in range(sizes[0]):
                six = _load_six(rows, i * PHASES * _STRIDE + j + lane, offsets)
                _spread(block, i * WIDE + lane, _BLOCK, six)
        if lanes > WIDE - LANES:
            _multiply(block, 0, weights, first, sizes, full_wide(0.0))
        else:
            for lane in range(0, lanes, LANES):
                _multiply(block, lane, weights, first, sizes, full(0.0))
        for lane in range(0, lanes, LANES):
            for o in range(sizes[1]):
                four = _collect(block, (CHANNELS + o) * WIDE + lane, _BLOCK)
                for k in range(4):
                    store(out, (o * PHASES + k) * _STRIDE + j - leftmost + lane, four[k])


@njit(cache=True)
def _convolve_tile(
    ring: np.ndarray, oldest: int, needed: tuple[int, int], boxes: np.ndarray, dilation: int,
    weights: np.ndarray, sizes: tuple[int, int], rows: np.ndarray, products: np.ndarray,
    tile: np.ndarray, block: np.ndarray,
) -> None:  # fmt: skip
    """From six of `_read_row`'s rows to `tile` [6, y, channel, x], still transformed along z."""
    count = boxes[0, 2, 1] - boxes[0, 2, 0]
    start, stop = boxes[1, 2, 0] - boxes[0, 2, 0], boxes[1, 2, 1] - boxes[0, 2, 0]
    size = 6 * _PLAIN
    offsets = (
        oldest * size, (oldest + 1) % 6 * size, (oldest + 2) % 6 * size,
        (oldest + 3) % 6 * size, (oldest + 4) % 6 * size, (oldest + 5) % 6 * size,
    )  # fmt: skip
    # Only a tile's fourth output depends on its sixth product.
    for a in range(5 + (needed[0] == 4)):
        for c in range(sizes[0]):
            for phase in range(PHASES):
                at, to = a * _PLAIN + c * _LENGTH + phase * count, (c * PHASES + phase) * _STRIDE
                for j in range(0, count, LANES):
                    _spread(rows, to + j, _PHASED, _load_six(ring, at + j, offsets))
        for b in range(5 + (needed[1] == 4)):
            first = (a * 6 + b) * 6 * CHANNELS * CHANNELS
            _convolve_rows(
                rows[b], weights, first, sizes, dilation, start, stop, block, products[b]
            )
        for o in range(sizes[1]):
            for k in range(4):
                shift, phase = divmod(k * dilation, PHASES)
                at = (o * PHASES + k) * _STRIDE + 3 * dilation // PHASES - start - shift
                to = a * 4 * _PLAIN + o * _LENGTH + phase * count
                for j in range(start, stop, LANES):
                    four = _collect(products, at + j, _PHASED)
                    for b in range(4):
                        store(tile, to + b * _PLAIN + j, four[b])


@njit(cache=True)
def _write_tile(
    tile: np.ndarray, targets: np.ndarray, ys: range, boxes: np.ndarray, planes: np.ndarray,
    moments: np.ndarray,
) -> None:  # fmt: skip
    _, height, channels, _, stride = planes.shape
    first, count = boxes[0, 2, 0], boxes[0, 2, 1] - boxes[0, 2, 0]
    size, depth, outputs = height * channels * PHASES * stride, len(targets), moments.shape[1]
    offsets = (
        targets[0] * size, targets[1 % depth] * size, targets[2 % depth] * size,
        targets[3 % depth] * size,
    )  # fmt: skip
    for o in range(outputs):
        total = square = full(0.0)
        for b, y in enumerate(ys):
            for phase in range(PHASES):
                at = b * _PLAIN + o * _LENGTH + phase * count - first
                to = (((y - boxes[3, 1, 0]) * channels + o) * PHASES + phase) * stride
                to -= boxes[3, 2, 0]
                for j in range(boxes[1, 2, 0], boxes[1, 2, 1], LANES):
                    four = _collect(tile, at + j, 4 * _PLAIN)
                    for a in range(4):
                        if a < depth:
                            store(planes, offsets[a] + to + j, four[a])
                            total, square = total + four[a], square + four[a] * four[a]
        store(moments, o * LANES, total)
        store(moments, (outputs + o) * LANES, square)


@njit(cache=True, parallel=True)
def _convolve_slab(
    planes: np.ndarray, surround: np.ndarray, slab: np.ndarray, sources: np.ndarray,
    targets: np.ndarray, tiles: np.ndarray, boxes: np.ndarray, dilation: int, affine: np.ndarray,
    weights: np.ndarray, rings: np.ndarray, rows: np.ndarray, products: np.ndarray,
    tile: np.ndarray, blocks: np.ndarray, moments: np.ndarray,
) -> None:  # fmt: skip
    threads = len(rings)
    for t in prange(threads):
        start, stop = t * len(tiles) // threads, (t + 1) * len(tiles) // threads
        for i in range(np.int64(start), np.int64(stop)):
            y, oldest = tiles[i], 4 * i % 6
            follows = i > start and y == tiles[i - 1] + 4 * dilation
            for k in range(2 if follows else 0, 6):
                row, at = rings[t, (oldest + k) % 6], y + (k - 1) * dilation
                _read_row(planes, surround, slab, sources, at, boxes, affine, row)
            ys = range(y, min(y + 4 * dilation, boxes[1, 1, 1]), dilation)
            _convolve_tile(
                rings[t], oldest, (len(targets), len(ys)), boxes, dilation, weights,
                (affine.shape[1], moments.shape[2]), rows[t], products[t], tile[t], blocks[t],
            )  # fmt: skip
            _write_tile(tile[t], targets, ys, boxes, planes, moments[i])
