"""Finding a study's scans: BIDS, FreeSurfer, a plain folder, or one file."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from atrophia.errors import InputError
from atrophia.io.names import ScanName, image_stem, names_labels, parse_name

_FREESURFER_SCANS = ("orig.mgz", "nu.mgz", "T1.mgz", "norm.mgz", "brainmask.mgz")
_FREESURFER_LABELS = (
    "aparc+aseg.mgz",
    "aparc.DKTatlas+aseg.mgz",
    "aparc.DKTatlas+aseg.deep.mgz",
    "aseg.mgz",
)
_NOT_T1 = re.compile(r"(?i)[_.\- ](t2w?|t2starw|flair|pdw?|pet|bold|dwi|mask|probseg)$")

PathLike = str | os.PathLike[str]


@dataclass(frozen=True)
class Scan:
    name: ScanName
    image: Path
    segmentation: Path | None = None


@dataclass(frozen=True)
class Study:
    path: Path
    scans: tuple[Scan, ...]  # by person, then by visit
    labels: Path | None


def load_study(
    path: PathLike, labels: PathLike | None = None, segmentations: PathLike | None = None
) -> Study:
    """Find the scans in a BIDS folder, a FreeSurfer subjects folder, a folder of scans or a file.

    `labels` is the table of diagnoses, by default the folder's `participants.tsv`.
    `segmentations` is a folder of aseg-style labels, which then stand in for the network's.
    """
    path = Path(path)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    scans = sorted(_find_scans(path), key=lambda scan: scan.name.order)
    if not scans:
        raise InputError(
            f"{path}: no scans found. Give a BIDS folder (sub-*/anat/*_T1w.nii.gz), a FreeSurfer "
            "subjects folder, a folder of .nii, .nii.gz or .mgz files, or one such file."
        )
    _refuse_twins([(scan.name, scan.image) for scan in scans], "scans")
    if segmentations is not None:
        scans = _with_segmentations(scans, Path(segmentations))
    if labels is None and (path / "participants.tsv").is_file():
        labels = path / "participants.tsv"
    return Study(path, tuple(scans), None if labels is None else Path(labels))


def is_simulated(folder: Path) -> bool:
    """Whether a study's dataset_description.json says `"Simulated": true`."""
    with suppress(OSError, ValueError, AttributeError):
        return (
            json.loads((folder / "dataset_description.json").read_bytes()).get("Simulated") is True
        )
    return False


def _find_scans(path: Path) -> list[Scan]:
    if path.is_file():
        stem = image_stem(path)
        in_subject = path.name in _FREESURFER_SCANS and path.resolve().parent.name == "mri"
        name = path.resolve().parents[1].name if in_subject else stem
        return [] if name is None else [Scan(parse_name(name), path)]
    bids = [*path.glob("sub-*/anat/*"), *path.glob("sub-*/ses-*/anat/*")]
    bids += [*path.glob("anat/*"), *path.glob("ses-*/anat/*")]
    return (
        [Scan(name, file) for name, stem, file in _images(bids) if _is_raw_t1(stem)]
        or list(_freesurfer_scans(path))
        or [
            Scan(name, file)
            for name, stem, file in _images(list(path.iterdir()))
            if not names_labels(stem) and not _NOT_T1.search(stem)
        ]
    )


def _is_raw_t1(stem: str) -> bool:
    return stem.endswith("_T1w") and "_part-phase" not in stem


def _images(files: list[Path]) -> list[tuple[ScanName, str, Path]]:
    return [(parse_name(stem), stem, file) for file in sorted(files) if (stem := image_stem(file))]


def _freesurfer_scans(path: Path) -> Iterator[Scan]:
    folders = [path / "mri"] if (path / "mri").is_dir() else sorted(path.glob("*/mri"))
    for folder in folders:
        subject = folder.absolute().parent.name
        # A longitudinal run repeats a visit that has a folder of its own.
        if not subject.startswith(("fsaverage", "cvs_avg", ".")) and ".long." not in subject:
            # A subject with no image stays in the study, to fail by name.
            image = _first_file(folder, _FREESURFER_SCANS) or folder / _FREESURFER_SCANS[0]
            yield Scan(parse_name(subject), image, _first_file(folder, _FREESURFER_LABELS))


def _first_file(folder: Path, names: tuple[str, ...]) -> Path | None:
    return next((folder / name for name in names if (folder / name).is_file()), None)


def _with_segmentations(scans: list[Scan], folder: Path) -> list[Scan]:
    if not folder.is_dir():
        raise InputError(f"{folder}: no such folder of segmentations.")
    found = [(s.name, s.segmentation) for s in _freesurfer_scans(folder) if s.segmentation]
    if not found:
        images = [
            image for image in _images(list(folder.rglob("*"))) if "_space-MNI" not in image[1]
        ]
        images = [image for image in images if names_labels(image[1])] or images
        # fMRIPrep keeps several side by side: parcels, structures and three tissues.
        for hint in ("aparc", "aseg"):
            images = [image for image in images if hint in image[1]] or images
        found = [(name, file) for name, _, file in images]
    _refuse_twins(found, "segmentations")
    files = {name.key: file for name, file in found}
    if not any(scan.name.key in files for scan in scans):
        raise InputError(
            f"{folder}: no segmentation matches a scan. Name each as its scan is named, "
            f"such as {scans[0].name}_dseg.nii.gz."
        )
    return [
        replace(scan, segmentation=files.get(scan.name.key, scan.segmentation)) for scan in scans
    ]


def _refuse_twins(files: list[tuple[ScanName, Path]], what: str) -> None:
    by_key = defaultdict(list)
    for name, file in files:
        by_key[name.key].append(file)
        if len(by_key[name.key]) > 1:
            raise InputError(
                f"{by_key[name.key][0]} and {file} are both {what} of {name}. Remove one, or tell "
                "them apart with _ses-1 and _ses-2, or _run-1 and _run-2."
            )
