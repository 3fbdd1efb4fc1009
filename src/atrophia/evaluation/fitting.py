"""Fitting methods on training people. Folds and saved models both come through here."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version

import numpy as np

from atrophia.evaluation.dataset import Dataset
from atrophia.evaluation.splits import inner_splits
from atrophia.imaging.threads import one_blas_thread
from atrophia.io.arrays import Arrays, arrays_digest, nest
from atrophia.measures.store import Store
from atrophia.methods.calibration import fit_sharpness
from atrophia.methods.classifier import Classifier
from atrophia.methods.covariates import adjust, fit_adjustment
from atrophia.methods.declaration import Method, Sample, Training


@dataclass(frozen=True)
class Fitter:
    """Fits methods on some rows of a cohort, and keeps the slow ones' fits in `store`."""

    methods: Sequence[Method]
    data: Dataset
    seed: int
    store: Store | None = None
    #: Stands for each block's content.
    digests: Mapping[str, str] = field(default_factory=dict)

    @classmethod
    def stored(cls, methods: Sequence[Method], data: Dataset, seed: int, store: Store) -> "Fitter":
        names = {block.name for method in methods if method.slow for block in method.blocks}
        digests = {name: arrays_digest({name: data.features[name]}) for name in names}
        return cls(methods, data, seed, Store(store.folders), digests)

    def fit(self, rows: np.ndarray) -> list[Classifier]:
        """Search, fit and calibrate each method, on the same inner splits of these rows."""
        data = self.data.take(rows)
        prepared = cache(partial(_prepare, data, self.seed))
        classifiers = []
        for method in self.methods:
            fit = partial(_fit, method, prepared)
            if self.store and method.slow:
                arrays = self.store.fetch("fits", self._key(method, rows, data), fit)
            else:
                arrays = fit()
            classifiers.append(Classifier.from_arrays(method, arrays))
        return classifiers

    def _key(self, method: Method, rows: np.ndarray, data: Dataset) -> str:
        identity = [method.name, method.version, version("atrophia"), self.seed]
        identity += [self.digests[block.name] for block in method.blocks]
        people = {
            "rows": rows,
            "people": data.people,
            "labels": data.labels,
            "scorable": data.scorable,
        }
        return arrays_digest(
            nest(people=people, covariates=data.covariates) | {"identity": np.array(repr(identity))}
        )


def _prepare(data: Dataset, seed: int) -> tuple[Training, Arrays]:
    inner = []
    for split in inner_splits(data, seed):
        fitted = data.take(split.train)
        adjustment = _fit_on_controls(fitted)
        inner.append((_sample(fitted, adjustment), _sample(data.take(split.test), adjustment)))
    adjustment = _fit_on_controls(data)
    return Training(_sample(data, adjustment), inner, data.n_classes, seed), adjustment


@one_blas_thread  # so that sums are rounded alike however many jobs run
def _fit(method: Method, prepared: Callable[[], tuple[Training, Arrays]]) -> Arrays:
    training, adjustment = prepared()
    fit = method.fit(training)
    sharpness, _ = fit_sharpness(fit.inner_scores, training.held_out_labels)
    unused = {f"slopes/{name}" for name in training.sample.features}
    unused -= {f"slopes/{block.name}" for block in method.blocks}
    own = {name: array for name, array in adjustment.items() if name not in unused}
    return Classifier(method, fit.state, own, sharpness, fit.chosen).to_arrays()


def _fit_on_controls(data: Dataset) -> Arrays:
    controls = data.take(np.flatnonzero(data.labels == 0))
    return fit_adjustment(controls.features, controls.covariates)


def _sample(data: Dataset, adjustment: Arrays) -> Sample:
    return Sample(adjust(adjustment, data.features, data.covariates), data.labels)
