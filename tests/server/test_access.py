import re
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from fastapi.testclient import TestClient
from serving import PASSWORD, User
from simulations import region_table

from atrophia import InputError
from atrophia.server import accounts
from atrophia.server.clinic import open_clinic
from atrophia.server.tables import Row, now

ROW = region_table(1, seed=1).iloc[0]
EVERYONE, READERS = "admin doctor other patient stranger", "doctor patient"
PERSON = {"name": "x", "sex": "F", "birth_year": 1950}
#: Each route, who may use it, and its body. The routes that destroy their subject come last.
ROUTES = {
    "GET login": (EVERYONE, None),
    "GET accounts": ("admin", None),
    "POST accounts": ("admin", {"username": "new", "role": "clinician"}),
    "PUT accounts/{account_id}/active": ("admin", {"active": True}),
    "POST accounts/{account_id}/secret": ("admin", None),
    "POST accounts/{account_id}/handover": ("admin", {"username": "two"}),
    "GET audit": ("admin", None),
    "GET model": ("admin doctor other", None),
    "GET model/file": ("admin", None),
    "GET patients": ("doctor other patient stranger", None),
    "POST patients": ("doctor other", PERSON),
    "GET patients/{patient_id}": (READERS, None),
    "PUT patients/{patient_id}": ("doctor", PERSON | {"birth_year": now().year - int(ROW.age)}),
    "POST patients/{patient_id}/scans": ("doctor", None),
    "POST patients/{patient_id}/rows": ("doctor", {"measures": {"x": 1}}),
    "GET scans/{scan_id}": (READERS, None),
    "GET scans/{scan_id}/surfaces/{view}": (READERS, None),
    "PUT scans/{scan_id}/release": ("doctor", {"released": True}),
    "PUT scans/{scan_id}/confirmation": ("doctor", {"diagnosis": "AD"}),
    "DELETE scans/{scan_id}/confirmation": ("doctor", None),
    "PUT password": (EVERYONE, {"current": PASSWORD, "password": PASSWORD}),
    "DELETE scans/{scan_id}": ("doctor", None),
    "POST patients/{patient_id}/account": ("doctor", {"username": "again"}),
    "DELETE patients/{patient_id}": ("doctor", None),
    "DELETE login": ("admin doctor other stranger", None),
}


def with_account(clinic, doctor, username):
    scan = doctor.finished(doctor.add_row(ROW))
    secret = doctor("POST", f"patients/{scan['patient_id']}/account", {"username": username})
    return scan, User(TestClient(clinic.app)).enter(**secret)


def test_a_patient_sees_a_result_once_it_is_released_and_views_are_logged(clinic):
    scan, patient = with_account(clinic, clinic.doctor, "first")
    path = f"scans/{scan['id']}"
    clinic.doctor.confirm(scan["id"], "AD")
    assert patient("GET", "patients")[0]["scans"] == []
    assert {
        patient.send("GET", each).status_code for each in (path, f"{path}/surfaces/left-cortex")
    } == {404}
    clinic.doctor("PUT", f"{path}/release", {"released": True})
    seen = patient("GET", path)
    assert (seen["result"], seen["diagnosis"]) == (scan["result"], None)
    events = [
        (e["username"], e["action"])
        for e in clinic.admin("GET", "audit")
        if e["scan_id"] == scan["id"]
    ]
    assert events[::-1] == [
        *(
            ("one", action)
            for action in (
                "uploaded a scan",
                "viewed a result",
                "confirmed a diagnosis",
                "released a result",
            )
        ),
        ("first", "viewed a result"),
    ]
    clinic.doctor("DELETE", f"patients/{scan['patient_id']}")


def test_forms_from_other_sites_are_refused(clinic):
    for headers in (
        {"X-CSRF-Token": ""},
        {"X-CSRF-Token": "é".encode()},
        {"Origin": "http://elsewhere.example"},
    ):
        assert clinic.doctor.send("POST", "patients", PERSON, headers=headers).status_code == 403
    login = User(TestClient(clinic.app)).send(
        "POST", "login", {"username": " ONE", "password": PASSWORD}
    )
    assert re.search("HttpOnly.*SameSite=strict", login.headers["set-cookie"])
    assert "default-src 'self'" in login.headers["content-security-policy"]


def test_secrets_work_once_passwords_are_hashed_and_tries_are_limited(clinic):
    secret = clinic.admin("POST", "accounts", {"username": "limited", "role": "clinician"})
    user = User(TestClient(clinic.app)).enter(**secret)
    assert user.send("POST", "activation", secret | {"password": PASSWORD}).status_code == 401
    stored = (clinic.own.folder / "clinic.sqlite").read_bytes()
    assert not any(
        text.encode() in stored
        for text in (PASSWORD, secret["secret"], *user.client.cookies.values())
    )
    tries = [
        user.send("POST", "login", {"username": "limited", "password": p})
        for p in [*"abcd", PASSWORD]
    ]
    assert [each.status_code for each in tries] == [401] * 4 + [429]


@pytest.mark.parametrize(("minutes", "status"), [(29, 200), (31, 401)])
def test_an_idle_login_expires(clinic, monkeypatch, minutes, status):
    user = User(TestClient(clinic.app)).enter("two")
    monkeypatch.setattr(accounts, "now", lambda: now() + timedelta(minutes=minutes))
    assert user.send("GET", "login").status_code == status


def test_a_busy_login_expires_too(clinic, monkeypatch):
    user, statuses = User(TestClient(clinic.app)).enter("two"), []
    for minutes in range(25, 501, 25):
        monkeypatch.setattr(
            accounts, "now", lambda minutes=minutes: now() + timedelta(minutes=minutes)
        )
        statuses.append(user.send("GET", "login").status_code)
    assert statuses == [200] * 19 + [401]


def test_the_migrations_give_the_tables_and_a_folder_has_one_server(clinic, online_model):
    with clinic.own.database.transaction() as session:
        assert (
            compare_metadata(MigrationContext.configure(session.connection()), Row.metadata) == []
        )
    with (
        pytest.raises(InputError, match="another server"),
        open_clinic(online_model, clinic.own.folder),
    ):
        pass


def test_every_route_as_every_role_as_another_clinician_and_as_nobody(clinic):
    described = clinic.admin.client.get("/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path[5:]}" for path, own in described.items() for method in own}
    assert routes == {*ROUTES, "POST login", "POST activation"}
    scan, patient = with_account(clinic, clinic.doctor, "own")
    clinic.doctor("PUT", f"scans/{scan['id']}/release", {"released": True})
    clinic.add("spare")
    spare = next(a["id"] for a in clinic.admin("GET", "accounts") if a["username"] == "spare")
    users = {
        "nobody": User(TestClient(clinic.app)),
        "stranger": with_account(clinic, clinic.doctor, "stranger")[1],
        "patient": patient,
        **{name: getattr(clinic, name) for name in ("other", "admin", "doctor")},
    }
    assert clinic.other("GET", "patients") == []
    for route, (allowed, body) in ROUTES.items():
        method, path = route.split()
        path = path.format(
            account_id=spare, patient_id=scan["patient_id"], scan_id=scan["id"], view="left-cortex"
        )
        for name, user in users.items():
            status = user.send(method, path, body, params={"filename": "a.csv"}).status_code
            expected = (
                (200, 201, 202, 204)
                if name in allowed.split()
                else (401,)
                if name == "nobody"
                else (401, 403, 404)
            )
            assert status in expected, (route, name)
