"""Ordering a table's components, and choosing how many of them to keep."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.methods.gdca.gaussians import (
    class_means,
    fit_gaussians,
    nested_scores,
    single_accuracies,
)
from atrophia.methods.scaling import fit_scaling, standardised

MOST_COMPONENTS = 500
#: From a standardised table, its labels and a count: axes [columns, count], best first.
Order = Callable[[np.ndarray, np.ndarray, int], np.ndarray]


def by_variance(table: np.ndarray, _: np.ndarray, count: int) -> np.ndarray:
    """Principal components, from the smaller of the two Gram matrices. Empty ones are zero."""
    wide = table.shape[1] > len(table)
    powers, vectors = np.linalg.eigh(table @ table.T if wide else table.T @ table)
    powers, vectors = powers[::-1][:count], vectors[:, ::-1][:, :count]
    real = powers > 1e-10 * max(powers[0], 1e-12)
    axes = table.T @ vectors / np.sqrt(np.where(real, powers, np.inf)) if wide else vectors * real
    return axes * np.sign(axes[np.abs(axes).argmax(axis=0), np.arange(count)])


def by_anova(table: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Plain columns. As each has unit variance, F rises with the variance between classes."""
    between = np.bincount(labels) @ class_means(table, labels) ** 2
    return _columns(np.argsort(-between, kind="stable")[:count], table.shape[1])


def by_lasso(table: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    """Plain columns, as they enter the Lasso's path for the stage of disease."""
    from sklearn.linear_model import lars_path

    _, _, path = lars_path(table, labels - labels.mean(), method="lasso", max_iter=2 * count)
    entries = np.where(path.any(axis=1), (path != 0).argmax(axis=1), path.shape[1])
    return _columns(np.argsort(entries, kind="stable")[:count], table.shape[1])


@dataclass(frozen=True)
class Reduction:
    axes: Order = by_variance
    #: Whether they are then ordered by their own accuracy, as in the paper.
    ranked: bool = True
    shared: bool = True

    def most(self, columns: int, training_labels: Iterable[np.ndarray]) -> int:
        """Fewer components than the smallest training set can give a covariance of."""
        sizes = [np.bincount(labels) for labels in training_labels]
        room = min(n.sum() - len(n) if self.shared else n.min() - 1 for n in sizes) - 1
        return int(max(min(columns, room, MOST_COMPONENTS), 1))

    def fit(self, values: np.ndarray, labels: np.ndarray, count: int) -> dict[str, np.ndarray]:
        scaling = fit_scaling(values)
        table = standardised(scaling, values)
        axes = self.axes(table, labels, count)
        projected = table @ axes
        if self.ranked:  # in a tie, the component with more variance comes first
            order = np.argsort(-single_accuracies(projected, labels, self.shared), kind="stable")
            axes, projected = axes[:, order], projected.take(order, axis=1)
        return scaling | {"axes": axes} | fit_gaussians(projected, labels, self.shared)


def project(state: Arrays, values: np.ndarray) -> np.ndarray:
    return standardised(state, values) @ state["axes"]


def scores_by_count(state: Arrays, values: np.ndarray) -> np.ndarray:
    return nested_scores(state, project(state, values))


def leading(state: Arrays, count: int) -> dict[str, np.ndarray]:
    """The state after all but the first components are eliminated."""
    return dict(state) | {
        "axes": state["axes"][:, :count],
        "means": state["means"][:, :count],
        "factors": state["factors"][:, :count, :count],
    }


def _columns(chosen: np.ndarray, width: int) -> np.ndarray:
    return (np.arange(width)[:, None] == chosen).astype(float)
