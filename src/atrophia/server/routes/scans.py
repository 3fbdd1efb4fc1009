"""Uploads, their results, and what a clinician says of them."""

import shutil
from datetime import date, timedelta
from pathlib import Path
from typing import Annotated, Any

import pandas as pd
from fastapi import APIRouter, Query, Request
from fastapi.concurrency import run_in_threadpool
from pydantic import TypeAdapter, ValidationError

from atrophia.io.arrays import read_arrays
from atrophia.io.tables import class_key, write_table
from atrophia.report.views import VIEWS, person_scene
from atrophia.server import learning, uploads
from atrophia.server.access import Access, acting
from atrophia.server.refusal import Refusal
from atrophia.server.schemas import (
    Confirmed,
    Diagnosis,
    Measures,
    Number,
    Release,
    ScanSummary,
    ScanView,
    Text,
)
from atrophia.server.tables import Role, Scan, Stage
from atrophia.server.wording import in_words

router = APIRouter(tags=["scans"])
_BYTES = {
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}}
}


@router.post("/patients/{patient_id}/scans", status_code=202, openapi_extra={"requestBody": _BYTES})
async def upload_file(
    request: Request,
    patient_id: Number,
    filename: Annotated[str, Query(description="Only its ending is used.")],
    visit: date | None = None,
    details: Annotated[str, Query(description="A JSON object of what the model `asks`.")] = "{}",
) -> ScanSummary:
    """The body is the file: a NIfTI or MGZ scan, a zipped DICOM series, or a table of one row."""
    folder = await run_in_threadpool(_admitted, request, patient_id, visit)
    try:
        given = TypeAdapter(dict[Text, Text | float]).validate_json(details)
    except ValidationError as error:
        raise Refusal(422, "details must be a JSON object of texts and numbers.") from error
    with uploads.new_upload(folder, filename) as file:
        await uploads.receive(request.stream(), int(request.headers.get("content-length", 0)), file)
        return await run_in_threadpool(_queued, request, patient_id, visit, file, given)


@router.post("/patients/{patient_id}/rows", status_code=202)
def upload_measures(request: Request, patient_id: Number, form: Measures) -> ScanSummary:
    with uploads.new_upload(_admitted(request, patient_id, form.visit), ".tsv") as file:
        write_table(file, pd.DataFrame([form.measures]))
        return _queued(request, patient_id, form.visit, file, {})


@router.get("/scans/{scan_id}")
def read_scan(request: Request, scan_id: Number) -> ScanView:
    """Ask until its `stage` is done or failed."""
    with acting(request, Role.CLINICIAN, Role.PATIENT) as access:
        scan, result = access.scan(scan_id), None
        if scan.result and scan.version:
            access.record("viewed a result", scan)
            result = in_words(scan.result, scan.version, scan.digest is not None)
        return ScanView(**summary(access, scan).model_dump(), result=result)


@router.get("/scans/{scan_id}/surfaces/{view}")
def read_surface(request: Request, scan_id: Number, view: str) -> dict[str, Any]:
    """A Plotly figure of left-cortex, right-cortex, left-hippocampus or right-hippocampus."""
    with acting(request, Role.CLINICIAN, Role.PATIENT) as access:
        scan = _done(access, scan_id)
        if view not in VIEWS:
            raise Refusal(404, f"The views are {', '.join(VIEWS)}.")
        access.record(f"viewed the {view.replace('-', ' ')}", scan)
        surfaces = scan.surfaces or b""
    return person_scene(read_arrays(surfaces), view, access.clinic.references)


@router.put("/scans/{scan_id}/release", status_code=204)
def release(request: Request, scan_id: Number, form: Release) -> None:
    with acting(request, Role.CLINICIAN) as access:
        scan = _done(access, scan_id)
        scan.released = form.released
        access.record("released a result" if form.released else "withheld a result", scan)


@router.put("/scans/{scan_id}/confirmation")
def confirm(request: Request, scan_id: Number, form: Diagnosis) -> Confirmed:
    """It replaces the patient's earlier confirmation. Sending it again changes nothing."""
    with acting(request, Role.CLINICIAN) as access:
        scan, model = _done(access, scan_id), access.clinic.model
        diagnosis = {class_key(name): name for name in model.classes}.get(class_key(form.diagnosis))
        if diagnosis is None:
            raise Refusal(422, f"The diagnosis must be {' or '.join(model.classes)}.")
        learning.confirm(access.session, model, scan.patient, scan, diagnosis)
        access.record("confirmed a diagnosis", scan)
        return Confirmed(version=learning.latest(access.session).id)


@router.delete("/scans/{scan_id}/confirmation")
def withdraw_confirmation(request: Request, scan_id: Number) -> Confirmed:
    with acting(request, Role.CLINICIAN) as access:
        scan = _done(access, scan_id)
        if scan.diagnosis is not None:
            learning.confirm(access.session, access.clinic.model, scan.patient, None, None)
            access.record("withdrew a confirmation", scan)
        return Confirmed(version=learning.latest(access.session).id)


@router.delete("/scans/{scan_id}", status_code=204)
def erase_scan(request: Request, scan_id: Number) -> None:
    """As for a patient, the model versions that may have held it go too."""
    with acting(request, Role.CLINICIAN) as access:
        scan = access.scan(scan_id)
        first_version = scan.patient.first_version if scan.digest else None
        access.record("erased a scan", scan)
        access.session.delete(scan)
        learning.forget(access.session, access.clinic.model, first_version)
    shutil.rmtree(access.clinic.uploads / scan.folder, ignore_errors=True)


def summary(access: Access, scan: Scan) -> ScanSummary:
    result = scan.result or {}
    derived = {name: result.get(name) for name in ("verdict", "severity")}
    derived["diagnosis"] = None if access.is_patient else scan.diagnosis
    own = {name: getattr(scan, name) for name in ScanSummary.model_fields if name not in derived}
    return ScanSummary.model_validate(own | derived)


def _done(access: Access, number: int) -> Scan:
    scan = access.scan(number)
    if scan.stage != Stage.DONE:
        raise Refusal(409, "This scan has no result.")
    return scan


def _admitted(request: Request, patient_id: int, visit: date | None) -> Path:
    """Before a byte of the file is read."""
    with acting(request, Role.CLINICIAN) as access:
        born = date(access.patient(patient_id).birth_year, 1, 1)
        if visit and not born <= visit <= date.today() + timedelta(days=1):
            raise Refusal(422, "The visit must lie between their birth and today.")
        return access.clinic.uploads


def _queued(
    request: Request, patient_id: int, visit: date | None, file: Path, details: dict[str, Any]
) -> ScanSummary:
    uploads.accept(file)
    with acting(request, Role.CLINICIAN) as access:
        if unknown := set(details) - set(access.clinic.asks):
            raise Refusal(422, f"The model does not ask for {', '.join(sorted(unknown))}.")
        texts = {name: str(value) for name, value in details.items()}
        patient = access.patient(patient_id)
        scan = Scan(
            patient=patient, visit=visit or date.today(), folder=file.parent.name, details=texts
        )
        access.session.add(scan)
        access.session.flush()
        access.record("uploaded a scan", scan)
        answer = summary(access, scan)
    access.clinic.work.set()
    return answer
