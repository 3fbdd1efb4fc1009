"""Rigid and affine alignment by Gauss–Newton steps on the images' correlation."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import ndimage
from scipy.linalg import expm
from scipy.spatial.transform import Rotation

from atrophia.imaging.registration.pyramid import FOREGROUND, Pyramid
from atrophia.imaging.sampling import linear, transform
from atrophia.volume import Volume, zoom

_RADIUS_MM = 60.0  # makes a unit of any parameter move the cortex by about a millimetre
_MOST_POINTS = 40_000
_SETTLED = 0.02  # of a voxel

# Each model is a basis of 3×4 generators, flattened.
AFFINE = np.eye(12)
RIGID = np.array([
    AFFINE[3], AFFINE[7], AFFINE[11],
    AFFINE[1] - AFFINE[4], AFFINE[2] - AFFINE[8], AFFINE[6] - AFFINE[9],
])  # fmt: skip
SIMILARITY = np.vstack([RIGID, AFFINE[0] + AFFINE[5] + AFFINE[10]])


@dataclass(frozen=True)
class Alignment:
    fixed_to_moving: np.ndarray
    correlation: float


class Matcher:
    """Compares two images over the fixed one's `compared_voxels`.

    The moving image's gain may vary linearly in space, which absorbs most of a coil's bias.
    """

    def __init__(self, fixed: Volume, moving: Volume) -> None:
        voxels = np.array(np.nonzero(compared_voxels(fixed)))
        voxels = voxels[:, :: voxels.shape[1] // _MOST_POINTS + 1]
        self._values = fixed.data[tuple(voxels)] - fixed.data[tuple(voxels)].mean()
        self._points = transform(fixed.voxel_to_world, voxels.astype(np.float32))
        self._to_world = zoom(_RADIUS_MM, self._points.mean(axis=1))
        centred = transform(np.linalg.inv(self._to_world), self._points)
        self._centred = np.vstack([centred, np.ones_like(centred[:1])])
        self._voxel_mm = fixed.grid.spacing_mm.max()
        self._world_to_moving = moving.grid.world_to_voxel
        slopes = [
            np.gradient(moving.data, axis=axis) if solid else np.zeros_like(moving.data)
            for axis, solid in enumerate(moving.grid.solid_axes)
        ]
        self._moving = np.stack([moving.data, *slopes])

    def refine(self, fixed_to_moving: np.ndarray, model: np.ndarray, steps: int = 30) -> Alignment:
        """Climb from a starting transform to the nearest optimum that `model` allows."""
        best = Alignment(fixed_to_moving, -np.inf)
        step = np.zeros(len(model))
        for _ in range(steps):
            generator = np.vstack([(step @ model).reshape(3, 4) / _RADIUS_MM, np.zeros(4)])
            change = self._to_world @ expm(generator) @ np.linalg.inv(self._to_world)
            trial = best.fixed_to_moving @ change
            correlation, next_step = self._linearise(trial, model)
            if correlation > best.correlation:
                best, step = Alignment(trial, correlation), next_step
            else:
                step = step / 3
            if np.abs(step).max() < _SETTLED * self._voxel_mm:
                break
        return best

    def best_of(self, starts: Iterable[np.ndarray], model: np.ndarray) -> Alignment:
        """The best optimum reached from any of the starting transforms."""
        return max((self.refine(start, model) for start in starts), key=lambda a: a.correlation)

    def _linearise(
        self, fixed_to_moving: np.ndarray, model: np.ndarray
    ) -> tuple[float, np.ndarray]:
        to_voxels = self._world_to_moving @ fixed_to_moving
        sampled = linear(self._moving, transform(to_voxels, self._points))
        shading = np.vstack([sampled[0] * self._centred, self._centred[3:]])
        gain = _least_squares(shading, self._values)
        residual = self._values - gain @ shading
        explained = 1 - float(residual @ residual) / max(float(self._values @ self._values), 1e-12)
        slope = to_voxels[:3, :3].T.astype(np.float32) @ sampled[1:] * (gain[:4] @ self._centred)
        motion = model.astype(np.float32) @ (slope[:, None] * self._centred).reshape(12, -1)
        step = _least_squares(np.vstack([motion, shading]), residual)[: len(model)]
        # Central differences overstate how fast noise decorrelates, so plain steps fall short.
        step = step * min(1.5, 2 * self._voxel_mm / max(np.abs(step).max(), 1e-9))
        return float(np.sign(gain[3]) * np.sqrt(max(explained, 0))), step


def align(fixed: Pyramid, moving: Pyramid) -> np.ndarray:
    """The affine map from the fixed image's world to the moving one's."""
    spacings = [mm for mm in (8, 4) if fixed.resolves(mm) and moving.resolves(mm)] or [2]
    coarse_fixed, coarse_moving = fixed[spacings[0]], moving[spacings[0]]
    pitches = (0, -30, 30) if coarse_fixed.grid.solid_axes.all() else (0,)
    starts = [pitched(centroid(coarse_fixed), centroid(coarse_moving), angle) for angle in pitches]
    found = Matcher(coarse_fixed, coarse_moving).best_of([np.eye(4), *starts], SIMILARITY)
    for mm in spacings:
        found = Matcher(fixed[mm], moving[mm]).refine(found.fixed_to_moving, AFFINE)
    return found.fixed_to_moving


def compared_voxels(volume: Volume) -> np.ndarray:
    """A pyramid level's foreground and a rim of one voxel around it."""
    return ndimage.binary_dilation(volume.data > FOREGROUND)


def centroid(volume: Volume) -> np.ndarray:
    """The middle of a pyramid level's foreground, in the world."""
    middle = np.argwhere(volume.data > FOREGROUND).mean(axis=0)
    return (volume.voxel_to_world @ [*middle, 1])[:3]


def pitched(source: np.ndarray, target: np.ndarray, degrees: float, scale: float = 1) -> np.ndarray:
    """The transform that takes `source` to `target` and nods about it."""
    turn = np.eye(4)
    turn[:3, :3] = Rotation.from_euler("x", degrees, degrees=True).as_matrix()
    return zoom(scale, target) @ turn @ zoom(1, -source)


def _least_squares(rows: np.ndarray, values: np.ndarray) -> np.ndarray:
    """The shortest solution, so that what the images do not determine stays put."""
    normal = (rows @ rows.T).astype(np.float64)
    return np.linalg.lstsq(normal, rows @ values, rcond=1e-7)[0].astype(np.float32)
