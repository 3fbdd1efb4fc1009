"""A fitted method with its covariate adjustment and calibration: what a fold or a model holds."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from scipy.special import softmax

from atrophia.io.arrays import Arrays
from atrophia.methods.covariates import Covariates, adjust
from atrophia.methods.declaration import Features, Method


@dataclass(frozen=True)
class Classifier:
    method: Method
    state: Arrays
    adjustment: Arrays
    sharpness: float
    chosen: Mapping[str, float]

    def probabilities(self, features: Features, covariates: Covariates) -> np.ndarray:
        """[scans, classes], for a population in which the classes are equally common."""
        own = {block.name: features[block.name] for block in self.method.blocks}
        scores = self.method.score(self.state, adjust(self.adjustment, own, covariates))
        return softmax(self.sharpness * scores, axis=1)
