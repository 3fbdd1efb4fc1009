"""Who is in an analysis: scans joined to their labels, and an account of everyone left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.evaluation.dataset import Dataset
from atrophia.io.arrays import Arrays
from atrophia.io.labels import LabelTable, class_key, near_match, order_classes, read_label_table
from atrophia.io.study import Study
from atrophia.measures.features import Block
from atrophia.workflows.records import Processed, Record

_MOST_SUGGESTIONS = 200


@dataclass(frozen=True)
class Cohort:
    """`data` has a row for each of `scans`, which index the study's scans."""

    study: Study
    table: LabelTable
    target: str
    classes: tuple[str, ...]
    scans: np.ndarray
    data: Dataset
    #: The reason for each scan or table row that takes no part.
    left_out: Mapping[str, str]
    columns: Arrays
    notes: tuple[str, ...] = ()


def label_scans(
    study: Study, target: str, classes: Sequence[str] | None, covariates: Sequence[str]
) -> Cohort:
    """The cohort as the label table has it. This needs no scan to be read, so it comes first."""
    if study.labels is None:
        raise InputError(
            f"{study.path}: no participants.tsv. Pass --labels with a table of diagnoses."
        )
    names = [scan.name for scan in study.scans]
    table = read_label_table(study.labels, names)
    listed = (table.rows != "").any(axis=1).to_numpy()
    if not listed.any():
        raise InputError(
            f"{table.path}: none of its IDs ({', '.join(table.unmatched[:3]) or 'it has none'}) "
            f"matches a scan's ({', '.join(name.participant_id for name in names[:3])})."
        )
    diagnoses = table.column(target, "--target")
    ordered = order_classes(diagnoses, classes)
    numbers = {class_key(name): number for number, name in enumerate(ordered)}
    labels = diagnoses.map(class_key).map(numbers)
    columns = {str(column.name): column for column in map(table.covariate, covariates)}
    if diagnoses.name in columns:
        raise InputError(f'"{diagnoses.name}" is the target, so it cannot be one of --covariates.')
    left_out = {}
    for index, (name, diagnosis) in enumerate(diagnoses.items()):
        lacking = [key for key, column in columns.items() if is_missing(column.iloc[index])]
        if not listed[index]:
            near = len(table.unmatched) <= _MOST_SUGGESTIONS and near_match(name, table.unmatched)
            left_out[name] = f"not in {table.path.name}" + (f"; is it {near}?" if near else "")
        elif pd.isna(labels.iloc[index]):
            left_out[name] = f"its {diagnoses.name} is {diagnosis or 'missing'}"
        elif lacking:
            left_out[name] = f"its {lacking[0]} is missing"
    scans = np.flatnonzero(~diagnoses.index.isin(list(left_out)))
    left_out |= dict.fromkeys(table.unmatched, f"in {table.path.name}, but has no scan")
    data = Dataset(
        people=np.array([name.person for name in names])[scans],
        labels=labels.to_numpy()[scans].astype(int),
        n_classes=len(ordered),
        covariates={name: as_array(column)[scans] for name, column in columns.items()},
    )
    return Cohort(study, table, str(diagnoses.name), ordered, scans, data, left_out, {})


def keep_usable(cohort: Cohort, processed: Processed) -> Cohort:
    """Leave out the scans that failed or were rejected, and note who may not be scored."""
    records = [processed.records[index] for index in cohort.scans]
    unusable = {
        str(r.scan.name): f"{r.status}: {r.reason}".rstrip(": ") for r in records if not r.usable
    }
    kept = np.flatnonzero([record.usable for record in records])
    _refuse_copies([records[index] for index in kept])
    data = replace(cohort.data.take(kept), features={}, reference_people=processed.reference_people)
    return replace(
        cohort, scans=cohort.scans[kept], data=data, left_out={**unusable, **cohort.left_out}
    )


def add_features(cohort: Cohort, processed: Processed, blocks: Sequence[Block]) -> Cohort:
    """Stack each block, in the columns that every scan has."""
    records = [processed.records[index] for index in cohort.scans]
    notes = list(cohort.notes)
    if len({record.source for record in records}) > 1:
        notes.append(
            "Some scans have a supplied segmentation and some the network's (see quality.tsv). "
            "The two give different volumes, which a classifier can mistake for disease."
        )
    columns, features = {}, {}
    for block in blocks:
        rows = [record.measures(processed.store)[block.measure] for record in records]
        shared = reduce(_in_both, (row["columns"] for row in rows))
        if dropped := max(len(row["columns"]) for row in rows) - len(shared):
            notes.append(f"{dropped} of the {block.title} are not used, as some scans lack them.")
        columns[block.name] = shared
        features[block.name] = np.array([values_of(row, shared) for row in rows])
    data = replace(cohort.data, features=features)
    return replace(cohort, data=data, columns=columns, notes=tuple(notes))


def _in_both(one: np.ndarray, other: np.ndarray) -> np.ndarray:
    return one if np.array_equal(one, other) else one[np.isin(one, other)]


def values_of(row: Arrays, columns: np.ndarray) -> np.ndarray:
    """A scan's features in the order of `columns`, which it must all have."""
    if np.array_equal(row["columns"], columns):
        return row["values"]
    return pd.Series(row["values"], row["columns"]).loc[columns].to_numpy()


def require_enough_controls(cohort: Cohort) -> None:
    """A regression with nearly as many terms as controls would erase the controls themselves."""
    data = cohort.data
    controls = np.count_nonzero(data.labels[data.first_visits] == 0)
    terms = sum(len(set(c)) - 1 if c.dtype.kind == "U" else 1 for c in data.covariates.values())
    if 4 * terms > controls:
        raise InputError(
            f"--covariates {','.join(data.covariates)} needs {terms} slopes, which takes "
            f'{4 * terms} people in class "{cohort.classes[0]}"; it has {controls}. Name fewer.'
        )


def is_missing(value: object) -> bool:
    return value == "" or bool(pd.isna(value))


def as_array(column: pd.Series) -> np.ndarray:
    return column.to_numpy() if column.dtype == float else np.array(column.tolist(), dtype=str)


def _refuse_copies(records: Sequence[Record]) -> None:
    owners: dict[str, Record] = {}
    for record in records:
        first = owners.setdefault(record.donor.digest, record)
        if first.person != record.person:
            raise InputError(
                f"{first.scan.image} and {record.scan.image} are the same file under two IDs, "
                "so it could be tested on itself. Remove one, or reject it in review.tsv."
            )
