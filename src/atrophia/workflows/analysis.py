"""What `evaluate` and `train` share: from a study and a question to a cohort's features."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from atrophia.errors import InputError
from atrophia.evaluation.fitting import Fitter
from atrophia.evaluation.splits import Design, require_enough_people
from atrophia.io.study import Study
from atrophia.measures.atlases import atlas_name
from atrophia.measures.store import Store
from atrophia.methods.declaration import Family, Method
from atrophia.methods.registry import METHODS
from atrophia.models.file import load_model
from atrophia.workflows.atlases import MOST_ATLASES, TooFewPeople, choose_atlases
from atrophia.workflows.cohort import (
    Cohort,
    add_features,
    keep_usable,
    label_scans,
    require_enough_controls,
)
from atrophia.workflows.output import STORE
from atrophia.workflows.parallel import Workers
from atrophia.workflows.process import measure_more, process_study
from atrophia.workflows.records import Processed

_MOST_NAMED = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Question:
    """Which column to predict, and with what."""

    target: str
    classes: Sequence[str] | None = None
    methods: Sequence[str] | None = None
    covariates: Sequence[str] = ()
    #: How many atlases to choose, or a model whose atlases to reuse.
    atlases: int | Path = 10

    def __post_init__(self) -> None:
        if isinstance(self.atlases, int) and not 1 <= self.atlases <= MOST_ATLASES:
            raise InputError(
                f"--atlases is {self.atlases}. Give 1 to {MOST_ATLASES}, or a model file."
            )


@dataclass(frozen=True)
class Analysis:
    cohort: Cohort
    processed: Processed
    #: The methods that each chosen name stands for.
    families: Mapping[str, tuple[Method, ...]]
    #: The reason for each method that the data does not allow.
    skipped: Mapping[str, str]

    @property
    def methods(self) -> list[Method]:
        return [method for methods in self.families.values() for method in methods]

    def fitter(self, seed: int) -> Fitter:
        return Fitter.stored(self.methods, self.cohort.data, seed, self.processed.store)


def prepare(
    study: Study, question: Question, design: Design | None, out: Path, workers: Workers
) -> Analysis:
    """Process the study. Whatever can be refused without reading a scan is refused first."""
    cohort = label_scans(study, question.target, question.classes, question.covariates)
    chosen, skipped = _choose_families(question.methods, len(cohort.classes))
    _name_left_out(cohort)
    check = partial(_require_enough, design=design)
    check(cohort)
    store = (
        _reused_references(question.atlases, out) if isinstance(question.atlases, Path) else None
    )
    processed = process_study(study, out, workers, store)
    cohort = keep_usable(cohort, processed)
    check(cohort)
    needy = [family.name for family in chosen if family.needs_atlases]
    if needy and isinstance(question.atlases, int):
        try:
            processed, notes = choose_atlases(cohort, processed, question.atlases, check, workers)
            cohort = replace(cohort, notes=tuple(notes))
        except TooFewPeople as problem:
            if question.methods:
                raise InputError(
                    f"{needy[0]} {problem}. Add people, or use fewer --folds."
                ) from None
            skipped |= dict.fromkeys(needy, str(problem))
    references = processed.store.references
    families = {each.name: each.build(references) for each in chosen if each.name not in skipped}
    blocks = {
        b.name: b for methods in families.values() for method in methods for b in method.blocks
    }
    processed = measure_more(
        processed, cohort.scans, [b.measure for b in blocks.values()], workers, out
    )
    cohort = keep_usable(cohort, processed)
    check(cohort)
    cohort = add_features(cohort, processed, list(blocks.values()))
    for note in (
        *cohort.notes,
        *(f"{name} is left out: it {why}." for name, why in skipped.items()),
    ):
        log.warning("%s", note)
    return Analysis(cohort, processed, families, skipped)


def _name_left_out(cohort: Cohort) -> None:
    for name, reason in list(cohort.left_out.items())[:_MOST_NAMED]:
        log.warning("%s is left out: %s", name, reason)
    if len(cohort.left_out) > _MOST_NAMED:
        log.warning("So are %d more.", len(cohort.left_out) - _MOST_NAMED)


def _require_enough(cohort: Cohort, design: Design | None) -> None:
    require_enough_people(cohort.data, cohort.classes, design)
    require_enough_controls(cohort)


def _reused_references(path: Path, out: Path) -> Store:
    references = load_model(path).references
    if atlas_name(0) not in references:
        raise InputError(f"{path}: holds no atlases. Give --atlases a vcma model.")
    return Store((out / STORE, path.parent / STORE), references)


def _choose_families(
    names: Sequence[str] | None, n_classes: int
) -> tuple[list[Family], dict[str, str]]:
    """Those that are named, or else the default ones; and the reason for each that cannot run."""
    chosen = dict.fromkeys(name.casefold() for name in names or ())
    for name in chosen:
        if name not in METHODS:
            raise InputError(f'No method is named "{name}". --methods takes {", ".join(METHODS)}.')
    families = [METHODS[name] for name in chosen] or [
        each for each in METHODS.values() if each.default
    ]
    skipped = {
        family.name: f"takes at most {family.most_classes} classes"
        for family in families
        if n_classes > (family.most_classes or n_classes)
    }
    for name in chosen.keys() & skipped:
        raise InputError(f"{name} {skipped[name]}, and there are {n_classes}. Pick with --classes.")
    return [family for family in families if family.name not in skipped], skipped
