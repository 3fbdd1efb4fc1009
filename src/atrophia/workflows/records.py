"""What became of each scan in a study."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum

from atrophia.io.names import ScanName
from atrophia.io.study import Scan
from atrophia.measures.quality import judge
from atrophia.measures.store import Donor, ScanMeasures, Store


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

    @property
    def person(self) -> str:
        return self.scan.name.person

    @property
    def lot(self) -> bytes:
        """A place in a random order of people, which adding others does not change."""
        return hashlib.sha256(self.person.encode()).digest()

    @property
    def donor(self) -> Donor:
        return Donor(self.scan.name.participant_id, self.digest.partition("+")[0])

    def measures(self, store: Store) -> ScanMeasures:
        return ScanMeasures(store, self.scan, self.digest)


@dataclass(frozen=True)
class Processed:
    records: tuple[Record, ...]  # in the order of the study's scans
    store: Store = field(repr=False)

    @property
    def reference_people(self) -> tuple[str, ...]:
        """Everyone here whose ID or scan is that of someone who gave a reference their brain."""
        donors = [donor for each in self.store.references.values() for donor in each.donors]
        keys = {ScanName(donor.participant_id).person for donor in donors}
        digests = {donor.digest for donor in donors}
        return tuple(
            r.person for r in self.records if r.person in keys or r.donor.digest in digests
        )

    @property
    def failed(self) -> dict[str, str]:
        """The reason for each scan that failed."""
        return {str(r.scan.name): r.reason for r in self.records if r.status == Status.FAILED}
