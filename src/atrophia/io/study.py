"""A study: its scans or rows, what goes with each, and its tables."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from atrophia.errors import InputError
from atrophia.io import tables as table_files
from atrophia.io.images import check_axes
from atrophia.io.layouts import find_scans, find_segmentations
from atrophia.io.measure_tables import MeasureTables, join_measures
from atrophia.io.names import ScanName
from atrophia.io.pet import Pet, pair_pets
from atrophia.io.rows import read_rows
from atrophia.io.scans import Kind, Scan
from atrophia.io.tracers import require_one_tracer, tracer_name

PathLike = str | os.PathLike[str]
MOST_SCANS = 20_000
_MOST_NAMED = 5


@dataclass(frozen=True)
class Study:
    path: Path
    scans: tuple[Scan, ...]  # by person, then by visit
    labels: Path | None
    tables: MeasureTables = field(default_factory=MeasureTables, repr=False)
    tracer: str = ""
    notes: tuple[str, ...] = ()
    #: The tables that were read.
    files: tuple[Path, ...] = field(default=(), repr=False)

    @property
    def kind(self) -> Kind:
        return self.scans[0].kind

    @cached_property
    def names(self) -> list[ScanName]:
        return [scan.name for scan in self.scans]


def load_study(
    path: PathLike,
    labels: PathLike | None = None,
    segmentations: PathLike | None = None,
    *,
    tables: PathLike | Sequence[PathLike] = (),
    tracer: str = "",
    orientation: str = "",
) -> Study:
    """Find what a folder or a file holds: scans, maps, masks, FreeSurfer subjects or a table.

    `labels` is the table of diagnoses: by default the folder's `participants.tsv`, or the table.
    `segmentations` is a folder of aseg-style labels, which then stand in for the network's.
    `tables` add measures. `tracer` picks one, where PET has several. `orientation`, such as "LAS",
    is where the axes point in files whose headers do not say.
    """
    path, axes = Path(path), check_axes(orientation)
    if not path.exists():
        raise InputError(f"{path}: no such file or folder.")
    files = [tables] if isinstance(tables, str | os.PathLike) else tables
    rows = [read_rows(Path(file), tracer) for file in files]
    pets: list[Pet] = []
    if path.is_file() and path.suffix.lower() in table_files.ENDINGS:
        rows.insert(0, read_rows(path, tracer))
        scans = [Scan(name, path, kind=Kind.ROW) for name in rows[0].distinct()]
        labels = labels or path
    else:
        scans, pets = find_scans(path, axes)
        scans = [replace(scan, axes=axes) for scan in scans]
        _check_scans(path, scans)
    if not scans:
        raise InputError(f"{path}: has no row with an ID{f' and tracer {tracer}' * bool(tracer)}.")
    scans.sort(key=lambda scan: scan.name.order)
    if segmentations is not None:
        scans = _with_segmentations(scans, Path(segmentations))
    if labels is None and (path / "participants.tsv").is_file():
        labels = path / "participants.tsv"
    measures = join_measures(rows, [scan.name for scan in scans])
    notes = list(measures.notes)
    if pets and scans[0].kind == Kind.T1:
        scans = _with_pets(scans, pets, tracer, path, notes)
    tracers = [scan.pet.tracer for scan in scans if scan.pet] + [measures.tracer] * bool(
        measures.tracer
    )
    labels = None if labels is None else Path(labels)
    read = (*(each.path for each in rows), *filter(None, [labels]))
    tracer = require_one_tracer(tracers, path)
    return Study(path, tuple(scans), labels, measures, tracer, tuple(notes), read)


def is_simulated(path: Path) -> bool:
    """Whether a study's dataset_description.json says `"Simulated": true`."""
    with suppress(OSError, ValueError, AttributeError):
        return json.loads((path / "dataset_description.json").read_bytes()).get("Simulated") is True
    return False


def some_of(names: Sequence[object]) -> str:
    """The first few, for a message."""
    rest = len(names) - _MOST_NAMED
    return ", ".join(map(str, names[:_MOST_NAMED])) + f" and {rest:,} more" * (rest > 0)


def _check_scans(path: Path, scans: list[Scan]) -> None:
    if not scans:
        raise InputError(
            f"{path}: no scans found. Give a BIDS folder (sub-*/anat/*_T1w.nii.gz), a FreeSurfer "
            "subjects folder, a DICOM folder, a folder of .nii, .nii.gz or .mgz files, one such "
            "file, or a .csv, .tsv or .xlsx table."
        )
    if len(scans) > MOST_SCANS:
        raise InputError(f"{path}: holds {len(scans):,} scans. The limit is {MOST_SCANS:,}.")
    _refuse_twins([(scan.name, scan.image) for scan in scans], "scans")


def _with_pets(
    scans: list[Scan], pets: list[Pet], tracer: str, root: Path, notes: list[str]
) -> list[Scan]:
    wanted = [pet for pet in pets if not tracer or pet.tracer == tracer_name(tracer)]
    if not wanted:
        found = ", ".join(sorted({pet.tracer or "an unnamed one" for pet in pets}))
        raise InputError(f'{root}: no PET has the tracer "{tracer}". It has {found}.')
    require_one_tracer((pet.tracer for pet in wanted), root)
    paired = pair_pets([scan.name for scan in scans], wanted, root)
    used = set(paired.values())
    if spare := [pet.image.name for pet in wanted if pet not in used]:
        notes.append(
            f"PET that is no T1 scan's nearest within three months is not used: {some_of(spare)}."
        )
    return [replace(scan, pet=paired.get(scan.name)) for scan in scans]


def _with_segmentations(scans: list[Scan], folder: Path) -> list[Scan]:
    if scans[0].kind != Kind.T1:
        raise InputError(
            f"--segmentations goes with T1 scans, but the study holds {scans[0].kind}."
        )
    found = find_segmentations(folder)
    _refuse_twins(found, "segmentations")
    files = {name.key: file for name, file in found}
    if not any(scan.name.key in files for scan in scans):
        raise InputError(
            f"{folder}: no segmentation matches a scan. Name each as its scan is named, "
            f"such as {scans[0].name}_dseg.nii.gz."
        )
    return [replace(s, segmentation=files.get(s.name.key, s.segmentation)) for s in scans]


def _refuse_twins(files: list[tuple[ScanName, Path]], what: str) -> None:
    seen: dict[tuple[str, ...], Path] = {}
    for name, file in files:
        if seen.setdefault(name.key, file) != file:
            raise InputError(
                f"{seen[name.key]} and {file} are both {what} of {name}. Remove one, or tell "
                "them apart with _ses-1 and _ses-2, or _run-1 and _run-2."
            )
