"""Reading tables as people save them, and writing ones that any program can open."""

import csv
import io
import re
import unicodedata
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import lru_cache
from itertools import chain, islice, zip_longest
from pathlib import Path

import charset_normalizer
import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.io.files import replacing, unpacked_bytes

MOST_BYTES = 200 * 2**20
_MOST_UNPACKED_BYTES = 2 * MOST_BYTES
MOST_ROWS, MOST_COLUMNS, MOST_CELLS = 500_000, 20_000, 20_000_000
ENDINGS = (".csv", ".tsv", ".txt", ".xlsx", ".tab", ".table", ".xls", ".ods")
_MISSING = {"", "-", "--", ".", "?", "#n/a", "<na>", "missing", "n.a.", "n/a", "na", "nan", "null"}
_DIGITS = re.compile(r"[0-9.\-]*")
#: Numbers that read only one way, with M for the decimal mark and T for the other.
_UNAMBIGUOUS = (
    r"^-?(\d*[M](\d{1,2}|\d{4,})|(0|\d{4,})[M]\d+|[1-9]\d{0,2}[T]\d{3}([T]\d{3}|[M]\d+)+)$"
)
#: Without its decimal mark, such a number has the other mark twice.
_TWICE = {".": r",\d{3},", ",": r"\.\d{3}\."}
_SNIFFED_LINES = 200
_STRETCH = 128  # rows, whose cells stay in the processor's cache
_FLOAT = "%.10g"
_FORMULA = tuple("=+-@\t\r")  # a spreadsheet would run a cell that starts with one of these


@dataclass(frozen=True, eq=False)
class Frame:
    """A table in memory, with the name by which messages call it."""

    table: pd.DataFrame = field(repr=False)
    name: str

    def __str__(self) -> str:
        return self.name


Table = Path | Frame


def table_path(table: Table) -> Path:
    return Path(str(table))


def read_table(path: Table) -> pd.DataFrame:
    """A CSV, TSV or Excel table, or a DataFrame, as text by row number. Missing cells are empty.

    Titles above the header, and empty rows and columns are left out.
    """
    rows = _filled_rows(path)
    grid, counts, missing = _tidied(list(rows.values()))
    cells = pd.DataFrame(grid, index=list(rows), dtype=object, copy=False)
    filled = pd.Series(counts, cells.index)
    cells, filled = cells[filled > 0], filled[filled > 0]
    if cells.empty:
        raise InputError(f"{path}: the table is empty.")
    top = (filled >= max(filled.median() * 0.75, min(2, filled.max()))).idxmax()
    header, body = cells.loc[top], cells.loc[top + 1 :]
    suspects = body[body[first := (header != "").idxmax()] == header[first]]
    body = body.drop(index=suspects.index[(suspects.to_numpy() == header.to_numpy()).all(axis=1)])
    stray = body.loc[:, (header == "")[::-1].cumprod()[::-1].astype(bool)].ne("").any(axis=1)
    if stray.any():
        raise InputError(
            f"{path}: row {stray.idxmax()} has more cells than the header. "
            "Name that column, or put quotes around values that hold the separator."
        )
    if missing:
        values = body.to_numpy(copy=True)
        for column, spellings in missing.items():
            values[body[column].isin(spellings), column] = ""
        body = pd.DataFrame(values, body.index, dtype=object, copy=False)
    return body.set_axis(header, axis=1).loc[:, (header != "").to_numpy()]


def write_table(path: Path, table: pd.DataFrame) -> None:
    """Save as BIDS TSV. Text that a spreadsheet would run as a formula gets an apostrophe."""
    text = table.select_dtypes(exclude="number").columns
    table = table.assign(**{name: table[name].map(_inert) for name in text}).rename(columns=_inert)
    form = {"sep": "\t", "index": False, "na_rep": "n/a", "float_format": _FLOAT}
    # pandas takes ten times as long over the floats that end the rows of a region table.
    first = 1 + np.flatnonzero(table.dtypes != "float64").max(initial=0)
    starts = table.iloc[:, :first].to_csv(header=False, lineterminator="\0\n", **form).split("\0\n")
    floats = np.ascontiguousarray(table.iloc[:, first:], float)
    pattern = f"\t{_FLOAT}" * floats.shape[1] + "\n"
    lines = (
        start + (pattern % tuple(row.tolist())).replace("nan", "n/a")
        for start, row in zip(starts[:-1], floats, strict=True)
    )
    with replacing(path) as partial, partial.open("w", encoding="utf-8", newline="") as file:
        file.writelines(chain([table[:0].to_csv(lineterminator="\n", **form)], lines))


def find_column(table: pd.DataFrame, *names: str) -> str | None:
    """The column with the first of these names that the table has, however it is capitalised."""
    spellings = _by_plain_name(tuple(table.columns.tolist()))
    for name in names:
        found = spellings.get(plain(name), ())
        if len(found) > 1:
            raise InputError(
                f'the table has {len(found)} columns named "{name}". Rename all but one.'
            )
        if found:
            return found[0]
    return None


@lru_cache(8)
def _by_plain_name(columns: tuple[str, ...]) -> dict[str, list[str]]:
    spellings: dict[str, list[str]] = {}
    for column in columns:
        spellings.setdefault(plain(column), []).append(column)
    return spellings


@lru_cache(2 * MOST_COLUMNS)
def plain(name: str) -> str:
    """A name without the case, spaces and separators that people vary."""
    return re.sub(r"[\s_.\-]+", "", name.casefold())


def class_key(label: str) -> str:
    """Labels match in any case, and 1, 1.0 and 1,0 are one."""
    try:
        return repr(float(label.replace(",", ".")))
    except ValueError:
        return label.strip().casefold()


def decimal_mark(table: pd.DataFrame) -> str:
    """The one that its numbers use beyond doubt, or "": `2,5` and `1.151.269` both mean a comma."""
    patterns = {m: _UNAMBIGUOUS.replace("M", m).replace("T", t) for m, t in (".,", ",.")}
    cells, found = table.to_numpy(), list[str]()
    for start in range(0, len(cells), _STRETCH):
        text = "\n".join(cells[start : start + _STRETCH].ravel().tolist())
        for mark in patterns.keys() - found:
            possible = mark in text or re.search(_TWICE[mark], text)
            found += [mark] * bool(possible and re.search(patterns[mark], text, re.M))
    return found[0] if len(found) == 1 else ""


def numbers(column: pd.Series, mark: str = "") -> pd.Series:
    """A text column as numbers, with either decimal mark; NaN where a cell is not a number.

    `1,234` reads both ways, so the column's other cells must settle which, or else `mark`.
    """
    if mark != "," and _DIGITS.fullmatch("".join(cells := column.tolist())):
        with suppress(ValueError):  # a date, say
            filled = cells if all(cells) else [cell or "nan" for cell in cells]
            values = np.fromiter(map(float, filled), float, len(cells))
            return pd.Series(values, column.index, name=column.name, copy=False)
    point, comma = _read_numbers(column, ".", ","), _read_numbers(column, ",", ".")
    doubtful = column[point.notna() & comma.notna() & (point != comma)]
    points, commas = (point.notna() & comma.isna()).any(), (comma.notna() & point.isna()).any()
    if mark and not points and not commas:
        return comma if mark == "," else point
    if len(doubtful) and points == commas and (commas or doubtful.str.contains(",").any()):
        raise InputError(
            f'column "{column.name}": "{doubtful.iloc[0]}" could have a decimal mark or a '
            "thousands separator. Save the numbers with decimal points and no separators."
        )
    return comma.fillna(point) if commas else point.fillna(comma)


def _read_numbers(column: pd.Series, decimal: str, thousands: str) -> pd.Series:
    whole = rf"[1-9]\d{{0,2}}(?:[{thousands} ']\d{{3}})+|\d*"
    text = column.astype(str).str.replace("−", "-")
    text = text.where(text.str.fullmatch(rf"[+-]?(?:{whole})(?:[{decimal}]\d*)?(?:[eE][+-]?\d+)?"))
    text = text.str.replace(f"[{thousands} ']", "", regex=True).str.replace(decimal, ".")
    values = pd.to_numeric(text, errors="coerce").astype(float)
    return values.where(np.isfinite(values))


def _inert(cell: object) -> object:
    if not isinstance(cell, str):
        return cell
    return f"'{cell}" if cell.startswith(_FORMULA) else cell or None


def _tidied(rows: list[Sequence[str]]) -> tuple[np.ndarray, np.ndarray, dict[int, set[str]]]:
    """The cells as a grid; how many each row fills; and how each column writes a missing value.

    Most cells of a large table are plain numbers, which are passed over a stretch at a time.
    """
    width = max(map(len, rows), default=0)
    grid, counts = np.full((len(rows), width), "", object), np.zeros(len(rows), int)
    missing: dict[int, set[str]] = {}
    for start in range(0, len(rows), _STRETCH):
        stretch = slice(start, start + _STRETCH)
        for column, cells in enumerate(zip_longest(*rows[stretch], fillvalue="")):
            spellings = _MISSING.intersection(cells)
            if not _DIGITS.fullmatch("".join(cells)):
                cells = tuple(map(_tidy, cells))
                spellings = {cell for cell in cells if cell.casefold() in _MISSING}
            grid[stretch, column] = cells
            counts[stretch] += np.array(cells, object) != "" if "" in spellings else 1
            if spellings - {""}:
                missing[column] = missing.get(column, set()) | spellings
    return grid, counts, missing


def _tidy(cell: str) -> str:
    cell = " ".join(unicodedata.normalize("NFKC", cell).replace("\ufeff", "").split())
    escaped = cell[:1] == "'" and (cell[1:2] in _FORMULA or cell[1:2].isdecimal())
    return cell[1:] if escaped else cell


def _filled_rows(table: Table) -> dict[int, Sequence[str]]:
    """By number, without their trailing empty cells. Reading stops at the first limit passed."""
    rows, widest = {}, 0
    for number, row in enumerate(_rows(table), start=1):
        if any(row):
            width = len(row)
            while not row[width - 1]:
                width -= 1
            rows[number], widest = row[:width], max(widest, width)
            if len(rows) > MOST_ROWS or widest > MOST_COLUMNS or len(rows) * widest > MOST_CELLS:
                raise InputError(
                    f"{table}: over {MOST_ROWS:,} rows, {MOST_COLUMNS:,} columns or "
                    f"{MOST_CELLS:,} cells by row {number:,}, the limit for a table."
                )
    return rows


def _rows(table: Table) -> Iterable[Sequence[str]]:
    if isinstance(table, Frame):
        cells = table.table.astype(object).where(table.table.notna(), None).to_numpy()
        return map(_as_text, chain([table.table.columns], cells))
    if not table.is_file():
        raise InputError(f"{table}: no such file.")
    if table.stat().st_size > MOST_BYTES:
        raise InputError(f"{table}: larger than {MOST_BYTES // 2**20} MB, the limit for a table.")
    if table.suffix.lower() in (".xls", ".ods"):
        raise InputError(f"{table}: {table.suffix} files are not read. Save it as .xlsx or CSV.")
    return _excel_rows(table) if table.suffix.lower() == ".xlsx" else _text_rows(table)


def _as_text(row: Iterable[object]) -> list[str]:
    """A column of IDs or classes that has a gap holds floats, so 7.0 is written as 7."""
    return [
        "" if cell is None else str(cell).removesuffix(".0" if isinstance(cell, float) else "")
        for cell in row
    ]


def _excel_rows(path: Path) -> Iterator[list[str]]:
    """Those of the first sheet that holds more than a title."""
    from openpyxl import load_workbook  # slow to import

    try:
        if unpacked_bytes(path) > _MOST_UNPACKED_BYTES:
            raise InputError(
                f"{path}: unpacks to over {_MOST_UNPACKED_BYTES // 2**20} MB. Save it as CSV."
            )
        with closing(load_workbook(path, read_only=True, data_only=True)) as workbook:
            for sheet in workbook.worksheets:
                sheet.reset_dimensions()  # or one far cell would pad every row to its column
                rows = (row for row in sheet.iter_rows(values_only=True) if any(row))
                wide = (row for row in rows if sum(cell is not None for cell in row) > 1)
                if len(list(islice(wide, 2))) == 2:
                    break
            else:
                sheet = workbook.worksheets[0]
            yield from map(_as_text, sheet.iter_rows(values_only=True))
    except InputError:
        raise
    except (ValueError, KeyError, OSError, SyntaxError, zipfile.BadZipFile) as error:
        raise InputError(f"{path}: not a readable Excel workbook. Save it again.") from error


def _text_rows(path: Path) -> Iterator[list[str]]:
    matches = charset_normalizer.from_path(
        path, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1
    )
    found = min(matches, key=lambda match: match.encoding != "utf_8", default=None)
    if found is None or "\0" in (text := str(found)):
        raise InputError(f"{path}: not a text table. Save it as CSV (UTF-8), TSV or .xlsx.")
    lines = io.StringIO(text, newline="")
    first = list(islice(lines, _SNIFFED_LINES))

    def rows(lines: Iterable[str], mark: str) -> Iterator[list[str]]:
        return csv.reader(lines, delimiter=mark, skipinitialspace=mark != "\t")

    try:
        # The right separator splits the most rows; decimal commas leave the header whole.
        marks = [mark for mark in "\t;,|" if mark in text] or [" "]
        mark = max(marks, key=lambda mark: sum(len(row) > 1 for row in rows(first, mark)))
        # A quote left open would swallow the rest of the file, and this last line with it.
        reader = rows(chain(first, lines, ["end"]), mark)
        number, last = 1, next(reader)
        for row in reader:
            yield last
            number, last = number + 1, row
    except csv.Error as error:
        raise InputError(
            f"{path}: not a readable table ({error}). Is a quote left open?"
        ) from error
    if last != ["end"]:
        raise InputError(f"{path}: a quote in row {number} is never closed.")
