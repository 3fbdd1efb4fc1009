"""A map on slices of the template's whole brain, with its strongest regions ranked beneath."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np
from scipy import ndimage

from atrophia.imaging.pictures import SIDES, cut
from atrophia.io.arrays import Arrays
from atrophia.measures import mni
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import Reference, References, shared
from atrophia.measures.table_blocks import regions_to_volume
from atrophia.report.colours import Scale
from atrophia.report.figures import COLUMN_MM, PAGE_MM, PALETTE, Figure, shortened
from atrophia.volume import Volume, bounds

if TYPE_CHECKING:
    from atrophia.report.canvas import Canvas

#: Axis and position in MNI152: through the hippocampus three ways, then the fourth ventricle and
#: cerebellum, the deep nuclei, and the vertex.
_CUTS_MM = ((1, -16), (0, -26), (2, -18), (0, 3), (2, 10), (2, 44))
_MARGIN_MM = 3
_FAINTEST = 0.2  # of the full colour
_STRIP_MM, _SLICE_MM, _BAR_MM, _RANK_MM = 33, 60, 15, 3.8
#: RGB values, the axis that they cut, and where.
Panel = tuple[np.ndarray, int, str]


def whole_brain(references: References) -> Reference:
    """Scans are registered to MNI152's cerebrum, but a picture needs the cerebellum too."""
    template = references[TEMPLATE]
    return _whole_mni() if template.arrays["space"] == mni.SPACE else template


def regions_on_brain(values: Mapping[str, float], references: References) -> Volume:
    names, numbers = np.array(list(values)), np.array(list(values.values()))
    return regions_to_volume(names, numbers, {TEMPLATE: whole_brain(references)})


def panels(
    values: Volume,
    references: References,
    scale: Scale,
    solid: bool = False,
) -> list[Panel]:
    """Weak values fade into the anatomy or, if `solid`, all but zero have their full colour."""
    brain = whole_brain(references).arrays
    image, to_world = brain["image"], brain["voxel_to_world"]
    cuts = [(a, round(mm - to_world[a, 3]), f"{'xyz'[a]} = {mm} mm") for a, mm in _CUTS_MM]
    if 1 in image.shape:
        cuts = [(int(np.argmin(image.shape)), 0, "")]
    to_values, found = np.linalg.solve(values.voxel_to_world, to_world), []
    for axis, index, caption in cuts:
        shape, start = np.where(np.arange(3) == axis, 1, image.shape), np.eye(4)
        start[axis, 3] = index
        plane = ndimage.affine_transform(
            values.data, to_values @ start, 0, tuple(shape), order=0, mode="grid-constant"
        )
        plane = cut(plane, axis, 0)
        strength = np.abs(plane) / scale.limits[1]
        opacity = plane != 0 if solid else ((strength - _FAINTEST) / (1 - _FAINTEST)).clip(0, 1)
        colours = scale.colours(plane if solid else np.sign(plane) * scale.limits[1])
        opacity = opacity[..., None] ** 0.6
        grey = cut(image, axis, index)
        inside = ndimage.gaussian_filter(1.0 * ndimage.binary_fill_holes(grey > 0), 0.6)
        grey = (grey * inside + 255 * (1 - inside))[..., None]
        pixels = grey + opacity * (colours - grey)
        found.append((pixels.clip(0, 255).astype(np.uint8), axis, caption.replace("-", "−")))
    return found


def slice_figure(
    name: str,
    caption: str,
    make_panels: Callable[[], list[Panel]] | None,
    scale: Scale,
    references: References,
    ranked: Sequence[tuple[str, float]] = (),
) -> Figure:
    """`ranked` holds names, and values from −1 to 1."""
    single = 1 in references[TEMPLATE].arrays["image"].shape
    narrow = single or make_panels is None
    width, columns = (COLUMN_MM, 1) if narrow else (PAGE_MM, 2)
    picture_mm = 0 if make_panels is None else _SLICE_MM if single else _STRIP_MM
    lines = -(-len(ranked) // columns)

    def draw(canvas: "Canvas") -> None:
        if make_panels:
            draw_panels(canvas, make_panels(), width, picture_mm)
        scale.draw(canvas.axes_at(width / 2 - 25, picture_mm + 7, 50, 2))
        for n in range(columns if ranked else 0):
            part, right = ranked[n * lines : (n + 1) * lines], (n + 1) * width / columns
            axes = canvas.axes_at(right - 36, picture_mm + _BAR_MM, 22, lines * _RANK_MM)
            colours = [PALETTE[int(value > 0)] for _, value in part]
            axes.barh(range(len(part)), [abs(value) for _, value in part], 0.6, color=colours)
            axes.set(xlim=(0, 1), ylim=(lines - 0.5, -0.5))
            axes.set_axis_off()
            for line, (region, value) in enumerate(part):
                top = picture_mm + _BAR_MM + (line + 0.5) * _RANK_MM
                canvas.text_at(right - 38, top, shortened(region), ha="right")
                canvas.text_at(right - 5, top, f"{value:+.2f}".replace("-", "−"), ha="right")

    return Figure(name, caption, draw, (width, picture_mm + _BAR_MM + lines * _RANK_MM + 1))


def draw_panels(canvas: "Canvas", found: Sequence[Panel], width: float, height: float) -> None:
    """In a row from the top, each with its sides named."""
    rows = max(len(pixels) for pixels, _, _ in found)
    padded = [
        np.pad(
            p,
            [((rows - len(p)) // 2, (rows - len(p) + 1) // 2), (0, 0), (0, 0)],
            constant_values=255,
        )
        for p, _, _ in found
    ]
    strip = np.hstack(padded)
    mm_a_pixel = min(width / strip.shape[1], (height - 2) / rows)
    left = (width - mm_a_pixel * strip.shape[1]) / 2
    canvas.picture_at(left, 0, mm_a_pixel * strip.shape[1], strip)
    for pixels, axis, caption in found:
        across = mm_a_pixel * pixels.shape[1]
        for place, text in ((0.1, SIDES[axis][0]), (0.5, caption), (0.9, SIDES[axis][1])):
            canvas.text_at(left + place * across, mm_a_pixel * rows + 1.5, text)
        left += across


@cache
def _whole_mni() -> Reference:
    return Reference(shared("whole_brain", mni.VERSION, _whole_mni_arrays), mni.VERSION, ())


def _whole_mni_arrays() -> Arrays:
    brain, labels = mni.mni_brain(), mni.mni_labels()
    start, stop = bounds(brain.data > 0)
    start = (start - _MARGIN_MM).clip(0)
    window = tuple(map(slice, start, stop + _MARGIN_MM))
    to_world = brain.voxel_to_world.copy()
    to_world[:3, 3] += start
    return {
        "image": (brain.data[window] * 255).astype(np.uint8, order="C"),
        "labels": np.ascontiguousarray(labels.data[window]),
        "voxel_to_world": to_world,
    }
