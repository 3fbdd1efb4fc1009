"""What the training people were like: the controls' regions by age, and everyone's range."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from atrophia.io.arrays import Arrays, under
from atrophia.measures.table_blocks import TABLE_BLOCKS
from atrophia.methods.regression import fit_slopes
from atrophia.methods.scaling import fit_scaling, known_mean, standardised, usable_scale

_FEWEST_WITH_AGE = 10
_FEWEST_CONTROLS = 3
_MARGIN = 1.3  # a new person lies further from the mean than those who made it
_MOST_TABLE_COLUMNS, _EXTREME = 2000, 8


def regional(inputs: pd.DataFrame) -> pd.DataFrame:
    """The measures that have z-scores: volumes over head size, thickness and uptake."""
    return pd.concat([block.derive(inputs) for block in TABLE_BLOCKS[:3] if block.derive], axis=1)


def fit_regions(controls: pd.DataFrame, ages: np.ndarray) -> dict[str, np.ndarray]:
    """A line through age for each region, if enough controls have one."""
    controls = controls.loc[:, controls.count() >= _FEWEST_CONTROLS]
    values, dated = controls.to_numpy(float), ~np.isnan(ages)
    mean, counts = known_mean(values), controls.count().to_numpy()
    norms = {"columns": np.array(controls.columns, str), "mean": mean}
    norms["spread"] = usable_scale(
        np.sqrt(known_mean((values - mean) ** 2) * counts / (counts - 1)), mean
    )
    if dated.sum() >= _FEWEST_WITH_AGE:
        slopes = fit_slopes(values[dated], ages[dated, None])[0]
        rest = values[dated] - np.outer(ages[dated], slopes)
        intercepts = known_mean(rest)
        spread = np.sqrt(known_mean((rest - intercepts) ** 2) * counts / (counts - 2))
        norms |= {
            "slopes": slopes,
            "intercepts": intercepts,
            "spread_at_age": usable_scale(spread, mean),
        }
    return norms


def z_scores(norms: Arrays, table: pd.DataFrame, ages: np.ndarray) -> pd.DataFrame:
    """Against controls of each person's age or, where either is unknown, against all controls."""
    table = table.reindex(columns=norms["columns"][np.isfinite(norms["spread"])])
    own = {name: array[np.isfinite(norms["spread"])] for name, array in norms.items()}
    scores = (table - own["mean"]) / own["spread"]
    if "slopes" in own:
        expected = own["intercepts"] + np.outer(ages, own["slopes"])
        scores.iloc[~np.isnan(ages)] = ((table - expected) / own["spread_at_age"])[~np.isnan(ages)]
    return scores


def fit_range(values: np.ndarray, controls: np.ndarray) -> dict[str, np.ndarray]:
    """One block's `typical` control, and the `limits` of its training people's distances."""
    scaling = fit_scaling(values)
    limits = _MARGIN * np.quantile(_distances(scaling, values), 0.995, axis=0)
    limits[1] = max(limits[1], _EXTREME) if values.shape[1] <= _MOST_TABLE_COLUMNS else np.inf
    return scaling | {"typical": known_mean(values[controls]), "limits": limits}


def outside(ranges: Arrays, features: Mapping[str, np.ndarray]) -> dict[str, Any]:
    """For each block, who is further from the mean than the training people were."""
    own = {name: under(ranges, name) for name in features}
    return {n: (_distances(own[n], features[n]) > own[n]["limits"]).any(axis=1) for n in features}


def _distances(scaling: Arrays, values: np.ndarray) -> np.ndarray:
    """[people, 2]: the root mean square of their z-scores, and the largest."""
    scores = np.abs(standardised(scaling, values))
    return np.column_stack(
        [np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1]), scores.max(axis=1)]
    )
