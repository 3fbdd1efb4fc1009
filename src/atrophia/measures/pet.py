"""PET: its alignment with the T1 scan, regional uptake ratios, and a picture to judge them by."""

from typing import Any

import numpy as np
from scipy import ndimage, sparse
from skimage.segmentation import find_boundaries

from atrophia.anatomy import PAIRS, PARCELS, STRUCTURE_OF, STRUCTURES, TISSUE_OF, Tissue
from atrophia.errors import InputError, ScanError
from atrophia.imaging.pictures import cut, enlarged, strip
from atrophia.imaging.sampling import linear, resample, transform
from atrophia.imaging.uptake import align_pet, average_frames
from atrophia.io.arrays import Arrays
from atrophia.io.pet import read_late_frames
from atrophia.io.region_names import region_of
from atrophia.measures.brain import BRAIN, FRACTION_STEP
from atrophia.measures.store import Measure, Reference, ScanFiles
from atrophia.volume import Grid, Volume

#: The reference that holds `reference`, the region's name, and `freedoms`, 6 or 12.
PET_SETTINGS = "pet_settings"
REFERENCE_REGIONS = {
    "cerebellum": (*PAIRS["Cerebellum-Cortex"], *PAIRS["Cerebellum-White-Matter"]),
    "cerebellar-cortex": PAIRS["Cerebellum-Cortex"],
    "brainstem": (16,),
    "white-matter": PAIRS["Cerebral-White-Matter"],
}
#: Frontal, cingulate, lateral parietal and lateral temporal cortex, where amyloid gathers.
_COMPOSITE = """caudalmiddlefrontal lateralorbitofrontal medialorbitofrontal parsopercularis
    parsorbitalis parstriangularis rostralmiddlefrontal superiorfrontal frontalpole
    caudalanteriorcingulate isthmuscingulate posteriorcingulate rostralanteriorcingulate
    inferiorparietal precuneus superiorparietal supramarginal middletemporal superiortemporal
    inferiortemporal"""
_LEAST_COVERED = 0.8
_SHELL_VOXELS, _SHELLS = 2, 4  # skull and scalp, at 2 mm
_TOP_SUVR = 2.5


def pet_settings(reference: str, freedoms: int) -> Reference:
    if reference not in REFERENCE_REGIONS:
        raise InputError(f'--pet-reference is "{reference}". Give {", ".join(REFERENCE_REGIONS)}.')
    if freedoms not in (6, 12):
        raise InputError(f"--pet-dof is {freedoms}. Give 6 (rigid) or 12 (affine).")
    return Reference.of(reference=reference, freedoms=freedoms)


def _uptake(files: ScanFiles, brain: Arrays, settings: Arrays) -> dict[str, Any]:
    assert files.scan.pet
    pet = average_frames(*read_late_frames(files.scan.pet, files.scan.axes))
    if not pet.grid.solid_axes.all() or not pet.data.max() > 0:
        raise ScanError(f"{files.scan.pet.image}: is blank, or a single slice.")
    anatomy = Volume(brain["labels"], brain["upright_to_world"] @ brain["voxel_to_world"])
    found = align_pet(pet, *_compartments(brain, anatomy.grid), settings["freedoms"] == 12)
    grid = Grid(anatomy.data.shape, found.fixed_to_moving @ anatomy.voxel_to_world)
    ratios, reference = regional_uptake(pet, brain["labels"], grid, str(settings["reference"]))
    image = resample(pet, grid).data * brain["intracranial"] / reference
    return {
        "columns": list(ratios),
        "values": np.round(list(ratios.values()), 4),
        "t1_to_pet": found.fixed_to_moving,
        "pet_correlation": found.correlation,
        "jpeg": np.frombuffer(_picture(image, brain["labels"]), np.uint8),
    }


def regional_uptake(
    pet: Volume, labels: np.ndarray, grid: Grid, reference: str
) -> tuple[dict[str, float], float]:
    """Each region's mean over the reference region's, and the latter. `grid` is the labels'."""
    voxels = np.nonzero(labels)
    points = transform(pet.grid.world_to_voxel @ grid.voxel_to_world, np.array(voxels, np.float32))
    values, covered = linear(np.stack([pet.data, pet.data != 0]), points)
    numbers, inverse = np.unique(labels[voxels], return_inverse=True)
    sums, seen, sizes = (np.bincount(inverse, w) for w in (values, covered, None))

    def mean(*regions: int) -> float:
        own = np.isin(numbers, regions) | np.isin(STRUCTURE_OF[numbers], regions)
        enough = seen[own].sum() > _LEAST_COVERED * sizes[own].sum()
        return sums[own].sum() / seen[own].sum() if enough else np.nan

    level = mean(*REFERENCE_REGIONS[reference])
    if not level > 0:
        raise ScanError(f"its PET does not cover the {reference}, or has no uptake there.")
    grey = {n: name for n, name in STRUCTURES.items() if TISSUE_OF[n] == Tissue.DEEP_GREY}
    means = {f"{region_of(name)}_suvr": mean(n) for n, name in (PARCELS | grey).items()}
    composite = [n for n, name in PARCELS.items() if name.split("_")[1] in _COMPOSITE.split()]
    means["composite_suvr"] = mean(*composite)
    return {name: value / level for name, value in means.items() if np.isfinite(value)}, level


def _compartments(brain: Arrays, fine: Grid) -> tuple[Grid, sparse.csr_array, np.ndarray]:
    """At 2 mm: each region's grey and white matter, the fluid, and shells around the skull."""
    margin = _SHELL_VOXELS * _SHELLS
    coarse = fine.scaled(2)
    grid = coarse.window(np.full(3, -margin), np.array(coarse.shape) + margin)
    voxels = np.nonzero(brain["intracranial"])
    rows = np.ravel_multi_index([axis // 2 + margin for axis in voxels], grid.shape)
    numbers, regions = np.unique(brain["labels"][voxels], return_inverse=True)
    grey, white = (brain[name][voxels] * FRACTION_STEP / 8 for name in ("grey", "white"))
    count, size = len(numbers), int(np.prod(grid.shape))
    inside = np.bincount(rows, minlength=size) / 8
    depth = ndimage.distance_transform_edt(inside.reshape(grid.shape) < 0.5).ravel()
    around = np.flatnonzero((inside < 1) & (depth <= margin))
    shells = np.maximum(depth[around] - 1e-3, 0).astype(int) // _SHELL_VOXELS
    amounts = np.concatenate([grey, white, 1 / 8 - grey - white, 1 - inside[around]])
    columns = [regions, count + regions, np.full(len(rows), 2 * count), 2 * count + 1 + shells]
    places = np.concatenate([rows, rows, rows, around]), np.concatenate(columns)
    shares = sparse.csr_array((amounts.astype(np.float32), places), (size, 2 * count + 1 + _SHELLS))
    shares.eliminate_zeros()
    return grid, shares, np.r_[np.ones(2 * count), np.zeros(1 + _SHELLS)].astype(np.float32)


def _picture(ratios: np.ndarray, labels: np.ndarray) -> bytes:
    """Uptake from black through red to white, with the white matter's edge from the T1 scan."""
    panels = []
    for axis, share in ((1, 0.5), (0, 0.4), (2, 0.55)):
        index = int(labels.shape[axis] * share)
        heat = enlarged(cut(ratios, axis, index))[..., None] / _TOP_SUVR
        pixels = 255 * np.clip(3 * heat - np.arange(3), 0, 1)
        tissues = TISSUE_OF[enlarged(cut(labels, axis, index), smooth=False)]
        edge = find_boundaries(
            np.isin(tissues, (Tissue.WHITE, Tissue.CEREBELLAR_WHITE)), mode="inner"
        )
        pixels[edge] = (86, 180, 233)
        panels.append((pixels, axis, f"SUVR 0 to {_TOP_SUVR}" * (axis == 1)))
    return strip(panels, quality=72)


#: `columns` and `values`; `t1_to_pet` between their worlds, `pet_correlation`, and `jpeg`.
UPTAKE = Measure(
    "uptake",
    1,
    _uptake,
    (BRAIN, PET_SETTINGS),
    lambda scan: (scan.pet.image, scan.pet.sidecar) if scan.pet else (),
)
