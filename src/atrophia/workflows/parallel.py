"""Running independent tasks on this machine's cores, and saying how far they are."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config

from atrophia.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")
#: Passes results through as they arrive, given how many are due and what they are.
Progress = Callable[[Iterable[Any], int, str], Iterable[Any]]


@dataclass(frozen=True)
class Workers:
    jobs: int | None = None  # by default, as many as cores and free memory allow
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None and self.jobs < 1:
            raise InputError(f"--jobs is {self.jobs}. Give 1 or more.")

    def map(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], what: str, bytes_each: int
    ) -> Iterator[Result]:
        """`work` of each task, in order. The cores are shared out, so none is asked for twice."""
        if not tasks:
            return
        affordable = psutil.virtual_memory().available // bytes_each
        jobs = max(1, min(self.jobs or min(cpu_count(), affordable), len(tasks)))
        with parallel_config("loky", inner_max_num_threads=max(1, cpu_count() // jobs)):
            pool = Parallel(jobs, return_as="generator")
        try:
            results = pool(delayed(work)(task) for task in tasks)
            yield from self.progress(results, len(tasks), what) if self.progress else results
        except BrokenExecutor as error:
            raise InputError(
                "A worker was killed, most likely for lack of memory. Finished work is kept: "
                "run the command again with fewer --jobs."
            ) from error
