"""Gaussian discriminative component analysis as a scikit-learn classifier."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import softmax
from sklearn.model_selection import check_cv

from atrophia.imaging.threads import one_blas_thread
from atrophia.methods.estimators import ProjectingClassifier, checked, labelled
from atrophia.methods.gdca import components
from atrophia.methods.gdca.gaussians import (
    balanced_accuracies,
    fit_gaussians,
    likeliest,
    log_likelihoods,
    nested_scores,
)


class GDCA(ProjectingClassifier):
    """A Gaussian classifier on the principal components that best tell the classes apart.

    The features are standardised. Components are ranked by the cross-validated balanced accuracy of
    a Gaussian classifier on each alone, the weakest are dropped one at a time, and the most
    accurate set is kept; the smallest, in a tie. Priors are equal.

    Parameters
    ----------
    covariance : "shared" or "separate"
        One covariance for all classes, or one for each.
    nested : bool
        Whether each split of `cv` finds and ranks components without its held-out rows. If not,
        as in the paper, lucky noise components pass for good ones.
    cv : int, splitter or list of index pairs
        The splits that choose the set. Give your own where rows share a person.

    Attributes
    ----------
    components_ : array of shape (n_components_, n_features), on standardised features, best first
    accuracies_ : the held-out balanced accuracy of the first component, the first two, and so on
    """

    def __init__(self, covariance: str = "shared", *, nested: bool = True, cv: Any = 3) -> None:
        self.covariance = covariance
        self.nested = nested
        self.cv = cv

    @one_blas_thread
    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        """`groups` is passed to the `cv` splitter."""
        values, labels = labelled(self, X, y)
        if self.covariance not in ("shared", "separate"):
            raise ValueError(f'covariance is {self.covariance!r}. Give "shared" or "separate".')
        reduction = components.Reduction(shared=self.covariance == "shared")
        splits = list(check_cv(self.cv, labels, classifier=True).split(values, labels, groups))
        if any(len(np.unique(labels[fitted])) < len(self.classes_) for fitted, _ in splits):
            raise ValueError("A split of cv leaves a class with no sample to train on.")
        most = reduction.most(values.shape[1], (labels[fitted] for fitted, _ in splits))
        state = reduction.fit(values, labels, most)
        ranked, predicted = values if self.nested else components.project(state, values), []
        for fitted, held_out in splits:
            if self.nested:
                own = reduction.fit(values[fitted], labels[fitted], most)
                scores = components.scores_by_count(own, values[held_out])
            else:
                own = fit_gaussians(ranked[fitted], labels[fitted], reduction.shared)
                scores = nested_scores(own, ranked[held_out])
            predicted.append(likeliest(scores))
        truth = np.concatenate([labels[held_out] for _, held_out in splits])
        self.accuracies_ = balanced_accuracies(np.hstack(predicted), truth)
        self.n_components_ = int(self.accuracies_.argmax()) + 1
        self.state_ = components.leading(state, self.n_components_)
        self.components_ = self.state_["axes"].T
        return self

    def transform(self, X: ArrayLike) -> np.ndarray:
        values = checked(self, X)
        return components.project(self.state_, values)

    def predict_proba(self, X: ArrayLike) -> np.ndarray:
        return softmax(self._scores(checked(self, X)), axis=1)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return log_likelihoods(self.state_, components.project(self.state_, values))
