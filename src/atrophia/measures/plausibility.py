"""What a human head can measure: units, codes for missing values, and a brain within its skull.

The limits are wide. They catch a wrong unit or a slipped digit, and pass the severest atrophy.
"""

import re
from collections.abc import Collection, Mapping
from dataclasses import dataclass

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE, PAIRS, PARCEL_NAMES, TYPICAL_HEAD_MM3
from atrophia.io.names import some_of
from atrophia.io.region_names import OUR_COLUMNS, measure_of, region_of

#: What people type for a value that they lack. Zero and below are missing anyway.
CODES = (99, 999, 8888, 9999, 88888, 99999, 999999, 9999999, 99.9, 999.9, 9999.9, 9.99, 99.99)
#: One side of an adult's structure in mm³, and the least and most that it can be, as multiples.
_TISSUE, _FLUID, _VARIABLE, _BULK = (1 / 6, 3), (1 / 30, 25), (0, 150), (1 / 4, 2.5)
_VOLUMES = {
    HEAD_SIZE: (TYPICAL_HEAD_MM3, (0.4, 1.8)),
    "Hippocampus": (4000, _TISSUE),
    "Amygdala": (1600, (1 / 10, 3)),
    "Thalamus": (7000, _TISSUE),
    "Caudate": (3600, (1 / 8, 3)),
    "Putamen": (5200, _TISSUE),
    "Pallidum": (1800, (1 / 8, 3)),
    "Accumbens-area": (600, (1 / 40, 4)),
    "VentralDC": (4000, _TISSUE),
    "Brain-Stem": (20_000, _TISSUE),
    "Cerebellum-Cortex": (52_000, _TISSUE),
    "Cerebellum-White-Matter": (14_000, (1 / 6, 4)),
    "Lateral-Ventricle": (12_000, _FLUID),
    "Ventricles": (28_000, _FLUID),
    "VentricleChoroidVol": (28_000, _FLUID),
    "3rd-Ventricle": (1200, _FLUID),
    "4th-Ventricle": (1800, _FLUID),
    "Inf-Lat-Vent": (600, (0, 50)),
    "CSF": (1200, (0, 800)),  # some programs mean all the fluid in the head
    "FluidVol": (300_000, (1 / 30, 4)),
    "choroid-plexus": (900, (0, 15)),
    "WM-hypointensities": (1500, _VARIABLE),
    "non-WM-hypointensities": (30, _VARIABLE),
    "vessel": (70, _VARIABLE),
    "5th-Ventricle": (30, _VARIABLE),
    "Optic-Chiasm": (220, _VARIABLE),
    **dict.fromkeys(("CC_Anterior", "CC_Posterior"), (900, (1 / 30, 8))),
    **dict.fromkeys(("CC_Central", "CC_Mid_Anterior", "CC_Mid_Posterior"), (450, (1 / 30, 10))),
    **dict.fromkeys(("Cerebral-Cortex", "lhCortexVol", "rhCortexVol"), (235_000, _BULK)),
    **dict.fromkeys(
        ("Cerebral-White-Matter", "lhCerebralWhiteMatterVol", "rhCerebralWhiteMatterVol"),
        (225_000, _BULK),
    ),
    **dict.fromkeys(("CortexVol", "CerebralWhiteMatterVol", "WhiteMatterVol"), (470_000, _BULK)),
    **dict.fromkeys(("TotalGrayVol", "GreyMatterVol"), (630_000, _BULK)),
    "SubCortGrayVol": (58_000, (1 / 4, 6)),  # early FreeSurfer counted the cerebellum
}
_BRAIN = (1_120_000, _BULK)
#: The Desikan regions' volumes in ml, in the order of `PARCEL_NAMES`.
_PARCEL_ML = "2.5 2 6 3 1.9 9.5 13 10.5 2.5 11.5 7.5 6.5 5 11 2.1 3.6 4.3 2.3 3.8 2.2 9.5 3.1 13 \
9.7 2.4 15 21 13 11.5 10.5 1 2.4 1.1 6.8"
_PARCELS = dict(zip(PARCEL_NAMES, 1000 * np.array(_PARCEL_ML.split(), float), strict=True))
_VOLUME_OVER_AREA_MM = 2.8
#: For each measure: its unit, and the factor that turns each other unit into it.
_UNITS = {
    "volume": ("mm³", {"ml": 1e3, "litres": 1e6, "thousandths of a mm³": 1e-3}),
    "thickness": ("mm", {"cm": 10.0, "µm": 1e-3}),
    "area": ("mm²", {"cm²": 100.0}),
    "suvr": ("", {}),
}
_LARGE_MM3 = 150_000  # a structure whose size alone tells its unit
_FEWEST_FOR_A_UNIT = 3
_UNUSUAL = 2  # times, or a part of, the typical size
#: The most that each can be of the head. A brain mask has fluid and dura, and often exceeds eTIV.
_WITHIN_HEAD = {"BrainSeg.*Vol.*|WholeBrainVol|SupraTentorialVol.*": 1.0, "(Brain)?MaskVol": 1.35}
_PARTS = (
    [f"{side}-{name}" for name in PAIRS for side in ("Left", "Right")] + ["Brain-Stem"],
    ["TotalGrayVol", "CerebralWhiteMatterVol"],
)


@dataclass(frozen=True)
class Checked:
    #: In mm³, mm² and mm, with NaN for whatever is missing or impossible.
    values: pd.DataFrame
    #: For each row with an impossible value, by position: the column and the likely cause.
    problems: Mapping[int, str]
    notes: tuple[str, ...]


def check_regions(
    table: pd.DataFrame,
    needed: Collection[str] | None = None,
    typical: Mapping[str, float] | None = None,
) -> Checked:
    """Convert units where they are beyond doubt, and find the values that no head can have.

    Parameters
    ----------
    table : DataFrame
        A row a scan, under the region table's names. Unknown columns pass unchanged.
    needed : collection of str, optional
        The columns in which an impossible value is a problem; by default all. In the others it
        only becomes missing.
    typical : mapping, optional
        The usual value of columns that are on a scale of their own (see `other_scales`).

    Returns
    -------
    Checked
    """
    limits = _limits(table.columns, typical or {})
    names, (usual, low, high) = limits.columns.tolist(), limits.to_numpy()
    given = table[names].to_numpy(float)
    absent = (given < 0) | ((given == 0) & (low > 0))
    given = np.where(absent, np.nan, given)
    coded = np.isin(given, CODES)
    factors, notes = _unit_factors(np.where(coded, np.nan, given), limits)
    values = given * factors
    if coded.any():
        coded &= _stands_out(values, coded, usual, set(table) >= OUR_COLUMNS)
    impossible = coded | (values < low) | (values > high)
    counts = impossible & np.isin(names, names if needed is None else list(needed))
    problems = {}
    for row in np.flatnonzero(counts.any(axis=1)).tolist():
        columns = counts[row].nonzero()[0].tolist()
        first, named = columns[0], [names[c] for c in columns]
        problems[row] = _cause(named, given[row, first], coded[row, first], low[first], high[first])
    known = pd.DataFrame(np.where(impossible, np.nan, values), table.index, names)
    if HEAD_SIZE in known and (needed is None or HEAD_SIZE in needed):
        standard = known.drop(columns=known.columns.intersection(list(typical or ())))
        problems = (_brains_beyond_heads(standard) if HEAD_SIZE in standard else {}) | problems
    if zeros := [names[c] for c in np.flatnonzero(absent.any(axis=0))]:
        notes.append(f"Values of zero or less are taken as missing, in {some_of(zeros)}.")
    checked = pd.concat([known, table.drop(columns=names)], axis=1)[table.columns]
    return Checked(checked, dict(sorted(problems.items())), tuple(notes))


def brain_beyond_head(table: pd.DataFrame) -> np.ndarray:
    """Which rows of a table in mm³ have more brain than head."""
    found = _brains_beyond_heads(table) if HEAD_SIZE in table else {}
    return np.isin(np.arange(len(table)), list(found))


def other_scales(medians: Mapping[str, float]) -> dict[str, float]:
    """Those of a cohort's median values that are far from a head's, as shares of its size are."""
    limits = _limits(list(medians), {})
    return {
        name: float(medians[name])
        for name, (usual, low, high) in limits.items()
        if 0 < medians[name] < min(2 * low or usual / 100, usual / 2) or medians[name] > high / 1.6
    }


def in_standard_units(table: pd.DataFrame) -> pd.DataFrame:
    """The recognised columns, converted but not checked, and without codes for missing values."""
    limits = _limits(table.columns, {})
    values = table[limits.columns].mask(lambda cells: cells.isin(CODES) | (cells <= 0))
    return values * _unit_factors(values.to_numpy(float), limits)[0]


def _limits(columns: Collection[str], typical: Mapping[str, float]) -> pd.DataFrame:
    """For each recognised column: its typical, least and greatest value."""
    limits = {}
    for name in filter(measure_of, columns):
        if found := _expected(name):
            usual, (low, high) = typical.get(name, found[0]), found[1]
            limits[name] = (usual, usual * low, usual * high)
    return pd.DataFrame(limits, index=range(3), dtype=float)


def _expected(name: str) -> tuple[float, tuple[float, float]] | None:
    measure, whole = measure_of(name), region_of(name)
    region = re.sub("^(Left-|Right-|[lr]h_)", "", whole)
    sides = 2 if region == whole and (region in PAIRS or region in _PARCELS) else 1
    if measure == "thickness":
        return 2.5, (0.12, 3)
    if measure == "suvr":
        return 1.2, (0, 8)
    if region in _PARCELS:
        size = _PARCELS[region] / (_VOLUME_OVER_AREA_MM if measure == "area" else 1)
        return sides * size, (1 / 50, 10)
    if measure == "area":
        return (88_000, _BULK) if region == "WhiteSurfArea" else None
    if region in _VOLUMES:
        return sides * _VOLUMES[region][0], _VOLUMES[region][1]
    return _BRAIN if re.match("Brain(Seg|Mask)|WholeBrain|SupraTentorial|MaskVol", region) else None


def _unit_factors(values: np.ndarray, limits: pd.DataFrame) -> tuple[np.ndarray, list[str]]:
    """A unit is beyond doubt if a whole row fits it, or several cells of a column do."""
    factors, notes = np.ones_like(values), list[str]()
    measures = np.array([measure_of(name) for name in limits], str)
    for measure, (_, others) in _UNITS.items():
        if others and (columns := measures == measure).any():
            factors[:, columns] = _factors_of(
                measure, values[:, columns], limits.loc[:, columns], notes
            )
    return factors, notes


def _factors_of(
    measure: str, values: np.ndarray, limits: pd.DataFrame, notes: list[str]
) -> np.ndarray:
    """`_unit_factors` for the columns of one measure."""
    factors, (unit, others) = np.ones_like(values), _UNITS[measure]
    usual, low, high = limits.to_numpy()
    if not ((values < low) | (values > high) | (values < usual / 5)).any():
        return factors
    large = (usual >= _LARGE_MM3) & (measure == "volume")
    with np.errstate(divide="ignore"):
        sizes = pd.DataFrame(np.log(values / usual))
    middles = sizes.loc[:, ~large & (low > 0)].median(axis=1).to_numpy()
    for other, factor in others.items():
        slack = np.log(min(max(factor, 1 / factor) ** (1 / 3), 4))
        rows, scaled = np.abs(middles + np.log(factor)) < slack, values * factor
        fits = (scaled >= low) & (scaled <= high) & (factors == 1)
        # A tenth of a thickness can be a thickness, but a thousandth of a volume is none.
        only = fits & ((values < low) | (values > high) | (values < usual / 100) & (low == 0))
        chosen = (only if measure == "volume" else fits) & rows[:, None]
        chosen |= fits & rows[:, None] & (low == 0) & (values < usual / 10) & (factor > 1)
        for column in np.flatnonzero((only & ~chosen).any(axis=0) & (measure == "volume")):
            cells = only[:, column]
            most = low[column] > 0 or cells.sum() > np.sum(values[:, column] > 0) / 2
            several = len(np.unique(values[cells, column])) >= _FEWEST_FOR_A_UNIT and most
            near = abs(sizes[column][cells].median() + np.log(factor)) < slack
            chosen[:, column] |= cells & (large[column] or (several and near))
        if chosen.any():
            factors[chosen] = factor
            names, count = limits.columns[chosen.any(axis=0)], chosen.any(axis=1).sum()
            notes.append(
                f"Converted from {other} to {unit} in {count:,} of {len(values):,} rows: "
                f"{some_of(names.tolist())}."
            )
    return factors


def _stands_out(values: np.ndarray, coded: np.ndarray, usual: np.ndarray, ours: bool) -> np.ndarray:
    """Whether 999 is a code: it may well be an amygdala's volume, among other whole numbers.

    In `ours`, a regions.tsv, it may be one among fractions too: 296 voxels of 1.5 mm make 999 mm³.
    """
    values, ratios = values.round(6), values / usual
    known, fractional = ~np.isnan(values) & ~coded, (values > np.floor(values)) & (not ours)
    unusual = (ratios < 1 / _UNUSUAL) | (ratios > _UNUSUAL)
    among_fractions = (fractional & known).sum(axis=1) > 0.7 * known.sum(axis=1)
    suspect = unusual | among_fractions[:, None]
    for column in np.flatnonzero(coded.any(axis=0)):
        cells = pd.Series(values[:, column])
        others = cells[known[:, column]]
        if len(others) >= 20:  # the column itself says what is usual
            suspect[:, column] = (
                (unusual[:, column] & ~cells.between(*others.quantile([0.01, 0.99])))
                | ~cells.between(0.9 * others.min(), 1.1 * others.max())
                | (fractional[known[:, column], column].mean() > 0.7)
            )
        repeats = cells.map(cells.value_counts())
        suspect[:, column] |= repeats >= 2 + 2 * np.nan_to_num(others.value_counts().max())
    return suspect | (coded.sum(axis=1) >= 3)[:, None]


def _cause(names: list[str], value: float, coded: bool, low: float, high: float) -> str:
    unit, others = _UNITS[measure_of(names[0])]
    found = f"its {names[0]} is {value:.10g}"
    more = f" (also {some_of(names[1:])})" * (len(names) > 1)
    if coded:
        return f"{found}, which looks like a code for a missing value{more}; leave the cell empty"
    likely = [other for other, factor in others.items() if low <= value * factor <= high]
    guess = f"it may be in {likely[0]}" if likely else "check for a typing or segmentation error"
    span = " to ".join(f"{limit:,.0f}" if limit > 50 else f"{limit:.2g}" for limit in (low, high))
    return f"{found}, outside the possible {span} {unit}".rstrip() + f"{more}; {guess}"


def _brains_beyond_heads(table: pd.DataFrame) -> dict[int, str]:
    brains = [
        (name, table[name], share)
        for pattern, share in _WITHIN_HEAD.items()
        for name in table
        if re.fullmatch(pattern, name)
    ]
    brains += [("the sum of its regions", table.filter(parts).sum(axis=1), 1.0) for parts in _PARTS]
    heads, problems = table[HEAD_SIZE].to_numpy(), dict[int, str]()
    for name, volumes, share in brains:
        for row in np.flatnonzero(volumes > share * heads).tolist():
            problems.setdefault(
                row,
                f"its brain ({name}, {volumes.iloc[row] / 1000:,.0f} ml) is larger than its head "
                f"({HEAD_SIZE}, {heads[row] / 1000:,.0f} ml); the estimate of head size has "
                "probably failed",
            )
    return problems
