"""Blocks of features: what a method gets of each scan, and where on the brain each column lies."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import ndimage

from atrophia.anatomy import HEAD_SIZE, LARGEST_LABEL, PARCELS, STRUCTURE_OF, STRUCTURES, TISSUE_OF
from atrophia.imaging.sampling import resample, shrink
from atrophia.imaging.tissue import GREY, among
from atrophia.io.arrays import Arrays
from atrophia.measures.density import DENSITY
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.store import Measure, References, ScanFiles
from atrophia.measures.template import TEMPLATE
from atrophia.volume import Volume

FWHM_MM = 8  # the custom of voxel-based morphometry
VOXEL_MM = 4  # enough samples for that smoothing
_LEAST_GREY = 0.1
_ABSENT = 1e-5  # of the head, about 15 mm³: keeps the logarithm of a missing region finite
_TYPICAL_HEAD_MM3 = 1.5e6
_REGION_NUMBERS = {name: number for number, name in (STRUCTURES | PARCELS).items()}


@dataclass(frozen=True)
class Block:
    """`measure` gives a scan's `columns` and `values`.

    `paint(columns, weights, references)` lays a weight for each column on the template's grid.
    """

    measure: Measure
    title: str
    paint: Callable[[np.ndarray, np.ndarray, References], Volume]

    @property
    def name(self) -> str:
        return self.measure.name


def _log_volumes(_: ScanFiles, regions: Arrays) -> dict[str, Any]:
    volumes = named(regions)
    columns = [name for name in volumes if name in _REGION_NUMBERS]
    shares = np.array([volumes[name] for name in columns]) / volumes[HEAD_SIZE]
    return {"columns": columns, "values": np.log(shares + _ABSENT)}


def _paint_regions(columns: np.ndarray, weights: np.ndarray, references: References) -> Volume:
    template = references[TEMPLATE].arrays
    by_number = np.zeros(LARGEST_LABEL + 1, np.float32)
    numbers = [_REGION_NUMBERS[name] for name in columns]
    by_number[numbers] = weights
    painted = by_number[STRUCTURE_OF]
    painted[numbers] = weights  # a parcel's own weight, rather than the whole cortex's
    return Volume(painted[template["labels"]], template["voxel_to_world"])


def smoothed(volume: Volume) -> Volume:
    sigma = FWHM_MM / np.sqrt(8 * np.log(2)) / volume.grid.spacing_mm * volume.grid.solid_axes
    return volume.like(ndimage.gaussian_filter(volume.data, sigma))


def smooth_over_head_size(density: Volume, regions: Arrays) -> Volume:
    """Smoothed density, as it would be in a head of typical size."""
    scale = np.float32(_TYPICAL_HEAD_MM3 / named(regions)[HEAD_SIZE])
    return density.like(smoothed(density).data * scale)


def _voxels(_: ScanFiles, density: Arrays, regions: Arrays, template: Arrays) -> dict[str, Any]:
    smooth = shrink(
        smooth_over_head_size(Volume.from_arrays(density, "density"), regions), VOXEL_MM
    )
    columns = np.flatnonzero(_template_grey(template).data > _LEAST_GREY)
    return {"columns": columns.astype(np.int32), "values": smooth.data.ravel()[columns]}


def _paint_voxels(columns: np.ndarray, weights: np.ndarray, references: References) -> Volume:
    template = references[TEMPLATE].arrays
    coarse = _template_grey(template)
    painted = np.zeros(coarse.data.shape, np.float32)
    painted.ravel()[columns] = weights
    return resample(coarse.like(painted), Volume.from_arrays(template, "image").grid)


def _template_grey(template: Arrays) -> Volume:
    grey = among(TISSUE_OF[template["labels"]], GREY)
    return shrink(Volume(grey, template["voxel_to_world"]), VOXEL_MM)


LOG_VOLUMES = Block(
    Measure("log_volumes", 1, _log_volumes, (REGIONS,)),
    "log regional volumes over head size",
    _paint_regions,
)
VOXELS = Block(
    Measure("voxels", 1, _voxels, (DENSITY, REGIONS, TEMPLATE)),
    f"grey-matter density over head size, smoothed by {FWHM_MM} mm, in {VOXEL_MM} mm voxels",
    _paint_voxels,
)
