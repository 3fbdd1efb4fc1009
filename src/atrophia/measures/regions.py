"""The volume of each region, under FreeSurfer's names."""

from typing import Any

import numpy as np

from atrophia.anatomy import HEAD_SIZE, LARGEST_LABEL, PARCELS, STRUCTURE_OF, STRUCTURES
from atrophia.imaging.boundaries import refined_volumes
from atrophia.io.arrays import Arrays
from atrophia.measures.brain import BRAIN, FRACTION_STEP
from atrophia.measures.labelling import LABELS
from atrophia.measures.store import Measure, ScanFiles
from atrophia.volume import Volume


def _regions(_: ScanFiles, labelled: Arrays, brain: Arrays) -> dict[str, Any]:
    labels = Volume.from_arrays(labelled, "labels")
    # A single slice counts as 1 mm thick, as it does in `brain`.
    voxel_mm3 = labels.grid.voxel_mm3 / labels.grid.spacing_mm[~labels.grid.solid_axes].prod()
    by_label = np.bincount(labels.data.ravel(), minlength=LARGEST_LABEL + 1) * voxel_mm3
    if labelled["weights"]:  # the user's labels are taken as they are
        for number, volume in refined_volumes(brain["image"], brain["labels"]).items():
            by_label[number] = volume
    by_structure = np.bincount(STRUCTURE_OF, by_label)
    volumes = {name: by_structure[number] for number, name in STRUCTURES.items()}
    if by_label[list(PARCELS)].any():
        volumes |= {name: by_label[number] for number, name in PARCELS.items()}
    head = np.count_nonzero(brain["intracranial"])
    grey, white = (brain[name].sum() * FRACTION_STEP for name in ("grey", "white"))
    volumes |= {"GreyMatterVol": grey, "WhiteMatterVol": white, "FluidVol": head - grey - white}
    volumes[HEAD_SIZE] = head
    return {"columns": list(volumes), "values": np.round(list(volumes.values()), 1)}


def named(row: Arrays) -> dict[str, float]:
    """A measure that is a row of a table, by column."""
    return dict(zip(row["columns"].tolist(), row["values"].tolist(), strict=True))


#: `columns` and their `values` in mm³. The Desikan regions are there if the labels have them.
REGIONS = Measure("regions", 4, _regions, (LABELS, BRAIN))
