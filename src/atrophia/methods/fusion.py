"""Stacking: a weighted sum of other methods' calibrated log probabilities.

The weights come from the members' inner held-out scores. They cannot be negative, so a member that
only adds noise gets none, and they are averaged over Bayesian bootstraps, so that a few people
cannot decide between two members. A member that lacks a person's data adds nothing,
and so being missing is not a feature.
"""

from collections.abc import Sequence
from functools import partial

import numpy as np

from atrophia.io.arrays import Arrays, nest, under
from atrophia.methods.declaration import Available, Family, Features, Fit, Method, Training
from atrophia.methods.lazy import take_rows
from atrophia.tasks.catalogue import TASKS
from atrophia.tasks.task import Loss

NAME = "fusion"
_BOOTSTRAPS = 16
_RIDGE = 1.0  # a standard normal prior on each weight; a lone calibrated member needs 1


def stack(scores: np.ndarray, loss: Loss) -> np.ndarray:
    """The non-negative weights of `scores`, [members, people, columns], with the least loss."""
    from scipy.optimize import minimize

    flat = scores.reshape(len(scores), -1)

    def penalised(weights: np.ndarray) -> tuple[float, np.ndarray]:
        value, gradient = loss((weights @ flat).reshape(scores.shape[1:]))
        return value + _RIDGE * weights @ weights / 2, flat @ gradient.ravel() + _RIDGE * weights

    start, bounds = np.full(len(scores), 1 / len(scores)), [(0, None)] * len(scores)
    return minimize(penalised, start, jac=True, method="L-BFGS-B", bounds=bounds, tol=1e-7).x


def member_state(state: Arrays, member: Method) -> Arrays:
    return under(state, f"members/{member.name}")


def _fit(members: Sequence[Method], training: Training) -> Fit:
    scores = np.array([fit.inner_scores for fit, _ in training.members])
    labels, splits = training.held_out_labels, training.held_out_splits
    draws = np.random.default_rng(training.seed).exponential(size=(_BOOTSTRAPS, len(labels)))
    # People are compared with those who have the same kinds of measure, or a member could earn
    # its weight by telling who had a PET.
    everything = _build(Available({}, {}, tuple(members)))[0]
    patterns = np.concatenate([everything.patterns(held.features) for _, held in training.inner])
    loss = training.task.loss_within
    weights = np.mean([stack(scores, loss(labels, patterns, counts)) for counts in draws], axis=0)
    weights = weights if weights.any() else weights + 1 / len(weights)
    # Each split is scored under weights from the others, at the strength of the final ones.
    inner = np.empty(scores.shape[1:])
    for split in np.unique(splits):
        rest = splits != split
        others = stack(scores[:, rest], loss(labels[rest], patterns[rest])) + 1e-6
        inner[splits == split] = np.tensordot(others / others.sum(), scores[:, splits == split], 1)
    shares = weights / weights.sum()
    states = {
        f"members/{m.name}": fit.state
        for m, (fit, _) in zip(members, training.members, strict=True)
    }
    chosen = {m.name: round(float(share), 3) for m, share in zip(members, shares, strict=True)}
    calibrations = [calibration for _, calibration in training.members]
    mixing = {
        "factors": shares * [each.inverse_temperature for each in calibrations],
        "offsets": shares[:, None] * [each.offsets for each in calibrations],
    }
    return Fit(nest(**states) | mixing, inner, chosen)


def _score(members: Sequence[Method], state: Arrays, features: Features) -> np.ndarray:
    total = np.zeros((len(features[members[0].blocks[0].name]), state["offsets"].shape[1]))
    for member, factor, offsets in zip(members, state["factors"], state["offsets"], strict=True):
        rows = np.flatnonzero(member.has_data(features))
        if factor and rows.size:
            scores = member.score(member_state(state, member), take_rows(features, rows))
            total[rows] += factor * scores + offsets
    return total


def _build(available: Available) -> tuple[Method]:
    members = available.members
    blocks = tuple({block.name: block for m in members for block in m.blocks}.values())
    return (
        Method(NAME, blocks, partial(_fit, members), partial(_score, members), members=members),
    )


FAMILY = Family(
    NAME,
    "Fusion",
    _build,
    ((), "two other methods to combine"),
    summary="non-negative stacking of the other methods' calibrated held-out scores",
    tasks=tuple(TASKS),
)
FAMILIES = (FAMILY,)
