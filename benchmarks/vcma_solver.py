"""The whole grid of view-centralized selections beside skglm's sparse group lasso.

The data are simulated: 200 people, 10 views of 1,500 correlated features. skglm is timed on a
sample, with warm starts along it: two values of λ₁ by all eleven of λ₂, for the first view.
"""

from harness import Targets, start, timed

start(__doc__, threads=1, data=False)

import numpy as np
from skglm.datafits import QuadraticGroup
from skglm.penalties import WeightedL1GroupL2
from skglm.solvers import GroupBCD
from skglm.utils.data import grp_converter

from atrophia.methods.vcma.selection import LAMBDAS, centred_on, lambda_grid

PEOPLE, VIEWS, FEATURES = 200, 10, 1500
WEIGHTS = np.array([0.1, 0.9])
random = np.random.default_rng(1)
y = np.resize([1.0, -1.0], PEOPLE)
factors = random.normal(size=(PEOPLE, 80)) + np.outer(y, np.arange(80) < 3)
X = factors @ (
    random.normal(size=(80, VIEWS * FEATURES)) * (random.random((80, VIEWS * FEATURES)) < 0.1)
)
X += 2 * random.normal(size=X.shape)
X = np.asfortranarray((X - X.mean(axis=0)) / X.std(axis=0))
views, grid = np.arange(X.shape[1]) // FEATURES, lambda_grid(LAMBDAS, LAMBDAS)


def objective(w, lambda1, lambda2):
    norms = [np.linalg.norm(part) for part in np.split(w, [FEATURES])]
    return np.mean((y - X @ w) ** 2) / 2 + lambda1 * np.abs(w).sum() + lambda2 * WEIGHTS @ norms


def ours():
    """Solves every view, and keeps the first one's solutions."""
    for view in reversed(range(VIEWS)):
        solutions = [each.weights for each in centred_on(views == view, X, y, grid, WEIGHTS[0])]
    return solutions


def skglm(w, lambda1, lambda2):
    indices, pointers = grp_converter([FEATURES, X.shape[1] - FEATURES], X.shape[1])
    penalty = WeightedL1GroupL2(1.0, lambda2 * WEIGHTS, np.full(len(w), lambda1), pointers, indices)
    solver = GroupBCD(ws_strategy="fixpoint", tol=1e-7, max_iter=20, max_epochs=1000)
    return solver.solve(X, y, QuadraticGroup(pointers, indices), penalty, w.copy(), X @ w)[0]


solutions, seconds = timed(ours)
skglm(np.zeros(X.shape[1]), 1.0, 1.0)  # compiles
times, excess = [], []
for row in (2, 5):
    for index in range(11 * row, 11 * row + 11):
        # From the exact solution of the neighbouring problem: the best warm start there is.
        before = solutions[index - 11 if index % 11 == 0 else index - 1]
        w, taken = timed(skglm, before, **grid[index])
        times.append(taken)
        excess.append(objective(solutions[index], **grid[index]) / objective(w, **grid[index]) - 1)
print(f"atrophia: {seconds:.1f} s for {VIEWS * len(grid)}; skglm: {np.mean(times):.2f} s each")
print(f"our objective over skglm's, less 1: {min(excess):.1e} to {max(excess):.1e}")
targets = Targets()
targets.at_least("times skglm", np.mean(times) * VIEWS * len(grid) / seconds, 20)
targets.at_most("our excess objective", max(excess), 1e-6)
targets.finish()
