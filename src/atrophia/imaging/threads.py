"""Sharing the cores among Python's threads, Numba's and BLAS's."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import scipy.linalg  # noqa: F401  (loads the second BLAS, so that the controller finds it)
from numba import get_num_threads, threading_layer
from threadpoolctl import ThreadpoolController

_CONTROLLER = ThreadpoolController()
_MOST_THREADS = 4  # each holds a few images
Task = TypeVar("Task")
Result = TypeVar("Result")


@contextmanager
def _limited() -> Iterator[None]:
    with _CONTROLLER.limit(limits=1, user_api="blas"):
        yield


#: A decorator. The products here are small, and idle BLAS threads spin on the cores that the
#: kernels need.
one_blas_thread = _limited()


@one_blas_thread
def map_threads(work: Callable[[Task], Result], tasks: Sequence[Task]) -> list[Result]:
    """`work` of each task, in order, on as many threads as this process has for its kernels."""
    threads = min(get_num_threads(), len(tasks), _MOST_THREADS)
    # Without OpenMP or TBB, Numba aborts the process when two threads start kernels at once.
    if threads < 2 or threading_layer() == "workqueue":
        return [work(task) for task in tasks]
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(work, tasks))
