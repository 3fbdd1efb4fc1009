"""The region table: our measures, FreeSurfer's and the user's, with one source for each column."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from atrophia.io.names import some_of
from atrophia.io.region_names import measure_of, parcel_of, parcellation
from atrophia.io.scans import Kind
from atrophia.io.study import Study
from atrophia.io.tracers import CENTILOID
from atrophia.measures.references import PET_SETTINGS
from atrophia.measures.store import Store
from atrophia.processing.pet_results import (
    WITH_T1,
    has_uptake,
    pet_notes,
    pet_route,
    uptake_measure,
)
from atrophia.processing.records import Record, RegionTable

OURS, FREESURFER, TABLE = "Atrophia", "FreeSurfer", "a table"


def region_table(
    study: Study, records: Sequence[Record], store: Store, use_stats: bool
) -> RegionTable:
    """No column takes some people's values from one program and others' from another."""
    index, notes = pd.RangeIndex(len(records)), pet_notes(records, store)
    ours = pd.DataFrame([_ours(record, store) for record in records], index, dtype=float)
    sources = dict.fromkeys(filter(None, map(measure_of, ours)), OURS)
    route = (
        pet_route(study.kind, store.references[PET_SETTINGS].arrays) if "suvr" in sources else ""
    )
    if route not in ("", WITH_T1):
        sources["suvr"] = f"{OURS} ({route})"
    stats = pd.DataFrame([record.stats for record in records], index, dtype=float)
    usable = [record.usable for record in records]
    for measure in dict.fromkeys(map(measure_of, stats)) if use_stats or ours.empty else ():
        columns = _of(measure, stats)
        if measure in sources and stats.loc[usable, columns].isna().all(axis=1).any():
            notes.append(
                f"Some subjects lack FreeSurfer's stats for {measure}, so everyone's is measured "
                "from the images."
            )
        else:
            ours = ours.drop(columns=_of(measure, ours)).join(stats[columns])
            sources[measure] = FREESURFER
    given = study.tables.values.reindex(index)
    ours = ours.drop(columns=given.columns.intersection([CENTILOID]), errors="ignore")
    for measure in filter(None, dict.fromkeys(map(measure_of, given))):
        if measure in sources:
            whole = measure in ("thickness", "suvr")
            replaced = (
                _of(measure, ours) if whole else ours.columns.intersection(_of(measure, given))
            )
            ours = ours.drop(columns=replaced)
            if len(replaced):
                notes.append(
                    f"The tables' {measure} replaces {sources[measure]}'s in {len(replaced)} "
                    "columns, for everyone."
                )
        if not _of(measure, ours):
            route = study.tables.pet_route if measure == "suvr" else ""
            sources[measure] = TABLE if route in ("", WITH_T1) else f"{OURS} ({route})"
    values = _in_one_parcellation(ours.join(given), study, notes)
    return RegionTable(values, sources, tuple(notes))


def _in_one_parcellation(table: pd.DataFrame, study: Study, notes: list[str]) -> pd.DataFrame:
    """Desikan's and DKT's parcels share names but not borders, so the rarer of the two goes."""
    for measure in ("thickness", "volume", "area"):
        parcels = table[[name for name in _of(measure, table) if parcel_of(name)]]
        names, known = parcels.columns.to_numpy(), parcels.to_numpy() > 0
        patterns = [row.tobytes() for row in known]  # most rows have the same parcels
        found = {each: parcellation(names[np.frombuffer(each, bool)]) for each in set(patterns)}
        atlases = pd.Series([found[each] for each in patterns])
        counts = atlases[atlases != ""].value_counts()
        if len(counts) > 1:
            usual, rare = counts.index
            table.loc[atlases == rare, parcels.columns] = float("nan")
            people = some_of([study.names[row] for row in atlases.index[atlases == rare]])
            notes.append(
                f"Most have cortical {measure} in the {usual} atlas. It cannot be pooled with the "
                f"{rare} atlas's, which is taken as missing: {people}."
            )
    return table


def _of(measure: str, table: pd.DataFrame) -> list[str]:
    return [name for name in table if measure_of(name) == measure]


def _ours(record: Record, store: Store) -> dict[str, float]:
    if record.error or record.scan.kind in (Kind.ROW, Kind.MAP):
        return {}
    from atrophia.measures.cortex import CORTEX
    from atrophia.measures.hippocampi import MASK_SURFACES
    from atrophia.measures.regions import REGIONS, named

    measures = record.measures(store)
    if record.scan.kind == Kind.MASKS:
        shapes = measures[MASK_SURFACES]
        names = (f"{side.title()}-Hippocampus".lstrip("-") for side in shapes["sides"].tolist())
        return dict(zip(names, shapes["volumes_mm3"].round(1).tolist(), strict=True))
    uptake = named(measures[uptake_measure(record.scan)]) if has_uptake(record) else {}
    if record.scan.kind == Kind.PET:
        return uptake
    values = named(measures[REGIONS])
    if not record.slice and "cortical thickness" not in record.lacks:
        values |= named(measures[CORTEX])
    return values | uptake
