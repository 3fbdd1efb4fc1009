from types import SimpleNamespace

import numpy as np
import pytest
from fastapi.testclient import TestClient
from serving import User
from simulations import region_table

import atrophia
from atrophia.methods import OnlineLDA
from atrophia.models.file import load_model
from atrophia.server import accounts
from atrophia.server.app import create_app
from atrophia.server.clinic import open_clinic
from atrophia.server.tables import Role

TRAINING = region_table(80, effect=2)


@pytest.fixture(scope="session")
def online_model(tmp_path_factory):
    folder = tmp_path_factory.mktemp("online")
    TRAINING.to_csv(folder / "table.csv", index=False)
    return atrophia.train(
        folder / "table.csv", folder / "out", target="diagnosis", methods="online"
    ).models["online"]


@pytest.fixture(scope="module")
def clinic(online_model, tmp_path_factory):
    """A server in this process, with its administrator and two clinicians signed in."""
    with open_clinic(online_model, tmp_path_factory.mktemp("clinic")) as opened:
        with opened.database.transaction() as session:
            secret = accounts.first_secret(session, "admin", Role.ADMINISTRATOR)
        with TestClient(app := create_app(opened)) as client:
            admin = User(client).enter("admin", secret)

            def add(username):
                return User(TestClient(app)).enter(
                    **admin("POST", "accounts", {"username": username, "role": "clinician"})
                )

            yield SimpleNamespace(
                own=opened, app=app, admin=admin, add=add, doctor=add("one"), other=add("two")
            )


@pytest.fixture
def is_batch_model(online_model, tmp_path):
    """Whether the served model is the one that a fit on the training people and these would be."""

    def features(table):
        volumes = np.log(table.iloc[:, 5:21].div(table.iloc[:, 4], axis=0) + 1e-5)
        return np.hstack([volumes, table.iloc[:, 21:]])

    def check(admin, learned):
        (tmp_path / "served").write_bytes(admin.send("GET", "model/file").content)
        state = load_model(tmp_path / "served").classifier.state
        X, y = (
            np.concatenate([f(TRAINING), f(learned)])
            for f in (features, lambda t: t.diagnosis == "AD")
        )
        batch = OnlineLDA(int(state["size"]), range(X.shape[1])).fit(X, y)
        return np.array_equal(state["counts"], batch.counts_) and np.allclose(
            state["weights"], batch.coef_, 0, 1e-8
        )

    return check
