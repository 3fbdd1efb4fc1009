"""A table of one row, checked against the patient and the model before it is assessed."""

import re
from pathlib import Path

import pandas as pd

from atrophia.cohort.columns import recognised_traits
from atrophia.errors import InputError
from atrophia.io.columns import AGE_COLUMNS, SEX_COLUMNS, is_key
from atrophia.io.labels import read_label_table
from atrophia.io.names import ScanName
from atrophia.io.region_names import OUR_COLUMNS, canonical_name
from atrophia.io.study import Study, load_study
from atrophia.io.tables import Frame, plain, read_table
from atrophia.server.predictors.base import About
from atrophia.server.uploads import STEM

_MOST_NAMED = 12
_YEARS_APART = 1.5  # an age by year of birth is up to a year off
_TEMPLATE = "Download the template, which has every column, and fill in its second row."
#: A number in any notation, no value, or the verdict of a quality check.
_MEASURED = re.compile(r"(?i)[-+]?[\d.,' ]*(e[-+]?\d+)?|pass|fail|partial")
_SEXES = {"F": "female", "M": "male"}
_TRAITS = {plain(name) for name in (*AGE_COLUMNS, *SEX_COLUMNS)}


def read_row(file: Path, about: About, age: int, sex: str) -> pd.DataFrame:
    """Its measures and what the model asks, as text. IDs, names and notes are left out."""
    row = read_table(file)
    if len(row) != 1:
        count = f"{len(row)} rows" if len(row) else "no row under its header"
        raise InputError(f"The table has {count}. Send a header and one patient’s row.")
    row = row.loc[:, [not is_key(column) for column in row]].reset_index(drop=True)
    _check_traits(row, age, sex)
    wanted = {plain(name) for name in (*about.asks, *about.intake.columns)}
    is_measure = [
        plain(name) not in _TRAITS
        and bool(plain(name) in wanted or canonical_name(name) or _MEASURED.fullmatch(cell))
        for name, cell in row.iloc[0].items()
    ]
    return row.loc[:, is_measure]


def row_study(row: pd.DataFrame, labels: dict[str, str], about: About) -> Study:
    """What the clinic has entered for the patient counts before what the row says."""
    entered = {plain(name) for name in labels}
    row = row.loc[:, [plain(name) not in entered for name in row]]
    study = load_study(row.assign(**labels, participant_id=STEM))
    found = study.tables.values.dropna(axis=1).columns
    if lacking := [name for name in about.intake.columns if name not in found]:
        given = {canonical_name(name) or name for name in row}
        if empty := [name for name in lacking if name in given]:
            raise InputError(f"There is no value under {_named(empty)}. Fill that in.")
        if about.intake.is_ours and OUR_COLUMNS & {*lacking}:
            raise InputError(
                "This model knows Atrophia’s own measures, and the row is another program’s. "
                "Upload the scan, or ask your administrator to calibrate the model to that program."
            )
        count = f"The row lacks {len(lacking)} of the model’s {len(about.intake.columns)} columns"
        listed = f": {_named(lacking)}" * (len(lacking) <= _MOST_NAMED)
        raise InputError(f"{count}{listed}. {_TEMPLATE}")
    return study


def _check_traits(row: pd.DataFrame, age: int, sex: str) -> None:
    stated = row.loc[:, [plain(name) in _TRAITS for name in row]].assign(participant_id=STEM)
    traits = recognised_traits(read_label_table(Frame(stated, "the row"), [ScanName(STEM)]))
    step = "Check whose row it is, the patient’s record and the date of the visit."
    if "age" in traits and abs(traits["age"][0] - age) > _YEARS_APART:
        raise InputError(
            f"The row says age {traits['age'][0]:g}, but the patient was {age} at this visit. "
            f"{step}"
        )
    if "sex" in traits and traits["sex"][0] in _SEXES.keys() - {sex}:
        said = _SEXES[traits["sex"][0]]
        raise InputError(f"The row says {said}, but the patient is {_SEXES[sex]}. {step}")


def _named(columns: list[str]) -> str:
    more = len(columns) - _MOST_NAMED
    return ", ".join(columns[:_MOST_NAMED]) + f" and {more} more" * (more > 0)
