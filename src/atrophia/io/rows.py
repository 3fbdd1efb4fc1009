"""A table whose rows describe people or their visits, and which row belongs to which scan."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from atrophia.errors import InputError
from atrophia.io import adni
from atrophia.io.dates import dates
from atrophia.io.names import SAME_VISIT_DAYS, ScanName, as_date, parse_name, visit_month
from atrophia.io.tables import class_key, find_column, plain, read_table

ID_COLUMNS = (
    *("participant_id", "subject_id", "subj_id", "sub_id", "subject", "participant"),
    *("patient_id", "ptid", "rid", "id"),
)
SESSION_COLUMNS = ("session_id", "session", "viscode2", "viscode", "visit_id", "visit")
DATE_COLUMNS = ("examdate", "scandate", "acq_time", "visit_date", "date")
#: What aparcstats2table and asegstats2table call their first column.
_FREESURFER_ID = r"(?i)measure:\w+|[lr]h\.\w[\w.]*\.\w+"


@dataclass(frozen=True)
class Rows:
    path: Path
    cells: pd.DataFrame  # text, by row number
    id_column: str
    names: dict[int, ScanName]  # by row number

    def find(self, scans: Sequence[ScanName], first_visit: bool = False) -> list[int]:
        """Each scan's most specific row: its own, else its visit's, else its person's; else 0.

        Where a scan names no visit and its person's rows differ, that is an error or, given
        `first_visit`, the earliest is meant.
        """
        return [self._row_of(scan, first_visit or self._is_adni) for scan in scans]

    def unmatched(self, chosen: Sequence[int]) -> tuple[str, ...]:
        """The IDs of the people none of whose rows was chosen."""
        used = set(chosen)
        spare = (rows[0] for rows in self.by_person.values() if used.isdisjoint(rows))
        return tuple(self.cells.loc[sorted(spare), self.id_column])

    def distinct(self) -> list[ScanName]:
        """What the rows describe, each once."""
        return list({name.key: name for name in reversed(self.names.values())}.values())

    @cached_property
    def by_person(self) -> dict[str, list[int]]:
        rows = defaultdict(list)
        for number, name in self.names.items():
            rows[self._person(name)].append(number)
        return rows

    @cached_property
    def dates(self) -> dict:
        column = find_column(self.cells, *DATE_COLUMNS)
        return {} if column is None else dates(self.path, self.cells[column])

    @cached_property
    def _is_adni(self) -> bool:
        return adni.is_adni(self.cells)

    def _person(self, name: ScanName) -> str:
        return (self._is_adni and adni.roster_id(name.participant_id)) or name.key[0]

    def _row_of(self, scan: ScanName, first_visit: bool) -> int:
        _, session, variant = scan.key
        keys = {n: self.names[n].key[1:] for n in self.by_person.get(self._person(scan), ())}
        rows = [n for n, key in keys.items() if key == (session, variant)]
        general = {n: own for n, (own, own_variant) in keys.items() if not own_variant}
        rows = rows or [n for n, own in general.items() if own == session]
        rows = rows or self._same_visit(general, session, first_visit)
        rows = rows or [n for n, own in general.items() if not own]
        for other in rows[1:]:
            self._require_agreement(rows[0], other)
        return rows[0] if rows else 0

    def _same_visit(self, sessions: dict[int, str], session: str, first_visit: bool) -> list[int]:
        """Rows for a visit that the table spells otherwise: `sc` for `bl`, or by its date."""
        if not session and not first_visit:
            return list(sessions)
        if day := as_date(session):
            gaps = {n: abs((self.dates[n] - day).days) for n in sessions if n in self.dates}
            return sorted((n for n in gaps if gaps[n] <= SAME_VISIT_DAYS), key=gaps.__getitem__)[:1]
        ordered = sorted(sessions, key=lambda n: self.names[n].order[2:])
        month = visit_month(session or "bl")
        same = [n for n in ordered if month is not None and visit_month(sessions[n]) == month]
        return same[-1:] or ([] if session or self._is_adni else ordered[:1])

    def _require_agreement(self, first: int, other: int) -> None:
        one, two = (self.cells.loc[n].drop(self.id_column).map(class_key) for n in (first, other))
        if not one.equals(two):
            raise InputError(
                f"{self.path}: rows {first} and {other} both describe "
                f"{self.cells.at[other, self.id_column]}, and differ. Keep one or, if they are "
                "visits, name the scans and a session_id column to match."
            )


def read_rows(path: Path, tracer: str = "") -> Rows:
    """ADNI's tables are decoded; `tracer` picks among the rows of a PET table."""
    cells = read_table(path)
    try:
        if adni.is_adni(cells):
            cells = adni.decoded(cells, tracer)
        id_column = find_column(cells, *ID_COLUMNS)
        session_column = find_column(cells, *SESSION_COLUMNS)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    ids = cells[id_column] if id_column else cells.iloc[:, 0]
    if id_column is None:
        if not re.fullmatch(_FREESURFER_ID, str(ids.name)):
            raise InputError(
                f"{path}: no ID column. It has {', '.join(cells.columns[:12])}. "
                "Name one participant_id."
            )
        ids = ids.map(lambda folder: folder.rstrip("/").rpartition("/")[2])
    names = {number: parse_name(text) for number, text in ids[ids != ""].items()}
    if session_column:
        sessions = cells[session_column].to_dict()
        names = {n: replace(v, session_id=sessions[n] or v.session_id) for n, v in names.items()}
    return Rows(path, cells, str(ids.name), names)


def is_key(column: str) -> bool:
    """Whether a column says whose row it is, or when."""
    return plain(column) in map(plain, (*ID_COLUMNS, *SESSION_COLUMNS, *DATE_COLUMNS, "entities"))
