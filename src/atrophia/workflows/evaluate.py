"""Nested cross-validation of a cohort, and its results."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from atrophia.evaluation.folds import Outcome, run_fold
from atrophia.evaluation.metrics import Estimate, summarise
from atrophia.evaluation.splits import INNER_FOLDS, Design, outer_splits
from atrophia.io.files import write_json
from atrophia.io.study import is_simulated
from atrophia.io.tables import write_table
from atrophia.workflows.analysis import Analysis
from atrophia.workflows.output import id_columns, library_versions
from atrophia.workflows.parallel import Workers
from atrophia.workflows.predict import prediction_columns

FORMAT = 1
RESULTS = "results.json"
_COPIES_A_FOLD = 8  # of one block at a time: outer and inner training sets, plain and adjusted


@dataclass(frozen=True)
class Results:
    analysis: Analysis
    design: Design
    #: For each method, its outcome in each fold.
    outcomes: Mapping[str, Sequence[Outcome]]

    def __repr__(self) -> str:
        values = {
            name: {k: e.value for k, e in each.items()} for name, each in self.metrics.items()
        }
        return f"Results for {self.n} people\n{pd.DataFrame(values).T.round(3).to_string()}"

    @property
    def n(self) -> int:
        """The people who may be scored: everyone in the cohort but those who form a reference."""
        return len(self.analysis.cohort.data.scorable)

    @property
    def pooled(self) -> dict[str, list[Outcome]]:
        """For each name that was asked for, the outcomes of all the methods that it stands for."""
        return {
            name: [outcome for method in methods for outcome in self.outcomes[method.name]]
            for name, methods in self.analysis.families.items()
        }

    @cached_property
    def metrics(self) -> dict[str, dict[str, Estimate]]:
        """`metrics["svm"]["auc"].value`, and likewise `.low` and `.high`."""
        people = len(self.analysis.cohort.data.first_visits)
        return {
            name: summarise(each, people) for name, each in {**self.pooled, **self.outcomes}.items()
        }

    @property
    def predictions(self) -> pd.DataFrame:
        """A row for each method, repeat and test person."""
        cohort = self.analysis.cohort
        ids = id_columns([cohort.study.scans[index].name for index in cohort.scans])
        parts = [
            ids.iloc[outcome.split.test].assign(
                **prediction_columns(
                    name, cohort.classes, outcome.predicted, outcome.probabilities
                ),
                repeat=outcome.split.repeat + 1,
                fold=outcome.split.fold + 1,
                true=np.array(cohort.classes)[outcome.labels],
            )
            for name, outcomes in self.outcomes.items()
            for outcome in outcomes
        ]
        return pd.concat(parts, ignore_index=True)

    @property
    def reference_ids(self) -> list[str]:
        """The cohort's people who formed the template or are atlases, as the study spells them."""
        cohort = self.analysis.cohort
        rows = np.setdiff1d(cohort.data.first_visits, cohort.data.scorable)
        return [cohort.study.scans[index].name.participant_id for index in cohort.scans[rows]]

    def to_dict(self) -> dict[str, Any]:
        """The content of results.json."""
        cohort, design = self.analysis.cohort, self.design
        sizes = np.bincount(cohort.data.labels[cohort.data.scorable]).tolist()
        return {
            "format": FORMAT,
            "n": self.n,
            "methods": {
                name: {metric: asdict(estimate) for metric, estimate in metrics.items()}
                for name, metrics in self.metrics.items()
            },
            "classes": dict(zip(cohort.classes, sizes, strict=True)),
            "simulated": is_simulated(cohort.study.path),
            "scans": len(cohort.scans),
            "settings": {
                "target": cohort.target,
                "classes": cohort.classes,
                "covariates": list(cohort.data.covariates),
                "folds": None if design.holdout else design.folds,
                "holdout": design.holdout,
                "repeats": design.repeats,
                "inner_folds": INNER_FOLDS,
            },
            "seed": design.seed,
            "chosen": {
                name: [o.chosen for o in outcomes] for name, outcomes in self.outcomes.items()
            },
            "reference_people": self.reference_ids,
            "left_out": cohort.left_out,
            "skipped_methods": self.analysis.skipped,
            "notes": cohort.notes,
            "versions": library_versions(),
        }


def cross_validate(analysis: Analysis, design: Design, out: Path, workers: Workers) -> Results:
    data = analysis.cohort.data
    work = partial(run_fold, fitter=analysis.fitter(design.seed))
    size = 2**29 + _COPIES_A_FOLD * max(values.nbytes for values in data.features.values())
    folds = list(workers.map(work, outer_splits(data, design), "folds", size))
    outcomes = {
        method.name: [fold[i] for fold in folds] for i, method in enumerate(analysis.methods)
    }
    results = Results(analysis, design, outcomes)
    write_table(out / "predictions.tsv", results.predictions)
    write_json(out / RESULTS, results.to_dict())
    return results
