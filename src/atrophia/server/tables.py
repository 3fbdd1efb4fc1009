"""The database's tables. A change here needs a new file in migrations/versions."""

from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, Double, ForeignKey, Index, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship, validates

from atrophia.server.names import search_key

_NULLABLE_JSON = JSON(none_as_null=True)


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    CLINICIAN = "clinician"
    PATIENT = "patient"


class Stage(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


WAITING = (Stage.QUEUED, Stage.RUNNING)


class Task(StrEnum):
    """What the worker has yet to do for a visit whose result stands."""

    CHANGE = "change"  # compare it with the earlier visits
    FEATURES = "features"  # measure it for another model to learn from


def now() -> datetime:
    """In UTC, without its zone, as SQLite keeps it."""
    return datetime.now(UTC).replace(tzinfo=None)


class Row(DeclarativeBase):
    metadata = MetaData()
    #: The audit log names rows by number, so a number is never used again.
    __table_args__ = {"sqlite_autoincrement": True}  # noqa: RUF012

    id: Mapped[int] = mapped_column(primary_key=True)


class Account(Row):
    __tablename__ = "accounts"

    username: Mapped[str] = mapped_column(unique=True)
    role: Mapped[str]
    active: Mapped[bool] = mapped_column(default=True)
    password_hash: Mapped[str | None]
    #: Of the one-time secret with which its owner sets a password.
    secret_hash: Mapped[str | None]
    secret_expires: Mapped[datetime | None]
    logins: Mapped[list["Login"]] = relationship(
        back_populates="account", cascade="all, delete-orphan"
    )


class Login(Row):
    __tablename__ = "logins"

    token_hash: Mapped[str] = mapped_column(unique=True)
    csrf_token: Mapped[str]
    account_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"))
    started: Mapped[datetime] = mapped_column(default=now)
    used: Mapped[datetime] = mapped_column(default=now)
    account: Mapped[Account] = relationship(back_populates="logins")


class Patient(Row):
    __tablename__ = "patients"

    name: Mapped[str]
    sex: Mapped[str]
    birth_year: Mapped[int]
    clinician_id: Mapped[int] = mapped_column(ForeignKey("accounts.id"), index=True)
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"), index=True)
    #: The first model version that held them, if any did.
    first_version: Mapped[int | None]
    #: The name as it is searched and sorted.
    search_key: Mapped[str] = mapped_column(server_default="")
    account: Mapped[Account | None] = relationship(foreign_keys=account_id, cascade="all")
    scans: Mapped[list["Scan"]] = relationship(
        back_populates="patient", cascade="all, delete-orphan", order_by="(Scan.visit, Scan.id)"
    )

    @validates("name")
    def _keep_searchable(self, _: str, name: str) -> str:
        self.search_key = search_key(name)
        return name

    @property
    def visits(self) -> list["Scan"]:
        """Oldest first. An upload that was refused is no visit."""
        return sorted(
            (scan for scan in self.scans if scan.stage != Stage.FAILED),
            key=lambda scan: (scan.visit, scan.id),
        )


class Scan(Row):
    """An upload, its job and its result. The large columns come last, so that lists skip them."""

    __tablename__ = "scans"
    __table_args__ = (  # type: ignore[assignment]
        Index("ix_scans_patient_id", "patient_id", "stage", "visit"),
        Row.__table_args__,
    )

    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"))
    visit: Mapped[date]
    #: Its folder: under uploads/ until it is processed, and under visits/ from then on.
    folder: Mapped[str]
    #: What that folder keeps: "brain" or "row". Format 1 kept nothing.
    kept: Mapped[str] = mapped_column(default="")
    #: Columns that the model needs, besides age and sex.
    details: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    stage: Mapped[str] = mapped_column(default=Stage.QUEUED, index=True)
    task: Mapped[str | None] = mapped_column(index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")
    #: The model version that made the result.
    version: Mapped[int | None]
    verdict: Mapped[str | None]
    severity: Mapped[float | None] = mapped_column(Double)
    #: Why the result is not to be relied on, or is no result. The model never learns from these.
    doubt: Mapped[str] = mapped_column(default="")
    released: Mapped[bool] = mapped_column(default=False)
    diagnosis: Mapped[str | None]
    confirmed_at: Mapped[datetime | None]
    #: The class in which the newest version holds it. At most one of a patient's scans has one.
    learned_as: Mapped[str | None] = mapped_column(index=True)
    #: Stands for its measures. Null where the model must not learn from them.
    digest: Mapped[str | None] = mapped_column(index=True)
    result: Mapped[dict[str, Any] | None] = mapped_column(_NULLABLE_JSON, deferred=True)
    #: The content of the person's page, and of its section on the change since earlier visits.
    change: Mapped[dict[str, Any] | None] = mapped_column(_NULLABLE_JSON, deferred=True)
    page: Mapped[dict[str, Any] | None] = mapped_column(_NULLABLE_JSON, deferred=True)
    #: Archives of arrays: what the model learns from; its cortex and hippocampi.
    vector: Mapped[bytes | None] = mapped_column(deferred=True)
    surfaces: Mapped[bytes | None] = mapped_column(deferred=True)
    patient: Mapped[Patient] = relationship(back_populates="scans")

    @property
    def age(self) -> int:
        """The patient's, at this visit."""
        return self.visit.year - self.patient.birth_year

    @property
    def releasable(self) -> bool:
        """A page can say that a result is doubtful, or show a brain without a verdict."""
        has_page = self.kept == "brain" or bool(self.kept and self.verdict)
        return not self.doubt or (has_page and not self.error)


class Version(Row):
    """The model after a change."""

    __tablename__ = "versions"

    created: Mapped[datetime] = mapped_column(default=now)
    cause: Mapped[str]
    #: How many of this clinic's patients it holds.
    patients: Mapped[int]
    #: The digest of the model file that it starts from, or "built-in".
    model: Mapped[str]
    #: How many healthy people it is calibrated to.
    controls: Mapped[int] = mapped_column(default=0)
    #: Those of them who are this clinic's patients, by scan.
    control_scans: Mapped[list[int]] = mapped_column(JSON, default=list)
    #: Null where it is the file as it is, and once they are deleted. Of a model that is no longer
    #: served, the first and the last version keep their whole file here.
    statistics: Mapped[bytes | None] = mapped_column(deferred=True)


class Calibration(Row):
    """The served model as `--controls` recentred it, before it learned. There is at most one."""

    __tablename__ = "calibrations"

    statistics: Mapped[bytes]


class Event(Row):
    """A line of the audit log. It holds numbers and no names, so it outlives an erasure."""

    __tablename__ = "events"

    time: Mapped[datetime] = mapped_column(default=now, index=True)
    account_id: Mapped[int | None] = mapped_column(index=True)
    action: Mapped[str]
    patient_id: Mapped[int | None] = mapped_column(index=True)
    scan_id: Mapped[int | None]
    #: The patient whose account acted, if it was a patient's.
    by_patient: Mapped[int | None] = mapped_column(index=True)
