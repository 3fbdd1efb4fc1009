"""A brain as compartments of even uptake, blurred as a PET scanner blurs them."""

from functools import cached_property

import numpy as np
from scipy import ndimage, sparse

from atrophia.imaging.smoothing import gaussian_matrix, separable
from atrophia.volume import Grid, Volume

SHELLS = 4  # of skull and scalp
_SHELL_VOXELS = 2
_FWHM_PER_SIGMA = np.sqrt(8 * np.log(2))
_RIDGE = 1e-6


class Compartments:
    """`shares` is [voxels of `grid`, compartments], on a grid twice as coarse as the brain's.

    `voxels` are the indices of the brain's voxels inside the skull, and `amounts` is [those,
    compartments]. `SHELLS` more compartments surround them.
    """

    def __init__(self, fine: Grid, voxels: tuple[np.ndarray, ...], amounts: sparse.coo_array):
        margin = _SHELL_VOXELS * SHELLS
        coarse = fine.scaled(2)
        shape = np.array(coarse.shape)
        self.grid = coarse.window(np.full(3, -margin), shape + shape % 2 + margin)
        rows = np.ravel_multi_index([axis // 2 + margin for axis in voxels], self.grid.shape)
        count, size = amounts.shape[1], int(np.prod(self.grid.shape))
        inside = np.bincount(rows, minlength=size) / 8
        #: How far each voxel lies outside the skull's cavity, in voxels.
        self.depth = ndimage.distance_transform_edt(inside.reshape(self.grid.shape) < 0.5)
        around = np.flatnonzero((inside < 1) & (self.depth.ravel() <= margin))
        shells = np.maximum(self.depth.ravel()[around] - 1e-3, 0).astype(int) // _SHELL_VOXELS
        places = np.r_[rows[amounts.row], around], np.r_[amounts.col, count + shells]
        values = np.r_[amounts.data / 8, 1 - inside[around]].astype(np.float32)
        self.shares = sparse.csc_array((values, places), (size, count + SHELLS))
        self.shares.eliminate_zeros()
        self._bases: dict[float, np.ndarray] = {}

    @classmethod
    def of_labels(cls, compartment: Volume, inside: np.ndarray) -> "Compartments":
        """From an image of each voxel's compartment, and the mask of the skull's cavity."""
        voxels = np.nonzero(inside)
        columns = compartment.data[voxels]
        places = np.arange(len(columns)), columns
        return cls(
            compartment.grid, voxels, sparse.coo_array((np.ones(len(columns), "f4"), places))
        )

    def synthetic(self, uptakes: np.ndarray, fwhm_mm: float) -> Volume:
        """The PET image that these uptakes would give."""
        sharp = (self.shares @ uptakes.astype(np.float32)).reshape(self.grid.shape)
        return Volume(separable(sharp, self._kernels(fwhm_mm)), self.grid.voxel_to_world)

    def fit(
        self, image: np.ndarray, covered: np.ndarray, fwhm_mm: float
    ) -> tuple[np.ndarray, float]:
        """The least-squares uptakes for an image on `grid`, and the mean squared residual."""
        used = _halved(covered.astype(np.float32)).ravel()[self._compared] == 1
        basis, values = self._basis(fwhm_mm)[:, used], _halved(image).ravel()[self._compared][used]
        normal = (basis @ basis.T).astype(float)
        normal += _RIDGE * np.diag(np.diag(normal) + 1)
        uptakes = np.linalg.solve(normal, basis @ values)
        residual = values - uptakes.astype(np.float32) @ basis
        return uptakes, float(residual @ residual) / max(len(values), 1)

    def resolution(
        self, image: np.ndarray, covered: np.ndarray, tried_mm: tuple[float, ...]
    ) -> float:
        """The FWHM that fits best, from a parabola through three."""
        misses = [self.fit(image, covered, fwhm_mm)[1] for fwhm_mm in tried_mm]
        curve = np.polynomial.Polynomial.fit(tried_mm, misses, 2)
        candidates = np.linspace(min(tried_mm), max(tried_mm), 101)
        return round(float(candidates[curve(candidates).argmin()]), 2)

    @cached_property
    def _compared(self) -> np.ndarray:
        """Among the halved grid's voxels: not the outermost, which see what no shell explains."""
        return np.flatnonzero(_halved(self.depth) <= _SHELL_VOXELS * SHELLS * 0.7)

    def _basis(self, fwhm_mm: float) -> np.ndarray:
        """[compartments, compared voxels], each blurred within the box that holds it."""
        if fwhm_mm not in self._bases:
            kernels = [(each[::2] + each[1::2]) / 2 for each in self._kernels(fwhm_mm)]
            rows = []
            for box, corner in self._boxes:
                parts = [
                    k[:, c : c + n] for k, c, n in zip(kernels, corner, box.shape, strict=True)
                ]
                rows.append(separable(box, parts).ravel()[self._compared])
            self._bases[fwhm_mm] = np.array(rows)
        return self._bases[fwhm_mm]

    @cached_property
    def _boxes(self) -> list[tuple[np.ndarray, np.ndarray]]:
        boxes, ends = [], self.shares.indptr[1:-1]
        columns = zip(
            np.split(self.shares.indices, ends), np.split(self.shares.data, ends), strict=True
        )
        for rows, shares in columns:
            voxels = np.array(np.unravel_index(rows if len(rows) else [0], self.grid.shape))
            corner = voxels.min(axis=1)
            box = np.zeros(np.ptp(voxels, axis=1) + 1, np.float32)
            box[tuple(voxels - corner[:, None])] = shares if len(rows) else 0
            boxes.append((box, corner))
        return boxes

    def _kernels(self, fwhm_mm: float) -> list[np.ndarray]:
        """A Gaussian along each axis, as a matrix."""
        sigmas = fwhm_mm / _FWHM_PER_SIGMA / self.grid.spacing_mm
        return list(map(gaussian_matrix, self.grid.shape, sigmas))


def _halved(data: np.ndarray) -> np.ndarray:
    for _ in range(3):
        data = np.moveaxis(data[::2] + data[1::2], 0, 2) / 2
    return data
