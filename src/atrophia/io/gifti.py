"""Surfaces and the values on them, as GIFTI files."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
from nibabel.gifti import GiftiDataArray, GiftiImage, GiftiMetaData

from atrophia.io.files import write_bytes


def write_surface(path: Path, points: np.ndarray, faces: np.ndarray, structure: str) -> None:
    arrays = [
        GiftiDataArray(points.astype(np.float32), "NIFTI_INTENT_POINTSET"),
        GiftiDataArray(faces.astype(np.int32), "NIFTI_INTENT_TRIANGLE"),
    ]
    _write(path, arrays, structure)


def write_vertex_values(path: Path, maps: Mapping[str, np.ndarray], structure: str) -> None:
    arrays = [
        GiftiDataArray(
            values.astype(np.float32).ravel(), "NIFTI_INTENT_SHAPE", meta=GiftiMetaData(Name=name)
        )
        for name, values in maps.items()
    ]
    _write(path, arrays, structure)


def _write(path: Path, arrays: list[GiftiDataArray], structure: str) -> None:
    meta = GiftiMetaData(AnatomicalStructurePrimary=structure)
    write_bytes(path, GiftiImage(meta=meta, darrays=arrays).to_bytes())
