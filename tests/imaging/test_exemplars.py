import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage.metrics import normalized_mutual_information

from atrophia.imaging.exemplars import exemplars, mutual_information


def test_mutual_information_matches_scikit_image():
    random = np.random.default_rng(0)
    images = (random.integers(0, 200, 3000) + random.integers(0, 56, (3, 3000))).astype(np.uint8)
    images[:, :2] = 0, 255
    expected = [
        [normalized_mutual_information(a // 8, b // 8, bins=32) for b in images] for a in images
    ]
    np.testing.assert_allclose(mutual_information(images), expected)


@pytest.mark.parametrize("count", [1, 2, 4, 10])
def test_each_cluster_gets_one_exemplar(count):
    points = 9 * np.eye(10)[np.arange(60) % count] + np.random.default_rng(0).normal(size=(60, 10))
    assert sorted(exemplars(-cdist(points, points), count) % count) == list(range(count))


def test_clusters_that_do_not_exist_are_not_invented():
    assert len(exemplars(np.ones((12, 12)), 3)) == 1


def test_a_count_that_clustering_jumps_over_is_still_reached():
    """Twelve equally distant groups of three become clusters at one and the same preference."""
    points = np.column_stack([10 * np.eye(12).repeat(3, axis=0), np.tile([-1, 0, 1], 12)])
    chosen = exemplars(-cdist(points, points), 7)
    assert len(set(chosen // 3)) == len(chosen) == 7
