"""The baseline on maps: linear support vector machines on grey-matter density."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.measures.blocks import Block
from atrophia.measures.voxels import SCALES
from atrophia.methods.baselines import linear_score, linear_weights, svm_path
from atrophia.methods.declaration import (
    NEEDS_VOXELS,
    Available,
    Family,
    Features,
    Fit,
    Method,
    Training,
)
from atrophia.methods.scaling import by_block
from atrophia.methods.search import average_fits, search

_SVM_COSTS = [0.1, 0.3, 1, 3, 10, 30, 100]


def _fit_svm(blocks: Sequence[Block], training: Training) -> Fit:
    """An SVM at each scale, with its own C. Their average is one linear model of all the blocks."""
    fits = [
        search(training, "C", _SVM_COSTS, partial(svm_path, b.name), partial(linear_score, b.name))
        for b in blocks
    ]
    mix, states = average_fits(training, [f.inner_scores for f in fits]), [f.state for f in fits]
    weights = [
        float(f / s["scale"]) * s["weights"] for f, s in zip(mix.factors, states, strict=True)
    ]
    state = {
        "mean": np.hstack([each["mean"] for each in states]),
        "scale": np.array(1.0),
        "weights": np.hstack(weights),
        "intercepts": mix.factors @ [each["intercepts"] for each in states],
        "widths": np.array([len(each["mean"]) for each in states]),
    }
    chosen: dict[str, Any] = {"maps": SCALES[blocks[mix.best].name], **fits[mix.best].chosen}
    return Fit(state, mix.held_out_scores, chosen)


def _svm(name: str, scales: Sequence[str], available: Available) -> tuple[Method]:
    blocks = available.among(scales)

    def score(state: Arrays, features: Features) -> np.ndarray:
        return linear_score("", state, {"": np.hstack([features[b.name] for b in blocks])})

    def weights(state: Arrays) -> Features:
        return by_block(blocks, state, linear_weights("", state)[""])

    return (Method(name, blocks, partial(_fit_svm, blocks), score, weights),)


FAMILIES = (
    Family(
        "svm",
        "Linear SVM",
        partial(_svm, "svm", list(SCALES)),
        NEEDS_VOXELS,
        summary="linear SVMs on {blocks}, averaged by held-out log loss",
    ),
    Family(
        "svm-smoothed",
        "Linear SVM, smoothed maps alone",
        partial(_svm, "svm-smoothed", ["voxels"]),
        NEEDS_VOXELS,
        default=False,
        summary="a linear SVM on {blocks}",
    ),
)
