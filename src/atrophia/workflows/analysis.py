"""What `evaluate` and `train` share: from a study and a question to a cohort's features."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from atrophia.errors import InputError
from atrophia.evaluation.splits import Design, require_enough_people
from atrophia.io.study import Study
from atrophia.methods.declaration import Method
from atrophia.methods.registry import METHODS
from atrophia.workflows.cohort import Cohort, add_measures, label_scans, require_enough_controls
from atrophia.workflows.parallel import Workers
from atrophia.workflows.process import Processed, process_study

_MOST_NAMED = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """Which column to predict, and with what."""

    target: str
    classes: Sequence[str] | None = None
    methods: Sequence[str] | None = None
    covariates: Sequence[str] = ()


@dataclass(frozen=True)
class Analysis:
    cohort: Cohort
    processed: Processed
    methods: tuple[Method, ...]
    #: The reason for each method that the data does not allow.
    skipped: Mapping[str, str]


def prepare(
    study: Study, question: Question, design: Design | None, out: Path, workers: Workers
) -> Analysis:
    """Process the study. Whatever can be refused without reading a scan is refused first."""
    cohort = label_scans(study, question.target, question.classes, question.covariates)
    methods, skipped = _choose_methods(question.methods, len(cohort.classes))
    for name, reason in list(cohort.left_out.items())[:_MOST_NAMED]:
        log.warning("%s is left out: %s", name, reason)
    if len(cohort.left_out) > _MOST_NAMED:
        log.warning("So are %d more.", len(cohort.left_out) - _MOST_NAMED)
    _require_enough(cohort, design)
    blocks = list({block.name: block for method in methods for block in method.blocks}.values())
    processed = process_study(study, out, workers, [block.measure for block in blocks])
    cohort = add_measures(cohort, processed, blocks)
    _require_enough(cohort, design)
    for note in cohort.notes:
        log.warning("%s", note)
    return Analysis(cohort, processed, methods, skipped)


def _require_enough(cohort: Cohort, design: Design | None) -> None:
    require_enough_people(cohort.data, cohort.classes, design)
    require_enough_controls(cohort)


def _choose_methods(
    names: Sequence[str] | None, n_classes: int
) -> tuple[tuple[Method, ...], dict[str, str]]:
    skipped = {
        name: f"takes at most {method.most_classes} classes"
        for name, method in METHODS.items()
        if n_classes > (method.most_classes or n_classes)
    }
    if not names:
        return tuple(method for name, method in METHODS.items() if name not in skipped), skipped
    chosen = dict.fromkeys(name.casefold() for name in names)
    for name in chosen:
        if name not in METHODS:
            raise InputError(f'No method is named "{name}". --methods takes {", ".join(METHODS)}.')
        if name in skipped:
            raise InputError(f'Method "{name}" {skipped[name]}, and there are {n_classes}.')
    return tuple(METHODS[name] for name in chosen), {}
