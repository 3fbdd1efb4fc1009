"""All that a page needs of a scan, in plain values. With it the scan itself can be deleted."""

from collections.abc import Iterable, Iterator
from typing import TypedDict

import numpy as np

from atrophia.measures.store import Store
from atrophia.prediction.comparison import Measured
from atrophia.prediction.sources import of_simulated_study
from atrophia.processing.records import Processed, Record
from atrophia.report.person_page.sections import Section, data_uri
from atrophia.report.pet_section import pet_section


class ScanSummary(TypedDict):
    name: str
    #: Its row of `regions.tsv`, and the program that gave each kind of measure.
    values: dict[str, float]
    sources: dict[str, str]
    voxel_mm: float | None
    #: "coronal" and "axial", as data URIs. A table's row has none.
    slices: dict[str, str]
    warnings: list[str]
    #: Why nothing can be said of it, or "".
    problem: str
    simulated: bool
    sections: list[Section]


def scan_summaries(
    processed: Processed, scans: Measured, indices: Iterable[int], pictures: bool = True
) -> Iterator[ScanSummary]:
    """Summarise scans or rows.

    Parameters
    ----------
    processed : Processed
    scans : Measured
        The values of `processed`, and what is wrong with each.
    indices : iterable of int
        Their places among the study's scans.
    pictures : bool
        Whether to draw slices of the brain.

    Yields
    ------
    ScanSummary
        A dict that `json.dumps` takes as it is.
    """
    simulated = of_simulated_study(processed.study)
    for index in indices:
        record, voxel_mm = processed.records[index], scans.voxel_mm[index]
        drawn = pictures and record.source and not (record.error or record.slice)
        problem = scans.problems[index]
        values = {} if problem else scans.values.iloc[index].dropna().to_dict()
        pet = pet_section(values, processed.study.tracer, record.measures(processed.store))
        yield ScanSummary(
            name=str(record.scan.name),
            values=values,
            sources=dict(scans.sources[index]),
            voxel_mm=None if np.isnan(voxel_mm) else float(voxel_mm),
            slices=_slices(record, processed.store) if drawn else {},
            warnings=[record.reason] * bool(record.reason and not problem),
            problem=problem,
            simulated=simulated,
            sections=[pet] if pet else [],
        )


def _slices(record: Record, store: Store) -> dict[str, str]:
    from atrophia.measures.brain import BRAIN
    from atrophia.report.person_page.slices import brain_slices

    slices = brain_slices(record.measures(store)[BRAIN])
    return {name: data_uri(jpeg, "jpeg") for name, jpeg in slices.items()}
