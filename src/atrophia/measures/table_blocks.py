"""The blocks that come from the region table, and those from the label table."""

from collections.abc import Callable
from functools import partial

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE, LARGEST_LABEL, STRUCTURE_OF, TYPICAL_HEAD_MM3
from atrophia.io.region_names import measure_of, region_numbers
from atrophia.io.tracers import CENTILOID
from atrophia.measures.blocks import Block
from atrophia.measures.pet_regions import COMPOSITE
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import References
from atrophia.volume import Volume

_ABSENT = 1e-5  # of the head, about 15 mm³: keeps the logarithm of a missing region finite


def regions_to_volume(columns: np.ndarray, weights: np.ndarray, references: References) -> Volume:
    template = references[TEMPLATE].arrays
    by_number = np.zeros(LARGEST_LABEL + 1, np.float32)
    for name, weight in zip(columns.tolist(), weights, strict=True):
        by_number[region_numbers(name)] += weight
    # A parcel shows its own weight if it has one, rather than the whole cortex's.
    painted = np.where(by_number != 0, by_number, by_number[STRUCTURE_OF])
    return Volume(painted[template["labels"]], template["voxel_to_world"])


def _of_measure(measure: str, table: pd.DataFrame) -> pd.DataFrame:
    return table[[name for name in table if measure_of(name) == measure and name != HEAD_SIZE]]


def _head_sizes(table: pd.DataFrame) -> pd.Series | float:
    return table.get(HEAD_SIZE, TYPICAL_HEAD_MM3)


def _log_volumes(table: pd.DataFrame) -> pd.DataFrame:
    return np.log(_of_measure("volume", table).div(_head_sizes(table), axis=0) + _ABSENT)


def _log_areas(table: pd.DataFrame) -> pd.DataFrame:
    return np.log(_of_measure("area", table).div(_head_sizes(table) ** (2 / 3), axis=0))


def _hippocampi(table: pd.DataFrame) -> pd.DataFrame:
    sides = table.filter(["Left-Hippocampus", "Right-Hippocampus"])
    sides = sides if sides.shape[1] else table.filter(["Hippocampus"])
    total = table.filter([HEAD_SIZE]).assign(Hippocampus=sides.sum(axis=1, skipna=False))
    return _log_volumes(total) if sides.shape[1] else sides


def _others(table: pd.DataFrame) -> pd.DataFrame:
    """Beside the composite's uptake ratio, Centiloids say nothing new."""
    return _of_measure("", table).drop(columns=[CENTILOID] * (COMPOSITE in table), errors="ignore")


def _block(name: str, title: str, derive: Callable[[pd.DataFrame], pd.DataFrame]) -> Block:
    return Block(name, title, derive=derive, to_volume=regions_to_volume)


#: Together they hold every column of the region table but head size.
TABLE_BLOCKS = (
    _block("volume", "log regional volumes over head size", _log_volumes),
    _block("thickness", "regional cortical thickness", partial(_of_measure, "thickness")),
    _block("suvr", "regional PET uptake ratios", partial(_of_measure, "suvr")),
    _block("area", "log regional surface areas over head size", _log_areas),
    Block("other", "the tables' other columns", derive=_others),
)
HIPPOCAMPAL_VOLUME = _block("hippocampal_volume", "hippocampal volume", _hippocampi)
CLINICAL = Block("clinical", "the columns named in --features")
DEMOGRAPHICS = Block("demographics", "age and sex", adjusted=False)
SITE = Block("site", "site", adjusted=False)
