"""Format 1 of the database."""

import sqlalchemy as sa
from alembic import op

revision = "1"
down_revision = None


def upgrade() -> None:
    _table(
        "accounts",
        sa.Column("username", sa.String, nullable=False, unique=True),
        *_required(role=sa.String, active=sa.Boolean),
        *_optional(password_hash=sa.String, secret_hash=sa.String, secret_expires=sa.DateTime),
    )
    _table(
        "logins",
        sa.Column("token_hash", sa.String, nullable=False, unique=True),
        sa.Column("account_id", sa.Integer, sa.ForeignKey("accounts.id"), nullable=False),
        *_required(csrf_token=sa.String, started=sa.DateTime, used=sa.DateTime),
    )
    _table(
        "patients",
        sa.Column(
            "clinician_id", sa.Integer, sa.ForeignKey("accounts.id"), nullable=False, index=True
        ),
        sa.Column("account_id", sa.Integer, sa.ForeignKey("accounts.id")),
        *_required(name=sa.String, sex=sa.String, birth_year=sa.Integer),
        *_optional(first_version=sa.Integer),
    )
    _table(
        "scans",
        sa.Column(
            "patient_id", sa.Integer, sa.ForeignKey("patients.id"), nullable=False, index=True
        ),
        sa.Column("stage", sa.String, nullable=False, index=True),
        sa.Column("digest", sa.String, index=True),
        *_required(visit=sa.Date, folder=sa.String, details=sa.JSON, attempts=sa.Integer),
        *_required(error=sa.String, released=sa.Boolean),
        *_optional(version=sa.Integer, diagnosis=sa.String, confirmed_at=sa.DateTime),
        *_optional(result=sa.JSON, vector=sa.LargeBinary, surfaces=sa.LargeBinary),
    )
    _table(
        "versions",
        *_required(created=sa.DateTime, cause=sa.String, patients=sa.Integer),
        *_optional(statistics=sa.LargeBinary),
    )
    _table(
        "events",
        *_required(time=sa.DateTime, action=sa.String),
        *_optional(account_id=sa.Integer, patient_id=sa.Integer, scan_id=sa.Integer),
    )


def _table(name: str, *columns: sa.Column) -> None:
    key = sa.Column("id", sa.Integer, primary_key=True)
    op.create_table(name, key, *columns, sqlite_autoincrement=True)


def _required(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name, kind in kinds.items()]


def _optional(**kinds: type) -> list[sa.Column]:
    return [sa.Column(name, kind) for name, kind in kinds.items()]
