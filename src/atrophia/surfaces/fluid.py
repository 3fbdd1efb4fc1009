"""Inverse-consistent fluid registration of two tubes in their flat domain (Shi et al., 2013).

Both surfaces flow towards a middle, at equal and opposite velocities. So neither is special, and
swapping them gives the inverse map.
"""

import numpy as np
from scipy import fft

from atrophia.surfaces.tube import (
    cell_areas,
    cells,
    derivatives,
    mean_curvature,
    sample,
    smoothed,
)

_COARSE = (50, 34)  # the velocity is smooth, so it is solved on fewer cells
_FEATURE_SIGMA_CELLS = 2.5
_STEPS = 20
_INVERSE_STEPS = 12
_LONGEST_STEP = 0.15  # coarse cells
_REACH_CELLS = 4  # how far, in coarse cells, a force drags the fluid
_BULK_VISCOSITY = 1.0  # (λ + μ) / μ


def register_tubes(fixed: np.ndarray, moving: np.ndarray) -> np.ndarray:
    """For each vertex of `fixed`, its place among the cells of `moving`: [along, around, 2]."""
    along, around = fixed.shape[:2]
    scale = np.array([(along - 1) / (_COARSE[0] - 1), around / _COARSE[1]])
    home = cells(*_COARSE)
    images = [sample(_features(grid), home * scale) for grid in (fixed, moving)]
    shifts = [np.zeros_like(home), np.zeros_like(home)]
    response = _fluid_response()
    for _ in range(_STEPS):
        one, other = (sample(i, home + shift) for i, shift in zip(images, shifts, strict=True))
        mean = (one + other) / 2
        slopes = np.stack(derivatives(mean[..., :2]), axis=-1)
        # Weighted by area, or the crowded cells at the ends would outvote the body.
        force = np.einsum("uvc,uvcx,uv->uvx", (one - other)[..., :2], slopes, mean[..., 2])
        velocity = _flow(force, response)
        velocity *= min(1, _LONGEST_STEP / max(np.abs(velocity).max(), 1e-12))
        shifts = [
            step + sample(shift, home + step)
            for shift, step in zip(shifts, (-velocity, velocity), strict=True)
        ]
    fine = cells(along, around)
    first, second = (_refined(shift, fine, scale) for shift in shifts)
    middle = fine - first
    for _ in range(_INVERSE_STEPS):  # a damped fixed point inverts the first half
        middle += 0.7 * (fine - middle - sample(first, middle))
    return middle + sample(second, middle)


def _refined(shift: np.ndarray, fine: np.ndarray, scale: np.ndarray) -> np.ndarray:
    shift = smoothed(sample(shift, fine / scale) * scale, 1.5)
    shift[..., 0] -= np.linspace(shift[0, :, 0], shift[-1, :, 0], len(fine))  # ends stay ends
    return shift


def _features(grid: np.ndarray) -> np.ndarray:
    """Conformal factor and mean curvature, free of the surface's size; and each cell's area."""
    areas = cell_areas(grid)
    weights = areas / areas.mean()
    features = smoothed(np.stack([np.log(areas), mean_curvature(grid)], -1), _FEATURE_SIGMA_CELLS)
    features -= np.average(features, axis=(0, 1), weights=weights)
    features /= np.sqrt(np.average(features**2, axis=(0, 1), weights=weights))
    return np.dstack([features, weights])


def _fluid_response() -> np.ndarray:
    """The inverse of the Navier–Stokes operator μΔ + (λ + μ)∇∇·, with drag, at each frequency."""
    frequencies = fft.fftfreq(2 * _COARSE[0] - 2), fft.rfftfreq(_COARSE[1])
    waves = 2 * np.pi * _REACH_CELLS * np.stack(np.meshgrid(*frequencies, indexing="ij"), -1)
    shear = (1 + (waves**2).sum(axis=-1))[..., None, None] * np.eye(2)
    return np.linalg.inv(shear + _BULK_VISCOSITY * waves[..., :, None] * waves[..., None, :])


def _flow(force: np.ndarray, response: np.ndarray) -> np.ndarray:
    """A mirror at each end lets the fluid slide along it, but not cross it."""
    mirrored = np.concatenate([force, force[-2:0:-1] * [-1, 1]])
    mirrored[[0, len(force) - 1], :, 0] = 0
    spectrum = np.einsum("uvxy,uvy->uvx", response, fft.rfft2(mirrored, axes=(0, 1)))
    return fft.irfft2(spectrum, mirrored.shape[:2], axes=(0, 1))[: len(force)]
