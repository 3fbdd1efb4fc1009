"""The upright brain at 1 mm: corrected intensities, masks, tissue fractions and head size."""

from functools import partial
from operator import call
from typing import Any

import numpy as np

from atrophia.anatomy import TISSUE_OF
from atrophia.errors import ScanError
from atrophia.imaging.bias import correct_bias
from atrophia.imaging.morphology import erode
from atrophia.imaging.sampling import cubic, majority, resample, shrink, transform
from atrophia.imaging.threads import map_threads
from atrophia.imaging.tissue import (
    WHITE,
    among,
    cerebrum_mask,
    intracranial_mask,
    tissue_fractions,
    tissue_intensities,
)
from atrophia.io.arrays import Arrays
from atrophia.measures.labelling import LABELS, POSE
from atrophia.measures.store import Measure, ScanFiles
from atrophia.volume import Grid, Volume

#: Fractions are stored as bytes, in these steps.
FRACTION_STEP = 1 / 255
#: The corrected image is stored as bytes, with white matter at this value.
WHITE_LEVEL = 180
_MARGIN_MM = 8
_FARTHEST_MM = 140


def _brain(files: ScanFiles, pose: Arrays, labelled: Arrays) -> dict[str, Any]:
    labels = Volume.from_arrays(labelled, "labels")
    upright = _grid_around(labels, pose)
    grid = Grid(upright.shape, pose["upright_to_world"] @ upright.voxel_to_world)
    labels = resample(labels, grid, majority)
    tissues = TISSUE_OF[labels.data]
    steps = (
        partial(_corrected, files.image, grid, tissues),
        partial(intracranial_mask, tissues),
        partial(cerebrum_mask, tissues),
    )
    (corrected, levels, grey, white), intracranial, cerebrum = map_threads(call, steps)
    return {
        "voxel_to_world": upright.voxel_to_world,
        "upright_to_world": pose["upright_to_world"],
        "image": _as_bytes(corrected * intracranial * (WHITE_LEVEL / levels.white)),
        "labels": labels.data,
        "grey": _as_bytes(grey / FRACTION_STEP),
        "white": _as_bytes(white / FRACTION_STEP),
        "intracranial": intracranial,
        "cerebrum": cerebrum,
        "contrast_to_noise": (levels.white - levels.grey) / max(levels.noise, 1e-3 * levels.white),
    }


def _corrected(scan: Volume, grid: Grid, tissues: np.ndarray) -> Any:
    """The image without its shading, its tissues' intensities, and its grey and white shares."""
    scan = scan.contiguous()
    floor = np.percentile(scan.data[::3, ::3, ::3], 1)  # not the least: resampling rings
    image = resample(shrink(scan.like(scan.data - floor), 1), grid, cubic)
    tissue_intensities(image.data, tissues)  # refuses another contrast before the fit meets it
    corrected = correct_bias(image, erode(among(tissues, WHITE), 1)).data
    levels = tissue_intensities(corrected, tissues)
    return corrected, levels, *tissue_fractions(corrected, tissues, levels)


def _grid_around(labels: Volume, pose: Arrays) -> Grid:
    """Whole millimetres of upright space, so that the network's labels need no interpolation."""
    to_upright = np.linalg.inv(pose["upright_to_world"]) @ labels.voxel_to_world
    points = transform(to_upright, np.array(np.nonzero(labels.data), np.float32))
    solid = pose["solid_axes"]
    low, high = points.min(axis=1), points.max(axis=1)
    if (np.maximum(-low, high) > np.where(solid, _FARTHEST_MM, 1)).any():
        raise ScanError(
            "its labels lie where no brain was found. Is it a T1-weighted scan of a head and, "
            "if you gave a segmentation, were both saved in one space?"
        )
    start = (np.rint(low).astype(int) - _MARGIN_MM) * solid
    stop = (np.rint(high).astype(int) + _MARGIN_MM) * solid + 1
    return Grid((1, 1, 1), np.eye(4)).window(start, stop)


def _as_bytes(values: np.ndarray) -> np.ndarray:
    return np.rint(np.clip(values, 0, 255)).astype(np.uint8)


def cerebral(brain: Arrays, name: str) -> Volume:
    """One of `BRAIN`'s arrays, without the cerebellum and brain stem."""
    return Volume(brain[name] * brain["cerebrum"], brain["voxel_to_world"])


#: Arrays on one grid in upright space, where `voxel_to_world` leads. Nothing outside the skull.
BRAIN = Measure("brain", 2, _brain, (POSE, LABELS))
