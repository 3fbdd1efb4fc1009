"""A study's quality.tsv and regions.tsv; and a study that is only rows, with nothing to measure."""

from pathlib import Path

import pandas as pd

from atrophia.io.study import Study
from atrophia.io.tables import write_table
from atrophia.measures.checks import CHECKS
from atrophia.measures.store import References, Store
from atrophia.processing.output import STORE, id_columns, remove_derivatives
from atrophia.processing.pet_results import pet_columns
from atrophia.processing.records import Processed, Record
from atrophia.processing.region_table import region_table
from atrophia.processing.review import read_decisions


def process_rows(study: Study, out: Path, references: References) -> Processed:
    """What `process_study` gives for a table's rows, without loading any code for images."""
    decisions, store = read_decisions(out, study.names), Store((out / STORE,), references)
    records = tuple(Record(*each) for each in zip(study.scans, decisions, strict=True))
    regions = region_table(study, records, store, use_stats=False)
    return tabulated(Processed(study, records, store, regions), out)


def tabulated(processed: Processed, out: Path) -> Processed:
    """Write the two tables."""
    records = processed.records
    for record in filter(lambda record: record.error, records):
        remove_derivatives(out, record.scan.name)  # an earlier run's would pass for this one's
    ids = id_columns([record.scan.name for record in records])
    checks = pd.DataFrame([r.checks for r in records], columns=[check.column for check in CHECKS])
    quality = ids.assign(
        status=[str(r.status) for r in records], segmentation=[r.source for r in records]
    )
    quality = quality.join(checks.astype(float).round(3)).assign(reason=[r.reason for r in records])
    write_table(out / "quality.tsv", quality)
    usable, pet = [record.usable for record in records], pet_columns(records, processed.store)
    write_table(out / "regions.tsv", ids.join(pet).join(processed.regions.values)[usable])
    return processed
