"""A Gaussian classifier with equal priors, on every leading set of its columns at once."""

import numpy as np
from scipy.linalg import solve_triangular

from atrophia.io.arrays import Arrays

RIDGE = 1e-3  # of each column's variance, or the covariance of many columns is singular
RANKING_FOLDS = 5


def fit_gaussians(values: np.ndarray, labels: np.ndarray, shared: bool) -> dict[str, np.ndarray]:
    """`means`, and the Cholesky `factors` of one covariance or of one for each class.

    The factor of a leading block is the leading block of the factor, so this fits every set.
    """
    means = class_means(values, labels)
    within = values - means[labels]
    parts = [within] if shared else [within[labels == label] for label in range(len(means))]
    ridge = np.diag(RIDGE * values.var(axis=0) + 1e-12)
    factors = [np.linalg.cholesky(part.T @ part / len(part) + ridge) for part in parts]
    return {"means": means, "factors": np.array(factors)}


def nested_scores(state: Arrays, values: np.ndarray) -> np.ndarray:
    """[sets, people, classes]: log likelihoods on the first column, the first two, and so on."""
    factors, means = state["factors"], state["means"]
    whitened = [solve_triangular(factor, values.T, lower=True) for factor in factors]
    terms = np.empty((values.shape[1], len(values), len(means)))
    for label, mean in enumerate(means):
        factor, own = factors[label % len(factors)], whitened[label % len(factors)]
        offsets = own - solve_triangular(factor, mean, lower=True)[:, None]
        terms[..., label] = -(offsets**2) / 2 - np.log(factor.diagonal())[:, None]
    return np.cumsum(terms, axis=0, out=terms)


def class_means(values: np.ndarray, labels: np.ndarray) -> np.ndarray:
    members = labels == np.arange(labels.max() + 1)[:, None]
    return members / np.maximum(members.sum(axis=1, keepdims=True), 1) @ values


def balanced_accuracies(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row of `predicted`. Rounded, so that equal counts tie exactly."""
    sizes = np.bincount(labels)
    return ((predicted == labels) @ (1 / sizes[labels]) / np.count_nonzero(sizes)).round(10)


def most_accurate(scores: np.ndarray, labels: np.ndarray) -> int:
    """The best of `nested_scores`' sets; the smallest, in a tie."""
    return int(balanced_accuracies(scores.argmax(axis=2), labels).argmax())


def ranking_folds(labels: np.ndarray) -> np.ndarray:
    """Runs of each class's rows, which keeps most people's visits together."""
    folds = np.empty(len(labels), int)
    for label, size in enumerate(np.bincount(labels)):
        folds[labels == label] = np.arange(size) * RANKING_FOLDS // max(size, 1)
    return folds


def single_accuracies(values: np.ndarray, labels: np.ndarray, shared: bool) -> np.ndarray:
    """The cross-validated balanced accuracy of a Gaussian classifier on each column alone."""
    folds, predicted = ranking_folds(labels), np.empty(values.shape, int)
    members = labels == np.arange(labels.max() + 1)[:, None]
    for fold in np.unique(folds):
        fitted, held_out = members & (folds != fold), values[folds == fold]
        shares = fitted / np.maximum(fitted.sum(axis=1, keepdims=True), 1)
        means = shares @ values
        costs = (held_out - means[:, None]) ** 2
        if not shared:
            variances = (shares @ values**2 - means**2 + RIDGE * values.var(axis=0) + 1e-12)[
                :, None
            ]
            costs = costs / variances + np.log(variances)
        predicted[folds == fold] = costs.argmin(axis=0)
    return balanced_accuracies(predicted.T, labels)
