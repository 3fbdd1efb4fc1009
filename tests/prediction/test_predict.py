import json
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from simulations import region_table

import atrophia
from atrophia.models.file import load_model

MEASURES = ("thickness", "suvr")


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("trained")
    region_table(300, measures=MEASURES).to_csv(folder / "table.csv", index=False)
    atrophia.evaluate(
        folder / "table.csv",
        folder / "out",
        target="diagnosis",
        covariates="age",
        folds=3,
        save_models=True,
    )
    return folder / "out"


@pytest.fixture
def predict(models, tmp_path):
    def run(table, method="fusion", **options):
        table.to_csv(tmp_path / "new.csv", index=False)
        return atrophia.predict(
            models / f"{method}.atrophia", tmp_path / "new.csv", tmp_path / "out", **options
        )

    return run


@pytest.fixture
def new():
    return region_table(6, seed=1, measures=MEASURES).drop(columns="diagnosis")


def test_a_model_carries_its_cross_validated_figures_and_no_id(models):
    model = load_model(models / "fusion.atrophia")
    assert (
        model.figures.metrics
        == json.loads((models / "results.json").read_text())["methods"]["fusion"]
    )
    with np.load(models / "fusion.atrophia") as archive:
        arrays = [archive[name].tobytes() for name in archive if name != "model.json"]
        for encoding in ("utf-8", "utf-32-le"):  # NumPy keeps text as UTF-32
            assert not any("p0-0".encode(encoding) in array for array in arrays)
        assert any("Left-Hippocampus".encode("utf-32-le") in array for array in arrays)
        assert b"p0-0" not in archive["model.json"]


def test_columns_are_matched_by_name_or_refused(predict, new):
    expected = predict(new).table
    shuffled = new.iloc[:, ::-1].rename(columns={"Left-Hippocampus": "Lhippo"}).assign(extra=1)
    assert predict(shuffled).table.equals(expected)
    for column in ("lh_insula_thickness", "EstimatedTotalIntraCranialVol", "age"):
        with pytest.raises(atrophia.InputError, match=column):
            predict(new.drop(columns=column))


def test_fusion_predicts_for_a_person_without_pet_and_says_so(predict, new):
    without = new.loc[:, ~new.columns.str.endswith("suvr")]
    assert predict(without).table.warning.str.contains("lacks regional PET").all()
    with pytest.raises(atrophia.InputError, match="lacks 68 of the model's columns"):
        predict(without, "logistic-suvr")


def test_prevalence_follows_bayes_and_leaves_the_verdict(predict, new):
    equal, rare = predict(new).table, predict(new, prevalence=0.1).table
    np.testing.assert_allclose(rare.p_AD / rare.p_CN, equal.p_AD / equal.p_CN / 9)
    assert rare.verdict.equals(equal.verdict)
    assert set(rare.prevalence) == {"CN 0.9, AD 0.1"}
    with pytest.raises(atrophia.InputError, match="--prevalence"):
        predict(new, prevalence=20)


def test_people_outside_the_training_data_get_a_reason_and_no_probability(predict, new):
    clean = predict(new).table
    new.loc[0, "Left-Putamen"] /= 1000
    new.loc[1, "age"] = 30
    predictions = predict(new)
    table = predictions.table
    assert "its Left-Putamen is" in table.warning[0] and "may be in ml" in table.warning[0]
    assert "its age, 30, is outside the 60 to 88" in table.warning[1]
    assert table[["predicted", "p_AD", "verdict", "severity"]][:2].isna().all(axis=None)
    pd.testing.assert_frame_equal(table[2:], clean[2:])
    assert list(predictions.failed.values()) == list(table.warning[:2])
    people = list(predictions.assessments())
    assert [bool(person.stopped) for person in people] == [True] * 2 + [False] * 4
    assert people[0].probabilities == people[0].z_scores == {}


def test_z_scores_allow_for_age_and_the_drivers_add_up(predict, new, tmp_path, models):
    new.loc[0, "Left-Hippocampus"] *= 0.7
    new.loc[0, "participant_id"] = "../<b>=1+1"
    predictions = predict(new, "logistic")
    person = next(predictions.assessments())
    assert (
        next(iter(person.drivers))
        == min(person.z_scores, key=person.z_scores.get)
        == "Left-Hippocampus"
    )
    odds = [
        np.log(p.probabilities["AD"] / p.probabilities["CN"]) - sum(p.drivers.values())
        for p in predictions.assessments()
    ]
    assert np.ptp(odds) < 1e-6
    assert len(pages := list((tmp_path / "out/pages").iterdir())) == 6
    assert any("../&lt;b&gt;=1+1" in page.read_text(encoding="utf-8") for page in pages)
    controls = region_table(300, measures=MEASURES).query("diagnosis == 'CN'")
    line, rest, *_ = np.polyfit(controls.age, controls.lh_insula_thickness, 1, full=True)
    z = (new.lh_insula_thickness[0] - np.polyval(line, new.age[0])) / np.sqrt(rest[0] / 148)
    assert person.z_scores["lh_insula_thickness"] == pytest.approx(z, abs=0.006)


def test_external_validation_leaves_out_training_rows_and_only_reports_shared_ids(
    predict, tmp_path, monkeypatch
):
    monkeypatch.setattr("atrophia.report.person.MOST_PAGES", 2)
    new, old = (region_table(n, seed=seed, measures=MEASURES) for n, seed in ((400, 2), (300, 0)))
    new.loc[0, "participant_id"] = "sub-p0-005"
    predictions = predict(pd.concat([new, old[:2].assign(participant_id=["x", "y"])]))
    results = json.loads((tmp_path / "out/results.json").read_text())
    assert (results["n"], results["trained_on"], results["shared_ids"]) == (
        400,
        ["x", "y"],
        ["sub-p0-005"],
    )
    table = predictions.table.merge(new)
    assert results["methods"]["fusion"]["accuracy"]["value"] == pytest.approx(
        (table.predicted == table.diagnosis).mean()
    )
    assert min(results["coverage"]["fusion"]) > 0.84
    assert (
        (table.verdict == "uncertain") == (predictions.found.possible[:400].sum(axis=1) != 1)
    ).sum() >= 398


def test_a_row_is_predicted_without_the_libraries_for_fitting_and_images(models, new, tmp_path):
    """Importing them would take more than the time that a row is allowed."""
    new[:1].to_csv(tmp_path / "row.csv", index=False)
    script = (
        "import atrophia, sys; atrophia.predict(*sys.argv[1:]); "
        "heavy = {'sklearn', 'numba', 'nibabel', 'scipy.linalg', 'scipy.special', 'matplotlib'}; "
        "assert not heavy & set(sys.modules), heavy & set(sys.modules)"
    )
    subprocess.run(
        [sys.executable, "-c", script, models / "fusion.atrophia", "row.csv", "out"],
        cwd=tmp_path,
        check=True,
    )
    assert "What drove the score" in (tmp_path / "out/pages/p1-000.html").read_text(
        encoding="utf-8"
    )


def test_a_table_of_pet_that_names_no_tracer_is_asked_for_it(tmp_path):
    table = region_table(40, measures=("suvr",)).assign(tracer="AV45")
    model = atrophia.train(table, tmp_path / "model", target="diagnosis", methods="online").models[
        "online"
    ]
    new = region_table(1, seed=1, measures=("suvr",)).drop(columns="diagnosis")
    with pytest.raises(atrophia.InputError, match="does not say which PET tracer"):
        atrophia.predict(model, new, tmp_path / "out")
    with pytest.raises(atrophia.InputError, match="its PET tracer is FDG"):
        atrophia.predict(model, atrophia.load_study(new, tracer="FDG"), tmp_path / "out")
    named = atrophia.load_study(new, tracer="florbetapir")
    assert atrophia.predict(model, named, tmp_path / "out").table.p_AD.notna().all()
