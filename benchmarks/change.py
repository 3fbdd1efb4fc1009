"""Change over visits: real rescans, known losses in two real heads, refusals, OASIS-2 and speed."""

from itertools import combinations, cycle, pairwise, product

from harness import Targets, peak_memory, start, timed

arguments = start(__doc__, threads=2)

import json
import warnings
from functools import lru_cache

import nibabel as nib
import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
import visits
from scipy import ndimage

import atrophia
from atrophia.anatomy import HIPPOCAMPI, TISSUE_OF, VENTRICLES, Tissue
from atrophia.evaluation.longitudinal.rates import change_measures, rates_from_pairs
from atrophia.imaging.sampling import cubic, resample
from atrophia.io.names import ScanName
from atrophia.io.scans import Scan
from atrophia.measures.brain import BRAIN
from atrophia.measures.change import compare_visits, visit_arrays
from atrophia.measures.regions import REGIONS, named
from atrophia.measures.store import ScanMeasures, Store, scan_digest
from atrophia.measures.vault import VAULT
from atrophia.volume import Grid, Volume, bounds

RESCANS = (("1003", "1023"), ("1004", "1024"), ("1019", "1039"))
TRACED = (*np.ravel(RESCANS).tolist(), "1119", "1125")
LOSSES, DRAWS = (1, 4, 7, 10), 6
#: The method was developed on the first of these whole heads, and only checked on the second.
HEADS = {"oasis": "OAS1_0001_MR1/mri/orig.mgz", "ecog": "mne-ecog/mri/T1.mgz"}
#: Each kind of simulated loss, and the measure that it is a loss of.
KINDS = {
    "smooth": "Hippocampi",
    "confined": "Hippocampi",
    "general": "Brain",
    "receding": "Brain",
    "fluid": "Ventricles",
}
#: No change, but another scanner.
SCANNERS = {"scale": {"scale": 1.005}, "blur": {"blur_mm": 0.8}, "noise": {"noise": 0.07}}
targets, store = Targets(), Store((arguments.out / ".store",))
folder = arguments.out / "visits"
folder.mkdir(exist_ok=True)


def measures(image, segmentation=None):
    scan = Scan(ScanName("benchmark"), image, segmentation)
    return ScanMeasures(store, scan, scan_digest(scan))


def traced(name):
    return measures(arguments.data / f"traced/{name}_brain.nii.gz")


@lru_cache(1)
def head(name):
    """A whole head, upright, with its labels and the inside of its skull."""
    found = measures(arguments.data / "freesurfer" / HEADS[name])
    brain = found[BRAIN]
    labels, within = (np.pad(brain[key], 12) for key in ("labels", "intracranial"))
    upright = Volume.from_arrays(brain, "labels").grid.window(np.full(3, -12), np.zeros(3, int))
    grid = Grid(labels.shape, brain["upright_to_world"] @ upright.voxel_to_world)
    # Its own noise would be a texture that both visits share, as no real pair does.
    image = ndimage.gaussian_filter(resample(found.files.image, grid, cubic).data, 0.5).clip(1)
    return image, labels, within, upright.voxel_to_world


def fluid_and_grey(image, labels):
    return [np.median(image[TISSUE_OF[labels] == each]) for each in (Tissue.FLUID, Tissue.CORTEX)]


@lru_cache(1)
def receding(name):
    image, labels, within, _ = head(name)
    brain = TISSUE_OF[labels] > Tissue.FLUID
    return visits.Receding(image, brain, within, *fluid_and_grey(image, labels))


def shrunk(name, kind, loss):
    """A head's image and labels, the offsets at which to read them, and the true change."""
    image, labels, within, _ = head(name)
    region, dark = np.isin(labels, HIPPOCAMPI), image < np.mean(fluid_and_grey(image, labels))
    if kind == "smooth":
        offsets = visits.smooth_shrinkage(region, loss)
    elif kind == "confined":
        room = ndimage.binary_dilation(region, iterations=5) & dark & ~region
        offsets = visits.confined_shrinkage(region, loss, room)
    elif kind == "general":
        region = (TISSUE_OF[labels] > Tissue.FLUID) & ~dark
        offsets = visits.confined_shrinkage(region, loss, within & dark, within)
    elif kind == "fluid":
        region = np.isin(labels, VENTRICLES)
        offsets = visits.confined_shrinkage(region, loss, within=within)
    elif kind == "receding":
        return *receding(name).scan(labels, loss), 0, 100 * np.log1p(-loss)
    else:
        return image, labels, 0, 0
    return image, labels, offsets, visits.true_change(region, offsets)


def simulated(name, kind, size):
    """A visit's arrays and its true change. For no change, `size` only sets the seed."""
    image, labels, truth = (
        folder / f"{name}_{kind}{size}{ending}" for ending in ("_T1w.nii", "_dseg.nii", ".json")
    )
    if not truth.exists():
        *source, offsets, change = shrunk(name, kind, size / 100)
        seed = [size, *kind.encode()]
        made = visits.rescan(*source, seed, offsets, **SCANNERS.get(kind, {}))
        for data, path in zip(made, (image, labels), strict=True):
            nib.save(nib.Nifti1Image(data, head(name)[3]), path)
        truth.write_text(json.dumps(change))
    return kept(measures(image, labels)), json.loads(truth.read_text())


def kept(found):
    return visit_arrays(found[BRAIN], found[VAULT])


def percent(*pairs):
    return rates_from_pairs(pairs, np.arange(len(pairs) + 1)).rates["percent"]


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


def known_losses():
    for name, (kind, measure) in product(HEADS, KINDS.items()):
        starts = [(kind, 0)] if kind == "receding" else [("none", 0), ("none", 1)]
        baselines, found = [simulated(name, *start)[0] for start in starts], []
        for baseline, size in zip(cycle(baselines), LOSSES):
            later, truth = simulated(name, kind, size)
            found.append((truth, percent(compare_visits(baseline, later))[measure]))
        print(f"{name}, {kind} loss of {measure}, true and measured: {np.round(found, 2).tolist()}")
        check_line(found)


def boxed_visit(image, labels, seed, offsets=0):
    brain = visits.as_brain(*visits.rescan(image, labels, seed, offsets))
    return visit_arrays(brain)


def repeated_losses():
    """Noise moves the hippocampi's intercept by 0.3% in four pairs, so this has many, in a box."""
    for name in HEADS:
        image, labels, within, _ = head(name)
        start, stop = bounds(np.isin(labels, HIPPOCAMPI))
        box = tuple(map(slice, start - 14, stop + 14))
        lobes = (image * within)[box] * 180 / np.median(image[labels == 2]), labels[box]
        baselines = [boxed_visit(*lobes, draw) for draw in range(DRAWS)]
        for kind in ("smooth", "confined"):
            found = []
            for size in LOSSES:
                *_, offsets, truth = shrunk(name, kind, size / 100)
                for draw, baseline in enumerate(baselines):
                    later = boxed_visit(*lobes, [draw, size, *kind.encode()], offsets[:, *box])
                    found.append((truth, percent(compare_visits(baseline, later))["Hippocampi"]))
            print(f"{name}, {kind} loss of Hippocampi, in {len(found)} pairs")
            check_line(found)


def check_line(found):
    slope, intercept = np.polyfit(*np.transpose(found), 1)
    targets.at_most(f"slope {slope:.3f}, from 1", abs(slope - 1), 0.1)
    targets.at_most(f"intercept {intercept:.2f}%, from 0", abs(intercept), 0.2)


def no_loss():
    baseline = simulated("oasis", "none", 0)[0]
    for kind in ("none", *SCANNERS):
        pair = compare_visits(baseline, simulated("oasis", kind, 1)[0])
        change = rates_from_pairs([pair], [0, 1])
        shown = change.rates["percent"][:4].round(2).to_dict()
        print(f"no loss, {kind}: {shown}; skull {100 * pair['scale']:.2f}%", *change.notes)


def third_visit():
    a, b, c = (simulated("oasis", *v)[0] for v in (("none", 0), ("general", 4), ("confined", 7)))
    gaps = percent(compare_visits(a, b), compare_visits(b, c)) - percent(compare_visits(a, c))
    for name in ("Brain", "Hippocampi"):
        targets.at_most(f"A to B to C, less A to C, {name}, %", abs(gaps[name]), 0.3)
    print(f"the same for the ventricles: {gaps['Ventricles']:.2f}")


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
    names = [(kind, size) for kind in ("smooth", "confined") for size in LOSSES]
    files = [folder / f"oasis_{k}{n}_{{}}.nii" for k, n in (("none", 0), ("none", 1), *names)]

    def visit(file):
        found = measures(*(file.with_name(file.name.format(end)) for end in ("T1w", "dseg")))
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


for part in (rescans, known_losses, repeated_losses, no_loss, third_visit, oasis, speed):
    part()
targets.finish()
