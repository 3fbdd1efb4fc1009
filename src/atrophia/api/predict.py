"""`atrophia.predict`."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from atrophia.api.arguments import as_study, listed
from atrophia.errors import InputError
from atrophia.io.study import PathLike, Study
from atrophia.models.file import load_model
from atrophia.processing.output import claim
from atrophia.processing.parallel import Progress, Workers
from atrophia.report.person import write_pages
from atrophia.workflows.predict import Predictions, predict_study


def predict(
    model: PathLike,
    study: Study | PathLike,
    out: PathLike,
    *,
    prevalence: str | float | Sequence[float] | None = None,
    controls: Study | PathLike | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Predictions:
    """Apply a model file to every scan or row that it can speak about.

    Parameters
    ----------
    model : path
        A file that `train` wrote.
    study : Study or path
        If its label table has the model's target, the model is also validated on it.
    out : path
        The folder for predictions.tsv, report.html, a page a person, what `process` writes and, for
        a validation, results.json.
    prevalence : float or sequence of float, optional
        How common each class but the first is among these people. By default all are equal.
    controls : Study or path, optional
        Five or more healthy people, measured as the study is, on whom the model is recentred. They
        are never scored. Their ages and sexes may be in the study's label table.
    jobs, scheduler, progress
        As for `process`.

    Returns
    -------
    Predictions
        Its `table` has a row for everyone. Whoever the gate stopped has a reason there, and in
        `failed`, in place of a probability.
    """
    loaded, study = load_model(Path(model)), as_study(study)
    workers, shares = Workers(jobs, progress, scheduler), _shares(prevalence)
    healthy = None if controls is None else _with_labels(as_study(controls), study)
    read = replace(study, files=(*study.files, *healthy.files)) if healthy else study
    with claim(Path(out), read, "predict"):
        beside = Path(model).parent
        predictions = predict_study(loaded, beside, study, Path(out), workers, shares, healthy)
        write_pages(predictions, Path(out))
    predictions.people.processed.log_notes()
    return predictions


def _with_labels(controls: Study, study: Study) -> Study:
    """The controls take the study's label table if they have none, or if it lists them all."""
    if study.labels is None:
        return controls
    rows = study.label_rows
    # A table that is its own label table may number its rows as the study does.
    apart = str(study.labels) != str(study.path) and controls.labels in (None, controls.path)
    shared = controls.labels is None or (apart and all(rows.find(controls.names, True)))
    return replace(controls, labels=study.labels) if shared else controls


def _shares(prevalence: str | float | Sequence[float] | None) -> list[float]:
    try:
        given = listed(prevalence) if isinstance(prevalence, str | None) else np.ravel(prevalence)
        return [float(share) for share in given]
    except ValueError as error:
        raise InputError(f'--prevalence is "{prevalence}". Give a share, such as 0.2.') from error
