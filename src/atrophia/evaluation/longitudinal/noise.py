"""How far a measure moves between two visits when the brain has not changed.

Every figure is a standard deviation, in percent unless it says otherwise.
docs/change.md says where each comes from.
"""

from collections.abc import Iterable

import numpy as np
import pandas as pd

from atrophia.norms.composites import kind_of

#: A change of scanner or resolution is taken to shift a measure by this many times its noise.
NEW_SCANNER = 3.0
#: The direct comparison reads a change too large or too small by this share of it.
DIRECT_SHARE = 0.05
#: Of the scanner's scale, as a volume: if the skull corrects it, and if not.
_SCALE = {True: 0.3, False: 0.5}
#: Of a region of 1 ml, measured directly and by subtraction. It falls with the root of the size.
_DIRECT_1_ML, _SUBTRACTED_1_ML = 2.5, 7.0
#: Of one parcel's thickness, and of a mean over many.
_DIRECT_CORTEX, _SUBTRACTED_CORTEX = (1.5, 0.5), (4.0, 2.0)
_DIRECT_FLUID, _SUBTRACTED_FLUID = 3.0, 4.0  # the ventricles vary with hydration too
_SUBTRACTED_WHOLE = 1.2
_FEWEST_RESIDUALS = 20


def direct_noise(sizes: pd.Series, by_skull: bool) -> np.ndarray:
    """Of each measure's change in a pair of scans that were compared directly."""
    return _noise(sizes, _SCALE[by_skull], _DIRECT_1_ML, _DIRECT_CORTEX, _DIRECT_FLUID)


def subtracted_noise(sizes: pd.Series) -> np.ndarray:
    """Of the difference between two values that were measured apart."""
    return _noise(sizes, _SUBTRACTED_WHOLE, _SUBTRACTED_1_ML, _SUBTRACTED_CORTEX, _SUBTRACTED_FLUID)


def observed_noise(fits: Iterable[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """The same, from a study's scatter about each person's line. NaN where that shows too little.

    `fits` has each person's squared residuals and their degrees of freedom, by measure.
    """
    squares, freedom = np.sum(list(fits), axis=0)
    enough = (freedom >= _FEWEST_RESIDUALS) & (squares > 0)
    return np.where(enough, np.sqrt(2 * squares / np.maximum(freedom, 1)), np.nan)


def is_fluid(measure: str) -> bool:
    """Whether it grows as the brain shrinks."""
    return "NotVent" not in measure and any(
        word in measure for word in ("Ventricle", "Lat-Vent", "Horns", "CSF", "Fluid")
    )


def _noise(
    sizes: pd.Series, whole: float, of_1_ml: float, cortex: tuple[float, float], fluid: float
) -> np.ndarray:
    variances = []
    for name, size in sizes.items():
        if kind_of(str(name)) == "thickness":
            variances.append(cortex["Thickness" in str(name)] ** 2)
        else:
            ml = size / 1000 if size > 1 else np.inf  # a share of the head is a whole brain
            wet = is_fluid(str(name))
            variances.append(whole**2 + (of_1_ml * (1 + 4 * wet)) ** 2 / ml + wet * fluid**2)
    return np.sqrt(variances)
