"""A fitted method with its covariate adjustment and calibration: what a fold or a model holds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from atrophia.io.arrays import Arrays, nest, under
from atrophia.methods.covariates import Covariates, adjust
from atrophia.methods.declaration import Features, Method


@dataclass(frozen=True)
class Prediction:
    classes: np.ndarray
    #: [scans, classes], for a population in which the classes are equally common.
    probabilities: np.ndarray
    details: Arrays


@dataclass(frozen=True)
class Classifier:
    method: Method
    state: Arrays
    adjustment: Arrays
    sharpness: float
    chosen: Mapping[str, float]

    def predict(self, features: Features, covariates: Covariates) -> Prediction:
        method, state = self.method, self.state
        own = {block.name: features[block.name] for block in method.blocks}
        own = dict(adjust(self.adjustment, own, covariates))
        scores = method.score(state, own)
        return Prediction(
            method.decide(state, own) if method.decide else scores.argmax(axis=1),
            softmax(self.sharpness * scores, axis=1),
            method.details(state, own) if method.details else {},
        )

    def to_arrays(self) -> Arrays:
        chosen = {name: np.array(value) for name, value in self.chosen.items()}
        groups = nest(state=self.state, adjustment=self.adjustment, chosen=chosen)
        return {**groups, "sharpness": np.array(self.sharpness)}

    @classmethod
    def from_arrays(cls, method: Method, arrays: Arrays) -> "Classifier":
        chosen = {name: value.item() for name, value in under(arrays, "chosen").items()}
        state, adjustment = under(arrays, "state"), under(arrays, "adjustment")
        return cls(method, state, adjustment, float(arrays["sharpness"]), chosen)
