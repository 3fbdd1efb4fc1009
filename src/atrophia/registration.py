"""`atrophia.register`: the registration, on nibabel images."""

from dataclasses import dataclass

import numpy as np
from nibabel.spatialimages import SpatialImage

from atrophia.errors import InputError
from atrophia.imaging.registration.deformable import SCHEDULES, register_volumes
from atrophia.imaging.registration.deformation import Deformation
from atrophia.imaging.sampling import linear, majority
from atrophia.io.images import ImageLike, as_image, read_labels, read_volume
from atrophia.volume import Grid, Volume


@dataclass(frozen=True)
class Warp:
    """Carries images from the moving image's space onto the fixed image's grid."""

    deformation: Deformation
    fixed: Grid
    moving: Grid

    @property
    def affine(self) -> np.ndarray:
        """The affine stage: a 4×4 map from the fixed image's world to the moving one's, in mm."""
        return self.deformation.affine

    def apply(self, image: ImageLike, labels: bool = False) -> SpatialImage:
        """Resample any image in the moving one's world; with `labels`, without mixing values."""
        volume, sampler = (read_labels(image), majority) if labels else (read_volume(image), linear)
        return as_image(self.deformation.pull(volume, self.fixed, sampler))

    def jacobian(self) -> SpatialImage:
        """At each fixed voxel, the mm³ of the moving image in a mm³ here, affine stage included."""
        return as_image(Volume(self.deformation.jacobian(self.fixed), self.fixed.voxel_to_world))

    def inverse(self) -> "Warp":
        return Warp(self.deformation.inverse(), self.moving, self.fixed)


def register(
    fixed: ImageLike, moving: ImageLike, quality: str = "fast", affine: bool = True
) -> Warp:
    """Register two brains, or two slices, of the same contrast: nibabel images or paths.

    `quality` is "fast" (down to 2 mm) or "accurate" (1 mm). With `affine=False` the images are
    taken as already aligned in the world.
    """
    if quality not in SCHEDULES:
        raise InputError(f'quality is "{quality}". Give "fast" or "accurate".')
    volumes = read_volume(fixed), read_volume(moving)
    if volumes[0].grid.solid_axes.all() != volumes[1].grid.solid_axes.all():
        raise InputError("One image is a single slice and the other a volume. Give two of a kind.")
    return Warp(register_volumes(*volumes, quality, affine), volumes[0].grid, volumes[1].grid)
