import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from atrophia.imaging.morphology import close, dilate
from atrophia.imaging.sampling import cubic, lattice, linear, majority, resample, scatter, shrink
from atrophia.volume import Grid, Volume, zoom

shapes = st.tuples(*[st.integers(1, 9)] * 3)
seeds = st.integers(0, 2**16)


def points_around(shape, random, count=70, margin=2):
    return random.uniform(-margin, np.array(shape)[:, None] - 1 + margin, (3, count))


@given(shapes, seeds, st.integers(1, 5000))
def test_linear_matches_scipy(shape, seed, count):
    random = np.random.default_rng(seed)
    data, points = random.normal(size=shape), points_around(shape, random, count)
    expected = ndimage.map_coordinates(data, points, order=1, mode="nearest")
    np.testing.assert_allclose(linear(data, points, extend=True), expected, atol=1e-4)
    inside = ((points >= -0.5) & (points <= np.array(shape)[:, None] - 0.5)).all(axis=0)
    np.testing.assert_allclose(linear(data, points), expected * inside, atol=1e-4)


def test_wild_points_read_nothing_outside_the_array():
    points = np.array([[np.nan, np.inf, -np.inf, 1e30]] * 3)
    assert linear(np.ones((2, 2, 2)), points, extend=True).tolist() == [1] * 4


@given(shapes, seeds)
def test_scatter_is_the_adjoint_of_linear(shape, seed):
    random = np.random.default_rng(seed)
    data, points = random.normal(size=shape), points_around(shape, random, margin=0.7)
    amounts = random.normal(size=70)
    assert np.isclose(
        (scatter(amounts, points, shape) * data).sum(), amounts @ linear(data, points), atol=1e-3
    )


def test_cubic_reproduces_a_quadratic():
    def surface(z, y, x):
        return z * z - 2 * y * x + x * x + 3

    points = np.random.default_rng(0).uniform(1, 7, (3, 99))
    np.testing.assert_allclose(
        cubic(surface(*np.indices((9, 9, 9))), points), surface(*points), atol=1e-3
    )


@given(shapes, seeds)
def test_majority_takes_the_label_with_most_weight(shape, seed):
    random = np.random.default_rng(seed)
    labels, points = random.integers(0, 4, shape), points_around(shape, random, margin=0)
    weights = [
        ndimage.map_coordinates((labels == k) * 1.0, points, order=1, mode="nearest")
        for k in range(4)
    ]
    assert (majority(labels, points) == np.argmax(weights, axis=0)).all()


@given(seeds)
def test_resampling_only_the_covered_part_changes_nothing(seed):
    random = np.random.default_rng(seed)
    matrix = zoom(1, random.normal(0, 9, 3))
    matrix[:3, :3] += random.normal(0, 0.2, (3, 3))
    data = random.normal(size=(5, 6, 7))
    expected = linear(data, lattice((14, 15, 16), np.linalg.inv(matrix)))
    found = resample(Volume(data, matrix), Grid((14, 15, 16), np.eye(4))).data
    np.testing.assert_allclose(found, expected, atol=1e-3)


@given(shapes, seeds)
def test_shrinking_keeps_the_total(shape, seed):
    volume = Volume(np.random.default_rng(seed).random(shape), zoom(np.array([1, 2, 0.5])))
    small = shrink(volume, 2)
    assert np.isclose(small.data.sum() * small.grid.voxel_mm3, volume.data.sum(), rtol=1e-5)


def test_shrinking_keeps_positions():
    small = shrink(Volume(lattice((8, 8, 8), np.eye(4))[1], np.eye(4)), 4)
    np.testing.assert_allclose(small.data, lattice((2, 2, 2), small.voxel_to_world)[1])


@given(seeds, st.sampled_from([1, 1.5, 2, 4.2, 15]), st.sampled_from([1, 19]))
def test_dilation_matches_the_distance_transform(seed, radius, height):
    mask = np.random.default_rng(seed).random((23, height, 31)) > 0.997
    mask[3, 0, 4] = True
    assert (dilate(mask, radius) == (ndimage.distance_transform_edt(~mask) <= radius)).all()


def test_closing_fills_a_gap_and_does_not_stick_to_the_edge():
    mask = np.zeros((20, 20, 20), bool)
    mask[1:19, 1:19, 1:19] = True
    split = mask.copy()
    split[9:11] = False
    closed = close(split, 4)
    assert closed[9:11, 4:16, 4:16].all()
    assert not (closed & ~mask).any()
