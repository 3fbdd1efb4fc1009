"""One outer fold: fit on its training people, then score the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from atrophia.evaluation.fitting import Fitter
from atrophia.evaluation.splits import Split
from atrophia.io.arrays import Arrays
from atrophia.methods.declaration import Features


@dataclass(frozen=True)
class Outcome:
    """What one method did in one fold."""

    split: Split
    labels: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    chosen: Mapping[str, float] = field(default_factory=dict)
    weights: Features = field(default_factory=dict)
    details: Arrays = field(default_factory=dict)


def run_fold(split: Split, fitter: Fitter) -> list[Outcome]:
    """An outcome for each method."""
    test = fitter.data.take(split.test)
    outcomes = []
    for classifier in fitter.fit(split.train):
        found = classifier.predict(test.features, test.covariates)
        weights = classifier.method.weights(classifier.state)
        outcomes.append(
            Outcome(
                split,
                test.labels,
                found.classes,
                found.probabilities,
                classifier.chosen,
                weights,
                found.details,
            )
        )
    return outcomes
