"""Choosing one setting on the inner splits."""

from collections.abc import Callable, Iterable, Sequence

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.methods.calibration import fit_sharpness
from atrophia.methods.declaration import Features, Fit, Sample, Training

#: Fits a sample under each of several values, sharing what work it can.
Path = Callable[[Sample, Sequence[float]], Iterable[Arrays]]


def search(
    training: Training,
    setting: str,
    values: Sequence[float],
    path: Path,
    score: Callable[[Arrays, Features], np.ndarray],
) -> Fit:
    """Fit everyone under the value with the least held-out log loss; the first, in a tie.

    Accuracy and AUC tie too often among a few dozen people to choose by.
    """
    by_split = [
        [score(state, held_out.features) for state in path(fitted, values)]
        for fitted, held_out in training.inner
    ]
    scores = [np.concatenate(parts) for parts in zip(*by_split, strict=True)]
    best = int(np.argmin([fit_sharpness(each, training.held_out_labels)[1] for each in scores]))
    (state,) = path(training.sample, [values[best]])
    return Fit(state, scores[best], {setting: values[best]})
