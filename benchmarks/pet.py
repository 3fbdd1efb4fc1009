"""Simulated PET of real anatomy, moved by 30 mm and 15°: its alignment, SUVR and time."""

from dataclasses import replace

from harness import Targets, start, timed

arguments = start(__doc__, threads=2)

import nibabel as nib
import numpy as np
from simulations import pet_of

import atrophia
from atrophia.io.images import write_volume
from atrophia.io.pet import Pet
from atrophia.measures.brain import BRAIN
from atrophia.measures.labelling import LABELS
from atrophia.measures.pet import UPTAKE, pet_settings, regional_uptake
from atrophia.measures.regions import named
from atrophia.measures.store import ScanFiles
from atrophia.volume import Grid, Volume

processed, targets = atrophia.process(arguments.data / "ixi", arguments.out / "ixi"), Targets()
random, file, trials = np.random.default_rng(1), arguments.out / "pet.nii", {6: [], 12: []}
for record, tracer in zip(processed.records[:12], ["amyloid", "negative", "fdg"] * 4, strict=True):
    measures = record.measures(processed.store)
    brain = measures[BRAIN]
    pet, true = pet_of(Volume.from_arrays(measures[LABELS], "labels").cropped(), random, tracer)
    write_volume(file, pet)
    to_world = brain["upright_to_world"] @ brain["voxel_to_world"]
    points = nib.affines.apply_affine(to_world, np.argwhere(brain["labels"])[::20])
    grid = Grid(brain["labels"].shape, true @ to_world)
    expected, _ = regional_uptake(pet, brain["labels"], grid, "cerebellum")
    files = ScanFiles(replace(record.scan, pet=Pet(record.scan.name, file, "")), "")
    for dof, own in trials.items():
        found, seconds = timed(UPTAKE.compute, files, brain, pet_settings("cerebellum", dof).arrays)
        miss = np.linalg.norm(nib.affines.apply_affine(found["t1_to_pet"] - true, points), axis=1)
        ratios = named({name: np.array(found[name]) for name in ("columns", "values")})
        off = {name: 100 * abs(ratios[name] / value - 1) for name, value in expected.items()}
        own.append((miss.mean(), miss.max(), max(off.values()), off["composite_suvr"], seconds))
print("the worst of 12 scans: mean mm, most mm, worst region %, composite %, seconds")
print(
    *(f"{dof} degrees of freedom: {np.max(own, axis=0).round(2)}" for dof, own in trials.items()),
    sep="\n",
)
_, miss, off, _, seconds = np.max(trials[6], axis=0)
targets.at_most("the furthest voxel from its place, mm", miss, 1)
targets.at_most("the worst region's SUVR, % off", off, 2)
targets.at_most("seconds", seconds, 10)
targets.finish()
