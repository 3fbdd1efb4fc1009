import io
import zipfile

import nibabel as nib
import numpy as np
import pytest
from dicom_series import PATIENT_NAME, write_series
from simulations import region_table

import atrophia
from atrophia.io.arrays import read_arrays
from atrophia.server import uploads
from atrophia.server.tables import Scan, Version

NEW = region_table(6, effect=2, seed=3)


def stored(clinic):
    return b"".join(file.read_bytes() for file in clinic.own.folder.rglob("*") if file.is_file())


def upload(clinic, name, content, **options):
    path = f"patients/{clinic.doctor.add_patient()}/scans"
    return clinic.doctor.send("POST", path, content=content, params={"filename": name}, **options)


def zipped(members):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def test_a_result_is_the_commands(clinic, online_model, tmp_path):
    NEW[:1].to_csv(tmp_path / "row.csv", sep=";", decimal=",", index=False)
    scan = clinic.doctor.finished(
        upload(clinic, "row.CSV", (tmp_path / "row.csv").read_bytes()).json()["id"]
    )
    expected = atrophia.predict(online_model, tmp_path / "row.csv", tmp_path / "out").table.iloc[0]
    assert (scan["verdict"], scan["version"]) == (expected.verdict, 1)
    assert scan["result"]["groups"][1]["probability"] == pytest.approx(expected.p_AD)
    assert not scan["result"]["calibration_predates_updates"]


def test_a_person_counts_once_and_can_be_corrected_and_erased(clinic, is_batch_model):
    doctor, admin = clinic.doctor, clinic.admin
    first, second, third = (doctor.finished(doctor.add_row(NEW.iloc[n])) for n in range(3))
    assert [
        doctor.confirm(scan["id"], d) for scan, d in ((first, "CN"), (second, "CN"), (second, "cn"))
    ] == [2, 3, 3]
    assert doctor.confirm(second["id"], "AD") == 4
    assert is_batch_model(admin, NEW[:2])

    # A later scan is judged without its own patient, and takes the earlier one's place.
    again = doctor.finished(doctor.add_row(NEW.iloc[3], second["patient_id"]))
    assert (again["version"], again["result"]["calibration_predates_updates"]) == (4, True)
    doctor.confirm(again["id"], "AD")
    doctor.confirm(third["id"], "CN")
    assert is_batch_model(admin, NEW.iloc[[0, 2, 3]])
    assert doctor("GET", f"scans/{second['id']}") == second
    twin = doctor.finished(doctor.add_row(NEW.iloc[0]))
    assert (
        doctor.send("PUT", f"scans/{twin['id']}/confirmation", {"diagnosis": "CN"}).status_code
        == 409
    )
    model = doctor("GET", "model")
    called = [scan["result"]["predicted"] for scan in (first, again, third)]
    assert (model["accuracy"]["confirmed"], model["accuracy"]["right"]) == (
        3,
        np.sum(np.array(called) == ["CN", "AD", "CN"]),
    )

    with clinic.own.database.transaction() as session:
        vector = read_arrays(session.get(Scan, again["id"]).vector)["features/thickness"]
        means = read_arrays(session.get(Version, 5).statistics)["means"]
    traces = [vector.tobytes()[:40], means[1].tobytes()[:40], b"p3-001"]
    assert all(trace in stored(clinic) for trace in traces)
    doctor("DELETE", f"patients/{second['patient_id']}")
    assert not any(trace in stored(clinic) for trace in traces)
    assert is_batch_model(admin, NEW.iloc[[0, 2]])
    assert [admin.send("GET", f"model/file?version={n}").status_code for n in range(1, 8)] == [
        200,
        200,
        410,
        410,
        410,
        410,
        200,
    ]
    doctor("DELETE", f"scans/{third['id']}/confirmation")
    doctor("DELETE", f"scans/{first['id']}")
    assert is_batch_model(admin, NEW[:0])


def test_uploads_past_a_limit_are_refused_and_leave_nothing(clinic, monkeypatch):
    monkeypatch.setattr(uploads, "MOST_UNPACKED_BYTES", 2**20)
    header = nib.Nifti1Header()
    header.set_data_shape((9000, 9000, 9000))
    before = set(clinic.own.uploads.iterdir())
    for status, name, content, headers in (
        (413, "a.nii", b"", {"content-length": str(2**40)}),
        (413, "a.csv", iter([b"1" * 2**20] * 2), {}),
        (413, "a.zip", zipped({"a": bytes(2**21)}), {}),
        (422, "a.nii", header.binaryblock + bytes(4), {}),
        (422, "a.zip", b"not one", {}),
        (415, "a.exe", b"", {}),
    ):
        response = upload(clinic, name, content, headers=headers)
        assert (response.status_code, "/" in response.json()["detail"]) == (status, False)
    assert set(clinic.own.uploads.iterdir()) <= before
    assert clinic.doctor.send("POST", "patients", {"name": "x" * 2**21}).status_code == 413


def test_a_failed_upload_says_why_and_no_dicom_header_is_kept(clinic, tmp_path):
    series = write_series(nib.Nifti1Image(np.ones((50, 50, 50)), np.eye(4)), tmp_path / "series")
    for name, content, cause in (
        (
            "a.zip",
            zipped({f"../{f.name}": f.read_bytes() for f in series.iterdir()}),
            "covers only 50 mm",
        ),
        ("a.zip", zipped({"a.txt": "text"}), "no DICOM files"),
        ("a.csv", NEW.to_csv(index=False), "has 6 rows"),
        ("a.csv", NEW[:1].iloc[:, :-1].to_csv(index=False), "lacks 1 of the model's columns"),
    ):
        scan = clinic.doctor.finished(upload(clinic, name, content).json()["id"])
        assert (scan["stage"], cause in scan["error"], "/" in scan["error"]) == (
            "failed",
            True,
            False,
        ), scan["error"]
    clinic.doctor.finished(clinic.doctor.add_row(NEW.iloc[5]))
    assert not list(clinic.own.uploads.glob("*/*.zip"))
    assert PATIENT_NAME.encode() not in stored(clinic)
