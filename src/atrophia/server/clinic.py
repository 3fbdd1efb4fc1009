"""A data folder and the model that it serves."""

import shutil
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

from filelock import FileLock, Timeout
from sqlalchemy import select

from atrophia.errors import InputError
from atrophia.io.files import file_digest, write_bytes
from atrophia.io.labels import AGE_COLUMNS, SEX_COLUMNS
from atrophia.io.tables import plain
from atrophia.measures.store import References
from atrophia.models.file import Model, load_model
from atrophia.report.views import view_references
from atrophia.server.accounts import Throttle
from atrophia.server.database import Database
from atrophia.server.tables import Scan, Stage, Version

MODEL, DATABASE = "model.atrophia", "clinic.sqlite"


@dataclass
class Clinic:
    folder: Path
    model: Model
    database: Database
    throttle: Throttle = field(default_factory=Throttle)
    #: Set when there may be a job to do.
    work: threading.Event = field(default_factory=threading.Event)

    @property
    def uploads(self) -> Path:
        return self.folder / "uploads"

    @cached_property
    def references(self) -> References:
        return view_references(self.model, self.folder)

    @property
    def asks(self) -> dict[str, list[str] | None]:
        """The model's columns that a patient's age and sex do not give, with their categories."""
        columns = {**self.model.covariates, **self.model.clinical}
        return {name: own for name, own in columns.items() if not self.trait_of(name)}

    def trait_of(self, column: str) -> str:
        levels = {**self.model.covariates, **self.model.clinical}[column]
        if plain(column) in map(plain, AGE_COLUMNS) and levels is None:
            return "age"
        return "sex" * (
            plain(column) in map(plain, SEX_COLUMNS) and set(levels or "?") <= {"F", "M"}
        )


@contextmanager
def open_clinic(model_path: Path, folder: Path) -> Iterator[Clinic]:
    """Hold the folder for one server, and clear up after one that was killed."""
    model = load_model(model_path)
    if (
        not (folder / "lock").exists()
        and not (folder / DATABASE).exists()
        and any(folder.glob("*"))
    ):
        raise InputError(f"{folder}: holds other files. Give --data a new or empty folder.")
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    try:
        held = FileLock(folder / "lock").acquire(blocking=False)
    except Timeout as error:
        raise InputError(f"{folder}: another server is using it.") from error
    with held:
        if not (folder / MODEL).exists():
            write_bytes(folder / MODEL, model_path.read_bytes())
        if file_digest(folder / MODEL) != file_digest(model_path):
            raise InputError(
                f"{folder}: its results come from another model. Serve {folder / MODEL}, or give "
                "--data a new folder."
            )
        clinic = Clinic(folder, model, Database(folder / DATABASE))
        try:
            _recover(clinic)
            yield clinic
        finally:
            clinic.database.engine.dispose()


def _recover(clinic: Clinic) -> None:
    with clinic.database.transaction() as session:
        if session.get(Version, 1) is None:
            session.add(Version(cause="training", patients=0))
        waiting = session.scalars(
            select(Scan).where(Scan.stage.in_([Stage.QUEUED, Stage.RUNNING]))
        ).all()
        for scan in waiting:
            scan.stage = Stage.QUEUED
    clinic.uploads.mkdir(mode=0o700, exist_ok=True)
    for stray in {path.name for path in clinic.uploads.iterdir()} - {
        scan.folder for scan in waiting
    }:
        shutil.rmtree(clinic.uploads / stray, ignore_errors=True)
