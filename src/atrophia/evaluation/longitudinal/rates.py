"""One person's rates of change, with intervals that include the noise of a rescan.

A change in percent is 100 times the log of a ratio, so that changes add up and reverse exactly.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import pairwise

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from atrophia.anatomy import HEAD_SIZE
from atrophia.evaluation.longitudinal.noise import (
    DIRECT_SHARE,
    NEW_SCANNER,
    direct_noise,
    subtracted_noise,
)
from atrophia.io.arrays import Arrays
from atrophia.io.names import DAYS_A_YEAR, SAME_VISIT_DAYS
from atrophia.io.region_names import measure_of
from atrophia.norms.composites import COMPOSITES, is_share, with_composites

#: The measures that come first, in every table.
LEADING = ("Brain", "Hippocampi", "Ventricles", "Amygdalae")
SHORTEST_YEARS = SAME_VISIT_DAYS / DAYS_A_YEAR
COLUMNS = ("percent_per_year", "low", "high", "years", "visits", "percent", "exceeds_noise")
UNTIMED = (
    "The visits have no times, so there is no rate. Give each a date, or days, months or an age, "
    "in the label table or in sessions.tsv."
)
#: What tables call the measures whose parts they do not list, best first.
_STAND_INS = {
    "Brain": ("BrainSegVolNotVent", "WholeBrainVol", "nWBV"),
    "Hippocampi": ("Hippocampus",),
    "Amygdalae": ("Amygdala",),
    "Ventricles": ("LateralVentricles", "Lateral-Ventricle"),
}
_Z_975 = 1.96
_PRIOR_RESIDUALS = 4  # how many of a person's own residuals the usual noise is worth
#: Rescans on one scanner differ by less than half of these: in blur, and in grey over white.
_OTHER_BLUR_MM2, _OTHER_CONTRAST = 0.25, 0.03
_SAME_SCAN = 0.99999


@dataclass(frozen=True)
class PersonChange:
    """What one person's visits show. With a `refusal`, the tables are empty."""

    #: A row a measure, with `COLUMNS`. The first three are NaN without times far enough apart.
    rates: pd.DataFrame = field(default_factory=lambda: pd.DataFrame(columns=list(COLUMNS)))
    #: A row a visit: each measure in percent of its first value.
    trajectory: pd.DataFrame = field(default_factory=pd.DataFrame)
    #: Since the first visit; NaN if unknown.
    years: np.ndarray = field(default_factory=lambda: np.zeros(0))
    notes: tuple[str, ...] = ()
    refusal: str = ""

    @cached_property
    def has_rates(self) -> bool:
        return bool(self.rates["percent_per_year"].notna().any())


def rates_from_pairs(
    pairs: Sequence[Arrays],
    years: ArrayLike,
    scanners: Sequence[str] | None = None,
    names: Sequence[str] | None = None,
) -> PersonChange:
    """A person's rates from the direct comparison of each scan with the next.

    Parameters
    ----------
    pairs : sequence
        From `compare_visits`, in order of time.
    years : array
        Each scan's time, from any origin; all NaN if unknown.
    scanners : sequence of str, optional
        Each scan's scanner and resolution, in any words.
    names : sequence of str, optional
        What messages call the scans.

    Returns
    -------
    PersonChange
    """
    times = np.asarray(years, float)
    names = names or [f"visit {number + 1}" for number in range(len(times))]
    for pair, gap, first, second in zip(pairs, np.diff(times), names, names[1:], strict=False):
        if not pair["same_person"]:
            return PersonChange(
                refusal=f"The scans of {first} and {second} are not of the same person: their "
                "folds do not match. Check their names, and that neither is mirrored."
            )
        if pair["similarity"] > _SAME_SCAN and gap > SHORTEST_YEARS:
            return PersonChange(refusal=f"The scans of {first} and {second} are one scan, twice.")
    tables = [change_measures(pd.DataFrame(p["values"], columns=p["columns"])) for p in pairs]
    steps = pd.DataFrame([100 * np.log(t.iloc[1] / t.iloc[0]) for t in tables]).dropna(axis=1)
    levels = pd.DataFrame(np.vstack([0 * steps[:1], steps.cumsum()]), columns=steps.columns)
    by_skull = all(np.isfinite(pair["scale"]) for pair in pairs)
    changes = [
        stated or _look(pair)
        for stated, pair in zip(_stated(scanners, len(times)), pairs, strict=True)
    ]
    notes = ["With no skull to check the scanner's scale against, the intervals are wider."]
    noise = direct_noise(tables[0].mean()[steps.columns], by_skull)
    return _fitted(levels, times, noise, changes, notes * (not by_skull), DIRECT_SHARE)


def rates_from_values(
    values: pd.DataFrame,
    years: ArrayLike,
    scanners: Sequence[str] | None = None,
    noise: np.ndarray | None = None,
) -> PersonChange:
    """A person's rates from measures that were taken at each visit apart.

    Parameters
    ----------
    values : DataFrame
        A row a visit, in order of time, from `change_measures`.
    years, scanners
        As for `rates_from_pairs`.
    noise : ndarray, optional
        For each column, from `observed_noise`. By default, and for NaN, what is usual.

    Returns
    -------
    PersonChange
    """
    times, usual = np.asarray(years, float), subtracted_noise(values.mean())
    if values.shape[1] > len(LEADING) and (values.nunique() <= 1).all() and np.ptp(times) != 0:
        return PersonChange(refusal="Every visit has the same values, which no two scans give.")
    noise = usual if noise is None else np.where(np.isnan(noise), usual, noise)
    return _fitted(log_percent(values), times, noise, _stated(scanners, len(times)), [])


def change_measures(regions: pd.DataFrame) -> pd.DataFrame:
    """The volumes and thicknesses of a region table, with their composites, `LEADING` first."""
    table = with_composites(regions)
    for name, others in _STAND_INS.items():
        if name not in table and (found := [other for other in others if other in table]):
            table[name] = table[found[0]]
    sizes = [n for n in table if measure_of(n) in ("volume", "thickness") and n != HEAD_SIZE]
    names = dict.fromkeys((*LEADING, *COMPOSITES, *sizes))
    table = table[[name for name in names if name in table and not is_share(name)]]
    return table.where(table > 0)


def log_percent(values: pd.DataFrame) -> pd.DataFrame:
    return pd.DataFrame(100 * np.log(values.to_numpy(float)), columns=values.columns)


def straight_lines(levels: np.ndarray, times: np.ndarray) -> tuple[np.ndarray, ...]:
    """Least-squares lines through each column of [visits, measures], leaving out NaN.

    Gives each visit's weight in the slope, the slopes, the squared residuals and their degrees of
    freedom. A column with fewer than two times has NaN for the first two.
    """
    present = ~np.isnan(levels)
    counts, known = np.maximum(present.sum(axis=0), 1), np.nan_to_num(levels)
    centred = (times[:, None] - times @ present / counts) * present
    spread = (centred**2).sum(axis=0)
    weights = centred / np.where(spread > 1e-12, spread, np.nan)
    slopes = (weights * known).sum(axis=0)
    residuals = (known - known.sum(axis=0) / counts - centred * slopes) * present
    freedom = np.where(np.isnan(slopes), 0, np.maximum(counts - 2, 0))
    return weights, slopes, np.nansum(residuals**2, axis=0), freedom


def _fitted(
    levels: pd.DataFrame,
    times: np.ndarray,
    noise: np.ndarray,
    changes: list[str],
    notes: list[str],
    share: float = 0,
) -> PersonChange:
    """`noise` is that of a difference between two visits; `changes` has each step's new scanner.

    `share` is the uncertainty that grows with a change, as a share of it.
    """
    values, timed = levels.to_numpy(), not np.isnan(times).any()
    clock = times - times[0] if timed else np.arange(len(times), dtype=float)
    if np.ptp(clock) == 0:  # scans of one day: only their order is left
        clock = np.arange(len(times)) * SHORTEST_YEARS / len(times)
    weights, slopes, squares, freedom = straight_lines(values, clock)
    usual = noise**2 / 2
    scatter = np.maximum(usual, (_PRIOR_RESIDUALS * usual + squares) / (_PRIOR_RESIDUALS + freedom))
    # A new scanner shifts every later visit alike.
    later = np.cumsum(weights[::-1], axis=0)[::-1][1:][[bool(text) for text in changes]]
    variance = scatter * (weights**2).sum(axis=0) + ((NEW_SCANNER * noise * later) ** 2).sum(axis=0)
    variance += (share * slopes) ** 2
    margins, present = _Z_975 * np.sqrt(variance), ~np.isnan(values)
    first, last = present.argmax(axis=0), len(values) - 1 - present[::-1].argmax(axis=0)
    spans = times[last] - times[first]
    yearly = np.where(spans > SHORTEST_YEARS, slopes, np.nan)
    cells = (
        *(yearly, yearly - margins, yearly + margins, spans, present.sum(axis=0)),
        *(slopes * (clock[last] - clock[first]), np.abs(slopes) > margins),
    )
    rates = pd.DataFrame(dict(zip(COLUMNS, cells, strict=True)), levels.columns)[~np.isnan(slopes)]
    if rates.empty:
        return PersonChange(refusal="No measure has a value at two visits.")
    if not timed:
        notes = [UNTIMED, *notes]
    elif np.ptp(times) <= SHORTEST_YEARS:
        days = np.ptp(times) * DAYS_A_YEAR
        notes = [
            f"The visits span {days:.0f} days, too close for a rate: it needs over three months."
        ]
    notes += [f"{text}, so the intervals are wider." for text in dict.fromkeys(changes) if text]
    trajectory = 100 * np.exp((levels - values[first, np.arange(len(first))]) / 100)
    return PersonChange(rates, trajectory[rates.index], times - times[0], tuple(notes))


def _stated(scanners: Sequence[str] | None, visits: int) -> list[str]:
    known = scanners or [""] * visits
    return [
        f"The scanner or resolution changed from {one} to {other}" * (one != other != "" != one)
        for one, other in pairwise(known)
    ]


def _look(pair: Arrays) -> str:
    blurred = np.abs(pair["blur_mm2"]).max() > _OTHER_BLUR_MM2
    found = ["sharpness"] * int(blurred) + ["contrast"] * int(
        abs(pair["contrast"]) > _OTHER_CONTRAST
    )
    text = f"The scans differ in {' and '.join(found)}, as after a change of scanner or resolution"
    return text * bool(found)
