"""The table that describes the cohort, a column a class."""

from collections.abc import Callable
from contextlib import suppress

import pandas as pd

from atrophia.anatomy import HEAD_SIZE, HIPPOCAMPI, STRUCTURES
from atrophia.errors import InputError
from atrophia.io.labels import AGE_COLUMNS, SEX_COLUMNS
from atrophia.io.tables import numbers
from atrophia.measures.regions import REGIONS, named
from atrophia.workflows.analysis import Analysis

_MOST_CATEGORIES = 6


def cohort_table(analysis: Analysis) -> dict[str, list[str]]:
    """Each row's title and cells. It describes the people who are scored, at their first visit."""
    cohort, processed = analysis.cohort, analysis.processed
    rows = cohort.data.scorable
    scans, labels = cohort.scans[rows], cohort.data.labels[rows]

    def by_class(values: pd.Series, describe: Callable[[pd.Series], str]) -> list[str]:
        return [describe(values[labels == label]) for label in range(len(cohort.classes))]

    table = {"People": by_class(pd.Series(labels), lambda group: str(len(group)))}
    columns = {name: pd.Series(values[rows]) for name, values in cohort.data.covariates.items()}
    for names, read in ((AGE_COLUMNS, numbers), (SEX_COLUMNS, pd.Series)):
        with suppress(InputError):  # an unreadable column that nobody asked for is just not shown
            if (column := cohort.table.recognised(names)) is not None:
                columns[str(column.name)] = read(column.iloc[scans])
    for name, column in columns.items():
        table[name[:1].upper() + name[1:]] = by_class(
            column, _spread if column.dtype == float else _counts
        )
    records = [processed.records[index] for index in scans]
    if not records[0].slice:
        volumes = (
            pd.DataFrame([named(r.measures(processed.store)[REGIONS]) for r in records]) / 1000
        )
        hippocampi = volumes[[STRUCTURES[number] for number in HIPPOCAMPI]].sum(axis=1)
        table["Intracranial volume, ml"] = by_class(volumes[HEAD_SIZE], _spread)
        table["Grey matter, ml"] = by_class(volumes["GreyMatterVol"], _spread)
        table["Both hippocampi, ml"] = by_class(hippocampi, _spread)
    return table


def _spread(values: pd.Series) -> str:
    known = values.dropna()
    if len(known) < 2:
        return "not given"
    digits = 0 if abs(known.mean()) >= 200 else 1 if abs(known.mean()) >= 10 else 2
    missing = f", {len(values) - len(known)} not given" * (len(known) < len(values))
    return f"{known.mean():,.{digits}f} ± {known.std():,.{digits}f}{missing}"


def _counts(values: pd.Series) -> str:
    counts = values.replace("", "not given").value_counts().sort_index()
    if len(counts) > _MOST_CATEGORIES:
        return f"{len(counts)} values"
    return ", ".join(f"{name}: {count}" for name, count in counts.items())
