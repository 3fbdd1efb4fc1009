"""Applying a saved model to new scans."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.io.labels import read_label_table
from atrophia.io.study import Study
from atrophia.io.tables import find_column, numbers, write_table
from atrophia.measures.store import Store
from atrophia.methods.declaration import Method
from atrophia.models.file import Model
from atrophia.workflows.cohort import as_array, is_missing, values_of
from atrophia.workflows.output import STORE, id_columns
from atrophia.workflows.parallel import Workers
from atrophia.workflows.process import measure_more, process_study
from atrophia.workflows.records import Record

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Predictions:
    table: pd.DataFrame
    #: The reason for each scan that has no prediction, other than those the user rejected.
    failed: dict[str, str]


def predict_study(
    model: Model, model_folder: Path, study: Study, out: Path, workers: Workers
) -> Predictions:
    """Write OUT/predictions.tsv. Measures stored beside the model are used, and not changed."""
    method = model.classifier.method
    if model.measures != measure_versions(method):
        raise InputError(
            "This model was trained on measures that this version computes differently. Retrain "
            f"it: atrophia train STUDY OUT --target {model.target} --methods {model.family}"
        )
    covariates = _read_covariates(model, study)
    store = Store((out / STORE, model_folder / STORE), model.references)
    processed = process_study(study, out, workers, store)
    usable = [index for index, record in enumerate(processed.records) if record.usable]
    processed = measure_more(
        processed, usable, [block.measure for block in method.blocks], workers, out
    )
    failed = processed.failed
    scored, found = [], []
    for index, record in enumerate(processed.records):
        if not record.usable:
            continue
        own = {name: column[index : index + 1] for name, column in covariates.items()}
        rows = {block.name: record.measures(store)[block.measure] for block in method.blocks}
        if problem := _obstacle(model, rows, own):
            failed[str(record.scan.name)] = problem
            log.error("%s: %s", record.scan.name, problem)
            continue
        features = {name: values_of(row, model.columns[name])[None] for name, row in rows.items()}
        scored.append(record)
        found.append(model.classifier.predict(features, own))
    predicted = np.array([each.classes[0] for each in found], int)
    probabilities = np.reshape([each.probabilities for each in found], (-1, len(model.classes)))
    table = id_columns([record.scan.name for record in scored]).assign(
        **prediction_columns(method.name, model.classes, predicted, probabilities),
        warning=[_warning(model, record) for record in scored],
    )
    write_table(out / "predictions.tsv", table)
    return Predictions(table, failed)


def prediction_columns(
    method: str, classes: Sequence[str], predicted: np.ndarray, probabilities: np.ndarray
) -> dict[str, Any]:
    columns = {"method": method, "predicted": np.array(classes)[predicted]}
    return columns | {f"p_{name}": p for name, p in zip(classes, probabilities.T, strict=True)}


def measure_versions(method: Method) -> dict[str, int]:
    return {name: v for block in method.blocks for name, v in block.measure.versions.items()}


def _read_covariates(model: Model, study: Study) -> dict[str, np.ndarray]:
    if not model.covariates:
        return {}
    needs = f"The model corrects for {', '.join(model.covariates)}"
    if study.labels is None:
        raise InputError(f"{needs}. Pass --labels with a table that gives that for each scan.")
    table = read_label_table(study.labels, [scan.name for scan in study.scans])
    covariates = {}
    for name, levels in model.covariates.items():
        if find_column(table.rows, name) is None:
            raise InputError(f'{needs}, but {table.path} has no column "{name}". Add it.')
        column = table.column(name, "")
        spellings = {level.casefold(): level for level in levels or ()}
        known = pd.Series([spellings.get(cell.casefold(), cell) for cell in column])
        covariates[name] = as_array(numbers(column) if levels is None else known)
    return covariates


def _obstacle(model: Model, rows: dict[str, Any], covariates: dict[str, np.ndarray]) -> str:
    for name, (value,) in covariates.items():
        levels = model.covariates[name]
        if is_missing(value):
            return f"the label table gives no {name} for it, which the model corrects for"
        if levels is not None and value not in levels:
            return f'its {name} is "{value}", but the model knows {", ".join(levels)}'
    for name, row in rows.items():
        lacking = np.setdiff1d(model.columns[name], row["columns"])
        if lacking.size:
            return f"its labels lack {lacking.size} of the model's regions, such as {lacking[0]}"
    return ""


def _warning(model: Model, record: Record) -> str:
    problems = [record.reason] if record.reason else []
    if record.source not in model.training["segmentations"]:
        problems.append(
            f"its segmentation ({record.source}) is not of the kind the model was trained on"
        )
    return "; ".join(problems)
