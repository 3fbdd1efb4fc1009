"""Which voxels of a density map lie where Alzheimer's disease first takes grey matter."""

import numpy as np
from scipy import ndimage

from atrophia.anatomy import PAIRS
from atrophia.imaging.sampling import resample, shrink
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import References
from atrophia.measures.voxels import VOXEL_MM, voxel_columns, voxel_grid
from atrophia.volume import Volume

_REACH_MM = (
    10  # takes in the entorhinal and parahippocampal cortex, which a slice has no labels for
)
_LEAST_SHARE = 0.25


def medial_temporal(references: References) -> np.ndarray:
    """The voxel blocks' columns that are in or near the template's hippocampi and amygdalae."""
    template, grid = references[TEMPLATE].arrays, voxel_grid(references)
    inside = np.isin(template["labels"], (*PAIRS["Hippocampus"], *PAIRS["Amygdala"]))
    shares = resample(shrink(Volume(inside, template["voxel_to_world"]), VOXEL_MM), grid).data
    if not (shares >= _LEAST_SHARE).any():
        return np.zeros(0, int)
    distances = ndimage.distance_transform_edt(shares < _LEAST_SHARE, grid.spacing_mm)
    return np.flatnonzero(distances.ravel()[voxel_columns(references)] <= _REACH_MM)
