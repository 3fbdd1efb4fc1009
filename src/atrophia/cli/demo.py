"""`atrophia demo`."""

import shlex
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import atrophia
from atrophia.cli import display, options
from atrophia.cli.cohort import evaluate_and_show
from atrophia.cli.context import finish

if TYPE_CHECKING:
    from atrophia.io.study import Study

_DEMO_PEOPLE = 24
_DEMO_FOLDS = 4
_DEMO_ATLASES = 2


def demo(out: options.Out = Path("atrophia-demo"), jobs: options.Jobs = None) -> None:
    """Run every method on a simulated cohort, then follow a new patient. Needs no data."""
    from atrophia.processing.output import claim
    from atrophia.processing.parallel import Workers
    from atrophia.workflows.demo import comparing_meanwhile, simulate_visits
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
        pass  # another program's folder is refused before anything is written in it
    patient = simulate_visits(out / "patient" / "scans")
    with comparing_meanwhile(patient, out / "patient" / "change", jobs):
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
    _follow_patient(patient, out, jobs)
    words = ("serve", str(out / "online.atrophia"), "--data", str(out / "clinic"), "--demo")
    display.out.print(
        'To try the clinic app on simulated patients (pip install ".[server]" first):'
    )
    program = (
        "atrophia" if shutil.which("atrophia") else str(Path(sys.executable).with_name("atrophia"))
    )
    display.out.print(shlex.join([program, *words]))
    finish(results.processed.failed)


def _follow_patient(study: "Study", out: Path, jobs: int | None) -> None:
    from atrophia.report.person import page_file

    first = replace(study, scans=study.scans[:1])
    atrophia.predict(out / "fusion.atrophia", first, out / "patient" / "prediction", jobs=jobs)
    page = out / "patient" / "prediction" / page_file(str(first.names[0]))
    display.out.print(f"A new simulated patient's page: {page}")
    atrophia.change(study, out / "patient" / "change", jobs=jobs)
    display.out.print(f"Their change in two years: {out / 'patient' / 'change' / 'report.html'}")
