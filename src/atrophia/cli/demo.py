"""`atrophia demo`."""

import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path

import atrophia
from atrophia.cli import display, options
from atrophia.cli.cohort import evaluate_and_show
from atrophia.cli.context import finish

_DEMO_PEOPLE = 20
_DEMO_FOLDS = 5
_DEMO_ATLASES = 2


def demo(out: options.Out = Path("atrophia-demo"), jobs: options.Jobs = None) -> None:
    """Run every method on a simulated cohort, then follow a new patient. Needs no data."""
    from atrophia.processing.output import claim
    from atrophia.processing.parallel import Workers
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
    results = evaluate_and_show(
        study,
        out,
        target="diagnosis",
        folds=_DEMO_FOLDS,
        atlases=_DEMO_ATLASES,
        save_models=True,
        jobs=jobs,
    )
    _follow_patient(out, jobs)
    words = ("serve", str(out / "online.atrophia"), "--data", str(out / "clinic"), "--demo")
    display.out.print(
        'To try the clinic app on simulated patients (pip install ".[server]" first):'
    )
    program = (
        "atrophia" if shutil.which("atrophia") else str(Path(sys.executable).with_name("atrophia"))
    )
    display.out.print(shlex.join([program, *words]))
    finish(results.processed.failed)


def _follow_patient(out: Path, jobs: int | None) -> None:
    from atrophia.report.person import page_file
    from atrophia.workflows.demo import simulate_visits

    study = simulate_visits(out / "patient" / "scans")
    first = replace(study, scans=study.scans[:1])
    atrophia.predict(out / "fusion.atrophia", first, out / "patient" / "prediction", jobs=jobs)
    page = out / "patient" / "prediction" / page_file(str(first.names[0]))
    display.out.print(f"A new simulated patient's page: {page}")
    atrophia.change(study, out / "patient" / "change", jobs=jobs)
    display.out.print(f"Their change in two years: {out / 'patient' / 'change' / 'report.html'}")
