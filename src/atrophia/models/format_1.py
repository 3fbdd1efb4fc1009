"""Bringing a model of format 1 up to date, as far as its content allows."""

from dataclasses import replace
from typing import Any

import numpy as np

from atrophia.anatomy import HEAD_SIZE, TYPICAL_HEAD_MM3
from atrophia.io.arrays import under
from atrophia.io.labels import is_site
from atrophia.measures.plausibility import other_scales
from atrophia.measures.references import PET_SETTINGS, TEMPLATE
from atrophia.models.model import Model

#: From a block's features back to a typical head's measures.
_MEASURED = {
    "volume": lambda logs: (np.exp(logs) - 1e-5) * TYPICAL_HEAD_MM3,
    "area": lambda logs: np.exp(logs) * TYPICAL_HEAD_MM3 ** (2 / 3),
    "thickness": lambda values: values,
    "suvr": lambda values: values,
}
_OF_REFERENCES = {
    TEMPLATE: ("image", "labels", "voxel_to_world", "space"),
    PET_SETTINGS: ("reference", "freedoms"),
}
_MASKS = ("BrainMaskVol", "MaskVol")


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only classes."""
    training = dict(header["training"])
    outcome = {"column": header["target"], "within": training.pop("within")}
    task = {"name": "classification", "classes": header["classes"]}
    return header | {"training": training, "outcome": outcome, "task": task}


def upgraded(model: Model) -> Model:
    """Format 1 converted no units, so the model's own are read off its typical control."""
    if not model.ranges:  # saved with its classifier alone
        return model
    _require_whole(model)
    medians: dict[str, float] = {}
    for name in _MEASURED.keys() & model.columns.keys():
        typical = _MEASURED[name](model.ranges[f"{name}/typical"])
        medians |= zip(model.columns[name].tolist(), typical.tolist(), strict=True)
    ranges = dict(model.ranges)
    # It has no covariances, but a brain mask follows head size whatever the atrophy.
    masks = np.isin(model.columns.get("volume", ()), _MASKS)
    if masks.any() and HEAD_SIZE in model.inputs:
        ranges["volume/head_weights"] = masks / masks.sum()
        ranges["volume/head_spread"] = 0.8 * ranges["volume/scale"][masks].mean()
    training = replace(model.training, scales=other_scales(medians))
    return replace(model, training=training, ranges=ranges)


def _require_whole(model: Model) -> None:
    """It has no list of its members. A trial prediction raises if the method lacks one."""
    blocks, classifier = model.method.blocks, model.classifier
    adjusted = [block.name for block in blocks if block.adjusted and model.covariates]
    parts = ["slopes", "sites"] if any(map(is_site, model.covariates)) else ["slopes"]
    by_age = {"slopes", "intercepts", "spread_at_age"}
    ranged = ("mean", "scale", "typical", "limits")
    for arrays, names in (
        (model.ranges, [f"{block.name}/{part}" for block in blocks for part in ranged]),
        (classifier.adjustment, [f"blocks/{name}/{part}" for name in adjusted for part in parts]),
        (model.members.arrays, ["scans", "people", "regions", *model.columns]),
        (
            model.norms,
            ["columns", "mean", "spread", *(by_age if by_age & set(model.norms) else ())],
        ),
        *((each.arrays, _OF_REFERENCES.get(name, ())) for name, each in model.references.items()),
    ):
        if lacking := set(names) - set(arrays):
            raise KeyError(lacking)
    features = {b.name: under(model.ranges, b.name)["typical"][None] for b in blocks}
    covariates = {
        n: np.array(levels[:1] if levels else [0.0]) for n, levels in model.covariates.items()
    }
    classifier.predict(features, covariates)
