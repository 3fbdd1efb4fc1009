"""What a study says of the scanner and the resolution of each scan."""

import json
from contextlib import suppress

from atrophia.errors import ScanError
from atrophia.io.images import read_grid
from atrophia.io.names import image_stem
from atrophia.io.scans import Kind, Scan
from atrophia.io.study import Study

_COLUMNS = ("site", "scanner", "manufacturer", "field_strength", "fldstreng")
_FIELDS = ("Manufacturer", "ManufacturersModelName", "MagneticFieldStrength", "DeviceSerialNumber")


def scanner_facts(study: Study) -> list[dict[str, str]]:
    """For each scan, whatever its header, its BIDS sidecar and the label table tell."""
    facts = [_of_files(scan) if scan.kind == Kind.T1 else {} for scan in study.scans]
    if table := study.label_table:
        for name in filter(table.find, _COLUMNS):
            for known, cell in zip(facts, table.column(name, ""), strict=True):
                known |= {name: cell} if cell else {}
    return facts


def differences(facts: list[dict[str, str]]) -> list[str]:
    """Words for each of one person's scanners, of the facts that are known to differ."""
    names = dict.fromkeys(name for known in facts for name in known)
    varied = [name for name in names if len({known[name] for known in facts if name in known}) > 1]
    return [", ".join(known[name] for name in varied if name in known) for known in facts]


def _of_files(scan: Scan) -> dict[str, str]:
    facts = {}
    with suppress(ScanError):
        if not scan.image.is_dir():
            sides = sorted(read_grid(scan.image, scan.axes).spacing_mm)
            facts["voxels"] = " × ".join(f"{side:.1f}" for side in sides) + " mm"
    with suppress(OSError, ValueError, TypeError):
        sidecar = json.loads(scan.image.with_name(f"{image_stem(scan.image)}.json").read_bytes())
        facts |= {name: str(sidecar[name]) for name in _FIELDS if name in sidecar}
        if "MagneticFieldStrength" in facts:
            facts["MagneticFieldStrength"] = f"{float(facts['MagneticFieldStrength']):.1f} T"
    return facts
