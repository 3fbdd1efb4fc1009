"""Grey-matter density in the template's space, with its total preserved."""

from typing import Any

import numpy as np

from atrophia.errors import ScanError
from atrophia.imaging.registration.deformable import register_volumes
from atrophia.imaging.registration.deformation import Deformation
from atrophia.io.arrays import Arrays
from atrophia.measures.brain import BRAIN, FRACTION_STEP, cerebral
from atrophia.measures.store import Measure, ScanFiles
from atrophia.measures.template import TEMPLATE
from atrophia.volume import Volume

SPACING_MM = 2


def carry_grey(brain: Arrays, fixed: Volume) -> tuple[Volume, Deformation]:
    """Register a `BRAIN` to a template or an atlas: its grey-matter density there, and the warp."""
    moving = cerebral(brain, "image")
    if (fixed.grid.solid_axes != moving.grid.solid_axes).any():
        raise ScanError(f"it is {_kind(moving)}, but the template is {_kind(fixed)}.")
    warp = register_volumes(fixed, moving)
    grey = moving.like(cerebral(brain, "grey").data * np.float32(FRACTION_STEP))
    return warp.push(grey, fixed.grid.scaled(SPACING_MM)), warp


def _density(_: ScanFiles, brain: Arrays, template: Arrays) -> dict[str, Any]:
    fixed = Volume.from_arrays(template, "image")
    density, warp = carry_grey(brain, fixed)
    grey_mm3 = cerebral(brain, "grey").data.sum() * FRACTION_STEP
    inside = template["labels"] > 0
    warped = warp.pull(cerebral(brain, "image"), fixed.grid).data
    return {
        "density": density.data,
        "voxel_to_world": density.voxel_to_world,
        "template_to_upright": warp.affine,
        "template_correlation": np.corrcoef(fixed.data[inside], warped[inside])[0, 1],
        "folded_share": np.mean(warp.jacobian(fixed.grid)[inside] <= 0),
        "kept_share": density.data.sum(dtype=float) * density.grid.voxel_mm3 / grey_mm3,
    }


def _kind(volume: Volume) -> str:
    solid = volume.grid.solid_axes
    planes = ("a sagittal slice", "a coronal slice", "an axial slice")
    return "a whole brain" if solid.all() else planes[solid.argmin()]


#: `density` at 2 mm: mm³ of the person's cerebral grey matter in each mm³ of the template.
DENSITY = Measure("density", 1, _density, (BRAIN, TEMPLATE))
