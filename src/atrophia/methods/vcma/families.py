"""`vcma`, and the methods that its paper compares it with, on densities in K atlases' spaces."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import product

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.measures.atlases import atlas_block, atlas_name
from atrophia.methods.declaration import (
    NEEDS_VOXELS,
    Available,
    Family,
    Features,
    Fit,
    Method,
    Sample,
    Training,
)
from atrophia.methods.vcma import ensemble, selection
from atrophia.methods.vcma.regions import Regions, find_regions
from atrophia.methods.vcma.selection import LAMBDAS, MAIN_WEIGHT, Selector, Setting

_SUMMARY = (
    "a vote of linear SVMs on watershed regions of grey-matter density in several atlases' spaces, "
    "selected with each atlas in turn as the main view"
)
_SOURCE = (
    "Liu, Zhang and Shen (2015). View-centralized multi-atlas classification for Alzheimer's "
    "disease diagnosis."
)
_GRID = selection.lambda_grid(LAMBDAS, LAMBDAS)
_SWEPT_WEIGHTS = [step / 10 for step in range(1, 10)]


@dataclass(frozen=True)
class _Ensemble:
    """Watershed regions in some atlases' spaces, a way to select among them, and the SVMs."""

    greys: dict[str, np.ndarray]  # each atlas's mask
    select: Selector
    settings: Sequence[Setting]
    diagnose: bool = False

    def fit(self, training: Training) -> Fit:
        def tables(
            split: int, fitted: Sample, *others: Sample
        ) -> tuple[list, list[ensemble.Table]]:
            samples = (fitted, *others)
            for name in self.greys:
                if (name, split) not in training.shared:
                    training.shared[name, split] = _regions_and_means(
                        name, self.greys[name], samples
                    )
            regions, means = zip(
                *(training.shared[name, split] for name in self.greys), strict=True
            )
            views = np.repeat(np.arange(len(regions)), [len(each) for each in regions])
            blocks = zip(zip(*means, strict=True), samples, strict=True)
            return list(regions), [ensemble.Table(np.hstack(X), s.labels, views) for X, s in blocks]

        select = self.select
        if select is selection.random_subspaces:
            select = partial(select, seed=training.seed)
        inner = (tables(split, *samples)[1] for split, samples in enumerate(training.inner))
        found = ensemble.search_settings(inner, select, self.settings)
        chosen = self.settings[found.best]
        regions, (table,) = tables(-1, training.sample)
        state = dict(ensemble.fit_ensemble(table, select, chosen))
        for name, each in zip(self.greys, regions, strict=True):
            state |= {f"{name}/members": each.members, f"{name}/starts": each.starts}
        if self.diagnose:
            state |= _diagnostics(table, chosen) | {"grid_accuracy": found.accuracies}
        return Fit(state, ensemble.as_scores(found.scores), chosen)

    def decisions(self, state: Arrays, features: Features) -> np.ndarray:
        means = [_regions(state, name).means(features[name]) for name in self.greys]
        return ensemble.decisions(state, np.hstack(means))

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        return ensemble.as_scores(ensemble.mean_decision(self.decisions(state, features)))

    def decide(self, state: Arrays, features: Features) -> np.ndarray:
        return ensemble.vote(self.decisions(state, features))

    def weights(self, state: Arrays) -> Features:
        return self._on_voxels(state, state["weights"].mean(axis=0))

    def details(self, state: Arrays, features: Features) -> Arrays:
        details = {"decisions": self.decisions(state, features)}
        if self.diagnose:
            signed = state["selected"].any(axis=0) * state["directions"]
            selected = self._on_voxels(state, signed)
            details |= {
                f"selected/{name}": signs.astype(np.int8) for name, signs in selected.items()
            }
            details |= {
                name: state[name] for name in ("grid_accuracy", "atlas_correlation", "objective")
            }
        return details

    def _on_voxels(self, state: Arrays, by_region: np.ndarray) -> Features:
        spread = {}
        for name, grey in self.greys.items():
            regions = _regions(state, name)
            own, by_region = np.split(by_region, [len(regions)])
            spread[name] = regions.spread(own, int(grey.sum()))
        return spread


def _regions_and_means(
    name: str, grey: np.ndarray, samples: Sequence[Sample]
) -> tuple[Regions, list]:
    """Regions from the first sample, and every sample's means in them."""
    values = [sample.features[name] for sample in samples]
    regions = find_regions(values[0], samples[0].labels, np.flatnonzero(grey), grey.shape)
    return regions, [regions.means(each) for each in values]


def _regions(state: Arrays, name: str) -> Regions:
    return Regions(state[f"{name}/members"], state[f"{name}/starts"])


def _diagnostics(table: ensemble.Table, chosen: Setting) -> dict[str, np.ndarray]:
    X, y, _, _ = table.standardised()
    (cold,) = selection.centred_on(table.views == 0, X, y, [chosen], MAIN_WEIGHT, record=True)
    return {
        "directions": np.sign(y @ X),
        "atlas_correlation": atlas_correlation(X, table.views),
        "objective": np.array([y @ y / (2 * len(y)), *cold.history]),
    }


def atlas_correlation(X: np.ndarray, views: np.ndarray) -> np.ndarray:
    """Equation 7, for standardised features: how well each has a twin in another atlas."""
    blocks = [X[:, views == view].astype(np.float32) for view in np.unique(views)]
    best = [(one.T @ other).max(axis=1).mean() / len(X) for one, other in product(blocks, repeat=2)]
    matrix = np.reshape(best, (len(blocks), -1))
    return (matrix + matrix.T) / 2


#: From the number of atlases to each member's label, atlases and selector.
_Members = Callable[[int], list[tuple[str, range, Selector]]]


def _family(
    name: str, title: str, members: _Members, settings: Sequence[Setting], varies: str = ""
) -> Family:
    def build(available: Available) -> tuple[Method, ...]:
        references = available.references
        count = next(n for n in range(len(references) + 1) if atlas_name(n) not in references)
        methods = []
        for label, atlases, select in members(count):
            greys = {atlas_name(i): references[atlas_name(i)].arrays["grey"] for i in atlases}
            own = _Ensemble(greys, select, settings, diagnose=name == "vcma")
            blocks = tuple(map(atlas_block, atlases))
            method = Method(f"{name}-{label}".rstrip("-"), blocks, own.fit, own.score, own.weights)
            methods.append(replace(method, decide=own.decide, details=own.details, slow=True))
        return tuple(methods)

    return Family(
        name,
        title,
        build,
        NEEDS_VOXELS,
        default=name == "vcma",
        most_classes=2,
        needs_atlases=True,
        varies=varies,
        summary=_SUMMARY * (name == "vcma"),
        sources=(_SOURCE,),
    )


def _on_all(name: str, title: str, select: Selector, settings: Sequence[Setting]) -> Family:
    return _family(name, title, lambda count: [("", range(count), select)], settings)


def _on_each(name: str, title: str, select: Selector, settings: Sequence[Setting]) -> Family:
    def members(count: int) -> list[tuple[str, range, Selector]]:
        return [(str(i + 1), range(i, i + 1), select) for i in range(count)]

    return _family(f"{name}-single", f"{title}, one atlas", members, settings, "atlas")


FAMILIES = (
    _on_all("vcma", "View-centralized multi-atlas", selection.view_centralized, _GRID),
    _on_each("vcma", "View-centralized", selection.view_centralized, _GRID),
    _on_all("pearson", "Pearson ranking", selection.pearson, selection.SIZES),
    _on_each("pearson", "Pearson ranking", selection.pearson, selection.SIZES),
    _on_all("compare", "COMPARE", selection.compare, selection.SIZES),
    _on_each("compare", "COMPARE", selection.compare, selection.SIZES),
    _on_all("subspaces", "Random subspaces", selection.random_subspaces, selection.SIZES),
    _on_all("lasso", "Lasso ensemble", selection.lasso, selection.PENALTIES),
    _family(
        "vcma-count",
        "View-centralized, by number of atlases",
        lambda count: [(str(n), range(n), selection.view_centralized) for n in range(1, count + 1)],
        _GRID,
        "number of atlases",
    ),
    _family(
        "vcma-weight",
        "View-centralized, by main-view weight",
        lambda count: [
            (str(a), range(count), partial(selection.view_centralized, main_weight=a))
            for a in _SWEPT_WEIGHTS
        ],
        _GRID,
        "main-view weight",
    ),
)
