"""The commands, as Python functions."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from atrophia.errors import InputError
from atrophia.evaluation.splits import Design
from atrophia.io.study import PathLike, Study, load_study
from atrophia.models.file import load_model
from atrophia.report.page import write_report
from atrophia.report.person import write_pages
from atrophia.workflows.analysis import prepare
from atrophia.workflows.cohort import Question
from atrophia.workflows.evaluate import cross_validate
from atrophia.workflows.output import claim, holds_evaluation
from atrophia.workflows.parallel import Progress, Workers
from atrophia.workflows.predict import Predictions, predict_study
from atrophia.workflows.process import Processing, process_study
from atrophia.workflows.records import Processed
from atrophia.workflows.results import Results
from atrophia.workflows.train import Trained, train_models

Names = str | Sequence[str] | None


def process(
    study: Study | PathLike,
    out: PathLike,
    *,
    pet_reference: str = "cerebellum",
    pet_dof: int = 6,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Processed:
    """Measure and check every scan. Writes the images, regions.tsv and quality.tsv to `out`."""
    study, workers = _as_study(study), Workers(jobs, progress, scheduler)
    how = Processing(pet_reference, pet_dof)
    with claim(Path(out), study):
        processed = process_study(study, Path(out), workers, how)
    processed.log_notes()
    return processed


def evaluate(
    study: Study | PathLike,
    out: PathLike | None = None,
    *,
    target: str,
    classes: Names = None,
    methods: Names = None,
    covariates: Names = None,
    features: Names = None,
    match: Names = None,
    within: int | None = None,
    atlases: int | PathLike = 10,
    folds: int = 10,
    repeats: int = 1,
    holdout: float | None = None,
    leave_site_out: bool = False,
    permutations: int = 0,
    seed: int = 0,
    save_models: bool = False,
    pet_reference: str = "cerebellum",
    pet_dof: int = 6,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Results:
    """Cross-validate the methods on the column `target` of the study's label table.

    Writes results.json, predictions.tsv and report.html to `out`, and with `save_models` what
    `train` writes. Without `out` nothing is kept, and every call processes the scans again.
    """
    study, workers = _as_study(study), Workers(jobs, progress, scheduler)
    question = _question(target, classes, methods, covariates, atlases, features, within, match)
    design = Design(folds, repeats, holdout, seed, leave_site_out, permutations)
    how = Processing(pet_reference, pet_dof)
    if out is None and (save_models or scheduler):
        raise InputError("save_models and scheduler need a folder to work in. Give `out`.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        stack.enter_context(claim(folder, study))
        analysis = prepare(study, question, design, folder, workers, how)
        results = cross_validate(analysis, design, folder, workers)
        if out is not None:
            write_report(results, folder)
        if save_models:
            train_models(analysis, seed, folder, results)
    return results


def train(
    study: Study | PathLike,
    out: PathLike,
    *,
    target: str,
    classes: Names = None,
    methods: Names = None,
    covariates: Names = None,
    features: Names = None,
    match: Names = None,
    within: int | None = None,
    atlases: int | PathLike = 10,
    seed: int = 0,
    pet_reference: str = "cerebellum",
    pet_dof: int = 6,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Trained:
    """Fit each method on everyone, and write it to `out` as METHOD.atrophia."""
    study, workers = _as_study(study), Workers(jobs, progress, scheduler)
    question = _question(target, classes, methods, covariates, atlases, features, within, match)
    seed, how = Design(seed=seed).seed, Processing(pet_reference, pet_dof)
    with claim(Path(out), study):
        analysis = prepare(study, question, None, Path(out), workers, how)
        return train_models(analysis, seed, Path(out))


def predict(
    model: PathLike,
    study: Study | PathLike,
    out: PathLike,
    *,
    prevalence: str | float | Sequence[float] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
    progress: Progress | None = None,
) -> Predictions:
    """Apply a model file to every scan or row.

    Writes predictions.tsv, report.html, a page a person and what `process` writes; and, where the
    study has the true classes, results.json.
    """
    loaded, study = load_model(Path(model)), _as_study(study)
    workers, shares = Workers(jobs, progress, scheduler), _shares(prevalence)
    if holds_evaluation(Path(out)):
        raise InputError(
            f"{out}: holds an evaluation, whose tables this would replace. Give another folder."
        )
    with claim(Path(out), study):
        predictions = predict_study(loaded, Path(model).parent, study, Path(out), workers, shares)
        write_pages(predictions, Path(out))
    predictions.people.processed.log_notes()
    return predictions


def _as_study(study: Study | PathLike) -> Study:
    return study if isinstance(study, Study) else load_study(study)


def _question(
    target: str,
    classes: Names,
    methods: Names,
    covariates: Names,
    atlases: int | PathLike,
    features: Names,
    within: int | None,
    match: Names,
) -> Question:
    text = str(atlases)
    source = int(text) if text.removeprefix("-").isdecimal() else Path(text)
    lists = (_listed(classes) or None, _listed(methods), _listed(covariates))
    return Question(target, *lists, source, _listed(features), within, _listed(match))


def _listed(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else map(str, names or ())
    return [part.strip() for part in parts if part.strip()]


def _shares(prevalence: str | float | Sequence[float] | None) -> list[float]:
    try:
        given = _listed(prevalence) if isinstance(prevalence, str | None) else np.ravel(prevalence)
        return [float(share) for share in given]
    except ValueError as error:
        raise InputError(f'--prevalence is "{prevalence}". Give a share, such as 0.2.') from error
