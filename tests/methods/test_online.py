import pickle

import numpy as np
import plain
import pytest
from hypothesis import given
from hypothesis import strategies as st

from atrophia.methods import OnlineLDA


def people(seed, classes=2, count=40):
    random, labels = np.random.default_rng(seed), np.arange(count) % classes
    return 100 + random.normal(size=(count, 12)) * np.arange(1, 13) + 4 * labels[:, None], labels


@given(
    st.integers(0, 999), st.integers(2, 4), st.sampled_from([None, [0] * 8 + [1] * 4, range(12)])
)
def test_one_by_one_in_any_order_equals_the_batch_and_so_does_add_then_remove(
    seed, classes, blocks
):
    X, y = people(seed, classes)
    batch, online = OnlineLDA(5, blocks).fit(X[:30], y[:30]), OnlineLDA(5, blocks)
    order = np.random.default_rng(seed).permutation(40)
    for row in order:
        online.partial_fit(X[[row]], y[[row]], classes=range(classes))
    for row in order[order >= 30]:
        online.remove(X[[row]], y[[row]])
    for name in ("decision_function", "transform"):
        np.testing.assert_allclose(getattr(online, name)(X), getattr(batch, name)(X), 0, 1e-8)


@pytest.mark.parametrize("classes", [2, 3])
def test_it_matches_scikit_learns_pca_and_lda(classes):
    X, y = people(0, classes, 90)
    ours, (pca, lda) = OnlineLDA(6).fit(X, y), plain.pca_then_lda(X, y, 6)
    assert np.array_equal(ours.predict(X), lda.predict(pca.transform(X)))
    assert (
        abs(np.corrcoef(ours.transform(X)[:, 0], lda.transform(pca.transform(X))[:, 0])[0, 1])
        > 1 - 1e-8
    )


def test_it_does_not_grow_with_people_and_refuses_to_forget_a_stranger():
    small, large = (OnlineLDA(5).fit(*people(0, count=count)) for count in (20, 2000))
    assert len(pickle.dumps(small)) == len(pickle.dumps(large))
    with pytest.raises(ValueError, match="Cannot remove"):
        small.remove(*people(0))
