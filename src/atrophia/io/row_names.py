"""Whose each row of a table is, and which visit it describes."""

import re
from dataclasses import replace
from datetime import date
from pathlib import Path

import pandas as pd

from atrophia.errors import InputError
from atrophia.io import columns
from atrophia.io.dates import dates
from atrophia.io.names import ScanName, parse_name, some_of
from atrophia.io.people import MOST_VISITS
from atrophia.io.tables import (
    class_key,
    find_column,
)

_SUMMARY = re.compile(
    r"(?i)((grand|overall|group) )?(totals?|sum|mean|average|avg|median|overall|sd|std|count"
    r"|st\.? ?dev\.?|standard deviation|minimum|maximum|summe|gesamt|mittelwert|moyenne)"
    r"( ?\(.*\))?:?"
)
#: Beside another summary these are no one's names.
_EXTREMES = ("min", "max", "n", "25%", "50%", "75%")
#: A column named `Patient` that holds these says who is ill, and not who is who.
_FLAGS = {"0.0", "1.0", "yes", "no", "y", "n", "true", "false", "patient", "control", "ad", "cn"}
Names = dict[int, ScanName]  # by row number


def find_id_columns(cells: pd.DataFrame) -> list[str]:
    usual = [find_column(cells, name) for name in columns.ID_COLUMNS]
    scans = [find_column(cells, name) for name in columns.SCAN_COLUMNS]
    first = [cells.columns[0]] * bool(columns.FREESURFER_ID.fullmatch(cells.columns[0]))
    if found := [*filter(None, usual), *first, *filter(None, scans)]:
        return found
    raise InputError(
        f"no ID column. It has {', '.join(cells.columns[:12])}. Name one participant_id."
    )


def people_only(cells: pd.DataFrame, id_columns: list[str], notes: list[str]) -> pd.DataFrame:
    """Without the rows that are no one's: those with no ID, and totals."""
    ids = cells[id_columns[0]]
    summary = ids.map(lambda text: bool(_SUMMARY.fullmatch(text))).astype(bool)
    if summary.any():
        summary |= ids.str.casefold().isin(_EXTREMES)
        notes.append(f"summary rows are not people, and are left out: {some_of([*ids[summary]])}.")
    if (nameless := ids == "").any():
        listed = some_of([f"row {number}" for number in ids.index[nameless]])
        notes.append(f'rows whose "{ids.name}" is empty or NA are left out: {listed}.')
    no_one = summary | nameless | (ids == "```")  # the end of a table copied out of Markdown
    return cells[~no_one] if no_one.any() else cells


def with_plain_ages(cells: pd.DataFrame) -> pd.DataFrame:
    """BIDS's `89+` as 89, and `074Y` or `74 years` as 74."""
    if column := find_column(cells, *columns.AGE_COLUMNS):
        pattern = r"(?i)(?<=^89)\+$|(?<=\d) ?(y|yrs?|years?)$"
        cells = cells.copy()
        cells[column] = cells[column].str.replace(pattern, "", regex=True)
    return cells


def visit_labels(path: Path, cells: pd.DataFrame, id_columns: list[str]) -> pd.Series:
    """Each row's visit label. With no column of them, a time that tells repeated IDs apart."""
    if column := find_column(cells, *columns.SESSION_COLUMNS):
        return cells[column]
    none = pd.Series("", cells.index, object)
    ids = cells[id_columns[0]]
    if min(repeats(cells[column], none) for column in id_columns):
        for name in (*columns.DATE_COLUMNS, *columns.ELAPSED_COLUMNS, *columns.AGE_COLUMNS):
            column = find_column(cells, name)
            if column and repeats(ids, cells[column].map(class_key)) < repeats(ids, none):
                if name in columns.DATE_COLUMNS:
                    days = {n: str(day) for n, day in dates(path, cells[column]).items()}
                    return pd.Series(days, dtype=object).reindex(cells.index, fill_value="")
                unit = re.search("day|delay|month|year|age|$", name.casefold())[0]  # type: ignore[index]
                unit = {"delay": "day", "": "month"}.get(unit, unit)
                return (unit + cells[column]).where(cells[column] != "", "")
    return none


def repeats(ids: pd.Series, visits: pd.Series) -> int:
    return len(ids) - len(set(zip(ids, visits, strict=True)))


def row_names(ids: pd.Series, visits: pd.Series) -> Names:
    if columns.FREESURFER_ID.fullmatch(str(ids.name)):
        ids = ids.map(lambda folder: folder.rstrip("/").rpartition("/")[2])
    # pandas saves a column of whole numbers that has a gap as 1.0, 2.0.
    ids, visits = (each.str.replace(r"^(\d+)\.0+$", r"\1", regex=True) for each in (ids, visits))
    labels = visits.to_dict()
    parsed = ((n, parse_name(text), labels[n]) for n, text in ids.to_dict().items() if text)
    return {n: replace(name, session_id=visit) if visit else name for n, name, visit in parsed}


def with_details(names: Names, people: dict[int, str], days: dict[int, date]) -> Names:
    if not people and not days:
        return names
    return {n: replace(v, person_id=people.get(n, ""), dated=days.get(n)) for n, v in names.items()}


def stated_people(ids: pd.Series, others: list[pd.Series], visits: pd.Series) -> dict[int, str]:
    """Whose each row is, if another ID column gathers rows that `ids` keeps apart."""
    for column in (other for other in others if other is not ids):
        people = column[column != ""]
        counts = ids[people.index].groupby(people.to_numpy()).nunique()
        flags = set(people.map(class_key)) <= _FLAGS and repeats(people, visits[people.index])
        if len(counts) and 1 < counts.max() <= MOST_VISITS and not flags:
            return {n: parse_name(text).person for n, text in people.to_dict().items()}
    return {}
