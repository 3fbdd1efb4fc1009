"""From a study's scans to their measures, quality checks and tables."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import StrEnum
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
from atrophia.measures.quality import ANATOMY_CHECKS, CHECKS, QUALITY, judge
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.store import Measure, Reference, ScanMeasures, Store, scan_digest
from atrophia.measures.template import TEMPLATE, mni_template, slice_template
from atrophia.workflows.derivatives import export, is_exported
from atrophia.workflows.output import STORE, id_columns
from atrophia.workflows.parallel import Workers
from atrophia.workflows.review import read_decisions

_BYTES_A_SCAN = 3 * 2**30
_MOST_TEMPLATE_PEOPLE = 8
log = logging.getLogger(__name__)


class Status(StrEnum):
    FAILED = "failed"
    REJECTED = "rejected"
    WARNING = "warning"
    ACCEPTED = "accepted"
    PASSED = "passed"


@dataclass(frozen=True)
class Record:
    """What became of one scan."""

    scan: Scan
    decision: str
    digest: str = ""
    slice: bool = False
    error: str = ""
    checks: Mapping[str, float] = field(default_factory=dict)

    @property
    def status(self) -> Status:
        failures, warnings = judge(self.checks)
        if self.decision == "reject":
            return Status.REJECTED
        if self.error or (failures and not self.decision):
            return Status.FAILED
        return Status.ACCEPTED if self.decision else Status.WARNING if warnings else Status.PASSED

    @property
    def reason(self) -> str:
        failures, warnings = judge(self.checks)
        return self.error or "; ".join(failures + warnings)

    @property
    def usable(self) -> bool:
        return self.status not in (Status.FAILED, Status.REJECTED)

    @property
    def source(self) -> str:
        """Where its anatomical labels come from."""
        return "supplied" if self.scan.segmentation else "network"

    def measures(self, store: Store) -> ScanMeasures:
        return ScanMeasures(store, self.scan, self.digest)


@dataclass(frozen=True)
class Processed:
    records: tuple[Record, ...]  # in the order of the study's scans
    store: Store = field(repr=False)
    #: The people whose scans make up the template, if it is not MNI152.
    reference_people: tuple[str, ...]

    @property
    def failed(self) -> dict[str, str]:
        """The reason for each scan that failed."""
        return {str(r.scan.name): r.reason for r in self.records if r.status == Status.FAILED}


def process_study(
    study: Study,
    out: Path,
    workers: Workers,
    extra: Sequence[Measure] = (),
    store: Store | None = None,
) -> Processed:
    """Measure every scan, `extra` measures included. A `store` brings its own references."""
    decisions = read_decisions(out, [scan.name for scan in study.scans])
    records = [_inspect(*each) for each in zip(study.scans, decisions, strict=True)]
    people: tuple[str, ...] = ()
    if store is None:
        store = Store((out / STORE,))
        template, people = _choose_template(records, store)
        store = replace(store, references={TEMPLATE: template})
    wanted = (REGIONS, QUALITY, *extra)
    due = {
        index: record
        for index, record in enumerate(records)
        if not record.error and not _is_done(record.measures(store), wanted, out)
    }
    if any(
        r.source == "network" and not r.slice and LABELS not in r.measures(store)
        for r in due.values()
    ):
        load_weights()  # once, and before any work
    work = partial(_measure, store=store, wanted=wanted, out=out)
    for index, record in enumerate(records):
        if index not in due:
            records[index] = _announce(record if record.error else work(record))
    for record, index in zip(
        workers.map(work, list(due.values()), "scans", _BYTES_A_SCAN), due, strict=True
    ):
        records[index] = _announce(record)
    processed = Processed(tuple(records), store, people)
    _write_tables(processed, out)
    return processed


def _inspect(scan: Scan, decision: str) -> Record:
    try:
        flat = not read_grid(scan.image).solid_axes.all()
        return Record(scan, decision, scan_digest(scan), flat)
    except ScanError as error:
        return Record(scan, decision, error=str(error))


def _choose_template(records: Sequence[Record], store: Store) -> tuple[Reference, tuple[str, ...]]:
    """MNI152 or, for a study of single slices, the mean of a few that pass their checks.

    They are drawn by the hash of their IDs, so that adding people seldom changes the template.
    """
    slices = [record for record in records if record.slice and record.usable]
    if 2 * len(slices) <= sum(record.usable for record in records):
        return mni_template(store), ()
    size = min(_MOST_TEMPLATE_PEOPLE, len({record.scan.name.key[0] for record in slices}) // 10 + 1)
    brains: dict[str, Mapping] = {}
    for record in sorted(
        slices, key=lambda r: hashlib.sha256(r.scan.name.key[0].encode()).digest()
    ):
        measures = record.measures(store)
        try:
            failures, _ = judge(named(measures[ANATOMY_CHECKS]))
        except ScanError:
            continue  # it fails again, by name, with the others
        if not failures:
            brains.setdefault(record.scan.name.key[0], measures[BRAIN])
        if len(brains) == size:
            break
    if not brains:
        return mni_template(store), ()
    return slice_template(list(brains.values())), tuple(brains)


def _is_done(measures: ScanMeasures, wanted: Sequence[Measure], out: Path) -> bool:
    return all(measure in measures for measure in wanted) and is_exported(measures, out)


def _measure(record: Record, store: Store, wanted: Sequence[Measure], out: Path) -> Record:
    measures = record.measures(store)
    try:
        for measure in wanted:
            if measure not in measures:
                measures[measure]
        if not is_exported(measures, out):
            export(measures, out)
        return replace(record, checks=named(measures[QUALITY]))
    except ScanError as error:
        return replace(record, error=str(error))
    except (InputError, OSError):
        raise  # no fault of this scan's: a full disk, say
    except Exception as error:
        return replace(record, error=f"processing stopped at {type(error).__name__}: {error}")


def _announce(record: Record) -> Record:
    if record.status in (Status.FAILED, Status.WARNING):
        level = logging.ERROR if record.status == Status.FAILED else logging.WARNING
        log.log(level, "%s: %s", record.scan.name, record.reason)
    return record


def _write_tables(processed: Processed, out: Path) -> None:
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
