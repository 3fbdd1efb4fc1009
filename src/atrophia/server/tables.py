"""The database's tables. A change here needs a new file in migrations/versions."""

from datetime import UTC, date, datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import JSON, ForeignKey, MetaData
from sqlalchemy.orm import DeclarativeBase, Mapped, mapped_column, relationship


class Role(StrEnum):
    ADMINISTRATOR = "administrator"
    CLINICIAN = "clinician"
    PATIENT = "patient"


class Stage(StrEnum):
    QUEUED = "queued"
    RUNNING = "running"
    DONE = "done"
    FAILED = "failed"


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
    account_id: Mapped[int | None] = mapped_column(ForeignKey("accounts.id"))
    #: The first model version that held them, if any did.
    first_version: Mapped[int | None]
    account: Mapped[Account | None] = relationship(foreign_keys=account_id, cascade="all")
    scans: Mapped[list["Scan"]] = relationship(
        back_populates="patient", cascade="all, delete-orphan", order_by="(Scan.visit, Scan.id)"
    )

    @property
    def confirmed(self) -> "Scan | None":
        """A person counts once: at most one of their scans has a diagnosis."""
        return next((scan for scan in self.scans if scan.diagnosis is not None), None)


class Scan(Row):
    """An upload, its job and its result."""

    __tablename__ = "scans"

    patient_id: Mapped[int] = mapped_column(ForeignKey("patients.id"), index=True)
    visit: Mapped[date]
    #: The folder under uploads/ that holds it until it is processed.
    folder: Mapped[str]
    #: Columns that the model needs, besides age and sex.
    details: Mapped[dict[str, str]] = mapped_column(JSON, default=dict)
    stage: Mapped[str] = mapped_column(default=Stage.QUEUED, index=True)
    attempts: Mapped[int] = mapped_column(default=0)
    error: Mapped[str] = mapped_column(default="")
    result: Mapped[dict[str, Any] | None] = mapped_column(JSON)
    #: The model version that made the result.
    version: Mapped[int | None]
    released: Mapped[bool] = mapped_column(default=False)
    diagnosis: Mapped[str | None]
    confirmed_at: Mapped[datetime | None]
    #: Stands for its measures. Null where the model must not learn from them.
    digest: Mapped[str | None] = mapped_column(index=True)
    #: Archives of arrays: its features and covariates; its cortex and hippocampi.
    vector: Mapped[bytes | None] = mapped_column(deferred=True)
    surfaces: Mapped[bytes | None] = mapped_column(deferred=True)
    patient: Mapped[Patient] = relationship(back_populates="scans")


class Version(Row):
    """The model after a change. The first is the served file as it is."""

    __tablename__ = "versions"

    created: Mapped[datetime] = mapped_column(default=now)
    cause: Mapped[str]
    #: How many of this clinic's patients it holds.
    patients: Mapped[int]
    statistics: Mapped[bytes | None] = mapped_column(deferred=True)


class Event(Row):
    """A line of the audit log. It holds numbers and no names, so it outlives an erasure."""

    __tablename__ = "events"

    time: Mapped[datetime] = mapped_column(default=now)
    account_id: Mapped[int | None]
    action: Mapped[str]
    patient_id: Mapped[int | None]
    scan_id: Mapped[int | None]
