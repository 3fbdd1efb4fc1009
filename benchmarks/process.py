"""`process` from start-up to written files, beside release 0.2.0: on one 1 mm head, and a cohort.

Each runs once first, to compile its kernels.
"""

import os
from tempfile import TemporaryDirectory

from harness import Targets, atrophia_command, both_releases, start

arguments, targets = start(__doc__, threads=2), Targets()
releases = both_releases(arguments.out)
head, cohort = arguments.data / "freesurfer/aomic-0001/mri/orig.mgz", arguments.out / "cohort"
cohort.mkdir(exist_ok=True)
for path in (head, *sorted(arguments.data.glob("ixi/*/anat/*_T1w.nii.gz"))[:8]):
    (cohort.parent if path == head else cohort).joinpath(path.name).write_bytes(path.read_bytes())


def process(code, study):
    os.environ["PYTHONPATH"] = str(code)
    with TemporaryDirectory() as out:
        return atrophia_command("process", study, out)


for code in releases:
    process(code, arguments.out / head.name)
for what, study, least in (("one head", arguments.out / head.name, 2), ("8 heads", cohort, 1.5)):
    (before, _), (seconds, gigabytes) = (process(code, study) for code in releases)
    print(f"{what}: {seconds:.1f} s and {gigabytes:.2f} GB; 0.2.0 took {before:.1f} s")
    targets.at_least(f"{what}: times 0.2.0", before / seconds, least)
    if study != cohort:
        targets.at_most(f"{what}: memory, GB", gigabytes, 2)
targets.finish()
