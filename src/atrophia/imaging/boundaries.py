"""The volumes of the structures that atrophy shows in, with their boundaries set by the image.

The network leans towards a typical brain: around a shrunken hippocampus it also labels a fringe of
whatever lies there, and it reads two thirds of the loss. Here its label only says where to look.
"""

import numpy as np
from scipy import ndimage

from atrophia.anatomy import PAIRS, TISSUE_OF, VENTRICLES, Tissue
from atrophia.imaging.morphology import dilate, erode
from atrophia.imaging.tissue import GREY, among
from atrophia.volume import bounds

#: A voxel stops being grey over this part of the way to white matter's intensity, or to fluid's.
_GREY_ENDS = (0.3, 0.6)
#: It stops being part of the structure as the share of grey matter around it falls through this.
#: A voxel that is half white matter and half fluid looks grey, but such voxels form thin sheets.
_FRINGE = (0.5, 0.7)
_MARGIN = 5
_FEWEST_VOXELS = 100


def refined_volumes(image: np.ndarray, labels: np.ndarray) -> dict[int, float]:
    """In voxels of 1 mm, by label: the hippocampi, amygdalae and lateral ventricles.

    One that is all but missing from `labels` is left out.
    """
    near = {}
    for number in (*PAIRS["Hippocampus"], *PAIRS["Amygdala"], *VENTRICLES):
        if np.count_nonzero(mask := labels == number) >= _FEWEST_VOXELS:
            start, stop = bounds(mask)
            box = tuple(map(slice, np.maximum(start - _MARGIN, 0), stop + _MARGIN))
            near[number] = image[box].astype(np.float32), labels[box]
    # Small ventricles are mostly mixed voxels, so the pure ones are the darkest.
    fluid = _level(image[TISSUE_OF[labels] == Tissue.FLUID], 0.05, 0.15)
    volumes: dict[int, float] = {}
    for pair in (PAIRS["Hippocampus"], PAIRS["Amygdala"]):
        if found := [number for number in pair if number in near]:
            inner = [near[n][0][erode(near[n][1] == n, 1.5)] for n in found]
            grey = _level(np.concatenate(inner), 0.25, 0.75)
            volumes |= {n: _grey_shares(*near[n], n, fluid, grey).sum() for n in found}
    for number in near.keys() & VENTRICLES:
        volumes[number] = _fluid_shares(*near[number], number).sum()
    return {number: float(volume) for number, volume in volumes.items()}


def _level(values: np.ndarray, low: float, high: float) -> float:
    """The mean between two quantiles, or NaN of nothing.

    A quantile of bytes moves in whole steps, and one step moves a hippocampus by 0.8%.
    """
    between = np.sort(values)[int(low * len(values)) : int(high * len(values)) + 1]
    return float(between.mean()) if len(between) else np.nan


def _core(image: np.ndarray, labels: np.ndarray, number: int) -> np.ndarray:
    """The intensities of a structure's deepest voxels, which are the least mixed."""
    depth = ndimage.distance_transform_edt(mask := labels == number)
    return image[depth >= np.percentile(depth[mask], 85)]


def _grey_shares(
    image: np.ndarray, labels: np.ndarray, number: int, fluid: float, grey: float
) -> np.ndarray:
    mask, tissues = labels == number, TISSUE_OF[labels]
    inside, around = erode(mask, 1.5), image[dilate(mask, 3.9) & (tissues == Tissue.WHITE)]
    if not (inside.any() and fluid < grey < (white := _level(around, 0.6, 0.9))):
        return mask
    image = _denoised(image, inside)
    shares = np.interp((grey - image) / (grey - fluid), _GREY_ENDS, (1, 0))
    if number in PAIRS["Amygdala"]:
        # It is pale and fades into white matter, where a threshold would add more noise than truth.
        shares *= mask
    else:
        # Against other grey matter the image shows no boundary, so there the label's stands.
        shares *= mask | (dilate(mask, 1) & ~dilate(among(tissues, GREY) & ~mask, 1))
        shares *= np.maximum(np.interp((image - grey) / (white - grey), _GREY_ENDS, (1, 0)), inside)
    return np.minimum(shares, np.interp(ndimage.gaussian_filter(shares, 1), _FRINGE, (0, 1)))


def _fluid_shares(image: np.ndarray, labels: np.ndarray, number: int) -> np.ndarray:
    """Each voxel along the wall is a mix of fluid and the tissue that lies beyond it."""
    mask, tissues = labels == number, TISSUE_OF[labels]
    solid = tissues > Tissue.FLUID
    wall = dilate(solid, 1.5) & dilate(mask, 2) & (mask | solid)
    wall &= mask | ~dilate(~mask & ~solid, 1.5)  # other fluid is not the ventricle's
    fluid = _level(_core(image, labels, number), 0.25, 0.75)
    beyond = (erode(solid, 1.5) & ~wall).astype(np.float32)
    tissue = ndimage.uniform_filter(image * beyond, 7) / ndimage.uniform_filter(beyond, 7).clip(
        1e-6
    )
    wall &= dilate(beyond > 0, 3) & (tissue > 1.3 * fluid + 1)
    shares = mask.astype(np.float32)
    shares[wall] = np.interp((image[wall] - fluid) / (tissue[wall] - fluid), (0.2, 0.8), (1, 0))
    return shares


def _denoised(image: np.ndarray, even: np.ndarray) -> np.ndarray:
    """A bilateral filter, which keeps edges. `even` is where the image varies by noise alone."""
    noise = 1.4826 * np.median(np.abs(image - ndimage.uniform_filter(image, 3))[even])
    alike, padded = max(2.5 * noise, 1), np.pad(image, 1, "edge")
    sums, weights = np.zeros_like(image), np.zeros_like(image)
    for offset in np.ndindex(3, 3, 3):
        values = padded[tuple(map(slice, offset, np.add(offset, image.shape)))]
        apart = sum((each - 1) ** 2 for each in offset)
        weight = np.exp(-0.5 * (((values - image) / np.float32(alike)) ** 2 + apart))
        sums += weight * values
        weights += weight
    return sums / weights
