"""The label table: which row belongs to which scan, and what its columns mean."""

import difflib
import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.io.columns import AGE_COLUMNS, SEX_COLUMNS, SITE_COLUMNS, synonyms
from atrophia.io.names import ScanName, person_key
from atrophia.io.rows import Rows, read_rows
from atrophia.io.tables import Table, class_key, find_column, numbers, plain

__all__ = ["AGE_COLUMNS", "SEX_COLUMNS", "SITE_COLUMNS"]
_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
#: The usual names of diagnoses, from the healthiest.
_STAGES = (
    ("cn", "nc", "hc", "nl", "cu", "control", "controls", "healthy", "normal", "nondemented"),
    ("scn",),
    ("smc", "scd"),
    ("pcn",),
    ("emci", "smci", "mcinc"),
    ("mci",),
    ("lmci", "pmci", "mcic"),
    ("ad", "dementia", "demented", "alzheimer", "alzheimers", "patient", "patients"),
)
_MOST_CLASSES = 12
_FEW = 3


@dataclass(frozen=True)
class LabelTable:
    """A table's rows, joined to scans by ID and never by position."""

    path: Path
    #: A row a scan, as text. Empty where the table has no row for that scan.
    rows: pd.DataFrame
    #: The IDs of rows that match no scan.
    unmatched: tuple[str, ...]
    #: The decimal mark that the table uses beyond doubt, or "".
    mark: str = ""

    @classmethod
    def joined(
        cls, rows: Rows, scans: Sequence[ScanName], first_visit: bool = False
    ) -> "LabelTable":
        chosen = rows.find(scans, first_visit)
        cells = rows.cells.reindex(chosen, fill_value="").set_axis([str(scan) for scan in scans])
        return cls(rows.path, cells, rows.unmatched(chosen), rows.mark)

    def find(self, name: str) -> str | None:
        """The column of that name or, for age, sex and site, of another usual one."""
        return find_column(self.rows, *synonyms(name))

    def column(self, name: str, option: str) -> pd.Series:
        """A column that the user named with `option`. Spellings that differ in case are merged."""
        found = self.find(name)
        if found is None:
            names = {plain(column): column for column in self.rows.columns}
            near = [names[key] for key in difflib.get_close_matches(plain(name), names, n=1)]
            raise InputError(
                f'{self.path}: no column "{name}". It has {", ".join(self.rows.columns)}. '
                f"Pass {option} {near[0] if near else 'with one of them'}."
            )
        values = self.rows[found]
        if plain(found) in map(plain, SEX_COLUMNS):
            values = values.map(lambda value: _SEXES.get(value.casefold(), value))
        spellings = values.value_counts().sort_index().sort_values(kind="stable").index
        usual = {class_key(spelling): spelling for spelling in spellings}
        return values.map({spelling: usual[class_key(spelling)] for spelling in spellings})

    def recognised(self, names: Sequence[str]) -> pd.Series | None:
        found = find_column(self.rows, *names)
        return None if found is None else self.column(found, "")

    def covariate(self, name: str, option: str = "--covariates") -> pd.Series:
        """Numbers with NaN for missing, or else text with "" for missing. A site is text."""
        text = self.column(name, option)
        if is_site(str(text.name)):
            return text
        values = numbers(text, self.mark)
        odd = text[values.isna() & (text != "")]
        if odd.empty:
            return values
        if values.notna().sum() > len(odd):
            raise InputError(
                f'{self.path}: column "{text.name}" holds numbers, but has "{odd.iloc[0]}" for '
                f"{odd.index[0]}. Make that a number, or leave it empty."
            )
        return text


def read_label_table(path: Table, scans: Sequence[ScanName]) -> LabelTable:
    return LabelTable.joined(read_rows(path), scans)


def is_site(column: str) -> bool:
    return plain(column) in map(plain, SITE_COLUMNS)


def near_match(participant_id: str, others: Sequence[str]) -> str | None:
    """The ID among `others` that was probably meant. Among many, its numbers must agree."""

    def numbers_in(text: str) -> list[int]:
        return [int(digits[:50]) for digits in re.findall(r"\d+", text)]

    alike = [other for other in others if numbers_in(other) == numbers_in(participant_id)]
    keys = {
        plain(person_key(o)).lstrip("0"): o for o in alike or list(others) * (len(others) <= _FEW)
    }
    near = difflib.get_close_matches(plain(person_key(participant_id)).lstrip("0"), keys, 1, 0.8)
    return keys[near[0]] if near else None


def stage_of(label: str) -> int | None:
    """A usual diagnosis's place from the healthiest."""
    return next((stage for stage, names in enumerate(_STAGES) if plain(label) in names), None)


def class_numbers(labels: pd.Series, classes: Sequence[str]) -> np.ndarray:
    """Each label's place among `classes`, or −1. "Dementia" counts as "AD", and "NL" as "CN"."""
    places = {class_key(name): place for place, name in enumerate(classes)}
    stages = [stage_of(name) for name in classes]
    ends: dict[int | None, int] = {
        s: stages.index(s) for s in (0, len(_STAGES) - 1) if stages.count(s) == 1
    }
    found = {t: places.get(class_key(t), ends.get(stage_of(t), -1)) for t in labels.unique()}
    return labels.map(found).to_numpy(int, copy=True)


def order_classes(labels: pd.Series, classes: Sequence[str] | None) -> tuple[str, ...]:
    """The classes to tell apart, healthiest first. The order is never alphabetical."""
    present = {class_key(label): label for label in labels.unique() if label}
    listed = ", ".join(list(present.values())[:_MOST_CLASSES]) or "nothing for these scans"
    where = f'column "{labels.name}" has {listed}{", …" * (len(present) > _MOST_CLASSES)}'
    if classes is None:
        found = {label: stage_of(label) for label in present.values()}
        stages = {label: stage for label, stage in found.items() if stage is not None}
        if len(present) > 1 and len(set(stages.values())) < len(present):
            raise InputError(f"{where}. Pass --classes with those to compare, healthiest first.")
        classes = sorted(present.values(), key=lambda label: stages.get(label, 0))
    for name in classes:
        if class_key(name) not in present:
            raise InputError(f'No scan is labelled "{name}": {where}. Correct --classes.')
    if not 2 <= len({class_key(name) for name in classes}) == len(classes) <= _MOST_CLASSES:
        raise InputError(f"Between 2 and {_MOST_CLASSES} different classes are needed: {where}.")
    return tuple(name.strip() for name in classes)
