"""Grey-matter density in the template's space, with its total preserved."""

from typing import Any

import numpy as np

from atrophia.errors import ScanError
from atrophia.imaging.registration.deformable import register_volumes
from atrophia.imaging.sampling import shrink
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
    warp = register_volumes(fixed, moving, "accurate")
    grey = cerebral(brain, "grey")
    jacobian = warp.jacobian(fixed.grid)
    carried = warp.pull(grey, fixed.grid).data * np.maximum(jacobian, 0) * np.float32(FRACTION_STEP)
    density = shrink(fixed.like(carried), SPACING_MM)
    inside = template["labels"] > 0
    warped = warp.pull(moving, fixed.grid).data
    return {
        "density": density.data,
        "voxel_to_world": density.voxel_to_world,
        "template_correlation": np.corrcoef(fixed.data[inside], warped[inside])[0, 1],
        "folded_share": np.mean(jacobian[inside] <= 0),
        "kept_share": carried.sum(dtype=float) / (grey.data.sum() * FRACTION_STEP),
    }


def _kind(volume: Volume) -> str:
    solid = volume.grid.solid_axes
    planes = ("a sagittal slice", "a coronal slice", "an axial slice")
    return "a whole brain" if solid.all() else planes[solid.argmin()]


#: `density` at 2 mm: mm³ of the person's cerebral grey matter in each mm³ of the template.
DENSITY = Measure("density", 1, _density, (BRAIN, TEMPLATE))
