"""The numerical parts of the direct comparison, against SciPy or a known answer."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from atrophia.imaging.longitudinal import kernels
from atrophia.imaging.longitudinal.cavities import fill_cavities
from atrophia.imaging.longitudinal.halfway import Halfway
from atrophia.imaging.longitudinal.intensity import ScannerFit, Window
from atrophia.imaging.longitudinal.shading import Shading
from atrophia.imaging.smoothing import gaussian_matrix, separable
from atrophia.volume import Grid, Volume

WINDOW = Window(0.2, 0.6)


@given(st.tuples(*[st.integers(1, 9)] * 3), st.floats(0.3, 3))
def test_matrices_smooth_as_scipy_does(shape, sigma):
    data = np.random.default_rng(0).random((2, *shape), np.float32)
    found = separable(data, [gaussian_matrix(size, sigma) for size in shape])
    expected = ndimage.gaussian_filter(data, sigma, mode="constant", axes=(1, 2, 3))
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_curvatures_and_slope_are_numpys():
    image = np.random.default_rng(0).random((6, 7, 8), np.float32)
    voxels = np.flatnonzero(ndimage.binary_erosion(np.ones(image.shape, bool)))
    found = np.empty((4, len(voxels)), np.float32)
    kernels.curvatures_and_slope(image.ravel(), np.array([56, 8, 1]), voxels, found)
    expected = [ndimage.correlate1d(image, [1, -2, 1], axis) for axis in range(3)]
    expected.append(np.linalg.norm(np.gradient(image), axis=0))
    np.testing.assert_allclose(found, [each.take(voxels) for each in expected], atol=1e-5)


def test_a_patch_of_shading_is_recovered_up_to_the_edge():
    z, y, x = np.indices((64,) * 3, np.float32)
    inside = (z - 32) ** 2 + (y - 32) ** 2 + (x - 32) ** 2 < 28**2
    level = np.random.default_rng(0).uniform(0.5, 1, inside.sum()).astype(np.float32)
    gain = (0.03 * np.sin(z / 9) * np.cos(y / 11) + 0.0005 * x)[inside]
    found = Shading(np.array(np.nonzero(inside)), 1).gains(level, (level * gain)[None])[0]
    assert np.std(found - gain) < 0.06 * np.std(gain)


@pytest.fixture(scope="module")
def folds():
    """Brightness that rises with this field makes white matter, grey matter and fluid."""
    field = ndimage.gaussian_filter(np.random.default_rng(0).normal(size=(64,) * 3), 4)
    return (field / field.std()).astype(np.float32)


def tissues(folds, grey=0.6, white_from=0.3):
    edges = [1 / (1 + np.exp(-(folds - start) / 0.1)) for start in (-1, white_from)]
    return (0.2 + (grey - 0.2) * edges[0] + (1 - grey) * edges[1]).astype(np.float32)


def test_a_change_of_contrast_is_removed_and_a_moved_edge_is_not(folds):
    compared = ndimage.binary_erosion(np.ones(folds.shape, bool))
    first, fit = tissues(folds), ScannerFit(compared, 1, WINDOW)

    def left(second):
        difference = (second - first) * compared
        residual = fit.residual((first + second) / 2, difference)[0]
        return np.vdot(residual, difference) / np.vdot(difference, difference)

    assert abs(left(tissues(folds, grey=0.62))) < 0.1
    assert left(tissues(folds, white_from=0.33)) > 0.9


def cavities_of(dark_in_first, dark_in_second):
    """A slab of hippocampus in white matter, in which each scan may have one dark plate."""
    images, labels = [], []
    for place, dark in ((14, dark_in_first), (25, dark_in_second)):
        label = np.full((40,) * 3, 2, np.int16)
        label[14:26, 8:32, 8:32] = 17
        label[place, 12:24, 12:24] *= not dark
        image = np.select([label == 2, label == 17], [1, 0.6], 0.2).astype(np.float32)
        images.append(Volume(image, np.eye(4)))
        labels.append(Volume(label, np.eye(4)))
    space = Halfway(Grid((40,) * 3, np.eye(4)), (np.eye(4), np.eye(4)))
    return fill_cavities(images, labels, space, np.zeros((3, 10, 10, 10), np.float32), WINDOW)


def test_a_cavity_is_counted_and_filled():
    (first, second), (none, cavity) = cavities_of(False, True)
    assert none is None
    assert cavity.data.sum() == pytest.approx(12 * 12, rel=0.01)
    np.testing.assert_allclose(second.data, first.data, atol=1e-4)


def test_dark_blotches_in_both_scans_are_no_cavities():
    assert cavities_of(True, True)[1] == (None, None)


def test_spline_values_are_scipys():
    random = np.random.default_rng(0)
    image, points = random.random((9, 8, 7), np.float32), random.uniform(1, 5, (3, 5000))
    found = np.empty(5000, np.float32)
    kernels.spline_values(image, points.astype(np.float32), found)
    expected = ndimage.map_coordinates(image, points, order=2, prefilter=False)
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_step_solves_the_normal_equations():
    mean, residual = np.random.default_rng(0).random((2, 8, 10, 12), np.float32)
    equations, step = np.zeros((4, 5, 6, 9), np.float32), np.zeros((3, 4, 5, 6), np.float32)
    compared = ndimage.binary_erosion(np.ones(mean.shape, bool))
    weights = compared * np.random.default_rng(1).random(mean.shape, np.float32)
    kernels.normal_equations(mean, residual, weights, equations)
    for sweep in range(400):
        kernels.relax(equations, np.ones((4, 5, 6), bool), np.float32(0.1), sweep % 2, step)
    slopes = np.gradient(mean) * compared
    left = residual + (slopes * step.repeat(2, 1).repeat(2, 2).repeat(2, 3)).sum(axis=0)
    force = (weights * slopes * left).reshape(3, 4, 2, 5, 2, 6, 2).sum(axis=(2, 4, 6))
    bending = [ndimage.laplace(each, mode="nearest") for each in step]
    np.testing.assert_allclose(force, 0.1 * np.array(bending), atol=1e-4)
