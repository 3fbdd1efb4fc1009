"""The whole command on `ixi`, then the network's hippocampi against three sets of references."""

import shutil

from harness import Targets, atrophia_command, dice, ixi_by_age, show_results, start

arguments = start(__doc__, threads=2)

import nibabel as nib
import numpy as np
import pandas as pd

data, out = arguments.data, arguments.out
HIPPOCAMPI = ["Left-Hippocampus", "Right-Hippocampus"]
RESCANS = (("1003", "1023"), ("1004", "1024"))


def table(study, name):
    return pd.read_csv(out / study / name, sep="\t", index_col=0, dtype={"participant_id": str})


def compare(study, references, numbers):
    """Mean Dice, and our total volume over the references'."""
    overlaps, ours, theirs = [], 0, 0
    for name, path in references.items():
        reference = nib.as_closest_canonical(nib.load(path))
        (labels,) = (out / study / f"sub-{name.removeprefix('sub-')}").rglob("*_dseg.nii.gz")
        found = nib.as_closest_canonical(nib.load(labels)).get_fdata()
        ours += table(study, "regions.tsv").loc[name, HIPPOCAMPI].sum()
        for own, number in zip((17, 53), numbers, strict=True):
            overlaps.append(dice(found == own, reference.get_fdata() == number))
            theirs += (reference.get_fdata() == number).sum() * abs(np.linalg.det(reference.affine))
    return np.mean(overlaps), ours / theirs


targets = Targets()
command = ("run", *ixi_by_age(data, out))
print(f"ixi: {atrophia_command(*command)[0]:.0f} s")
found = show_results(out / "ixi")
for method in ("svm", "logistic", "vcma"):
    targets.at_least(f"{method}: AUC", found[method]["auc"], 0.95)
quality = table("ixi", "quality.tsv")
targets.at_most("failed scans", (quality.status == "failed").sum(), 0)
targets.at_most("folded, %", quality.folded_percent.max(), 0.01)
targets.at_most("grey matter lost, %", quality.grey_lost_percent.max(), 1)

# Outside their subject folders, so that the network labels them.
(out / "heads").mkdir(exist_ok=True)
subjects = {path.parents[1].name: path for path in data.glob("freesurfer/*/mri/aparc+aseg.mgz")}
for name, path in subjects.items():
    shutil.copyfile(next(path.parent.glob("[oT]*.mgz")), out / "heads" / f"{name}.mgz")
atrophia_command("process", out / "heads", out / "freesurfer")
atrophia_command("process", data / "traced", out / "traced")
for study, references, numbers, target in (
    ("ixi", {p.name.split("_")[0]: p for p in data.glob("ixi-reference/*.gz")}, (48, 47), 0.8),
    ("freesurfer", subjects, (17, 53), 0.8),
    ("traced", {p.name.split("_")[0]: p for p in data.glob("traced/*_labels*")}, (48, 47), 0.78),
):
    overlap, ratio = compare(study, references, numbers)
    targets.at_least(f"{study}: hippocampus Dice", overlap, target)
    targets.at_most(f"{study}: volume over the reference's", ratio, 1.05)
volumes = table("traced", "regions.tsv")[HIPPOCAMPI]
gaps = [
    200 * abs(volumes.loc[a] - volumes.loc[b]) / (volumes.loc[a] + volumes.loc[b])
    for a, b in RESCANS
]
targets.at_most("largest difference between rescans, %", np.max(gaps), 3)
targets.finish()
