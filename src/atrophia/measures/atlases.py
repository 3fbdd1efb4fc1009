"""People who serve as atlases, and everyone's grey-matter density in each atlas's space."""

from functools import partial
from typing import Any

import numpy as np

from atrophia.imaging.registration.deformable import register_volumes
from atrophia.imaging.sampling import linear, resample, shrink
from atrophia.io.arrays import Arrays
from atrophia.measures.blocks import Block, Parts, parts_by_number
from atrophia.measures.brain import BRAIN, FRACTION_STEP, cerebral
from atrophia.measures.density import DENSITY, SPACING_MM, carry_grey
from atrophia.measures.references import TEMPLATE
from atrophia.measures.regions import REGIONS
from atrophia.measures.store import Measure, References, ScanFiles
from atrophia.measures.template import nearest_regions
from atrophia.measures.voxels import smooth_over_head_size, smoothed
from atrophia.volume import Volume

_LEAST_GREY = 0.2


def _on_template(name: str, brain: Arrays, density: Arrays, template: Arrays) -> Volume:
    """One of the cerebrum's arrays, affinely aligned with the template and on its grid."""
    volume = cerebral(brain, name)
    aligned = Volume(
        volume.data, np.linalg.inv(density["template_to_upright"]) @ volume.voxel_to_world
    )
    return resample(aligned, Volume.from_arrays(template, "image").grid)


def _thumbnail(_: ScanFiles, *needs: Arrays) -> dict[str, Any]:
    image = _on_template("image", *needs)
    spacing_mm = 4 if image.grid.solid_axes.all() else 2
    inside = shrink(image.like(needs[-1]["labels"] > 0), spacing_mm).data > 0
    return {"values": np.rint(shrink(image, spacing_mm).data[inside]).astype(np.uint8)}


def _as_atlas(_: ScanFiles, *needs: Arrays) -> dict[str, Any]:
    image, template = _on_template("image", *needs), Volume.from_arrays(needs[-1], "image")
    grey = shrink(_on_template("grey", *needs), SPACING_MM)
    warp = register_volumes(template, image, affine=False)
    return {
        "image": np.rint(image.data).astype(np.uint8),
        "voxel_to_world": image.voxel_to_world,
        "grey": grey.data * FRACTION_STEP > _LEAST_GREY,
        "from_template": warp.positions(grey.grid, grey.grid.world_to_voxel).astype(np.float16),
    }


def _atlas_density(_: ScanFiles, brain: Arrays, regions: Arrays, atlas: Arrays) -> dict[str, Any]:
    density, _warp = carry_grey(brain, Volume.from_arrays(atlas, "image"))
    columns = np.flatnonzero(atlas["grey"]).astype(np.int32)
    return {
        "columns": columns,
        "values": smooth_over_head_size(density, regions).data.ravel()[columns],
    }


def _to_volume(
    name: str, columns: np.ndarray, weights: np.ndarray, references: References
) -> Volume:
    atlas = references[name].arrays
    in_atlas = np.zeros(atlas["grey"].shape, np.float32)
    in_atlas.ravel()[columns] = weights
    grid = Volume.from_arrays(atlas, "image").grid
    moved = Volume(linear(in_atlas, atlas["from_template"]), grid.scaled(SPACING_MM).voxel_to_world)
    # A region is a few voxels of smoothed density, so this is the tissue that it draws on.
    return resample(smoothed(moved), grid)


def _parts(name: str, columns: np.ndarray, references: References) -> Parts:
    atlas = references[name].arrays
    grid = Volume.from_arrays(atlas, "image").grid.scaled(SPACING_MM)
    places = np.rint(atlas["from_template"].reshape(3, -1)).astype(int)
    carried = np.zeros(grid.shape, np.int16)
    regions = nearest_regions(references[TEMPLATE].arrays, grid)
    carried.ravel()[np.ravel_multi_index(tuple(places), grid.shape, mode="clip")] = regions.ravel()
    return parts_by_number(np.where(carried > 0, carried, regions).ravel()[columns])


def atlas_name(index: int) -> str:
    """The name of a reference, and of the block of densities in its space."""
    return f"atlas{index + 1}"


def atlas_block(index: int) -> Block:
    name = atlas_name(index)
    measure = Measure(name, 1, _atlas_density, (BRAIN, REGIONS, name))
    title = "watershed regions of grey-matter density in the atlases' spaces"
    return Block(
        name, title, measure, to_volume=partial(_to_volume, name), parts=partial(_parts, name)
    )


#: The affinely aligned cerebrum in a few thousand bytes, to compare people by.
THUMBNAIL = Measure("thumbnail", 1, _thumbnail, (BRAIN, DENSITY, TEMPLATE))
#: What a reference holds of an atlas: its `image` on the template's grid, its `grey` mask at 2 mm,
#: and `from_template`, where each 2 mm voxel of the template lies in that mask.
AS_ATLAS = Measure("as_atlas", 1, _as_atlas, (BRAIN, DENSITY, TEMPLATE))
