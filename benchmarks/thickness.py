"""Cortical thickness from raw scans: on phantoms, against FreeSurfer, between rescans, with age."""

import shutil

from harness import Targets, start, timed

arguments = start(__doc__, threads=2)

import numpy as np
import pandas as pd
from simulations import folded_cortex

import atrophia
from atrophia.imaging.thickness import measure_cortex
from atrophia.io.freesurfer import read_stats
from atrophia.measures.cortex import CORTEX

data, out, targets = arguments.data, arguments.out, Targets()
errors = {}
for thickness in (1.5, 2, 2.5, 3, 3.5, 4):
    for gap in (0, 0.5, 2):
        cortex = measure_cortex(*folded_cortex(thickness, gap, seed=len(errors) + 1))
        inside = (np.abs(cortex.points - 27.5) < 22).all(axis=1)
        errors[thickness, gap] = np.abs(cortex.thickness_mm[inside] - thickness).mean()
targets.at_most("phantoms: the worst mean absolute error, mm", max(errors.values()), 0.2)


def thicknesses(study, name):
    processed = atrophia.process(study, out / name)
    table = processed.regions.values.filter(like="_thickness")
    return table.set_axis(list(map(str, processed.study.names))), processed


# Outside its subject folder, so that the network labels it.
subject = data / "freesurfer/aomic-0001"
head = shutil.copyfile(next(subject.glob("mri/[oT]*.mgz")), out / "aomic.mgz")
ours, processed = thicknesses(head, "aomic")
theirs = pd.Series(read_stats(subject))[ours.columns]
print(f"{len(theirs)} regions: {ours.mean(axis=None):.2f} mm; FreeSurfer {theirs.mean():.2f}")
targets.at_least("correlation with FreeSurfer", ours.iloc[0].corr(theirs), 0.75)
measures = processed.records[0].measures(processed.store)
needs = [measures[need] for need in CORTEX.needs]
targets.at_most("seconds a scan", min(timed(CORTEX.compute, None, *needs)[1] for _ in range(2)), 10)

traced, _ = thicknesses(data / "traced", "traced")
gaps = [
    (traced.loc[a] - traced.loc[b]).abs().mean() for a, b in (("1003", "1023"), ("1004", "1024"))
]
targets.at_most("rescans: mean regional difference, mm", max(gaps), 0.1)
ixi, _ = thicknesses(data / "ixi", "ixi")
groups = pd.read_csv(data / "ixi/participants.tsv", sep="\t", index_col=0).age_group
means = ixi.mean(axis=1).groupby(groups).mean()
targets.at_least(
    f"ixi: younger ({means.younger:.2f}) less older, mm", means.younger - means.older, 0.01
)
targets.finish()
