"""A scan's images and surfaces in the output folder, as BIDS derivatives."""

import json
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.anatomy import PARCELS, STRUCTURES
from atrophia.imaging.sampling import Sampler, linear, majority, resample
from atrophia.imaging.threads import map_threads
from atrophia.io.files import write_bytes, write_json
from atrophia.io.gifti import write_surface, write_vertex_values
from atrophia.io.images import write_volume
from atrophia.io.tables import write_table
from atrophia.measures.brain import BRAIN, FRACTION_STEP
from atrophia.measures.cortex import CORTEX, FREESURFER_CORTEX
from atrophia.measures.density import DENSITY
from atrophia.measures.hippocampi import (
    CHANNEL_NAMES,
    HIPPOCAMPUS,
    MASK_SURFACES,
    SURFACES,
    morphometry,
)
from atrophia.measures.labelling import LABELS
from atrophia.measures.pet import UPTAKE
from atrophia.measures.pet_alone import UPTAKE_ALONE
from atrophia.measures.picture import PICTURE
from atrophia.measures.quality import QUALITY
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import Measure, ScanMeasures
from atrophia.processing.output import remove_derivatives
from atrophia.surfaces.tube import grid_faces
from atrophia.volume import Volume

_SIDECAR = "dseg.json"
#: What BIDS has no names for: the study's tables and pages, surfaces, density and pictures.
_NOT_BIDS = (
    "/*",
    *(f"!/{name}" for name in ("sub-*", "dataset_description.json", "README", "dseg.tsv")),
    "*.gii",
    "*_density.nii.gz",
    "*.jpg",
    f"*_{_SIDECAR}",  # a scan without labels has one too
)
_README = """Measures of brain scans, made by Atrophia: research software, not a medical device.

regions.tsv has a row for each usable scan, and quality.tsv says what was checked and what failed.
Each sub-* folder holds a scan's labels, tissue fractions and masks, on that scan's own grid.
dseg.tsv names the labels, which bear FreeSurfer's numbers.
"""
#: From a file's last entities to its path.
Namer = Callable[[str], Path]


def describe_images(out: Path) -> None:
    """Write what BIDS asks of the folder as a whole, unless it is there. Users may add to these."""
    names = STRUCTURES | {n: f"ctx-{name[:2]}-{name[3:-7]}" for n, name in PARCELS.items()}
    if not (out / "dseg.tsv").exists():
        write_table(
            out / "dseg.tsv", pd.DataFrame(sorted(names.items()), columns=["index", "name"])
        )
    for name, text in ((".bidsignore", "\n".join([*_NOT_BIDS, ""])), ("README", _README)):
        if not (out / name).exists():
            write_bytes(out / name, text.encode())


def is_exported(measures: ScanMeasures, shown: Sequence[Measure], out: Path) -> bool:
    """The sidecar is written last, and names what the files were made from."""
    sidecar = _path(measures, out, _SIDECAR)
    with suppress(OSError, ValueError, KeyError):
        content = json.loads(sidecar.read_bytes())
        present = all((sidecar.parent / name).is_file() for name in content["Files"])
        return present and content["Measures"] == _keys(measures, shown)
    return not _keys(measures, shown)


def export(measures: ScanMeasures, shown: Sequence[Measure], out: Path) -> None:
    """Write the files of these measures, in place of whatever an earlier run wrote of the scan."""
    remove_derivatives(out, measures.files.scan.name)
    written = []

    def path(ending: str) -> Path:
        written.append(file := _path(measures, out, ending))
        return file

    exported = [measure for measure in shown if measure.name in _WRITERS]
    map_threads(lambda measure: _WRITERS[measure.name](measures, measure, path), exported)
    content: dict[str, object] = {
        "Files": sorted(each.name for each in written),
        "Measures": _keys(measures, shown),
    }
    if QUALITY in shown and (weights := str(measures[LABELS]["weights"])):
        content["NetworkWeightsSHA256"] = weights
    write_json(_path(measures, out, _SIDECAR), content)


def _images(measures: ScanMeasures, _: Measure, path: Namer) -> None:
    grid, brain = measures.files.image.grid, measures[BRAIN]
    to_world = brain["upright_to_world"] @ brain["voxel_to_world"]
    fluid = (255 * brain["intracranial"] - brain["grey"] - brain["white"]).clip(0)
    on_scan = {
        "desc-preproc_T1w": (brain["image"], 1),
        "desc-cerebrum_mask": (brain["cerebrum"], 1),
        "desc-intracranial_mask": (brain["intracranial"], 1),
        "label-GM_probseg": (brain["grey"], FRACTION_STEP),
        "label-WM_probseg": (brain["white"], FRACTION_STEP),
        "label-CSF_probseg": (fluid, FRACTION_STEP),
    }

    def write(file: Path, volume: Volume, sampler: Sampler, step: float) -> None:
        # NIfTI's first axis runs fastest, so this is the order in which it is written.
        data = resample(volume, grid.transposed(), sampler).data.T
        data = data if sampler is majority else np.rint(data, out=data).astype(np.uint8)
        write_volume(file, Volume(data, grid.voxel_to_world), step)

    labels = Volume.from_arrays(measures[LABELS], "labels")
    jobs: list[tuple[Path, Volume, Sampler, float]] = [(path("dseg.nii.gz"), labels, majority, 1)]
    for ending, (data, step) in on_scan.items():
        jobs.append((path(f"{ending}.nii.gz"), Volume(data, to_world), linear, step))
    map_threads(lambda job: write(*job), jobs)
    write_json(path("desc-preproc_T1w.json"), {"SkullStripped": True})
    for name in ("cerebrum", "intracranial"):
        write_json(path(f"desc-{name}_mask.json"), {"Type": "Brain"})
    density = Volume.from_arrays(measures[DENSITY], "density")
    write_volume(path(f"space-{measures[TEMPLATE]['space']}_label-GM_density.nii.gz"), density)
    write_bytes(path("desc-quality_T1w.jpg"), measures[PICTURE]["jpeg"].tobytes())


def _thickness(measures: ScanMeasures, measure: Measure, path: Namer) -> None:
    whose = "desc-freesurfer_" * (measure.name == FREESURFER_CORTEX.name)
    for side, values in zip(("Left", "Right"), measures[measure]["vertices"], strict=True):
        if not np.isnan(values).all():
            file = path(f"hemi-{side[0]}_space-fsaverage5_{whose}thickness.shape.gii")
            write_vertex_values(file, {"thickness": values}, f"Cortex{side}")


def _hippocampi(measures: ScanMeasures, measure: Measure, path: Namer) -> None:
    shapes = measures[measure]
    found = morphometry(shapes, measures[HIPPOCAMPUS])
    for index, side in enumerate(shapes["sides"].tolist()):
        stem, structure = (
            f"hemi-{side[:1].upper()}_" * bool(side) + "label-hippocampus",
            f"Hippocampus{side.title()}",
        )
        faces = grid_faces()[:, :: -1 if shapes["mirrored"][index] else 1]
        write_surface(
            path(f"{stem}.surf.gii"), shapes["grids"][index].reshape(-1, 3), faces, structure
        )
        maps = dict(zip(CHANNEL_NAMES, np.moveaxis(found[index], -1, 0), strict=True))
        write_vertex_values(path(f"{stem}_morphometry.shape.gii"), maps, structure)


def _pet(measures: ScanMeasures, measure: Measure, path: Namer) -> None:
    write_bytes(path("desc-alignment_pet.jpg"), measures[measure]["jpeg"].tobytes())


_WRITERS = {
    QUALITY.name: _images,
    CORTEX.name: _thickness,
    FREESURFER_CORTEX.name: _thickness,
    SURFACES.name: _hippocampi,
    MASK_SURFACES.name: _hippocampi,
    UPTAKE.name: _pet,
    UPTAKE_ALONE.name: _pet,
}


def _keys(measures: ScanMeasures, shown: Sequence[Measure]) -> dict[str, str]:
    return {measure.name: measures.key(measure) for measure in shown if measure.name in _WRITERS}


def _path(measures: ScanMeasures, out: Path, ending: str) -> Path:
    return out / f"{measures.files.scan.name.derivative}_{ending}"
