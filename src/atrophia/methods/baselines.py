"""Two linear baselines: a support vector machine on voxels, logistic regression on regions."""

from collections.abc import Iterator, Sequence
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

from atrophia.io.arrays import Arrays
from atrophia.measures.features import LOG_VOLUMES, VOXELS, Block
from atrophia.methods.declaration import Family, Features, Method, Sample
from atrophia.methods.search import Path, search

_CONSTANT = 1e-8  # a spread that is only rounding


def _svm_path(sample: Sample, costs: Sequence[float]) -> Iterator[Arrays]:
    """One machine a class against the rest. The kernel's mean diagonal is 1, so C has no unit."""
    values = sample.features[VOXELS.name]
    mean = values.mean(axis=0)
    centred = values - mean
    kernel = (centred @ centred.T).astype(float)
    power = max(kernel.diagonal().mean(), _CONSTANT)
    kernel /= power
    classes = np.unique(sample.labels)
    positives = classes[1:] if len(classes) == 2 else classes
    for cost in costs:
        duals, intercepts = np.zeros((len(positives), len(kernel)), np.float32), []
        for row, positive in zip(duals, positives, strict=True):
            machine = SVC(C=cost, kernel="precomputed", class_weight="balanced")
            machine.fit(kernel, sample.labels == positive)
            row[machine.support_] = machine.dual_coef_[0]
            intercepts.append(machine.intercept_[0])
        scale = np.sqrt(power)
        yield _linear_state(mean, scale, duals @ centred / scale, np.array(intercepts))


def _logistic_path(sample: Sample, costs: Sequence[float]) -> Iterator[Arrays]:
    values = sample.features[LOG_VOLUMES.name]
    mean, spread = values.mean(axis=0), values.std(axis=0)
    scale = np.where(spread > _CONSTANT, spread, np.inf)
    model = LogisticRegression(class_weight="balanced", max_iter=2000, tol=1e-6)
    for cost in costs:
        # Stretching the features is the same as setting C, which scikit-learn 1.10 renames.
        stretch = np.sqrt(cost)
        model.fit((values - mean) / scale * stretch, sample.labels)
        yield _linear_state(mean, scale, model.coef_ * stretch, model.intercept_)


def _linear_state(
    mean: np.ndarray, scale: np.ndarray, weights: np.ndarray, intercepts: np.ndarray
) -> Arrays:
    if len(weights) == 1:  # two classes share one discriminant
        weights, intercepts = (np.concatenate([-part, part]) / 2 for part in (weights, intercepts))
    return {"mean": mean, "scale": np.asarray(scale), "weights": weights, "intercepts": intercepts}


def _score(block: str, state: Arrays, features: Features) -> np.ndarray:
    weights = (state["weights"] / state["scale"]).astype(float)
    return (features[block] - state["mean"]) @ weights.T + state["intercepts"]


def _weights(block: str, state: Arrays) -> Features:
    return {block: state["weights"][-1] - state["weights"][0]}


def _linear_method(name: str, block: Block, path: Path, costs: list[float]) -> Method:
    score = partial(_score, block.name)
    fit = partial(search, setting="C", values=costs, path=path, score=score)
    return Method(name, (block,), fit, score, partial(_weights, block.name))


SVM = _linear_method("svm", VOXELS, _svm_path, [0.1, 0.3, 1, 3, 10, 30, 100])
LOGISTIC = _linear_method("logistic", LOG_VOLUMES, _logistic_path, [0.001, 0.01, 0.1, 1, 10])
FAMILIES = (Family.of(SVM, "Linear SVM"), Family.of(LOGISTIC, "Logistic regression"))
