"""A column of dates, as people and spreadsheets write them."""

from datetime import date
from pathlib import Path

import pandas as pd

from atrophia.errors import InputError

#: Separators count as spaces.
_FORMATS = (
    *("%Y %m %d", "%Y%m%d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y"),
    *("%d %b %Y", "%d %b %y", "%d %B %Y", "%b %d %Y", "%B %d %Y"),
)


def dates(path: Path, column: pd.Series) -> dict[int, date]:
    """By row number, for the cells that are filled. One format must read them all, one way."""
    column = column[column != ""]
    text = column.str.replace(r"[T ]\d\d?:.*", "", regex=True)
    text = text.str.replace(r"[-/., ]+", " ", regex=True).where(text.str.len() > 5)
    readings = [pd.to_datetime(text, format=each, errors="coerce") for each in _FORMATS]
    first, *others = sorted(readings, key=lambda days: days.isna().sum())
    doubts = [(first.isna(), "is not a date, or not written as the others are")]
    doubts += [
        (first != o, "could have the day or the month first") for o in others if o.notna().all()
    ]
    for wrong, cause in doubts:
        if wrong.any():
            raise InputError(
                f'{path}: row {wrong.idxmax()}, column "{column.name}": '
                f'"{column[wrong].iloc[0]}" {cause}. Write dates as 2020-03-31.'
            )
    return first.dt.date.to_dict()
