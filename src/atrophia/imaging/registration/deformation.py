"""A smooth, invertible map between two spaces."""

from dataclasses import dataclass

import numpy as np
from numba import njit, prange

from atrophia.imaging.lanes import LANES, full, if_greater, larger, load, smaller, store
from atrophia.imaging.sampling import Sampler, lattice, linear, scatter, transform, trilinear_lanes
from atrophia.volume import Grid, Volume, zoom

_INVERSE_TOLERANCE = 2e-3  # voxels of the field
_INVERSE_STEPS = 200


@dataclass(frozen=True, eq=False)
class Deformation:
    """x → after(p + field(p)), with p = before(x): from the fixed world to the moving one."""

    before: np.ndarray  # 4×4, to the field's voxels
    field: np.ndarray  # [3, z, y, x], in its own voxels; its edges extend outwards
    after: np.ndarray

    @property
    def affine(self) -> np.ndarray:
        return self.after @ self.before

    def on(self, grid: Grid) -> "Deformation":
        """The same map, its field resampled to a grid in the fixed space."""
        to_field = self.before @ grid.voxel_to_world
        shifts = transform(np.linalg.inv(to_field) * [1, 1, 1, 0], self.field)
        field = linear(shifts, lattice(grid.shape, to_field), extend=True)
        return Deformation(grid.world_to_voxel, field, self.after @ to_field)

    def positions(self, grid: Grid, world_to_voxel: np.ndarray) -> np.ndarray:
        """Where each voxel of a grid in the fixed space lands among the moving space's voxels."""
        points = lattice(grid.shape, self.before @ grid.voxel_to_world)
        points += linear(self.field, points, extend=True)
        return transform(world_to_voxel @ self.after, points)

    def at(self, points: np.ndarray) -> np.ndarray:
        """Where points [3, n] of the fixed world land in the moving one."""
        points = transform(self.before, points.astype(np.float32))
        return transform(self.after, points + linear(self.field, points, extend=True))

    def pull(self, volume: Volume, grid: Grid, sampler: Sampler = linear) -> Volume:
        """A volume in the moving space, seen on a grid in the fixed space."""
        points = self.positions(grid, volume.grid.world_to_voxel)
        return Volume(sampler(volume.data, points), grid.voxel_to_world)

    def jacobian(self, grid: Grid) -> np.ndarray:
        """The volume in the moving space of a unit volume at each voxel, affine part included."""
        out = np.empty(grid.shape, np.float32)
        _determinants(self.on(grid).field, out)
        out *= np.linalg.det(self.affine)
        return out

    def push(self, volume: Volume, grid: Grid) -> Volume:
        """Carry an amount per mm³ from the moving space to a grid in the fixed one.

        Each voxel's content is shared among the voxels around where it lands, so the total is kept
        however much the map stretches (RAVENS; Davatzikos et al., 2001).
        """
        voxels = np.nonzero(volume.data != 0)
        goal = transform(
            np.linalg.inv(self.after) @ volume.voxel_to_world, np.array(voxels, np.float32)
        )
        points = transform(np.linalg.inv(self.before @ grid.voxel_to_world), self._solve(goal))
        amounts = volume.data[voxels] * (volume.grid.voxel_mm3 / grid.voxel_mm3)
        return Volume(scatter(amounts, points, grid.shape), grid.voxel_to_world)

    def inverse(self) -> "Deformation":
        shape = np.array(self.field.shape[1:])
        margin = np.ceil(np.abs(self.field).max(axis=(1, 2, 3))).astype(int) * (shape > 1)
        goal = lattice(tuple(shape + 2 * margin), zoom(1, -margin))
        return Deformation(
            zoom(1, margin) @ np.linalg.inv(self.after),
            self._solve(goal.reshape(3, -1)).reshape(goal.shape) - goal,
            np.linalg.inv(self.before) @ zoom(1, -margin),
        )

    def _solve(self, goal: np.ndarray) -> np.ndarray:
        """The points p with p + field(p) = goal, by a fixed-point iteration, each damped apart."""
        field, count = np.ascontiguousarray(self.field, np.float32), goal.shape[1]
        if field.shape[3] == 1:  # the kernel reads pairs along a row
            field = field.repeat(2, axis=3)
        points = np.zeros((3, count + -count % LANES), np.float32)
        points[:, :count] = goal
        _invert(field, points)
        return points[:, :count]


@njit(cache=True)
def _invert(field: np.ndarray, points: np.ndarray) -> None:
    """In place, a vector of points at a time. A point that has settled gets a damping of 0."""
    count, dampings = points.shape[1], np.empty(LANES, np.float32)
    for i in range(0, count, LANES):
        goal = load(points, i), load(points, count + i), load(points, 2 * count + i)
        z, y, x = goal
        damping, previous = full(1.0), (full(0.0), full(0.0), full(0.0))
        for _ in range(_INVERSE_STEPS):
            a = z + trilinear_lanes(field, 0, z, y, x) - goal[0]
            b = y + trilinear_lanes(field, 1, z, y, x) - goal[1]
            c = x + trilinear_lanes(field, 2, z, y, x) - goal[2]
            agreement = a * previous[0] + b * previous[1] + c * previous[2]
            damping = if_greater(0.0, agreement, damping * 0.6, smaller(damping * 1.2, 4.0))
            z = z - smaller(larger(damping * a, -1.0), 1.0)
            y = y - smaller(larger(damping * b, -1.0), 1.0)
            x = x - smaller(larger(damping * c, -1.0), 1.0)
            previous, square = (a, b, c), larger(larger(a * a, b * b), c * c)
            damping = if_greater(square, _INVERSE_TOLERANCE**2, damping, 0.0)
            store(dampings, 0, damping)
            total = np.float32(0)
            for lane in range(LANES):
                total += dampings[lane]
            if total == 0:
                break
        store(points, i, z)
        store(points, count + i, y)
        store(points, 2 * count + i, x)


@njit(inline="always")
def _span(i: int, size: int) -> tuple[np.uint64, np.uint64, np.float32]:
    low, high = max(i - 1, 0), min(i + 1, size - 1)
    return np.uint64(low), np.uint64(high), np.float32(0.5 if high - low == 2 else 1.0)


@njit(cache=True)
def _determinant_plane(u: np.ndarray, z: int, out: np.ndarray) -> None:
    z0, z1, per_z = _span(z, u.shape[1])
    for y in range(u.shape[2]):
        y0, y1, per_y = _span(y, u.shape[2])
        for x in range(u.shape[3]):
            x0, x1, per_x = _span(x, u.shape[3])
            a, b, c = (
                1 + (u[0, z1, y, x] - u[0, z0, y, x]) * per_z,
                (u[1, z1, y, x] - u[1, z0, y, x]) * per_z,
                (u[2, z1, y, x] - u[2, z0, y, x]) * per_z,
            )
            d, e, f = (
                (u[0, z, y1, x] - u[0, z, y0, x]) * per_y,
                1 + (u[1, z, y1, x] - u[1, z, y0, x]) * per_y,
                (u[2, z, y1, x] - u[2, z, y0, x]) * per_y,
            )
            g, h, i = (
                (u[0, z, y, x1] - u[0, z, y, x0]) * per_x,
                (u[1, z, y, x1] - u[1, z, y, x0]) * per_x,
                1 + (u[2, z, y, x1] - u[2, z, y, x0]) * per_x,
            )
            out[y, x] = a * (e * i - f * h) - b * (d * i - f * g) + c * (d * h - e * g)


@njit(cache=True, parallel=True)
def _determinants(field: np.ndarray, out: np.ndarray) -> None:
    for z in prange(len(out)):
        _determinant_plane(field, np.int64(z), out[z])
