"""What every method must do. A method joins these tests by joining the registry."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from atrophia.evaluation.fitting import fit_classifiers
from atrophia.evaluation.folds import fit_fold, run_fold
from atrophia.evaluation.metrics import summarise
from atrophia.evaluation.splits import Design, outer_splits
from atrophia.io.arrays import arrays_digest
from atrophia.methods.baselines import SVM
from atrophia.methods.declaration import Fit
from atrophia.methods.registry import METHODS
from atrophia.workflows.train import train_models

every_method = pytest.mark.parametrize("method", METHODS.values(), ids=list(METHODS))
CHANCE_LIMIT = 0.56


def own_data(analysis, method):
    data = analysis.cohort.data
    return replace(
        data, features={block.name: data.features[block.name] for block in method.blocks}
    )


def auc(method, data, seed=0):
    outcomes = [
        run_fold(split, [method], data, seed)[0]
        for split in outer_splits(data, Design(3, seed=seed))
    ]
    return summarise(outcomes, len(data.first_visits))["auc"].value


def shuffled(data):
    """Twenty copies, in which people have each other's labels."""
    assert len(data.first_visits) < len(data.people), "repeat visits must be present"
    _, first, person = np.unique(data.people, return_index=True, return_inverse=True)
    for seed in range(20):
        yield replace(
            data, labels=np.random.default_rng(seed).permutation(data.labels[first])[person]
        )


@every_method
def test_test_people_change_nothing_that_is_fitted(analysis, method):
    data = own_data(analysis, method)
    split = max(outer_splits(data, Design(3)), key=lambda split: -len(split.train))

    def fitted_after_changing(people):
        rows = np.isin(data.people, people)
        changed = replace(
            data,
            labels=np.where(rows, 1 - data.labels, data.labels),
            features={
                name: (values.T * (1 + rows).astype(values.dtype)).T
                for name, values in data.features.items()
            },
            covariates={"age": data.covariates["age"] + 20 * rows},
        )
        (each,) = fit_fold([method], changed, split, 0)
        return (
            arrays_digest(each.state),
            arrays_digest(each.adjustment),
            each.sharpness,
            each.chosen,
        )

    unchanged = fitted_after_changing([])
    assert fitted_after_changing(data.people[split.test]) == unchanged
    assert fitted_after_changing(data.people[split.train[-1:]]) != unchanged


@every_method
def test_shuffled_labels_give_chance(analysis, method):
    copies = shuffled(own_data(analysis, method))
    assert np.mean([auc(method, data, seed) for seed, data in enumerate(copies)]) < CHANCE_LIMIT


def test_a_method_that_selects_voxels_on_everyone_fails_that(analysis):
    def leaky(data):
        voxels = data.features["voxels"]
        contrast = (data.labels - data.labels.mean()) @ voxels / voxels.std(axis=0)
        best = np.argsort(-contrast)[:50]

        def score(_, features):
            return np.outer(features["voxels"][:, best].mean(axis=1), [-1, 1])

        def fit(training):
            return Fit(
                {}, np.concatenate([score({}, held.features) for _, held in training.inner]), {}
            )

        return replace(SVM, fit=fit, score=score, weights=lambda _: {})

    assert np.mean([auc(leaky(data), data) for data in shuffled(own_data(analysis, SVM))]) > 0.8


@every_method
def test_a_saved_model_scores_alike_in_a_new_process(analysis, method, tmp_path):
    data = own_data(analysis, method)
    path = train_models(replace(analysis, methods=(method,)), 0, tmp_path).models[method.name]
    np.savez(tmp_path / "features.npz", **data.features)
    np.savez(tmp_path / "covariates.npz", **data.covariates)
    script = (
        "import pathlib, numpy as np; from atrophia.models.file import load_model;"
        f"model = load_model(pathlib.Path('{path.name}'));"
        "inputs = dict(np.load('features.npz')), dict(np.load('covariates.npz'));"
        "np.save('scores.npy', model.classifier.probabilities(*inputs))"
    )
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    (classifier,) = fit_classifiers([method], data, 0)
    expected = classifier.probabilities(data.features, data.covariates)
    np.testing.assert_allclose(np.load(tmp_path / "scores.npy"), expected, atol=1e-12)
    alone = data.take(np.array([3]))
    np.testing.assert_allclose(
        classifier.probabilities(alone.features, alone.covariates), expected[3:4], atol=1e-5
    )


@every_method
def test_simulated_atrophy_is_found(analysis, method):
    assert auc(method, replace(own_data(analysis, method), covariates={})) > 0.8
