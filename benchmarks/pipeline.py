"""A raw head to density and regions, beside ANTsPy's N4, Atropos and SyN.

Ours is the whole command, from start-up to written files. ANTsPy is timed in memory, is handed a
brain mask, and labels no regions.
"""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Targets, start, timed

arguments = start(__doc__, threads=2)

import ants
import nibabel as nib

from atrophia.io.images import write_volume
from atrophia.measures.mni import mni_brain

HEADS = ("aomic-0001", "OAS1_0001_MR1")


def ours(scan, out):
    subprocess.run([sys.executable, "-m", "atrophia", "process", scan, out], check=True)


def theirs(head, mask, template):
    brain = ants.n4_bias_field_correction(head, mask) * mask
    ants.atropos(a=brain, x=mask, i="kmeans[3]", m="[0.2,1x1x1]", c="[5,0]")
    ants.registration(template, brain, "SyN")


targets = Targets()
with TemporaryDirectory() as name:
    folder = Path(name)
    write_volume(folder / "template.nii", mni_brain())
    for index, head in enumerate(HEADS):
        for source, copy in (("orig", "head"), ("aparc+aseg", "labels")):
            image = nib.load(arguments.data / "freesurfer" / head / "mri" / f"{source}.mgz")
            nib.save(
                nib.Nifti1Image(image.get_fdata(dtype="f4"), image.affine), folder / f"{copy}.nii"
            )
        if not index:
            ours(folder / "head.nii", folder / "compile")
        _, seconds = timed(ours, folder / "head.nii", folder / head)
        scan, labels, template = (
            ants.image_read(str(folder / f"{each}.nii")) for each in ("head", "labels", "template")
        )
        mask = ants.morphology(ants.threshold_image(labels, 0.5, 1e5), "close", 3)
        _, their_seconds = timed(theirs, scan, mask, template)
        print(f"{head}: atrophia {seconds:.1f} s, ANTsPy {their_seconds:.1f} s")
        targets.at_least("times ANTsPy", their_seconds / seconds, 2.5)
        targets.at_most("seconds", seconds, 60)
targets.finish()
