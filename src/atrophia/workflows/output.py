"""The output folder: a BIDS derivatives dataset that one run writes at a time."""

import json
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

import pandas as pd
from filelock import FileLock, Timeout

from atrophia.errors import InputError
from atrophia.io.files import remove_partial_files, write_json
from atrophia.io.names import ScanName

STORE = ".store"
_DESCRIPTION = "dataset_description.json"
_LIBRARIES = ("atrophia", "numpy", "scipy", "scikit-learn", "numba", "nibabel", "SimpleITK")


@contextmanager
def claim(out: Path, study: Path) -> Iterator[None]:
    """Hold `out` for one run, unless it is the study, another program's, or in use."""
    if out.exists() and not out.is_dir():
        raise InputError(f"{out}: is a file. Give a folder for the output.")
    if out.resolve() == study.resolve() or ((out / _DESCRIPTION).exists() and not _is_ours(out)):
        raise InputError(
            f"{out}: holds a dataset that Atrophia did not write. Give another folder."
        )
    (out / STORE).mkdir(parents=True, exist_ok=True)
    lock = FileLock(out / STORE / "lock")
    try:
        lock.acquire(blocking=False)
    except Timeout as error:
        raise InputError(
            f"{out}: another run is writing here. Wait for it, or give another folder."
        ) from error
    try:
        remove_partial_files(out)
        if not (out / _DESCRIPTION).exists():
            description = {
                "Name": "Atrophia",
                "BIDSVersion": "1.9.0",
                "DatasetType": "derivative",
                "GeneratedBy": [{"Name": "atrophia", "Version": version("atrophia")}],
            }
            write_json(out / _DESCRIPTION, description)
        yield
    finally:
        lock.release()


def library_versions() -> dict[str, str]:
    return {name: version(name) for name in _LIBRARIES}


def id_columns(names: Sequence[ScanName]) -> pd.DataFrame:
    """The columns that start a table with a row a scan. Those that no scan needs are left out."""
    columns = {"participant_id": [name.participant_id for name in names]}
    optional = {
        "session_id": [name.session_id for name in names],
        "entities": [name.variant for name in names],
    }
    return pd.DataFrame(columns | {name: cells for name, cells in optional.items() if any(cells)})


def _is_ours(out: Path) -> bool:
    with suppress(ValueError, LookupError, TypeError):
        return bool(
            json.loads((out / _DESCRIPTION).read_bytes())["GeneratedBy"][0]["Name"] == "atrophia"
        )
    return False
