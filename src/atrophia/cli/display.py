"""What the terminal shows. Users' text is never read as markup."""

import logging
import time
from collections.abc import Iterable, Iterator, Mapping
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TimeRemainingColumn
from rich.table import Table

if TYPE_CHECKING:
    from atrophia.evaluation.results import Results
    from atrophia.workflows.predict import Predictions

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_LINE_EVERY_S = 10
MOST_ROWS = 20
_WITH_INTERVALS = 2  # of the metrics; more would not fit a terminal


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        failed = record.levelno >= logging.ERROR
        word, style = ("Failed", "red") if failed else ("Warning", "yellow")
        err.print(f"{word}: {self.format(record)}", style=style)


def progress(results: Iterable[Any], total: int, what: str) -> Iterator[Any]:
    """A bar with the time left or, in a log file, a line now and then."""
    if err.is_terminal:
        columns = (
            what.capitalize(),
            BarColumn(),
            MofNCompleteColumn(),
            TimeRemainingColumn(),
            "left",
        )
        with Progress(*columns, console=err, speed_estimate_period=3600, transient=True) as bar:
            task = bar.add_task(what, total=total)
            bar.advance(task, 0)
            for result in results:
                bar.advance(task)
                yield result
        return
    start = shown = time.monotonic()
    for done, result in enumerate(results, start=1):
        now = time.monotonic()
        if now - shown > _LINE_EVERY_S:
            shown, left = now, timedelta(seconds=round((now - start) / done * (total - done)))
            err.print(f"{what.capitalize()}: {done}/{total}, {left} left")
        yield result


def show_results(results: "Results") -> None:
    task, sizes = results.task, results.n_scored
    rows = {name: (name, results.metrics[name]) for name in results.families}
    rows |= {n: (f"{n.replace('_', ' ')} alone", found) for n, found in results.baselines.items()}
    headings = ["Method", *(task.titles[name] for name in task.headline)]
    table = Table(*headings, box=None, pad_edge=False)
    for name, (title, metrics) in rows.items():
        cells = [str(metrics[key]) for key in task.headline]
        cells[_WITH_INTERVALS:] = (cell.partition(" ")[0] for cell in cells[_WITH_INTERVALS:])
        table.add_row(title + f" (n = {sizes[name]})" * (sizes[name] < results.n), *cells)
    heading = task.describe(results.cohort.settings.target.title)
    out.print(f"{heading}, {results.n} people (95% intervals):")
    out.print(table, soft_wrap=False)
    for name, reason in results.skipped.items():
        out.print(f"{name} is left out: it {reason}.", style="dim")
    for warning in results.warnings:
        err.print(f"Warning: {warning}", style="yellow")


def show_predictions(predictions: "Predictions") -> None:
    import numpy as np

    from atrophia.tasks.estimates import Estimate

    model, table, withdrawn = predictions.model, predictions.table, predictions.withdrawn
    people = predictions.people
    if withdrawn:
        out.print(f"{withdrawn[0].upper()}{withdrawn[1:]}.", style="bold red")
    if model.training.simulated:
        out.print("This model was trained on simulated brains. It says nothing about patients.")
    if model.site:
        out.print(f"The model is recentred on {model.site.controls} controls.")
    answered = table[
        np.isin(sorted({*people.scans, *people.stopped}), people.scans) & (not withdrawn)
    ]
    if 0 < len(answered) <= MOST_ROWS:
        shown = answered.drop(columns=["method", "prevalence", "warning"], errors="ignore")
        out.print(shown.to_string(index=False, float_format="{:.3f}".format))
        if model.classes:
            out.print(f"The probabilities assume these shares: {answered.prevalence.iloc[0]}.")
        for name, warning in zip(answered.participant_id, answered.warning, strict=True):
            if warning:
                err.print(f"Warning: {name}: {warning}", style="yellow")
    elif warned := (answered.warning != "").sum():
        err.print(f"Warning: {warned} predictions carry a warning.", style="yellow")
    validation, task = predictions.validation or {"methods": {}}, model.task
    for metrics in validation["methods"].values():
        figures = ", ".join(f"{task.titles[k]} {Estimate(**metrics[k])}" for k in task.headline)
        out.print(f"On the {validation['n']} people who are new to the model: {figures}")
    if predictions.validation and not validation["methods"]:
        out.print("Nobody here is new to the model, so there is no validation.")


def show_failures(failed: Mapping[str, str]) -> None:
    names = ", ".join(list(failed)[:MOST_ROWS]) + ", …" * (len(failed) > MOST_ROWS)
    err.print(f"{len(failed)} failed, and the rest is written: {names}", style="red")
