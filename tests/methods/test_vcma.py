import numpy as np
import pytest
from scipy import ndimage
from sklearn.linear_model import Lasso
from sklearn.model_selection import GroupKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC
from sklearn.utils.estimator_checks import parametrize_with_checks

from atrophia.methods import ViewCentralizedEnsemble
from atrophia.methods.vcma import ensemble, regions, selection
from atrophia.methods.vcma.families import atlas_correlation

VIEWS = np.repeat(["MRI", "PET", "CSF"], 20)
SMALL = {"lambda1s": [0.25, 0.03], "lambda2s": [0.25, 0.03]}


@pytest.fixture
def table():
    """Three views, in each of which the first three columns carry the label."""
    labels = np.arange(80) % 2
    X = np.random.default_rng(0).normal(size=(80, 60)) + 1.3 * np.outer(
        labels, np.arange(60) % 20 < 3
    )
    return ensemble.Table(X * np.arange(1, 61), labels, np.arange(60) // 20)


@parametrize_with_checks([ViewCentralizedEnsemble(**SMALL)])
def test_it_is_a_scikit_learn_estimator(estimator, check):
    check(estimator)


def test_it_takes_any_multi_view_table_in_a_pipeline(table):
    pipeline = make_pipeline(StandardScaler(), ViewCentralizedEnsemble(VIEWS, **SMALL))
    assert (
        cross_val_score(pipeline, table.X, np.array(["CN", "AD"])[table.labels], cv=4).mean() > 0.85
    )
    model = ViewCentralizedEnsemble(VIEWS, cv=GroupKFold(3)).fit(
        table.X, table.labels, np.arange(80) // 4
    )
    assert model.grid_accuracy_.shape == (11, 11)


def test_members_keep_to_their_view_and_are_plain_svms(table):
    model = ViewCentralizedEnsemble(VIEWS, lambda1s=[0.2], lambda2s=[1]).fit(table.X, table.labels)
    for member, (view, support) in enumerate(zip(model.views_, model.support_, strict=True)):
        assert set(VIEWS[support]) == {view}
        assert support[np.flatnonzero(view == VIEWS)[:3]].all()
        X = StandardScaler().fit_transform(table.X[:, support]) / np.sqrt(support.sum())
        expected = (
            SVC(kernel="linear", class_weight="balanced").fit(X, table.labels).decision_function(X)
        )
        np.testing.assert_allclose(
            table.X @ model.coef_[member] + model.intercept_[member], expected, atol=5e-3
        )


def test_the_majority_wins_the_mean_breaks_ties_and_the_empty_abstain(table):
    values = np.array([[0.1, 0.1, -5], [1, -2, np.nan], [2, -1, np.nan], [np.nan] * 3])
    assert ensemble.vote(values).tolist() == [1, 0, 1, 0]
    np.testing.assert_allclose(ensemble.mean_decision(values), [-1.6, -0.5, 0.5, 0])
    model = ViewCentralizedEnsemble(VIEWS, lambda1s=[1], lambda2s=[1]).fit(table.X, table.labels)
    assert np.isnan(model.member_decisions(table.X)).all()


@pytest.mark.parametrize("options", [{"views": [0, 1]}, {"main_weight": 1}, {"lambda2s": [0]}])
def test_bad_parameters_are_named(table, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        ViewCentralizedEnsemble(**options).fit(table.X, table.labels)


def test_the_compared_selectors(table):
    X, y, _, _ = table.standardised()
    inputs, nine = (X, y, table.views), [{"features": 9}]
    informative = set(np.flatnonzero(np.arange(60) % 20 < 3))
    assert set(next(selection.pearson(*inputs, nine))[0]) == informative
    kept = np.arange(60)
    for size in (48, 38, 30, 24, 19, 15, 12, 9):
        machine = SVC(kernel="linear").fit(X[:, kept] / np.sqrt(len(kept)), y)
        kept = kept[np.argsort(-np.abs(machine.coef_[0]))[:size]]
    assert set(next(selection.compare(*inputs, nine))[0]) == set(kept)
    for view, (columns,) in enumerate(selection.random_subspaces(*inputs, nine)):
        assert table.views[np.unique(columns)].tolist() == [view] * 9
    for view, (columns,) in enumerate(selection.lasso(*inputs, [{"lambda1": 0.125}])):
        expected = np.flatnonzero(Lasso(0.125).fit(X[:, table.views == view], y).coef_)
        assert columns.tolist() == (20 * view + expected).tolist()


def test_atlas_correlation_is_equation_7(table):
    cross = np.corrcoef(table.X.T)[:20, 20:40]
    found = atlas_correlation(table.standardised()[0], table.views)
    assert found[0, 1] == pytest.approx(
        (cross.max(axis=0).mean() + cross.max(axis=1).mean()) / 2, abs=1e-5
    )
    np.testing.assert_allclose(found.diagonal(), 1, atol=1e-5)


@pytest.mark.parametrize("shape", [(16, 18, 20), (40, 1, 30)])
def test_regions_match_a_plain_greedy_search_and_the_best_is_the_lesion(shape):
    random = np.random.default_rng(0)
    labels, lesion = np.arange(40) % 2, np.zeros(shape)
    lesion[5:9, :4, 5:9] = 1
    maps = ndimage.gaussian_filter(
        random.normal(size=(40, *shape)) - np.multiply.outer(labels, lesion), (0, 1, 1, 1)
    )
    voxels = np.flatnonzero(random.random(shape) < 0.9)
    values = maps.reshape(40, -1)[:, voxels]
    found = regions.find_regions(values, labels, voxels, shape)
    correlations = np.array([np.corrcoef(column, labels)[0, 1] for column in values.T])
    basins, places = (
        regions._basins(correlations, voxels, shape),
        np.transpose(np.unravel_index(voxels, shape)),
    )

    def strength(columns):
        return abs(np.corrcoef(values[:, columns].mean(axis=1), labels)[0, 1])

    members = np.split(found.members, found.starts[1:-1])
    for region in members[:25]:
        basin = np.flatnonzero(basins == basins[region[0]])
        grown = [max(basin, key=lambda column: abs(correlations[column]))]
        while True:
            near = [c for c in basin if np.abs(places[grown] - places[c]).sum(axis=1).min() == 1]
            best = max(([*grown, c] for c in near), key=strength, default=grown)
            if strength(best) <= strength(grown):
                break
            grown = best
        assert sorted(grown) == sorted(region)
    assert (np.diff([strength(region) for region in members]) < 1e-5).all()
    assert ndimage.binary_dilation(lesion).ravel()[voxels[members[0]]].mean() > 0.7
    np.testing.assert_allclose(found.means(values)[:, 3], values[:, members[3]].mean(axis=1))
