"""A picture for judging a scan by eye. It holds nothing outside the skull, so no face."""

from typing import Any

import numpy as np
from skimage.segmentation import find_boundaries

from atrophia.anatomy import HIPPOCAMPI, TISSUE_OF, VENTRICLES, Tissue
from atrophia.imaging.pictures import cut, enlarged, strip
from atrophia.io.arrays import Arrays
from atrophia.measures.brain import BRAIN
from atrophia.measures.store import Measure, ScanFiles

#: What is outlined, in Okabe and Ito's colours.
OUTLINES = {"cortex": (86, 180, 233), "ventricles": (0, 158, 115), "hippocampus": (230, 159, 0)}


def _picture(_: ScanFiles, brain: Arrays) -> dict[str, Any]:
    labels = brain["labels"]
    if min(labels.shape) == 1:
        cuts = [(int(np.argmin(labels.shape)), 0)]
    else:
        hippocampi, ventricles = _middle(labels, HIPPOCAMPI), _middle(labels, VENTRICLES)
        cuts = [(1, hippocampi[1]), (2, hippocampi[2]), (2, ventricles[2])]
    panels = []
    for axis, index in cuts:
        pixels = np.dstack([1.15 * enlarged(cut(brain["image"], axis, index))] * 3)
        plane = enlarged(cut(labels, axis, index), smooth=False)
        masks = (
            TISSUE_OF[plane] == Tissue.CORTEX,
            np.isin(plane, VENTRICLES),
            np.isin(plane, HIPPOCAMPI),
        )
        for mask, colour, fill in zip(masks, OUTLINES.values(), (0, 0.25, 0.35), strict=True):
            opacity = np.maximum(0.8 * find_boundaries(mask, mode="inner"), fill * mask)
            pixels += opacity[..., None] * (colour - pixels)
        panels.append((pixels, axis, ""))
    return {"jpeg": np.frombuffer(strip(panels, quality=72), np.uint8)}


def _middle(labels: np.ndarray, numbers: tuple[int, int]) -> np.ndarray:
    voxels = np.argwhere((labels == numbers[0]) | (labels == numbers[1]))
    return np.median(voxels, axis=0).astype(int) if len(voxels) else np.array(labels.shape) // 2


PICTURE = Measure("picture", 1, _picture, (BRAIN,))
