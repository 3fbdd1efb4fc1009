"""Choosing a cohort's atlases, by likeness of their brains and without their labels."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from atrophia.cohort.selection import Cohort
from atrophia.errors import InputError
from atrophia.imaging.exemplars import exemplars, mutual_information
from atrophia.measures.atlases import AS_ATLAS, THUMBNAIL, atlas_name
from atrophia.measures.store import Reference
from atrophia.processing.parallel import Workers
from atrophia.processing.pipeline import measure_scans
from atrophia.processing.records import Processed, Record, Status

_MOST_CANDIDATES = 200  # their pairs are compared, so a larger cohort is sampled
_PEOPLE_AN_ATLAS = 4


class TooFewPeople(InputError):
    """The cohort cannot spare the people to serve as atlases."""


def choose_atlases(
    cohort: Cohort,
    processed: Processed,
    wanted: int,
    check: Callable[[Cohort], object],
    workers: Workers,
) -> tuple[Processed, list[str]]:
    """Add up to `wanted` atlases to the references, and say if they are fewer.

    Atlases are never scored, so there are as many as leave a cohort that passes `check`.
    """
    people = [processed.records[index] for index in cohort.scans[cohort.data.first_visits]]
    sound = [record for record in people if record.status != Status.WARNING]
    candidates = sorted(
        sound if 2 * len(sound) >= len(people) else people, key=lambda record: record.lot
    )
    candidates = candidates[:_MOST_CANDIDATES]
    fewest, most = min(wanted, 2), min(wanted, len(people) // _PEOPLE_AN_ATLAS)
    reason = f"each takes {_PEOPLE_AN_ATLAS} people, and there are {len(people)}"
    if most >= fewest:
        measure_scans(candidates, processed.store, [THUMBNAIL], workers, "comparisons")
        thumbnails = [
            record.measures(processed.store)[THUMBNAIL]["values"] for record in candidates
        ]
        similarity = mutual_information(np.array(thumbnails))
    for count in range(most, fewest - 1, -1):
        chosen = [candidates[index] for index in exemplars(similarity, count)]
        if len(chosen) < count:
            reason = f"fewer than {count} of the brains are distinct"
            continue
        keys = (*cohort.data.reference_people, *(record.person for record in chosen))
        try:
            check(replace(cohort, data=replace(cohort.data, reference_people=keys)))
        except InputError:
            reason = (
                "atlases are never scored, and more would leave a class too small for the splits"
            )
            continue
        notes = [f"There are {count} atlases, not {wanted}: {reason}."] * (count < wanted)
        return _with_atlases(processed, chosen, workers), notes
    raise TooFewPeople(f"cannot have {fewest} atlases: {reason}")


def _with_atlases(processed: Processed, chosen: list[Record], workers: Workers) -> Processed:
    store = processed.store
    measure_scans(chosen, store, [AS_ATLAS], workers, "atlases")
    atlases = {
        atlas_name(index): Reference.of(
            [record.template_subject], **record.measures(store)[AS_ATLAS]
        )
        for index, record in enumerate(chosen)
    }
    return replace(processed, store=replace(store, references={**store.references, **atlases}))
