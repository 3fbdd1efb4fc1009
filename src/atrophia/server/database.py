"""SQLite, migrated on opening, with one transaction at a time."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import URL, create_engine, event
from sqlalchemy.exc import DatabaseError
from sqlalchemy.orm import Session

from atrophia.errors import InputError

#: Deleted rows are overwritten, and a commit is on the disk before it is acknowledged.
_PRAGMAS = (
    "secure_delete = ON",
    "synchronous = FULL",
    "journal_mode = TRUNCATE",
    "foreign_keys = ON",
)


class Database:
    def __init__(self, path: Path) -> None:
        # Even a view writes, to the audit log. A lock queues writers without SQLite's sleeps.
        self._lock = threading.Lock()
        self.engine = create_engine(URL.create("sqlite", database=str(path)), hide_parameters=True)
        event.listen(self.engine, "connect", _configure)
        event.listen(self.engine, "begin", lambda link: link.exec_driver_sql("BEGIN IMMEDIATE"))
        settings = Config()
        settings.set_main_option("script_location", "atrophia.server:migrations")
        try:
            with self.engine.begin() as connection:
                settings.attributes["connection"] = connection
                command.upgrade(settings, "head")
        except CommandError as error:
            raise InputError(f"{path}: made by a newer Atrophia. Upgrade to open it.") from error
        except DatabaseError as error:
            raise InputError(f"{path}: cannot be opened ({error.orig}).") from error

    @contextmanager
    def transaction(self) -> Iterator[Session]:
        with self._lock, Session(self.engine, expire_on_commit=False) as session, session.begin():
            yield session


def _configure(connection: Any, _: Any) -> None:
    connection.isolation_level = None  # or the driver would begin transactions late
    for pragma in _PRAGMAS:
        connection.execute(f"PRAGMA {pragma}")
