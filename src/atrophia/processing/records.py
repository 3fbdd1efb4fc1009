"""What became of each scan in a study."""

import hashlib
import logging
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property

import pandas as pd

from atrophia.io.names import ScanName
from atrophia.io.scans import Kind, Scan
from atrophia.io.study import Study
from atrophia.measures.checks import find_problems
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import ScanMeasures, Store, TemplateSubject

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
    #: The reason for each measure that failed, but that the scan can do without.
    lacks: Mapping[str, str] = field(default_factory=dict)
    #: What FreeSurfer's stats files say of it.
    stats: Mapping[str, float] = field(default_factory=dict, repr=False)

    @cached_property
    def status(self) -> Status:
        failures, warnings = self._problems
        if self.decision == "reject":
            return Status.REJECTED
        if self.error or (failures and not self.decision):
            return Status.FAILED
        return Status.ACCEPTED if self.decision else Status.WARNING if warnings else Status.PASSED

    @property
    def reason(self) -> str:
        failures, warnings = self._problems
        return self.error or "; ".join(failures + warnings)

    @property
    def usable(self) -> bool:
        return self.status not in (Status.FAILED, Status.REJECTED)

    @property
    def source(self) -> str:
        """Where its anatomical labels come from."""
        return ("supplied" if self.scan.segmentation else "network") * (self.scan.kind == Kind.T1)

    @property
    def person(self) -> str:
        return self.scan.name.person

    @property
    def lot(self) -> bytes:
        """A place in a random order of people, which adding others does not change."""
        return hashlib.sha256(self.person.encode()).digest()

    @property
    def template_subject(self) -> TemplateSubject:
        return TemplateSubject(self.scan.name.participant_id, self.digest.partition("+")[0])

    def measures(self, store: Store) -> ScanMeasures:
        return ScanMeasures(store, self.scan, self.digest)

    @cached_property
    def _problems(self) -> tuple[list[str], list[str]]:
        failures, warnings = find_problems(self.checks) if self.checks else ([], [])
        if failures and not self.decision:
            return failures, warnings
        lacking: dict[str, list[str]] = {}
        for what, why in self.lacks.items():
            lacking.setdefault(why, []).append(what)
        lacks = [f"no {' or '.join(names)}: {why}" for why, names in lacking.items()]
        return failures, [*(w for w in warnings if not any(w in why for why in lacking)), *lacks]


@dataclass(frozen=True)
class RegionTable:
    #: A row for each of the study's scans; NaN where one lacks a measure.
    values: pd.DataFrame
    #: Which program gave each kind of measure.
    sources: Mapping[str, str]
    notes: tuple[str, ...]


@dataclass(frozen=True)
class Processed:
    study: Study = field(repr=False)
    records: tuple[Record, ...]  # in the order of the study's scans
    store: Store = field(repr=False)
    regions: RegionTable = field(repr=False)

    @property
    def reference_people(self) -> tuple[str, ...]:
        """Everyone here whose ID or scan is that of someone who gave a reference their brain."""
        return self._people([d for each in self.store.references.values() for d in each.subjects])

    @property
    def atlas_people(self) -> dict[str, str]:
        atlases = ((name, each) for name, each in self.store.references.items() if name != TEMPLATE)
        return {name: person for name, each in atlases for person in self._people(each.subjects)}

    @property
    def failed(self) -> dict[str, str]:
        """The reason for each scan that failed."""
        return {str(r.scan.name): r.reason for r in self.records if r.status == Status.FAILED}

    def log_notes(self) -> None:
        for note in (*self.study.notes, *self.regions.notes):
            log.warning("%s", note)

    def _people(self, subjects: Sequence[TemplateSubject]) -> tuple[str, ...]:
        keys = {ScanName(template_subject.participant_id).person for template_subject in subjects}
        digests = {template_subject.digest for template_subject in subjects}
        records = self.records if subjects else ()
        return tuple(
            r.person for r in records if r.person in keys or r.template_subject.digest in digests
        )
