"""The decomposition beside a plain one; `kda` at its paper's size; the paper's tables on slices."""

from harness import Targets, atrophia_command, show_results, start, timed

arguments = start(__doc__, threads=2)

import numpy as np
import plain
from simulations import write_maps

from atrophia.io.images import read_volume
from atrophia.methods import ClassSpecificDecomposition

out, targets = arguments.out, Targets()
maps = write_maps(out / "maps427", 427, loss=0.05)
X = np.array([read_volume(maps / f"mwc1s{n}.nii.gz").data.ravel() for n in range(240)], float)
X, y = X[:, X.mean(axis=0) > 0.1], np.arange(240) % 2
ClassSpecificDecomposition().fit(X[:8, :50], y[:8]).transform(X[:8, :50])
ours, training = timed(ClassSpecificDecomposition().fit, X[:200], y[:200])
found, prediction = timed(ours.transform, X[200:])
(A, B), slow_training = timed(plain.decompose, X[:200], y[:200])
expected, slow_prediction = timed(plain.specific_parts, A, B, X[200:])
print(
    f"200 + 40 people × {X.shape[1]:,} voxels: {training:.1f} s and {prediction:.2f} s; "
    f"plain {slow_training:.1f} s and {slow_prediction:.2f} s"
)
targets.at_most(
    "difference from the plain one, relative",
    np.linalg.norm(found - expected) / np.linalg.norm(expected),
    1e-3,
)
targets.at_least("training, times faster", slow_training / training, 5)
targets.at_least("prediction, times faster", slow_prediction / prediction, 20)

seconds, memory = atrophia_command(
    "evaluate", maps, out / "kda427", "--target", "diagnosis", "--methods", "kda"
)
targets.at_most("427 simulated maps, the whole command, minutes", seconds / 60, 10)
targets.at_most("its memory, GB", memory, 4)

slices, methods = (
    arguments.data / "oasis1-slices",
    "kda-src,kda-alone,kda-paper,kda,kda-sparse,kda-ttest,lda,src,rbf-svm,svm,svm-smoothed",
)
study = (
    "--segmentations",
    slices / "derivatives/aseg",
    "--target",
    "diagnosis",
    "--covariates",
    "age",
)
atrophia_command("evaluate", slices, out / "slices", *study, "--methods", methods, "--repeats", 5)
targets.at_least("slices: AUC", show_results(out / "slices")["kda"]["auc"], 0.79)
targets.finish()
