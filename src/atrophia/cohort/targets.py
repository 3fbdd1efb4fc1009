"""Reading what is to be predicted from the label table: a class, a number or a time to an event."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from atrophia.cohort.checks import OLDEST, check_codes
from atrophia.cohort.events import UNITS, events_from_columns, events_from_history
from atrophia.errors import InputError
from atrophia.io import progression
from atrophia.io.columns import AGE_COLUMNS
from atrophia.io.labels import LabelTable, class_numbers, order_classes
from atrophia.io.study import Study
from atrophia.io.tables import numbers, plain
from atrophia.tasks.classification.task import Classification
from atrophia.tasks.regression import Regression
from atrophia.tasks.survival.task import Survival
from atrophia.tasks.task import Task

#: A column of numbers with fewer values than this may be codes of classes.
_MANY_VALUES = 7
#: What the usual scores can be.
_SCALES = {
    **dict.fromkeys(("mmse", "mmscore", "naccmmse", "moca", "faq"), (0, 30)),
    **dict.fromkeys(("adas", "adas11", "adas13", "adascog"), (0, 90)),
    **dict.fromkeys(("cdrsb", "cdrsum"), (0, 18)),
    **dict.fromkeys(map(plain, AGE_COLUMNS), (0, OLDEST)),
}


@dataclass(frozen=True)
class Target:
    """The column to predict, and how to read it. A model keeps this, to read new studies alike."""

    column: str
    #: The months within which progression counts. The column is then a history of diagnoses.
    within: int | None = None
    #: The column of times followed, and their unit. `column` then says who had the event.
    time: str = ""
    time_unit: str = ""
    #: The value whose arrival, in the column's history, is the event.
    until: str = ""

    def __post_init__(self) -> None:
        if self.within is not None and self.within < 1:
            raise InputError(f"--within is {self.within}. Give a number of months, such as 36.")
        if len(given := [f"--{n}" for n in ("within", "time", "until") if getattr(self, n)]) > 1:
            raise InputError(f"{' and '.join(given)} each define the outcome. Give one of them.")
        if self.time_unit and (not self.time or self.time_unit.removesuffix("s") not in UNITS):
            raise InputError("--time-unit goes with --time, and is days, weeks, months or years.")

    @property
    def title(self) -> str:
        """What is predicted, in words. For a time to an event, that is the event."""
        return f"{self.column} reaching {self.until}" if self.until else self.column


@dataclass(frozen=True)
class Labels:
    """A label for each of a study's scans."""

    table: LabelTable
    #: With its columns as the table spells them.
    target: Target
    task: Task
    values: np.ndarray
    #: Why each scan that has no label has none, by its index.
    reasons: dict[int, str]
    notes: tuple[str, ...] = ()


def read_labels(
    study: Study, target: Target, classes: Sequence[str] | None = None, task: Task | None = None
) -> Labels:
    """The task follows from the options and the column, unless it is given, as by a model."""
    if study.labels is None:
        raise InputError(
            f"{study.path}: no participants.tsv. Pass --labels with a table of diagnoses."
        )
    rows = study.label_rows
    name = str(LabelTable(rows.path, rows.cells, ()).column(target.column, "--target").name)
    target = replace(target, column=name)
    if target.within:
        rows = progression.with_progression(rows, name, target.within)
    followed = target.within or target.until
    table = (
        LabelTable.joined(rows, study.names, first_visit=True) if followed else study.label_table
    )
    assert table
    if not any(any(cells) for _, cells in table.rows.items()):
        ids = ", ".join(each.participant_id for each in study.names[:3])
        raise InputError(
            f"{table.path}: none of its IDs ({', '.join(table.unmatched[:3]) or 'it has none'}) "
            f"matches a scan's ({ids})."
        )
    if not (target.time or target.until):
        column = table.column(name, "--target")
        if isinstance(task, Regression) and (classes or target.within):
            raise InputError("--regression does not go with --classes or --within.")
        task = task or _task_of(column, classes, target.within, table.mark)
        if isinstance(task, Classification):
            return Labels(table, target, task, *_classes(column, task))
        return Labels(table, target, task, *_numbers(column, table.mark))
    if classes or (task and not isinstance(task, Survival)):
        raise InputError("--classes and --regression do not go with --time or --until.")
    if target.until:
        found = events_from_history(rows, study.names, name, target.until)
    else:
        target = replace(target, time=str(table.column(target.time, "--time").name))
        found = events_from_columns(table, name, target.time, target.time_unit)
    if not task and not found.labels[:, 1].any():
        raise InputError(
            f'{table.path}: by column "{name}", nobody has the event during follow-up, so there is '
            "no time to it to predict."
        )
    task = task or Survival((), found.in_years)
    return Labels(table, target, task, found.labels, found.reasons, found.notes)


def _task_of(
    column: pd.Series, classes: Sequence[str] | None, within: int | None, mark: str
) -> Task:
    if within and classes is None:
        classes = ("sMCI", "pMCI") if column.isin(["sMCI", "pMCI"]).any() else ("sCN", "pCN")
    if classes is None:
        values = numbers(column, mark)
        if 2 * values.count() > (column != "").sum():
            fewest = 3 if plain(str(column.name)) in _SCALES else _MANY_VALUES
            if values.nunique() >= fewest:
                return Regression()
            if values.nunique() > 2:
                listed = ", ".join(f"{value:g}" for value in np.unique(values.dropna()))
                raise InputError(
                    f'column "{column.name}" has {listed}. '
                    "Pass --classes with those to compare, healthiest first, or --regression to "
                    "predict it as a number."
                )
    return Classification(order_classes(column, classes))


def _classes(column: pd.Series, task: Classification) -> tuple[np.ndarray, dict[int, str]]:
    labels = class_numbers(column, task.classes)
    return labels, _reasons(column, labels < 0, "")


def _numbers(column: pd.Series, mark: str) -> tuple[np.ndarray, dict[int, str]]:
    """One code for "not done" among a hundred scores would outweigh all the others' errors."""
    values = numbers(column, mark).to_numpy(copy=True)
    low, high = _SCALES.get(plain(str(column.name)), (-np.inf, np.inf))
    impossible = (values < low) | (values > high)
    if 2 * impossible.sum() > np.isfinite(values).sum():
        raise InputError(
            f'column "{column.name}" runs from {np.nanmin(values):g} to {np.nanmax(values):g}, but '
            f"it can only be {low} to {high}. Convert it or, if it is something else, rename it."
        )
    if np.isinf(high):
        impossible[list(check_codes(values, "")[1])] = True
    reasons = _reasons(column, np.isnan(values), "")
    reasons |= _reasons(column, impossible, ", which looks like a code for a missing value")
    values[impossible] = np.nan
    return values, reasons


def _reasons(column: pd.Series, mask: np.ndarray, why: str) -> dict[int, str]:
    cells = column.tolist()
    return {
        index: f"its {column.name} is {cells[index] or 'missing'}{why}"
        for index in np.flatnonzero(mask).tolist()
    }
