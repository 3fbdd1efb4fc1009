"""What a method declares, and what it is given to learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.measures.features import Block

#: A matrix for each block, by its name, with a row a scan.
Features = Mapping[str, np.ndarray]


@dataclass(frozen=True)
class Sample:
    features: Features
    labels: np.ndarray  # 0 is the healthiest class


@dataclass(frozen=True)
class Training:
    """All that a method may see. Covariates are already removed, in each split on its own."""

    sample: Sample
    #: The inner splits, shared by all methods: people to fit, and people held out.
    inner: Sequence[tuple[Sample, Sample]]
    n_classes: int
    seed: int

    @property
    def held_out_labels(self) -> np.ndarray:
        return np.concatenate([held_out.labels for _, held_out in self.inner])


@dataclass(frozen=True)
class Fit:
    state: Arrays
    #: The inner splits' held-out scores, in their order, under the chosen settings.
    inner_scores: np.ndarray
    chosen: Mapping[str, float]


@dataclass(frozen=True)
class Method:
    name: str
    title: str
    blocks: tuple[Block, ...]
    fit: Callable[[Training], Fit]
    #: [scans, classes], higher for the likelier class. Each row is scored on its own.
    score: Callable[[Arrays, Features], np.ndarray]
    #: For each block, a weight a column: positive where more of it speaks for the last class.
    weights: Callable[[Arrays], Features]
    most_classes: int | None = None
