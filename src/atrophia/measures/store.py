"""Computing a scan's measures on demand, and keeping them under the hash of what they depend on."""

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from threading import Lock
from typing import Any, NamedTuple

import numpy as np

from atrophia.errors import ScanError
from atrophia.io.arrays import DAMAGE, Arrays, arrays_digest, read_arrays, write_arrays
from atrophia.io.cache import cache_folder
from atrophia.io.dicom import as_nifti
from atrophia.io.files import file_digest
from atrophia.io.images import read_labels, read_volume
from atrophia.io.scans import Kind, Scan
from atrophia.volume import Volume


class ScanFiles:
    """A scan's files, each read at most once."""

    def __init__(self, scan: Scan, digest: str) -> None:
        self.scan, self.digest = scan, digest

    @cached_property
    def image(self) -> Volume:
        with as_nifti(self.scan.image) as file:
            return read_volume(file, self.scan.axes)

    @cached_property
    def segmentation(self) -> Volume | None:
        file = self.scan.segmentation
        return None if file is None else read_labels(file, self.scan.axes)


@dataclass(frozen=True)
class Measure:
    """`compute(files, *needs)` gives named arrays.

    A need is another measure or the name of a reference. Raise `version` whenever the result
    changes by more than a tested tolerance: stored results and saved models go by it.
    """

    name: str
    version: int
    compute: Callable[..., Mapping[str, Any]]
    needs: tuple["Measure | str", ...] = ()
    #: The files that it reads besides the scan and its segmentation.
    reads: Callable[[Scan], Iterable[Path | None]] | None = None
    #: What else it takes from the study, such as a tracer that the user named.
    stated: Callable[[Scan], str] | None = None
    #: False for a step that several measures share, and that is as quick to repeat as to read.
    stored: bool = True

    @property
    def references(self) -> set[str]:
        """The references that it rests on."""
        return {
            n for need in self.needs for n in ([need] if isinstance(need, str) else need.references)
        }

    @property
    def versions(self) -> dict[str, int]:
        """Its own version, and that of every measure under it."""
        versions = {self.name: self.version}
        for need in self.needs:
            if isinstance(need, Measure):
                versions |= need.versions
        return versions


class TemplateSubject(NamedTuple):
    """Someone whose brain went into a reference, and the digest of their scan."""

    participant_id: str
    digest: str


@dataclass(frozen=True)
class Reference:
    """A frozen input to a measure, such as a template or an atlas."""

    arrays: Arrays
    digest: str
    subjects: tuple[TemplateSubject, ...]

    @classmethod
    def of(cls, subjects: Iterable[TemplateSubject] = (), /, **values: Any) -> "Reference":
        arrays = {name: np.asarray(value) for name, value in values.items()}
        return cls(arrays, arrays_digest(arrays), tuple(subjects))


References = Mapping[str, Reference]


@dataclass(frozen=True)
class Store:
    """Results are written to the first of `folders`, and looked for in all."""

    folders: tuple[Path, ...]
    references: References = field(default_factory=dict)

    def paths(self, kind: str, key: str) -> list[Path]:
        return [folder / kind / f"{key}.npz" for folder in self.folders]

    def fetch(self, kind: str, key: str, compute: Callable[[], Mapping[str, Any]]) -> Arrays:
        """What is stored under a key or, if nothing whole is, what `compute` gives."""
        paths = self.paths(kind, key)
        for path in paths:
            with suppress(OSError, *DAMAGE):
                return read_arrays(path)
        arrays = {name: np.asarray(value) for name, value in compute().items()}
        write_arrays(paths[0], arrays)
        return arrays


def shared(kind: str, key: str, compute: Callable[[], Mapping[str, Any]]) -> Arrays:
    """A standard reference. It is the same for every study, so the user's cache keeps it."""
    return Store((cache_folder() / "references",)).fetch(kind, key, compute)


class ScanMeasures:
    """`measures[DENSITY]` reads that measure from the store, or computes and stores it.

    Threads may share it: each measure is computed once.
    """

    def __init__(self, store: Store, scan: Scan, digest: str) -> None:
        self.store, self.files = store, ScanFiles(scan, digest)
        self._held: dict[str, Arrays] = {}
        self._locks: dict[str, Lock] = {}

    def key(self, need: Measure | str) -> str:
        if isinstance(need, str):
            return self.store.references[need].digest
        parts = [need.name, need.version, self.files.digest, *map(self.key, need.needs)]
        if need.reads:
            parts.append(_digest_of(need.reads(self.files.scan)))
        if need.stated:
            parts.append(need.stated(self.files.scan))
        return hashlib.sha256(repr(parts).encode()).hexdigest()[:32]

    def __contains__(self, measure: Measure) -> bool:
        return any(path.is_file() for path in self.store.paths(measure.name, self.key(measure)))

    def __getitem__(self, need: Measure | str) -> Arrays:
        if isinstance(need, str):
            return self.store.references[need].arrays
        with self._locks.setdefault(need.name, Lock()):
            if need.name not in self._held:
                self._held[need.name] = self._read_or_compute(need)
        return self._held[need.name]

    def _read_or_compute(self, measure: Measure) -> Arrays:
        def compute() -> Mapping[str, Any]:
            return measure.compute(self.files, *(self[need] for need in measure.needs))

        if not measure.stored:
            return compute()
        return self.store.fetch(measure.name, self.key(measure), compute)


def scan_digest(scan: Scan) -> str:
    """Stands for the content of a scan's files, wherever they lie and whatever their names."""
    if scan.kind == Kind.ROW:
        return ""
    if scan.original_digest:
        return scan.original_digest
    files = (file for _, file in scan.masks) if scan.masks else (scan.image, scan.segmentation)
    stated = [scan.axes, *(side for side, _ in scan.masks)]
    return "+".join(filter(None, [_digest_of(files), *stated]))


def _digest_of(files: Iterable[Path | None]) -> str:
    try:
        return "+".join(file_digest(path) for path in files if path)
    except OSError as error:
        raise ScanError(f"{error.filename}: cannot be read ({error.strerror}).") from error
