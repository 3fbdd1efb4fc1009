"""Each public estimator, given plain arrays and the same splits, gives its command's scores."""

import subprocess
import sys

import numpy as np
import pytest
from cohorts import fitted_by_command, shifted_blocks

from atrophia import methods
from atrophia.io.arrays import nest, under, write_arrays
from atrophia.measures.store import Reference
from atrophia.methods.hippocampus import coding, patches
from atrophia.methods.hippocampus.boosting import boosted_scores
from atrophia.methods.vcma.regions import Regions

TRAINING, NEW = slice(None, 48), slice(48, None)


def fitted(name, features, labels, **others):
    """The command's state, its scores of the new people, and its inner splits."""
    (classifier,), cv = fitted_by_command([name], features, labels, 48, **others)
    new = {block: values[NEW] for block, values in features.items()}
    scores = classifier.method.score(classifier.state, new)
    return classifier.state, scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores, cv


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("name", "select"), [("gdca", "average"), ("gdca-paper", "best")])
def test_gdca(name, select, classes):
    features, y = shifted_blocks(60, classes, volume=(12, 1), thickness=(20, 0.3))
    features["volume"][[3, 50], 2] = np.nan
    _, expected, cv = fitted(name, features, y)
    X, views = np.hstack(list(features.values())), ["volume"] * 12 + ["thickness"] * 20
    model = methods.GDCA(select=select, views=views, cv=cv).fit(X[TRAINING], y[TRAINING])
    np.testing.assert_allclose(model.decision_function(X[NEW]), expected, atol=1e-9)


@pytest.mark.parametrize("classes", [2, 3])
@pytest.mark.parametrize(("name", "size"), [("online", "average"), ("online-paper", "best")])
def test_online_in_units_of_the_distance_between_the_classes(name, size, classes):
    features, y = shifted_blocks(60, classes, volume=(12, 1), thickness=(20, 0.3))
    features["volume"][[3, 50], 2] = np.nan
    _, expected, cv = fitted(name, features, y)
    X, views = np.hstack(list(features.values())), [0] * 12 + [1] * 20
    model = methods.OnlineLDA(size, range(32), views=views, cv=cv).fit(X[TRAINING], y[TRAINING])
    apart = model.means_ - np.average(model.means_, 0, model.counts_)
    unit = (model.coef_ * apart).sum(axis=1).mean()
    np.testing.assert_allclose(model.decision_function(X[NEW]) / unit, expected, atol=1e-9)


def decomposed_and_discriminated(X, y, cv):
    split = methods.ClassSpecificDecomposition(cv=cv)
    parts = split.cross_fit_transform(X[TRAINING], y[TRAINING])
    model = methods.SpectralRegressionKDA(cv=cv).fit(parts, y[TRAINING])
    return model.decision_function(split.transform(X[NEW]))


def test_the_decomposition_and_the_kernel_discriminant():
    features, y = shifted_blocks(60, 2, voxels=(200, 0.5))
    features["voxels"] *= np.random.default_rng(0).uniform(0.5, 1.5, (60, 1))  # norms to shrink
    state, expected, cv = fitted("kda-paper", features, y)
    assert state["lengths"][1] < 0.5
    found = decomposed_and_discriminated(features["voxels"], y, cv)
    np.testing.assert_allclose(found, expected, atol=1e-8)


def test_kda_is_a_weighted_sum_of_that_and_a_ridge_discriminant_at_each_scale():
    features, y = shifted_blocks(60, 2, voxels=(200, 0.5), fine_voxels=(200, 0.5))
    _, expected, cv = fitted("kda", features, y)
    parts = [decomposed_and_discriminated(features["voxels"], y, cv)] + [
        methods.RidgeLDA((30, 3), clip=2, cv=cv)
        .fit(X[TRAINING], y[TRAINING])
        .decision_function(X[NEW])
        for X in features.values()
    ]
    weights = np.linalg.lstsq(np.transpose(parts), expected)[0]
    np.testing.assert_allclose(weights @ parts, expected, atol=1e-5)
    assert weights.min() > 0
    assert weights.sum() == pytest.approx(1, abs=1e-3)


def test_the_sparse_coding_of_hippocampus():
    features, y = shifted_blocks(60, 2, morphometry=(60_000, 0.2))
    values = features["morphometry"] = features["morphometry"].astype(np.float32)
    state, expected, _ = fitted("hippocampus-paper", features, y)
    random = np.random.default_rng(0)
    windows = patches.fit_windows(values[TRAINING], range(4), patches.WINDOWS_A_SIDE, random)
    model = methods.StochasticCoordinateCoding(
        coding.ATOMS, n_epochs=coding.EPOCHS, random_state=random
    )
    model.fit(patches.cut_patches(windows, values[random.permutation(48)]))
    codes = model.transform(patches.cut_patches(windows, values[NEW]))
    codes = codes.reshape(12, int(state["segments"]), -1, coding.ATOMS)
    pooled = np.concatenate([codes, -codes], axis=-1).max(axis=2).clip(0).reshape(12, -1)
    np.testing.assert_allclose(boosted_scores(under(state, "stumps"), pooled) @ [-1, 1], expected)


def test_the_view_centralized_ensemble_on_the_commands_regions_and_penalties():
    features, y = shifted_blocks(60, 2, atlas1=(144, 0.7), atlas2=(144, 0.7))
    references = dict.fromkeys(features, Reference.of(grey=np.ones((12, 1, 12), bool)))
    (classifier,), _ = fitted_by_command(["vcma"], features, y, 48, references=references)
    state, chosen = classifier.state, classifier.chosen
    tables = [Regions(**under(state, name)).means(X) for name, X in features.items()]
    X, views = np.hstack(tables), np.repeat([0, 1], [table.shape[1] for table in tables])
    model = methods.ViewCentralizedEnsemble(
        views, lambda1s=[chosen["lambda1"]], lambda2s=[chosen["lambda2"]]
    ).fit(X[TRAINING], y[TRAINING])
    expected = classifier.method.score(state, features)[NEW] @ [-1, 1]
    assert expected.std() > 0.1
    np.testing.assert_allclose(model.decision_function(X[NEW]), expected, atol=1e-9)


def test_scoring_and_updating_import_no_scikit_learn(tmp_path):
    names = ["svm", "kda", "hippocampus", "gdca", "online"]
    sizes = {"volume": 9, "voxels": 50, "fine_voxels": 50, "morphometry": 60_000}
    features, y = shifted_blocks(12, 2, **{name: (size, 1) for name, size in sizes.items()})
    states = {c.method.name: c.state for c in fitted_by_command(names, features, y, 12)[0]}
    write_arrays(tmp_path / "arrays.npz", nest(features=features, **states))
    script = f"""
import sys, pathlib, numpy as np
from atrophia.io.arrays import read_arrays, under
from atrophia.measures.blocks import Block
from atrophia.methods.declaration import Available, Sample
from atrophia.methods.registry import METHODS
arrays = read_arrays(pathlib.Path("arrays.npz"))
features = under(arrays, "features")
for name in {names}:
    (method,) = METHODS[name].build(Available({{n: Block(n, n) for n in features}}, {{}}))
    assert method.score(under(arrays, name), features).shape == (12, 2)
method.update(under(arrays, name), Sample(features, np.arange(12) % 2), 1)
assert "sklearn" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
