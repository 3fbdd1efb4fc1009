import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import logm, sqrtm
from scipy.spatial import KDTree
from scipy.spatial.transform import Rotation
from simulations import hippocampus_mask

from atrophia.errors import ScanError
from atrophia.measures.hippocampi import hippocampus_template
from atrophia.surfaces.fluid import register_tubes
from atrophia.surfaces.hippocampus import hippocampal_shape
from atrophia.surfaces.morphometry import deformity, log_tensors, radial_distances
from atrophia.surfaces.spectrum import low_frequencies
from atrophia.surfaces.tube import (
    cells,
    derivatives,
    flipped_triangles,
    grid_faces,
    normals,
    sample,
)
from atrophia.volume import Volume


@pytest.fixture(scope="module")
def template():
    return hippocampus_template()["grid"]


@pytest.fixture(scope="module")
def mask():
    return hippocampus_mask(np.random.default_rng(0))


@pytest.fixture(scope="module")
def grid(mask, template):
    return hippocampal_shape(mask, template, "left").grid


def cylinder(radius=4.0, length=1.0, twist=0.0):
    along, around = np.moveaxis(cells(), -1, 0)
    angle = -2 * np.pi * around / 100 - twist * 0.25 * along / radius
    return np.dstack([radius * np.cos(angle), radius * np.sin(angle), 0.25 * length * along])


def test_the_templates_grid_is_conformal(template):
    along, around = (each[15:-15] for each in derivatives(template))
    lengths = [np.linalg.norm(each, axis=-1) for each in (along, around)]
    assert np.median(np.abs((along * around).sum(axis=-1) / lengths[0] / lengths[1])) < 0.05
    assert np.std(np.log(lengths[0] / lengths[1])) < 0.1
    assert flipped_triangles(template) == 0


@given(st.floats(0.7, 1.4), st.floats(0.7, 1.4), st.floats(-0.2, 0.2))
def test_a_known_stretch_gives_the_known_tensor(longer, wider, twist):
    jacobian = np.array([[longer, 0], [twist, wider]])
    (a, b), (_, c) = logm(sqrtm(jacobian.T @ jacobian)).real
    stretched = cylinder(4 * wider, longer, twist)
    np.testing.assert_allclose(
        log_tensors(cylinder(), stretched)[75, 3], [a, np.sqrt(2) * b, c], atol=2e-3
    )
    np.testing.assert_allclose(radial_distances(stretched), 4 * wider)


def test_deformity_is_the_distance_along_the_normal(template):
    turned = (template + 0.5 * normals(template)) @ Rotation.random(random_state=0).as_matrix() + 9
    assert np.median(deformity(template, turned)) == pytest.approx(0.5, abs=0.05)


def test_a_cylinders_lowest_frequency_is_half_a_wave_along_it():
    functions, weights = low_frequencies(cylinder().reshape(-1, 3), grid_faces(), 6)
    np.testing.assert_allclose(functions.T * weights @ functions, np.eye(6), atol=1e-4)
    assert (
        abs(np.corrcoef(functions[:, 1], np.cos(np.pi * cells()[..., 0].ravel() / 149))[0, 1])
        > 0.999
    )


@pytest.mark.parametrize("hand", [1, -1])
def test_moving_or_mirroring_a_mask_leaves_its_measures(mask, grid, template, hand):
    move = np.eye(4)
    move[:3] = np.column_stack([Rotation.random(random_state=1).as_matrix() * hand, [90, -40, 7]])
    shape = hippocampal_shape(Volume(mask.data, move @ mask.voxel_to_world), template, "")
    assert shape.mirrored == (hand < 0)
    np.testing.assert_allclose(radial_distances(shape.as_left), radial_distances(grid), atol=0.1)
    assert np.abs(log_tensors(template, shape.as_left) - log_tensors(template, grid)).mean() < 0.01


def test_forward_then_backward_registration_returns(grid, template):
    home = cells()
    there, back = register_tubes(template, grid), register_tubes(grid, template)
    assert np.linalg.norm(there + sample(back - home, there) - home, axis=-1).max() < 0.5


def test_holes_handles_and_islands_are_repaired(mask, grid, template):
    data = mask.data.copy()
    x, y, z = np.argwhere(data)[np.argwhere(data)[:, 1].argsort()[data.sum() // 2]]
    data[:, y, z] = data[x - 1 : x + 1, y + 6 : y + 8, z - 4 : z - 2] = False
    data[:2, :2, :2] = True
    repaired = hippocampal_shape(mask.like(data), template, "left").grid
    assert flipped_triangles(repaired) == 0
    assert KDTree(grid.reshape(-1, 3)).query(repaired.reshape(-1, 3))[0].mean() < 0.3


@pytest.mark.parametrize(("share", "cause"), [(0, "empty"), (0.001, "mm³"), (0.03, "fragments")])
def test_a_hopeless_mask_gets_a_reason(mask, template, share, cause):
    with pytest.raises(ScanError, match=cause):
        hippocampal_shape(
            mask.like(np.random.default_rng(0).random(mask.data.shape) < share), template, ""
        )
