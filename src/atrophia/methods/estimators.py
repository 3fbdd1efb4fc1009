"""What this package's scikit-learn classifiers have in common."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import BaseEstimator, ClassifierMixin, TransformerMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data


def labelled(estimator: Any, X: ArrayLike, y: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Check a training set, set `classes_`, and number the labels."""
    values, targets = validate_data(estimator, X, y, dtype=float)
    check_classification_targets(targets)
    estimator.classes_, labels = np.unique(targets, return_inverse=True)
    if len(estimator.classes_) < 2:
        raise ValueError("y has 1 class. Give two or more.")
    return values, labels


def checked(estimator: Any, X: ArrayLike) -> np.ndarray:
    check_is_fitted(estimator)
    return validate_data(estimator, X, dtype=float, reset=False)


class ProjectingClassifier(ClassifierMixin, TransformerMixin, BaseEstimator):
    """A subclass gives `_scores`, [samples, classes], higher for the likelier class."""

    classes_: np.ndarray

    def _scores(self, values: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def decision_function(self, X: ArrayLike) -> np.ndarray:
        scores = self._scores(checked(self, X))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict(self, X: ArrayLike) -> np.ndarray:
        best = self._scores(checked(self, X)).argmax(axis=1)
        return self.classes_[best]
