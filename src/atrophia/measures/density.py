"""Grey-matter density in the template's space, with its total preserved."""

from typing import Any

import numpy as np

from atrophia.errors import ScanError
from atrophia.imaging.registration.deformable import register_volumes
from atrophia.imaging.registration.deformation import Deformation
from atrophia.io.arrays import Arrays
from atrophia.measures.brain import BRAIN, FRACTION_STEP, cerebral
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import Measure, ScanFiles
from atrophia.volume import Grid, Volume, zoom

SPACING_MM = 2


def carry_grey(brain: Arrays, fixed: Volume) -> tuple[Volume, Deformation]:
    """Register a `BRAIN` to a template or an atlas: its grey-matter density there, and the warp."""
    warp = _register(brain, fixed)
    return _push_grey(brain, warp, fixed), warp


def _register(brain: Arrays, fixed: Volume) -> Deformation:
    moving = cerebral(brain, "image")
    if (fixed.grid.solid_axes != moving.grid.solid_axes).any():
        raise ScanError(f"it is {_kind(moving)}, but the template is {_kind(fixed)}.")
    return register_volumes(fixed, moving)


def _push_grey(brain: Arrays, warp: Deformation, fixed: Volume) -> Volume:
    grey = cerebral(brain, "grey")
    return warp.push(
        grey.like(grey.data * np.float32(FRACTION_STEP)), fixed.grid.scaled(SPACING_MM)
    )


def _warp(_: ScanFiles, brain: Arrays, template: Arrays) -> dict[str, Any]:
    return vars(_register(brain, Volume.from_arrays(template, "image")))


def _density(_: ScanFiles, brain: Arrays, template: Arrays, warped_by: Arrays) -> dict[str, Any]:
    fixed, warp = Volume.from_arrays(template, "image"), Deformation(**warped_by)
    density = _push_grey(brain, warp, fixed)
    grey_mm3 = cerebral(brain, "grey").data.sum() * FRACTION_STEP
    # Every second voxel is enough for the checks, as the warp is no finer.
    grid = Grid(fixed.data[::2, ::2, ::2].shape, fixed.voxel_to_world @ zoom(2))
    inside = template["labels"][::2, ::2, ::2] > 0
    warped = warp.pull(cerebral(brain, "image"), grid).data
    return {
        "density": density.data,
        "voxel_to_world": density.voxel_to_world,
        "template_to_upright": warp.affine,
        "template_correlation": np.corrcoef(fixed.data[::2, ::2, ::2][inside], warped[inside])[
            0, 1
        ],
        "folded_share": np.mean(warp.jacobian(grid)[inside] <= 0),
        "kept_share": density.data.sum(dtype=float) * density.grid.voxel_mm3 / grey_mm3,
    }


def _kind(volume: Volume) -> str:
    solid = volume.grid.solid_axes
    planes = ("a sagittal slice", "a coronal slice", "an axial slice")
    return "a whole brain" if solid.all() else planes[solid.argmin()]


#: The fields of the `Deformation` from the template to `BRAIN`.
WARP = Measure("warp", 1, _warp, (BRAIN, TEMPLATE), stored=False)
#: `density` at 2 mm: mm³ of the person's cerebral grey matter in each mm³ of the template.
DENSITY = Measure("density", 2, _density, (BRAIN, TEMPLATE, WARP))
