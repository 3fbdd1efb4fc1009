"""Every command at a usual size and at ten times that, from the shell, from Python and by HTTP.

The tables are simulated. Python's times leave out the imports, which the shell's include.
"""

import shutil
from functools import partial

from harness import Targets, atrophia_command, start, timed

arguments = start(__doc__, threads=2)

import nibabel as nib
import numpy as np
import pandas as pd
from healthy import healthy_table
from nibabel.processing import resample_to_output
from serving import User, served
from simulations import region_table

import atrophia

out, targets, random = arguments.out / "sizes", Targets(), np.random.default_rng(0)
shutil.rmtree(out, ignore_errors=True)
out.mkdir()
RUN = partial(atrophia.evaluate, save_models=True)
WIDE = {"measures": ("thickness", "area", "volume", "suvr"), "sites": 8}


def saved(name, table):
    table.to_csv(file := out / f"{name}{len(table)}.csv", index=False)
    return file


def compare(what, command, studies, *model, **options):
    """Ten times the input may take ten times as long, and no more."""
    flags = [word for name, value in options.items() for word in (f"--{name}", value)]
    shell, python = [], []
    for study in studies:
        folder = out / f"{command}-{study.name}"
        shell.append(atrophia_command(command, *model, study, folder, *flags)[0])
        call = RUN if command == "run" else getattr(atrophia, command)
        python.append(timed(call, *model, study, f"{folder}-python", **options)[1])
    show(f"`{command}`, {what}", *shell, *python)
    targets.at_most(f"{command}: ten times the size, times as long", shell[1] / shell[0], 10)


def show(what, *seconds):
    print(f"| {what} |", " | ".join(f"{each:.1f} s" for each in seconds), "|", flush=True)


def visits(people):
    """Three visits each, in which half of the people lose 2% a year more than the rest."""
    first = healthy_table(people).assign(group=np.resize(["CN", "AD"], people))
    volumes = first.filter(regex="Left|Right").columns
    tables = [first.assign(session_id=f"m{12 * n:02}", age=first.age + n) for n in range(3)]
    for years, table in enumerate(tables):
        kept = 1 - years * np.where(table.group == "AD", 0.025, 0.005)[:, None]
        table[volumes] *= kept * random.normal(1, 0.01, (people, len(volumes)))
    return pd.concat(tables)


def uploads(what, model, files):
    with served(model, out / f"clinic-{files[0].name}") as (_, address, secrets):
        admin = User(address).enter("admin", secrets["admin"])
        account = admin("POST", "accounts", {"username": "doctor", "role": "clinician"})
        doctor = User(address).enter(**account)

        def upload(file):
            sent = doctor.upload(doctor.add_patient(age=74), file.name, file.read_bytes())
            assert (scan := doctor.finished(sent.json()["id"]))["stage"] == "done", scan["error"]

        show(f"upload to result, {what}", *(timed(upload, file)[1] for file in files))


head = shutil.copyfile(arguments.data / "freesurfer/aomic-0001/mri/orig.mgz", out / "head.mgz")
nib.save(resample_to_output(nib.load(head), 0.5, order=1), out / "fine.nii.gz")
heads = [head, out / "fine.nii.gz"]
cohorts = [saved("cohort", region_table(people, **WIDE)) for people in (400, 4000)]
atrophia.process(head, out / "first")  # compiles, and imports
compare("a head at 1 mm, and at 0.5 mm", "process", heads)
compare("the same heads", "assess", heads, age=74, sex="F")
uploads("the same heads", None, heads)
controls = saved("controls", healthy_table(40, seed=1))
patients = [saved("patients", healthy_table(people)) for people in (100, 1000)]
compare("tables of 100 and 1,000", "assess", patients, controls=controls)
followed = [saved("visits", visits(people)) for people in (150, 1500)]
compare("tables of 150 and 1,500 with three visits", "change", followed, target="group")
for command in ("evaluate", "train", "run"):
    compare("tables of 400 and 4,000 × 289", command, cohorts, target="diagnosis")
model, new = out / "run-cohort400.csv/fusion.atrophia", region_table(4000, seed=1, **WIDE)
compare("400 and 4,000 rows", "predict", [saved("new", new[:n]) for n in (400, 4000)], model)
row = saved("row", new[:1].drop(columns=["diagnosis", "age", "sex"]))
uploads("a row: the first, and the next", model, [row, row])
targets.finish()
