"""A cohort as arrays, with a row a scan."""

from dataclasses import dataclass, field

import numpy as np

from atrophia.methods.covariates import Covariates
from atrophia.methods.declaration import Features
from atrophia.methods.lazy import take_rows


@dataclass(frozen=True)
class Dataset:
    """A person's rows are in the order of their visits."""

    people: np.ndarray
    labels: np.ndarray  # 0 is the healthiest class
    n_classes: int
    features: Features = field(default_factory=dict)
    covariates: Covariates = field(default_factory=dict)
    #: People who shaped a reference. They are always in training and never scored.
    reference_people: tuple[str, ...] = ()

    @property
    def first_visits(self) -> np.ndarray:
        """The row that stands for each person."""
        return np.sort(np.unique(self.people, return_index=True)[1])

    @property
    def scorable(self) -> np.ndarray:
        """The first visits of everyone who may be scored."""
        first = self.first_visits
        return first[~np.isin(self.people[first], self.reference_people)]

    def take(self, rows: np.ndarray) -> "Dataset":
        return Dataset(
            self.people[rows],
            self.labels[rows],
            self.n_classes,
            take_rows(self.features, rows),
            {name: values[rows] for name, values in self.covariates.items()},
            self.reference_people,
        )
