"""The reference region and the composite of each kind of tracer, and the ratios that they give."""

from dataclasses import dataclass

import numpy as np

from atrophia.anatomy import PAIRS, PARCELS, STRUCTURE_OF, STRUCTURES, TISSUE_OF, Tissue
from atrophia.errors import ScanError
from atrophia.io.arrays import Arrays
from atrophia.io.region_names import region_of
from atrophia.io.tracers import TRACERS, Target
from atrophia.volume import Volume

COMPOSITE = "composite_suvr"
_CEREBELLAR_CORTEX, _BRAIN_STEM = PAIRS["Cerebellum-Cortex"], (16,)
#: Each one's labels, and its name in a sentence. Two take only a part: see `_reference_voxels`.
REFERENCE_REGIONS = {
    "cerebellum": ((*_CEREBELLAR_CORTEX, *PAIRS["Cerebellum-White-Matter"]), "whole cerebellum"),
    "cerebellar-cortex": (_CEREBELLAR_CORTEX, "cerebellar cortex"),
    "inferior-cerebellum": (_CEREBELLAR_CORTEX, "inferior cerebellar cortex"),
    "pons-vermis": ((*_BRAIN_STEM, *_CEREBELLAR_CORTEX), "pons and vermis"),
    "brainstem": (_BRAIN_STEM, "brain stem"),
    "white-matter": (PAIRS["Cerebral-White-Matter"], "cerebral white matter"),
}
#: Shares of a structure's volume, from below; and half the width of the vermis.
_INFERIOR, _PONS, _VERMIS_MM = 2 / 3, (0.15, 0.8), 7
_LEAST_COVERED = 0.8


@dataclass(frozen=True)
class Regions:
    reference: str
    composite: tuple[int, ...]
    #: The composite in a sentence.
    description: str


def _parcels(names: str) -> tuple[int, ...]:
    return tuple(n for n, name in PARCELS.items() if name.split("_")[1] in names.split())


#: After the methods of ADNI's PET core at Berkeley.
REGIONS_OF = {
    Target.AMYLOID: Regions(
        "cerebellum",
        _parcels("""caudalmiddlefrontal lateralorbitofrontal medialorbitofrontal parsopercularis
            parsorbitalis parstriangularis rostralmiddlefrontal superiorfrontal frontalpole
            caudalanteriorcingulate isthmuscingulate posteriorcingulate rostralanteriorcingulate
            inferiorparietal precuneus superiorparietal supramarginal middletemporal
            superiortemporal inferiortemporal"""),
        "frontal, cingulate, parietal and lateral temporal cortex",
    ),
    Target.TAU: Regions(
        "inferior-cerebellum",
        _parcels("entorhinal fusiform inferiortemporal middletemporal") + PAIRS["Amygdala"],
        "the amygdala and the entorhinal, fusiform and lower temporal cortex",
    ),
    Target.GLUCOSE: Regions(
        "pons-vermis",
        _parcels("inferiorparietal isthmuscingulate inferiortemporal middletemporal"),
        "angular, posterior cingulate and lower temporal cortex",
    ),
}


@dataclass(frozen=True)
class Samples:
    """The PET at each labelled voxel of an upright brain."""

    labels: np.ndarray
    points_mm: np.ndarray  # [3, voxels]: right, anterior and superior
    values: np.ndarray
    #: How much of each lies in the scanner's field of view.
    covered: np.ndarray
    #: What each counts for in its region's mean.
    weights: np.ndarray


def reference_region(tracer: str, settings: Arrays) -> str:
    """The one that was asked for, else the tracer's; "" for a tracer that is not known."""
    usual = REGIONS_OF[TRACERS[tracer].target].reference if tracer in TRACERS else ""
    return str(settings["reference"]) or usual


def labelled_points(labels: Volume) -> tuple[np.ndarray, np.ndarray]:
    """The labels that are not 0, and where they lie."""
    from atrophia.imaging.sampling import transform

    voxels = np.nonzero(labels.data)
    return labels.data[voxels], transform(labels.voxel_to_world, np.array(voxels, np.float32))


def sample(pet: Volume, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """`Samples.values` and `.covered`, at points of the PET's world."""
    from atrophia.imaging.sampling import linear, transform

    stack = np.stack([pet.data, pet.data != 0])
    values, covered = linear(stack, transform(pet.grid.world_to_voxel, points))
    return values, covered


def uptake_ratios(
    samples: Samples, reference: str, composite: tuple[int, ...]
) -> tuple[dict[str, float], float]:
    """Each region's mean over the reference region's, and the latter.

    A region that lies largely outside the field of view is left out.
    """
    inside = _reference_voxels(samples, reference)
    level = _mean(samples.values[inside], samples.covered[inside], np.ones(len(inside)))
    if not level > 0:
        raise ScanError(
            f"its PET does not cover the {REFERENCE_REGIONS[reference][1]}, or has no uptake there."
        )
    summed = (samples.values, samples.covered, 1)
    totals = np.array([np.bincount(samples.labels, each * samples.weights) for each in summed])
    numbers = np.arange(totals.shape[1])
    grey = {n: name for n, name in STRUCTURES.items() if TISSUE_OF[n] == Tissue.DEEP_GREY}
    regions = {f"{region_of(name)}_suvr": (n,) for n, name in (PARCELS | grey).items()}
    means = {
        name: _mean(*totals[:, np.isin(numbers, members) | np.isin(STRUCTURE_OF[numbers], members)])
        for name, members in (regions | {COMPOSITE: composite}).items()
    }
    return {name: mean / level for name, mean in means.items() if np.isfinite(mean)}, level


def _mean(sums: np.ndarray, covered: np.ndarray, sizes: np.ndarray) -> float:
    seen = covered.sum(dtype=float)
    return sums.sum(dtype=float) / seen if seen > _LEAST_COVERED * sizes.sum() else np.nan


def _reference_voxels(samples: Samples, reference: str) -> np.ndarray:
    """Their indices. The labels do not divide the cerebellum or the stem, so height does."""
    inside = np.flatnonzero(np.isin(samples.labels, REFERENCE_REGIONS[reference][0]))
    across, _, height = samples.points_mm[:, inside]
    stem = np.isin(samples.labels[inside], _BRAIN_STEM)
    if reference == "inferior-cerebellum" and len(inside):  # clear of the occipital lobes' signal
        return inside[height <= np.quantile(height, _INFERIOR)]
    if reference == "pons-vermis" and stem.any():
        low, high = np.quantile(height[stem], _PONS)
        middle = np.abs(across - across[stem].mean()) <= _VERMIS_MM
        inside = inside[np.where(stem, (low <= height) & (height <= high), middle)]
        values = samples.values[inside]
        # The brighter half, and whatever was not scanned, so that its lack is noticed.
        return inside[(values >= np.median(values)) | (samples.covered[inside] < 0.5)]
    return inside
