"""Grey-matter density in 4 mm voxels, from a T1 scan or from SPM's or CAT12's map.

It comes at two scales on one grid: smoothed, and only averaged within each voxel.
"""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy import ndimage

from atrophia.anatomy import HEAD_SIZE, TISSUE_OF, TYPICAL_HEAD_MM3
from atrophia.errors import ScanError
from atrophia.imaging.sampling import resample, shrink
from atrophia.imaging.tissue import GREY, among
from atrophia.io.arrays import Arrays
from atrophia.io.layouts import MAP_PREFIX
from atrophia.measures.blocks import Block, Parts, parts_by_number
from atrophia.measures.density import DENSITY
from atrophia.measures.references import TEMPLATE
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.store import Measure, Reference, References, ScanFiles
from atrophia.measures.template import nearest_regions
from atrophia.volume import Grid, Volume

FWHM_MM = 8  # the custom of voxel-based morphometry
VOXEL_MM = 4  # enough samples for that smoothing
#: The reference that holds the `shape` and `voxel_to_world` of a study's maps.
MAP_GRID = "map_grid"
#: The blocks' names, and their scales in words.
SCALES = {"voxels": f"smoothed by {FWHM_MM} mm", "fine_voxels": "unsmoothed"}
_LEAST_GREY = 0.1


def smoothed(volume: Volume) -> Volume:
    sigma = FWHM_MM / np.sqrt(8 * np.log(2)) / volume.grid.spacing_mm * volume.grid.solid_axes
    return volume.like(ndimage.gaussian_filter(volume.data, sigma))


def smooth_over_head_size(density: Volume, regions: Arrays) -> Volume:
    """Smoothed density, as it would be in a head of typical size."""
    return _over_head_size(smoothed(density), regions)


def voxel_grid(references: References) -> Grid:
    """The grid that the blocks' columns index."""
    if MAP_GRID in references:
        return _coarse_map_grid(references[MAP_GRID].arrays)
    return _template_grey(references[TEMPLATE].arrays).grid


def voxel_columns(references: References) -> np.ndarray:
    """Each column's flat index in that grid."""
    if MAP_GRID in references:
        return references[MAP_GRID].arrays["columns"]
    return _grey_columns(references[TEMPLATE].arrays)


def map_grid(grid: Grid, template: Reference) -> Reference:
    """Maps in MNI space are cut to the template's grey matter. Others are kept whole."""
    coarse = grid.scaled(np.maximum(VOXEL_MM / grid.spacing_mm, 1))
    grey = _template_grey(template.arrays)
    inside = resample(grey, coarse).data
    in_mni = inside.sum() * coarse.voxel_mm3 > 0.9 * grey.data.sum() * grey.grid.voxel_mm3
    columns = np.flatnonzero(inside > (_LEAST_GREY if in_mni else -1)).astype(np.int32)
    return Reference.of(shape=grid.shape, voxel_to_world=grid.voxel_to_world, columns=columns)


def _over_head_size(density: Volume, regions: Arrays) -> Volume:
    return density.like(density.data * np.float32(TYPICAL_HEAD_MM3 / named(regions)[HEAD_SIZE]))


def _voxels(
    smooth: bool, _: ScanFiles, density: Arrays, regions: Arrays, template: Arrays
) -> dict[str, Any]:
    volume = Volume.from_arrays(density, "density")
    volume = shrink(_over_head_size(smoothed(volume) if smooth else volume, regions), VOXEL_MM)
    columns = _grey_columns(template)
    return {"columns": columns, "values": volume.data.ravel()[columns]}


def _map_voxels(smooth: bool, files: ScanFiles, grid: Arrays) -> dict[str, Any]:
    volume, prefix = files.image, MAP_PREFIX.match(files.scan.image.name)
    if not (prefix and prefix[1]):  # the name says whether it is smoothed already
        volume = smoothed(volume) if smooth else shrink(volume, VOXEL_MM)
    values = resample(volume, _coarse_map_grid(grid)).data.ravel()[grid["columns"]]
    if not values.max() > 0:
        raise ScanError(f"{files.scan.image}: the map holds no grey matter.")
    return {"columns": grid["columns"], "values": values}


def _template_grey(template: Arrays) -> Volume:
    grey = among(TISSUE_OF[template["labels"]], GREY)
    return shrink(Volume(grey, template["voxel_to_world"]), VOXEL_MM)


def _grey_columns(template: Arrays) -> np.ndarray:
    return np.flatnonzero(_template_grey(template).data > _LEAST_GREY).astype(np.int32)


def _coarse_map_grid(arrays: Arrays) -> Grid:
    grid = Grid(tuple(arrays["shape"].tolist()), arrays["voxel_to_world"])
    return grid.scaled(np.maximum(VOXEL_MM / grid.spacing_mm, 1))


def _to_volume(columns: np.ndarray, weights: np.ndarray, references: References) -> Volume:
    grid = voxel_grid(references)
    data = np.zeros(grid.shape, np.float32)
    data.ravel()[columns] = weights
    template = Volume.from_arrays(references[TEMPLATE].arrays, "image")
    return resample(Volume(data, grid.voxel_to_world), template.grid)


def _parts(columns: np.ndarray, references: References) -> Parts:
    regions = nearest_regions(references[TEMPLATE].arrays, voxel_grid(references))
    return parts_by_number(regions.ravel()[columns])


def _blocks(
    title: str, prefix: str, compute: Callable[..., dict[str, Any]], *needs: Measure | str
) -> Iterator[Block]:
    for name, scale in SCALES.items():
        measure = Measure(prefix + name, 1, partial(compute, name == "voxels"), needs)
        described = f"{title}, {scale}, in {VOXEL_MM} mm voxels"
        yield Block(name, described, measure, to_volume=_to_volume, parts=_parts)


VOXELS, FINE_VOXELS = _blocks(
    "grey-matter density over head size", "", _voxels, DENSITY, REGIONS, TEMPLATE
)
MAP_VOXELS, FINE_MAP_VOXELS = _blocks(
    "the supplied grey-matter maps", "map_", _map_voxels, MAP_GRID
)
