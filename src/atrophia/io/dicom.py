"""DICOM folders: finding the examinations in one, and reading a series through dcm2niix."""

import json
import os
import re
import subprocess
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import nibabel as nib

from atrophia.errors import InputError, ScanError
from atrophia.io.names import ScanName, parse_name

_T1 = re.compile(r"(?i)t1|mp-?_?rage|spgr|bravo|tfe")
_NOT_T1 = re.compile(r"(?i)t2|flair|dwi|dti|diff|bold|fmri|swi|locali[sz]er|scout|survey|\bpd\b")
_FEWEST_SLICES = 40
_LONGEST_S = 300


def is_dicom(file: Path) -> bool:
    if not file.is_file() or file.name == "DICOMDIR" or file.name.startswith("."):
        return False
    with file.open("rb") as stream:
        return stream.read(132)[128:] == b"DICM"


def find_examinations(path: Path) -> list[tuple[ScanName, Path]]:
    """The folder of each examination. It is named by the folders, never by the headers."""
    from pydicom import dcmread  # slow to import, and seldom needed

    folders, patients = defaultdict(list), {}
    for folder, _, names in sorted(os.walk(path)):
        if file := next(filter(is_dicom, (Path(folder, name) for name in sorted(names))), None):
            header = dcmread(file, specific_tags=["StudyInstanceUID", "PatientID"], force=True)
            key = (header.get("StudyInstanceUID", folder), header.get("PatientID", ""))
            folders[key].append(folder)
            patients[key] = key[1]
    roots = {Path(os.path.commonpath(own)): patients[key] for key, own in folders.items()}
    if len(roots) == 1 or path in roots:
        return [(parse_name(path.absolute().name), path)]
    tops = [root.relative_to(path).parts[0] for root in roots]
    found, owners = [], dict[str, ScanName]()
    for top, (root, patient) in zip(tops, roots.items(), strict=True):
        visit = "-".join(root.relative_to(path).parts[1:]) * (tops.count(top) > 1)
        name = parse_name(f"{top}_ses-{visit.removeprefix('ses-')}" if visit else top)
        first = owners.setdefault(patient, name)
        # Anonymisers give everyone one ID; any other shared ID is one person.
        if patient and first.person != name.person and len(set(roots.values())) > 1:
            raise InputError(
                f"{path}: {first} and {name} have the same PatientID. Put one person's visits in "
                "subfolders of one folder, so that they stay on one side of every split."
            )
        found.append((name, root))
    return found


@contextmanager
def as_nifti(path: Path, t1: bool = True) -> Iterator[Path]:
    """An image file as it is, or a DICOM folder's one whole-brain series as a temporary file."""
    if not path.is_dir():
        yield path
        return
    import dcm2niix

    with TemporaryDirectory() as scratch:
        options = [
            "-z",
            "n",
            "-b",
            "y",
            "-ba",
            "y",
            "-d",
            "9",
            "-g",
            "i",
            "-f",
            "%s",
            "-o",
            scratch,
        ]
        try:
            dcm2niix.main([*options, str(path.absolute())], capture_output=True, timeout=_LONGEST_S)
        except subprocess.TimeoutExpired as error:
            raise ScanError(f"{path}: its DICOM files took too long to convert.") from error
        yield _choose_series(path, sorted(Path(scratch).glob("*.nii")), t1)


def _choose_series(folder: Path, files: list[Path], t1: bool) -> Path:
    described = {}
    for file in files:
        sidecar = file.with_suffix(".json")
        if sidecar.exists() and min(nib.load(file).shape[:3]) >= _FEWEST_SLICES:
            header = json.loads(sidecar.read_bytes().decode(errors="replace"), strict=False)
            described[file] = header.get("SeriesDescription") or header.get("ProtocolName", "")
    possible = [file for file, text in described.items() if not (t1 and _NOT_T1.search(text))]
    chosen = [file for file in possible if t1 and _T1.search(described[file])] or possible
    if len(chosen) != 1:
        raise ScanError(
            f"{folder}: holds {len(chosen) or 'no'} whole-brain {'T1 ' * t1}series. "
            "Give a folder with all the DICOM files of one."
        )
    return chosen[0]
