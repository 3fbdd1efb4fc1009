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
from itertools import product

import numpy as np
from numba import njit
from scipy.linalg.lapack import dgesv, dposv, dpotrs

TOLERANCE = 1e-7  # the duality gap, as a share of the objective
_MOST_SLACK = 1e-4  # of a constraint. The gap hardly feels a group whose weights are tiny.
_MOST_STEPS = 200
_WATCHED = 0.8  # of λ₁: features that correlate less are left out until a check finds them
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
        self.rows, self.large = rows, len(rows) > _SMALL_GROUP
        self.gram = np.zeros((rows.shape[1],) * 2)
        self.watched = np.arange(0 if self.large else len(rows))
        self.watched_rows = rows[self.watched]
        #: For each watched feature: whether `gram` holds it, and its product with θ.
        self.active, self.z = np.zeros(len(self.watched), bool), np.zeros(len(self.watched))

    def watch(self, z: np.ndarray, least: float) -> None:
        """Those whose product with θ exceeds `least`, and those in the Gram matrix."""
        wanted, active = np.abs(z) > least, self.watched[self.active]
        wanted[active] = True
        self.watched = np.flatnonzero(wanted)
        self.watched_rows, self.z = self.rows.take(self.watched, axis=0), z[self.watched]
        self.active = np.zeros(len(self.watched), bool)
        self.active[self.watched.searchsorted(active)] = True

    def activate(self, threshold: float) -> None:
        """Bring the Gram matrix up to date with the features that pass the threshold."""
        active = np.abs(self.z) > threshold
        (changed,) = (active != self.active).nonzero()
        if len(changed) > np.count_nonzero(active):
            rows = self.watched_rows[active]
            self.gram = rows.T @ rows
        elif changed.size:
            rows = self.watched_rows.take(changed, axis=0)
            self.gram += (rows.T * np.where(active[changed], 1.0, -1.0)) @ rows
        self.active = active


class _Problem:
    def __init__(self, groups: list[_Group], y: np.ndarray, record: bool) -> None:
        self.groups, self.y, self.record = groups, y, record
        self.theta, self.t = y / len(y), np.zeros(len(groups))
        self.lambda1, self.radii = 0.0, np.ones(len(groups))
        #: For each group at θ: X_g S, ‖S‖² and ‖S‖₁.
        self.pulls = np.zeros((len(groups), len(y)))
        self.squares, self.sums = np.zeros((2, len(groups)))
        self.ridge = len(y) * np.eye(len(y))
        self.history: list[float] = []

    def solve(self, lambda1: float, radii: np.ndarray, tolerance: float) -> tuple[list, float]:
        """Each group's weights, and the gap. Starts from `theta` and `t`."""
        self.lambda1, self.radii, self.history = lambda1, radii, []
        for group in self.groups:
            group.z = group.watched_rows @ self.theta
        for _ in range(_MOST_STEPS):
            self._meet_constraints(tolerance)
            shrunk, missed = [], False
            for group, t, radius in zip(self.groups, self.t, radii, strict=True):
                z = group.rows @ self.theta if group.large else group.z
                shrunk.append(s := z - z.clip(-lambda1, lambda1))
                if group.large and (t > 0 or s @ s > radius**2):
                    passed = np.count_nonzero(np.abs(z) > lambda1)
                    missed |= bool(passed > np.count_nonzero(s[group.watched]))
                    group.watch(z, _WATCHED * lambda1)
            if not missed:
                break
        primal, gap = self._gap()
        if gap > 10 * tolerance * primal:
            from sklearn.exceptions import ConvergenceWarning

            warnings.warn(
                f"stopped with a duality gap of {gap:.2g}", ConvergenceWarning, stacklevel=2
            )
        return [t * s for t, s in zip(self.t, shrunk, strict=True)], gap

    def _meet_constraints(self, tolerance: float) -> None:
        """Maximise over t ≥ 0 the least value that the Lagrangian takes in θ."""
        self._threshold()
        value, factor = self._minimise()
        for _ in range(_MOST_STEPS):
            primal, gap = self._gap()
            slack = self.squares / self.radii**2 - 1
            met = np.abs(slack[(self.t > 0) | (slack > 0)]).max(initial=0) < _MOST_SLACK
            if met and gap <= tolerance * primal:
                return
            start, step = self.t, self._step(self.pulls @ dpotrs(factor, self.pulls.T)[0])
            for _ in range(30):
                self.t = np.maximum(start + step, 0)
                reached, factor = self._minimise()
                if reached >= value - 1e-13 * abs(value):
                    break
                step = step / 3
            value = reached

    def _step(self, curvature: np.ndarray) -> np.ndarray:
        """Newton's step for 1/‖S‖ = 1/radius, which is nearly linear in t, kept within t ≥ 0."""
        slope = (self.squares - self.radii**2) / 2
        curvature.flat[:: len(slope) + 1] += 1e-10 * curvature.diagonal() + 1e-300
        free = (self.squares > 0) & ((self.t > 0) | (slope > 0))
        for wish in (self.squares * (np.sqrt(self.squares) / self.radii - 1), slope):
            (moving,), step = free.nonzero(), -self.t
            while moving.size:
                step = -self.t
                step[moving] = 0
                rest = (wish - curvature @ step)[moving]
                step[moving] = dgesv(curvature.take(moving, 0).take(moving, 1), rest)[2]
                within = moving[(self.t + step)[moving] >= 0]
                if len(within) == len(moving):
                    break
                moving = within
            step = np.maximum(step, -self.t)
            if step @ slope > 0:
                return step
        return np.maximum(slope / curvature.diagonal(), -self.t)

    def _minimise(self) -> tuple[float, np.ndarray]:
        """Minimise the Lagrangian in θ: its value, and the Hessian's factor."""
        n = len(self.y)
        live = [(group, t) for group, t in zip(self.groups, self.t.tolist(), strict=True) if t]
        for _ in range(_MOST_STEPS):
            descent, hessian = self.y - n * self.theta - self.t @ self.pulls, self.ridge.copy()
            for group, t in live:
                group.activate(self.lambda1)
                hessian += t * group.gram
            factor, direction, _ = dposv(hessian.T, descent, overwrite_a=True)
            changes = {group: group.watched_rows @ direction for group in self.groups}
            length, settled = self._line_search(direction, live, changes)
            self.theta = self.theta + length * direction
            for group, change in changes.items():
                group.z += length * change
            self._threshold()
            if self.record and live:
                self.history.append(self._gap()[0])
            if settled or direction @ descent < 1e-24:
                break
        penalty = self.t @ (self.squares - self.radii**2) / 2
        return self.theta @ (n / 2 * self.theta - self.y) + penalty, factor

    def _line_search(
        self, direction: np.ndarray, live: list[tuple[_Group, float]], changes: dict
    ) -> tuple[float, bool]:
        """Where the slope along `direction` vanishes. It is piecewise linear, and rises.

        Also whether the full step crosses no kink, and so has reached the minimum.
        """
        n = len(self.y)
        base, bend = direction @ (n * self.theta - self.y), n * (direction @ direction)
        length, low, high = 1.0, 0.0, np.inf
        for attempt in range(50):
            slope, curvature, kinks = base + length * bend, bend, 0
            for group, t in live:
                first, second, crossed = _derivatives(group.z, changes[group], length, self.lambda1)
                slope, curvature, kinks = slope + t * first, curvature + t * second, kinks + crossed
            if not (attempt or kinks):
                return length, True
            low, high = (length, high) if slope < 0 else (low, length)
            guess = length - slope / curvature
            if abs(guess - length) < 0.02 * length:
                return guess, False
            length = guess if low < guess < high else (low + high) / 2
        return length, False

    def _threshold(self) -> None:
        for g, group in enumerate(self.groups):
            self.squares[g], self.sums[g] = _pull(
                group.watched_rows, group.z, self.lambda1, self.pulls[g]
            )

    def _gap(self) -> tuple[float, float]:
        """The objective at w = t S, and its excess over the dual's at θ scaled to be feasible."""
        n, residual, norms = len(self.y), self.y - self.t @ self.pulls, np.sqrt(self.squares)
        penalty = self.t @ (self.lambda1 * self.sums + self.radii * norms)
        primal = residual @ residual / (2 * n) + penalty
        theta = self.theta / max(1, *(norms / self.radii).tolist())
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
    """The solution for each λ₁ and, within that, each λ₂; quickest if both descend by one factor.

    X is [N, D]. `groups` holds each group's columns; other columns get no weight. The penalties and
    the `group_weights` are positive.
    """
    problem = _Problem([_Group(np.ascontiguousarray(X.T[g], float)) for g in groups], y, record)
    pairs, solutions = list(product(lambda1s, lambda2s)), {}
    # Penalties in one ratio select nearly the same features, with θ in proportion to them.
    diagonals: dict[float, list[tuple[float, float]]] = {}
    for pair in pairs:
        diagonals.setdefault(pair[0] / pair[1], []).append(pair)
    start = problem.theta, problem.t
    for _, diagonal in sorted(diagonals.items()):
        problem.theta, problem.t = start
        for index, (lambda1, lambda2) in enumerate(diagonal):
            factor = lambda1 / problem.lambda1 if index else 1
            problem.theta, problem.t = problem.theta * factor, problem.t / factor
            parts, gap = problem.solve(lambda1, lambda2 * np.asarray(group_weights), tolerance)
            if index == 0:
                start = problem.theta, problem.t
            weights = np.zeros(X.shape[1])
            for columns, part in zip(groups, parts, strict=True):
                weights[columns] = part
            solutions[lambda1, lambda2] = Solution(weights, gap, problem.history)
    return (solutions[pair] for pair in pairs)


@njit(cache=True, fastmath=True)
def _pull(rows: np.ndarray, z: np.ndarray, limit: float, out: np.ndarray) -> tuple[float, float]:
    """With S as z soft-thresholded at `limit`: S @ rows into `out`; ‖S‖² and ‖S‖₁."""
    squares, total = 0.0, 0.0
    for j in range(len(out)):
        out[j] = 0
    for i in range(len(z)):
        if abs(z[i]) > limit:
            shrunk = z[i] - limit if z[i] > 0 else z[i] + limit
            squares += shrunk * shrunk
            total += abs(shrunk)
            for j in range(len(out)):
                out[j] += shrunk * rows[i, j]
    return squares, total


@njit(cache=True, fastmath=True)
def _derivatives(
    z: np.ndarray, change: np.ndarray, length: float, limit: float
) -> tuple[float, float, int]:
    """Of ‖S(z + length × change)‖² / 2 in `length`; and how many entries cross a kink."""
    first, second, kinks = 0.0, 0.0, 0
    for i in range(len(z)):
        new = z[i] + length * change[i]
        first += (new - min(max(new, -limit), limit)) * change[i]
        second += (abs(new) > limit) * change[i] * change[i]
        kinks += ((new > limit) != (z[i] > limit)) | ((new < -limit) != (z[i] < -limit))
    return first, second, kinks
