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
    from atrophia.workflows.evaluate import Results

out = Console(markup=False, highlight=False, emoji=False, soft_wrap=True)
err = Console(markup=False, highlight=False, emoji=False, soft_wrap=True, stderr=True)
_LINE_EVERY_S = 10
_SHOWN = ("auc", "balanced_accuracy")
_BARE = ("sensitivity", "specificity")


class Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        failed = record.levelno >= logging.ERROR
        word, style = ("Failed", "red") if failed else ("Warning", "yellow")
        err.print(f"{word}: {record.getMessage()}", style=style)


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
    from atrophia.evaluation.metrics import TITLES

    table = Table("Method", *(TITLES[name] for name in _SHOWN + _BARE), box=None, pad_edge=False)
    for method in results.analysis.families:
        metrics = results.metrics[method]
        bare = (f"{metrics[name].value:.2f}" for name in _BARE)
        table.add_row(method, *(str(metrics[name]) for name in _SHOWN), *bare)
    out.print(
        f"{' against '.join(results.analysis.cohort.classes)}, {results.n} people (95% intervals):"
    )
    out.print(table, soft_wrap=False)


def show_failures(failed: Mapping[str, str]) -> None:
    err.print(f"{len(failed)} failed, and the rest is written: {', '.join(failed)}", style="red")
