"""What the benchmarks share. Import it first: it sets the threads before any library loads."""

import argparse
import os
import platform
import time
from pathlib import Path

THREAD_VARIABLES = (
    "NUMBA_NUM_THREADS",
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "ITK_GLOBAL_DEFAULT_NUMBER_OF_THREADS",
)


def start(description, threads, data=True):
    """Parse the command line, and give every library the same number of threads."""
    parser = argparse.ArgumentParser(description=description)
    if data:
        parser.add_argument("data", type=Path, help="the folder of test data")
    parser.add_argument("--threads", type=int, default=threads)
    parser.add_argument("--out", type=Path, help="a folder for work that a later run may reuse")
    arguments = parser.parse_args()
    os.environ.update(dict.fromkeys(THREAD_VARIABLES, str(arguments.threads)))
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    print(f"{platform.machine()}, {os.cpu_count()} cores, threads: {arguments.threads}")
    return arguments


def timed(function, *args, **kwargs):
    """A call's result and its wall-clock seconds."""
    begin = time.perf_counter()
    result = function(*args, **kwargs)
    return result, time.perf_counter() - begin


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


class Targets:
    """Prints each figure beside its target. `finish` exits with 1 if any was missed."""

    def __init__(self):
        self.missed = 0

    def at_least(self, what, value, target):
        self._show(what, value, f"at least {target:.4g}", value >= target)

    def at_most(self, what, value, target):
        self._show(what, value, f"at most {target:.4g}", value <= target)

    def finish(self):
        raise SystemExit(int(self.missed > 0))

    def _show(self, what, value, target, met):
        self.missed += not met
        print(f"{'met   ' if met else 'MISSED'} {what}: {value:.5g} ({target})", flush=True)
