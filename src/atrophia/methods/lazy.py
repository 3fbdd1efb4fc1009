"""Features that are made a block at a time, so that a split never copies a whole cohort."""

from collections.abc import Callable, Iterable, Iterator, Mapping

import numpy as np

_SMALL_BYTES = 2**23


class LazyFeatures(Mapping[str, np.ndarray]):
    def __init__(self, names: Iterable[str], make: Callable[[str], np.ndarray]) -> None:
        self._names, self._make = tuple(names), make

    def __getitem__(self, name: str) -> np.ndarray:
        return self._make(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


class _Rows(LazyFeatures):
    def __init__(self, source: Mapping[str, np.ndarray], rows: np.ndarray) -> None:
        super().__init__(source, lambda name: np.asarray(source[name])[rows])
        self.source, self.rows = source, rows


def take_rows(features: Mapping[str, np.ndarray], rows: np.ndarray) -> LazyFeatures:
    if isinstance(features, _Rows):
        return _Rows(features.source, features.rows[rows])
    return _Rows(features, rows)


def kept_if_small(features: Mapping[str, np.ndarray]) -> LazyFeatures:
    """Many methods ask for the same table, and making it again would be most of their work."""
    kept: dict[str, np.ndarray] = {}

    def make(name: str) -> np.ndarray:
        values = kept[name] if name in kept else features[name]
        if values.nbytes < _SMALL_BYTES:
            kept[name] = values
        return values

    return LazyFeatures(features, make)
