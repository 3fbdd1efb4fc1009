"""The change between two of a person's visits: a measure of a pair of scans."""

import hashlib
from typing import Any

import numpy as np

from atrophia.anatomy import PARCELS, STRUCTURE_OF, STRUCTURES, TISSUE_OF, Tissue
from atrophia.imaging.longitudinal.amounts import Amounts, measure_amounts
from atrophia.imaging.longitudinal.flow import Level
from atrophia.imaging.longitudinal.halfway import Halfway, halfway_space
from atrophia.imaging.longitudinal.intensity import Window
from atrophia.imaging.longitudinal.matching import match_scans
from atrophia.imaging.longitudinal.skull import skull_growth
from atrophia.imaging.morphology import close, erode
from atrophia.imaging.threads import one_blas_thread
from atrophia.imaging.tissue import tissue_intensities
from atrophia.io.arrays import Arrays, nest, under
from atrophia.io.region_names import region_of
from atrophia.measures.brain import BRAIN
from atrophia.measures.store import ScanMeasures
from atrophia.measures.vault import VAULT, WHITE_LEVEL
from atrophia.volume import Volume

#: Raise it whenever `compare_visits` changes its result: stored pairs go by it.
VERSION = 3
#: The least correlation of fine detail that is one person's. Rescans have 0.99, and others 0.3.
SAME_PERSON = 0.6
_SMALLEST_MM3 = 100


def visit_arrays(brain: Arrays, vault: Arrays | None = None) -> dict[str, np.ndarray]:
    """All that `compare_visits` needs of a scan. It holds no face and no header.

    Parameters
    ----------
    brain : mapping of arrays
        The scan's `BRAIN` measure.
    vault : mapping of arrays, optional
        Its `VAULT` measure. Without it, the scale in the scan's header is trusted.

    Returns
    -------
    dict of arrays
    """
    within = brain["intracranial"]
    unstripped = close(brain["image"] > 0, 2) | (brain["labels"] > 0) | ~within
    # A mask's edge is no anatomy. That of a stripped scan was spread by its resampling too.
    intact = erode(within, 1.5) & erode(unstripped, 2.3)
    kept = {name: brain[name] for name in ("image", "labels", "voxel_to_world")}
    return kept | {"intact": intact} | nest(vault=vault or {})


@one_blas_thread
def compare_visits(earlier: Arrays, later: Arrays) -> dict[str, np.ndarray]:
    """Measure the change between two scans directly. Swapping them reverses it.

    Parameters
    ----------
    earlier, later : mapping of arrays
        Each from `visit_arrays`.

    Returns
    -------
    dict of arrays
        `similarity` and `same_person`; and, if it is the same person: `columns`, named as in
        `regions.tsv`, and their `values` [2, columns] at each visit, of which only the ratios
        count; `scale`, the log of the volume ratio that the skull showed to be the scanner's, or
        NaN; `blur_mm2` and `contrast`, by which the later scan differs; the maps `tissue` and
        `gained`, whose `voxel_to_world` leads to the later scan's upright space; and
        `earlier_to_later`, between the two upright spaces.
    """
    (first, one), (second, other) = _normalised(earlier), _normalised(later)
    window = Window((one.fluid + other.fluid) / 2, (one.grey + other.grey) / 2)
    masks = _volumes(earlier, later, "intact")
    space = halfway_space(first, second, masks)
    level = Level((first, second), masks, space, window, 2)
    similarity = level.similarity()
    found: dict[str, Any] = {"similarity": similarity, "same_person": similarity >= SAME_PERSON}
    if found["same_person"]:
        space = space.moved(level.misalignment())
        labels = _volumes(earlier, later, "labels")
        match, cavities = match_scans((first, second), masks, labels, space, window)
        scale = _scale(under(earlier, "vault"), under(later, "vault"), space)
        growth = space.growth - np.nan_to_num(scale)
        amounts = measure_amounts(match, labels, cavities, window, growth)
        found |= _regions(amounts) | {
            "scale": scale,
            "blur_mm2": match.blur,
            "contrast": other.grey - one.grey,
            "tissue": amounts.tissue.data.astype(np.float16),
            "gained": amounts.gained.data.astype(np.float16),
            "voxel_to_world": space.to_scans[1] @ amounts.tissue.voxel_to_world,
            "earlier_to_later": space.first_to_second,
        }
    return {name: np.asarray(value) for name, value in found.items()}


def stored_change(earlier: ScanMeasures, later: ScanMeasures) -> Arrays:
    """`compare_visits` of two scans, from their store if it is there."""

    def compute() -> Arrays:
        return compare_visits(*(visit_arrays(m[BRAIN], m[VAULT]) for m in (earlier, later)))

    return earlier.store.fetch(*change_key(earlier, later), compute)


def change_key(earlier: ScanMeasures, later: ScanMeasures) -> tuple[str, str]:
    """The kind and the key under which the store has a pair."""
    parts = [VERSION, earlier.key(VAULT), later.key(VAULT)]
    return "change", hashlib.sha256(repr(parts).encode()).hexdigest()[:32]


def _normalised(visit: Arrays) -> tuple[Volume, Window]:
    levels = tissue_intensities(visit["image"], TISSUE_OF[visit["labels"]])
    image = np.ascontiguousarray(visit["image"] / np.float32(levels.white), np.float32)
    window = Window(levels.fluid / levels.white, levels.grey / levels.white)
    return Volume(image, visit["voxel_to_world"]), window


def _volumes(earlier: Arrays, later: Arrays, name: str) -> tuple[Volume, Volume]:
    return Volume.from_arrays(earlier, name), Volume.from_arrays(later, name)


def _scale(earlier: Arrays, later: Arrays, space: Halfway) -> float:
    if not (earlier and later):
        return np.nan
    first, second = (
        head.like(head.data / np.float32(WHITE_LEVEL)) for head in _volumes(earlier, later, "head")
    )
    return skull_growth((first, second), _volumes(earlier, later, "skull"), space)


def _regions(amounts: Amounts) -> dict[str, Any]:
    """Volumes in mm³. A thickness is a volume over an area, and is 1 between the visits."""
    by_label = amounts.volume_mm3 + np.outer([-0.5, 0.5], amounts.gain_mm3)
    areas = amounts.volume_mm3 * (1 + np.outer([-0.5, 0.5], amounts.stretch))
    values = {name: by_label[:, n == STRUCTURE_OF].sum(axis=1) for n, name in STRUCTURES.items()}
    parcels = {n: name for n, name in PARCELS.items() if by_label[:, n].min() > _SMALLEST_MM3}
    values |= {name: by_label[:, n] for n, name in parcels.items()}
    for number, name in parcels.items():
        values[f"{region_of(name)}_thickness"] = by_label[:, number] / areas[:, number]
    cortex = TISSUE_OF == Tissue.CORTEX
    values["MeanThickness"] = by_label[:, cortex].sum(axis=1) / areas[:, cortex].sum(axis=1)
    return {"columns": list(values), "values": np.transpose(list(values.values()))}
