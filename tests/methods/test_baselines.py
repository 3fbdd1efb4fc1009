import numpy as np
import pytest
from cohorts import new_peoples_aucs, shifted_blocks
from scipy.special import expit
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

from atrophia.cohort.dataset import Dataset
from atrophia.evaluation.fitting import Fitter
from atrophia.measures.table_blocks import TABLE_BLOCKS
from atrophia.measures.voxels import VOXELS
from atrophia.methods.baselines import logistic
from atrophia.methods.covariates import adjust, fit_adjustment
from atrophia.methods.declaration import Available
from atrophia.methods.registry import METHODS
from atrophia.tasks.classification.calibration import fit_inverse_temperature
from atrophia.tasks.classification.task import Classification

LOGISTIC = logistic("logistic", TABLE_BLOCKS[0])
(SVM,) = METHODS["svm"].build(Available({"voxels": VOXELS}, {}))


def fitted(method, classes):
    random = np.random.default_rng(0)
    labels = np.r_[np.arange(48) % classes, [0] * 12]
    x = 5 + random.normal(size=(60, 30)) + 1.5 * np.eye(30)[labels]
    x[:, -1] = 3
    features, task = {method.blocks[0].name: x}, Classification(tuple("abc"[:classes]))
    (classifier,) = Fitter([method], Dataset(np.arange(60), labels, task, features), 0).fit(
        np.arange(60)
    )
    scores = method.score(classifier.state, features)
    return (
        x,
        labels,
        classifier.chosen["C"],
        scores[:, 1] - scores[:, 0] if classes == 2 else scores,
    )


@pytest.mark.parametrize("classes", [2, 3])
def test_svm_matches_scikit_learns_linear_kernel(classes):
    x, labels, cost, scores = fitted(SVM, classes)
    x = (x - x.mean(axis=0)) / np.sqrt(x.var(axis=0).sum())
    machine = OneVsRestClassifier(SVC(C=cost, kernel="linear", class_weight="balanced"))
    np.testing.assert_allclose(scores, machine.fit(x, labels).decision_function(x), atol=5e-3)


@pytest.mark.parametrize("classes", [2, 3])
def test_logistic_matches_a_scikit_learn_pipeline(classes):
    x, labels, cost, scores = fitted(LOGISTIC, classes)
    model = make_pipeline(
        StandardScaler(), LogisticRegression(C=cost, class_weight="balanced", tol=1e-8)
    )
    np.testing.assert_allclose(scores, model.fit(x, labels).decision_function(x), atol=5e-3)


def test_calibration_recovers_a_known_factor():
    random = np.random.default_rng(0)
    margin = random.normal(size=20000)
    labels = (random.random(20000) < expit(2.5 * margin)).astype(int)
    assert fit_inverse_temperature(np.outer(margin, [-0.5, 0.5]), labels)[0] == pytest.approx(
        2.5, rel=0.05
    )


def test_adjustment_matches_least_squares():
    random = np.random.default_rng(0)
    age, site = random.uniform(60, 90, 40), random.choice(["a", "b", "c"], 40)
    x = random.normal(size=(40, 5)) + np.outer(age, range(5)) + (site == "b")[:, None]
    covariates = {"age": age, "group": site, "constant": np.full(40, 0.1)}
    state = fit_adjustment({"x": x}, covariates, np.arange(40) < 25)
    design = np.column_stack([age, site == "b", site == "c"])
    expected = x - LinearRegression().fit(design[:25], x[:25]).predict(design) + x[:25].mean(axis=0)
    np.testing.assert_allclose(adjust(state, {"x": x}, covariates)["x"], expected, atol=1e-8)


def test_covariates_are_fitted_on_controls_so_the_disease_stays():
    labels = np.arange(60) % 2
    age = np.random.default_rng(0).normal(70 + 10 * labels, 3)
    x = (-0.1 * age - labels)[:, None]
    data = Dataset(np.arange(60), labels, Classification(("CN", "AD")), {"volume": x}, {"age": age})
    (classifier,) = Fitter([LOGISTIC], data, 0).fit(np.arange(60))
    adjusted = adjust(classifier.adjustment, data.features, data.covariates)["volume"]
    np.testing.assert_allclose(adjusted[:, 0] - adjusted[0, 0], -labels, atol=1e-8)


def test_the_smoothed_svm_leaves_out_the_unsmoothed_maps_that_svm_averages_in():
    features, labels = shifted_blocks(240, 2, voxels=(40, 0), fine_voxels=(40, 1))
    both, smoothed = new_peoples_aucs(["svm", "svm-smoothed"], features, labels, 40)
    alone = new_peoples_aucs(["svm"], {"voxels": features["voxels"]}, labels, 40)
    assert both > 0.9 > 0.65 > smoothed
    assert [smoothed] == alone
