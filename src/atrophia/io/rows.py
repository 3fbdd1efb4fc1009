"""A table whose rows describe people or their visits, and which row belongs to which scan."""

from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from pathlib import Path

import pandas as pd

from atrophia.errors import InputError
from atrophia.io import adni, columns
from atrophia.io.columns import is_key
from atrophia.io.dates import dates, dates_in_labels
from atrophia.io.names import SAME_VISIT_DAYS, ScanName, same_visit
from atrophia.io.people import linked
from atrophia.io.row_names import (
    Names,
    find_id_columns,
    people_only,
    repeats,
    row_names,
    stated_people,
    visit_labels,
    with_details,
    with_plain_ages,
)
from atrophia.io.sessions import with_sessions
from atrophia.io.tables import (
    Table,
    class_key,
    decimal_mark,
    find_column,
    plain,
    read_table,
    table_path,
)
from atrophia.io.tracers import tracer_name

__all__ = ["Rows", "is_key", "read_rows"]


@dataclass(frozen=True)
class Rows:
    path: Path
    cells: pd.DataFrame  # text, by row number
    id_column: str
    names: Names
    #: The rows as the table's other ID columns name them.
    aliases: tuple[Names, ...] = ()
    notes: tuple[str, ...] = ()
    #: The table, if these are all of its rows.
    source: Table | None = None

    def find(self, scans: Sequence[ScanName], first_visit: bool = False) -> list[int]:
        """Each scan's most specific row: its own, else its visit's, else its person's; else 0.

        Where a scan names no visit and its person's rows differ, that is an error or, given
        `first_visit`, the earliest is meant.
        """
        if not self.names:
            return [0] * len(scans)
        names = self._naming(scans)
        by_id, by_person = self._index(names)
        keys = [self._keys(scan) for scan in scans]
        first_visit = first_visit or self._is_adni
        return [
            self._row_of(scan, {n: names[n] for n in by_id.get(key, ())}, first_visit, True)
            or self._row_of(scan, {n: names[n] for n in by_person.get(person, ())}, first_visit)
            for scan, (key, person) in zip(scans, keys, strict=True)
        ]

    def people(self, scans: Sequence[ScanName]) -> list[str]:
        """Whose each scan is, where a column of this table says more than its ID; else ""."""
        names = self._naming(scans)
        stated = {name.key[0]: name.stated_person for name in names.values()}
        return [stated.get(scan.key[0], "") for scan in scans]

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
        for number, name in zip(self.names, linked(list(self.names.values())), strict=True):
            rows[name.person].append(number)
        return rows

    @property
    def visits_by_person(self) -> list[list[int]]:
        """Each person's rows, less a general one that stands beside those of their visits."""
        return [
            [n for n in rows if self.names[n].visit] or rows
            if len({self.names[n].key[0] for n in rows}) == 1
            else rows
            for rows in self.by_person.values()
        ]

    @cached_property
    def dates(self) -> dict[int, date]:
        """From a column of dates, else from visits that are labelled by theirs."""
        if column := find_column(self.cells, *columns.DATE_COLUMNS):
            return dates(self.path, self.cells[column])
        return dates_in_labels(self.path, {n: name.visit for n, name in self.names.items()})

    @cached_property
    def mark(self) -> str:
        """The decimal mark that the table uses beyond doubt, or ""."""
        return decimal_mark(self.cells.loc[:, [not is_key(column) for column in self.cells]])

    @cached_property
    def _is_adni(self) -> bool:
        return adni.is_adni(self.cells)

    def _naming(self, scans: Sequence[ScanName]) -> Names:
        """The first ID column that has any of the scans' IDs."""
        ids = {scan.key[0] for scan in scans}
        namings = (self.names, *self.aliases)
        return next((n for n in namings if any(v.key[0] in ids for v in n.values())), self.names)

    def _keys(self, name: ScanName) -> tuple[str, str]:
        """Its whole ID, and the part of it that names the person."""
        ids = name.key[0], name.person_in_id
        roster = adni.roster_id(ids[1]) if self._is_adni else None
        return (roster if roster and not name.visit_in_id else ids[0]), roster or ids[1]

    def _index(self, names: Names) -> tuple[dict[str, list[int]], dict[str, list[int]]]:
        by_id, by_person = defaultdict(list), defaultdict(list)
        for number, name in names.items():
            key, person = self._keys(name)
            by_id[key].append(number)
            by_person[person].append(number)
        return by_id, by_person

    def _row_of(
        self, scan: ScanName, names: Names, first_visit: bool, same_id: bool = False
    ) -> int:
        """Among the rows of its ID, or else of its person."""
        _, session, variant = scan.key
        visits = {n: v.key[1] if same_id else v.visit for n, v in names.items() if not v.variant}
        visit = session if same_id else scan.visit
        rows = [n for n, name in names.items() if same_id and name.key[1:] == (session, variant)]
        rows = rows or [n for n in visits if visits[n] == visit]
        if self._is_adni:  # its phases reuse their codes
            rows = self._near_in_time(scan, rows, names)
        rows = rows or self._same_visit(scan, visit, visits, names, first_visit)
        rows = rows or [n for n in visits if not visits[n]]
        for other in rows[1:]:
            self._require_agreement(rows[0], other)
        return rows[0] if rows else 0

    def _same_visit(
        self, scan: ScanName, visit: str, visits: dict[int, str], names: Names, first_visit: bool
    ) -> list[int]:
        """Rows for a visit that the table spells otherwise: `sc` for `bl`, or by its date."""
        if not visits or (not visit and not ((first_visit and len(visits) > 1) or self._is_adni)):
            return list(visits)
        ordered = sorted(visits, key=lambda n: (names[n].day or date.min, names[n].order[2:]))
        same = [n for n in ordered if same_visit(visits[n], visit or "bl", self._is_adni)]
        if same := self._near_in_time(scan, same, names)[-1:]:
            return same
        if (scan.day and any(visits.values())) or (scan.day and self._is_adni):
            gaps = {n: abs((self.dates[n] - scan.day).days) for n in visits if n in self.dates}
            return sorted((n for n in gaps if gaps[n] <= SAME_VISIT_DAYS), key=gaps.__getitem__)[:1]
        if visit or (self._is_adni and any(visits.values())):
            return []
        return ordered[:1]

    @staticmethod
    def _near_in_time(scan: ScanName, rows: list[int], names: Names) -> list[int]:
        """Whatever their labels say, rows dated over half a year from the scan are not its own."""
        return [
            n
            for n in rows
            if not (scan.day and (day := names[n].day))
            or abs((day - scan.day).days) <= 2 * SAME_VISIT_DAYS
        ]

    def _require_agreement(self, first: int, other: int) -> None:
        one, two = (self.cells.loc[n].drop(self.id_column).map(class_key) for n in (first, other))
        if not one.equals(two):
            raise InputError(
                f"{self.path}: rows {first} and {other} both describe "
                f"{self.cells.at[other, self.id_column]}, and differ. Keep one or, if they are "
                "visits, name the scans and a session_id column to match."
            )


def read_rows(table: Table, tracer: str = "") -> Rows:
    """ADNI's tables are decoded. `tracer` picks among the rows of a PET table."""
    path, cells = table_path(table), read_table(table)
    if path.name == "participants.tsv":
        cells = with_sessions(cells, path.parent)
    notes: list[str] = []
    try:
        if adni.is_adni(cells):
            cells = adni.decoded(cells, notes)
        if picked := tracer and find_column(cells, "tracer"):
            cells = cells[cells[picked].map(tracer_name).isin(("", tracer_name(tracer)))]
        id_columns = find_id_columns(cells)
        cells = with_plain_ages(people_only(cells, id_columns, notes))
        visits = visit_labels(path, cells, id_columns)
    except InputError as error:
        raise InputError(f"{path}: {str(error).removeprefix(f'{path}: ')}") from error
    ids = [cells[column] for column in id_columns]
    # Where nothing else tells a person's rows apart, the scans' own IDs do. Mere numbers could
    # be taken for other people's IDs, so they label the visits.
    best = min(ids, key=lambda column: repeats(column, visits))
    if best is not ids[0] and plain(str(best.name)) in map(plain, ("id", *columns.SCAN_COLUMNS)):
        if best.str.isdigit().any():
            visits = visits.where(visits != "", best)
        else:
            ids.sort(key=lambda column: column is not best)
    namings = [row_names(column, visits) for column in ids]
    rows = Rows(path, cells, str(ids[0].name), namings[0], source=None if picked else table)
    days: dict[int, date] = {}
    with suppress(InputError):  # refused where they are needed
        days = rows.dates
    bases = [cells[column] for column in filter(None, [find_column(cells, "fsid-base")])]
    names, *aliases = (
        with_details(names, stated_people(column, ids + bases, visits), days)
        for names, column in zip(namings, ids, strict=True)
    )
    named = tuple(f"{path.name}: {note}" for note in notes)
    return replace(rows, names=names, aliases=tuple(aliases), notes=named)
