"""What the benchmarks share. Import it first: it sets the threads before any library loads."""

import argparse
import compileall
import json
import os
import platform
import subprocess
import sys
import threading
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

import psutil

RELEASE, ROOT = "e1db094", Path(__file__).parents[1]
sys.path.append(str(ROOT / "tests/support"))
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
    arguments.out = arguments.out or Path(mkdtemp())
    arguments.out.mkdir(parents=True, exist_ok=True)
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


def ixi_by_age(data, out):
    """A command's words for `ixi`, where age stands in for a diagnosis."""
    return data / "ixi", out / "ixi", "--target", "age_group", "--classes", "younger,older"


def oasis_tables(data, out):
    """A command's words for OASIS-1's volumes and thickness."""
    tables = data / "oasis1-tables"
    options = "--table", tables / "thickness.csv", "--labels", tables / "labels.csv"
    return tables / "volumes.csv", out, *options, "--target", "diagnosis"


def both_releases(out):
    """The source folders of release 0.2.0, from this repository's history, and of this code."""
    archive, earlier = out / "release.tar", out / "release"
    if not earlier.exists():
        subprocess.run(["git", "archive", "-o", archive, RELEASE, "src"], cwd=ROOT, check=True)
        earlier.mkdir()
        subprocess.run(["tar", "-xf", archive, "-C", earlier], check=True)
    for code in (earlier, ROOT):
        compileall.compile_dir(code / "src", quiet=1)  # as pip does
    return earlier / "src", ROOT / "src"


def atrophia_command(*words):
    """Run a command as a user would. Gives its seconds, and the peak GB of all its processes."""
    command, begin = [sys.executable, "-m", "atrophia", *map(str, words)], time.perf_counter()
    with (
        subprocess.Popen(
            command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as run,
        peak_memory(run.pid) as peak,
    ):
        messages = run.communicate()[1]
        seconds = time.perf_counter() - begin
    if run.returncode:
        print(messages[-2000:])
    return seconds, peak[0]


@contextmanager
def peak_memory(pid=None):
    """A list whose one item is the most GB that a process and its children have held."""
    peak, done = [0], threading.Event()

    def watch():
        while not done.wait(0.5):
            with suppress(psutil.Error):
                family = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
                peak[0] = max(peak[0], sum(each.memory_full_info().pss for each in family) / 1e9)

    threading.Thread(target=watch, daemon=True).start()
    try:
        yield peak
    finally:
        done.set()


def show_results(folder):
    """Print an evaluation's figures as the rows of a Markdown table, and give them."""
    results = json.loads((folder / "results.json").read_text())
    rows = results["methods"] | results["baselines"]
    values = {name: {key: e["value"] for key, e in own.items()} for name, own in rows.items()}
    shown = ("accuracy", "balanced_accuracy", "sensitivity", "specificity", "npv", "auc")
    print(f"{results['n']} people: {', '.join(shown)}")
    for name, own in values.items():
        auc = rows[name]["auc"]
        cells = " | ".join(f"{own[key]:.3f}" if own[key] is not None else "–" for key in shown)
        print(f"| `{name}` | {cells} ({auc['low']:.2f}–{auc['high']:.2f}) |")
    return values
