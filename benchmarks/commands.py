"""Each command as users run it, small and large. The large cohorts are simulated."""

import shutil

from harness import Targets, atrophia_command, ixi_by_age, start

arguments = start(__doc__, threads=2)

from simulations import region_table, write_maps

data, out, targets = arguments.data, arguments.out / "commands", Targets()
shutil.rmtree(out, ignore_errors=True)
out.mkdir()


def shown(what, *words):
    seconds, memory = atrophia_command(*words)
    print(f"{what}: {seconds:.1f} s, {memory:.1f} GB", flush=True)
    return seconds


def best_of_three(*words):
    return min(atrophia_command(*(str(word).format(n) for word in words))[0] for n in range(3))


targets.at_most("--help, seconds", best_of_three("--help"), 0.3)
for people in (400, 4000, 40_000):
    table = out / f"{people}.csv"
    region_table(people, measures=("thickness", "area", "volume", "suvr"), sites=8).to_csv(
        table, index=False
    )
    shown(
        f"run, a table of {people:,} × 289",
        "run",
        table,
        out / f"table{people}",
        "--target",
        "diagnosis",
        "--covariates",
        "age,site",
    )
model, new = (
    out / "table400/fusion.atrophia",
    region_table(40_000, seed=1, measures=("thickness", "area", "volume", "suvr"), sites=8),
)
new.to_csv(out / "new.csv", index=False)
new[:1].drop(columns="diagnosis").to_csv(out / "row.csv", index=False)
targets.at_most(
    "predict, one row, seconds", best_of_three("predict", model, out / "row.csv", out / "row{}"), 1
)
seconds = shown("predict, 40,000 rows", "predict", model, out / "new.csv", out / "rows")
targets.at_most("predict, 40,000 rows, seconds", seconds, 30)
for people in (400, 4000):
    maps = write_maps(out / f"maps{people}", people, loss=0.05)
    words = (maps, out / f"voxels{people}", "--target", "diagnosis", "--holdout", 0.3)
    shown(f"evaluate, {people:,} maps, one split", "evaluate", *words)

ixi = arguments.out / "ixi"
atrophia_command("process", data / "ixi", ixi)
for folder in (ixi / ".store").iterdir():  # what `process` does not make
    if folder.name.startswith(("fits", "atlas", "as_atlas", "thumbnail")):
        shutil.rmtree(folder)
run = ("run", *ixi_by_age(data, arguments.out))
targets.at_most("run on ixi, once processed, minutes", shown("run on ixi", *run) / 60, 15)
shown("the same again", *run)
head = shutil.copyfile(next(data.glob("freesurfer/aomic-0001/mri/[oT]*.mgz")), out / "head.mgz")
targets.at_most(
    "predict, a raw 1 mm scan, fusion, seconds",
    shown("predict", "predict", ixi / "fusion.atrophia", head, out / "scan"),
    120,
)
shown("process, that scan", "process", head, out / "processed")
shown("demo", "demo", out / "demo")
targets.finish()
