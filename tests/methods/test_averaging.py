"""Averaging candidates, and what it does for each method in a small simulated cohort."""

import numpy as np
import pytest
from cohorts import fitted_by_command, new_peoples_aucs, shifted_blocks
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import roc_auc_score

from atrophia.measures.medial_temporal import medial_temporal
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import Reference
from atrophia.methods import GDCA, RidgeLDA
from atrophia.methods.declaration import Sample
from atrophia.methods.gdca.gaussians import fit_gaussians, linear_sum, nested_scores
from atrophia.methods.search import average
from atrophia.tasks.classification.calibration import fit_inverse_temperature


def candidates(seed, effects, people=60, classes=2):
    random, labels = np.random.default_rng(seed), np.arange(people) % classes
    signal = np.multiply.outer(effects, np.eye(classes)[labels])
    return signal + random.normal(size=signal.shape), labels


@given(st.integers(0, 999), st.integers(2, 4))
def test_shares_follow_the_calibrated_loss_whatever_the_candidates_units(seed, classes):
    scores, labels = candidates(seed, [0.8, 0.9, 1, 1], classes=classes)
    losses = np.array([fit_inverse_temperature(each, labels)[1] for each in scores]) * len(labels)
    expected = softmax(-losses / 2)
    found = average(scores * np.logspace(-3, 3, 4)[:, None, None], np.split(labels, 3))
    np.testing.assert_allclose(found.shares, expected, atol=0.05)
    assert found.factors.sum() == pytest.approx(1)


def test_many_people_give_the_best_candidate_all_the_weight():
    scores, labels = candidates(0, [0.8, 1, 0.8, 0], people=6000)
    scores[-1] = 0  # a candidate that tells nobody apart
    found = average(scores, np.split(labels, 3))
    assert found.shares.tolist() == [0, 1, 0, 0]
    np.testing.assert_allclose(found.held_out_scores, scores[1])


def test_the_held_out_scores_of_many_useless_candidates_stay_at_chance():
    honest, lucky = [], []
    for seed in range(40):
        scores, labels = candidates(seed, np.zeros(50))
        found = average(scores, np.split(labels, 3))
        honest.append(roc_auc_score(labels, found.held_out_scores @ [-1, 1]))
        lucky.append(roc_auc_score(labels, np.tensordot(found.factors, scores, 1) @ [-1, 1]))
    assert abs(np.mean(honest) - 0.5) < 0.04 < 0.1 < np.mean(lucky) - 0.5


def test_a_sum_of_nested_gaussians_is_one_linear_model():
    features, labels = shifted_blocks(50, 3, x=(6, 1))
    state, factors = fit_gaussians(features["x"], labels, True), np.array([1, 0, 2, 0, 0.5, 0])
    weights, intercepts = linear_sum(state, factors)
    expected = np.tensordot(factors, nested_scores(state, features["x"]), 1)
    np.testing.assert_allclose(
        np.diff(features["x"] @ weights.T + intercepts), np.diff(expected), atol=1e-9
    )


def test_ridge_lda_with_little_ridge_is_lda():
    features, labels = shifted_blocks(90, 2, x=(8, 1))
    ours = RidgeLDA([1e-9], keep=[1]).fit(features["x"], labels).decision_function(features["x"])
    theirs = (
        LinearDiscriminantAnalysis().fit(features["x"], labels).decision_function(features["x"])
    )
    np.testing.assert_allclose(ours / ours.std(), theirs / theirs.std(), atol=1e-6)


def test_ridge_lda_finds_a_small_lesion_and_the_middle_class():
    random, labels = np.random.default_rng(0), np.arange(360) % 3
    X = random.normal(size=(360, 400)) + 1.2 * np.outer(labels, np.arange(400) < 15)
    model = RidgeLDA().fit(X[:60], labels[:60])
    assert model.best_params_["keep"] == 0.05
    assert np.mean(model.predict(X[61::3]) == 1) > 0.85


def test_gdca_still_finds_a_component_of_little_variance_as_the_paper_does():
    random, labels = np.random.default_rng(0), np.arange(600) % 2
    X = random.normal(size=(600, 30))
    X[:, 1] = X[:, 0] + 0.05 * random.normal(size=600) + 0.3 * labels
    model = GDCA().fit(X[:60], labels[:60])
    assert model.n_ranked_ == 30
    assert model.score(X[60:], labels[60:]) > 0.9


def test_gdca_and_online_keep_up_with_logistic_beside_a_block_of_noise():
    names, found = ["logistic", "gdca", "online", "gdca-paper", "online-paper"], []
    for seed in range(5):
        features, labels = shifted_blocks(1100, 2, seed, volume=(40, 0.7), thickness=(60, 0))
        features["volume"][:, :10] += np.random.default_rng(seed).normal(0, 0.3, (1100, 1))
        found.append(new_peoples_aucs(names, features, labels, 100))
    logistic, gdca, online, *published = np.mean(found, axis=0)
    assert min(gdca, online) > logistic - 0.03 > max(published)


def test_svm_and_kda_use_the_scale_that_holds_the_signal_in_twenty_people():
    found = []
    for seed in range(5):
        features, labels = shifted_blocks(220, 2, seed, voxels=(200, 0), fine_voxels=(200, 0.8))
        found.append(new_peoples_aucs(["svm", "kda"], features, labels, 20))
    assert np.min(found) > 0.9


@given(st.integers(0, 99), st.sampled_from([8, 150]))
def test_the_averaged_online_model_learns_and_forgets_exactly(seed, width):
    features, labels = shifted_blocks(40, 2, seed, volume=(8, 1), thickness=(width, 0.3))
    ((classifier,), _), rest = fitted_by_command(["online"], features, labels, 30), slice(30, None)
    method, new = classifier.method, Sample({n: X[rest] for n, X in features.items()}, labels[rest])
    grown = method.update(classifier.state, new, 1)
    before, after, again = (
        method.score(state, features)
        for state in (classifier.state, grown, method.update(grown, new, -1))
    )
    np.testing.assert_allclose(again, before, atol=1e-8)
    assert np.abs(after - before).max() > 1e-3


def test_a_clipped_discriminant_is_the_plain_one_on_cut_off_z_scores():
    features, labels = shifted_blocks(80, 2, x=(30, 1))
    X, cv = features["x"] * np.arange(1, 31), [(np.arange(40), np.arange(40, 60))]
    X[::9, 3] += 500
    z = ((X - X[:60].mean(axis=0)) / X[:60].std(axis=0)).clip(-2, 2)
    ours = RidgeLDA([3], keep=[1], clip=2, cv=cv).fit(X[:60], labels[:60])
    plain = RidgeLDA([3], keep=[1], cv=cv).fit(z[:60], labels[:60])
    np.testing.assert_allclose(ours.decision_function(X), plain.decision_function(z), atol=1e-9)


def slab_with_a_hippocampus():
    """References whose template is 80 × 80 × 8 mm of cortex, with a hippocampus in one corner."""
    labels = np.full((80, 80, 8), 3, np.int16)
    labels[:8, :8] = 17
    return {TEMPLATE: Reference.of(labels=labels, voxel_to_world=np.eye(4))}


def test_the_medial_temporal_columns_are_those_within_10_mm_of_a_hippocampus():
    x, y, _ = np.indices((20, 20, 2)).reshape(3, -1)
    within = 4 * np.hypot((x - 1).clip(0), (y - 1).clip(0)) <= 10
    assert medial_temporal(slab_with_a_hippocampus()).tolist() == np.flatnonzero(within).tolist()


def test_a_small_cohort_finds_a_medial_temporal_loss_that_the_whole_map_hides():
    references, found = slab_with_a_hippocampus(), []
    for seed in range(4):
        features, labels = shifted_blocks(330, 2, seed, voxels=(800, 0), fine_voxels=(800, 0))
        features["fine_voxels"][:, medial_temporal(references)] -= 0.5 * labels[:, None]
        new = {name: values[30:] for name, values in features.items()}
        for known in (references, {}):
            ((kda,), _) = fitted_by_command(["kda"], features, labels, 30, known)
            found.append(roc_auc_score(labels[30:], kda.predict(new, {}).probabilities[:, 1]))
    with_anatomy, without = np.reshape(found, (-1, 2)).mean(axis=0)
    assert with_anatomy > 0.85
    assert with_anatomy > without + 0.1
