import numpy as np
import pytest
from simulations import folded_cortex

from atrophia.imaging.thickness import measure_cortex


@pytest.mark.parametrize("gap_mm", [0, 2], ids=["buried", "open"])
@pytest.mark.parametrize("thickness_mm", [1.5, 2.5, 4])
def test_folded_phantoms(thickness_mm, gap_mm):
    cortex = measure_cortex(*folded_cortex(thickness_mm, gap_mm, size=40))
    inside = (np.abs(cortex.points - 19.5) < 14).all(axis=1)
    assert np.abs(cortex.thickness_mm[inside] - thickness_mm).mean() < 0.2


def test_the_area_of_a_ball():
    radius = np.linalg.norm(np.indices((50, 50, 50)) - 24.3, axis=0)
    inner, solid = ((limit + 0.5 - radius).clip(0, 1) for limit in (18, 21))
    cortex = measure_cortex(inner, solid, solid - inner > 0.5)
    assert cortex.area_mm2.sum() == pytest.approx(4 * np.pi * 18**2, rel=0.02)
