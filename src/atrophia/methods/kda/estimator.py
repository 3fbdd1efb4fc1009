"""The decomposition and the kernel discriminant as scikit-learn estimators."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags

from atrophia.methods.estimators import ProjectingClassifier, checked, labelled
from atrophia.methods.kda import discriminant
from atrophia.methods.kda.decomposition import Penalties
from atrophia.methods.kda.discriminant import Products
from atrophia.methods.kda.representation import (
    as_if_split_by,
    fit_dictionaries,
    on_all_columns,
    split_people,
)


class ClassSpecificDecomposition(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """Splits each row into a class-specific part, a shared part and sparse noise.

    `fit` solves min ‖A‖_* + λ‖B‖_* + τ‖W‖² + η‖E‖₁ subject to X = A + WB + E, on rows scaled to
    unit length (Jiang and Lai, 2015). `transform` represents any row by A and B, and returns its
    class-specific part at the row's own length.

    A training row's part was shaped by its label, so a classifier that learns from `fit_transform`
    meets different data later. Train it on `cross_fit_transform` instead.

    Parameters
    ----------
    lam, tau : float
        λ and τ above.
    eta : float
        η, times the square root of the number of features.
    keep : float
        The share of features that a t-test (F, for more classes) keeps. The others come out as 0.
    cv : int, splitter or list of index pairs
        The folds of `cross_fit_transform`. Give your own where rows share a person.
    """

    def __init__(
        self,
        lam: float = Penalties.shared,
        tau: float = Penalties.mixing,
        eta: float = Penalties.noise,
        *,
        keep: float = 1.0,
        cv: Any = 3,
    ) -> None:
        self.lam = lam
        self.tau = tau
        self.eta = eta
        self.keep = keep
        self.cv = cv

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        self.state_ = self._dictionaries(*labelled(self, X, y))
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return self.decompose(X)[0]

    def decompose(self, X: ArrayLike) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The class-specific part, the shared part, and the rest. They add up to X."""
        values = checked(self, X)
        split = split_people(self.state_, values)
        specific, shared = (
            on_all_columns(self.state_, part, values.shape[1])
            for part in (split.specific, split.shared)
        )
        return specific, shared, values - specific - shared

    def cross_fit_transform(
        self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None
    ) -> np.ndarray:
        """`fit`, and return each row's class-specific part from dictionaries fitted without it."""
        values, labels = labelled(self.fit(X, y), X, y)
        parts = np.full(values.shape, np.nan)
        for fitted, held_out in check_cv(self.cv, labels, classifier=True).split(
            values, labels, groups
        ):
            state = self._dictionaries(values[fitted], labels[fitted])
            own = split_people(state, values[held_out]).specific
            parts[held_out] = as_if_split_by(self.state_, state, own, values.shape[1])
        if np.isnan(parts).any():
            raise ValueError("cv must hold out every row once.")
        return parts

    def _dictionaries(self, values: np.ndarray, labels: np.ndarray) -> dict[str, np.ndarray]:
        if min(self.lam, self.tau, self.eta) <= 0 or not 0 < self.keep <= 1:
            raise ValueError("lam, tau and eta must be positive, and keep between 0 and 1.")
        penalties = Penalties(self.lam, self.tau, self.eta, Penalties.residual * self.eta)
        return fit_dictionaries(values, labels, penalties, self.keep)

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        return tags


class SpectralRegressionKDA(ProjectingClassifier):
    """Kernel discriminant analysis by regression (Cai, He and Han, 2011), then nearest neighbour.

    Parameters
    ----------
    kernel : "rbf" or "linear"
    gamma : float
        The kernel is exp(−γ d² / mean d²), with the mean over the training rows.
    delta : float
        The ridge, as a share of the centred kernel's mean diagonal; or the Lasso's penalty, as a
        share of the one that leaves nothing.
    sparse : bool
        Whether to fit by the Lasso, so that the projection rests on a few rows.
    n_neighbors : int
        A class scores by the mean squared distance to its nearest rows in the projection. With 0,
        by that to its centre.

    Attributes
    ----------
    dual_coef_ : array of shape (n_samples, n_classes - 1)
    """

    def __init__(
        self,
        kernel: str = "rbf",
        *,
        gamma: float = 1.0,
        delta: float = 0.1,
        sparse: bool = False,
        n_neighbors: int = 1,
    ) -> None:
        self.kernel = kernel
        self.gamma = gamma
        self.delta = delta
        self.sparse = sparse
        self.n_neighbors = n_neighbors

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        values, labels = labelled(self, X, y)
        if self.kernel not in ("rbf", "linear"):
            raise ValueError(f'kernel is {self.kernel!r}. Give "rbf" or "linear".')
        if min(self.gamma, self.delta) <= 0 or self.n_neighbors < 0:
            raise ValueError("gamma and delta must be positive, and n_neighbors not negative.")
        self.mean_ = values.mean(axis=0)
        self.rows_ = values - self.mean_
        products, gamma = Products.of(self.rows_, self.rows_), self.gamma * (self.kernel == "rbf")
        self.state_ = discriminant.fit_discriminant(
            products, labels, gamma, self.delta, self.sparse
        )
        self.dual_coef_ = self.state_["duals"]
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        return self._places(checked(self, X))

    def _places(self, values: np.ndarray) -> np.ndarray:
        return discriminant.project(self.state_, Products.of(values - self.mean_, self.rows_))

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return discriminant.neighbour_scores(self.state_, self._places(values), self.n_neighbors)
