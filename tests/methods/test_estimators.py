import numpy as np
import pytest
from sklearn.model_selection import cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import check_estimator

from atrophia import methods

ESTIMATORS = [
    methods.GDCA(),
    methods.GDCA("separate", nested=False),
    methods.OnlineLDA(),
    methods.SpectralRegressionKDA(),
    methods.SpectralRegressionKDA(sparse=True, delta=0.05),
    methods.ClassSpecificDecomposition(),
    methods.StochasticCoordinateCoding(8, n_epochs=2),
    methods.OnlineLDA(5),
    methods.RidgeLDA(),
    methods.RidgeLDA(clip=2),
]


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("estimator", ESTIMATORS, ids=repr)
def test_estimators_pass_scikit_learns_checks(estimator):
    results = check_estimator(estimator, on_fail=None)
    assert {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"} == {}


def test_they_work_in_a_pipeline_with_text_labels():
    labels = np.arange(60) % 2
    X = (
        2
        + np.random.default_rng(0).normal(size=(60, 40))
        + 2 * np.outer(labels, np.arange(40) < 10)
    )
    for steps in (ESTIMATORS[5:2:-2], (methods.StochasticCoordinateCoding(12), methods.GDCA())):
        assert (
            cross_val_score(make_pipeline(*steps), X, np.array(["CN", "AD"])[labels], cv=3).mean()
            > 0.85
        )
