"""Least squares in which outliers, such as vessels, muscles and new lesions, count little."""

import numpy as np

_CAUCHY_MEDIANS = 3.5  # 2.4 standard deviations, which is 95% efficient under normal noise
_SAMPLE = 50_000


def cauchy_weights(residual: np.ndarray) -> np.ndarray:
    sample = residual[:: len(residual) // _SAMPLE + 1]
    usual = np.median(np.abs(sample)) if sample.size else 0
    return 1 / (1 + (residual / np.float32(_CAUCHY_MEDIANS * usual + 1e-9)) ** 2)


def robust_fit(rows: np.ndarray, values: np.ndarray, fits: int, ridge: float = 0) -> np.ndarray:
    """The weights of `rows` [k, n] whose sum is nearest to `values`, after this many `fits`."""
    penalty = ridge * np.eye(len(rows))

    def fit(weighted: np.ndarray) -> np.ndarray:
        return np.linalg.lstsq(weighted @ rows.T + penalty, weighted @ values, rcond=1e-10)[0]

    solution = fit(rows)
    for _ in range(fits - 1):
        solution = fit(rows * cauchy_weights(values - solution.astype(rows.dtype) @ rows))
    return solution
