"""`hippocampus`, and the methods that its paper compares it with."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy.special import logsumexp

from atrophia.io.arrays import Arrays, nest, under
from atrophia.methods.declaration import Available, Family, Features, Fit, Method, Sample, Training
from atrophia.methods.hippocampus import coding, patches
from atrophia.methods.hippocampus.boosting import boosted_scores, fit_boosting
from atrophia.methods.scaling import fit_scaling, standardised
from atrophia.methods.search import least_loss, search

_SHAPE, _SIZE = "morphometry", "hippocampal_size"
_NEEDS = ((_SHAPE,), "whole T1 scans or hippocampal masks")
_ROUNDS, _SHARE_A_ROUND = 200, 0.05
_MOST_LEARNERS = 500  # people whose patches shape the dictionary; more add only time


@dataclass(frozen=True)
class _SparseCoding:
    channels: tuple[int, ...]
    atoms: int
    epochs: int
    windows: int

    def fit(self, training: Training) -> Fit:
        """The dictionary sees no label, so it is learned once and serves the inner splits too."""
        values, labels = training.sample.features[_SHAPE], training.sample.labels
        random = np.random.default_rng(training.seed)
        state = patches.fit_windows(values, self.channels, self.windows, random)
        learners = patches.cut_patches(
            state, values[random.permutation(len(values))[:_MOST_LEARNERS]]
        )
        state["dictionary"] = coding.learn_dictionary(
            learners, self.atoms, coding.PENALTY, self.epochs, random
        )
        del learners
        state["penalty"] = np.array(coding.PENALTY)
        pooled, options = patches.pooled_codes(state, values), (1, patches.SEGMENTS)
        tables = [patches.as_features(pooled, segments) for segments in options]
        boost = partial(fit_boosting, rounds=_ROUNDS, share=_SHARE_A_ROUND, random=random)
        by_split = [
            [boosted_scores(boost(X[fitted], labels[fitted]), X[held_out]) for X in tables]
            for fitted, held_out in training.inner_rows
        ]
        scores = np.concatenate(by_split, axis=1)
        best = least_loss(scores, training.held_out_labels)
        state |= nest(stumps=boost(tables[best], labels)) | {"segments": np.array(options[best])}
        return Fit(state, scores[best], {"segments": options[best]})

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        pooled = patches.pooled_codes(state, features[_SHAPE])
        return boosted_scores(
            under(state, "stumps"), patches.as_features(pooled, int(state["segments"]))
        )


def _parzen_path(column: int, sample: Sample, widths: Sequence[float]) -> Iterator[Arrays]:
    values = sample.features[_SIZE][:, column::2]
    scaling = fit_scaling(values)
    for width in widths:
        own = {
            "points": standardised(scaling, values),
            "labels": sample.labels,
            "width": np.array(width),
        }
        yield scaling | own


def _parzen_score(column: int, state: Arrays, features: Features) -> np.ndarray:
    """Each class's log density, by Gaussian windows. So the prevalence is taken as equal."""
    offsets = standardised(state, features[_SIZE][:, column::2])[:, None] - state["points"]
    logs, labels = -(offsets**2).sum(axis=2) / (2 * state["width"] ** 2), state["labels"]
    sizes = np.bincount(labels)
    return np.column_stack(
        [logsumexp(logs[:, labels == n], axis=1) for n in range(len(sizes))]
    ) - np.log(sizes)


def _coded(name: str, title: str, channels: tuple[int, ...], **described: object) -> Family:
    def build(available: Available) -> tuple[Method]:
        own = _SparseCoding(channels, coding.ATOMS, coding.EPOCHS, patches.WINDOWS_A_SIDE)
        return (Method(name, available.among([_SHAPE]), own.fit, own.score, slow=True),)

    return Family(name, title, build, _NEEDS, default=bool(described), **described)  # type: ignore[arg-type]


def _parzen(word: str, column: int) -> Family:
    name, score = f"hippocampus-{word}", partial(_parzen_score, column)
    path = partial(_parzen_path, column)
    fit = partial(search, setting="width", values=[2, 1, 0.5, 0.25], path=path, score=score)

    def build(available: Available) -> tuple[Method]:
        return (Method(name, available.among([_SIZE]), fit, score),)

    return Family(name, f"Hippocampal {word}, Parzen", build, _NEEDS, default=False)


FAMILIES = (
    _coded(
        "hippocampus",
        "Hippocampal sparse coding",
        (0, 1, 2, 3),
        summary="AdaBoost on max-pooled sparse codes of patches of hippocampal surface tensors and "
        "radial distance",
        sources=(
            "Zhang et al. (2016). Applying sparse coding to surface multivariate tensor-based "
            "morphometry to predict future cognitive decline. IEEE ISBI.",
        ),
    ),
    _coded("hippocampus-mtbm", "Sparse coding, mTBM alone", (0, 1, 2)),
    _coded("hippocampus-radial", "Sparse coding, radial distance alone", (3,)),
    _parzen("volume", 0),
    _parzen("area", 1),
)
