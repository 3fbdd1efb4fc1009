"""The `atrophia` commands: parse, call, show."""

import logging
import sys
from collections.abc import Mapping
from importlib.metadata import version
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import atrophia
from atrophia.cli import display, options

if TYPE_CHECKING:
    from atrophia.io.study import Study

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False)
_DEMO_PEOPLE = 40
_DEMO_FOLDS = 5
_DEMO_ATLASES = 3
_MOST_ROWS = 20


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
    with claim(out, folder):
        study = simulate_study(folder, _DEMO_PEOPLE, Workers(jobs, display.progress))
    _evaluate(
        study,
        out,
        target="diagnosis",
        folds=_DEMO_FOLDS,
        atlases=_DEMO_ATLASES,
        save_models=True,
        jobs=jobs,
    )


@app.command()
def run(
    context: typer.Context,
    study: options.Study,
    out: options.Out,
    target: options.Target,
    labels: options.Labels = None,
    segmentations: options.Segmentations = None,
    classes: options.Classes = None,
    methods: options.Methods = None,
    covariates: options.Covariates = None,
    atlases: options.Atlases = "10",
    folds: options.Folds = 10,
    repeats: options.Repeats = 1,
    holdout: options.Holdout = None,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Process the scans, cross-validate the methods, write the report and train the models."""
    _evaluate(
        atrophia.load_study(study, labels, segmentations),
        out,
        target=target,
        classes=classes,
        methods=methods,
        covariates=covariates,
        atlases=atlases,
        folds=folds,
        repeats=repeats,
        holdout=holdout,
        seed=seed,
        save_models=context.info_name == "run",
        jobs=jobs,
    )


app.command(
    "evaluate", help="Cross-validate the methods and write the report: run, without models."
)(run)


@app.command()
def process(
    study: options.Study,
    out: options.Out,
    segmentations: options.Segmentations = None,
    jobs: options.Jobs = None,
) -> None:
    """Measure and check each scan."""
    loaded = atrophia.load_study(study, segmentations=segmentations)
    processed = atrophia.process(loaded, out, jobs=jobs, progress=display.progress)
    usable = sum(record.usable for record in processed.records)
    display.out.print(
        f"{usable} of {len(processed.records)} scans are usable. "
        f"See {out / 'regions.tsv'} and {out / 'quality.tsv'}."
    )
    _finish(processed.failed)


@app.command()
def train(
    study: options.Study,
    out: options.Out,
    target: options.Target,
    labels: options.Labels = None,
    segmentations: options.Segmentations = None,
    classes: options.Classes = None,
    methods: options.Methods = None,
    covariates: options.Covariates = None,
    atlases: options.Atlases = "10",
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
) -> None:
    """Fit each method on everyone, and write OUT/METHOD.atrophia."""
    trained = atrophia.train(
        atrophia.load_study(study, labels, segmentations),
        out,
        target=target,
        classes=classes,
        methods=methods,
        covariates=covariates,
        atlases=atlases,
        seed=seed,
        jobs=jobs,
        progress=display.progress,
    )
    display.out.print(f"Models: {', '.join(map(str, trained.models.values()))}")
    _finish(trained.analysis.processed.failed)


@app.command()
def predict(
    model: Annotated[Path, typer.Argument(metavar="MODEL", help="A file that train or run wrote.")],
    study: options.Study,
    out: options.Out,
    labels: options.Labels = None,
    segmentations: options.Segmentations = None,
    jobs: options.Jobs = None,
) -> None:
    """Apply a saved model to new scans."""
    loaded = atrophia.load_study(study, labels, segmentations)
    predictions = atrophia.predict(model, loaded, out, jobs=jobs, progress=display.progress)
    if 0 < len(predictions.table) <= _MOST_ROWS:
        display.out.print(predictions.table.to_string(index=False, float_format="{:.3f}".format))
    display.out.print(f"Predictions: {out / 'predictions.tsv'}")
    _finish(predictions.failed)


def _evaluate(study: "Study", out: Path, **settings: Any) -> None:
    results = atrophia.evaluate(study, out, progress=display.progress, **settings)
    display.show_results(results)
    display.out.print(f"Report: {out / 'report.html'}")
    if settings["save_models"]:
        display.out.print(
            f"Models: {', '.join(str(out / f'{m}.atrophia') for m in results.outcomes)}"
        )
    _finish(results.analysis.processed.failed)


def _finish(failed: Mapping[str, str]) -> None:
    if failed:
        display.show_failures(failed)
        raise typer.Exit(1)


def main() -> None:
    logging.getLogger("atrophia").handlers = [display.Messages()]
    try:
        app(prog_name="atrophia")
    except (atrophia.InputError, OSError) as error:
        display.err.print(f"Error: {error}", style="red")
        sys.exit(2)
