"""Metrics with 95% intervals that allow for the folds' overlapping training sets."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from atrophia.tasks.outcomes import Outcome

Z = 1.959963984540054  # the normal distribution's 97.5th centile


@dataclass(frozen=True)
class Estimate:
    """A value and its 95% interval. All three are None where the metric is undefined."""

    value: float | None
    low: float | None
    high: float | None

    def __str__(self) -> str:
        if self.value is None:
            return "undefined"
        dash = " to " if (self.low or 0) < 0 else "–"
        return f"{self.value:z.2f} ({self.low:z.2f}{dash}{self.high:z.2f})"


UNDEFINED = Estimate(None, None, None)
#: By method, and then by metric.
Metrics = dict[str, dict[str, Estimate]]


def as_plain(metrics: Metrics) -> dict[str, dict[str, Any]]:
    return {name: {key: asdict(e) for key, e in each.items()} for name, each in metrics.items()}


def variance_share(outcomes: Sequence[Outcome], people: float) -> float:
    """Nadeau and Bengio (2003): the variance of the mean is this share of one fold's."""
    tested = np.mean([len(outcome.labels) for outcome in outcomes])
    return float(1 / len(outcomes) + tested / (people - tested))


def known_average(values: np.ndarray) -> float:
    return float(np.nanmean(values)) if np.isfinite(values).any() else np.nan


def proportion(value: float, by_fold: np.ndarray, fold_size: float, share: float) -> Estimate:
    """Wilson's interval, on as many people as the corrected variance is worth.

    Folds that agree by luck (all perfect, say) are worth no more than the people in them.
    """
    if np.isnan(value):
        return UNDEFINED
    by_fold = by_fold[np.isfinite(by_fold)]
    variance = by_fold.var(ddof=1) if len(by_fold) > 1 else 0
    if variance > 1e-12:
        fold_size = min(fold_size, value * (1 - value) / variance)
    k = Z**2 * share / fold_size
    middle, half = value + k / 2, np.sqrt(k * value * (1 - value) + k**2 / 4)
    low, high = (middle - half) / (1 + k), (middle + half) / (1 + k)
    return Estimate(float(value), float(np.clip(low, 0, value)), float(np.clip(high, value, 1)))


def by_influence(
    linked: float,
    influences: np.ndarray,
    outcomes: Sequence[Outcome],
    people: float,
    inverse_link: Callable[[np.ndarray], np.ndarray],
) -> Estimate:
    """A normal interval on the scale of a link function, from each test's influence on that scale.

    A fold's variance is that between the folds, but no less than its own subjects imply.
    """
    if len(influences) < 2 or not np.isfinite(linked) or not np.isfinite(influences).all():
        return UNDEFINED
    sizes = [len(outcome.labels) for outcome in outcomes if len(outcome.labels)]
    means = np.add.reduceat(influences, np.cumsum([0, *sizes[:-1]])) / sizes
    between = means.var(ddof=1) if len(means) > 1 else 0
    variance = max(between, influences.var(ddof=1) / np.mean(sizes))
    half = Z * np.sqrt(variance * variance_share(outcomes, people))
    low, value, high = np.sort(inverse_link(linked + np.array([-half, 0, half]))).tolist()
    return Estimate(value, low, high)


def p_equals(p: float) -> str:
    return "p < 0.001" if p < 0.001 else f"p = {p:.3f}"
