"""Who in a study was seen more than once, at what ages, and in which group."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.io.labels import stage_of
from atrophia.io.names import person_key
from atrophia.io.scans import Kind
from atrophia.io.study import Study
from atrophia.io.tables import numbers

_MOST_GROUPS = 8
_MIDDLE_STAGE = 4.5  # where a name that is no usual diagnosis, such as "Converted", is put
_CONTROL_ARMS = ("placebo", "stable", "untreated", "no", "false")


@dataclass(frozen=True)
class Groups:
    """A column of the label table: its values in order, healthiest first, and each scan's."""

    target: str
    names: tuple[str, ...]
    labels: tuple[str, ...]

    def of(self, scans: Sequence[int]) -> str:
        """A person's group is that of their first visit that has one."""
        return next((self.labels[index] for index in scans if self.labels[index]), "")


def visits_by_person(study: Study) -> dict[str, list[int]]:
    """The places of the scans of each person who has several, under their ID."""
    if study.kind not in (Kind.T1, Kind.ROW):
        raise InputError(
            f"{study.path}: holds {study.kind}. Change needs T1 scans or a table of measures."
        )
    cells = table.rows.to_numpy() if (table := study.label_table) else None
    followed = {
        _shared_id(study, scans, () if cells is None else cells[scans[0]]): scans
        for scans in _by_person(study).values()
        if len(scans) > 1
    }
    if not followed:
        raise InputError(
            f"{study.path}: nobody has more than one visit. Name a person's scans as "
            "sub-01_ses-m00 and sub-01_ses-m12, or give a table a row a visit."
        )
    return followed


def person_ages(study: Study, ages: np.ndarray) -> np.ndarray:
    """Each scan's age, carried from the first known by the time between visits.

    A table often gives whole years, or only the age at the first visit.
    """
    carried = ages.copy()
    for scans in _by_person(study).values():
        timed = [index for index in scans if np.isfinite(study.years[index])]
        if known := [index for index in timed if np.isfinite(ages[index])]:
            carried[timed] = ages[known[0]] + study.years[timed] - study.years[known[0]]
    return carried


def read_groups(study: Study, target: str) -> Groups:
    if (table := study.label_table) is None:
        raise InputError(f'{study.path}: has no label table for "{target}". Pass --labels FILE.')
    column = table.column(target, "--target")
    groups = Groups(str(column.name), (), tuple(column))
    names = {groups.of(scans) for scans in _by_person(study).values()} - {""}
    if not 0 < len(names) <= _MOST_GROUPS:
        raise InputError(
            f'{table.path}: column "{column.name}" has {len(names)} values at people\'s first '
            f"visits. Pass --target with a column of up to {_MOST_GROUPS} groups."
        )
    as_numbers = dict(
        zip(names, numbers(pd.Series(list(names)), table.mark).fillna(0), strict=True)
    )
    ordered = sorted(names, key=lambda name: (_stage(name), as_numbers[name], name))
    return Groups(groups.target, tuple(ordered), groups.labels)


def _stage(name: str) -> float:
    stage = 0 if name.casefold() in _CONTROL_ARMS else stage_of(name)
    return _MIDDLE_STAGE if stage is None else stage


def _by_person(study: Study) -> dict[str, list[int]]:
    people = defaultdict(list)
    for index, name in enumerate(study.names):
        people[name.person].append(index)
    return people


def _shared_id(study: Study, scans: list[int], cells: Iterable[str]) -> str:
    """The ID as the study spells it: `P1` for `P1_bl` and `P1_m12`, or one of their `cells`."""
    names = [study.names[index] for index in scans]
    if len({name.key[0] for name in names}) == 1:
        return names[0].participant_id
    spelt, person = names[0].participant_id, names[0].person
    start = spelt.casefold().find(person)
    if start < 0:
        return next((cell for cell in cells if person_key(cell) == person), person)
    return spelt[0 if spelt[:start].casefold() == "sub-" else start : start + len(person)]
