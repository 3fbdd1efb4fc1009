"""A study: its scans or rows, what goes with each, and its tables."""

import html
import json
import os
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import TypeAlias

import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.io import tables as table_files
from atrophia.io.columns import ID_COLUMNS
from atrophia.io.dates import dates_in_labels
from atrophia.io.images import check_axes
from atrophia.io.labels import LabelTable
from atrophia.io.layouts import find_scans, find_segmentations
from atrophia.io.measure_tables import MeasureTables, join_measures
from atrophia.io.names import ScanName, parse_name, some_of
from atrophia.io.people import linked
from atrophia.io.pet import Pet, measurable, pair_pets, with_one_tracer
from atrophia.io.rows import Rows, read_rows
from atrophia.io.scans import Kind, Scan
from atrophia.io.sessions import read_sessions
from atrophia.io.tables import Frame, Table, find_column, table_path
from atrophia.io.tracers import require_one_tracer, tracer_name
from atrophia.io.visits import in_time_order, scan_years

PathLike = str | os.PathLike[str]
TableLike: TypeAlias = PathLike | pd.DataFrame
MOST_SCANS = 20_000


#: A file's time of change and its size.
Edition = tuple[int, int] | None


@dataclass(frozen=True, repr=False)
class Study:
    """What `load_study` found."""

    path: Path
    scans: tuple[Scan, ...]  # by person, then by visit
    labels: Table | None
    tables: MeasureTables = field(default_factory=MeasureTables)
    tracer: str = ""
    notes: tuple[str, ...] = ()
    #: The tables that were read.
    files: tuple[Path, ...] = ()
    #: Those that may say when each scan was made.
    visit_tables: tuple[Rows, ...] = ()
    labels_edition: Edition = None  # when those were read

    @property
    def kind(self) -> Kind:
        return self.scans[0].kind

    @cached_property
    def names(self) -> list[ScanName]:
        return [scan.name for scan in self.scans]

    @cached_property
    def years(self) -> np.ndarray:
        """Each scan's time in years since its person's first; NaN where nothing gives it."""
        return scan_years(self.names, self.visit_tables)

    @property
    def label_rows(self) -> Rows:
        """The rows of `labels`, which it must have. They are read again only after an edit."""
        assert self.labels
        edition = _edition(self.labels)
        if edition not in self._label_rows:
            loaded = self.visit_tables if edition == self.labels_edition else ()
            read = (rows for rows in loaded if rows.source == self.labels)
            self._label_rows[edition] = next(read, None) or read_rows(self.labels)
        return self._label_rows[edition]

    @property
    def label_table(self) -> LabelTable | None:
        """Those rows joined to the scans, if it has `labels`."""
        if not self.labels:
            return None
        if (edition := _edition(self.labels)) not in self._label_tables:
            self._label_tables[edition] = LabelTable.joined(self.label_rows, self.names)
        return self._label_tables[edition]

    @cached_property
    def _label_rows(self) -> dict[Edition, Rows]:
        return {}

    @cached_property
    def _label_tables(self) -> dict[Edition, LabelTable]:
        return {}

    def __repr__(self) -> str:
        facts = "; ".join(f"{name}: {value}" for name, value in self._summary().items())
        return f"<Study {self.path.name or self.path}. {facts}>"

    def _repr_html_(self) -> str:
        facts = {"study": str(self.path), **self._summary(), "IDs": some_of(self.names)}
        rows = (f"<tr><th>{k}</th><td>{html.escape(v)}</td></tr>" for k, v in facts.items())
        return f"<table>{''.join(rows)}</table>"

    def _summary(self) -> dict[str, str]:
        facts = {
            str(self.kind): f"{len(self.scans):,}",
            "people": f"{len({name.person for name in self.names}):,}",
            "columns of measures": f"{self.tables.values.shape[1] or ''}",
            "tracer": self.tracer,
            "labels": self.labels.name if self.labels else "",
        }
        return {name: value for name, value in facts.items() if value}


def load_study(
    path: TableLike,
    labels: TableLike | None = None,
    segmentations: PathLike | None = None,
    *,
    tables: TableLike | Sequence[TableLike] = (),
    tracer: str = "",
    orientation: str = "",
    pet_only: bool = False,
) -> Study:
    """Find what a folder, a file or a DataFrame holds, and who and when each scan is.

    Parameters
    ----------
    path : path or DataFrame
        Scans, grey-matter maps, hippocampal masks, FreeSurfer subjects, or a table of measures.
        A DataFrame has its IDs in a column or as its index.
    labels : path or DataFrame, optional
        The table of diagnoses. By default the folder's `participants.tsv`, or the table itself.
    segmentations : path, optional
        A folder of aseg-style labels, which then stand in for the network's.
    tables : path or DataFrame, or a list of them
        More measures, joined by ID.
    tracer : str
        Which PET to use where there are several tracers, or the tracer of PET that names none.
    orientation : str
        Where the axes point, such as "LAS", in files whose headers do not say.
    pet_only : bool
        Measure all PET without a T1, as is done by itself in a study that has none.

    Returns
    -------
    Study
        Its `scans` are sorted by person and then by time, and `years` gives their times.
    """
    source, axes = _as_table(path, "DataFrame"), check_axes(orientation)
    path = table_path(source)
    if isinstance(source, Path) and not source.exists():
        raise InputError(f"{path}: no such file or folder.")
    given = [tables] if isinstance(tables, str | os.PathLike | pd.DataFrame) else tables
    sources = [_as_table(table, f"tables[{index}]") for index, table in enumerate(given)]
    label_table = None if labels is None else _as_table(labels, "labels")
    pets: list[Pet] = []
    if isinstance(source, Frame) or (path.is_file() and path.suffix.lower() in table_files.ENDINGS):
        sources.insert(0, source)
        rows = [read_rows(table, tracer) for table in sources]
        scans = [Scan(name, path, kind=Kind.ROW) for name in _without_bases(rows[0].distinct())]
        label_table = label_table or source
    else:
        rows = [read_rows(table, tracer) for table in sources]
        scans, pets = find_scans(path, axes, pet_only or bool(tracer and path.is_file()))
        if pets and (pet_only or not scans or scans[0].kind == Kind.T1):
            pets = measurable(with_one_tracer(pets, tracer, path))
        if pet_only or not scans:
            scans = [Scan(pet.name, pet.image, kind=Kind.PET, pet=pet) for pet in pets]
        scans = [replace(scan, axes=axes) for scan in scans]
        _check_scans(path, scans)
    if not scans:
        raise InputError(f"{path}: has no row with an ID{f' and tracer {tracer}' * bool(tracer)}.")
    if label_table is None and (path / "participants.tsv").is_file():
        label_table = path / "participants.tsv"
    visit_tables = list(rows)
    # Labels that cannot be read are refused when they are asked for: processing needs none.
    with suppress(InputError):
        if label_table and label_table not in sources:
            visit_tables.append(read_rows(label_table))
    if label_table != path / "participants.tsv" and (sessions := read_sessions(path)):
        visit_tables.insert(0, read_rows(sessions))
        label_table = label_table or sessions
    if scans[0].kind == Kind.MAP:
        scans = _without_realignment_prefix(scans, visit_tables)
    scans = _by_person_and_time(scans, visit_tables, path)
    if segmentations is not None:
        scans = _with_segmentations(scans, Path(segmentations))
    measures = join_measures(rows, [scan.name for scan in scans])
    notes = [*(note for table in visit_tables for note in table.notes), *measures.notes]
    if pets and scans[0].kind == Kind.T1:
        scans = _with_pets(scans, pets, visit_tables, notes)
    tracers = [scan.pet.tracer for scan in scans if scan.pet]
    found = require_one_tracer([*tracers, *filter(None, [measures.tracer])], path)
    tracer = found or tracer_name(tracer)
    files = tuple(table for table in (*sources, label_table) if isinstance(table, Path))
    return Study(
        path,
        tuple(scans),
        label_table,
        measures,
        tracer,
        tuple(notes),
        files,
        tuple(visit_tables),
        _edition(label_table),
    )


def _edition(table: Table | None) -> Edition:
    status = table.stat() if isinstance(table, Path) and table.is_file() else None
    return (status.st_mtime_ns, status.st_size) if status else None


def is_simulated(path: Path) -> bool:
    """Whether a study's dataset_description.json says `"Simulated": true`."""
    with suppress(OSError, ValueError, AttributeError):
        return json.loads((path / "dataset_description.json").read_bytes()).get("Simulated") is True
    return False


def _as_table(table: TableLike, name: str) -> Table:
    if not isinstance(table, pd.DataFrame):
        return Path(table)
    table = table.rename(columns=str)
    if named := [level for level in table.index.names if level and level not in table]:
        table = table.reset_index(named)
    elif not find_column(table, *ID_COLUMNS) and table.index.inferred_type == "string":
        table = table.rename_axis(ID_COLUMNS[0]).reset_index()
    return Frame(table.copy(), name)


def _without_bases(names: list[ScanName]) -> list[ScanName]:
    """FreeSurfer's longitudinal base is an average of a person's visits, and not one of them."""
    runs = [str(name).partition(".long.") for name in names]
    bases = {base for _, _, base in runs} - {visit for visit, _, base in runs if base}
    return [name for name in names if str(name) not in bases]


def _by_person_and_time(scans: list[Scan], tables: Sequence[Rows], path: Path) -> list[Scan]:
    names = [scan.name for scan in scans]
    if len({name.person for name in names}) < len(names):
        days = dates_in_labels(path, {i: v.visit for i, v in enumerate(names) if not v.day})
        names = [replace(v, dated=days[i]) if i in days else v for i, v in enumerate(names)]
    names = linked(names, *(rows.people(names) for rows in tables))
    return [replace(scans[index], name=names[index]) for index in in_time_order(names, tables)]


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


def _without_realignment_prefix(maps: list[Scan], tables: Sequence[Rows]) -> list[Scan]:
    """CAT12's longitudinal maps have an r before every ID, unless the tables' IDs have it too."""
    if not all(re.match("r.", scan.name.participant_id) for scan in maps):
        return maps
    bare = [replace(scan, name=parse_name(str(scan.name)[1:])) for scan in maps]
    listed = {name.person_in_id for rows in tables for name in rows.names.values()}
    known = [sum(scan.name.person_in_id in listed for scan in each) for each in (maps, bare)]
    numbered = maps[0].name.participant_id[1].isdigit()
    return maps if known[0] > known[1] or (numbered and not known[1]) else bare


def _with_pets(
    scans: list[Scan], pets: list[Pet], tables: Sequence[Rows], notes: list[str]
) -> list[Scan]:
    days = {name.key[:2]: name.day for rows in tables for name in rows.names.values() if name.visit}

    def dated(name: ScanName) -> ScanName:
        return replace(name, dated=name.day or days.get(name.key[:2]))

    pets = [replace(pet, name=dated(pet.name)) for pet in pets]
    paired = pair_pets([dated(scan.name) for scan in scans], pets)
    used = set(paired.values())
    if spare := [pet.image.name for pet in pets if pet not in used]:
        notes.append(
            f"PET that is no T1 scan's nearest within three months is not used: {some_of(spare)}. "
            "To measure all PET without a T1, pass --pet-only."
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
