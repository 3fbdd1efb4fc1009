import numpy as np
import pytest

from atrophia.methods.covariates import adjust, fit_adjustment


@pytest.fixture
def sites():
    random = np.random.default_rng(0)
    index, age = np.arange(900) % 3, random.uniform(50, 90, 900)
    true = random.normal(size=(900, 40))
    shifts, spreads = random.normal(0, 1, (3, 40)), random.uniform(0.6, 1.6, (3, 40))
    age += 8 * index
    values = 10 + true * spreads[index] + shifts[index] - 0.1 * age[:, None]
    return values, {"Site": np.array(["a", "b", "c"])[index], "age": age}, true


def corrected(values, covariates, new=None, new_covariates=None):
    state = fit_adjustment({"x": values}, covariates, np.ones(len(values), bool))
    return adjust(state, {"x": values if new is None else new}, new_covariates or covariates)["x"]


def test_known_shifts_and_spreads_are_removed(sites):
    values, covariates, true = sites
    found = corrected(values, covariates)
    assert min(np.corrcoef(a, b)[0, 1] for a, b in zip(found.T, true.T, strict=True)) > 0.98


def test_it_uses_no_diagnosis(sites):
    values, covariates, _ = sites
    site = {"site": covariates["Site"]}
    one, other = (fit_adjustment({"x": values}, site, np.arange(900) % n == 0) for n in (2, 7))
    assert np.array_equal(*(adjust(state, {"x": values}, site)["x"] for state in (one, other)))


def test_a_site_of_one_an_unseen_site_and_a_constant_feature_are_left_alone(sites):
    values, covariates, _ = sites
    values[:, 0], site = 7, covariates["Site"].copy()
    site[0] = "z"
    found = corrected(values, {"site": site}, values[:3], {"site": np.array(["z", "new", "c"])})
    np.testing.assert_allclose(found[:2], values[:2])
    assert found[2, 0] == pytest.approx(7)
    assert not np.allclose(found[2], values[2])
