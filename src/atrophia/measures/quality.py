"""The values of a processed scan that `checks` sets limits for."""

from typing import Any

import numpy as np

from atrophia.anatomy import PAIRS, STRUCTURE_OF, TISSUE_OF, Tissue
from atrophia.imaging.artefacts import edge_width_mm, exposed_area_mm2, ghosting
from atrophia.imaging.morphology import erode
from atrophia.imaging.sampling import linear, shrink, transform
from atrophia.imaging.tissue import among
from atrophia.io.arrays import Arrays
from atrophia.measures.brain import BRAIN, WHITE_LEVEL
from atrophia.measures.density import DENSITY
from atrophia.measures.labelling import LABELS
from atrophia.measures.store import Measure, ScanFiles
from atrophia.volume import Volume

_HEMISPHERE = ("Cerebral-Cortex", "Cerebral-White-Matter")
_ALWAYS_THERE = (*_HEMISPHERE, "Hippocampus", "Thalamus", "Putamen", "Lateral-Ventricle")


def _anatomy_checks(files: ScanFiles, labelled: Arrays, brain: Arrays) -> dict[str, Any]:
    voxels = np.array(np.nonzero(brain["labels"]))
    labels = brain["labels"][tuple(voxels)]
    structures = STRUCTURE_OF[labels]
    counts = np.bincount(structures, minlength=256)
    sides = {name: counts[list(pair)] for name, pair in PAIRS.items()}
    hemispheres = sum(sides[name] for name in _HEMISPHERE)
    values: dict[str, Any] = {
        "contrast_to_noise": brain["contrast_to_noise"],
        "stray_percent": 100 * labelled["stray_share"],
    }
    if brain["labels"].shape[0] > 1:  # not a sagittal slice
        values["asymmetry_percent"] = _asymmetry(hemispheres)
        left, right = (voxels[0, structures == number] for number in PAIRS[_HEMISPHERE[0]])
        if left.size and right.size:
            values["left_to_right_mm"] = right.mean() - left.mean()
    if min(brain["labels"].shape) > 1:
        values |= {
            "brain_ml": len(labels) / 1000,
            "missing_regions": sum(np.count_nonzero(sides[name] == 0) for name in _ALWAYS_THERE),
            "hippocampal_asymmetry_percent": _asymmetry(sides["Hippocampus"]),
        }
        values |= _image_checks(files.image.contiguous(), brain)
    return {"columns": list(values), "values": np.array(list(values.values()), float)}


def _image_checks(scan: Volume, brain: Arrays) -> dict[str, float]:
    image, tissues = brain["image"], TISSUE_OF[brain["labels"]]
    head = Volume(brain["intracranial"], brain["upright_to_world"] @ brain["voxel_to_world"])
    to_scan = scan.grid.world_to_voxel @ head.voxel_to_world
    cerebrum = np.array(np.nonzero(among(tissues, (Tissue.CORTEX, Tissue.WHITE))), np.float32)
    points = transform(to_scan, cerebrum)
    beyond = np.array(scan.data.shape, np.float32)[:, None] - 1 - points
    inset_mm = (np.minimum(points, beyond) + 0.5) * scan.grid.spacing_mm[:, None]
    coarse, grey = shrink(scan, 4), np.median(image[tissues == Tissue.CORTEX])
    white = (tissues > Tissue.FLUID) & (image > (grey + WHITE_LEVEL) / 2) & brain["cerebrum"]
    white_points = transform(to_scan, np.array(np.nonzero(white[::3, ::3, ::3]), np.float32) * 3)
    white_level = np.median(linear(scan.data, white_points)) - np.percentile(coarse.data, 1)
    # No data: black, along the brain's outline.
    blank = (image < 0.02 * WHITE_LEVEL) & head.data & ~erode(head.data, 3) & (tissues == 0)
    return {
        "cut_off_mm2": max(
            np.count_nonzero(inset_mm.min(axis=0) < 1),
            exposed_area_mm2(white, blank),
        ),
        "voxel_mm": np.cbrt(scan.grid.voxel_mm3),
        "coarsest_mm": scan.grid.spacing_mm.max(),
        "edge_width_mm": edge_width_mm(image, head.data & brain["cerebrum"]),
        "ghost_percent": 100 * ghosting(coarse, head, white_level),
    }


def _asymmetry(pair: Any) -> float:
    return 200 * abs(pair[0] - pair[1]) / max(pair.sum(), 1)


def _all_checks(_: ScanFiles, anatomy: Arrays, density: Arrays) -> dict[str, Any]:
    values = {
        "template_correlation": np.nan_to_num(density["template_correlation"]),
        "folded_percent": 100 * density["folded_share"],
        "grey_lost_percent": 100 * abs(1 - density["kept_share"]),
    }
    return {
        "columns": [*anatomy["columns"], *values],
        "values": [*anatomy["values"], *values.values()],
    }


#: The checks that need no template, as `columns` and `values`.
ANATOMY_CHECKS = Measure("anatomy_checks", 2, _anatomy_checks, (LABELS, BRAIN))
QUALITY = Measure("quality", 1, _all_checks, (ANATOMY_CHECKS, DENSITY))
