"""Running independent tasks on this machine's cores, and saying how far they are."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import BrokenExecutor
from dataclasses import dataclass
from typing import Any, TypeVar

import psutil
from joblib import Parallel, cpu_count, delayed, parallel_config

from atrophia.errors import InputError

_WORTH_WORKERS_S = 8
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
        """`work` of each task, in order."""
        results = self._results(work, tasks, bytes_each)
        return iter(
            self.progress(results, len(tasks), what) if self.progress and tasks else results
        )

    def _results(
        self, work: Callable[[Task], Result], tasks: Sequence[Task], bytes_each: int
    ) -> Iterator[Result]:
        # Tasks run here until the rest prove worth starting workers for. That also compiles the
        # kernels once, rather than in every worker.
        affordable = psutil.virtual_memory().available // bytes_each
        start = time.monotonic()
        for done, task in enumerate(tasks, start=1):
            yield work(task)
            left = len(tasks) - done
            jobs = min(self.jobs or min(cpu_count(), affordable), left)
            if jobs > 1 and (time.monotonic() - start) / done * left > _WORTH_WORKERS_S:
                break
        else:
            return
        with parallel_config("loky", inner_max_num_threads=max(1, cpu_count() // jobs)):
            pool = Parallel(jobs, return_as="generator")
        try:
            yield from pool(delayed(work)(task) for task in tasks[done:])
        except BrokenExecutor as error:
            raise InputError(
                "A worker was killed, most likely for lack of memory. Finished work is kept: "
                "run the command again with fewer --jobs."
            ) from error
