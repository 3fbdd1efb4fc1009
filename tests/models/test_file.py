import json
import zipfile
from dataclasses import replace

import numpy as np
import pytest

import atrophia
from atrophia.models.file import load_model
from atrophia.workflows.train import train_models


@pytest.fixture
def path(analysis, tmp_path):
    only = replace(analysis, families={"logistic": analysis.families["logistic"]})
    return train_models(only, 0, tmp_path).models["logistic"]


def rewrite(path, **changes):
    with zipfile.ZipFile(path) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    members["model.json"] = json.dumps(json.loads(members["model.json"]) | changes)
    with zipfile.ZipFile(path, "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)


def test_a_model_is_json_and_plain_arrays(path):
    with np.load(path, allow_pickle=False) as archive:
        assert json.loads(archive["model.json"])["classes"] == ["CN", "AD"]
        assert all(archive[name].dtype != object for name in archive if name != "model.json")


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda path: path.write_bytes(path.read_bytes()[:-900]), "damaged"),
        (lambda path: rewrite(path, kind="other"), "not an Atrophia model"),
        (lambda path: rewrite(path, format=99), "newer Atrophia"),
        (lambda path: path.unlink(), "no such model"),
    ],
)
def test_a_spoilt_model_gets_a_message(path, spoil, cause):
    spoil(path)
    with pytest.raises(atrophia.InputError, match=cause):
        load_model(path)


def test_pickled_arrays_are_not_loaded(path):
    with zipfile.ZipFile(path, "a") as archive, archive.open("state/extra.npy", "w") as member:
        np.save(member, np.array([{}], object))
    with pytest.raises(atrophia.InputError, match="not an Atrophia model"):
        load_model(path)


def test_outdated_measures_open_but_refuse_scans(path, simulated, tmp_path):
    rewrite(path, measures={"regions": 0})
    assert load_model(path).classes == ("CN", "AD")
    with pytest.raises(atrophia.InputError, match="atrophia train STUDY OUT --target diagnosis"):
        atrophia.predict(path, simulated, tmp_path / "new")
