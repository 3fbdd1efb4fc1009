"""Removing what age, sex and the like do to healthy brains.

The slopes come from controls alone (Dukart et al., 2011): fitted on patients too, they would take
part of the disease with them.
"""

from collections.abc import Mapping

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.methods.declaration import Features
from atrophia.methods.lazy import LazyFeatures

#: A column a covariate, by its name: floats, or strings for categories.
Covariates = Mapping[str, np.ndarray]


def fit_adjustment(features: Features, covariates: Covariates) -> Arrays:
    """Least-squares slopes of every feature on the covariates. Give it the controls' rows."""
    if not covariates:
        return {}
    state = {
        f"levels/{index}": np.unique(column)
        for index, column in enumerate(covariates.values())
        if column.dtype.kind == "U"
    }
    design = _design(state, covariates)
    state["centre"] = design.mean(axis=0)
    spread = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
    solver = np.linalg.pinv((design - state["centre"]) / spread, rcond=1e-8) / spread[:, None]
    for name, values in features.items():
        state[f"slopes/{name}"] = solver.astype(values.dtype) @ (values - values.mean(axis=0))
    return state


def adjust(state: Arrays, features: Features, covariates: Covariates) -> Features:
    """The features as they would be at the controls' mean covariates.

    A category that no control had is taken as their average.
    """
    if not covariates:
        return features
    design = _design(state, covariates)
    centred = np.where(np.isnan(design), 0, design - state["centre"])

    def adjusted(name: str) -> np.ndarray:
        values = features[name]
        return values - centred.astype(values.dtype) @ state[f"slopes/{name}"]

    return LazyFeatures(features, adjusted)


def _design(state: Arrays, covariates: Covariates) -> np.ndarray:
    columns = []
    for index, column in enumerate(covariates.values()):
        if f"levels/{index}" in state:
            matches = column[:, None] == state[f"levels/{index}"]
            columns.append(np.where(matches.any(axis=1, keepdims=True), matches, np.nan))
        else:
            columns.append(column)
    return np.column_stack(columns)
