"""A method's weights, drawn on the template and ranked by region."""

import re
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from PIL import ImageColor

from atrophia.anatomy import PARCELS, STRUCTURE_OF, STRUCTURES, TISSUE_OF
from atrophia.imaging.pictures import cut, enlarged, strip
from atrophia.imaging.tissue import GREY
from atrophia.io.arrays import Arrays
from atrophia.measures.features import Block
from atrophia.measures.template import TEMPLATE
from atrophia.report.charts import PALETTE
from atrophia.volume import Volume
from atrophia.workflows.analysis import Analysis

#: Axis and position in MNI152: through the hippocampus three ways, then deep nuclei and vertex.
_CUTS_MM = ((1, -16), (0, -26), (2, -18), (2, 10), (2, 44))
_PREFIXES = (
    r"(caudal|rostral|anterior|posterior|superior|inferior|middle|medial|lateral|transverse|isthmus"
    r"|pars|banks|ventral|frontal(?=pole)|temporal(?=pole))(?=\w)"
)
_MOST_REGIONS = 10
_FAINTEST = 0.2  # of the full colour


@dataclass(frozen=True)
class WeightMap:
    title: str
    jpeg: bytes
    #: Region names and their mean weights, as shares of the first, which is the strongest.
    regions: list[tuple[str, float]]


def draw_weights(weights: Mapping[Block, np.ndarray], analysis: Analysis) -> WeightMap:
    """The mean map of blocks of one kind."""
    references, first = analysis.processed.store.references, next(iter(weights))
    columns, template = analysis.cohort.columns, references[TEMPLATE].arrays
    total = sum(
        block.paint(columns[block.name], own, references).data for block, own in weights.items()
    )
    painted = Volume(np.asarray(total), template["voxel_to_world"])
    # Named columns rank as they are: some, such as the cerebellum, are not on the template.
    if columns[first.name].dtype.kind == "U":
        regions = list(zip(columns[first.name], weights[first], strict=True))
    else:
        regions = _means(painted, template["labels"])
    ranked = sorted(regions, key=lambda region: -abs(region[1]))[:_MOST_REGIONS]
    unit = abs(ranked[0][1]) if ranked else 0
    strongest = [(_readable(name), float(w / unit)) for name, w in ranked if abs(w) > unit / 200]
    # A few extreme voxels would leave the rest of the map pale.
    peak = np.percentile(np.abs(painted.data[template["labels"] > 0]), 99.8) or 1
    return WeightMap(first.title, _picture(painted.like(painted.data / peak), template), strongest)


def _picture(painted: Volume, template: Arrays) -> bytes:
    negative, positive = (np.array(ImageColor.getrgb(colour)) for colour in PALETTE[:2])
    solid = painted.grid.solid_axes
    cuts = [(int(solid.argmin()), 0, "")]
    if solid.all():
        origin = painted.voxel_to_world[:3, 3]
        cuts = [(a, round(mm - origin[a]), f"{'xyz'[a]} = {mm} mm") for a, mm in _CUTS_MM]
    panels = []
    for axis, index, caption in cuts:
        grey = enlarged(cut(template["image"], axis, index))[..., None]
        weight = enlarged(cut(painted.data, axis, index), smooth=False)[..., None]
        opacity = np.clip((np.abs(weight) - _FAINTEST) / (1 - _FAINTEST), 0, 1) ** 0.6
        panels.append(
            (grey + opacity * (np.where(weight < 0, negative, positive) - grey), axis, caption)
        )
    return strip(panels, quality=88)


def _means(painted: Volume, labels: np.ndarray) -> list[tuple[str, float]]:
    regions = np.where(np.isin(labels, list(PARCELS)), labels, STRUCTURE_OF[labels]).ravel()
    sizes = np.bincount(regions)
    means = np.bincount(regions, painted.data.ravel()) / np.maximum(sizes, 1)
    # Voxel weights are on grey matter; what smoothing spills on a ventricle is not about it.
    grey = {n: name for n, name in (STRUCTURES | PARCELS).items() if TISSUE_OF[n] in GREY}
    return [(name, means[n]) for n, name in grey.items() if n < len(means)]


def _readable(column: str) -> str:
    name = column.replace("lh_", "Left ").replace("rh_", "Right ").removesuffix("_volume")
    side, _, rest = name.replace("-", " ").replace("_", " ").partition(" ")
    words = re.sub(_PREFIXES, r"\1 ", rest.lower())
    return f"{side} {words}".strip()
