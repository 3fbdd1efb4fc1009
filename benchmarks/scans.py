"""One real head, saved in the ways that scans arrive. Each must give the clean file's measures."""

import shutil

from harness import Targets, start

arguments = start(__doc__, threads=2)

import nibabel as nib
import numpy as np
from dicom_series import write_series
from nibabel.orientations import axcodes2ornt
from nibabel.processing import resample_from_to, resample_to_output
from scipy import ndimage
from scipy.spatial.transform import Rotation

import atrophia
from atrophia.anatomy import HEAD_SIZE

folder, targets = arguments.out / "forms é", Targets()
shutil.rmtree(folder, ignore_errors=True)
folder.mkdir()
subject = arguments.data / "freesurfer/aomic-0001/mri"
clean = nib.as_closest_canonical(nib.load(next(subject.glob("[oT]*.mgz"))))
data, affine = clean.get_fdata(dtype="f4"), clean.affine


def image(values=data, matrix=affine, kind=nib.Nifti1Image, form=None):
    made = kind(values, matrix)
    if form:
        made.set_sform(matrix if form == "s" else None)
        made.set_qform(matrix if form == "q" else None)
    return made


def on_grid(linear):
    """The same head, sampled along other axes."""
    centre, size = affine[:3] @ [128, 128, 128, 1], np.ceil(256 / np.linalg.norm(linear, axis=0))
    return resample_from_to(
        image(), (size.astype(int), nib.affines.from_matvec(linear, centre - linear @ size / 2))
    )


def turned(*degrees):
    return Rotation.from_euler("xyz", degrees, degrees=True).as_matrix()


scaled = image(data * 3.7)
scaled.set_data_dtype(np.int16)
lowest = np.flatnonzero((data > 30).sum(axis=(0, 1)) > 5000)[0] + 5
neck = np.concatenate([data[..., lowest : lowest + 1].repeat(120, 2), data[..., lowest:]], 2)
tilted = on_grid(turned(25, 0, 0))
stored = {
    "clean.nii.gz": image(),
    "axes.nii": image().as_reoriented(axcodes2ornt("PIL")),
    "fourth-axis.nii": image(data[..., None]),
    "origin.nii": image(data, affine + np.outer([1, -1, 1, 0], [0, 0, 0, 200])),
    "scaled.nii": scaled,
    "nan.nii": image(np.where(data == 0, np.nan, data)),
    "sform.nii": image(form="s"),
    "qform.nii": image(form="q"),
    "mgh.mgz": image(kind=nib.MGHImage),
    "nifti2.nii": image(kind=nib.Nifti2Image),
}
resampled = {
    "oblique.nii": on_grid(turned(12, -8, 10)),
    "sheared.nii": on_grid(np.array([[1, 0.03, 0], [0, 1, 0.03], [0, 0, 1]])),
    "fine.nii": resample_to_output(image(), 0.7),
    "anisotropic.nii": on_grid(np.diag([1.2, 0.94, 0.94])),
    "neck.nii": image(neck, affine @ nib.affines.from_matvec(np.eye(3), [0, 0, lowest - 120])),
    "tilted.nii": image(tilted.get_fdata(dtype="f4"), affine),
}
coarse = {
    "coarse15.nii": resample_to_output(image(ndimage.gaussian_filter(data, 0.45)), 1.5),
    "coarse20.nii": image(
        data.reshape([128, 2] * 3).mean(axis=(1, 3, 5)),
        affine @ nib.affines.from_matvec(2 * np.eye(3), [0.5] * 3),
    ),
}
fluid = ndimage.binary_dilation(
    nib.as_closest_canonical(nib.load(subject / "aparc+aseg.mgz")).get_fdata() > 0, iterations=4
)
others = {"t2.nii": image(np.where(fluid, 140 - data, data).clip(0))}
for name, each in (stored | resampled | coarse | others).items():
    nib.save(each, folder / name)
processed = atrophia.process(folder, arguments.out / "forms")
dicom = atrophia.process(
    write_series(image(), arguments.out / "series/dicom"), arguments.out / "forms-dicom"
)
table = processed.regions.values.set_axis(list(map(str, processed.study.names)))
table.loc["dicom"] = dicom.regions.values.iloc[0]
volumes = 100 * (table / table.loc["clean"] - 1).abs()
found = volumes[[HEAD_SIZE, "GreyMatterVol"]].assign(
    hippocampi=volumes[["Left-Hippocampus", "Right-Hippocampus"]].max(axis=1),
    regions=volumes.filter(like="_volume").mean(axis=1),
    thickness_mm=(table - table.loc["clean"]).abs().filter(like="_thickness").mean(axis=1),
)
print("per cent off the clean file:", found.round(3).to_string(), processed.failed, sep="\n")
targets.at_most("failed, besides the T2", len(processed.failed.keys() - {"t2"}), 0)
targets.at_least("the T2 fails", "t2" in processed.failed, 1)
for what, names, most in (
    ("stored otherwise", [*stored, "dicom"], 0.5),
    ("resampled", resampled, 3),
    ("coarse", coarse, 3),
):
    own = found.loc[[name.partition(".")[0] for name in names]]
    targets.at_most(f"{what}: volumes, % off", own.iloc[:, :4].max(axis=None), most)
    targets.at_most(f"{what}: thickness, mm off", own.thickness_mm.max(), 0.1)
targets.finish()
