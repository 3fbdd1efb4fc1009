"""PET with a T1 scan: their alignment, regional uptake ratios and Centiloids."""

from dataclasses import replace
from typing import Any

import numpy as np
from scipy import sparse

from atrophia.anatomy import PAIRS
from atrophia.errors import InputError, ScanError
from atrophia.imaging.compartments import SHELLS, Compartments
from atrophia.imaging.sampling import resample, transform
from atrophia.imaging.uptake import align_pet, average_frames, regional_uptakes
from atrophia.io.arrays import Arrays
from atrophia.io.pet import read_late_frames
from atrophia.io.tracers import CENTILOID, TRACERS, Target
from atrophia.measures.brain import BRAIN, FRACTION_STEP
from atrophia.measures.pet_picture import pet_picture
from atrophia.measures.pet_regions import (
    COMPOSITE,
    REFERENCE_REGIONS,
    REGIONS_OF,
    Samples,
    labelled_points,
    reference_region,
    sample,
    uptake_ratios,
)
from atrophia.measures.references import PET_SETTINGS
from atrophia.measures.store import Measure, Reference, ScanFiles
from atrophia.volume import Grid, Volume

#: How far the middle of a scan may lie from that of its tracer's window, for Centiloids.
_OFF_WINDOW_MINUTES = 20


def pet_settings(reference: str, freedoms: int, pvc: bool = False) -> Reference:
    if reference and reference not in REFERENCE_REGIONS:
        raise InputError(f'--pet-reference is "{reference}". Give {", ".join(REFERENCE_REGIONS)}.')
    if freedoms not in (6, 12):
        raise InputError(f"--pet-dof is {freedoms}. Give 6 (rigid) or 12 (affine).")
    return Reference.of(reference=reference, freedoms=freedoms, **{"pvc": True} if pvc else {})


def late_image(files: ScanFiles, settings: Arrays) -> tuple[Volume, tuple[float, float]]:
    """The mean of a scan's late frames, and their minutes after the injection."""
    pet = files.scan.pet
    assert pet
    if not reference_region(pet.tracer, settings):
        raise ScanError(
            f'the tracer "{pet.tracer}" has no known reference region. Pass --pet-reference.'
        )
    frames, chosen = read_late_frames(pet, files.scan.axes)
    if not frames[0].grid.solid_axes.all() or not all(frame.data.max() > 0 for frame in frames):
        raise ScanError(f"{pet.image}: is blank, or a single slice.")
    return average_frames(frames, chosen.seconds, chosen.gains), chosen.minutes


def tabulated(
    files: ScanFiles,
    settings: Arrays,
    samples: Samples,
    minutes: tuple[float, float],
    corrected: Samples | None = None,
) -> tuple[dict[str, Any], float]:
    """What both routes store, and the reference region's mean. Centiloids are never corrected."""
    name = files.scan.pet.tracer if files.scan.pet else ""
    tracer, reference = TRACERS.get(name), reference_region(name, settings)
    composite = REGIONS_OF[tracer.target].composite if tracer else ()
    ratios, level = uptake_ratios(samples, reference, composite)
    if corrected:
        ratios = uptake_ratios(corrected, reference, composite)[0]
    ratios = {column: round(ratio, 4) for column, ratio in ratios.items()}
    withheld = ""
    if tracer and tracer.target == Target.AMYLOID:
        try:
            ratios[CENTILOID] = round(_centiloid(samples, name, minutes), 1)
        except ScanError as error:
            withheld = str(error)
    row = {"columns": list(ratios), "values": list(ratios.values()), "minutes": minutes}
    target = str(tracer.target) if tracer else ""
    return row | {"reference": reference, "target": target, "withheld": withheld}, level


def _centiloid(samples: Samples, name: str, minutes: tuple[float, float]) -> float:
    tracer, regions = TRACERS[name], REGIONS_OF[Target.AMYLOID]
    if not tracer.to_centiloid:
        raise ScanError(f"no equation for {name} is known for these regions")
    if abs(np.mean(minutes) - np.mean(tracer.minutes)) > _OFF_WINDOW_MINUTES:
        raise ScanError(
            f"it covers minutes {minutes[0]:.0f} to {minutes[1]:.0f}, and the equation is for "
            f"{tracer.minutes[0]} to {tracer.minutes[1]}"
        )
    white = uptake_ratios(samples, "cerebellar-cortex", PAIRS["Cerebral-White-Matter"])[0]
    if white.get(COMPOSITE, np.inf) < 1:
        raise ScanError(
            "its white matter is darker than its cerebellum, as in FDG or early frames, and never "
            f"in a late scan of {name}"
        )
    ratios = uptake_ratios(samples, regions.reference, regions.composite)[0]
    if COMPOSITE not in ratios:
        raise ScanError("it does not cover enough of the cortex")
    slope, intercept = tracer.to_centiloid
    return slope * ratios[COMPOSITE] + intercept


def _uptake(files: ScanFiles, brain: Arrays, settings: Arrays) -> dict[str, Any]:
    pet, minutes = late_image(files, settings)
    labels = Volume.from_arrays(brain, "labels")
    in_t1 = Grid(labels.data.shape, brain["upright_to_world"] @ labels.voxel_to_world)
    found = align_pet(pet, *_tissues(brain, in_t1), settings["freedoms"] == 12)
    to_pet = found.fixed_to_moving @ brain["upright_to_world"]
    in_pet = Grid(labels.data.shape, to_pet @ labels.voxel_to_world)
    numbers, points = labelled_points(labels)
    samples = Samples(
        numbers, points, *sample(pet, transform(to_pet, points)), np.ones(len(numbers))
    )
    corrected = None
    if settings.get("pvc"):
        anatomy = Volume(labels.data, in_pet.voxel_to_world)
        uptakes = regional_uptakes(pet, anatomy, brain["intracranial"])
        seen = np.bincount(numbers, samples.covered)
        means = np.bincount(numbers, samples.values) / np.maximum(seen, 1)
        corrected = replace(
            samples, values=samples.values * (uptakes / np.maximum(means, 1e-9))[numbers]
        )
    row, level = tabulated(files, settings, samples, minutes, corrected)
    image = resample(pet, in_pet).data * brain["intracranial"] / level
    return row | {
        "t1_to_pet": found.fixed_to_moving,
        "pet_correlation": found.correlation,
        "jpeg": pet_picture(image, labels.data, brain["image"], row["target"]),
    }


def _tissues(brain: Arrays, grid: Grid) -> tuple[Compartments, np.ndarray]:
    """Each region's grey and white matter, and the fluid; and a rough uptake for each."""
    voxels = np.nonzero(brain["intracranial"])
    numbers, regions = np.unique(brain["labels"][voxels], return_inverse=True)
    grey, white = (brain[name][voxels] * FRACTION_STEP for name in ("grey", "white"))
    count, rows = len(numbers), np.tile(np.arange(len(regions)), 3)
    columns = np.r_[regions, count + regions, np.full(len(regions), 2 * count)]
    amounts = sparse.coo_array((np.r_[grey, white, 1 - grey - white], (rows, columns)))
    return Compartments(grid, voxels, amounts), np.r_[np.ones(2 * count), np.zeros(1 + SHELLS)]


#: `columns` and `values`; the `reference` region, the tracer's `target`, the `minutes` averaged,
#: and why Centiloids are `withheld`; `t1_to_pet` between their worlds, `pet_correlation`, `jpeg`.
UPTAKE = Measure(
    "uptake",
    2,
    _uptake,
    (BRAIN, PET_SETTINGS),
    lambda scan: (scan.pet.image, *scan.pet.sidecars) if scan.pet else (),
    lambda scan: scan.pet.tracer if scan.pet else "",
)
