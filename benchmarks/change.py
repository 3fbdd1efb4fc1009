"""Change over visits: real rescans, refusals, greedy, OASIS-2 and speed."""

from itertools import combinations, pairwise

from harness import Targets, peak_memory, start, timed

arguments = start(__doc__, threads=2)

import warnings

import numpy as np
import pandas as pd
import SimpleITK as sitk
import statsmodels.formula.api as smf
from picsl_greedy import Greedy3D
from scipy import ndimage
from simulated_visits import LOSSES, Head, kept, measures, percent

import atrophia
from atrophia.anatomy import HIPPOCAMPI, TISSUE_OF, VENTRICLES, Tissue
from atrophia.evaluation.longitudinal.rates import change_measures, rates_from_pairs
from atrophia.measures.brain import BRAIN
from atrophia.measures.change import compare_visits, visit_arrays
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.vault import VAULT

RESCANS = (("1003", "1023"), ("1004", "1024"), ("1019", "1039"))
TRACED = (*np.ravel(RESCANS).tolist(), "1119", "1125")
targets = Targets()


def traced(name):
    return measures(arguments.out, arguments.data / f"traced/{name}_brain.nii.gz")


def darkened(brains, pairs, both):
    """The ventricles' change in %, from the sum of intensities around them, with no warp."""
    first, second = map(brains.get, both)
    to_second = pairs[both]["earlier_to_later"] @ first["voxel_to_world"]
    to_second = np.linalg.inv(second["voxel_to_world"]) @ to_second
    one = first["image"].astype(float)
    other = ndimage.affine_transform(second["image"], to_second, 0, one.shape, float)
    ventricles = np.isin(first["labels"], VENTRICLES)
    near = ndimage.binary_dilation(ventricles, iterations=2)
    around = ndimage.binary_dilation(near, iterations=3) & ~near
    around &= TISSUE_OF[first["labels"]] > Tissue.FLUID
    levels = [ndimage.gaussian_filter(image * around, 6)[near] for image in (one, other)]
    contrast = one[around].mean() - np.percentile(one[ventricles], 10)
    gained = (one[near] - other[near] * levels[0] / levels[1]).sum() / contrast
    return round(float(100 * (gained / ventricles.sum() + np.linalg.slogdet(to_second)[1])), 2)


def rescans():
    brains = {name: kept(traced(name)) for name in TRACED}
    pairs = {both: compare_visits(*map(brains.get, both)) for both in combinations(TRACED, 2)}
    alike = pd.Series({both: float(pair["similarity"]) for both, pair in pairs.items()})
    others = alike.drop(list(RESCANS))
    print(
        f"similarity: rescans from {alike[list(RESCANS)].min():.2f}, others to {others.max():.2f}"
    )
    wrong = sum(pair["same_person"] != (both in RESCANS) for both, pair in pairs.items())
    targets.at_most(f"of {len(pairs)} pairs, those wrongly refused or accepted", wrong, 0)
    rates = [rates_from_pairs([pairs[both]], [0, 1]).rates for both in RESCANS]
    direct = pd.DataFrame([each["percent"] for each in rates])
    volumes = change_measures(pd.DataFrame([named(traced(n)[REGIONS]) for n in TRACED[:6]]))
    subtracted = 100 * np.log(volumes).diff()[1::2]
    for name in ("Hippocampi", "Brain", "Amygdalae", "Ventricles", "TemporalLobes"):
        print(
            name, direct[name].round(2).tolist(), "subtracted", subtracted[name].round(2).tolist()
        )
    sizes = [100 * np.linalg.slogdet(pairs[both]["earlier_to_later"])[1] for both in RESCANS]
    rest = (direct["Brain"] - sizes).round(2).tolist()
    print(f"Brain, as a change of scale {np.round(sizes, 2).tolist()} and the rest {rest}")
    print("Ventricles, by brightness alone", [darkened(brains, pairs, both) for both in RESCANS])
    print("MeanThickness", direct["MeanThickness"].round(2).tolist())
    print(f"beyond their intervals: {pd.concat(rates)['exceeds_noise'].mean():.1%} of all measures")
    error, plain = direct.abs().median(), subtracted.abs().median()
    targets.at_most("rescans, hippocampi, median %", error["Hippocampi"], 0.5)
    targets.at_most("that over subtraction's", error["Hippocampi"] / plain["Hippocampi"], 0.5)
    targets.at_most("rescans, brain, median %", error["Brain"], 0.35 / 2)
    back = percent(compare_visits(brains["1023"], brains["1003"]))
    targets.at_most("reversed, worst measure, %", (back + direct.iloc[0]).abs().max(), 0.1)


def greedy(first, second):
    """The brain's and the hippocampi's change in %, from the Jacobian of greedy's registration."""
    tool, images = Greedy3D(), []
    for visit in (first, second):
        images.append(sitk.GetImageFromArray(visit["image"].astype(np.float32)))
        images[-1].SetOrigin(visit["voxel_to_world"][2::-1, 3])
    common = f"-threads {arguments.threads} -V 0 -float -i f m -m NCC 2x2x2 -n 100x50x10"
    tool.execute(f"{common} -a -ia-identity -o a", f=images[0], m=images[1], a=None)
    tool.execute(f"{common} -it a -o w", w=None)
    ratios = sitk.GetArrayFromImage(sitk.DisplacementFieldJacobianDeterminant(tool["w"]))
    ratios *= np.linalg.det(tool["a"])
    regions = TISSUE_OF[first["labels"]] > Tissue.FLUID, np.isin(first["labels"], HIPPOCAMPI)
    return [100 * np.log(ratios[region].mean()) for region in regions]


def peer():
    """Both start from the same stripped, corrected and labelled scans, in memory."""
    rows = []
    for both in RESCANS:
        scans = [kept(traced(name)) for name in both]
        changes, seconds = timed(greedy, *scans)
        rows.append([*changes, seconds, timed(compare_visits, *scans)[1]])
    table = pd.DataFrame(rows, columns=["Brain", "Hippocampi", "greedy, s", "ours, s"])
    print(f"greedy's change in the rescans:\n{table.round(2).to_string()}")
    targets.at_least("times greedy", table["greedy, s"].sum() / table["ours, s"].sum(), 2)


def oasis():
    tables = arguments.data / "oasis2-tables"
    study = atrophia.load_study(
        tables / "oasis_longitudinal.csv", tables=tables / "oasis_longitudinal_hippocampus.csv"
    )
    changes, seconds = timed(atrophia.change, study, arguments.out / "oasis", target="Group")
    rates = changes.groups.rates.query("measure == 'Hippocampi'").set_index("group")
    print(f"{rates.round(2).to_string()}\nin {seconds:.1f} s")
    gaps = (rates["mean_slope"] + [0.8, 1.8, 2.3]).abs()
    targets.at_most("plain slopes, from 0.8, 1.8 and 2.3", gaps.max(), 0.05)
    rows = changes.groups.visits.assign(age=lambda rows: rows["age"] - changes.groups.age)
    formula = "I(100 * np.log(Hippocampi)) ~ 0 + group + group:years + age + age:years"
    with warnings.catch_warnings(action="ignore"):
        fit = smf.mixedlm(formula, rows, "~years", groups=rows["person"]).fit(
            method="nm", maxiter=1000
        )
    theirs = fit.params[[f"group[{group}]:years" for group in rates.index]].to_numpy()
    targets.at_most(
        "mixed model, from statsmodels", abs(rates["percent_per_year"] - theirs).max(), 0.001
    )


def speed():
    """The vault counts, as a single scan does not need it."""
    head = Head("oasis", arguments.data, arguments.out)
    names = [(kind, size) for kind in ("smooth", "confined") for size in LOSSES]
    files = [head.files(*name)[:2] for name in (("none", 0), ("none", 1), *names)]
    del head
    for paths in files:
        kept(measures(arguments.out, *paths))

    def visit(paths):
        found = measures(arguments.out, *paths)
        return visit_arrays(found[BRAIN], VAULT.compute(found.files, found[BRAIN]))

    def follow(count):
        return percent(*(compare_visits(*both) for both in pairwise(map(visit, files[:count]))))

    follow(2)
    seconds = {}
    for count in (2, 10):
        with peak_memory() as peak:
            seconds[count] = timed(follow, count)[1]
        print(f"{count} visits: {seconds[count]:.1f} s, {peak[0]:.2f} GB")
    targets.at_most("a pair, seconds", seconds[2], 8)
    targets.at_most("ten visits over two", seconds[10] / seconds[2], 9 * 1.1)


for part in (speed, rescans, peer, oasis):  # first, so that the others leave it no memory
    part()
targets.finish()
