import numpy as np
import pytest
from scipy import stats

from atrophia.cohort.likeness import _CHANCE, _SHARED, least_likeness


@pytest.mark.parametrize("spread", [0.001, 0.03, 0.1, 0.3, 0.9])
@pytest.mark.parametrize("strangers", [1, 400, 200_000])
def test_the_least_likeness_is_the_critical_value_of_a_correlation(spread, strangers):
    freedom = 1 + max(np.hypot(spread, min(_SHARED, spread / 2)), 0.01) ** -2
    t = stats.t.isf(_CHANCE / strangers, freedom)
    assert least_likeness(spread, strangers) == pytest.approx(t / np.hypot(t, freedom**0.5), 1e-4)
