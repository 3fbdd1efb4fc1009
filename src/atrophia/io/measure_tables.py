"""Tables of measures: their numbers under one set of names, a row a scan."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE
from atrophia.errors import InputError
from atrophia.io import adni
from atrophia.io.columns import AGE_COLUMNS, SEX_COLUMNS, SITE_COLUMNS, is_key
from atrophia.io.names import ScanName
from atrophia.io.region_names import canonical_name, measure_in, measure_of, unit_factor
from atrophia.io.rows import Rows
from atrophia.io.tables import decimal_mark, find_column, numbers, plain
from atrophia.io.tracers import ROUTE, require_one_tracer, tracer_name

#: Never features unless named: they describe the person, and some would give the diagnosis away.
_CLINICAL = re.compile(
    "|".join(map(plain, (*AGE_COLUMNS, *SEX_COLUMNS, *SITE_COLUMNS)))
    + "|(mmse|cdr|moca|adas|faq|ravlt|ecog|apoe|educ|ptedu|dx|sdx|diagnos|hand|unnamed).*"
    + "|ses|group|label|class|status|index|delay"
)
_VERSION_COLUMNS = ("FSVERSION", "FSVER")
_FIELD_COLUMNS = ("FIELD_STRENGTH", "FLDSTRENG", "MagneticFieldStrength")
_THICKNESS_MM = (2, 5)  # a table's median; uptake ratios lie below
#: Structures that a brain can lack, or a segmentation find none of.
_MAY_BE_ZERO = re.compile("5th-Ventricle|hypointensities|vessel|Chiasm|choroid|Inf-Lat-Vent")


@dataclass(frozen=True)
class MeasureTables:
    #: A row for each of the study's scans; NaN where a table lacks one.
    values: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: The header of the table that gave each column that names no known region.
    unknown: dict[str, tuple[str, ...]] = field(default_factory=dict)
    tracer: str = ""
    notes: tuple[str, ...] = ()
    #: How uptake was measured, if the tables are ours.
    pet_route: str = ""


def join_measures(tables: Sequence[Rows], scans: Sequence[ScanName]) -> MeasureTables:
    """Tables may repeat a column where they agree on it."""
    columns: dict[str, np.ndarray] = {}
    origins: dict[str, Path] = {}
    unknown: dict[str, tuple[str, ...]] = {}
    notes: list[str] = []
    tracers, routes = [], set[str]()
    for rows in tables:
        chosen = rows.find(scans)
        if not any(chosen):
            raise InputError(
                f"{rows.path}: none of its IDs ({', '.join(rows.unmatched(())[:3])}) matches the "
                f"study's ({', '.join(scan.participant_id for scan in scans[:3])})."
            )
        used = rows.cells.loc[sorted(set(chosen) - {0})]
        if column := find_column(used, "tracer"):
            named = filter(None, map(tracer_name, set(used[column])))
            tracers.append(require_one_tracer(named, rows.path))
        routes.update(filter(None, used.get(ROUTE, ())))
        if len(routes) > 1:
            raise InputError(
                f'{rows.path}: PET measured "{min(routes)}" cannot be pooled with PET measured '
                f'"{max(routes)}". Process all alike: --pet-only measures all without a T1.'
            )
        measures, others = _measures(rows, used, notes)
        unknown |= dict.fromkeys(others, tuple(rows.cells.columns))
        for name, values in zip(measures, measures.reindex(chosen).to_numpy().T, strict=True):
            if name in columns:
                _check_repeat(name, columns[name], values, (origins[name], rows.path), scans, notes)
                values = np.where(np.isnan(columns[name]), values, columns[name])
            columns[name], origins[name] = values, rows.path
    tracer = require_one_tracer(filter(None, tracers), "the tables")
    said = tuple(dict.fromkeys(notes))
    return MeasureTables(pd.DataFrame(columns), unknown, tracer, said, "".join(routes))


def _measures(rows: Rows, cells: pd.DataFrame, notes: list[str]) -> tuple[pd.DataFrame, list[str]]:
    """The table's measures by row number, and which of them name no known region."""
    path, from_adni = rows.path, adni.is_adni(cells)
    if from_adni:
        names = {c: canonical_name(n) or n for c, n in adni.measure_names(cells.columns).items()}
    else:
        names = {c: c for c in cells.columns if c != rows.id_column and not is_key(c)}
        measure = measure_in(rows.id_column) or _guess_measure(cells, measure_in(path.stem))
        names = {
            c: canonical_name(c, measure) or c for c in names if not _CLINICAL.fullmatch(plain(c))
        }
    found: dict[str, np.ndarray] = {}
    sizes = [measure_of(names.get(column, "")) in ("volume", "area") for column in cells]
    mark = _mark_of_sizes(cells.loc[:, sizes]) or rows.mark
    for position, column in enumerate(cells.columns):
        if (name := names.get(column)) and (
            values := _numeric(path, cells.iloc[:, position], name, mark)
        ) is not None:
            values = values * (unit_factor(column) if measure_of(name) else 1)
            if name in found and not np.allclose(found[name], values, 1e-3, equal_nan=True):
                raise InputError(f'{path}: two columns give "{name}", and differ. Remove one.')
            found[name] = _possible(path, name, values, notes)
    measures = pd.DataFrame(found, cells.index, dtype=float)
    notes += _mixtures(path, cells)
    if from_adni:
        return adni.without_failures(cells, measures), []
    return measures, [name for name in found if not measure_of(name)]


def _mixtures(path: Path, cells: pd.DataFrame) -> Iterator[str]:
    """Every 7.x version of FreeSurfer measures alike."""
    for names, what, alike in (
        (_VERSION_COLUMNS, "versions of FreeSurfer", r"(?<=^7)\..*"),
        (_FIELD_COLUMNS, "field strengths", r"(\.0)?[^\d.].*"),
    ):
        column = find_column(cells, *names)
        if column and len({re.sub(alike, "", cell) for cell in cells[column] if cell}) > 1:
            yield (
                f"{path.name} mixes {what} ({column}), which measure differently. "
                f"Correct for it with --covariates {column}, or keep one."
            )


def _mark_of_sizes(cells: pd.DataFrame) -> str:
    """The decimal mark of volumes and areas. Beside 798, a region's 1.529 is in thousands."""
    if mark := decimal_mark(cells):
        return mark
    for text in ("\n".join(column) for column in cells.to_numpy().T):
        if re.search(r"^[1-9]\d\d$", text, re.M):
            for thousands, mark in (".,", ",."):
                if re.search(rf"^[1-9][{thousands}]\d{{3}}$", text, re.M):
                    return mark
    return ""


def _numeric(path: Path, text: pd.Series, name: str, mark: str) -> np.ndarray | None:
    """None for an empty column, and for one of words."""
    cells = text.to_numpy()
    if measure_of(name) in ("thickness", "suvr"):  # never in the thousands
        mark = "," if "," in "".join(cells.tolist()) else "."
    try:
        values = numbers(text, mark).to_numpy()
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    unread, read = np.flatnonzero(np.isnan(values)), np.isfinite(values).sum()
    odd = unread[cells[unread] != ""]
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
    impossible = values < 0 if _MAY_BE_ZERO.search(name) else values <= 0
    if impossible.any():
        notes.append(f"{path.name} has measures of zero or less, which are taken as missing.")
    return np.where(impossible, np.nan, values)


def _guess_measure(cells: pd.DataFrame, named: str) -> str:
    """For regions that name no measure. Thickness is told by its size, the rest by `named`."""
    bare = [c for c in cells.columns if not canonical_name(c) and canonical_name(c, "thickness")]
    medians = [
        numbers(cells[column].str.replace(",", ".")).dropna()
        for column in bare
        if list(cells).count(column) == 1
    ]
    if not medians or named == "suvr":
        return named
    low, middle, high = pd.concat(medians).quantile([0.05, 0.5, 0.95])
    if named == "thickness":
        return named * bool(middle <= 2 * _THICKNESS_MM[1])
    # Volumes in ml are of the same size, but those of several parcels differ far more.
    if _THICKNESS_MM[0] <= middle <= _THICKNESS_MM[1]:
        in_ml = named == "volume" and (len(medians) < 4 or high > 3 * low)
        return named if in_ml else "thickness"
    return named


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
