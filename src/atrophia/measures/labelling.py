"""A scan's pose and its anatomical labels, from the network or from the user."""

from typing import Any

import numpy as np

from atrophia.anatomy import LARGEST_LABEL, PAIRS, STRUCTURE_OF
from atrophia.errors import ScanError
from atrophia.imaging.conforming import conform
from atrophia.imaging.network.mindsnap import parse_weights
from atrophia.imaging.pose import fit_template, slice_pose
from atrophia.imaging.sampling import transform
from atrophia.imaging.segmentation import clean, segment
from atrophia.io.arrays import Arrays
from atrophia.io.weights import SHA256, load_weights
from atrophia.measures.mni import mni_outline
from atrophia.measures.store import Measure, ScanFiles
from atrophia.volume import Volume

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
        return pose_of(files.image)
    if files.segmentation is None:
        raise ScanError(
            "it is a single slice, which the network cannot label. Pass --segmentations."
        )
    upright_to_world, solid_axes = slice_pose(files.image)
    return {"upright_to_world": upright_to_world, "solid_axes": solid_axes}


def pose_of(scan: Volume) -> dict[str, Any]:
    """`POSE` of a whole head."""
    template = Volume.from_arrays(mni_outline(), "image")
    upright_to_world, template_to_world = fit_template(template, scan)
    return {
        "upright_to_world": upright_to_world,
        "template_to_world": template_to_world,
        "solid_axes": [True] * 3,
    }


def conformed(scan: Volume, pose: Arrays) -> Volume:
    """The network's input."""
    white_matter = transform(pose["template_to_world"], mni_outline()["white_matter"])
    return conform(scan, pose["upright_to_world"], white_matter)


def _raw_labels(files: ScanFiles, pose: Arrays) -> dict[str, Any]:
    if files.segmentation is None:
        network = parse_weights(load_weights())
        labels, weights = segment(network, conformed(files.image, pose)), SHA256
    else:
        labels, weights = files.segmentation.cropped(), ""
        if not _is_aseg(np.unique(labels.data)):
            raise ScanError(
                f"{files.scan.segmentation}: lacks cortex or white matter under FreeSurfer's "
                "numbers (3 and 42, or 1000 and up; 2 and 41). Give an aseg-style segmentation."
            )
    return {"labels": labels.data, "voxel_to_world": labels.voxel_to_world, "weights": weights}


def _labels(files: ScanFiles, raw: Arrays) -> dict[str, Any]:
    labels, stray_share = Volume.from_arrays(raw, "labels"), np.nan
    if raw["weights"]:
        labels, stray_share = clean(labels, files.image)
    return {
        "labels": labels.data,
        "voxel_to_world": labels.voxel_to_world,
        "stray_share": stray_share,
        "weights": raw["weights"],
    }


def _is_aseg(numbers: np.ndarray) -> bool:
    if numbers[0] < 0 or numbers[-1] > LARGEST_LABEL:
        return False
    hemispheres = np.transpose([PAIRS["Cerebral-Cortex"], PAIRS["Cerebral-White-Matter"]])
    return bool(np.isin(hemispheres, STRUCTURE_OF[numbers]).all(axis=1).any())


#: `upright_to_world`; `solid_axes`, which of upright space's axes a single slice spans; and for a
#: whole head, the affine `template_to_world`.
POSE = Measure("pose", 2, _pose)
#: `labels` as the network or the user gave them, and the SHA-256 of the network's `weights` (empty
#: for the user's). It is kept apart so that nothing after it ever runs the network again.
RAW_LABELS = Measure("raw_labels", 2, _raw_labels, (POSE,))
#: `labels` with FreeSurfer's numbers, on a grid of their own in the scan's world; and `weights`.
LABELS = Measure("labels", 2, _labels, (RAW_LABELS,))
