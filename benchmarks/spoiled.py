"""A real head, spoiled as scans are. It must fail, or give the clean head's values."""

import shutil

from harness import Targets, start

arguments = start(__doc__, threads=2)

from spoiling import height_mm, in_thick_slices, moved, shaded, with_noisy_air, zeroed_above

import atrophia
from atrophia.io.images import read_labels, read_volume, write_volume

folder, targets = arguments.out / "spoiled", Targets()
subject = arguments.data / "freesurfer/aomic-0001/mri"
head, labels = read_volume(subject / "orig.mgz"), read_labels(subject / "aparc+aseg.mgz")
harmless = {"shaded": shaded(head), "noisy": with_noisy_air(head)}
harmful = {
    "cut": zeroed_above(head, height_mm(labels)[labels.data > 0].max() - 20),
    "thick": in_thick_slices(head, 5),
    "moved": moved(head),
}
for name, scan in ({"clean": head} | harmless | harmful).items():
    write_volume(folder / f"{name}.nii", scan)
shutil.copyfile(min(arguments.data.glob("dlbs-pet/*/*/pet/*.gz")), folder / "amyloid.nii.gz")
processed = atrophia.process(folder, arguments.out / "spoiled-out")
for name in (*harmful, "amyloid"):
    print(f"{name}: {processed.failed.get(name)}")
    targets.at_least(f"{name} fails", name in processed.failed, 1)
table = processed.regions.values.set_axis(list(map(str, processed.study.names)))
for name in harmless:
    targets.at_most(f"{name} fails", name in processed.failed, 0)
    for side in ("Left-Hippocampus", "Right-Hippocampus"):
        change = 100 * abs(table.loc[name, side] / table.loc["clean", side] - 1)
        targets.at_most(f"{name}: {side}, % off", change, 1.5)
targets.finish()
