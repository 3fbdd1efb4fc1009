"""Model versions: learning a diagnosis, calibrating to controls, and forgetting a person."""

from collections.abc import Sequence

from sqlalchemy import Select, case, func, select
from sqlalchemy import update as update_rows
from sqlalchemy.orm import Session

from atrophia.io.arrays import Arrays, pack_arrays, read_arrays
from atrophia.norms.curves import FEWEST_CONTROLS
from atrophia.server.folder import Clinic
from atrophia.server.predictors.base import Predictor
from atrophia.server.refusal import Refusal
from atrophia.server.tables import Calibration, Patient, Scan, Stage, Task, Version, now

#: The versions whose statistics are kept, besides the first. Each takes a few megabytes.
KEPT_VERSIONS = 50
LEARNED = select(Scan.id).where(Scan.learned_as > "")


def latest(session: Session) -> Version:
    return session.scalars(select(Version).order_by(Version.id.desc()).limit(1)).one()


def predictor_of(clinic: Clinic, version: Version) -> Predictor:
    if not (version.patients or version.controls):
        return clinic.base
    if version.statistics is None:
        raise Refusal(410, f"Version {version.id} has been deleted. Choose a newer one.")
    return clinic.base.restored(read_arrays(version.statistics))


def without(session: Session, clinic: Clinic, patient: Patient) -> Predictor:
    """The newest version, less this patient: nobody is assessed by a model that knows them."""
    version = latest(session)
    controls = sorted(set(version.control_scans) - {scan.id for scan in patient.scans})
    if FEWEST_CONTROLS <= len(controls) < len(version.control_scans):
        return _built(session, clinic, controls, LEARNED.where(Scan.patient_id != patient.id))
    return _changed(predictor_of(clinic, version), _held(patient), -1)


def confirm(session: Session, clinic: Clinic, scan: Scan, diagnosis: str | None) -> None:
    """Give a visit its diagnosis or, with None, withdraw it."""
    if scan.diagnosis == diagnosis:
        return
    if diagnosis and scan.digest and _has_twin(session, scan):
        raise Refusal(
            409,
            "The same scan is confirmed for another patient, and counts once. Check whose it is, "
            "and delete the other copy.",
        )
    cause = "withdrawal" if not diagnosis else "correction" if scan.diagnosis else "confirmation"
    scan.diagnosis, scan.confirmed_at = diagnosis, now() if diagnosis else None
    update(session, clinic, scan.patient, cause)


def update(session: Session, clinic: Clinic, patient: Patient, cause: str) -> None:
    """Make the model hold this patient's latest confirmed visit that it may learn from, alone."""
    version, held, due = latest(session), _held(patient), _due(session, clinic, patient)
    is_same = held == due and all(scan.learned_as == scan.diagnosis for scan in due)
    unfit = {scan.id for scan in patient.scans if not _is_control(clinic, scan)}
    if not unfit.isdisjoint(version.control_scans):
        _mark(session, patient, due)
        rebuild(session, clinic, cause, sorted(set(version.control_scans) - unfit))
    elif not is_same:
        predictor = _changed(predictor_of(clinic, version), held, -1)
        _mark(session, patient, due)
        _add_version(session, clinic, _changed(predictor, due, 1), cause, version.control_scans)


def set_aside(session: Session, clinic: Clinic, scans: Sequence[Scan]) -> None:
    """Take a patient's visits out of the model, as what it learned of them no longer holds."""
    patient, version = scans[0].patient, latest(session)
    for scan in scans:
        scan.digest = None
    update(session, clinic, patient, "correction")
    for scan in scans:
        scan.vector = None
    if version.control_scans:
        update(session, clinic, patient, "correction")


def forget(
    session: Session, clinic: Clinic, first_version: int | None, patient: Patient | None = None
) -> None:
    """Once a patient's rows are deleted, or one of `patient`'s, leave no statistics that held them.

    Two versions' means reveal the person between them. The new version is built from the served
    file and everyone else's vectors, so not even their rounding errors remain.
    """
    clinic.vectors.cache_clear()
    if first_version is None:
        return
    session.execute(update_rows(Version).where(Version.id >= first_version).values(statistics=None))
    if patient:
        _mark(session, patient, _due(session, clinic, patient))
    remaining = select(Scan.id).where(Scan.id.in_(latest(session).control_scans))
    rebuild(session, clinic, "erasure", list(session.scalars(remaining)))


def confirmed_controls(session: Session, clinic: Clinic) -> list[int]:
    """The latest confirmed visit of each patient who was healthy at it, and whom it can use."""
    is_usable = (Scan.kept != "") & func.length(Scan.vector).is_not(None)
    confirmed = select(Scan.patient_id, Scan.id, Scan.diagnosis, is_usable.label("is_usable"))
    found = session.execute(confirmed.where(Scan.diagnosis > "").order_by(Scan.visit, Scan.id))
    last = {row.patient_id: row for row in found}.values()
    return [row.id for row in last if row.is_usable and row.diagnosis == clinic.about.classes[0]]


def rebuild(session: Session, clinic: Clinic, cause: str, control_scans: list[int]) -> Version:
    """A version from the served file, the controls and everyone who is learned."""
    control_scans = control_scans if len(control_scans) >= FEWEST_CONTROLS else []
    version = _add_version(
        session, clinic, _built(session, clinic, control_scans, LEARNED), cause, control_scans
    )
    patients = select(Scan.patient_id).where(Scan.id.in_(control_scans))
    newly = Patient.id.in_(patients) & Patient.first_version.is_(None)
    session.execute(update_rows(Patient).where(newly).values(first_version=version.id))
    return version


def measure_again(session: Session) -> None:
    """For another model or program. The worker learns the kept visits anew, and results stay."""
    task = case(((Scan.kept != "") & (Scan.stage == Stage.DONE), Task.FEATURES.value))
    session.execute(update_rows(Scan).values(learned_as=None, digest=None, vector=None, task=task))


def vectors(session: Session, clinic: Clinic, scans: Select) -> list[Arrays]:
    """Of the scans whose numbers are selected. Unpacking thousands takes seconds, so it is kept."""
    stored = select(Scan.vector).where(Scan.id.in_(scans), Scan.vector.is_not(None))
    return [clinic.vectors(vector) for vector in session.scalars(stored.order_by(Scan.id))]


def of_one_model(session: Session, scans: Sequence[Scan]) -> list[Scan]:
    """Those whose severity is on the scale of the last one's."""
    graded = [scan for scan in scans if scan.severity is not None]
    models = [session.get_one(Version, scan.version).model for scan in graded]
    return [scan for scan, model in zip(graded, models, strict=True) if model == models[-1]]


def _held(patient: Patient) -> list[Scan]:
    return [scan for scan in patient.scans if scan.learned_as]


def _due(session: Session, clinic: Clinic, patient: Patient) -> list[Scan]:
    fit = [s for s in patient.visits if s.digest and s.diagnosis in clinic.about.classes]
    return [scan for scan in fit if not _has_twin(session, scan)][-1:]


def _has_twin(session: Session, scan: Scan) -> bool:
    twins = select(Scan.learned_as).filter_by(digest=scan.digest)
    return any(session.scalars(twins.where(Scan.patient_id != scan.patient_id)))


def _is_control(clinic: Clinic, scan: Scan) -> bool:
    return scan.diagnosis == clinic.about.classes[0] and scan.vector is not None


def _mark(session: Session, patient: Patient, due: list[Scan]) -> None:
    for scan in patient.scans:
        scan.learned_as = scan.diagnosis if scan in due else None
    if due and not patient.first_version:
        patient.first_version = latest(session).id + 1


def _changed(predictor: Predictor, scans: list[Scan], sign: int) -> Predictor:
    stored = [read_arrays(scan.vector or b"") for scan in scans]
    return predictor.updated(stored, [scan.learned_as or "" for scan in scans], sign)


def _built(session: Session, clinic: Clinic, control_scans: list[int], scans: Select) -> Predictor:
    predictor = clinic.base
    if control_scans:
        controls = select(Scan.id).where(Scan.id.in_(control_scans))
        predictor = predictor.calibrated(vectors(session, clinic, controls))
    elif statistics := session.scalar(select(Calibration.statistics)):
        predictor = predictor.restored(read_arrays(statistics))
    diagnoses = select(Scan.learned_as).where(Scan.id.in_(scans)).order_by(Scan.id)
    classes = list(map(str, session.scalars(diagnoses)))
    return predictor.updated(vectors(session, clinic, scans), classes, 1)


def _add_version(
    session: Session, clinic: Clinic, predictor: Predictor, cause: str, control_scans: list[int]
) -> Version:
    version = Version(
        cause=cause,
        patients=session.scalar(select(func.count()).select_from(LEARNED.subquery())),
        model=clinic.digest,
        controls=predictor.controls,
        control_scans=control_scans,
        statistics=pack_arrays(predictor.to_arrays()),
    )
    session.add(version)
    session.flush()
    oldest = update_rows(Version).filter_by(id=version.id - KEPT_VERSIONS, model=clinic.digest)
    session.execute(oldest.values(statistics=None))
    return version
