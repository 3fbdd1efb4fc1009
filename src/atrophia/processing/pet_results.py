"""What a study's PET gave, and by which route, so that results of two routes are never pooled."""

from collections import defaultdict
from collections.abc import Sequence

import pandas as pd

from atrophia.io.arrays import Arrays
from atrophia.io.names import some_of
from atrophia.io.scans import Kind, Scan
from atrophia.io.tracers import ROUTE
from atrophia.measures.references import PET_SETTINGS
from atrophia.measures.store import Measure, ScanMeasures, Store
from atrophia.processing.records import Record

WITH_T1, CORRECTED, ALONE = "with T1", "with T1, partial volumes corrected", "without T1"


def uptake_measure(scan: Scan) -> Measure:
    from atrophia.measures.pet import UPTAKE
    from atrophia.measures.pet_alone import UPTAKE_ALONE

    return UPTAKE_ALONE if scan.kind == Kind.PET else UPTAKE


def has_uptake(record: Record) -> bool:
    return bool(record.scan.pet and not (record.error or record.slice or "PET" in record.lacks))


def pet_route(kind: Kind, settings: Arrays) -> str:
    return ALONE if kind == Kind.PET else CORRECTED if settings.get("pvc") else WITH_T1


def pet_columns(records: Sequence[Record], store: Store) -> pd.DataFrame:
    """Each scan's tracer and route, for regions.tsv. No columns if the study has no PET."""
    settings = store.references[PET_SETTINGS].arrays
    rows = [
        {"tracer": r.scan.pet.tracer, ROUTE: pet_route(r.scan.kind, settings)}
        if r.scan.pet and has_uptake(r)
        else {}
        for r in records
    ]
    return pd.DataFrame(rows, range(len(rows)))


def pet_notes(records: Sequence[Record], store: Store) -> list[str]:
    """Who has no Centiloids, and why."""
    people = defaultdict(list)
    for record in filter(has_uptake, records):
        if why := str(record.measures(store)[uptake_measure(record.scan)]["withheld"]):
            people[why].append(record.scan.name)
    notes = [f"No Centiloids for {some_of(names)}: {why}." for why, names in people.items()]
    if records[0].scan.kind == Kind.PET and store.references[PET_SETTINGS].arrays.get("pvc"):
        notes.append("Partial volumes are not corrected, as that needs each person's T1 scan.")
    return notes


def pet_checks(record: Record, measures: ScanMeasures) -> dict[str, float]:
    if not has_uptake(record):
        return {}
    return {"pet_correlation": float(measures[uptake_measure(record.scan)]["pet_correlation"])}
