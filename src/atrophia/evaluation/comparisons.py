"""Whether one method beats another, and whether it beats chance."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import combinations

import numpy as np
from scipy.special import stdtr, stdtrit

from atrophia.evaluation.fitting import Fitter
from atrophia.evaluation.folds import Outcome, run_fold
from atrophia.evaluation.metrics import fold_aucs, known_average, variance_share
from atrophia.evaluation.splits import Design, outer_splits


@dataclass(frozen=True)
class Difference:
    """The first's AUC less the second's, with its 95% interval."""

    first: str
    second: str
    value: float
    low: float
    high: float
    p: float
    #: By Holm's method, for all the pairs that were compared.
    corrected_p: float


def differences(outcomes: Mapping[str, Sequence[Outcome]], people: int) -> list[Difference]:
    """Nadeau and Bengio's corrected t-test of every pair, on the same splits."""
    aucs, found = {name: fold_aucs(own) for name, own in outcomes.items()}, []
    for first, second in combinations(outcomes, 2):
        gaps = aucs[first] - aucs[second]
        gaps = gaps[np.isfinite(gaps)]
        if len(gaps) < 2:
            continue
        scored = [o for o, auc in zip(outcomes[first], aucs[first], strict=True) if auc >= 0]
        # Folds that agree by luck are no more precise than one person's place in the ranking.
        floor = 1 / np.mean([len(outcome.labels) for outcome in scored]) ** 2
        error = np.sqrt(max(gaps.var(ddof=1), floor) * variance_share(scored, people))
        mean, half = float(gaps.mean()), float(stdtrit(len(gaps) - 1, 0.975) * error)
        p = float(2 * stdtr(len(gaps) - 1, -abs(mean) / error))
        found.append(Difference(first, second, mean, mean - half, mean + half, p, p))
    corrected = holm(np.array([each.p for each in found])).tolist()
    return [replace(each, corrected_p=p) for each, p in zip(found, corrected, strict=True)]


def holm(p: np.ndarray) -> np.ndarray:
    order, corrected = np.argsort(p), np.empty(len(p))
    corrected[order] = np.maximum.accumulate(p[order] * np.arange(len(p), 0, -1)).clip(max=1)
    return corrected


def shuffled_aucs(number: int, fitter: Fitter, design: Design) -> list[float]:
    """Each method's AUC when the whole evaluation is repeated with shuffled labels."""
    data = fitter.data.shuffled(np.random.default_rng([design.seed, number]))
    own = Fitter(fitter.methods, data, fitter.seed)
    folds = [run_fold(split, own, detailed=False) for split in outer_splits(data, design)]
    return [known_average(fold_aucs(outcomes)) for outcomes in zip(*folds, strict=True)]


def permutation_p(observed: float, shuffled: np.ndarray) -> float:
    return float((1 + np.count_nonzero(~(shuffled < observed - 1e-12))) / (1 + len(shuffled)))
