"""AdaBoost (SAMME) on decision stumps, with each feature sorted once and for all."""

import numpy as np
from numba import njit

from atrophia.io.arrays import Arrays


def fit_boosting(
    values: np.ndarray, labels: np.ndarray, rounds: int, share: float, random: np.random.Generator
) -> dict[str, np.ndarray]:
    """Classes start with equal weight. Each round chooses among a random `share` of the features.

    Among thousands of features and dozens of people some stump is perfect by luck, and plain
    AdaBoost would end there.
    """
    n_classes, varying = labels.max() + 1, np.flatnonzero(np.ptp(values, axis=0) > 0)
    columns = np.ascontiguousarray(values.T[varying], np.float32)
    order = columns.argsort(axis=1).astype(np.int32)
    columns.sort(axis=1)
    weights = 1 / np.bincount(labels)[labels]
    features, thresholds, votes = [0], [0.0], [np.zeros((2, n_classes))]
    for _ in range(rounds if varying.size else 0):
        weights /= weights.sum()
        offered = np.sort(
            random.choice(len(varying), int(np.ceil(share * len(varying))), replace=False)
        )
        row, cut = _best_stump(columns, order, offered, labels, weights, n_classes)
        threshold = (float(columns[row, cut]) + float(columns[row, cut + 1])) / 2
        sides = (values[:, varying[row]] > threshold).astype(int)
        tallies = np.bincount(sides * n_classes + labels, weights, 2 * n_classes)
        called = tallies.reshape(2, -1).argmax(axis=1)
        wrong = called[sides] != labels
        error = weights[wrong].sum() or 1 / (2 * len(labels))
        say = max(np.log((1 - error) / error * (n_classes - 1)), 0)
        weights *= np.exp(say * wrong)
        features.append(varying[row])
        thresholds.append(threshold)
        votes.append(say * np.eye(n_classes)[called])
    total = np.sum(votes) / 2 or 1
    return {
        "features": np.array(features),
        "thresholds": np.array(thresholds),
        "votes": np.array(votes) / total,
    }


def boosted_scores(state: Arrays, values: np.ndarray) -> np.ndarray:
    """Each class's share of the weighted vote."""
    above = values[:, state["features"]] > state["thresholds"]
    return ~above @ state["votes"][:, 0] + above @ state["votes"][:, 1]


@njit(cache=True, fastmath=True)
def _best_stump(
    columns: np.ndarray,
    order: np.ndarray,
    offered: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    n_classes: int,
) -> tuple[int, int]:
    """The row and the place in it where a cut leaves the least Gini impurity."""
    totals, below = np.zeros(n_classes), np.zeros(n_classes)
    for person in range(len(labels)):
        totals[labels[person]] += weights[person]
    best, found = -1.0, (offered[0], 0)
    for row in offered:
        below[:], lower = 0, 0.0
        for cut in range(len(labels) - 1):
            person = order[row, cut]
            below[labels[person]] += weights[person]
            lower += weights[person]
            if columns[row, cut] < columns[row, cut + 1]:
                left, right = 0.0, 0.0
                for label in range(n_classes):
                    left += below[label] ** 2
                    right += (totals[label] - below[label]) ** 2
                purity = left / max(lower, 1e-12) + right / max(1 - lower, 1e-12)
                if purity > best:
                    best, found = purity, (row, cut)
    return found
