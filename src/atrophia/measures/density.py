"""Grey-matter density in the template's space, with its total preserved."""

from typing import Any

import numpy as np

from atrophia.errors import ScanError
from atrophia.imaging.registration.deformable import register_volumes
from atrophia.io.arrays import Arrays
from atrophia.measures.brain import BRAIN, FRACTION_STEP, cerebral
from atrophia.measures.store import Measure, ScanFiles
from atrophia.measures.template import TEMPLATE
from atrophia.volume import Volume

SPACING_MM = 2


def _density(_: ScanFiles, brain: Arrays, template: Arrays) -> dict[str, Any]:
    fixed, moving = Volume.from_arrays(template, "image"), cerebral(brain, "image")
    if (fixed.grid.solid_axes != moving.grid.solid_axes).any():
        raise ScanError(f"it is {_kind(moving)}, but the template is {_kind(fixed)}.")
    warp = register_volumes(fixed, moving)
    grey = moving.like(cerebral(brain, "grey").data * FRACTION_STEP)
    density = warp.push(grey, fixed.grid.scaled(SPACING_MM))
    inside = template["labels"] > 0
    warped = warp.pull(moving, fixed.grid).data
    return {
        "density": density.data,
        "voxel_to_world": density.voxel_to_world,
        "template_to_upright": warp.affine,
        "template_correlation": np.corrcoef(fixed.data[inside], warped[inside])[0, 1],
        "folded_share": np.mean(warp.jacobian(fixed.grid)[inside] <= 0),
        "kept_share": density.data.sum(dtype=float) * density.grid.voxel_mm3 / grey.data.sum(),
    }


def _kind(volume: Volume) -> str:
    solid = volume.grid.solid_axes
    planes = ("a sagittal slice", "a coronal slice", "an axial slice")
    return "a whole brain" if solid.all() else planes[solid.argmin()]


#: `density` at 2 mm: mm³ of the person's cerebral grey matter in each mm³ of the template.
DENSITY = Measure("density", 1, _density, (BRAIN, TEMPLATE))
