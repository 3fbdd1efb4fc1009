"""Model versions: learning from a confirmed diagnosis, correcting it, and forgetting a person."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from sqlalchemy import func, select, update
from sqlalchemy.orm import Session

from atrophia.imaging.threads import one_blas_thread
from atrophia.io.arrays import pack_arrays, read_arrays, under
from atrophia.methods.classifier import Classifier
from atrophia.methods.declaration import Sample
from atrophia.models.file import Model
from atrophia.server.refusal import Refusal
from atrophia.server.tables import Patient, Scan, Version, now

#: The versions whose statistics are kept, besides the first. Each takes a few megabytes.
KEPT_VERSIONS = 50
_LEARNED = (Scan.diagnosis.is_not(None), Scan.digest.is_not(None))


def latest(session: Session) -> Version:
    return session.scalars(select(Version).order_by(Version.id.desc()).limit(1)).one()


def classifier_of(model: Model, version: Version) -> Classifier:
    if version.id == 1:
        return model.classifier
    if version.statistics is None:
        raise Refusal(410, f"The statistics of version {version.id} have been deleted.")
    return replace(model.classifier, state=read_arrays(version.statistics))


def without(model: Model, version: Version, patient: Patient) -> Classifier:
    """Nobody is judged by a model that has learned their diagnosis."""
    return _changed(model, classifier_of(model, version), _learned(patient), -1)


def confirm(
    session: Session, model: Model, patient: Patient, scan: Scan | None, diagnosis: str | None
) -> None:
    """Make this the patient's one confirmed scan or, with None, withdraw theirs."""
    earlier, was_learned = patient.confirmed, _learned(patient)
    if earlier is scan and (scan is None or scan.diagnosis == diagnosis):
        return
    if scan and scan.digest:
        twins = select(Scan).where(
            *_LEARNED, Scan.digest == scan.digest, Scan.patient_id != patient.id
        )
        if session.scalar(twins.limit(1)):
            raise Refusal(409, "The same scan is confirmed for another patient, and counts once.")
    classifier = without(model, latest(session), patient)
    if earlier:
        earlier.diagnosis = earlier.confirmed_at = None
    if scan:
        scan.diagnosis, scan.confirmed_at = diagnosis, now()
    if was_learned or _learned(patient):
        cause = "withdrawal" if not scan else "correction" if earlier else "confirmation"
        version = _add_version(session, _changed(model, classifier, _learned(patient), 1), cause)
        patient.first_version = patient.first_version or version.id


def forget(session: Session, model: Model, first_version: int | None) -> None:
    """Once someone's rows are deleted, leave no statistics that held them.

    Two versions' means reveal the person between them. The new version is built from the served
    file and everyone else's vectors, so not even their rounding errors remain.
    """
    if first_version is not None:
        session.execute(update(Version).where(Version.id >= first_version).values(statistics=None))
        scans = session.scalars(select(Scan).where(*_LEARNED).order_by(Scan.id)).all()
        _add_version(session, _changed(model, model.classifier, scans, 1), "erasure")


def _learned(patient: Patient) -> list[Scan]:
    return [scan for scan in filter(None, [patient.confirmed]) if scan.digest]


@one_blas_thread
def _changed(model: Model, classifier: Classifier, scans: Sequence[Scan], sign: int) -> Classifier:
    if not scans:
        return classifier
    vectors = [read_arrays(scan.vector or b"") for scan in scans]
    stacked = {name: np.concatenate([vector[name] for vector in vectors]) for name in vectors[0]}
    labels = np.array([model.classes.index(scan.diagnosis) for scan in scans])
    covariates = dict(zip(model.covariates, under(stacked, "covariates").values(), strict=True))
    return classifier.updated(Sample(under(stacked, "features"), labels), covariates, sign)


def _add_version(session: Session, classifier: Classifier, cause: str) -> Version:
    patients = session.scalar(select(func.count(Scan.id)).where(*_LEARNED))
    version = Version(cause=cause, patients=patients, statistics=pack_arrays(classifier.state))
    session.add(version)
    session.flush()
    session.execute(
        update(Version).filter_by(id=version.id - KEPT_VERSIONS).values(statistics=None)
    )
    return version
