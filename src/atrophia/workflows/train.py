"""Fitting each method on the whole cohort, and saving it."""

from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from atrophia.measures.template import TEMPLATE
from atrophia.methods.registry import METHODS
from atrophia.models.file import Model, save_model
from atrophia.workflows.analysis import Analysis
from atrophia.workflows.output import library_versions
from atrophia.workflows.predict import measure_versions


@dataclass(frozen=True)
class Trained:
    #: The file of each method.
    models: dict[str, Path]
    analysis: Analysis = field(repr=False)


def train_models(analysis: Analysis, seed: int, out: Path) -> Trained:
    """Write OUT/METHOD.atrophia for each method."""
    cohort, processed = analysis.cohort, analysis.processed
    data = cohort.data
    sizes = np.bincount(data.labels[data.first_visits]).tolist()
    training = {
        "people": dict(zip(cohort.classes, sizes, strict=True)),
        "segmentations": sorted({processed.records[index].source for index in cohort.scans}),
        "seed": seed,
        "versions": library_versions(),
    }
    covariates = {
        name: np.unique(column).tolist() if column.dtype.kind == "U" else None
        for name, column in data.covariates.items()
    }
    paths = {}
    families = [name for name, methods in analysis.families.items() for _ in methods]
    classifiers = analysis.fitter(seed).fit(np.arange(len(data.people)))
    for family, classifier in zip(families, classifiers, strict=True):
        method, references = classifier.method, processed.store.references
        model = Model(
            family,
            classifier,
            cohort.target,
            cohort.classes,
            covariates,
            {block.name: cohort.columns[block.name] for block in method.blocks},
            references if METHODS[family].needs_atlases else {TEMPLATE: references[TEMPLATE]},
            measure_versions(method),
            training,
        )
        paths[method.name] = out / f"{method.name}.atrophia"
        save_model(model, paths[method.name])
    return Trained(paths, analysis)
