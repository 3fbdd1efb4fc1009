"""Deformable registration beside greedy and ANTsPy, on pairs that are already affinely aligned.

Each tool starts from images in memory. Labels are carried over by nearest neighbour for all.
"""

from itertools import pairwise

from harness import Targets, dice, start, timed

arguments = start(__doc__, threads=1)

import ants
import nibabel as nib
import numpy as np
import pandas as pd
import SimpleITK as sitk
from picsl_greedy import Greedy3D
from scipy import ndimage

import atrophia
from atrophia.imaging.registration.affine import align
from atrophia.imaging.registration.pyramid import Pyramid
from atrophia.imaging.sampling import linear, majority, resample
from atrophia.io.images import read_labels, read_volume
from atrophia.volume import Volume

GREY = (3, 42, 10, 49, 11, 50, 12, 51, 17, 53, 18, 54)
STUDIES = {
    "oasis1-brains": ([f"OAS1_000{i}" for i in range(1, 5)], "aseg"),
    "traced": (["1003", "1004", "1119", "1125"], "labels"),
}


def load_pair(folder, names, suffix):
    """Fixed and moving image, then their labels, as arrays on one 1 mm grid."""
    images = [read_volume(folder / f"{name}_brain.nii.gz") for name in names]
    labels = [read_labels(folder / f"{name}_{suffix}.nii.gz") for name in names]
    if folder.name == "traced":
        to_fixed = np.linalg.inv(align(*map(Pyramid, images)))
        for pair, sampler in ((images, linear), (labels, majority)):
            moved = Volume(pair[1].data, to_fixed @ pair[1].voxel_to_world)
            pair[1] = resample(moved, pair[0].grid, sampler)
    return [np.ascontiguousarray(volume.data) for volume in images + labels]


def ours(fixed, moving, quality):
    """Each tool gives its seconds, and where in the moving array each fixed voxel lands."""
    images = [nib.Nifti1Image(array, np.eye(4)) for array in (fixed, moving)]
    runs = [timed(atrophia.register, *images, quality, affine=False) for _ in range(3)]
    warp = runs[0][0]
    assert all(np.array_equal(w.deformation.field, warp.deformation.field) for w, _ in runs)
    return np.median([s for _, s in runs]), warp.deformation.positions(warp.fixed, np.eye(4))


def greedy(fixed, moving, iterations):
    tool, images = Greedy3D(), [sitk.GetImageFromArray(array) for array in (fixed, moving)]
    command = f"-threads {arguments.threads} -V 0 -float -i f m -m NCC 2x2x2 -n {iterations} -o w"
    _, seconds = timed(tool.execute, command, f=images[0], m=images[1], w=None)
    return seconds, np.indices(fixed.shape) + np.moveaxis(sitk.GetArrayFromImage(tool["w"]), 3, 0)[
        ::-1
    ]


def ants_syn(fixed, moving, kind):
    images = [ants.from_numpy(array) for array in (fixed, moving)]
    found, seconds = timed(ants.registration, *images, kind, initial_transform="Identity")
    field = ants.image_read(found["fwdtransforms"][0]).numpy()
    return seconds, np.indices(fixed.shape) + np.moveaxis(field, 3, 0)


def score(points, fixed_labels, moving_labels):
    carried = ndimage.map_coordinates(moving_labels, points, order=0)
    shared = np.intersect1d(fixed_labels, moving_labels)[1:]
    slopes = np.array([np.gradient(axis) for axis in points.astype(np.float32)])
    jacobian = np.linalg.det(np.moveaxis(slopes, (0, 1), (3, 4)))
    grey = (np.isin(moving_labels, GREY) if 3 in shared else moving_labels >= 100).astype(float)
    density = ndimage.map_coordinates(grey, points, order=1) * jacobian
    return {
        "dice": np.mean([dice(carried == label, fixed_labels == label) for label in shared]),
        "folded_percent": 100 * np.mean(jacobian[fixed_labels > 0] <= 0),
        "grey_error_percent": 100 * abs(density.sum() / grey.sum() - 1),
    }


TOOLS = {
    "fast": (ours, "fast"),
    "accurate": (ours, "accurate"),
    "greedy 100x50x0": (greedy, "100x50x0"),
    "greedy 100x50x10": (greedy, "100x50x10"),
    "ANTsPy SyN": (ants_syn, "SyNOnly"),
}
targets = Targets()
for study, (people, suffix) in STUDIES.items():
    rows = []
    for names in pairwise(people):
        fixed, moving, *labels = load_pair(arguments.data / study, names, suffix)
        for name, (tool, setting) in TOOLS.items():
            seconds, points = tool(fixed, moving, setting)
            rows.append({"tool": name, "seconds": seconds, **score(points, *labels)})
    summary = {
        "seconds": "mean",
        "dice": "mean",
        "folded_percent": "max",
        "grey_error_percent": "max",
    }
    table = pd.DataFrame(rows).groupby("tool", sort=False).agg(summary)
    print(f"\n{study}\n{table.round(4).to_string()}")
    for name, peer, factor in (
        ("fast", "greedy 100x50x0", 18),
        ("accurate", "greedy 100x50x10", 10),
    ):
        targets.at_least(f"{name}: Dice", table.dice[name], table.dice[peer])
        targets.at_least(f"{name}: times {peer}", table.seconds[peer] / table.seconds[name], factor)
        targets.at_most(f"{name}: folded, %", table.folded_percent[name], 0.01)
        targets.at_most(f"{name}: grey matter error, %", table.grey_error_percent[name], 1)
    targets.at_least("fast: times ANTsPy", table.seconds["ANTsPy SyN"] / table.seconds["fast"], 40)
targets.finish()
