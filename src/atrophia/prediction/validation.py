"""External validation: a saved model's figures on people whom it has not seen."""

import logging
import re
from dataclasses import replace
from typing import Any

import numpy as np

from atrophia.cohort.likeness import group_people
from atrophia.cohort.targets import Labels, read_labels
from atrophia.io.labels import LabelTable
from atrophia.io.names import some_of
from atrophia.io.study import Study
from atrophia.io.visits import row_years
from atrophia.methods.lazy import take_rows
from atrophia.models.model import Model
from atrophia.prediction.sources import REMEDY
from atrophia.prediction.subjects import NewSubjects
from atrophia.processing.output import FORMAT, library_versions
from atrophia.tasks.classification.metrics import confusion
from atrophia.tasks.estimates import as_plain
from atrophia.tasks.outcomes import Outcome, Split
from atrophia.tasks.task import COVERAGE, Prediction

VALIDATION = "validation"
#: IDs that no other study gives to someone else: OASIS's and ADNI's.
_UNIQUE_ID = re.compile(r"oas\d|\d{3}_?s_?\d{4}")
_SAME_STUDY = 0.2  # the share of shared IDs that are known again, at which the others are too
#: A model does not transfer if it covers less of a class than this, and not by chance.
_POOR_COVERAGE, _BY_CHANCE = 0.8, 0.01
log = logging.getLogger(__name__)


def validate(model: Model, people: NewSubjects, found: Prediction) -> dict[str, Any] | None:
    """The content of results.json; None if the study does not say who is what."""
    truth = true_labels(model, people.processed.study)
    if truth is None:
        return None
    names = np.array([str(people.processed.study.names[index]) for index in people.scans], str)
    cells = truth.table.rows[truth.target.column].to_numpy()[people.scans]
    if (cells == "").all():
        return None
    unlabelled = {
        name: truth.reasons[index]
        for name, index in zip(names.tolist(), people.scans.tolist(), strict=True)
        if index in truth.reasons
    }
    if odd := [f"{n} ({c})" for n, c in zip(names, cells, strict=True) if c and n in unlabelled]:
        fault = (
            f"are none of {some_of(model.classes)}" if model.classes else "have no usable outcome"
        )
        log.warning("These %s, so they do not count: %s.", fault, some_of(odd))
    rows, content = _new_people(model, people, names, unlabelled)
    labels, task = truth.values[people.scans[rows]], model.task
    content |= {"task": task.name, "methods": {}, "classes": task.count(labels)}
    if not len(rows):
        return content
    outcome = found.take(rows).against(Split(rows[:0], rows), labels)
    outcome = replace(outcome, patterns=model.method.patterns(take_rows(people.features, rows)))
    metrics, name = task.summarise([outcome], np.inf), model.method.name
    content["methods"] = as_plain({name: metrics})
    content |= {key: {name: each} for key, each in task.diagnostics([outcome], {}).items()}
    if model.classes:
        content["confusion"] = confusion(outcome).tolist()
    reason = _poor_coverage(model, outcome) or task.miscalibration(metrics)
    advice = "train a model on this site's people" if model.site else REMEDY
    answers = "verdicts" if model.classes else "predictions"
    withdrawn = f"the model does not transfer to this study, so its {answers} are withdrawn"
    return content | {"withdrawn": f"{withdrawn}: {reason}; {advice}" * bool(reason)}


def true_labels(model: Model, study: Study) -> Labels | None:
    """Each scan's label, read as the model's were; None if the label table does not have them."""
    if not study.labels:
        return None
    rows, target = study.label_rows, model.outcome
    table = LabelTable(rows.path, rows.cells, ())
    if not all(map(table.find, filter(None, (target.column, target.time)))):
        return None
    if not any(rows.find(study.names, first_visit=True)):
        return None
    if target.until and not any(row_years(rows).values()):  # nobody has been followed yet
        return None
    return read_labels(study, target, task=model.task)


def _new_people(
    model: Model, people: NewSubjects, names: np.ndarray, unlabelled: dict[str, str]
) -> tuple[np.ndarray, dict[str, Any]]:
    """One row for each person who is new to the model, and an account of the others."""
    study = people.processed.study
    ids = np.array([study.names[index].person for index in people.scans])
    tables = [people.measured[b.name] for b in model.method.blocks if not b.measure]
    persons, same_id = group_people(ids, tables), _same_by_id(model, people)
    left_out = {str(study.names[i]): why for i, why in people.stopped.items()} | unlabelled
    known = np.isin(persons, persons[people.trained_on | same_id])
    for rows, reason in (
        (known, "the model was trained on another scan of this person"),
        (same_id, "the model was trained on someone with this ID; rename it if that was another"),
        (people.trained_on, "the model was trained on it, or on a scan of the same person"),
    ):
        left_out |= dict.fromkeys(names[rows], reason)
    rows = np.flatnonzero([name not in left_out for name in names])
    rows = np.sort(rows[np.unique(persons[rows], return_index=True)[1]])
    trained_on, shared = names[known].tolist(), names[rows[people.known_id[rows]]].tolist()
    if trained_on:
        log.warning(
            "The model was trained on these people, by their IDs or their measures, so they do "
            "not count: %s.",
            some_of(trained_on),
        )
    if shared:
        log.warning("These count, though a training person had their ID: %s.", some_of(shared))
    return rows, {
        "format": FORMAT,
        "kind": VALIDATION,
        "n": len(rows),
        "controls": model.site.controls if model.site else 0,
        "trained_on": trained_on,
        "shared_ids": shared,
        "left_out": left_out,
        "versions": library_versions(),
    }


def _same_by_id(model: Model, people: NewSubjects) -> np.ndarray:
    """A shared ID is one person's unless the measures differ: many studies have a sub-01."""
    shared = people.known_id
    if not shared.any() or not model.members.can_tell_rescans(people.measured):
        return shared
    if people.trained_on[shared].mean() >= _SAME_STUDY:
        return shared
    names = [people.processed.study.names[index] for index in people.scans]
    return shared & [bool(_UNIQUE_ID.search(n.person) or n.visit_in_id) for n in names]


def _poor_coverage(model: Model, outcome: Outcome) -> str:
    """In words, if the conformal sets miss the truth for too many."""
    promise = (
        "sets that should hold the true class"
        if model.classes
        else "intervals that should hold the true value"
    )
    for group in model.task.coverage(outcome, model.classifier.held_out_labels):
        if not group.share < _POOR_COVERAGE:
            continue
        from scipy.stats import betabinom

        # The sets' own coverage is beta-distributed, as it rests on so many held-out people.
        a, b = COVERAGE * (group.held_out + 1), (1 - COVERAGE) * (group.held_out + 1)
        chance = betabinom.cdf(round(group.share * group.tested), group.tested, a, b)
        if chance < _BY_CHANCE:
            return f"{promise} for {COVERAGE:.0%} do so for {group.share:.0%} of {group.group}"
    return ""
