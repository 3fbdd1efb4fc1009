"""The `atrophia` commands: parse, call, show."""

import atexit
import gc
import logging
import shlex
import shutil
import sys
from collections.abc import Mapping
from importlib.metadata import version
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import atrophia
from atrophia.cli import display, options

if TYPE_CHECKING:
    from atrophia.io.study import Study
    from atrophia.workflows.results import Results

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_DEMO_PEOPLE = 40
_DEMO_FOLDS = 5
_DEMO_ATLASES = 3
_SERVER_LIBRARIES = ("alembic", "argon2", "fastapi", "sqlalchemy", "uvicorn")
_STUDY_OPTIONS = ("labels", "tables", "segmentations", "orientation", "tracer")


def _show_version(asked: bool) -> None:
    if asked:
        display.out.print(f"atrophia {version('atrophia')}")
        raise typer.Exit


@app.callback()
def about(
    _: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From brain MRI to a tested Alzheimer's classifier. For research; not a medical device."""


@app.command()
def demo(out: options.Out = Path("atrophia-demo"), jobs: options.Jobs = None) -> None:
    """Simulate a cohort with known atrophy, and run every method on it. Needs no data."""
    from atrophia.workflows.output import claim
    from atrophia.workflows.parallel import Workers
    from atrophia.workflows.simulate import simulate_study

    display.out.print(
        f"This cohort is simulated: {_DEMO_PEOPLE} deformed copies of the MNI152 template with "
        "their true labels, half of them with a shrunken medial temporal lobe. Its figures say "
        "nothing about patients."
    )
    folder = out / "sourcedata"
    if not folder.exists() and (out / "quality.tsv").exists():
        raise atrophia.InputError(f"{out}: holds another study's output. Give another folder.")
    with claim(out, None):
        study = simulate_study(folder, _DEMO_PEOPLE, Workers(jobs, display.progress))
    results = _evaluate(
        study,
        out,
        target="diagnosis",
        folds=_DEMO_FOLDS,
        atlases=_DEMO_ATLASES,
        save_models=True,
        jobs=jobs,
    )
    words = ("serve", str(out / "online.atrophia"), "--data", str(out / "clinic"), "--demo")
    display.out.print(
        'To try the clinic app on simulated patients (pip install ".[server]" first):'
    )
    program = (
        "atrophia" if shutil.which("atrophia") else str(Path(sys.executable).with_name("atrophia"))
    )
    display.out.print(shlex.join([program, *words]))
    _finish(results.analysis.processed.failed)


@app.command()
def run(
    context: typer.Context,
    study: options.Study,
    out: options.Out,
    target: options.Target,
    labels: options.Labels = None,
    tables: options.Tables = None,
    segmentations: options.Segmentations = None,
    orientation: options.Orientation = "",
    tracer: options.Tracer = "",
    pet_reference: options.PetReference = "cerebellum",
    pet_dof: options.PetDof = 6,
    classes: options.Classes = None,
    methods: options.Methods = None,
    covariates: options.Covariates = None,
    features: options.Features = None,
    match: options.Match = None,
    within: options.Within = None,
    atlases: options.Atlases = "10",
    folds: options.Folds = 10,
    repeats: options.Repeats = 1,
    holdout: options.Holdout = None,
    leave_site_out: options.LeaveSiteOut = False,
    permutations: options.Permutations = 0,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Process the scans, cross-validate the methods, write the report and train the models."""
    loaded, settings = _parsed(context)
    results = _evaluate(loaded, out, save_models=context.info_name == "run", **settings)
    _finish(results.analysis.processed.failed)


app.command(
    "evaluate", help="Cross-validate the methods and write the report: run, without models."
)(run)


@app.command()
def process(
    context: typer.Context,
    study: options.Study,
    out: options.Out,
    tables: options.Tables = None,
    segmentations: options.Segmentations = None,
    orientation: options.Orientation = "",
    tracer: options.Tracer = "",
    pet_reference: options.PetReference = "cerebellum",
    pet_dof: options.PetDof = 6,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Measure and check each scan."""
    loaded, settings = _parsed(context)
    processed = atrophia.process(loaded, out, progress=display.progress, **settings)
    usable = sum(record.usable for record in processed.records)
    display.out.print(
        f"{usable} of {len(processed.records)} scans are usable. "
        f"See {out / 'regions.tsv'} and {out / 'quality.tsv'}."
    )
    _finish(processed.failed)


@app.command()
def train(
    context: typer.Context,
    study: options.Study,
    out: options.Out,
    target: options.Target,
    labels: options.Labels = None,
    tables: options.Tables = None,
    segmentations: options.Segmentations = None,
    orientation: options.Orientation = "",
    tracer: options.Tracer = "",
    pet_reference: options.PetReference = "cerebellum",
    pet_dof: options.PetDof = 6,
    classes: options.Classes = None,
    methods: options.Methods = None,
    covariates: options.Covariates = None,
    features: options.Features = None,
    match: options.Match = None,
    within: options.Within = None,
    atlases: options.Atlases = "10",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Fit each method on everyone, and write OUT/METHOD.atrophia."""
    loaded, settings = _parsed(context)
    trained = atrophia.train(loaded, out, progress=display.progress, **settings)
    display.out.print(f"Models: {', '.join(map(str, trained.models.values()))}")
    _finish(trained.analysis.processed.failed)


@app.command()
def predict(
    context: typer.Context,
    model: options.Model,
    study: options.Study,
    out: options.Out,
    labels: options.Labels = None,
    tables: options.Tables = None,
    segmentations: options.Segmentations = None,
    orientation: options.Orientation = "",
    tracer: options.Tracer = "",
    prevalence: options.Prevalence = None,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Apply a saved model to new scans or rows. With their true classes, validate it."""
    loaded, settings = _parsed(context)
    predictions = atrophia.predict(study=loaded, out=out, progress=display.progress, **settings)
    display.show_predictions(predictions)
    display.out.print(f"Predictions: {out / 'predictions.tsv'}\nPages: {out / 'report.html'}")
    _finish(predictions.failed)


@app.command()
def serve(
    model: options.Model,
    data: Annotated[Path, typer.Option(metavar="DIR", help="Where everything is kept.")] = Path(
        "atrophia-data"
    ),
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(help="0 picks a free one.")] = 8000,
    certificate: Annotated[Path | None, typer.Option(metavar="PEM", help="For HTTPS.")] = None,
    key: Annotated[Path | None, typer.Option(metavar="PEM", help="The certificate's key.")] = None,
    simulated: Annotated[
        bool, typer.Option("--demo", help="Add a clinician with simulated patients.")
    ] = False,
    reset_admin: Annotated[
        bool, typer.Option("--reset-admin", help="Print a new one-time secret for admin.")
    ] = False,
) -> None:
    """Serve a model to a clinic, with its phone app."""
    if not all(map(find_spec, _SERVER_LIBRARIES)):
        raise atrophia.InputError('The server is an extra. In the clone: pip install ".[server]"')
    from atrophia.server.serve import serve

    serve(
        model,
        data,
        host,
        port,
        display.out.print,
        certificate=certificate,
        key=key,
        simulated=simulated,
        reset_admin=reset_admin,
    )


def _parsed(context: typer.Context) -> tuple["Study", dict[str, Any]]:
    """The study that the options describe, and the other options, which the API names alike."""
    settings = {name: value for name, value in context.params.items() if name != "out"}
    of_study = {name: settings.pop(name, None) for name in _STUDY_OPTIONS}
    given = {name: value for name, value in of_study.items() if value}
    return atrophia.load_study(settings.pop("study"), **given), settings


def _evaluate(study: "Study", out: Path, **settings: Any) -> "Results":
    results = atrophia.evaluate(study, out, progress=display.progress, **settings)
    display.show_results(results)
    display.out.print(f"Report: {out / 'report.html'}")
    if settings["save_models"]:
        files = (str(out / f"{method.name}.atrophia") for method in results.analysis.methods)
        display.out.print(f"Models: {', '.join(files)}")
    return results


def _finish(failed: Mapping[str, str]) -> None:
    if failed:
        display.show_failures(failed)
        raise typer.Exit(1)


def main() -> None:
    # Importing the libraries makes many objects that live to the end. Searching them for
    # cycles, then and again at exit, takes a fifth of a short command.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    logging.getLogger("atrophia").handlers = [display.Messages()]
    try:
        app(prog_name="atrophia")
    except (atrophia.InputError, OSError) as error:
        display.err.print(f"Error: {error}", style="red")
        sys.exit(2)
