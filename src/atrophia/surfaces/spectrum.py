"""A surface's low spatial frequencies."""

import numpy as np
from lapy import Solver, TriaMesh


def low_frequencies(
    points: np.ndarray, faces: np.ndarray, count: int
) -> tuple[np.ndarray, np.ndarray]:
    """The first Laplace–Beltrami eigenfunctions, [vertices, count], and each vertex's weight.

    The weights add up to 1 and the functions are orthonormal under them, so the first coefficient
    of a map is its mean. A vertex that is in no face has weight 0.
    """
    used, own_faces = np.unique(faces, return_inverse=True)
    solver = Solver(TriaMesh(points[used].astype(float), own_faces.reshape(-1, 3)), lump=True)
    _, vectors = solver.eigs(count, v0=np.random.default_rng(0).standard_normal(len(used)))
    areas = solver.mass.diagonal()
    functions, weights = (
        np.zeros((len(points), count), np.float32),
        np.zeros(len(points), np.float32),
    )
    functions[used] = vectors * np.sign(vectors[0]) * np.sqrt(areas.sum())
    weights[used] = areas / areas.sum()
    return functions, weights
