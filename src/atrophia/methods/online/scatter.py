"""A scatter matrix S, stored in whichever of two forms is cheaper.

A square array is S itself. An array R with fewer rows than columns stands for RᵀR. Its rows are
principal axes and not people, so it tells no more about anyone than S does. With it, time and
memory grow only in proportion to the columns of a table that is wider than it is long.
"""

import numpy as np
import scipy


def empty(width: int) -> np.ndarray:
    return np.zeros((0, width))


def dense(scatter: np.ndarray) -> np.ndarray:
    """S itself."""
    return scatter if _is_dense(scatter) else scatter.T @ scatter


def diagonal(scatter: np.ndarray) -> np.ndarray:
    return scatter.diagonal().clip(0) if _is_dense(scatter) else (scatter**2).sum(axis=0)


def projected(scatter: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """ASAᵀ, for axes in the rows of A."""
    product = scatter @ axes.T
    return (axes if _is_dense(scatter) else product.T) @ product


def of_columns(scatter: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """The scatter of some columns alone."""
    if _is_dense(scatter):
        return scatter[np.ix_(columns, columns)]
    root = scatter[:, columns]
    return root if len(root) < len(columns) else root.T @ root


def with_rows(scatter: np.ndarray, rows: np.ndarray, sign: int) -> np.ndarray:
    """S + rowsᵀrows, or S less that if `sign` is −1."""
    if 2 * (len(scatter) + len(rows)) > scatter.shape[1]:
        return dense(scatter) + (sign * rows.T) @ rows
    stacked = np.vstack([scatter, rows])
    if not stacked.any():
        return empty(scatter.shape[1])
    # On one scale, or a column in small units would be dropped as another's rounding error.
    norms = np.linalg.norm(stacked, axis=0)
    basis, triangle = scipy.linalg.qr((stacked / np.where(norms > 0, norms, 1)).T, mode="economic")
    signs = np.repeat([1, sign], [len(scatter), len(rows)])
    powers, vectors = np.linalg.eigh(triangle * signs @ triangle.T)
    kept = powers > 1e-14 * len(norms)
    return (vectors[:, kept] * np.sqrt(powers[kept])).T @ basis.T * norms


def principal_axes(
    scatter: np.ndarray, rows: np.ndarray, scale: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The largest eigenvalues of S + rowsᵀrows with its columns over `scale`, and their vectors.

    Those beyond its rank are left out.
    """
    if _is_dense(scatter):
        matrix = scatter + rows.T @ rows
        matrix /= scale
        matrix /= scale[:, None]
    else:
        root = np.vstack([scatter, rows]) / scale
        matrix = root @ root.T
    if 4 * count < len(matrix):
        subset = [len(matrix) - count, len(matrix) - 1]
        powers, vectors = scipy.linalg.eigh(
            matrix, subset_by_index=subset, overwrite_a=True, check_finite=False
        )
    else:
        powers, vectors = np.linalg.eigh(matrix)
    count = min(count, int(np.count_nonzero(powers > 1e-10 * max(powers[-1], 1e-12))))
    powers, vectors = powers[::-1][:count], vectors[:, ::-1][:, :count]
    return powers, vectors if _is_dense(scatter) else root.T @ vectors / np.sqrt(powers)


def _is_dense(scatter: np.ndarray) -> bool:
    return len(scatter) == scatter.shape[1]
