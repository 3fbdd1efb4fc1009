"""Ridge linear discriminant analysis of images, as a scikit-learn classifier."""

from collections.abc import Iterable, Sequence
from itertools import product
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.linear_model import ridge_regression
from sklearn.utils import Tags

from atrophia.methods.estimators import SearchingClassifier, checked
from atrophia.methods.kda.discriminant import responses
from atrophia.methods.scaling import class_means, clipped, fit_scaling, most_different
from atrophia.methods.search import Split, average


class RidgeLDA(SearchingClassifier):
    """Spectral regression with a linear kernel, averaged over ridges and t-test thresholds.

    Each candidate keeps the features that differ most between the classes, regresses the class
    indicators on them, and scores by the distance to each class's centre. Candidates are weighted
    by their held-out log loss. The result is one linear model, which holds no training sample.
    Classes count equally.

    Parameters
    ----------
    delta : sequence of positive floats
        The ridges, as shares of a sample's mean squared distance from the mean.
    keep : sequence of floats between 0 and 1
        The shares of features that a t-test (F, for more classes) keeps.
    clip : float, optional
        Use the features' z-scores, cut off at plus and minus this. By default the features are
        used on the scale that they are given.
    cv : int, splitter or list of index pairs
        The splits that weigh the candidates. Give your own where rows share a person.

    Attributes
    ----------
    coef_, intercept_ : a linear discriminant for each class, of the z-scores if there is a `clip`
    scaling_ : the `mean`, `scale` and `clip` that give those z-scores; otherwise empty
    best_params_ : the `keep` and `delta` of the candidate with most weight
    held_out_scores_ : array of shape (n_held_out, n_classes), in the order of the splits
    """

    def __init__(
        self,
        delta: Sequence[float] = (10, 1, 0.1),
        *,
        keep: Sequence[float] = (1, 0.2, 0.05),
        clip: float | None = None,
        cv: Any = 3,
    ) -> None:
        self.delta = delta
        self.keep = keep
        self.clip = clip
        self.cv = cv

    def transform(self, X: ArrayLike) -> np.ndarray:
        """Each later class's score less the first's."""
        values = checked(self, X)
        scores = self._scores(values)
        return (scores[:, 1:] - scores[:, :1]).astype(values.dtype)

    def _fit(self, values: np.ndarray, labels: np.ndarray, splits: Iterable[Split]) -> None:
        if min(*self.delta, *self.keep) <= 0 or max(self.keep) > 1:
            raise ValueError("delta must be positive, and keep between 0 and 1.")
        if self.clip is not None and self.clip <= 0:
            raise ValueError("clip must be positive.")
        scores, held_out = [], []
        for split in splits:
            scaling = self._scaling(split.X)
            fitted, new = (clipped(scaling, X) for X in (split.X, split.X_held_out))
            mean, weights, intercepts = self._candidates(fitted, split.y, self.keep)
            found = (new - mean) @ weights.reshape(-1, len(mean)).T
            scores.append((found.reshape(-1, *intercepts.shape) + intercepts).swapaxes(0, 1))
            held_out.append(split.y_held_out)
        mix = average(np.concatenate(scores, axis=1), held_out)
        factors = mix.factors.reshape(len(self.keep), -1)
        used = factors.any(axis=1)
        self.scaling_ = self._scaling(values)
        values = clipped(self.scaling_, values)
        mean, weights, intercepts = self._candidates(values, labels, np.compress(used, self.keep))
        self.coef_ = np.tensordot(factors[used].ravel(), weights, 1)
        self.intercept_ = factors[used].ravel() @ intercepts - self.coef_ @ mean
        best = list(product(self.keep, self.delta))[mix.best]
        self.best_params_ = dict(zip(("keep", "delta"), best, strict=True))
        self.held_out_scores_ = mix.held_out_scores

    def _scaling(self, values: np.ndarray) -> dict[str, np.ndarray]:
        return {} if self.clip is None else fit_scaling(values) | {"clip": np.array(self.clip)}

    def _candidates(
        self, values: np.ndarray, labels: np.ndarray, keep: Iterable[float]
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """The middle of the classes; weights [candidates, classes, features]; intercepts."""
        balance = len(labels) / (labels.max() + 1) / np.bincount(labels)[labels]
        root = np.sqrt(balance)[:, None].astype(values.dtype)
        means = class_means(values, labels)
        mean = means.mean(axis=0).astype(values.dtype)
        rows = values - mean
        rows *= root
        goals = responses(np.arange(len(means)))[labels].astype(values.dtype) * root
        weights, intercepts = [], []
        for share in keep:
            columns = most_different(values, labels, share)
            kept = rows if share == 1 else rows.take(columns, axis=1)
            power = float(np.einsum("ij,ij->i", kept, kept).mean()) or 1.0
            ridges = np.repeat(self.delta, goals.shape[1]) * power
            found = ridge_regression(
                kept, np.tile(goals, len(self.delta)), ridges, solver="cholesky", check_input=False
            )
            for axes in found.reshape(len(self.delta), -1, len(columns)):
                centres = (means - mean)[:, columns] @ axes.T
                # In units of the classes' distance, so that a split's scores compare with all's.
                unit = (centres**2).sum(axis=1).mean() or 1.0
                weights.append(np.zeros(means.shape, values.dtype))
                weights[-1][:, columns] = centres @ axes / unit
                intercepts.append(-(centres**2).sum(axis=1) / 2 / unit)
        return mean, np.array(weights), np.array(intercepts)

    def _scores(self, values: np.ndarray) -> np.ndarray:
        return clipped(self.scaling_, values) @ self.coef_.T + self.intercept_

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags
