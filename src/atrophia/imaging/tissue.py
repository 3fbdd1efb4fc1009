"""Brain masks and tissue fractions, from anatomical labels and intensities at 1 mm."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from atrophia.anatomy import Tissue
from atrophia.errors import ScanError
from atrophia.imaging.morphology import close, dilate, erode

GREY = (Tissue.CORTEX, Tissue.DEEP_GREY, Tissue.CEREBELLAR_GREY)
WHITE = (Tissue.WHITE, Tissue.STEM, Tissue.CEREBELLAR_WHITE)
_BELOW_TENTORIUM = (Tissue.STEM, Tissue.CEREBELLAR_GREY, Tissue.CEREBELLAR_WHITE)
_FEWEST_VOXELS = 20


@dataclass(frozen=True)
class Intensities:
    """What each pure tissue looks like in one scan."""

    fluid: float
    grey: float
    white: float
    noise: float


def among(tissues: np.ndarray, kinds: tuple[Tissue, ...]) -> np.ndarray:
    return np.logical_or.reduce([tissues == np.uint8(kind) for kind in kinds])


def cerebrum_mask(tissues: np.ndarray) -> np.ndarray:
    """The brain with its sulci and a voxel of fluid around it, less cerebellum and brain stem."""
    below = among(tissues, _BELOW_TENTORIUM)
    above = (tissues > 0) & ~below
    return (dilate(close(above, 4), 1) & ~close(below, 4)) | among(tissues, GREY[:2] + WHITE[:1])


def tissue_intensities(image: np.ndarray, tissues: np.ndarray) -> Intensities:
    white = image[erode(tissues == Tissue.WHITE, 1)]
    grey = image[tissues == Tissue.CORTEX]
    if min(white.size, grey.size) < _FEWEST_VOXELS:
        raise ScanError("almost no cortex or white matter was found in it.")
    white_level, grey_level = float(np.median(white)), float(np.median(grey))
    # Small ventricles are mostly mixed voxels, so the pure ones are the darkest.
    fluid = image[tissues == Tissue.FLUID]
    fluid_level = (
        float(np.percentile(fluid, 10)) if fluid.size >= _FEWEST_VOXELS else grey_level / 3
    )
    if not fluid_level < grey_level < white_level:
        raise ScanError(
            f"fluid, grey and white matter have intensities {fluid_level:.3g}, {grey_level:.3g} "
            f"and {white_level:.3g}, which in a T1-weighted scan rise in that order. "
            "Is it another contrast, or is its segmentation not its own?"
        )
    noise = 1.4826 * float(np.median(np.abs(white - white_level)))
    return Intensities(fluid_level, grey_level, white_level, noise)


def tissue_fractions(
    image: np.ndarray, tissues: np.ndarray, levels: Intensities
) -> tuple[np.ndarray, np.ndarray]:
    """The grey and the white share of each voxel. The rest of it is fluid.

    A voxel is a linear mix of two tissues, and the labels around it say which two. So the edge of
    a ventricle is not taken for grey matter, nor a pale nucleus for white.
    """
    is_grey, is_white = among(tissues, GREY), among(tissues, WHITE)
    by_grey = dilate(is_grey, 1) | (is_white & dilate(is_grey, 1.8))
    by_white = dilate(is_white, 1.8) & (tissues != Tissue.DEEP_GREY)
    by_fluid = dilate(~is_grey & ~is_white, 1.5)
    solid = _between(image, levels.fluid, levels.grey) * by_grey
    white = np.where(
        by_grey,
        _between(image, levels.grey, levels.white) * by_white,
        np.where(
            by_fluid, _between(image, levels.fluid, levels.white) * dilate(is_white, 1), is_white
        ),
    )
    # Bright voxels outside the brain are dura or vessels.
    white *= by_grey <= (tissues > 0)
    return (solid - white) * by_grey, white


def intracranial_mask(tissues: np.ndarray) -> np.ndarray:
    """The brain's envelope, which bridges widened sulci, and 2 mm for the fluid around it.

    Seeking the skull itself would make head size depend on the sequence, as fluid and bone are
    both dark in some, and on whether the brain was stripped.
    """
    envelope = dilate(close(tissues > 0, 15), 2)
    # Whatever the air around it cannot reach. This is `binary_fill_holes`, in a third of the time.
    gaps, _ = ndimage.label(np.pad(~envelope.squeeze(), 1, constant_values=True))
    return (gaps != gaps.flat[0])[(slice(1, -1),) * gaps.ndim].reshape(tissues.shape)


def _between(image: np.ndarray, low: float, high: float) -> np.ndarray:
    return np.clip((image - low) / (high - low), 0, 1)
