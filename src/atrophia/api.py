"""The commands, as Python functions."""

from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from atrophia.errors import InputError
from atrophia.evaluation.splits import Design
from atrophia.io.study import PathLike, Study, load_study
from atrophia.models.file import load_model
from atrophia.report.page import write_report
from atrophia.workflows.analysis import Question, prepare
from atrophia.workflows.evaluate import RESULTS, Results, cross_validate
from atrophia.workflows.output import claim
from atrophia.workflows.parallel import Progress, Workers
from atrophia.workflows.predict import Predictions, predict_study
from atrophia.workflows.process import process_study
from atrophia.workflows.records import Processed
from atrophia.workflows.train import Trained, train_models

Names = str | Sequence[str] | None


def process(
    study: Study | PathLike,
    out: PathLike,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Processed:
    """Measure and check every scan. Writes the images, regions.tsv and quality.tsv to `out`."""
    study, workers = _as_study(study), Workers(jobs, progress)
    with claim(Path(out), study.path):
        return process_study(study, Path(out), workers)


def evaluate(
    study: Study | PathLike,
    out: PathLike | None = None,
    *,
    target: str,
    classes: Names = None,
    methods: Names = None,
    covariates: Names = None,
    atlases: int | PathLike = 10,
    folds: int = 10,
    repeats: int = 1,
    holdout: float | None = None,
    seed: int = 0,
    save_models: bool = False,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Results:
    """Cross-validate the methods on the column `target` of the study's label table.

    Writes results.json, predictions.tsv and report.html to `out`, and with `save_models` what
    `train` writes. Without `out` nothing is kept, and every call processes the scans again.
    """
    study, workers = _as_study(study), Workers(jobs, progress)
    question = _question(target, classes, methods, covariates, atlases)
    design = Design(folds, repeats, holdout, seed)
    if save_models and out is None:
        raise InputError("save_models needs a folder to save them in. Give `out`.")
    with ExitStack() as stack:
        folder = Path(stack.enter_context(TemporaryDirectory()) if out is None else out)
        stack.enter_context(claim(folder, study.path))
        results = cross_validate(
            prepare(study, question, design, folder, workers), design, folder, workers
        )
        if out is not None:
            write_report(results, folder)
        if save_models:
            train_models(results.analysis, seed, folder)
    return results


def train(
    study: Study | PathLike,
    out: PathLike,
    *,
    target: str,
    classes: Names = None,
    methods: Names = None,
    covariates: Names = None,
    atlases: int | PathLike = 10,
    seed: int = 0,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Trained:
    """Fit each method on everyone, and write it to `out` as METHOD.atrophia."""
    study, workers = _as_study(study), Workers(jobs, progress)
    question, seed = (
        _question(target, classes, methods, covariates, atlases),
        Design(seed=seed).seed,
    )
    with claim(Path(out), study.path):
        return train_models(prepare(study, question, None, Path(out), workers), seed, Path(out))


def predict(
    model: PathLike,
    study: Study | PathLike,
    out: PathLike,
    *,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Predictions:
    """Apply a model file to every scan. Writes predictions.tsv, and what `process` writes."""
    loaded, study, workers = load_model(Path(model)), _as_study(study), Workers(jobs, progress)
    if Path(out, RESULTS).exists():
        raise InputError(
            f"{out}: holds an evaluation, whose tables this would replace. Give another folder."
        )
    with claim(Path(out), study.path):
        return predict_study(loaded, Path(model).parent, study, Path(out), workers)


def _as_study(study: Study | PathLike) -> Study:
    return study if isinstance(study, Study) else load_study(study)


def _question(
    target: str, classes: Names, methods: Names, covariates: Names, atlases: int | PathLike
) -> Question:
    text = str(atlases)
    source = int(text) if text.removeprefix("-").isdecimal() else Path(text)
    return Question(target, _listed(classes) or None, _listed(methods), _listed(covariates), source)


def _listed(names: Names) -> list[str]:
    parts = names.split(",") if isinstance(names, str) else map(str, names or ())
    return [part.strip() for part in parts if part.strip()]
