"""The label table: which row belongs to which scan, and what its columns mean."""

import difflib
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from atrophia.errors import InputError
from atrophia.io.names import ScanName, parse_name, person_key, session_key
from atrophia.io.tables import find_column, numbers, plain, read_table

_ID_COLUMNS = ("participant_id", "subject_id", "subject", "participant", "patient_id", "ptid", "id")
_SESSION_COLUMNS = ("session_id", "session", "visit_id", "visit")
AGE_COLUMNS = ("age", "age_years", "age_at_scan")
SEX_COLUMNS = ("sex", "gender", "m/f", "ptgender")
_SEXES = {"f": "F", "female": "F", "woman": "F", "m": "M", "male": "M", "man": "M"}
#: The usual names of diagnoses, from the healthiest.
_STAGES = (
    ("cn", "nc", "hc", "nl", "cu", "control", "controls", "healthy", "normal", "nondemented"),
    ("smc", "scd"),
    ("emci", "smci", "mcinc"),
    ("mci",),
    ("lmci", "pmci", "mcic"),
    ("ad", "dementia", "demented", "alzheimer", "alzheimers", "patient", "patients"),
)
_MOST_CLASSES = 12


@dataclass(frozen=True)
class LabelTable:
    """A table's rows, joined to scans by ID and never by position."""

    path: Path
    #: A row a scan, as text. Empty where the table has no row for that scan.
    rows: pd.DataFrame
    #: The IDs of rows that match no scan.
    unmatched: tuple[str, ...]

    def column(self, name: str, option: str) -> pd.Series:
        """A column that the user named with `option`. Spellings that differ in case are merged."""
        found = find_column(self.rows, name)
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
        return values.map(lambda value: usual[class_key(value)])

    def recognised(self, names: Sequence[str]) -> pd.Series | None:
        found = find_column(self.rows, *names)
        return None if found is None else self.column(found, "")

    def covariate(self, name: str) -> pd.Series:
        """Numbers with NaN for missing, or else text with "" for missing."""
        text = self.column(name, "--covariates")
        values = numbers(text)
        odd = text[values.isna() & (text != "")]
        if odd.empty:
            return values
        if values.notna().sum() > len(odd):
            raise InputError(
                f'{self.path}: column "{text.name}" holds numbers, but has "{odd.iloc[0]}" for '
                f"{odd.index[0]}. Make that a number, or leave it empty."
            )
        return text


def read_label_table(path: Path, scans: Sequence[ScanName]) -> LabelTable:
    """Give each scan the most specific row for it: its own, else its visit's, else its person's."""
    table = read_table(path)
    try:
        id_column = find_column(table, *_ID_COLUMNS)
        session_column = find_column(table, *_SESSION_COLUMNS)
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    if id_column is None:
        raise InputError(
            f"{path}: no ID column. It has {', '.join(table.columns)}. Name one participant_id."
        )
    with_sessions = {scan.key[0] for scan in scans if scan.session_id}
    rows: dict[tuple[str, str, str], int] = {}
    for number, identifier in table[id_column][table[id_column] != ""].items():
        person, session, variant = parse_name(identifier).key
        if session_column and person in with_sessions:
            session = session_key(table.at[number, session_column]) or session
        first = rows.setdefault((person, session, variant), number)
        if first != number and not _agree(table.loc[first], table.loc[number], id_column):
            raise InputError(
                f"{path}: rows {first} and {number} both describe {identifier}, and differ. Keep "
                "one or, if they are visits, name the scans and a session_id column to match."
            )
    chosen = [
        rows.get(key) or rows.get((*key[:2], "")) or rows.get((key[0], "", ""), 0)
        for key in (scan.key for scan in scans)
    ]
    joined = table.reindex(chosen, fill_value="").set_axis([str(scan) for scan in scans])
    unmatched = table.loc[sorted(set(rows.values()) - set(chosen)), id_column]
    return LabelTable(path, joined, tuple(unmatched))


def near_match(participant_id: str, others: Sequence[str]) -> str | None:
    """The ID among `others` that was probably meant."""
    keys = {plain(person_key(other)).lstrip("0"): other for other in others}
    near = difflib.get_close_matches(plain(person_key(participant_id)).lstrip("0"), keys, 1, 0.8)
    return keys[near[0]] if near else None


def class_key(label: str) -> str:
    """Labels match in any case, and 1, 1.0 and 1,0 are one."""
    try:
        return repr(float(label.replace(",", ".")))
    except ValueError:
        return label.strip().casefold()


def order_classes(labels: pd.Series, classes: Sequence[str] | None) -> tuple[str, ...]:
    """The classes to tell apart, healthiest first. The order is never alphabetical."""
    present = {class_key(label): label for label in labels.unique() if label}
    listed = ", ".join(list(present.values())[:_MOST_CLASSES]) or "nothing for these scans"
    where = f'column "{labels.name}" has {listed}{", …" * (len(present) > _MOST_CLASSES)}'
    if classes is None:
        stages = {
            label: stage
            for label in present.values()
            for stage, names in enumerate(_STAGES)
            if plain(label) in names
        }
        if len(present) > 1 and len(set(stages.values())) < len(present):
            raise InputError(f"{where}. Pass --classes with those to compare, healthiest first.")
        classes = sorted(present.values(), key=lambda label: stages.get(label, 0))
    for name in classes:
        if class_key(name) not in present:
            raise InputError(f'No scan is labelled "{name}": {where}. Correct --classes.')
    if not 2 <= len({class_key(name) for name in classes}) == len(classes) <= _MOST_CLASSES:
        raise InputError(f"Between 2 and {_MOST_CLASSES} different classes are needed: {where}.")
    return tuple(name.strip() for name in classes)


def _agree(one: pd.Series, other: pd.Series, id_column: str) -> bool:
    return bool(one.drop(id_column).map(class_key).equals(other.drop(id_column).map(class_key)))
