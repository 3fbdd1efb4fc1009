"""A scan's pose and its anatomical labels, from the network or from the user."""

from typing import Any

import numpy as np

from atrophia.anatomy import LARGEST_LABEL, PAIRS, STRUCTURE_OF
from atrophia.errors import ScanError
from atrophia.imaging.network.mindsnap import parse_weights
from atrophia.imaging.pose import find_pose, slice_pose
from atrophia.imaging.segmentation import conform, segment
from atrophia.io.arrays import Arrays
from atrophia.io.weights import load_weights
from atrophia.measures.mni import mni_brain
from atrophia.measures.store import Measure, ScanFiles

_THINNEST_MM = 60


def _pose(files: ScanFiles) -> dict[str, Any]:
    grid = files.image.grid
    if grid.solid_axes.all():
        thinnest_mm = (grid.spacing_mm * grid.shape).min()
        if thinnest_mm < _THINNEST_MM:
            raise ScanError(
                f"it covers only {thinnest_mm:.3g} mm along one axis. Give a whole brain or a "
                "single slice, and check the voxel size in its header."
            )
        return {"upright_to_world": find_pose(mni_brain(), files.image), "solid_axes": [True] * 3}
    if files.segmentation is None:
        raise ScanError(
            "it is a single slice, which the network cannot label. Pass --segmentations."
        )
    upright_to_world, solid_axes = slice_pose(files.image)
    return {"upright_to_world": upright_to_world, "solid_axes": solid_axes}


def _labels(files: ScanFiles, pose: Arrays) -> dict[str, Any]:
    if files.segmentation is None:
        network = parse_weights(load_weights())
        found = segment(network, conform(files.image, pose["upright_to_world"]))
        labels, stray_share = found.labels, found.stray_share
    else:
        labels, stray_share = files.segmentation.cropped(), np.nan
        if not _is_aseg(np.unique(labels.data)):
            raise ScanError(
                f"{files.scan.segmentation}: lacks cortex or white matter under FreeSurfer's "
                "numbers (3 and 42, or 1000 and up; 2 and 41). Give an aseg-style segmentation."
            )
    return {
        "labels": labels.data,
        "voxel_to_world": labels.voxel_to_world,
        "stray_share": stray_share,
    }


def _is_aseg(numbers: np.ndarray) -> bool:
    if numbers[0] < 0 or numbers[-1] > LARGEST_LABEL:
        return False
    hemispheres = np.transpose([PAIRS["Cerebral-Cortex"], PAIRS["Cerebral-White-Matter"]])
    return bool(np.isin(hemispheres, STRUCTURE_OF[numbers]).all(axis=1).any())


#: `upright_to_world`; `solid_axes`, which of upright space's axes a single slice spans.
POSE = Measure("pose", 1, _pose)
#: `labels` with FreeSurfer's numbers, on a grid of their own in the scan's world.
LABELS = Measure("labels", 1, _labels, (POSE,))
