"""The conformal grid of a tube: a closed surface, opened at two poles.

Let heat flow from one pole to the other. The isotherms are the grid's rings, and equal shares of
the flux divide each ring. Temperature and flux are conjugate harmonic functions, so the map is
conformal, and as both only ever rise, it cannot fold.
"""

import numpy as np
from lapy import Solver, TriaMesh
from numba import njit
from scipy import fft, ndimage
from scipy.sparse.linalg import spsolve

from atrophia.surfaces.tube import ALONG, AROUND

_CAP_SHARE = 0.01  # of the area, cut off at each pole
_SOURCE_MM = 0.8
_RING_SAMPLES = 4 * AROUND
_SMOOTHING_CELLS = 1.2  # hides the mesh's facets, which are larger than the cells


def conformal_grid(mesh: TriaMesh, poles: np.ndarray) -> np.ndarray:
    """[ALONG, AROUND, 3], from the first of two points to the second. The seam is arbitrary."""
    solver, areas = Solver(mesh, lump=True), mesh.vertex_areas()
    sink, source = (_patch(mesh.v, areas, pole) for pole in poles)
    heat = spsolve((solver.stiffness + 1e-9 * solver.mass).tocsc(), source - sink)
    order = np.argsort(heat)
    shares = (np.cumsum(areas[order]) - areas[order] / 2) / areas.sum()
    low, high = np.interp([_CAP_SHARE, 1 - _CAP_SHARE], shares, heat[order])
    levels = np.linspace(low, high, ALONG)
    rings = np.empty((ALONG, _RING_SAMPLES, 3))
    faces = np.ascontiguousarray(mesh.t, np.int64)
    points = np.ascontiguousarray(mesh.v, float)
    _trace_rings(points, faces, _neighbours(faces), heat, _slopes(mesh, heat), levels, rings)
    spectra = fft.rfft(rings, axis=1)[:, : AROUND // 2 + 1] * (AROUND / _RING_SAMPLES)
    for ring in range(1, ALONG):  # the nearest turn of each ring makes the meridians orthogonal
        spectra[ring] = _turned(spectra[ring], spectra[ring - 1])
    grid = fft.irfft(spectra, AROUND, axis=1)
    grid = np.pad(grid, [(5, 5), (0, 0), (0, 0)], "reflect", reflect_type="odd")
    return ndimage.gaussian_filter(grid, _SMOOTHING_CELLS, mode="wrap", axes=(0, 1))[5:-5]


def with_seam_of(grid: np.ndarray, model: np.ndarray) -> np.ndarray:
    """`grid`, turned about the tube until it lies nearest to `model`, which is in its space."""
    return fft.irfft(_turned(*fft.rfft([grid, model], axis=2)), AROUND, axis=1)


def _turned(spectrum: np.ndarray, goal: np.ndarray) -> np.ndarray:
    """Rings as Fourier series, [..., frequency, 3], shifted in phase to match others."""
    frequencies = np.arange(spectrum.shape[-2])
    products = (spectrum * goal.conj()).reshape(-1, *spectrum.shape[-2:]).sum(axis=(0, 2))
    angle = 2 * np.pi * fft.irfft(products, _RING_SAMPLES).argmax() / _RING_SAMPLES
    for _ in range(2):  # Newton's steps, from the best sample
        terms = products * np.exp(1j * frequencies * angle)
        angle -= (frequencies * terms.imag).sum() / (frequencies**2 * terms.real).sum()
    return spectrum * np.exp(1j * frequencies * angle)[:, None]


def _patch(points: np.ndarray, areas: np.ndarray, pole: np.ndarray) -> np.ndarray:
    """A unit of heat, spread around the surface's nearest place to a point."""
    for _ in range(3):
        squares = ((points - pole) ** 2).sum(axis=1)
        weights = areas * np.exp((squares.min() - squares) / (2 * _SOURCE_MM**2))
        weights /= weights.sum()
        pole = weights @ points
    return weights


def _slopes(mesh: TriaMesh, values: np.ndarray) -> np.ndarray:
    corners = mesh.v[mesh.t]
    opposite = np.roll(corners, 1, axis=1) - np.roll(corners, -1, axis=1)
    turned = np.einsum("fc,fcx->fx", values[mesh.t] - values[mesh.t[:, :1]], opposite)
    return np.linalg.norm(turned, axis=1) / (2 * mesh.tria_areas())


def _neighbours(faces: np.ndarray) -> np.ndarray:
    """The face across the edge that starts at each corner."""
    starts, ends = faces.ravel(), np.roll(faces, -1, axis=1).ravel()
    forwards, backwards = starts * len(starts) + ends, ends * len(starts) + starts
    order = np.argsort(forwards)
    return (order[np.searchsorted(forwards[order], backwards)] // 3).reshape(faces.shape)


@njit(cache=True)
def _trace_rings(
    points: np.ndarray,
    faces: np.ndarray,
    neighbours: np.ndarray,
    heat: np.ndarray,
    slopes: np.ndarray,
    levels: np.ndarray,
    rings: np.ndarray,
) -> None:
    path, flux = np.empty((len(faces) + 1, 3)), np.zeros(len(faces) + 1)
    for ring in range(len(levels)):
        seen, most = np.zeros(len(faces), np.bool_), 0.0
        for first in range(len(faces)):
            face, count = first, 0
            while not seen[face]:
                seen[face], leaving = True, -1
                for corner in range(3):
                    a, b = faces[face, corner], faces[face, (corner + 1) % 3]
                    if (heat[a] < levels[ring]) != (heat[b] < levels[ring]):
                        falling = heat[b] < levels[ring]
                        leaving = corner if falling else leaving
                        part = (levels[ring] - heat[a]) / (heat[b] - heat[a])
                        for x in range(3):
                            place = points[a, x] + part * (points[b, x] - points[a, x])
                            path[count + falling, x] = place
                if leaving < 0:
                    break
                length = 0.0
                for x in range(3):
                    length += (path[count + 1, x] - path[count, x]) ** 2
                flux[count + 1] = flux[count] + slopes[face] * np.sqrt(length)
                face, count = neighbours[face, leaving], count + 1
            if flux[count] > most:  # obtuse triangles can add a tiny loop beside the true one
                most, at = flux[count], 0
                for sample in range(rings.shape[1]):
                    goal = most * sample / rings.shape[1]
                    while flux[at + 1] <= goal:
                        at += 1
                    part = (goal - flux[at]) / (flux[at + 1] - flux[at])
                    for x in range(3):
                        rings[ring, sample, x] = path[at, x] + part * (
                            path[at + 1, x] - path[at, x]
                        )
