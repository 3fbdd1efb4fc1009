"""`gdca`, and the methods that its paper compares it with, on the whole region table."""

from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np
import scipy

from atrophia.io.arrays import Arrays, nest, under
from atrophia.measures.blocks import Block
from atrophia.methods.declaration import (
    NEEDS_TABLE,
    REPORT,
    Available,
    Family,
    Features,
    Fit,
    Method,
    Training,
)
from atrophia.methods.gdca.components import class_scores, leading, project, scores_by_count
from atrophia.methods.gdca.gaussians import balanced_accuracies, likeliest
from atrophia.methods.gdca.learners import LEARNERS, Learner
from atrophia.methods.lazy import take_rows
from atrophia.methods.scaling import (
    block_numbers,
    by_block,
    fit_scaling,
    joined,
    standardised,
    widths,
)
from atrophia.methods.search import inner_splits

if TYPE_CHECKING:
    from atrophia.methods.gdca.estimator import GDCA

_MOST_SHOWN = 1000  # training people, in the learning curve and the projection


@dataclass(frozen=True)
class _Gaussian:
    """The other fields are parameters of `GDCA`."""

    blocks: tuple[Block, ...]
    select: str = "best"
    order: str = "accuracy"
    covariance: str = "shared"

    def estimator(self, training: Training) -> "GDCA":
        from atrophia.methods.gdca.estimator import GDCA

        key = (GDCA, self.select, self.order, self.covariance)
        if key not in training.shared:
            sample, table = training.sample, partial(joined, self.blocks)
            views = block_numbers(self.blocks, sample.features)
            model = GDCA(self.covariance, select=self.select, views=views, order=self.order)
            splits = inner_splits(training, table)
            training.shared[key] = model.fit(table(sample.features), sample.labels, splits=splits)
        return training.shared[key]

    def fit(self, training: Training) -> Fit:
        model, sample = self.estimator(training), training.sample
        ranked, count = model.ranked_states_[-1], model.n_components_
        shown = np.arange(0, len(sample.labels), len(sample.labels) // _MOST_SHOWN + 1)
        table, labels = joined(self.blocks, take_rows(sample.features, shown)), sample.labels[shown]
        report = dict(ranked) | {
            "count": np.array(count),
            "training": balanced_accuracies(likeliest(scores_by_count(ranked, table)), labels),
            "validation": model.accuracies_,
            "training_view": _view(ranked, count, table),
            "training_labels": labels,
        }
        chosen: dict[str, Any] = {"components": count}
        if self.select == "average":
            chosen["components ranked"] = model.n_ranked_
            chosen["measures"] = "all" if model.view_ is None else self.blocks[model.view_].name
            if model.keep_ < 1:
                chosen["measures"] = f"the {model.keep_:.0%} that differ most"
        state = model.state_ | {"widths": widths(self.blocks, sample.features)}
        return Fit(state | nest(**{REPORT: report}), model.held_out_scores_, chosen)

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        return class_scores(state, joined(self.blocks, features))

    def weights(self, state: Arrays) -> Features:
        if "weights" in state:
            return by_block(self.blocks, state, state["weights"][-1] - state["weights"][0])
        apart = state["means"][-1] - state["means"][0]
        direction = np.mean(
            [scipy.linalg.cho_solve((f, True), apart) for f in state["factors"]], axis=0
        )
        return by_block(self.blocks, state, state["axes"] @ direction)

    def details(self, state: Arrays, features: Features) -> Arrays:
        whole, table = under(state, REPORT), joined(self.blocks, features)
        kept = ("training", "validation", "training_view", "training_labels")
        return {name: whole[name] for name in kept} | {
            "predicted": scores_by_count(whole, table).argmax(axis=2).astype(np.int8),
            "view": _view(whole, int(whole["count"]), table),
        }


def _view(whole: Arrays, count: int, table: np.ndarray) -> np.ndarray:
    """Three whitened directions: those that the class means span, then the best components."""
    state = leading(whole, max(count, 3))
    factor = state["factors"][0]
    means = scipy.linalg.solve_triangular(
        factor, (state["means"][:0:-1] - state["means"][0]).T, lower=True
    )
    axes = np.linalg.qr(np.hstack([means, np.eye(len(means), 3)]))[0][:, :3]
    view = scipy.linalg.solve_triangular(factor, project(state, table).T, lower=True).T @ axes
    return np.pad(view * np.sign(axes.T @ means[:, 0] + 1e-9), [(0, 0), (0, 3 - view.shape[1])])


@dataclass(frozen=True)
class _Compared:
    """Another classifier, on the standardised table or on GDCA's components."""

    blocks: tuple[Block, ...]
    learner: Learner
    transformed: bool

    def fit(self, training: Training) -> Fit:
        samples = [*(fitted for fitted, _ in training.inner), training.sample]
        tables, chosen = [joined(self.blocks, sample.features) for sample in samples], {}
        if self.transformed:
            model = _Gaussian(self.blocks).estimator(training)
            chosen["components"] = model.n_components_
            inputs = [leading(state, model.n_components_) for state in model.ranked_states_]
        else:
            inputs = [fit_scaling(table) for table in tables]
        states = [
            nest(
                input=each,
                learner=self.learner.fit(self._inputs(each, table), s.labels, training.seed),
            )
            for each, table, s in zip(inputs, tables, samples, strict=True)
        ]
        pairs = zip(states, training.inner, strict=False)
        scores = [self.score(state, held_out.features) for state, (_, held_out) in pairs]
        return Fit(states[-1], np.concatenate(scores), chosen)

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        table = self._inputs(under(state, "input"), joined(self.blocks, features))
        return self.learner.score(under(state, "learner"), table)

    def _inputs(self, state: Arrays, table: np.ndarray) -> np.ndarray:
        return (project if self.transformed else standardised)(state, table)


def _gaussian(name: str, title: str, summary: str = "", **parameters: str) -> Family:
    def build(available: Available) -> tuple[Method]:
        model = _Gaussian(available.table, **parameters)
        details = model.details if summary else None
        return (Method(name, model.blocks, model.fit, model.score, model.weights, details=details),)

    return Family(
        name,
        title,
        build,
        NEEDS_TABLE,
        default=name == "gdca",
        most_classes=4,
        summary=summary,
        sources=("fang2020",),
        report="atrophia.report.methods.gdca:section" if summary else "",
    )


def _compared(kind: str, transformed: bool) -> Family:
    name, learner = f"{'gdca' if transformed else 'table'}-{kind}", LEARNERS[kind]

    def build(available: Available) -> tuple[Method]:
        model = _Compared(available.table, learner, transformed)
        return (Method(name, model.blocks, model.fit, model.score),)

    title = f"{learner.title}, {'on GDCA components' if transformed else 'on the table'}"
    return Family(name, title, build, NEEDS_TABLE, default=False, most_classes=4)


_SUMMARY = "Gaussian discriminative component analysis of {blocks}"
FAMILIES = (
    _gaussian(
        "gdca",
        "GDCA",
        f"{_SUMMARY}, averaged over sets of components by their held-out log loss",
        select="average",
    ),
    _gaussian("gdca-paper", "GDCA, as published", _SUMMARY),
    _gaussian("gdca-separate", "GDCA, a covariance a class", covariance="separate"),
    _gaussian("gda", "Gaussian, all components", order="variance", select="all"),
    _gaussian("gda-pca", "Gaussian, PCA order", order="variance"),
    _gaussian("gda-lasso", "Gaussian, Lasso order", order="lasso"),
    _gaussian("gda-anova", "Gaussian, ANOVA order", order="anova"),
    *(_compared(kind, transformed) for transformed in (False, True) for kind in LEARNERS),
)
