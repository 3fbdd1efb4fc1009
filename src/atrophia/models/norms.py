"""What the training people were like: the controls' regions by age, and everyone's range."""

from collections.abc import Mapping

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
_FEWEST_FOR_HEADS, _FEWEST_VOLUMES = 30, 8
_RIDGE, _STEADIEST = 0.2, 0.02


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
    usable = {name: array[np.isfinite(norms["spread"])] for name, array in norms.items()}
    values = table.to_numpy(float)
    scores = (values - usable["mean"]) / usable["spread"]
    if "slopes" in usable:
        expected = usable["intercepts"] + np.outer(ages, usable["slopes"])
        at_age = (values - expected) / usable["spread_at_age"]
        scores = np.where(np.isnan(ages)[:, None], scores, at_age)
    return pd.DataFrame(scores, table.index, table.columns)


def fit_range(values: np.ndarray, controls: np.ndarray) -> dict[str, np.ndarray]:
    """One block's `typical` control, and the `limits` of its training people's distances."""
    scaling = fit_scaling(values)
    limits = _MARGIN * np.quantile(_distances(scaling, values), 0.995, axis=0)
    limits[1] = max(limits[1], _EXTREME) if values.shape[1] <= _MOST_TABLE_COLUMNS else np.inf
    return scaling | {"typical": known_mean(values[controls]), "limits": limits}


def fit_head_check(log_shares: np.ndarray) -> dict[str, np.ndarray]:
    """A weighted mean of the logs of volume over head size that varies least between people.

    A wrong head size moves it by the whole error. Atrophy hardly does, as the fluid makes up for
    the tissue. `head_spread` is its standard deviation in people who did not choose the weights.
    """
    if len(log_shares) < _FEWEST_FOR_HEADS or log_shares.shape[1] < _FEWEST_VOLUMES:
        return {}

    def fitted(values: np.ndarray) -> np.ndarray:
        scaling = fit_scaling(values)
        scores, ones = standardised(scaling, values), 1 / np.maximum(scaling["scale"], _STEADIEST)
        shrunk = scores.T @ scores / len(scores) + _RIDGE * np.eye(len(ones))
        weights = np.linalg.solve(shrunk, ones) * ones
        return weights / (weights.sum() or 1)

    deviations, folds = (
        np.nan_to_num(log_shares - known_mean(log_shares)),
        np.arange(len(log_shares)) % 5,
    )
    held_out = [deviations[folds == k] @ fitted(log_shares[folds != k]) for k in range(5)]
    spread = 1.4826 * np.median(np.abs(np.concatenate(held_out)))
    return {"head_weights": fitted(log_shares), "head_spread": np.array(spread)}


def outside(ranges: Arrays, features: Mapping[str, np.ndarray]) -> dict[str, np.ndarray]:
    """For each block and row, its distance from the mean over the training people's greatest."""
    blocks = {name: under(ranges, name) for name in features}
    return {
        name: (_distances(block, features[name]) / block["limits"].clip(1e-9)).max(axis=1)
        for name, block in blocks.items()
    }


def _distances(scaling: Arrays, values: np.ndarray) -> np.ndarray:
    """[people, 2]: the root mean square of their z-scores, and the largest."""
    scores = np.abs(standardised(scaling, values))
    return np.column_stack(
        [np.sqrt(np.einsum("ij,ij->i", scores, scores) / scores.shape[1]), scores.max(axis=1)]
    )
