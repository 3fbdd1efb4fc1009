"""`demo` beside release 0.2.0's, each as in a new installation: no kernel or reference is ready."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory

from harness import Targets, atrophia_command, both_releases, start

arguments, targets = start(__doc__, threads=2, data=False), Targets()


def demo(code):
    with TemporaryDirectory() as folder:
        empty = {name: str(Path(folder, name)) for name in ("NUMBA_CACHE_DIR", "XDG_CACHE_HOME")}
        os.environ.update(empty, PYTHONPATH=str(code))
        return atrophia_command("demo", Path(folder, "demo"))


(before, _), (seconds, gigabytes) = map(demo, both_releases(arguments.out))
print(f"{seconds:.0f} s and {gigabytes:.1f} GB; 0.2.0 took {before:.0f} s")
targets.at_least("times 0.2.0", before / seconds, 2)
targets.finish()
