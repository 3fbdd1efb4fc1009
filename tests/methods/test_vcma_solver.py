import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atrophia.methods.vcma import solver
from atrophia.methods.vcma.selection import LAMBDAS
from atrophia.methods.vcma.solver import solve_grid

pytestmark = pytest.mark.filterwarnings("error")


def problem(seed, people, columns):
    random = np.random.default_rng(seed)
    y = np.resize([1.0, -1.0], people)
    X = random.normal(size=(people, columns)) + random.normal(size=(people, 1)) * random.random(
        columns
    )
    X[:, ::7] += 0.7 * y[:, None]
    X[:, 1] = X[:, 0]
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    X[:, 2] = 0
    return X, y - y.mean(), np.split(np.arange(columns), [max(1, columns // 4)])


def objective(X, y, groups, radii, lambda1, w):
    norms = [np.linalg.norm(w[group]) for group in groups]
    return np.mean((y - X @ w) ** 2) / 2 + lambda1 * np.abs(w).sum() + np.dot(radii, norms)


def soft(z, threshold):
    return np.sign(z) * np.maximum(np.abs(z) - threshold, 0)


def fista(X, y, groups, radii, lambda1):
    """The paper's algorithm, run for long."""
    step = len(y) / np.linalg.norm(X, 2) ** 2
    w = ahead = np.zeros(X.shape[1])
    beta = 1
    for _ in range(6000):
        new = soft(ahead + step * X.T @ (y - X @ ahead) / len(y), step * lambda1)
        for group, radius in zip(groups, radii, strict=True):
            new[group] *= max(0, 1 - step * radius / max(np.linalg.norm(new[group]), 1e-300))
        beta, before = (1 + np.sqrt(1 + 4 * beta**2)) / 2, beta
        ahead, w = new + (before - 1) / beta * (new - w), new
    return w


@pytest.mark.parametrize("seed", range(8))
def test_the_objective_matches_the_papers_algorithm(seed):
    X, y, groups = problem(seed, 30, 80)
    lambda1, lambda2 = 2.0 ** -np.random.default_rng(seed).integers(1, 9, 2)
    (found,) = solve_grid(X, y, groups, [0.1, 0.9], [lambda1], [lambda2])
    radii = lambda2 * np.array([0.1, 0.9])
    ours, theirs = (
        objective(X, y, groups, radii, lambda1, w)
        for w in (found.weights, fista(X, y, groups, radii, lambda1))
    )
    assert ours == pytest.approx(theirs, rel=1e-6)


@given(
    st.integers(0, 999), st.integers(4, 40), st.integers(4, 300), st.sampled_from([0.1, 0.5, 0.9])
)
def test_the_optimality_conditions_hold_over_the_grid(monkeypatch, seed, people, columns, a):
    monkeypatch.setattr(solver, "_SMALL_GROUP", 40)  # so that working sets come into play
    X, y, groups = problem(seed, people, columns)
    solutions = solve_grid(X, y, groups, [a, 1 - a], LAMBDAS, LAMBDAS)
    for lambda1 in LAMBDAS:
        for lambda2 in LAMBDAS:
            w = next(solutions).weights
            pull = X.T @ (y - X @ w) / people
            for group, radius in zip(groups, lambda2 * np.array([a, 1 - a]), strict=True):
                shrunk, norm = soft(pull[group], lambda1), np.linalg.norm(w[group])
                if norm:
                    np.testing.assert_allclose(shrunk, radius * w[group] / norm, atol=1e-4 * radius)
                else:
                    assert np.linalg.norm(shrunk) <= radius * (1 + 1e-4)


def test_the_history_ends_at_the_objective():
    X, y, groups = problem(0, 30, 80)
    (found,) = solve_grid(X, y, groups, [0.1, 0.9], [0.05], [0.1], record=True)
    assert found.history[-1] == pytest.approx(
        objective(X, y, groups, [0.01, 0.09], 0.05, found.weights)
    )
