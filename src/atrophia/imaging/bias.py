"""N4 correction of the coil's shading (Tustison et al., 2010)."""

from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from atrophia.imaging.sampling import lattice, linear, shrink
from atrophia.volume import Volume

_ITERATIONS = (30, 30, 30)  # at each doubling of the spline's knots
_FIT_MM = {3: 4, 2: 2}  # by the number of dimensions


def correct_bias(image: Volume, tissue: np.ndarray) -> Volume:
    """Divide `image` by the smooth field that best sharpens its histogram within `tissue`."""
    import SimpleITK as sitk  # slow to load, and tables never need it

    spacing_mm = _FIT_MM[int(image.grid.solid_axes.sum())]
    share = shrink(image.like(tissue.astype(np.float32)), spacing_mm)
    means = shrink(image.like(image.data * tissue), spacing_mm).data / np.maximum(share.data, 1e-3)
    mask = (share.data > 0.2) & (means > 0)
    coarse = sitk.GetImageFromArray(np.where(mask, means, 1).squeeze().astype(np.float32))
    n4 = sitk.N4BiasFieldCorrectionImageFilter()
    n4.SetMaximumNumberOfIterations(_ITERATIONS)
    with _one_itk_thread():
        n4.Execute(coarse, sitk.GetImageFromArray(mask.squeeze().astype(np.uint8)))
        log_field = sitk.GetArrayFromImage(n4.GetLogBiasFieldAsImage(coarse)).reshape(mask.shape)
    points = lattice(image.data.shape, share.grid.world_to_voxel @ image.voxel_to_world)
    return image.like(image.data * linear(np.exp(-log_field), points, extend=True))


@contextmanager
def _one_itk_thread() -> Iterator[None]:
    """N4's sums depend on how its threads split them, and a measure must not."""
    from SimpleITK import ProcessObject

    threads = ProcessObject.GetGlobalDefaultNumberOfThreads()
    ProcessObject.SetGlobalDefaultNumberOfThreads(1)
    try:
        yield
    finally:
        ProcessObject.SetGlobalDefaultNumberOfThreads(threads)
