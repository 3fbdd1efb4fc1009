"""A scan's images in the output folder, under BIDS names."""

import json
from contextlib import suppress
from pathlib import Path

import numpy as np

from atrophia.imaging.sampling import majority, resample
from atrophia.io.files import write_bytes, write_json
from atrophia.io.images import write_volume
from atrophia.measures.brain import BRAIN, FRACTION_STEP
from atrophia.measures.density import DENSITY
from atrophia.measures.labelling import LABELS
from atrophia.measures.picture import PICTURE
from atrophia.measures.store import ScanMeasures
from atrophia.measures.template import TEMPLATE
from atrophia.volume import Volume

_SHOWN = (LABELS, BRAIN, DENSITY, PICTURE)
_SIDECAR = "dseg.json"
PICTURE_ENDING = "desc-quality_T1w.jpg"


def is_exported(measures: ScanMeasures, out: Path) -> bool:
    """The sidecar is written last, and names what the files were made from."""
    sidecar = _path(measures, out, _SIDECAR)
    with suppress(OSError, ValueError, KeyError):
        content = json.loads(sidecar.read_bytes())
        present = all((sidecar.parent / name).is_file() for name in content["Files"])
        return present and content["Measures"] == _keys(measures)
    return False


def export(measures: ScanMeasures, out: Path) -> None:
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
    density = Volume.from_arrays(measures[DENSITY], "density")
    picture = measures[PICTURE]["jpeg"].tobytes()
    _path(measures, out, _SIDECAR).unlink(missing_ok=True)
    written = []

    def path(ending: str) -> Path:
        written.append(_path(measures, out, ending))
        return written[-1]

    labels = Volume.from_arrays(measures[LABELS], "labels")
    write_volume(path("dseg.nii.gz"), resample(labels, grid, majority))
    for ending, (data, step) in on_scan.items():
        volume = resample(Volume(data, to_world), grid)
        write_volume(
            path(f"{ending}.nii.gz"), volume.like(np.rint(volume.data).astype(np.uint8)), step
        )
    write_volume(path(f"space-{measures[TEMPLATE]['space']}_label-GM_density.nii.gz"), density)
    write_bytes(path(PICTURE_ENDING), picture)
    content = {"Files": [each.name for each in written], "Measures": _keys(measures)}
    write_json(_path(measures, out, _SIDECAR), content)


def _keys(measures: ScanMeasures) -> dict[str, str]:
    return {measure.name: measures.key(measure) for measure in _SHOWN}


def _path(measures: ScanMeasures, out: Path, ending: str) -> Path:
    return out / f"{measures.files.scan.name.derivative}_{ending}"
