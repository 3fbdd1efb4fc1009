"""A clinician's patients."""

import shutil
from datetime import date

from fastapi import APIRouter, Request
from sqlalchemy import select
from sqlalchemy.orm import selectinload

from atrophia.server import accounts, learning
from atrophia.server.access import Access, acting
from atrophia.server.refusal import Refusal
from atrophia.server.routes.scans import summary
from atrophia.server.schemas import Number, PatientForm, PatientView, Secret, Username
from atrophia.server.tables import Patient, Role

router = APIRouter(prefix="/patients", tags=["patients"])


@router.get("")
def list_patients(request: Request) -> list[PatientView]:
    """A clinician's own; for a patient, themselves."""
    with acting(request, Role.CLINICIAN, Role.PATIENT) as access:
        owner = Patient.account_id if access.is_patient else Patient.clinician_id
        own = select(Patient).where(owner == access.account.id).order_by(Patient.id.desc())
        access.record("viewed the list of patients")
        found = access.session.scalars(
            own.options(selectinload(Patient.scans), selectinload(Patient.account))
        )
        return [_viewed(access, patient) for patient in found]


@router.post("", status_code=201)
def add_patient(request: Request, form: PatientForm) -> PatientView:
    with acting(request, Role.CLINICIAN) as access:
        patient = Patient(clinician_id=access.account.id, **_checked(form))
        access.session.add(patient)
        access.session.flush()
        access.record("added a patient", patient)
        return _viewed(access, patient)


@router.get("/{patient_id}")
def read_patient(request: Request, patient_id: Number) -> PatientView:
    with acting(request, Role.CLINICIAN, Role.PATIENT) as access:
        patient = access.patient(patient_id)
        access.record("viewed a patient", patient)
        return _viewed(access, patient)


@router.put("/{patient_id}")
def edit_patient(request: Request, patient_id: Number, form: PatientForm) -> PatientView:
    """Sex and year of birth can change only while no result rests on them."""
    with acting(request, Role.CLINICIAN) as access:
        patient = access.patient(patient_id)
        changed = (form.sex, form.birth_year) != (patient.sex, patient.birth_year)
        if changed and any(not scan.error for scan in patient.scans):
            raise Refusal(
                409,
                "Their results rest on their sex and age. Delete their scans first.",
            )
        for name, value in _checked(form).items():
            setattr(patient, name, value)
        access.record("edited a patient", patient)
        return _viewed(access, patient)


@router.delete("/{patient_id}", status_code=204)
def erase_patient(request: Request, patient_id: Number) -> None:
    """Delete their record, account, results and vectors, and every model version that held them."""
    with acting(request, Role.CLINICIAN) as access:
        patient = access.patient(patient_id)
        folders = [access.clinic.uploads / scan.folder for scan in patient.scans]
        access.record("erased a patient", patient)
        access.session.delete(patient)
        learning.forget(access.session, access.clinic.model, patient.first_version)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


@router.post("/{patient_id}/account")
def give_access(request: Request, patient_id: Number, form: Username) -> Secret:
    """An account with which the patient sees their released results. It replaces any other."""
    with acting(request, Role.CLINICIAN) as access:
        patient = access.patient(patient_id)
        if earlier := patient.account:
            if not earlier.active:
                raise Refusal(409, "An administrator has disabled their account.")
            patient.account = None
            access.session.delete(earlier)
            access.session.flush()
        account, secret = accounts.add_account(access.session, form.username, Role.PATIENT)
        patient.account = account
        access.record(f"gave access by account {account.id}", patient)
        return Secret(username=account.username, secret=secret)


def _checked(form: PatientForm) -> dict[str, object]:
    if form.birth_year > date.today().year:
        raise Refusal(422, "The year of birth is in the future.")
    return form.model_dump()


def _viewed(access: Access, patient: Patient) -> PatientView:
    return PatientView(
        **PatientForm.model_validate(patient).model_dump(),
        id=patient.id,
        age=date.today().year - patient.birth_year,
        username=patient.account.username if patient.account else None,
        scans=[summary(access, scan) for scan in access.scans(patient)],
    )
