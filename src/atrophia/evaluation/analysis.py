"""What `evaluate` and `train` share: from a study and its settings to a cohort's features."""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from atrophia.cohort import features
from atrophia.cohort.atlases import TooFewPeople, choose_atlases
from atrophia.cohort.selection import (
    AnalysisSettings,
    Cohort,
    keep_matched,
    keep_usable,
    label_scans,
    require_enough_controls,
    with_references,
)
from atrophia.errors import InputError
from atrophia.evaluation.choice import Choice
from atrophia.evaluation.fitting import Fitter
from atrophia.evaluation.splits import Design, require_enough_people
from atrophia.io.scans import Kind
from atrophia.io.study import Study
from atrophia.measures.atlases import atlas_name
from atrophia.measures.blocks import Block
from atrophia.measures.references import PET_SETTINGS
from atrophia.measures.table_blocks import (
    CLINICAL,
    DEMOGRAPHICS,
    HIPPOCAMPAL_VOLUME,
    SITE,
    TABLE_BLOCKS,
)
from atrophia.methods.declaration import Family, Method
from atrophia.methods.linear import linear
from atrophia.models.file import load_model
from atrophia.processing.parallel import Workers
from atrophia.processing.pipeline import Processing, measure_more, process_study
from atrophia.processing.records import Processed

#: What every method is compared with, where the study has it.
BASELINES = (DEMOGRAPHICS, HIPPOCAMPAL_VOLUME, SITE)
_MOST_NAMED = 10
log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Analysis:
    cohort: Cohort
    processed: Processed
    #: The methods that each chosen name stands for.
    families: Mapping[str, tuple[Method, ...]]
    #: The reason for each method that the data does not allow.
    skipped: Mapping[str, str]
    #: How each of `families` is declared.
    declarations: Mapping[str, Family]

    @property
    def methods(self) -> list[Method]:
        return [method for methods in self.families.values() for method in methods]

    @property
    def baselines(self) -> list[Method]:
        data = self.cohort.data
        return [linear(b.name, b, data.task) for b in BASELINES if b.name in data.features]

    def fitter(self, seed: int, *others: Method) -> Fitter:
        return Fitter.stored([*self.methods, *others], self.cohort.data, seed, self.processed.store)


def prepare(
    study: Study,
    settings: AnalysisSettings,
    design: Design | None,
    out: Path,
    workers: Workers,
    how: Processing,
) -> Analysis:
    """Process the study. Whatever can be refused without reading a scan is refused first."""
    cohort = label_scans(study, settings)
    choice = Choice.of(settings.methods, cohort.data.task, bool(cohort.clinical))
    if design and design.by_site:
        cohort = _with_sites(cohort)
    named = _name_left_out(cohort, {})
    check = partial(_require_enough, design=design)
    check(cohort)
    if isinstance(settings.atlases, Path):
        how = _with_atlases_of(settings.atlases, how)
    processed = process_study(study, out, workers, how)
    cohort = check(features.keep_usual_sides(keep_usable(cohort, processed), processed))
    cohort, processed = features.keep_plausible(cohort, processed)
    named = _name_left_out(cohort, {**named, **processed.failed})
    cohort = features.add_tables(check(cohort), processed)
    tables = [b for b in (*TABLE_BLOCKS, CLINICAL) if b.name in cohort.data.features]
    cohort = check(keep_matched(_one_each(cohort, processed, tables)))
    blocks = {block.name: block for block in (*tables, *features.image_blocks(cohort, processed))}
    choice = choice.given(blocks, study.kind == Kind.T1)
    if choice.need_atlases and isinstance(settings.atlases, int):
        try:
            processed, notes = choose_atlases(cohort, processed, settings.atlases, check, workers)
            cohort = cohort.noting(*notes)
        except TooFewPeople as problem:
            choice = choice.without(
                choice.need_atlases, str(problem), "Add people, or use fewer --folds."
            )
    families, skipped = choice.build(blocks, processed.store.references)
    images = {b.name: b for each in families.values() for m in each for b in m.blocks if b.measure}
    wanted = [block.measure for block in images.values() if block.measure]
    processed = measure_more(processed, cohort.scans, wanted, workers, out)
    cohort = features.add_images(
        check(keep_usable(cohort, processed)), processed, list(images.values())
    )
    if study.kind in (Kind.MAP, Kind.MASKS):
        cohort = check(_one_each(cohort, processed, list(images.values())))
    _name_left_out(cohort, {**named, **processed.failed})
    for note in cohort.notes:
        log.warning("%s", note)
    data = cohort.data
    data = replace(data, task=data.task.for_cohort(data.labels[data.first_visits]))
    declarations = {family.name: family for family in choice.families}
    return Analysis(replace(cohort, data=data), processed, families, skipped, declarations)


def _one_each(cohort: Cohort, processed: Processed, blocks: Sequence[Block]) -> Cohort:
    """Drop copies of a row, and join rescans that IDs did not give away."""
    cohort = features.join_rescans(features.without_copies(cohort, blocks), blocks)
    return with_references(cohort, processed)


def _name_left_out(cohort: Cohort, known: Mapping[str, str]) -> Mapping[str, str]:
    new = [(name, reason) for name, reason in cohort.left_out.items() if name not in known]
    for name, reason in new[:_MOST_NAMED]:
        log.warning("%s is left out: %s", name, reason)
    if len(new) > _MOST_NAMED:
        log.warning("So are %d more.", len(new) - _MOST_NAMED)
    return cohort.left_out


def _require_enough(cohort: Cohort, design: Design | None) -> Cohort:
    require_enough_people(cohort.data, design)
    require_enough_controls(cohort)
    return cohort


def _with_sites(cohort: Cohort) -> Cohort:
    sites = cohort.data.traits.get("site", np.array([""]))
    if len(set(sites) - {""}) < 2:
        raise InputError(
            f"{cohort.table.path}: --leave-site-out needs a column named site, with two or more."
        )
    return cohort.without(
        dict.fromkeys(np.flatnonzero(sites == "").tolist(), "its site is missing")
    )


def _with_atlases_of(path: Path, how: Processing) -> Processing:
    references = {n: each for n, each in load_model(path).references.items() if n != PET_SETTINGS}
    if atlas_name(0) not in references:
        raise InputError(f"{path}: holds no atlases. Give --atlases a vcma model.")
    return replace(how, references=references, beside=path.parent)
