"""The view-centralized ensemble as a scikit-learn classifier."""

from collections.abc import Sequence
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.model_selection import check_cv
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from atrophia.methods.vcma import ensemble
from atrophia.methods.vcma.selection import LAMBDAS, MAIN_WEIGHT, lambda_grid, view_centralized


class ViewCentralizedEnsemble(ClassifierMixin, BaseEstimator):
    """A linear SVM for each view of a table, on features selected with that view at the centre.

    For each main view, with the features standardised and y as ±1 less its mean, the selection is
    the support of (Liu, Zhang and Shen, 2015, Eq. 1)

        min ‖y − Xw‖² / 2N + λ₁‖w‖₁ + λ₂ (a‖w_main‖₂ + (1 − a)‖w_side‖₂).

    `predict` is the members' majority and `decision_function` their mean decision, which breaks
    ties. A member that selects nothing abstains. Two classes only.

    Parameters
    ----------
    views : array of shape (n_features,), optional
        Each column's view, such as an atlas's number or "MRI" and "PET". By default there is one.
    main_weight : float between 0 and 1
        The a above. The smaller it is, the more each member keeps to its own view.
    lambda1s, lambda2s : sequences of positive floats
        The grid. The pair with the least held-out log loss is kept; a single pair needs no search.
    cv : int, splitter or list of index pairs
        The splits of that search. Give your own where rows share a person.

    Attributes
    ----------
    classes_, views_ : the two classes, and the views in the members' order
    lambda1_, lambda2_ : the chosen pair
    support_ : bool array of shape (n_views, n_features), each member's selection
    coef_, intercept_ : each member's SVM, on the features as they were given
    grid_accuracy_ : held-out balanced accuracy by [λ₁, λ₂], both descending; None without a search
    """

    def __init__(
        self,
        views: ArrayLike | None = None,
        *,
        main_weight: float = MAIN_WEIGHT,
        lambda1s: Sequence[float] = LAMBDAS,
        lambda2s: Sequence[float] = LAMBDAS,
        cv: Any = 3,
    ) -> None:
        self.views = views
        self.main_weight = main_weight
        self.lambda1s = lambda1s
        self.lambda2s = lambda2s
        self.cv = cv

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` is passed to the `cv` splitter."""
        values, targets = validate_data(self, X, y, dtype=float)
        check_classification_targets(targets)
        self.classes_, labels = np.unique(targets, return_inverse=True)
        views = np.zeros(values.shape[1], int) if self.views is None else np.asarray(self.views)
        grid = lambda_grid(self.lambda1s, self.lambda2s)
        self._check(views, grid)
        self.views_, views = np.unique(views, return_inverse=True)
        select = partial(view_centralized, main_weight=self.main_weight)

        def table(rows: Any) -> ensemble.Table:
            return ensemble.Table(values[rows], labels[rows], views)

        setting, self.grid_accuracy_ = grid[0], None
        if len(grid) > 1:
            splits = check_cv(self.cv, labels, classifier=True).split(values, labels, groups)
            found = ensemble.search_settings(
                ((table(a), table(b)) for a, b in splits), select, grid
            )
            setting = grid[found.best]
            self.grid_accuracy_ = found.accuracies.reshape(len(set(self.lambda1s)), -1)
        self.state_ = ensemble.fit_ensemble(table(slice(None)), select, setting)
        self.lambda1_, self.lambda2_ = setting["lambda1"], setting["lambda2"]
        self.support_ = self.state_["selected"]
        self.coef_ = self.state_["weights"] / self.state_["scale"]
        self.intercept_ = self.state_["intercepts"] - self.coef_ @ self.state_["mean"]
        return self

    def member_decisions(self, X: ArrayLike) -> np.ndarray:
        """[n_samples, n_views]: each member's decision, or NaN where it abstains."""
        check_is_fitted(self)
        return ensemble.decisions(self.state_, validate_data(self, X, dtype=float, reset=False))

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        return ensemble.mean_decision(self.member_decisions(X))

    def predict(self, X: ArrayLike) -> np.ndarray:
        votes = ensemble.vote(self.member_decisions(X))
        return self.classes_[votes]

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def _check(self, views: np.ndarray, grid: list) -> None:
        if len(self.classes_) != 2:
            raise ValueError(
                f"Only binary classification is supported. y has {len(self.classes_)} class(es)."
            )
        if views.shape != (self.n_features_in_,):
            raise ValueError(
                f"views has shape {views.shape}, but X has {self.n_features_in_} columns."
            )
        if not 0 < self.main_weight < 1:
            raise ValueError(f"main_weight is {self.main_weight}. Give a value between 0 and 1.")
        if not grid or min(grid[-1].values()) <= 0:
            raise ValueError("lambda1s and lambda2s must each hold positive values.")
