"""From a study's scans to their measures, quality checks and tables."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path

import pandas as pd

from atrophia.errors import InputError, ScanError
from atrophia.io.images import read_grid
from atrophia.io.study import Scan, Study
from atrophia.io.tables import write_table
from atrophia.io.weights import load_weights
from atrophia.measures.brain import BRAIN
from atrophia.measures.labelling import LABELS
from atrophia.measures.quality import ANATOMY_CHECKS, CHECKS, QUALITY
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.store import Measure, Reference, ScanMeasures, Store, scan_digest
from atrophia.measures.template import TEMPLATE, mni_template, slice_template
from atrophia.workflows.derivatives import export, is_exported
from atrophia.workflows.output import STORE, id_columns
from atrophia.workflows.parallel import Workers
from atrophia.workflows.records import Processed, Record, Status
from atrophia.workflows.review import read_decisions

_BYTES_A_SCAN = 3 * 2**30
_MOST_TEMPLATE_PEOPLE = 8
log = logging.getLogger(__name__)


def process_study(
    study: Study, out: Path, workers: Workers, store: Store | None = None
) -> Processed:
    """Measure, check and export every scan. A `store` brings its own references."""
    decisions = read_decisions(out, [scan.name for scan in study.scans])
    records = [_inspect(*each) for each in zip(study.scans, decisions, strict=True)]
    if store is None:
        store = Store((out / STORE,))
        store = replace(store, references={TEMPLATE: _choose_template(records, store)})
    unlabelled = (r for r in records if r.source == "network" and not (r.error or r.slice))
    if any(LABELS not in record.measures(store) for record in unlabelled):
        load_weights()  # once, and before any work
    for record in records:
        _announce(record)
    records = measure_scans(records, store, (REGIONS, QUALITY), workers, "scans", out)
    return _tabulated(Processed(tuple(records), store), out)


def measure_more(
    processed: Processed,
    scans: Iterable[int],
    wanted: Sequence[Measure],
    workers: Workers,
    out: Path,
) -> Processed:
    """Further measures of some of the scans, by index. A scan can still fail here."""
    records, indices = list(processed.records), list(scans)
    done = measure_scans(
        [records[i] for i in indices], processed.store, wanted, workers, "features"
    )
    for index, record in zip(indices, done, strict=True):
        records[index] = record
    changed = replace(processed, records=tuple(records))
    return _tabulated(changed, out) if changed.failed != processed.failed else changed


def measure_scans(
    records: Sequence[Record],
    store: Store,
    wanted: Sequence[Measure],
    workers: Workers,
    what: str,
    out: Path | None = None,
) -> list[Record]:
    """Put the wanted measures in the store and, given `out`, the scans' images there."""
    work = partial(_measure, store=store, wanted=wanted, out=out)
    due = {
        index: record
        for index, record in enumerate(records)
        if not record.error and not _is_done(record.measures(store), wanted, out)
    }
    computed = workers.map(work, list(due.values()), what, _BYTES_A_SCAN)
    results = []
    for index, record in enumerate(records):
        result = next(computed) if index in due else record if record.error else work(record)
        if result.reason != record.reason:
            _announce(result)
        results.append(result)
    next(computed, None)  # lets the workers and the progress bar finish
    return results


def _inspect(scan: Scan, decision: str) -> Record:
    try:
        flat = not read_grid(scan.image).solid_axes.all()
        return Record(scan, decision, scan_digest(scan), flat)
    except ScanError as error:
        return Record(scan, decision, error=str(error))


def _choose_template(records: Sequence[Record], store: Store) -> Reference:
    """MNI152 or, for a study of single slices, the mean of a few that pass their checks."""
    slices = [record for record in records if record.slice and record.usable]
    if 2 * len(slices) <= sum(record.usable for record in records):
        return mni_template(store)
    size = min(_MOST_TEMPLATE_PEOPLE, len({record.person for record in slices}) // 10 + 1)
    chosen: dict[str, Record] = {}
    for record in sorted(slices, key=lambda record: record.lot):
        checked = _measure(record, store, (), None, ANATOMY_CHECKS)
        if checked.usable:
            chosen.setdefault(record.person, record)
        if len(chosen) == size:
            break
    if not chosen:
        return mni_template(store)
    template = slice_template([record.measures(store)[BRAIN] for record in chosen.values()])
    return replace(template, donors=tuple(record.donor for record in chosen.values()))


def _is_done(measures: ScanMeasures, wanted: Sequence[Measure], out: Path | None) -> bool:
    return all(measure in measures for measure in wanted) and (
        not out or is_exported(measures, out)
    )


def _measure(
    record: Record,
    store: Store,
    wanted: Sequence[Measure],
    out: Path | None,
    checks: Measure = QUALITY,
) -> Record:
    measures = record.measures(store)
    try:
        for measure in wanted:
            if measure not in measures:
                measures[measure]
        if out and not is_exported(measures, out):
            export(measures, out)
        return replace(record, checks=named(measures[checks]))
    except ScanError as error:
        return replace(record, error=str(error))
    except (InputError, OSError):
        raise  # no fault of this scan's: a full disk, say
    except Exception as error:
        return replace(record, error=f"processing stopped at {type(error).__name__}: {error}")


def _announce(record: Record) -> None:
    if record.status in (Status.FAILED, Status.WARNING):
        level = logging.ERROR if record.status == Status.FAILED else logging.WARNING
        log.log(level, "%s: %s", record.scan.name, record.reason)


def _tabulated(processed: Processed, out: Path) -> Processed:
    records = processed.records
    ids = id_columns([record.scan.name for record in records])
    checks = pd.DataFrame([r.checks for r in records], columns=[check.column for check in CHECKS])
    quality = ids.assign(
        status=[str(r.status) for r in records], segmentation=[r.source for r in records]
    )
    quality = quality.join(checks.astype(float).round(3)).assign(reason=[r.reason for r in records])
    write_table(out / "quality.tsv", quality)
    volumes = {
        index: named(record.measures(processed.store)[REGIONS])
        for index, record in enumerate(records)
        if record.usable
    }
    write_table(
        out / "regions.tsv", ids.join(pd.DataFrame.from_dict(volumes, "index"), how="inner")
    )
    return processed
