"""Receiving an upload, within limits, and unpacking it."""

import os
import re
import shutil
import uuid
import zipfile
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from pathlib import Path

from atrophia.errors import InputError, ScanError
from atrophia.io.arrays import DAMAGE
from atrophia.io.files import unpacked_bytes
from atrophia.io.images import read_grid
from atrophia.server.refusal import Refusal

MOST_BYTES, MOST_UNPACKED_BYTES, MOST_FILES = 500 * 2**20, 2 * 2**30, 20_000
MOST_ROW_BYTES = 2**20
IMAGES, TABLES = (".nii.gz", ".nii", ".mgz"), (".csv", ".tsv", ".txt", ".xlsx")
ENDINGS = (*IMAGES, ".zip", *TABLES)
#: Its own name is not kept, as that is often the patient's.
STEM = "upload"


@contextmanager
def new_upload(uploads: Path, filename: str) -> Iterator[Path]:
    """Where to write it. Nothing is left if that, or queueing it, fails."""
    ending = next((each for each in ENDINGS if filename.lower().endswith(each)), None)
    if ending is None:
        raise Refusal(
            415, "Send a NIfTI or MGZ scan, a zipped DICOM series, or a table of one row."
        )
    folder = uploads / uuid.uuid4().hex
    folder.mkdir()
    try:
        yield folder / f"{STEM}{ending}"
    except BaseException:
        shutil.rmtree(folder)
        raise


async def receive(chunks: AsyncIterator[bytes], declared: int, file: Path) -> None:
    most, size = MOST_ROW_BYTES if file.suffix in TABLES else MOST_BYTES, 0
    _require(declared, most, "The file is")
    with file.open("wb") as written:
        async for chunk in chunks:
            size += written.write(chunk)
            _require(size, most, "The file is")


def accept(file: Path) -> None:
    """Refuse what its header shows to be too large or unreadable. Put the rest on the disk."""
    try:
        if file.name.endswith(IMAGES):
            read_grid(file)
        elif file.suffix == ".xlsx":
            _require(unpacked_bytes(file), 20 * MOST_ROW_BYTES, "It unpacks to")
        elif file.suffix == ".zip":
            _require(unpacked_bytes(file), MOST_UNPACKED_BYTES, "It unpacks to")
            with zipfile.ZipFile(file) as archive:
                if len(archive.infolist()) > MOST_FILES:
                    raise Refusal(413, f"It holds over {MOST_FILES:,} files, the limit.")
    except InputError as error:
        raise Refusal(422, without_paths(str(error), file.parent)) from error
    except DAMAGE as error:
        raise Refusal(422, "The file is damaged, or is not what its name says.") from error
    for path in (file, file.parent, file.parent.parent) if os.name == "posix" else (file,):
        descriptor = os.open(path, os.O_RDONLY if path.is_dir() else os.O_RDWR)
        try:
            os.fsync(descriptor)
        finally:
            os.close(descriptor)


def unpack(file: Path, folder: Path) -> Path:
    """Members are numbered, so that their names decide nothing."""
    folder.mkdir(parents=True)
    try:
        with zipfile.ZipFile(file) as archive:
            for number, member in enumerate(
                each for each in archive.infolist() if not each.is_dir()
            ):
                with archive.open(member) as source, (folder / f"{number}.dcm").open("wb") as copy:
                    shutil.copyfileobj(source, copy)
    except (*DAMAGE, RuntimeError) as error:
        raise ScanError("The zip file is damaged, or has a password.") from error
    return folder


def without_paths(message: str, folder: Path) -> str:
    """The server's own paths mean nothing to its users."""
    message = re.sub(rf"{re.escape(str(folder))}[\w./\\-]*", "The upload", message)
    return message[:1].upper() + message[1:]


def _require(size: int, most: int, what: str) -> None:
    if size > most:
        raise Refusal(413, f"{what} over {most // 2**20:,} MB, the limit.")
