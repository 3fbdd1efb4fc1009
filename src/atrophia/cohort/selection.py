"""Who is in an analysis: scans joined to their labels, and an account of everyone left out."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from pathlib import Path

import numpy as np

from atrophia.cohort.columns import (
    levels_of,
    missing,
    named_columns,
    recognised_traits,
    require_few_categories,
    without_codes,
)
from atrophia.cohort.dataset import Dataset
from atrophia.cohort.duplicates import refuse_identical_files
from atrophia.cohort.matching import matched
from atrophia.cohort.targets import Target, read_labels
from atrophia.errors import InputError
from atrophia.io.arrays import Arrays
from atrophia.io.labels import LabelTable, is_site, near_match
from atrophia.io.names import some_of
from atrophia.io.study import Study
from atrophia.measures.references import TEMPLATE
from atrophia.methods.covariates import Covariates
from atrophia.processing.records import Processed
from atrophia.tasks.regression import Regression

MOST_ATLASES = 50
_MOST_SUGGESTIONS = 200


@dataclass(frozen=True)
class AnalysisSettings:
    """Which column to predict, in whom, and with what."""

    target: Target
    classes: Sequence[str] | None = None
    methods: Sequence[object] | None = None
    covariates: Sequence[str] = ()
    #: How many atlases to choose, or a model whose atlases to reuse.
    atlases: int | Path = 10
    features: Sequence[str] = ()
    match: Sequence[str] = ()
    #: Whether the target is a number, however few values it has.
    regression: bool = False

    def __post_init__(self) -> None:
        if isinstance(self.atlases, int) and not 1 <= self.atlases <= MOST_ATLASES:
            raise InputError(
                f"--atlases is {self.atlases}. Give 1 to {MOST_ATLASES}, or a model file."
            )


@dataclass(frozen=True)
class Cohort:
    """`data` has a row for each of `scans`, which index the study's scans."""

    study: Study
    settings: AnalysisSettings
    table: LabelTable
    scans: np.ndarray
    data: Dataset
    #: The reason for each scan or table row that takes no part.
    left_out: Mapping[str, str]
    #: The columns named in --features and in --match, with a row for each of the study's scans.
    clinical: Covariates
    matched_on: Covariates
    #: Each block's columns.
    columns: Arrays = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    #: The columns of tables of measures that --features names.
    named_measures: tuple[str, ...] = ()
    #: The columns of the region table that methods may use.
    inputs: tuple[str, ...] = ()
    #: The typical value of those that are on a scale of their own, for everyone.
    scales: Mapping[str, float] = field(default_factory=dict)

    @property
    def target(self) -> str:
        """The column that is predicted."""
        return self.settings.target.column

    @property
    def classes(self) -> tuple[str, ...]:
        """From the healthiest; none unless a class is predicted."""
        return self.data.task.classes

    def name(self, row: int) -> str:
        return str(self.study.scans[self.scans[row]].name)

    def without(self, reasons: Mapping[int, str]) -> "Cohort":
        """Leave out some of its rows."""
        if not reasons:
            return self
        kept = np.setdiff1d(np.arange(len(self.scans)), list(reasons))
        data = self.data.take(kept)
        left_out = {**{self.name(row): why for row, why in reasons.items()}, **self.left_out}
        return replace(
            self,
            scans=self.scans[kept],
            data=replace(data, features=dict(data.features)),
            left_out=left_out,
        )

    def noting(self, *notes: str) -> "Cohort":
        return replace(self, notes=(*self.notes, *notes))


def label_scans(study: Study, settings: AnalysisSettings) -> Cohort:
    """The cohort as the label table has it. This needs no scan to be read, so it comes first."""
    task = Regression() if settings.regression else None
    labels, names = read_labels(study, settings.target, settings.classes, task), study.names
    table, target, settings = (
        labels.table,
        labels.target.column,
        replace(settings, target=labels.target),
    )
    listed = (table.rows.to_numpy() != "").any(axis=1)
    if settings.match and not labels.task.classes:
        raise InputError("--match draws people of each class, so it needs a target of classes.")
    named_measures, features = _named_measures(study, table, settings.features)
    (covariates, coded), (clinical, coded_features), (matched_on, coded_matches) = (
        without_codes(named_columns(table, given, option, (target, labels.target.time)))
        for given, option in (
            (settings.covariates, "--covariates"),
            (features, "--features"),
            (settings.match, "--match"),
        )
    )
    require_few_categories(levels_of(clinical))
    odd_ages: dict[int, str] = {}
    traits = recognised_traits(table, target, odd_ages)
    reasons: dict[int, str] = {}
    for name, column in reversed((covariates | matched_on).items()):
        problems = (coded | coded_matches).get(name, {})
        if 2 * len(problems) > listed.sum():
            index, problem = next(iter(problems.items()))
            raise InputError(f"{table.path}: for {names[index]} and most others, {problem}.")
        reasons |= dict.fromkeys(np.flatnonzero(missing(column)).tolist(), f"its {name} is missing")
        reasons |= problems
    blanked = {i: why for found in (odd_ages, *coded_features.values()) for i, why in found.items()}
    listing = some_of([f"{names[i]} ({why})" for i, why in blanked.items() if i not in reasons])
    notes = [f"These values count as missing: {listing}."] * bool(listing)
    reasons |= labels.reasons
    for index in np.flatnonzero(~listed).tolist():
        near = len(table.unmatched) <= _MOST_SUGGESTIONS and near_match(
            str(names[index]), table.unmatched
        )
        reasons[index] = f"not in {table.path.name}" + (f"; is it {near}?" if near else "")
    people = np.array([name.person for name in names])
    data = Dataset(people, labels.values, labels.task, covariates=covariates, traits=traits)
    spare = dict.fromkeys(table.unmatched, f"in {table.path.name}, but has no scan")
    scans = np.arange(len(names))
    cohort = Cohort(study, settings, table, scans, data, spare, clinical, matched_on)
    cohort = replace(cohort, named_measures=named_measures)
    return cohort.without(dict(sorted(reasons.items()))).noting(*study.notes, *labels.notes, *notes)


def _named_measures(
    study: Study, table: LabelTable, names: Sequence[str]
) -> tuple[tuple[str, ...], list[str]]:
    """What --features names in the tables of measures alone, and the names left for the labels."""
    columns = [c for c in study.tables.values if c not in table.rows]
    found = {
        name: [c for c in columns if c == name or fnmatchcase(c.casefold(), name.casefold())]
        for name in names
    }
    rest = [name for name in names if not found[name]]
    return tuple(dict.fromkeys(c for name in names for c in found[name])), rest


def keep_usable(cohort: Cohort, processed: Processed) -> Cohort:
    """Leave out the scans that failed or were rejected, and note who may not be scored."""
    records = [processed.records[index] for index in cohort.scans]
    refuse_identical_files([record for record in records if record.usable])
    cohort = cohort.without(
        {
            row: f"{r.status}: {r.reason}".rstrip(": ")
            for row, r in enumerate(records)
            if not r.usable
        }
    )
    return with_references(cohort, processed)


def with_references(cohort: Cohort, processed: Processed) -> Cohort:
    """Note who shaped a template or is an atlas, as the person that they are joined to."""
    ids = (processed.records[index].person for index in cohort.scans)
    joined = dict(zip(ids, cohort.data.people.tolist(), strict=True))
    atlases = {name: joined[p] for name, p in processed.atlas_people.items() if p in joined}
    people = tuple(joined.get(person, person) for person in processed.reference_people)
    shaped = replace(processed.store, references={TEMPLATE: processed.store.references[TEMPLATE]})
    template = tuple(joined.get(p, p) for p in replace(processed, store=shaped).reference_people)
    data = replace(
        cohort.data, reference_people=people, atlas_people=atlases, template_people=template
    )
    return replace(cohort, data=data)


def keep_matched(cohort: Cohort) -> Cohort:
    data, first = cohort.data, cohort.data.first_visits
    if not cohort.matched_on or not len(first):
        return cohort
    columns = {name: column[cohort.scans[first]] for name, column in cohort.matched_on.items()}
    spare = ~np.isin(data.people, data.people[first[matched(data.labels[first], columns)]])
    reason = f"not drawn in matching on {', '.join(columns)}"
    return cohort.without(dict.fromkeys(np.flatnonzero(spare).tolist(), reason))


def require_enough_controls(cohort: Cohort) -> None:
    """A regression with nearly as many terms as controls would erase the controls themselves."""
    data = cohort.data
    controls = np.count_nonzero(data.task.controls(data.labels[data.first_visits]))
    regressed = (column for name, column in data.covariates.items() if not is_site(name))
    terms = sum(len(set(c)) - 1 if c.dtype.kind == "U" else 1 for c in regressed)
    if 4 * terms > controls:
        among = "".join(f' in class "{name}"' for name in cohort.classes[:1])
        raise InputError(
            f"--covariates {','.join(data.covariates)} needs {terms} slopes, which takes "
            f"{4 * terms} people{among}; there are {controls}. Name fewer."
        )
