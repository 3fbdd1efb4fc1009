"""Sparse group least squares with few people and few groups, by Newton's method on its dual.

    min_w  ‖y − Xw‖² / 2N  +  λ₁‖w‖₁  +  λ₂ Σ_g a_g ‖w_g‖₂

Write S for soft thresholding at λ₁. The dual has only N unknowns θ (the residual over N) and one
constraint a group, ‖S(X_gᵀθ)‖ ≤ λ₂a_g. With multipliers t ≥ 0, the solution is
w_g = t_g S(X_gᵀθ). For fixed t, θ minimises a piecewise quadratic whose Hessian is N × N, which
takes a few Newton steps; Newton steps on t then meet the constraints. Neighbours on a grid of
penalties share their starting point and most of that Hessian.
"""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.linalg.lapack import dposv, dpotrs

TOLERANCE = 1e-7  # the duality gap, as a share of the objective
_MOST_STEPS = 200
_WATCHED = 0.7  # of λ₁: features that correlate less are left out until a check finds them
_SMALL_GROUP = 2000  # features; so few are cheaper to watch than to choose among


@dataclass(frozen=True)
class Solution:
    weights: np.ndarray
    gap: float
    #: The objective after each Newton step on θ, if it was asked for.
    history: list[float]


class _Group:
    """A group's features as rows, the few being watched, and the Gram matrix of the active ones."""

    def __init__(self, rows: np.ndarray) -> None:
        self.rows = rows
        self.active = np.zeros(len(rows), bool)
        self.gram = np.zeros((rows.shape[1],) * 2)
        self.watched = np.arange(len(rows) if len(rows) <= _SMALL_GROUP else 0)
        self.watched_rows = rows[self.watched]

    def watch(self, wanted: np.ndarray) -> None:
        if len(self.rows) > _SMALL_GROUP:
            wanted = wanted | self.active | (2 * np.count_nonzero(wanted) > len(wanted))
            self.watched = np.flatnonzero(wanted)
            self.watched_rows = self.rows if wanted.all() else self.rows[self.watched]

    def activate(self, active: np.ndarray) -> None:
        """Bring the Gram matrix up to date with a mask over the watched features."""
        changed = np.flatnonzero(active != self.active[self.watched])
        if len(changed) > np.count_nonzero(active):
            rows = self.watched_rows[active]
            self.gram = rows.T @ rows
        elif changed.size:
            rows = self.watched_rows[changed]
            self.gram += (rows.T * np.where(active[changed], 1.0, -1.0)) @ rows
        self.active[self.watched] = active


class _Problem:
    def __init__(self, groups: list[_Group], y: np.ndarray, record: bool) -> None:
        self.groups, self.y, self.record = groups, y, record
        self.theta, self.t = y / len(y), np.zeros(len(groups))
        self.lambda1, self.radii = 0.0, np.ones(len(groups))
        self.history: list[float] = []

    def solve(self, lambda1: float, radii: np.ndarray, tolerance: float) -> tuple[list, float]:
        """Each group's weights, and the gap. Starts from the last solution."""
        self.lambda1, self.radii, self.history = lambda1, radii, []
        for _ in range(_MOST_STEPS):
            self._meet_constraints(tolerance)
            everyone = [group.rows @ self.theta for group in self.groups]
            shrunk = [_shrink(z, lambda1) for z in everyone]
            missed = False
            for group, z, s, t, radius in zip(
                self.groups, everyone, shrunk, self.t, radii, strict=True
            ):
                unseen = np.count_nonzero(s) > np.count_nonzero(s[group.watched])
                if unseen and (t > 0 or s @ s > radius**2):
                    group.watch(np.abs(z) > _WATCHED * lambda1)
                    missed = True
            if not missed:
                break
        primal, gap = self._gap(
            shrunk, self._fitted([s[g.watched] for s, g in zip(shrunk, self.groups, strict=True)])
        )
        if gap > 10 * tolerance * primal:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"stopped with a duality gap of {gap:.2g}", ConvergenceWarning, stacklevel=2
            )
        return [t * s for t, s in zip(self.t, shrunk, strict=True)], gap

    def _meet_constraints(self, tolerance: float) -> None:
        """Maximise over t ≥ 0 the least value that the Lagrangian takes in θ."""
        value, shrunk, pulls, factor = self._minimise()
        for _ in range(_MOST_STEPS):
            primal, gap = self._gap(shrunk, pulls)
            if gap <= tolerance * primal:
                return
            norms = np.sqrt([s @ s for s in shrunk])
            start, step = self.t, self._step(norms, pulls @ dpotrs(factor, pulls.T)[0])
            for _ in range(30):
                self.t = np.maximum(start + step, 0)
                reached, shrunk, pulls, factor = self._minimise()
                if reached >= value - 1e-13 * abs(value):
                    break
                step = step / 3
            value = reached

    def _step(self, norms: np.ndarray, curvature: np.ndarray) -> np.ndarray:
        """Newton's step for 1/‖S‖ = 1/radius, which is nearly linear in t, kept within t ≥ 0."""
        slope = (norms**2 - self.radii**2) / 2
        curvature = curvature + np.diag(1e-10 * curvature.diagonal() + 1e-300)
        free = (norms > 0) & ((self.t > 0) | (slope > 0))
        for wish in (norms**2 * (norms / self.radii - 1), slope):
            moving = free.copy()
            for _ in norms:
                step = np.where(moving, 0, -self.t)
                rest = (wish - curvature @ step)[moving]
                step[moving] = np.linalg.solve(curvature[moving][:, moving], rest)
                below = self.t + step < 0
                if not below.any():
                    break
                moving &= ~below
            step = np.maximum(step, -self.t)
            if step @ slope > 0:
                return step
        return np.maximum(slope / curvature.diagonal(), -self.t)

    def _minimise(self) -> tuple[float, list[np.ndarray], np.ndarray, np.ndarray]:
        """Minimise the Lagrangian in θ: its value, each S and X_g S, and the Hessian's factor."""
        n, live = len(self.y), np.flatnonzero(self.t)
        z = {g: self.groups[g].watched_rows @ self.theta for g in live}
        shrunk = {g: _shrink(z[g], self.lambda1) for g in live}
        for _ in range(_MOST_STEPS):
            descent, hessian = self.y - n * self.theta, n * np.eye(n)
            for g in live:
                group = self.groups[g]
                group.activate(shrunk[g] != 0)
                descent -= self.t[g] * (shrunk[g] @ group.watched_rows)
                hessian += self.t[g] * group.gram
            factor, direction, _ = dposv(hessian.T, descent, overwrite_a=True)
            change = {g: self.groups[g].watched_rows @ direction for g in live}
            before = shrunk
            shrunk = {g: _shrink(z[g] + change[g], self.lambda1) for g in live}
            # A full step that crosses no kink has reached the minimum.
            settled = all(np.array_equal(np.sign(shrunk[g]), np.sign(before[g])) for g in live)
            length = 1.0 if settled else self._line_search(direction, z, change)
            self.theta = self.theta + length * direction
            z = {g: z[g] + length * change[g] for g in live}
            if length != 1:
                shrunk = {g: _shrink(z[g], self.lambda1) for g in live}
            if self.record and live.size:
                self.history.append(self._gap(*self._residuals(shrunk))[0])
            if settled or direction @ descent < 1e-24:
                break
        every, pulls = self._residuals(shrunk)
        penalty = self.t @ (np.array([s @ s for s in every]) - self.radii**2) / 2
        return self.theta @ (n / 2 * self.theta - self.y) + penalty, every, pulls, factor

    def _line_search(self, direction: np.ndarray, z: dict, change: dict) -> float:
        """Where the slope along `direction` vanishes. It is piecewise linear, and rises."""
        n = len(self.y)
        base, bend = direction @ (n * self.theta - self.y), n * (direction @ direction)
        length, low, high = 1.0, 0.0, np.inf
        for _ in range(50):
            slope, curvature = base + length * bend, bend
            for g in z:
                shrunk = _shrink(z[g] + length * change[g], self.lambda1)
                moving = change[g][shrunk != 0]
                slope += self.t[g] * (shrunk @ change[g])
                curvature += self.t[g] * (moving @ moving)
            low, high = (length, high) if slope < 0 else (low, length)
            guess = length - slope / curvature
            if abs(guess - length) < 0.02 * length:
                return guess
            length = guess if low < guess < high else (low + high) / 2
        return length

    def _residuals(self, known: dict) -> tuple[list[np.ndarray], np.ndarray]:
        shrunk = [
            known[g] if g in known else _shrink(group.watched_rows @ self.theta, self.lambda1)
            for g, group in enumerate(self.groups)
        ]
        return shrunk, self._fitted(shrunk)

    def _fitted(self, shrunk: list[np.ndarray]) -> np.ndarray:
        return np.array([s @ g.watched_rows for s, g in zip(shrunk, self.groups, strict=True)])

    def _gap(self, shrunk: list[np.ndarray], pulls: np.ndarray) -> tuple[float, float]:
        """The objective at w = t S, and its excess over the dual's at θ scaled to be feasible."""
        n, residual = len(self.y), self.y - self.t @ pulls
        norms = np.sqrt([s @ s for s in shrunk])
        sums = np.array([np.abs(s).sum() for s in shrunk])
        primal = residual @ residual / (2 * n) + self.t @ (self.lambda1 * sums + self.radii * norms)
        theta = self.theta / max(1, (norms / self.radii).max())
        return primal, primal - theta @ (self.y - n / 2 * theta)


def solve_grid(
    X: np.ndarray,
    y: np.ndarray,
    groups: Sequence[np.ndarray],
    group_weights: Sequence[float],
    lambda1s: Sequence[float],
    lambda2s: Sequence[float],
    tolerance: float = TOLERANCE,
    record: bool = False,
) -> Iterator[Solution]:
    """The solution for each λ₁ and, within that, each λ₂; quickest if both descend.

    X is [N, D]. `groups` holds each group's columns; other columns get no weight. λ₂ and the
    `group_weights` are positive.
    """
    problem = _Problem([_Group(np.ascontiguousarray(X.T[g], float)) for g in groups], y, record)
    row_start = problem.theta, problem.t
    for lambda1 in lambda1s:
        problem.theta, problem.t = row_start
        for index, lambda2 in enumerate(lambda2s):
            parts, gap = problem.solve(lambda1, lambda2 * np.asarray(group_weights), tolerance)
            if index == 0:
                row_start = problem.theta, problem.t
            weights = np.zeros(X.shape[1])
            for columns, part in zip(groups, parts, strict=True):
                weights[columns] = part
            yield Solution(weights, gap, problem.history)


def _shrink(z: np.ndarray, threshold: float) -> np.ndarray:
    return z - np.minimum(np.maximum(z, -threshold), threshold)
