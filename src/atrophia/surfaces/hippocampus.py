"""From the mask of one hippocampus to a grid whose vertices correspond to a template's."""

from dataclasses import dataclass

import numpy as np
from lapy import TriaMesh

from atrophia.errors import ScanError
from atrophia.surfaces.alignment import apply, match_surfaces
from atrophia.surfaces.boundary import closed_surface
from atrophia.surfaces.conformal import conformal_grid, with_seam_of
from atrophia.surfaces.fluid import register_tubes
from atrophia.surfaces.tube import cell_areas, flipped_triangles, sample
from atrophia.volume import Volume

MIRROR = np.array([-1, 1, 1])
#: Wider than any hippocampus, however shrunken or generously traced.
_POSSIBLE_MM3 = (400, 12_000)
_MODEL_POINTS = 1000
_HANDS = {"left": (1,), "right": (-1,), "": (1, -1)}


@dataclass(frozen=True)
class Shape:
    """`grid` lies in the mask's world, from head to tail. A right one is wound inwards."""

    grid: np.ndarray
    mirrored: bool
    volume_mm3: float
    area_mm2: float

    @property
    def as_left(self) -> np.ndarray:
        return self.grid * MIRROR if self.mirrored else self.grid


def template_grid(mask: Volume) -> np.ndarray:
    """The grid of an upright left hippocampus, opened at the ends of its longest axis."""
    mesh = closed_surface(mask)
    axis = np.linalg.eigh(np.cov(mesh.v.T))[1][:, -1]
    forwards = mesh.v @ axis * np.sign(axis[1])
    ends = (forwards > forwards.max() - 1, forwards < forwards.min() + 1)
    return conformal_grid(mesh, np.array([mesh.v[end].mean(axis=0) for end in ends]))


def hippocampal_shape(mask: Volume, template: np.ndarray, side: str) -> Shape:
    """`side` is "left", "right", or "" to tell from the shape. The mask may lie in any pose."""
    _require_plausible(mask)
    mesh = closed_surface(mask)
    shares = np.cumsum(cell_areas(template))
    even = np.searchsorted(shares, (np.arange(_MODEL_POINTS) + 0.5) * shares[-1] / _MODEL_POINTS)
    placed = match_surfaces(
        template.reshape(-1, 3)[even], mesh.v, mesh.vertex_areas(), _HANDS[side]
    )
    mirrored = bool(np.linalg.det(placed) < 0)
    model = apply(placed, template)
    wound = TriaMesh(mesh.v, mesh.t[:, ::-1]) if mirrored else mesh
    grid = with_seam_of(conformal_grid(wound, model[[0, -1]].mean(axis=1)), model)
    left = grid * MIRROR if mirrored else grid
    grid = sample(grid, register_tubes(template, left))
    if flipped_triangles(grid):
        raise ScanError("its surface is too unlike a tube to be flattened")
    return Shape(grid, mirrored, abs(mesh.volume()), mesh.area())


def _require_plausible(mask: Volume) -> None:
    voxels = np.argwhere(mask.data)
    size_mm3 = len(voxels) * mask.grid.voxel_mm3
    if not len(voxels):
        raise ScanError("it is empty")
    if not _POSSIBLE_MM3[0] <= size_mm3 <= _POSSIBLE_MM3[1]:
        raise ScanError(f"it holds {size_mm3:,.0f} mm³, where a hippocampus has 1,000 to 6,000")
