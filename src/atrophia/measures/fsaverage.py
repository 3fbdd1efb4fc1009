"""FreeSurfer's fsaverage5 cortex, from nilearn, placed on the MNI152 template's regions."""

from functools import cache

import nibabel as nib
import numpy as np
from scipy.spatial import KDTree

from atrophia.anatomy import PARCELS
from atrophia.io.arrays import Arrays
from atrophia.measures.mni import mni_labels
from atrophia.surfaces.alignment import apply

#: The reference's name. Each array is [2, vertices, …], left then right: `middle` (in MNI152),
#: `pial`, `inflated`, `sphere`, `faces`, and `labels`, which are 0 on the medial wall.
FSAVERAGE = "fsaverage"
_MNI305_TO_152 = np.array([
    [0.9975, -0.0073, 0.0176, -0.0429],
    [0.0146, 1.0009, -0.0024, 1.5496],
    [-0.0130, -0.0093, 0.9971, 1.1840],
])  # fmt: skip
_WALL_MM = 1.0  # the mean thickness is under this where most people have no cortex


@cache
def fsaverage() -> Arrays:
    from nilearn.datasets import fetch_surf_fsaverage  # slow to import; this size is in its wheel

    files, template = fetch_surf_fsaverage("fsaverage5"), mni_labels()
    sides = []
    for base, side in ((1000, "left"), (2000, "right")):
        white, pial, inflated, sphere, thickness = (
            nib.load(files[f"{name}_{side}"]).agg_data()
            for name in ("white", "pial", "infl", "sphere", "thick")
        )
        middle = apply(_MNI305_TO_152, (white[0] + pial[0]) / 2).astype(np.float32)
        voxels = np.argwhere(
            np.isin(template.data, [n for n in PARCELS if n // 1000 * 1000 == base])
        )
        nearest = KDTree(apply(template.voxel_to_world, voxels)).query(middle)[1]
        sides.append({
            "middle": middle,
            "pial": pial[0],
            "inflated": inflated[0],
            "sphere": sphere[0],
            "faces": white[1].astype(np.int16),
            "labels": template.data[tuple(voxels[nearest].T)] * (thickness > _WALL_MM),
        })  # fmt: skip
    return {name: np.array([side[name] for side in sides]) for name in sides[0]}
