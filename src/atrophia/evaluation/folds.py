"""One outer fold: fit on its training people, then score the others."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

import numpy as np

from atrophia.evaluation.fitting import Fitter
from atrophia.evaluation.splits import Split
from atrophia.imaging.threads import one_blas_thread
from atrophia.io.arrays import Arrays
from atrophia.methods.declaration import Features

_DETAILED_SPLITS = 10


@dataclass(frozen=True)
class Outcome:
    """What one method did in one fold."""

    split: Split
    labels: np.ndarray
    predicted: np.ndarray
    probabilities: np.ndarray
    chosen: Mapping[str, float] = field(default_factory=dict)
    #: Whether each person's conformal set holds each class.
    possible: np.ndarray | None = None
    #: These two are kept for the first splits only.
    weights: Features = field(default_factory=dict)
    details: Arrays = field(default_factory=dict)


@one_blas_thread
def run_fold(split: Split, fitter: Fitter, detailed: bool = True) -> list[Outcome]:
    """An outcome for each method."""
    test = fitter.data.take(split.test)
    detailed &= split.number < _DETAILED_SPLITS or split.repeat == 0
    outcomes = []
    for classifier in fitter.fit(split.train):
        method, state = classifier.method, classifier.state
        found = classifier.predict(test.features, test.covariates)
        outcome = Outcome(
            split,
            test.labels,
            found.classes,
            found.probabilities,
            classifier.chosen,
            found.possible,
        )
        if detailed and method.weights:
            outcome = replace(outcome, weights=method.weights(state))
        if method.details and (detailed or method.update):  # a learning curve needs every split
            features = classifier.adjusted(test.features, test.covariates)
            outcome = replace(outcome, details=method.details(state, features))
        outcomes.append(outcome)
    return outcomes
