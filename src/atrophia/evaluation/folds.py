"""One outer fold: fit on its training people, then score the others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from atrophia.evaluation.dataset import Dataset
from atrophia.evaluation.fitting import fit_classifiers
from atrophia.evaluation.splits import Split
from atrophia.methods.classifier import Classifier
from atrophia.methods.declaration import Features, Method


@dataclass(frozen=True)
class Outcome:
    """What one method did in one fold."""

    split: Split
    labels: np.ndarray
    probabilities: np.ndarray
    chosen: Mapping[str, float]
    weights: Features

    @property
    def predicted(self) -> np.ndarray:
        return self.probabilities.argmax(axis=1)


def fit_fold(methods: Sequence[Method], data: Dataset, split: Split, seed: int) -> list[Classifier]:
    return fit_classifiers(methods, data.take(split.train), seed)


def run_fold(split: Split, methods: Sequence[Method], data: Dataset, seed: int) -> list[Outcome]:
    """An outcome for each method."""
    test = data.take(split.test)
    return [
        Outcome(
            split,
            test.labels,
            classifier.probabilities(test.features, test.covariates),
            classifier.chosen,
            classifier.method.weights(classifier.state),
        )
        for classifier in fit_fold(methods, data, split, seed)
    ]
