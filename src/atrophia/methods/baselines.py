"""Linear baselines: logistic regression on a table, and a support vector machine."""

from collections.abc import Iterator, Sequence
from functools import cache, partial

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.measures.blocks import Block
from atrophia.measures.table_blocks import TABLE_BLOCKS
from atrophia.methods.declaration import (
    NEEDS_TABLE,
    Family,
    Features,
    Fit,
    Method,
    Sample,
)
from atrophia.methods.scaling import fit_scaling, standardised
from atrophia.methods.search import search
from atrophia.methods.svm import fit_svms, for_each_class

_LOGISTIC_COSTS = [0.001, 0.01, 0.1, 1, 10]


def svm_path(block: str, sample: Sample, costs: Sequence[float]) -> Iterator[Arrays]:
    """The kernel's mean diagonal is 1, so C has no unit."""
    values = sample.features[block]
    mean = values.mean(axis=0)
    centred = values - mean
    kernel = (centred @ centred.T).astype(float)
    scale = np.sqrt(kernel.diagonal().mean()) or 1.0
    kernel /= scale**2
    for cost in costs:
        duals, intercepts = fit_svms(kernel, sample.labels, cost)
        weights = duals.astype(centred.dtype) @ centred / scale
        yield {"mean": mean, "scale": np.array(scale), "weights": weights, "intercepts": intercepts}


def logistic_path(block: str, sample: Sample, costs: Sequence[float]) -> Iterator[Arrays]:
    """People who lack the block take no part. If a class has nobody else, it says nothing."""
    from sklearn.linear_model import LogisticRegression

    values, classes = sample.features[block], len(np.unique(sample.labels))
    present = ~np.isnan(values).all(axis=1)
    scaling, labels = fit_scaling(values[present]), sample.labels[present]
    table = standardised(scaling, values[present])
    model = LogisticRegression(class_weight="balanced", max_iter=2000, tol=1e-6)
    for cost in costs:
        weights, intercepts = np.zeros((classes, table.shape[1])), np.zeros(classes)
        if len(np.unique(labels)) == classes:
            # Stretching the features is the same as setting C, which scikit-learn 1.10 renames.
            model.fit(table * np.sqrt(cost), labels)
            weights, intercepts = map(
                for_each_class, (model.coef_ * np.sqrt(cost), model.intercept_)
            )
        yield scaling | {"weights": weights, "intercepts": intercepts}


def linear_score(block: str, state: Arrays, features: Features) -> np.ndarray:
    table = standardised(state, features[block])
    return table @ state["weights"].T.astype(float) + state["intercepts"]


def logistic(name: str, block: Block) -> Method:
    score = partial(linear_score, block.name)
    return Method(
        name, (block,), _logistic_fit(block.name), score, partial(linear_weights, block.name)
    )


@cache  # so that two names for one method can be told to be the same
def _logistic_fit(block: str) -> partial[Fit]:
    path, score = partial(logistic_path, block), partial(linear_score, block)
    return partial(search, setting="C", values=_LOGISTIC_COSTS, path=path, score=score)


def linear_weights(block: str, state: Arrays) -> Features:
    return {block: state["weights"][-1] - state["weights"][0]}


def _on_block(name: str, title: str, block: Block) -> Family:
    return Family(
        name,
        title,
        lambda _: (logistic(name, block),),
        ((block.name,), block.title),
        missed=False,
        summary="ridge logistic regression on {blocks}",
    )


_WORDS = {"suvr": "PET uptake", "other": "other columns"}
FAMILIES = (
    Family(
        "logistic",
        "Logistic regression",
        lambda available: (logistic("logistic", available.table[0]),),
        NEEDS_TABLE,
        summary="ridge logistic regression on {blocks}",
    ),
    *(
        _on_block(f"logistic-{b.name}", f"Logistic, {_WORDS.get(b.name, b.name)}", b)
        for b in TABLE_BLOCKS[1:]
    ),
)
