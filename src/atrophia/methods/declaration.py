"""What a method declares, and what it is given to learn from."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.measures.features import Block
from atrophia.measures.store import References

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
    #: Work that several methods would repeat on these people, under keys of their own choosing.
    shared: dict[Any, Any] = field(default_factory=dict)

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
    blocks: tuple[Block, ...]
    fit: Callable[[Training], Fit]
    #: [scans, classes], higher for the likelier class. Each row is scored on its own.
    score: Callable[[Arrays, Features], np.ndarray]
    #: For each block, a weight a column: positive where more of it speaks for the last class.
    weights: Callable[[Arrays], Features]
    #: Each scan's class, where that is not simply its highest score.
    decide: Callable[[Arrays, Features], np.ndarray] | None = None
    #: Whatever else the report shows of a fold, given its test people's features.
    details: Callable[[Arrays, Features], Arrays] | None = None
    #: A slow method's fits are stored for later runs. Raise `version` when its results change.
    slow: bool = False
    version: int = 1


@dataclass(frozen=True)
class Family:
    """What one name in `--methods` stands for: one method or, if it `varies`, several."""

    name: str
    title: str
    build: Callable[[References], tuple[Method, ...]]
    default: bool = True
    most_classes: int | None = None
    needs_atlases: bool = False
    #: What its methods differ in. Each is named NAME-VALUE, and NAME stands for their mean.
    varies: str = ""

    @classmethod
    def of(cls, method: Method, title: str) -> "Family":
        return cls(method.name, title, lambda _: (method,))
