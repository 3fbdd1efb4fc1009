"""The one way in and out for image files."""

import math
import os
import zlib
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

import numpy as np

from atrophia.errors import InputError, ScanError
from atrophia.io.files import replacing
from atrophia.volume import Grid, Volume

# nibabel is imported where an image is opened, so that commands on tables start without it.
if TYPE_CHECKING:
    from nibabel import Nifti1Pair
    from nibabel.spatialimages import SpatialImage

ImageLike: TypeAlias = "SpatialImage | str | os.PathLike[str]"
ENDINGS = (".nii.gz", ".nii", ".mgz", ".mgh", ".img")
MOST_VOXELS = 512**3
WIDEST_MM = 1000
_FINEST_MM = 0.02
_METRE, _MICRON = 1, 3  # NIfTI's codes
_MOST_FRAME_VOXELS = 4 * MOST_VOXELS
_DAMAGE = (OSError, EOFError, zlib.error, ValueError, TypeError)


def read_grid(source: ImageLike, axes: str = "") -> Grid:
    """Where an image's voxels lie, from its header alone.

    `axes`, such as "LAS", is where they point if the header does not say.
    """
    return _open(source, axes)[1]


def read_volume(source: ImageLike, axes: str = "") -> Volume:
    """A 3D image as float32, with anything that is not finite set to zero."""
    return _read(source, np.float32, axes)[0]


def read_labels(source: ImageLike, axes: str = "") -> Volume:
    """An image of whole numbers, as the smaller of int16 and int32 that holds them."""
    volume, name = _read(source, None, axes)
    labels = np.rint(volume.data) if volume.data.dtype.kind == "f" else volume.data
    largest = max(float(labels.max()), -float(labels.min()))
    if largest >= 2**31 or (
        labels is not volume.data and np.abs(labels - volume.data).max() > 0.01
    ):
        raise ScanError(
            f"{name}: not a label image, as its values are not all 32-bit whole numbers."
        )
    return volume.like(labels.astype(np.int16 if largest < 2**15 else np.int32))


def read_frames(path: Path, axes: str, choose: Callable[[int], Iterable[int]]) -> list[Volume]:
    """Some volumes of a 3D or 4D image. `choose` is told how many there are."""
    image = _load(path)
    if len(image.shape) != 4:
        return [read_volume(image, axes) for _ in choose(1)]
    to_world, indices = _orientation(image, str(path), axes), list(choose(image.shape[3]))
    if len(indices) * math.prod(image.shape[:3]) > _MOST_FRAME_VOXELS:
        raise ScanError(f"{path}: its late frames hold over {_MOST_FRAME_VOXELS:,} voxels.")
    try:
        frames = np.asarray(image.dataobj[..., min(indices) : max(indices) + 1], np.float32)
    except _DAMAGE as error:
        raise ScanError(f"{path}: the file is cut short or damaged. Copy it again.") from error
    frames = np.nan_to_num(frames, nan=0, posinf=0, neginf=0)
    return [Volume(frames[..., index - min(indices)], to_world) for index in indices]


def check_axes(axes: str) -> str:
    letters = axes.strip().upper()
    if sorted(letters.translate(str.maketrans("LPI", "RAS"))) not in ([], ["A", "R", "S"]):
        raise InputError(
            f'--orientation is "{axes}". Give where the three axes point, such as RAS or LAS.'
        )
    return letters


def as_image(volume: Volume) -> "SpatialImage":
    import nibabel as nib

    image = nib.Nifti1Image(volume.data, volume.voxel_to_world, dtype=volume.data.dtype)
    image.header.set_xyzt_units("mm")
    return image


def write_volume(path: Path, volume: Volume, step: float = 1) -> None:
    """Save as NIfTI. Integer data are read back multiplied by `step`."""
    image = as_image(volume)
    image.header.set_slope_inter(step, 0)
    with replacing(path) as partial:
        image.to_filename(partial)


def _read(source: ImageLike, dtype: type | None, axes: str) -> tuple[Volume, str]:
    image, grid, name = _open(source, axes)
    try:
        data: np.ndarray = np.asarray(image.dataobj, dtype=dtype).reshape(grid.shape)
    except _DAMAGE as error:
        raise ScanError(f"{name}: the file is cut short or damaged. Copy it again.") from error
    if data.dtype.kind == "f" and not np.isfinite(data).all():
        data = np.nan_to_num(data, nan=0, posinf=0, neginf=0)
    return Volume(data, grid.voxel_to_world), name


def _open(source: ImageLike, axes: str) -> tuple["SpatialImage", Grid, str]:
    from nibabel.spatialimages import SpatialImage

    if isinstance(source, SpatialImage):
        image, name = source, source.get_filename() or "the image"
    else:
        image, name = _load(Path(source)), str(source)
    shape = tuple(int(size) for size in (*image.shape, 1, 1)[:3])
    if math.prod(image.shape[3:]) != 1:
        raise ScanError(f"{name}: holds {math.prod(image.shape[3:])} volumes. Give one 3D scan.")
    if image.get_data_dtype().kind not in "buif":
        raise ScanError(f"{name}: its voxels are colours or complex numbers, not intensities.")
    if sorted(shape)[1] < 2 or math.prod(shape) > MOST_VOXELS:
        raise ScanError(
            f"{name}: its header says {' × '.join(map(str, shape))} voxels. "
            f"Expected a slice or a volume of at most {MOST_VOXELS:,}."
        )
    grid = Grid(shape, _orientation(image, name, axes))
    if (grid.spacing_mm * shape).max() > WIDEST_MM:
        raise ScanError(
            f"{name}: its header makes it over {WIDEST_MM} mm wide. Check the voxel size."
        )
    return image, grid, name


def _load(path: Path) -> "SpatialImage":
    import nibabel as nib
    from nibabel.filebasedimages import ImageFileError
    from nibabel.spatialimages import HeaderDataError

    if not path.is_file():
        raise ScanError(f"{path}: no such file.")
    if not path.stat().st_size:
        raise ScanError(f"{path}: the file is empty. Copy it again.")
    try:
        return nib.load(path, mmap=False)
    except (
        ImageFileError,
        HeaderDataError,
        *_DAMAGE,
    ) as error:
        raise ScanError(f"{path}: not a readable NIfTI or MGH image, or cut short.") from error


def _orientation(image: "SpatialImage", name: str, axes: str) -> np.ndarray:
    """The voxel-to-world matrix, unless the header leaves left and right in doubt."""
    import nibabel as nib

    matrix = image.affine
    if isinstance(image, nib.Nifti1Pair):
        forms = [image.header.get_sform(coded=True)[0], image.header.get_qform(coded=True)[0]]
        sides = {np.sign(np.linalg.det(form)) for form in forms if form is not None}
        if sides == {-1, 1}:
            raise ScanError(
                f"{name}: its qform and sform disagree on left and right. "
                "Convert it again from DICOM, or clear the wrong one."
            )
        if forms[0] is not None:
            _require_one_size(image, forms[0], forms[1] is not None, name)
        matrix = (
            _in_millimetres(matrix, int(image.header["xyzt_units"]) % 8, name) if sides else None
        )
    elif isinstance(image, nib.AnalyzeImage):
        matrix = None
    if matrix is None and axes:
        matrix = np.diag([0.0, 0, 0, 1])
        for column, (row, sign) in enumerate(nib.orientations.axcodes2ornt(axes)):
            matrix[int(row), column] = sign * abs(image.header.get_zooms()[column])
    if matrix is None or not np.isfinite(matrix).all() or abs(np.linalg.det(matrix)) < 1e-6:
        raise ScanError(
            f"{name}: its header gives no orientation, so left and right are unknown. "
            "Convert it again from DICOM, or state its axes with --orientation, such as LAS."
        )
    return np.array(matrix, dtype=float)


def _require_one_size(image: "Nifti1Pair", sform: np.ndarray, has_qform: bool, name: str) -> None:
    """Without a qform, sizes of 1 may be only a default."""
    solid = np.flatnonzero(np.array(image.shape[:3]) > 1)
    sizes = np.linalg.norm(sform[:3, solid], axis=0), np.abs(image.header["pixdim"][1:4][solid])
    if not np.allclose(*sizes, rtol=0.01, atol=0) and (has_qform or (sizes[1] != 1).any()):
        one, other = (" × ".join(f"{size:.3g}" for size in each) for each in sizes)
        raise ScanError(
            f"{name}: its header gives two voxel sizes, {one} in the sform and {other} in the "
            "qform or pixdim. Convert it again from DICOM, or correct the wrong one."
        )


def _in_millimetres(matrix: np.ndarray, unit: int, name: str) -> np.ndarray:
    """The stated unit counts only where the voxels could not be in millimetres."""
    size = np.linalg.norm(matrix[:3, :3], axis=0).max()
    if 0 < size < _FINEST_MM and unit != _METRE:
        raise ScanError(
            f"{name}: its voxels are {size:.2g} wide, as if in metres. Save it in millimetres."
        )
    scale = 1000 if size < _FINEST_MM else 0.001 if unit == _MICRON and size > 100 else 1
    return np.diag([scale, scale, scale, 1]) @ matrix
