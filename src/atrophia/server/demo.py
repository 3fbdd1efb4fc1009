"""A clinician with simulated patients, for trying the app."""

from datetime import date, timedelta

import numpy as np
from sqlalchemy import select

from atrophia.errors import InputError
from atrophia.io.images import write_volume
from atrophia.server import accounts, uploads
from atrophia.server.clinic import Clinic
from atrophia.server.judging import TRUE_LABELS
from atrophia.server.tables import Patient, Role, Scan
from atrophia.workflows.simulate import simulate_brain

CLINICIAN = "clinician"
#: Sex, age, and the local log volume lost at each yearly visit.
_PATIENTS = (("M", 68, (0.0, 0.02)), ("F", 81, (0.36,)), ("F", 74, (0.06, 0.19, 0.32)))


def add_simulated_patients(clinic: Clinic) -> str | None:
    """Only to a folder that has none. Gives the clinician's secret, until they have a password."""
    if not clinic.model.training["simulated"]:
        raise InputError("--demo needs a model of simulated people. `atrophia demo` trains one.")
    with clinic.database.transaction() as session:
        secret = accounts.first_secret(session, CLINICIAN, Role.CLINICIAN)
        owner, today = accounts.find_account(session, CLINICIAN), date.today()
        if not owner or session.scalar(select(Patient).limit(1)):
            return secret
        for number, (sex, age, losses) in enumerate(_PATIENTS, start=1):
            patient = Patient(
                name=f"Simulated patient {number}",
                sex=sex,
                birth_year=today.year - age,
                clinician_id=owner.id,
            )
            session.add(patient)
            for ago, loss in zip(range(len(losses))[::-1], losses, strict=True):
                random = np.random.default_rng(1000 + number)  # none of the training people's seeds
                image, labels = simulate_brain(random, loss, 0.012 * (age - ago - 60), 0.91, 1.5)
                with uploads.new_upload(clinic.uploads, ".nii.gz") as file:
                    write_volume(file, image)
                    write_volume(file.parent / TRUE_LABELS / f"{uploads.STEM}_dseg.nii.gz", labels)
                visit = today - timedelta(days=365 * ago + 7)
                patient.scans.append(Scan(visit=visit, folder=file.parent.name))
    return secret
