"""Short hashes, by which a model knows its training scans, rows and IDs without holding them."""

import hashlib
from collections.abc import Iterable

import numpy as np

_FEWEST_VALUES = 4  # fewer could be two people's by chance
NONE = 0


def text_digests(texts: Iterable[str]) -> np.ndarray:
    return np.array([_digest(text.encode()) if text else NONE for text in texts], np.uint64)


def row_digests(values: np.ndarray) -> np.ndarray:
    """In single precision, so that a table saved again gives the same."""
    rows = np.nan_to_num(values.astype(np.float32)) + np.float32(0)
    fractional = (rows != np.rint(rows)).sum(axis=1) >= _FEWEST_VALUES
    whole = (np.abs(rows) > 1000).sum(axis=1) >= _FEWEST_VALUES
    pairs = zip(rows, fractional | whole, strict=True)
    return np.array(
        [_digest(row.tobytes()) if telling else NONE for row, telling in pairs], np.uint64
    )


def as_set(digests: np.ndarray) -> np.ndarray:
    """Sorted, so that nothing ties a digest to a row or a diagnosis."""
    return np.unique(digests[digests != NONE])


def _digest(data: bytes) -> int:
    return int.from_bytes(hashlib.sha256(data).digest()[:8])
