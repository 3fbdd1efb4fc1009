"""Tables of measures: their numbers under one set of names, a row a scan."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE
from atrophia.errors import InputError
from atrophia.io import adni
from atrophia.io.labels import AGE_COLUMNS, SEX_COLUMNS, SITE_COLUMNS
from atrophia.io.names import ScanName
from atrophia.io.region_names import canonical_name, measure_in, measure_of
from atrophia.io.rows import Rows, is_key
from atrophia.io.tables import decimal_mark, find_column, numbers, plain
from atrophia.io.tracers import require_one_tracer, tracer_name

#: Never features unless named: they describe the person, and some would give the diagnosis away.
_CLINICAL = re.compile(
    "|".join(map(plain, (*AGE_COLUMNS, *SEX_COLUMNS, *SITE_COLUMNS)))
    + "|(mmse|cdr|moca|adas|faq|ravlt|ecog|apoe|educ|ptedu|dx|sdx|diagnos|hand|unnamed).*"
    + "|ses|group|label|class|status|index|delay"
)
_VERSION_COLUMNS = ("FSVERSION", "FSVER")
_THICKNESS_MM = (2, 5)  # a table's median; uptake ratios lie below


@dataclass(frozen=True)
class MeasureTables:
    #: A row for each of the study's scans; NaN where a table lacks one.
    values: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The header of the table that gave each column that names no known region.
    unknown: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tracer: str = ""
    notes: tuple[str, ...] = ()


def join_measures(tables: Sequence[Rows], scans: Sequence[ScanName]) -> MeasureTables:
    """Tables may repeat a column where they agree on it."""
    columns: dict[str, np.ndarray] = {}
    origins: dict[str, Path] = {}
    unknown: dict[str, tuple[str, ...]] = {}
    notes: list[str] = []
    tracers = []
    for rows in tables:
        chosen = rows.find(scans)
        if not any(chosen):
            raise InputError(
                f"{rows.path}: none of its IDs ({', '.join(rows.unmatched(())[:3])}) matches the "
                f"study's ({', '.join(scan.participant_id for scan in scans[:3])})."
            )
        used = rows.cells.loc[sorted(set(chosen) - {0})]
        if "TRACER" in used:
            tracers.append(require_one_tracer(map(tracer_name, used["TRACER"]), rows.path))
        measures, others = _measures(rows, used, notes)
        unknown |= dict.fromkeys(others, tuple(rows.cells.columns))
        for name, values in zip(measures, measures.reindex(chosen).to_numpy().T, strict=True):
            if name in columns:
                _check_repeat(name, columns[name], values, (origins[name], rows.path), scans, notes)
                values = np.where(np.isnan(columns[name]), values, columns[name])
            columns[name], origins[name] = values, rows.path
    tracer = require_one_tracer(tracers, "the tables")
    return MeasureTables(pd.DataFrame(columns), unknown, tracer, tuple(dict.fromkeys(notes)))


def _measures(rows: Rows, cells: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table's measures by row number, and which of them name no known region."""
    path, from_adni = rows.path, adni.is_adni(cells)
    if from_adni:
        names = {c: canonical_name(n) or n for c, n in adni.measure_names(cells.columns).items()}
    else:
        names = {c: c for c in cells.columns if c != rows.id_column and not is_key(c)}
        measure = measure_in(rows.id_column) or measure_in(path.stem) or _guess_measure(cells)
        names = {
            c: canonical_name(c, measure) or c for c in names if not _CLINICAL.fullmatch(plain(c))
        }
    found: dict[str, np.ndarray] = {}
    mark = decimal_mark(cells)
    for position, column in enumerate(cells.columns):
        if (name := names.get(column)) and (
            values := _numeric(path, cells.iloc[:, position], name, mark)
        ) is not None:
            if name in found and not np.allclose(found[name], values, 1e-3, equal_nan=True):
                raise InputError(f'{path}: two columns give "{name}", and differ. Remove one.')
            found[name] = _possible(path, name, values, notes)
    measures = pd.DataFrame(found, cells.index, dtype=float)
    if (version := find_column(cells, *_VERSION_COLUMNS)) and len(set(cells[version]) - {""}) > 1:
        notes.append(
            f"{path.name} mixes versions of FreeSurfer ({version}), which measure differently. "
            f"Correct for it with --covariates {version}, or keep one."
        )
    if from_adni:
        return adni.without_failures(cells, measures), []
    return measures, [name for name in found if not measure_of(name)]


def _numeric(path: Path, text: pd.Series, name: str, mark: str) -> np.ndarray | None:
    """None for an empty column, and for one of words."""
    cells = text.to_numpy()
    if measure_of(name) in ("thickness", "suvr"):  # never in the thousands
        mark = "," if "," in "".join(cells) else "."
    try:
        values = numbers(text, mark).to_numpy()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    odd, read = np.flatnonzero(np.isnan(values) & (cells != "")), np.isfinite(values).sum()
    if len(odd) and (measure_of(name) or read > len(odd)):
        raise InputError(
            f'{path}: column "{text.name}" holds numbers, but row {text.index[odd[0]]} has '
            f'"{cells[odd[0]]}". Make that a number, or leave it empty.'
        )
    return None if len(odd) or not read else values


def _possible(path: Path, name: str, values: np.ndarray, notes: list[str]) -> np.ndarray:
    """Tools and people write 0, −1 or −999 for a measure that they lack."""
    if name == HEAD_SIZE and np.nanmedian(values) < 5000:
        values = values * 1000  # from ml
    measure = measure_of(name)
    if not measure:
        return values
    if len(set(values[values < 0])) > 2:
        raise InputError(
            f'{path}: "{name}" has negative values, as z-scores and residuals do. Give the '
            "measures themselves, or rename the columns so that they name no region."
        )
    impossible = values < 0 if measure == "volume" and name != HEAD_SIZE else values <= 0
    if impossible.any():
        notes.append(f"{path.name} has measures of zero or less, which are taken as missing.")
    return np.where(impossible, np.nan, values)


def _guess_measure(cells: pd.DataFrame) -> str:
    """For a table whose regions name no measure. Only thickness can be told by its size."""
    bare = [c for c in cells.columns if not canonical_name(c) and canonical_name(c, "thickness")]
    medians = [
        numbers(cells[column].str.replace(",", ".")).dropna()
        for column in bare
        if list(cells).count(column) == 1
    ]
    middle = pd.concat(medians).median() if medians else 0
    return "thickness" * bool(_THICKNESS_MM[0] <= middle <= _THICKNESS_MM[1])


def _check_repeat(
    name: str,
    earlier: np.ndarray,
    later: np.ndarray,
    paths: tuple[Path, Path],
    scans: Sequence[ScanName],
    notes: list[str],
) -> None:
    differing = np.flatnonzero(np.abs(earlier - later) > 1e-3 * np.abs(later))
    if differing.size:
        first = differing[0]
        raise InputError(
            f'{paths[0]} and {paths[1]} both give "{name}", and differ: {earlier[first]:g} and '
            f"{later[first]:g} for {scans[first]}. Remove it from one."
        )
    if measure_of(name) == "thickness" and (np.isnan(earlier) & ~np.isnan(later)).any():
        notes.append(
            f"Thickness comes from {paths[0].name} for some people and {paths[1].name} for others. "
            "If different programs made them, a classifier can mistake that for disease."
        )
