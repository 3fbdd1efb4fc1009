"""The served model: its versions, how right it has been, and its file."""

from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import func, select

from atrophia.io.scans import Kind
from atrophia.methods.registry import METHODS
from atrophia.models.file import save_model
from atrophia.server import learning, uploads
from atrophia.server.access import Access, acting
from atrophia.server.refusal import Refusal
from atrophia.server.schemas import Accuracy, ModelView, VersionView
from atrophia.server.tables import Role, Scan, Version
from atrophia.workflows.predict import UNCERTAIN

router = APIRouter(prefix="/model", tags=["model"])
_LISTED_VERSIONS = 100


@router.get("")
def read_model(request: Request) -> ModelView:
    with acting(request, Role.CLINICIAN, Role.ADMINISTRATOR) as access:
        model = access.clinic.model
        access.record("viewed the model")
        kept = (Version.id == 1) | func.length(Version.statistics).is_not(None)
        columns = (
            Version.id,
            Version.created,
            Version.cause,
            Version.patients,
            kept.label("has_statistics"),
        )
        found = access.session.execute(
            select(*columns).order_by(Version.id.desc()).limit(_LISTED_VERSIONS)
        )
        versions = [VersionView.model_validate(row) for row in found]
        return ModelView(
            title=METHODS[model.family].title,
            target=model.target,
            classes=list(model.classes),
            trained_on=model.training["people"],
            simulated=model.training["simulated"],
            takes=Kind[model.training["kind"]],
            asks=access.clinic.asks,
            most_upload_bytes=uploads.MOST_BYTES,
            auc=model.figures["metrics"]["auc"],
            auc_design=model.figures["design"],
            learns=model.method.update is not None,
            calibration_predates_updates=len(versions) > 1,
            versions=versions,
            accuracy=_accuracy(access),
        )


@router.get("/file", response_class=Response)
def download_model(
    request: Request, version: Annotated[int | None, Query(ge=1, lt=2**63)] = None
) -> Response:
    """A file for `atrophia predict`. By default, of the newest version."""
    with acting(request, Role.ADMINISTRATOR) as access:
        chosen = (
            access.session.get(Version, version) if version else learning.latest(access.session)
        )
        if chosen is None:
            raise Refusal(404, "There is no such version.")
        model = access.clinic.model
        added = model.training.get("added", 0) + chosen.patients
        model = replace(
            model,
            classifier=learning.classifier_of(model, chosen),
            training={**model.training, "added": added},
        )
        access.record(f"downloaded model version {chosen.id}")
    with TemporaryDirectory(dir=access.clinic.uploads) as scratch:
        save_model(model, file := Path(scratch, "model"))
        headers = {"Content-Disposition": f'attachment; filename="version-{chosen.id}.atrophia"'}
        return Response(file.read_bytes(), headers=headers, media_type="application/octet-stream")


def _accuracy(access: Access) -> Accuracy:
    """Each prediction was made by a model that did not hold its patient."""
    classes = access.clinic.model.classes
    columns = (
        Scan.diagnosis,
        *(Scan.result[name].as_string() for name in ("predicted", "verdict")),
    )
    new = ~Scan.result["trained_on"].as_boolean()
    rows = access.session.execute(
        select(*columns).where(Scan.diagnosis.is_not(None), new).order_by(Scan.confirmed_at)
    ).all()
    true, predicted, verdicts = np.array(rows, str).reshape(-1, 3).T
    right = true == predicted
    return Accuracy(
        confirmed=len(right),
        right=int(right.sum()),
        uncertain=int((verdicts == UNCERTAIN).sum()),
        right_when_certain=int((verdicts == true).sum()),
        confusion=[[int(((true == a) & (predicted == b)).sum()) for b in classes] for a in classes],
        running=(right.cumsum() / np.arange(1, len(right) + 1)).round(3).tolist(),
    )
