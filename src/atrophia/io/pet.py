"""PET files: their tracer, their late frames, and the T1 scan that each belongs with."""

import json
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np

from atrophia.errors import ScanError
from atrophia.io.dates import dates
from atrophia.io.dicom import as_nifti
from atrophia.io.images import read_frames
from atrophia.io.names import (
    SAME_VISIT_DAYS,
    ScanName,
    as_date,
    image_stem,
    session_key,
    visit_month,
)
from atrophia.io.tables import find_column, read_table
from atrophia.io.tracers import tracer_name
from atrophia.volume import Volume

LATE_MINUTES = 20  # the length of a usual static scan, such as 50 to 70 minutes
_DAYS_A_MONTH = 30.44


@dataclass(frozen=True)
class Pet:
    name: ScanName
    image: Path
    tracer: str
    sidecar: Path | None = None


def describe_pet(name: ScanName, image: Path, root: Path) -> Pet:
    """Its sidecar lies beside it or, by BIDS's inheritance, in a folder above."""
    stem = image_stem(image) or ""
    entities = set(stem.split("_"))
    folders = [folder for folder in image.parents if folder.is_relative_to(root)]
    sidecars = (file for folder in folders for file in sorted(folder.glob("*pet.json"))[::-1])
    sidecar = next((file for file in sidecars if set(file.stem.split("_")) <= entities), None)
    try:
        stated = str(_read_sidecar(sidecar).get("TracerName", ""))
    except ScanError:
        stated = ""  # the scan fails with the cause when it is read
    labelled = re.search(r"_trc-([^_]+)", stem)
    return Pet(name, image, tracer_name(stated or (labelled[1] if labelled else "")), sidecar)


def pair_pets(scans: Sequence[ScanName], pets: Sequence[Pet], root: Path) -> dict[ScanName, Pet]:
    """For each T1, the same visit's PET, else the nearest within three months."""
    paired = {}
    by_person: dict[str, list[Pet]] = {}
    for pet in pets:
        by_person.setdefault(pet.name.key[0], []).append(pet)
    for scan in scans:
        own = by_person.get(scan.key[0], [])
        elsewhen = own and all(pet.name.key[1] != scan.key[1] for pet in own)
        days = _session_days(root / scan.participant_id) if elsewhen else {}
        gaps = [(_days_apart(scan, pet.name, days), pet.name.order, n) for n, pet in enumerate(own)]
        if gaps and min(gaps)[0] <= SAME_VISIT_DAYS:
            paired[scan] = own[min(gaps)[2]]
    return paired


def read_late_frames(pet: Pet, axes: str) -> tuple[list[Volume], np.ndarray]:
    """The frames of the last `LATE_MINUTES`, and their durations."""
    durations: list[np.ndarray] = []
    with as_nifti(pet.image, t1=False) as file:
        sidecar = pet.sidecar if file == pet.image else file.with_suffix(".json")

        def choose(count: int) -> np.ndarray:
            late, seconds = late_frames(count, _read_sidecar(sidecar), pet.image)
            durations.append(seconds)
            return late

        return read_frames(file, axes, choose), durations[0]


def late_frames(
    count: int, sidecar: Mapping[str, Any], image: Path
) -> tuple[np.ndarray, np.ndarray]:
    if count == 1:
        return np.array([0]), np.array([1.0])
    try:
        seconds = np.array(sidecar["FrameDuration"], float).reshape(count)
        starts = np.array(sidecar.get("FrameTimesStart", seconds.cumsum() - seconds), float)
        ends = starts.reshape(count) + seconds
        if not (seconds > 0).all() or not np.isfinite(ends).all():
            raise ValueError(seconds)
    except (KeyError, ValueError, TypeError) as error:
        raise ScanError(
            f"{image}: has {count} frames, so it needs a JSON sidecar whose FrameDuration and "
            f"FrameTimesStart each list {count} times in seconds."
        ) from error
    late = (ends - seconds / 2 >= ends.max() - 60 * LATE_MINUTES) | (ends == ends.max())
    return np.flatnonzero(late), seconds[late]


def _read_sidecar(path: Path | None) -> dict[str, Any]:
    try:
        return dict(json.loads(path.read_bytes())) if path else {}
    except (ValueError, TypeError) as error:
        raise ScanError(f"{path}: not a readable JSON sidecar.") from error


def _days_apart(one: ScanName, other: ScanName, days: Mapping[str, date]) -> float:
    sessions = one.key[1], other.key[1]
    if sessions[0] == sessions[1]:
        return -1
    clocks: tuple[Callable[[str], float | None], ...] = (
        lambda label: day.toordinal() if (day := days.get(label) or as_date(label)) else None,
        lambda label: None if (month := visit_month(label)) is None else month * _DAYS_A_MONTH,
    )
    for clock in clocks:
        first, second = map(clock, sessions)
        if first is not None and second is not None:
            return abs(first - second)
    return np.inf


def _session_days(subject: Path) -> dict[str, date]:
    """From BIDS's sessions.tsv, else each session's scans.tsv."""
    days = {}
    for file in (*subject.glob("ses-*/*_scans.tsv"), *subject.glob("*_sessions.tsv")):
        table = read_table(file)
        if times := find_column(table, "acq_time"):
            sessions = find_column(table, "session_id")
            for row, day in dates(file, table[times]).items():
                session = str(table.at[row, sessions]) if sessions else file.parent.name
                days[session_key(session)] = day
    return days
