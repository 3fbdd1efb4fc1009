"""Aligning PET with anatomy.

The two look nothing alike, and how they differ depends on the tracer and the disease. So each round
fits an uptake to every tissue of every region, blurs that as a scanner would, and aligns the PET
with this likeness of itself.
"""

from collections.abc import Sequence

import numpy as np
from scipy import ndimage, sparse
from scipy.sparse.linalg import LinearOperator, lsqr

from atrophia.imaging.pose import placements
from atrophia.imaging.registration.affine import AFFINE, RIGID, Alignment, Matcher
from atrophia.imaging.registration.pyramid import Pyramid
from atrophia.imaging.sampling import resample, shrink
from atrophia.imaging.threads import one_blas_thread
from atrophia.volume import Grid, Volume

_FWHMS_MM = (7.0, 4.0, 10.0)  # scanners' resolutions: the first, until the fit can tell
_ROUNDS = 6
_FIT_STEPS = 12


@one_blas_thread
def average_frames(frames: Sequence[Volume], durations: np.ndarray) -> Volume:
    """The mean of some frames, weighted by duration, each moved rigidly onto the longest."""
    first = frames[int(np.argmax(durations))]
    goal = Pyramid(_blurred(first, 6))
    total = np.zeros(first.data.shape, np.float32)
    for frame, share in zip(frames, durations / durations.sum(), strict=True):
        if frame is not first:
            own, moved = Pyramid(_blurred(frame, 6)), np.eye(4)
            for mm in (8, 4):
                moved = Matcher(goal[mm], own[mm]).refine(moved, RIGID).fixed_to_moving
            frame = resample(frame, Grid(total.shape, moved @ first.voxel_to_world))
        total += np.float32(share) * frame.data
    return first.like(total)


@one_blas_thread
def align_pet(
    pet: Volume, grid: Grid, shares: sparse.csr_array, guess: np.ndarray, affine: bool
) -> Alignment:
    """The map from the anatomy's world to the PET's.

    `shares` is [voxels of `grid`, compartments]. `guess` is a rough uptake for each compartment.
    """
    pet = pet.contiguous()
    pet = pet.like(np.maximum(pet.data, 0))
    # A bladder or a gland can be far brighter than any brain.
    levels = Pyramid(pet.like(np.minimum(pet.data, np.percentile(pet.data[pet.data > 0], 99.5))))
    rough = Pyramid(_blurred(Volume((shares @ guess).reshape(grid.shape), grid.voxel_to_world), 7))
    starts = [np.eye(4), *placements(rough[8], levels[8], scales=[1])]
    found = Matcher(rough[8], levels[8]).best_of(starts, RIGID)
    moving, fwhm_mm = shrink(levels[2], 2), _FWHMS_MM[0]
    for done in range(_ROUNDS):
        seen = Grid(grid.shape, found.fixed_to_moving @ grid.voxel_to_world)
        values = resample(moving, seen).data
        covered = resample(moving.like(np.ones_like(moving.data)), seen).data > 0.5
        fits = {
            mm: _likeness(Volume(values, grid.voxel_to_world), covered, shares, mm)
            for mm in (_FWHMS_MM if done == 1 else [fwhm_mm])
        }
        fwhm_mm = min(fits, key=lambda mm: fits[mm][1])
        # Size trades off against the fitted uptakes, so it would drift over many rounds.
        model = AFFINE if affine and done == _ROUNDS - 1 else RIGID
        likeness = fits[fwhm_mm][0].data * ndimage.binary_erosion(covered, iterations=2)
        matcher = Matcher(Volume(likeness, grid.voxel_to_world), moving)
        found = matcher.refine(found.fixed_to_moving, model)
    return found


def _likeness(
    image: Volume, covered: np.ndarray, shares: sparse.csr_array, fwhm_mm: float
) -> tuple[Volume, float]:
    """The blurred compartments that best match an image, and how far off they are."""
    scales = 1 / np.sqrt(np.maximum(shares.sum(axis=0), 1))  # so that small ones converge too

    def blur(values: np.ndarray) -> np.ndarray:
        return _blurred(image.like(values.astype(np.float32).reshape(covered.shape)), fwhm_mm).data

    inside = covered & (blur(shares.sum(axis=1)) > 0.8)
    model = LinearOperator(
        shares.shape,
        lambda uptake: (blur(shares @ (uptake * scales)) * inside).ravel(),
        lambda misses: scales * (blur(misses * inside.ravel()).ravel() @ shares),
        dtype=float,
    )
    start = (image.data.ravel() @ shares) * scales
    uptake, _, _, miss, *_ = lsqr(
        model, (image.data * inside).ravel(), x0=start, iter_lim=_FIT_STEPS
    )
    return image.like(model.matvec(uptake).reshape(covered.shape).astype(np.float32)), miss


def _blurred(volume: Volume, fwhm_mm: float) -> Volume:
    sigma = fwhm_mm / np.sqrt(8 * np.log(2)) / volume.grid.spacing_mm
    return volume.like(ndimage.gaussian_filter(volume.data, sigma, truncate=2.5))
