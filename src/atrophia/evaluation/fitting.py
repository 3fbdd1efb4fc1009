"""Fitting methods on training people. Folds and saved models both come through here."""

from collections.abc import Sequence

import numpy as np
from threadpoolctl import threadpool_limits

from atrophia.evaluation.dataset import Dataset
from atrophia.evaluation.splits import inner_splits
from atrophia.io.arrays import Arrays
from atrophia.methods.calibration import fit_sharpness
from atrophia.methods.classifier import Classifier
from atrophia.methods.covariates import adjust, fit_adjustment
from atrophia.methods.declaration import Method, Sample, Training


def fit_classifiers(methods: Sequence[Method], data: Dataset, seed: int) -> list[Classifier]:
    """Search, fit and calibrate each method, on the same inner splits of `data`."""
    # One thread, so that sums are rounded alike however many jobs run.
    with threadpool_limits(1, user_api="blas"):
        inner = []
        for split in inner_splits(data, seed):
            fitted = data.take(split.train)
            adjustment = _fit_on_controls(fitted)
            inner.append((_sample(fitted, adjustment), _sample(data.take(split.test), adjustment)))
        adjustment = _fit_on_controls(data)
        training = Training(_sample(data, adjustment), inner, data.n_classes, seed)
        classifiers = []
        for method in methods:
            fit = method.fit(training)
            sharpness, _ = fit_sharpness(fit.inner_scores, training.held_out_labels)
            unused = {f"slopes/{name}" for name in data.features}
            unused -= {f"slopes/{block.name}" for block in method.blocks}
            own = {name: array for name, array in adjustment.items() if name not in unused}
            classifiers.append(Classifier(method, fit.state, own, sharpness, fit.chosen))
    return classifiers


def _fit_on_controls(data: Dataset) -> Arrays:
    controls = data.take(np.flatnonzero(data.labels == 0))
    return fit_adjustment(controls.features, controls.covariates)


def _sample(data: Dataset, adjustment: Arrays) -> Sample:
    return Sample(adjust(adjustment, data.features, data.covariates), data.labels)
