"""Each scan's age and sex, from the command line or from label tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from atrophia.cohort.checks import check_ages
from atrophia.cohort.followup import person_ages
from atrophia.errors import InputError
from atrophia.io.labels import LabelTable, read_label_table, stage_of
from atrophia.io.scans import Kind
from atrophia.io.study import Study
from atrophia.io.tables import Table, numbers

_SEXES = {"f": "F", "female": "F", "m": "M", "male": "M"}


@dataclass(frozen=True)
class Traits:
    """Each scan's age, or NaN, and sex, "F", "M" or ""; and what is wrong with an age, by scan."""

    ages: np.ndarray
    sexes: np.ndarray
    problems: dict[int, str]


def read_traits(study: Study, other: Table | None = None) -> Traits:
    """From the study's label table and, where that does not say, from an `other`."""
    ages, sexes = np.full(len(study.scans), np.nan), np.full(len(study.scans), "")
    for table in _tables(study, other):
        if table.find("age"):
            ages = np.where(np.isnan(ages), numbers(table.column("age", ""), table.mark), ages)
        if table.find("sex"):
            given = table.column("sex", "").to_numpy(str)
            sexes = np.where((sexes == "") & np.isin(given, ["F", "M"]), given, sexes)
    ages, problems = check_ages(ages)
    # participants.tsv gives one age for all of a person's visits: that at the first.
    visits = pd.DataFrame({"person": [name.person for name in study.names], "age": ages})
    stale = visits.duplicated() | (visits["age"].isna() & visits.duplicated("person", keep=False))
    if stale.any():
        ages = np.where(stale, person_ages(study, ages), ages)
    return Traits(ages, sexes, problems)


def known_to_be_ill(study: Study, other: Table | None = None) -> np.ndarray:
    """Who has MCI or dementia, by the study's label table or an `other`."""
    ill = np.zeros(len(study.scans), bool)
    for table in _tables(study, other):
        column = table.recognised(("diagnosis", "dx", "group"))
        if column is not None:
            ill |= [(stage_of(label) or 0) >= (stage_of("emci") or 0) for label in column]
    return ill


def given_traits(study: Study, age: float | None, sex: str | None) -> Traits:
    """What `--age` and `--sex` say of one person counts before the label table."""
    traits, count = read_traits(study), len(study.scans)
    if age is not None:
        if count > 1:
            raise InputError(
                f"{study.path}: holds {count:,} scans, and --age is for one. Pass --labels with a "
                "table of each one's age and sex."
            )
        ages, problems = check_ages(np.array([age], float), "--age")
        if problems:
            raise InputError(f"{problems[0].removeprefix('its ')}.")
        traits = Traits(ages, traits.sexes, {})
    if sex:
        if sex.strip().casefold() not in _SEXES:
            raise InputError(f'--sex is "{sex}". Give F or M.')
        sexes = np.full(count, _SEXES[sex.strip().casefold()])
        traits = Traits(traits.ages, sexes, traits.problems)
    if np.isnan(traits.ages).all() and study.kind != Kind.PET:
        where = f"{study.labels} has no row with an age and an ID such as {study.names[0]}"
        cause = next(iter(traits.problems.values()), where if study.labels else "no age is given")
        remedy = "--age 74 --sex F" if count == 1 else "--labels with columns age and sex"
        raise InputError(f"{study.path}: {cause}. Centiles need one: pass {remedy}.")
    return traits


def _tables(study: Study, other: Table | None) -> list[LabelTable]:
    tables = study.label_table, read_label_table(other, study.names) if other else None
    return [table for table in tables if table]
