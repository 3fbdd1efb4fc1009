"""Least squares of many features on a few covariates."""

import numpy as np


def fit_slopes(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    """[covariates, features]. Each feature is fitted on the people who have it."""
    missing = np.isnan(values)
    if not missing.any():
        return _slopes(values, design)
    slopes = np.zeros((design.shape[1], values.shape[1]), values.dtype)
    patterns: dict[bytes, list[int]] = {}
    for column, pattern in enumerate(np.packbits(missing.T, axis=1)):
        patterns.setdefault(pattern.tobytes(), []).append(column)
    for columns in patterns.values():
        rows = ~missing[:, columns[0]]
        if rows.sum() > 2 * design.shape[1]:
            slopes[:, columns] = _slopes(values[np.ix_(rows, columns)], design[rows])
    return slopes


def _slopes(values: np.ndarray, design: np.ndarray) -> np.ndarray:
    spread = np.where(np.ptp(design, axis=0) > 0, design.std(axis=0), np.inf)
    solver = np.linalg.pinv((design - design.mean(axis=0)) / spread, rcond=1e-8) / spread[:, None]
    return solver.astype(values.dtype) @ (values - values.mean(axis=0))
