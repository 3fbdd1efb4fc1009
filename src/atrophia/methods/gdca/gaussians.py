"""A Gaussian classifier with equal priors, on every leading set of its columns at once."""

from collections.abc import Iterator
from functools import partial

import numpy as np
import scipy

from atrophia.io.arrays import Arrays
from atrophia.methods.scaling import class_means

RIDGE = 1e-3  # of each column's variance, or the covariance of many columns is singular
RANKING_FOLDS = 5


def fit_gaussians(values: np.ndarray, labels: np.ndarray, shared: bool) -> dict[str, np.ndarray]:
    """`means`, and the Cholesky `factors` of one covariance or of one for each class.

    The factor of a leading block is the leading block of the factor, so this fits every set.
    """
    means = class_means(values, labels)
    within, shares = values - means[labels], np.bincount(labels) / len(labels)
    parts = [within] if shared else [within[labels == label] for label in range(len(means))]
    between = shares @ (means - shares @ means) ** 2
    ridge = np.diag(RIDGE * (np.einsum("ij,ij->j", within, within) / len(within) + between) + 1e-12)
    factors = [np.linalg.cholesky(part.T @ part / len(part) + ridge) for part in parts]
    return {"means": means, "factors": np.array(factors)}


def nested_scores(state: Arrays, values: np.ndarray) -> np.ndarray:
    """[sets, people, classes]: log likelihoods on the first column, the first two, and so on."""
    from atrophia.methods.gdca.kernels import accumulate

    terms = np.empty((len(state["means"]), values.shape[1], len(values)))
    for out, (whitened, centre, logs) in zip(terms, _whitened(state, values), strict=True):
        accumulate(np.ascontiguousarray(whitened), centre, logs, out)
    return np.moveaxis(terms, 0, -1)


def log_likelihoods(state: Arrays, values: np.ndarray) -> np.ndarray:
    """The last of `nested_scores`."""
    parts = _whitened(state, values)
    return -np.array([((w.T - c) ** 2 / 2 + logs).sum(axis=1) for w, c, logs in parts]).T


def linear_sum(state: Arrays, factors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Weights and intercepts that give `nested_scores` summed with a factor for each set.

    The classes must share a covariance. The term that is the same for all of them is left out.
    """
    (factor,) = state["factors"]
    centres = scipy.linalg.solve_triangular(factor, state["means"].T, lower=True)
    scaled = centres * np.cumsum(factors[::-1])[::-1, None]
    weights = scipy.linalg.solve_triangular(factor, scaled, lower=True, trans="T")
    return weights.T, -(scaled * centres).sum(axis=0) / 2


def _whitened(state: Arrays, values: np.ndarray) -> Iterator[tuple[np.ndarray, ...]]:
    """For each class: the people and its mean in units of its spread, and that spread's logs."""
    factors, whiten = (
        state["factors"],
        partial(scipy.linalg.solve_triangular, lower=True, check_finite=False),
    )
    people = [whiten(factor, values.T) for factor in factors]
    for label, mean in enumerate(state["means"]):
        factor = factors[index := label % len(factors)]
        yield people[index], whiten(factor, mean), np.log(factor.diagonal())


def likeliest(scores: np.ndarray) -> np.ndarray:
    """`scores.argmax(axis=-1)`, which NumPy is slow at for a few classes."""
    best, top = np.zeros(scores.shape[:-1], np.int8), scores[..., 0]
    for label in range(1, scores.shape[-1]):
        best = np.maximum(best, (scores[..., label] > top) * np.int8(label))
        top = np.maximum(top, scores[..., label])
    return best


def balanced_accuracies(predicted: np.ndarray, labels: np.ndarray) -> np.ndarray:
    """For each row of `predicted`. Rounded, so that equal counts tie exactly."""
    sizes = np.bincount(labels)
    return ((predicted == labels) @ (1 / sizes[labels]) / np.count_nonzero(sizes)).round(10)


def most_accurate(scores: np.ndarray, labels: np.ndarray) -> int:
    """The best of `nested_scores`' sets; the smallest, in a tie."""
    return int(balanced_accuracies(likeliest(scores), labels).argmax())


def ranking_folds(labels: np.ndarray) -> np.ndarray:
    """Runs of each class's rows, which keeps most people's visits together."""
    folds = np.empty(len(labels), int)
    for label, size in enumerate(np.bincount(labels)):
        folds[labels == label] = np.arange(size) * RANKING_FOLDS // max(size, 1)
    return folds


def single_accuracies(values: np.ndarray, labels: np.ndarray, shared: bool) -> np.ndarray:
    """The cross-validated balanced accuracy of a Gaussian classifier on each column alone."""
    from atrophia.methods.gdca.kernels import count_right

    folds, sizes = ranking_folds(labels), np.bincount(labels)
    members = labels == np.arange(len(sizes))[:, None]
    fitted = members & (folds != np.arange(RANKING_FOLDS)[:, None, None])
    shares = fitted.reshape(-1, len(labels)) / np.maximum(fitted.sum(axis=2).reshape(-1, 1), 1)
    means = shares @ values
    variances = np.ones_like(means)
    if not shared:
        variances = shares @ values**2 - means**2 + RIDGE * values.var(axis=0) + 1e-12
    right = np.zeros((len(sizes), values.shape[1]))
    rows = folds * len(sizes)
    count_right(
        np.ascontiguousarray(values), labels, rows, means, 1 / variances, np.log(variances), right
    )
    return (1 / np.maximum(sizes, 1) @ right / np.count_nonzero(sizes)).round(10)
