"""`kda`, and the methods that its paper compares it with, on grey-matter density."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import product
from operator import itemgetter
from typing import Any

import numpy as np

from atrophia.io.arrays import Arrays, nest, under
from atrophia.measures.medial_temporal import medial_temporal
from atrophia.measures.references import TEMPLATE
from atrophia.measures.voxels import SCALES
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
from atrophia.methods.kda import discriminant
from atrophia.methods.kda.decomposition import Penalties
from atrophia.methods.kda.discriminant import Products
from atrophia.methods.kda.representation import on_all_columns, specific_parts, split_people
from atrophia.methods.scaling import clipped
from atrophia.methods.search import average_fits, inner_splits, search
from atrophia.methods.svm import fit_svms

_BLOCK = "voxels"
_MOST_SHOWN = 100  # of a fold's test people, in the t-maps
#: Density has hot spots where a warp squeezes the cortex, and most voxels hold only noise. So the
#: linear candidates take z-scores that are cut off, under strong ridges.
_CLIP, _RIDGES = 2.0, (30, 3)
_SVM_SETTINGS = list(product([0.25, 1], [0.3, 1, 3, 10]))  # γ and C


@dataclass(frozen=True)
class _Dictionaries:
    """The fields are parameters of `ClassSpecificDecomposition`."""

    lam: float | None = Penalties.shared
    keep: float = 1

    def cross_fit(self, training: Training) -> tuple[Arrays, np.ndarray, np.ndarray]:
        """Everyone's dictionaries; and held-out people's parts and SRC scores, as new people's."""
        from atrophia.methods.kda.estimator import ClassSpecificDecomposition

        if self not in training.shared:
            model, sample = ClassSpecificDecomposition(self.lam, keep=self.keep), training.sample
            splits = inner_splits(training, itemgetter(_BLOCK))
            parts = model.cross_fit_transform(sample.features[_BLOCK], sample.labels, splits=splits)
            training.shared[self] = model.state_, parts, model.held_out_scores_
        return training.shared[self]

    def fit(self, training: Training) -> Fit:
        """Sparse-representation classification, which has nothing to search."""
        whole, _, scores = self.cross_fit(training)
        return Fit(whole, scores, {})

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        return split_people(state, features[_BLOCK]).scores


@dataclass(frozen=True)
class _Discriminant:
    """`SpectralRegressionKDA` of the maps or, given `dictionaries`, their class-specific parts."""

    dictionaries: _Dictionaries | None
    parameters: Mapping[str, Any] = field(default_factory=dict)

    def fit(self, training: Training) -> Fit:
        from atrophia.methods.kda.estimator import SpectralRegressionKDA

        model, state = SpectralRegressionKDA(**self.parameters), {}
        if self.dictionaries:
            whole, parts, _ = self.dictionaries.cross_fit(training)
            splits, state = training.held_out_splits, nest(dictionaries=whole)
            cv = [
                (np.flatnonzero(splits != n), np.flatnonzero(splits == n))
                for n in np.unique(splits)
            ]
            model.set_params(cv=cv).fit(parts, training.held_out_labels)
        else:
            values, labels = training.sample.features[_BLOCK], training.sample.labels
            model.set_params(shrink_norms=False)
            model.fit(values, labels, splits=inner_splits(training, itemgetter(_BLOCK)))
        chosen = dict(
            zip(("gamma", "delta", "neighbours"), model.best_params_.values(), strict=True)
        )
        return Fit(state | model.state_, model.held_out_scores_, chosen)

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        values = features[_BLOCK]
        if self.dictionaries:
            values = specific_parts(under(state, "dictionaries"), values)
        return discriminant.class_scores(state, values)

    def weights(self, state: Arrays) -> Features:
        """The mean slope of the score, which for a Gaussian kernel is near the linear one's."""
        return {_BLOCK: state["machine/duals"][:, 0].astype(state["rows"].dtype) @ state["rows"]}


_PAPERS = _Discriminant(_Dictionaries())


@dataclass(frozen=True)
class _Averaged:
    """The paper's pipeline, and `RidgeLDA` of the maps at each scale: whole, and in one part."""

    scales: Sequence[str]
    #: The columns of the medial temporal lobes.
    part: np.ndarray

    def fit(self, training: Training) -> Fit:
        papers = _PAPERS.fit(training)
        views = list(product(self.scales, (True, False) if len(self.part) else (True,)))
        models = [self._fit_linear(training, *view) for view in views]
        mix = average_fits(training, [*(m.held_out_scores_ for m in models), papers.inner_scores])
        state = dict(papers.state) | {"factor": np.array(mix.factors[-1])}
        for (name, whole), model, factor in zip(views, models, mix.factors, strict=False):
            weights, intercepts = (
                (factor * model.coef_).astype(np.float32),
                factor * model.intercept_,
            )
            if whole:
                linear = model.scaling_ | {"weights": weights, "intercepts": intercepts}
                state |= nest(**{name: linear})
            else:  # its z-scores are among the whole map's
                state[f"{name}/weights"][:, self.part] += weights
                state[f"{name}/intercepts"] += intercepts
        chosen: dict[str, Any] = {"features": "class-specific part", "share of voxels": 1}
        if mix.best < len(models):
            name, whole = views[mix.best]
            chosen["features"] = f"{'maps' if whole else 'medial temporal lobes'}, {SCALES[name]}"
            chosen["share of voxels"] = models[mix.best].best_params_["keep"]
        return Fit(state, mix.held_out_scores, chosen)

    def _fit_linear(self, training: Training, name: str, whole: bool) -> Any:
        from atrophia.methods.lda import RidgeLDA

        def table(features: Features) -> np.ndarray:
            return features[name] if whole else features[name][:, self.part]

        model, sample = RidgeLDA(_RIDGES, clip=_CLIP), training.sample
        if not whole:
            model.set_params(keep=(1,))
        return model.fit(
            table(sample.features), sample.labels, splits=inner_splits(training, table)
        )

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        """A state without a `factor` holds the paper's pipeline alone."""
        parts = [
            clipped(linear, features[name]) @ linear["weights"].T.astype(float)
            + linear["intercepts"]
            for name in self.scales
            if (linear := under(state, name))
        ]
        if factor := state.get("factor", 1):
            parts.append(factor * _PAPERS.score(state, features))
        return np.sum(parts, axis=0)

    def weights(self, state: Arrays) -> Features:
        """Those of the linear candidates or, if they have none, of the paper's."""
        found = {n: state[f"{n}/weights"][-1] - state[f"{n}/weights"][0] for n in self.scales}
        return {**found, **(_PAPERS.weights(state) if state["factor"] == 1 else {})}


def _details(state: Arrays, features: Features) -> Arrays:
    dictionaries, values = under(state, "dictionaries"), features[_BLOCK]
    people = np.arange(0, len(values), len(values) // _MOST_SHOWN + 1)
    parts = split_people(dictionaries, values[people])
    return {
        "people": people,
        "maps": values[people],
        "specific": on_all_columns(dictionaries, parts.specific, values.shape[1]),
        "shared": on_all_columns(dictionaries, parts.shared[:1], values.shape[1]),
    }


class _GaussianSVM:
    def fit(self, training: Training) -> Fit:
        numbers = range(len(_SVM_SETTINGS))
        found = search(training, "number", numbers, self._path, self.score)
        gamma, cost = _SVM_SETTINGS[int(found.chosen["number"])]
        return Fit(found.state, found.inner_scores, {"gamma": gamma, "C": cost})

    def score(self, state: Arrays, features: Features) -> np.ndarray:
        products = discriminant.products_with(state, features[_BLOCK])
        kernel = products.kernel(float(state["machine/rate"]))
        return kernel @ state["machine/duals"].T + state["machine/intercepts"]

    def weights(self, state: Arrays) -> Features:
        duals = state["machine/duals"].astype(state["rows"].dtype)
        return {_BLOCK: (duals[-1] - duals[0]) @ state["rows"]}

    def _path(self, sample: Sample, numbers: Sequence[float]) -> Iterator[Arrays]:
        state = discriminant.centred_rows(sample.features[_BLOCK])
        products = Products.of(state["rows"], state["rows"])
        for gamma, cost in (_SVM_SETTINGS[int(number)] for number in numbers):
            rate = discriminant.kernel_rate(products, gamma)
            duals, intercepts = fit_svms(products.kernel(rate), sample.labels, cost)
            machine = {"rate": np.array(rate), "duals": duals, "intercepts": intercepts}
            yield state | nest(machine=machine)


def _family(name: str, title: str, model: Any, slow: bool = True, summary: str = "") -> Family:
    def build(available: Available) -> tuple[Method]:
        blocks, used = available.among([_BLOCK]), model
        if model is _Averaged:
            blocks = available.among(list(SCALES))
            references = available.references
            part = medial_temporal(references) if TEMPLATE in references else np.zeros(0, int)
            used = _Averaged([block.name for block in blocks], part)
        weights, details = getattr(used, "weights", None), _details if summary else None
        return (
            Method(
                name, blocks, used.fit, used.score, weights, details=details, slow=slow, version=3
            ),
        )

    return Family(
        name,
        title,
        build,
        NEEDS_VOXELS,
        default=name == "kda",
        summary=summary,
        sources=("elahifasaee2019",),
        report="atrophia.report.methods.kda:section" if summary else "",
    )


_SUMMARY = (
    "spectral regression kernel discriminant analysis of the class-specific part of grey-matter "
    "density"
)
_LINEAR = {"kernel": "linear", "delta": (100, 10, 1, 0.1), "n_neighbors": 0}
FAMILIES = (
    _family(
        "kda",
        "Decomposition and KDA",
        _Averaged,
        summary=f"{_SUMMARY}, averaged by held-out log loss with linear discriminants of the "
        "smoothed and the unsmoothed maps, whole and in the medial temporal lobes",
    ),
    _family("kda-paper", "Decomposition and KDA, as published", _PAPERS, summary=_SUMMARY),
    _family(
        "kda-sparse",
        "Decomposition and sparse KDA",
        _Discriminant(_Dictionaries(), {"sparse": True}),
    ),
    _family("kda-ttest", "t-test, decomposition and KDA", _Discriminant(_Dictionaries(keep=0.2))),
    _family("kda-src", "Decomposition and SRC", _Dictionaries()),
    _family("kda-alone", "KDA alone", _Discriminant(None), slow=False),
    _family("lda", "LDA", _Discriminant(None, _LINEAR), slow=False),
    _family("src", "SRC", _Dictionaries(None)),
    _family("rbf-svm", "RBF SVM", _GaussianSVM(), slow=False),
)
