"""The template that brains are registered to: MNI152's cerebrum, or a mean of single slices."""

from collections.abc import Sequence
from functools import cache

import numpy as np
from scipy import ndimage

from atrophia.anatomy import PARCELS, STRUCTURE_OF, TISSUE_OF
from atrophia.imaging.registration.deformable import register_volumes
from atrophia.imaging.sampling import majority, resample
from atrophia.imaging.tissue import GREY, among, cerebrum_mask
from atrophia.io.arrays import Arrays
from atrophia.measures import mni
from atrophia.measures.brain import WHITE_LEVEL, cerebral
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import Reference, shared
from atrophia.volume import Grid, Volume, bounds

_MARGIN_MM = 10
_ROUNDS = 3


@cache
def mni_template() -> Reference:
    return Reference.of(**shared(TEMPLATE, mni.VERSION, _mni_arrays))


def _mni_arrays() -> Arrays:
    brain, labels = mni.mni_brain(), mni.mni_labels()
    mask = cerebrum_mask(TISSUE_OF[labels.data])
    return _template(brain.like(brain.data * mask * 255), labels.data * mask, mni.SPACE).arrays


def template_regions(template: Arrays) -> np.ndarray:
    """Its labels, with a parcel's or a structure's number in grey matter and 0 elsewhere."""
    labels = template["labels"]
    regions = np.where(np.isin(labels, list(PARCELS)), labels, STRUCTURE_OF[labels])
    return regions * among(TISSUE_OF[labels], GREY)


def nearest_regions(template: Arrays, grid: Grid) -> np.ndarray:
    """The nearest of `template_regions` to each voxel of a grid."""
    regions = Volume(template_regions(template), template["voxel_to_world"])
    found = resample(regions, grid, majority).data
    if not found.any():
        return found
    nearest = ndimage.distance_transform_edt(
        found == 0, return_distances=False, return_indices=True
    )
    return found[tuple(nearest)]


def slice_template(brains: Sequence[Arrays]) -> Reference:
    """The mean of a few people's slices, sharpened by registering them to it in turn."""
    images = [cerebral(brain, "image") for brain in brains]
    reach = 120 * images[0].grid.solid_axes
    grid = Grid((1, 1, 1), np.eye(4)).window(-reach, reach + 1)
    aligned = [resample(image, grid).data for image in images]
    for _ in range(_ROUNDS):
        mean = Volume(np.mean(aligned, axis=0), grid.voxel_to_world)
        warps = [register_volumes(mean, image) for image in images]
        aligned = [warp.pull(image, grid).data for warp, image in zip(warps, images, strict=True)]
    votes = np.array([
        warp.pull(cerebral(brain, "labels"), grid, majority).data
        for warp, brain in zip(warps, brains, strict=True)
    ])  # fmt: skip
    agreeing = (votes[:, None] == votes).sum(axis=1)
    labels = np.take_along_axis(votes, agreeing.argmax(axis=0)[None], axis=0)[0]
    return _template(mean.like(np.mean(aligned, axis=0) * (230 / WHITE_LEVEL)), labels, "cohort")


def _template(image: Volume, labels: np.ndarray, space: str) -> Reference:
    start, stop = bounds(labels > 0)
    margin = _MARGIN_MM * image.grid.solid_axes
    grid = image.grid.window(start - margin, stop + margin)
    return Reference.of(
        image=np.rint(resample(image, grid).data.clip(0, 255)).astype(np.uint8),
        labels=resample(image.like(labels), grid, majority).data,
        voxel_to_world=grid.voxel_to_world,
        space=space,
    )
