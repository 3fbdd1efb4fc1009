"""The direct comparison of two scans, on the temporal lobes of the MNI template."""

import numpy as np
import pytest
import visits
from scipy import ndimage

from atrophia.anatomy import HIPPOCAMPI
from atrophia.evaluation.longitudinal.rates import rates_from_pairs
from atrophia.imaging.longitudinal.halfway import Halfway
from atrophia.imaging.longitudinal.skull import skull_growth, skull_mask
from atrophia.measures.change import compare_visits, visit_arrays
from atrophia.measures.mni import mni_brain, mni_labels
from atrophia.report.change.loss_map import local_change
from atrophia.volume import Grid, Volume, bounds, zoom


@pytest.fixture(scope="module")
def lobes():
    labels = mni_labels().data
    start, stop = bounds(np.isin(labels, HIPPOCAMPI))
    box = tuple(map(slice, start - 16, stop + 16))
    return 200 * mni_brain().data[box], labels[box]


def visit(image, labels, seed, offsets=0, noise=0.015, **scanner):
    scan = visits.rescan(image, labels, seed, offsets, noise, **scanner)
    return visit_arrays(visits.as_brain(*scan))


def percent(*scans):
    pairs = list(map(compare_visits, scans, scans[1:]))
    return rates_from_pairs(pairs, range(len(scans))).rates["percent"]


@pytest.fixture(scope="module")
def baseline(lobes):
    return visit(*lobes, seed=0)


@pytest.fixture(scope="module")
def shrunk(lobes):
    region = np.isin(lobes[1], HIPPOCAMPI)
    offsets = visits.smooth_shrinkage(region, 0.06)
    return visit(*lobes, 1, offsets), visits.true_change(region, offsets)


def test_a_known_loss_is_measured_where_it_is(baseline, shrunk):
    pair = compare_visits(baseline, shrunk[0])
    rates = rates_from_pairs([pair], [70, 72]).rates
    assert rates.at["Hippocampi", "percent_per_year"] == pytest.approx(shrunk[1] / 2, rel=0.1)
    assert rates.at["Hippocampi", "exceeds_noise"]
    found = local_change([pair])
    worst = found.voxel_to_world @ [*np.unravel_index(found.data.argmin(), found.data.shape), 1]
    hippocampi = np.argwhere(np.isin(shrunk[0]["labels"], HIPPOCAMPI))
    assert np.linalg.norm(hippocampi - worst[:3], axis=1).min() < 5


def test_the_interval_of_a_large_loss_holds_the_truth(lobes, baseline):
    region = np.isin(lobes[1], HIPPOCAMPI)
    offsets = visits.confined_shrinkage(region, 0.3)
    pair = compare_visits(baseline, visit(*lobes, 2, offsets))
    found = rates_from_pairs([pair], [0, 1]).rates.loc["Hippocampi"]
    assert found["low"] < visits.true_change(region, offsets) < found["high"]


def test_a_loss_confined_to_the_hippocampi(lobes, baseline):
    region = np.isin(lobes[1], HIPPOCAMPI)
    offsets = visits.confined_shrinkage(region, 0.08)
    found = percent(baseline, visit(*lobes, 2, offsets))["Hippocampi"]
    assert found == pytest.approx(visits.true_change(region, offsets), rel=0.1)


def test_a_loss_into_the_fluid_beside_the_hippocampi_in_scans_without_noise(lobes):
    image, labels = lobes
    region = np.isin(labels, HIPPOCAMPI)
    room = ndimage.binary_dilation(region, iterations=5) & (image > 0) & (image < 98) & ~region
    offsets = visits.confined_shrinkage(region, 0.08, room)
    found = percent(visit(*lobes, 0, noise=0), visit(*lobes, 0, offsets, noise=0))["Hippocampi"]
    assert found == pytest.approx(visits.true_change(region, offsets), rel=0.15)


def test_fluid_in_place_of_the_hippocampi_s_outer_voxels_is_a_loss(lobes, baseline):
    image, labels = lobes
    gone = visits.outer_voxels(np.isin(labels, HIPPOCAMPI), 0.15)
    later = visit(np.where(gone, np.percentile(image[labels == 4], 10), image), labels * ~gone, 7)
    there, back = percent(baseline, later), percent(later, baseline)
    assert 0.65 < there["Hippocampi"] / (100 * np.log(0.85)) < 1.1  # see docs/change.md
    assert (there + back).abs().max() < 0.05


def test_patches_of_shading_are_not_atrophy(lobes):
    found = percent(visit(*lobes, 8, noise=0), visit(*lobes, 9, noise=0))
    assert found[["Brain", "Hippocampi", "Amygdalae"]].abs().max() < 0.15


def test_new_lesions_of_the_white_matter_are_not_growth(lobes):
    spotted = visits.with_lesions(*lobes, voxels=4000)
    found = percent(visit(*lobes, 10), visit(spotted, lobes[1], 11))
    assert abs(found["Brain"]) < 0.3


def folded_brain(thickness_mm, seed):
    """Folded white matter under a cortex of one thickness, made sharp and then blurred."""
    z, y, x = (np.indices((144,) * 3, np.float32) - 71.5) / 2
    radius = np.sqrt(z * z + y * y + x * x)
    folds = sum(np.sin(a / 4.5) * np.cos(b / 4.5) for a, b in ((z, y), (y, x), (x, z)))
    white = ((folds > 0.55) | (radius < 10)) & (radius < 27)
    depth = ndimage.gaussian_filter(ndimage.distance_transform_edt(~white) / 2 - 0.25, 1)
    solid = np.clip(2 * (thickness_mm - depth) + 0.5, 0, 1) * (radius > 5)
    sharp = 36 + solid * (72 + 72 * white)
    image = ndimage.gaussian_filter(sharp, 1.2)[::2, ::2, ::2] * (radius < 34)[::2, ::2, ::2]
    labels = np.select([radius <= 5, white, solid > 0.5], [4, 2, 1028])[::2, ::2, ::2]
    return visit(image, labels.astype(np.int16), seed)


def test_a_cortex_that_thinned_is_not_taken_for_white_matter():
    pair = compare_visits(folded_brain(2.8, 0), folded_brain(2.6, 1))
    before, after = (dict(zip(pair["columns"], row, strict=True)) for row in pair["values"])
    thinning = np.log(after["MeanThickness"] / before["MeanThickness"])
    assert thinning == pytest.approx(np.log(2.6 / 2.8), rel=0.1)
    white, cortex = (
        after[name] - before[name]
        for name in ("Left-Cerebral-White-Matter", "Left-Cerebral-Cortex")
    )
    assert abs(white) < 0.15 * abs(cortex)  # the fluid's blur reaches through the cortex


def test_a_brain_that_was_cut_closer_at_one_visit_has_not_shrunk(lobes, baseline):
    image, labels = lobes
    kept = ndimage.binary_erosion(image > 0, iterations=2)
    assert abs(percent(baseline, visit(image * kept, labels * kept, 6))["Brain"]) < 0.3


def test_swapping_two_visits_reverses_every_change(baseline, shrunk):
    there, back = percent(baseline, shrunk[0]), percent(shrunk[0], baseline)
    assert (there + back).abs().max() < 0.05


def test_a_visit_in_between_changes_little(lobes, baseline, shrunk):
    middle = visit(*lobes, 3, visits.smooth_shrinkage(np.isin(lobes[1], HIPPOCAMPI), 0.03))
    gaps = percent(baseline, middle, shrunk[0]) - percent(baseline, shrunk[0])
    assert gaps[["Brain", "Hippocampi"]].abs().max() < 0.3


def test_a_blurred_scan_is_stated_and_is_not_atrophy(lobes, baseline):
    same, blurred = (
        rates_from_pairs([compare_visits(baseline, visit(*lobes, 4, blur_mm=mm))], [0, 1])
        for mm in (0, 0.8)
    )
    for change, stated in ((same, False), (blurred, True)):
        assert abs(change.rates.at["Hippocampi", "percent"]) < 0.6
        assert any("sharpness" in note for note in change.notes) == stated
    widths = [(c.rates["high"] - c.rates["low"])["Hippocampi"] for c in (same, blurred)]
    assert widths[1] > 2 * widths[0]


def test_other_folds_are_another_person(lobes, baseline):
    folds = np.random.default_rng(0).normal(size=(3, *lobes[0].shape))
    folds = ndimage.gaussian_filter(folds, (0, 4, 4, 4))
    other = visit(*lobes, 5, (2.5 * folds / folds.std()).astype(np.float32))
    change = rates_from_pairs([compare_visits(baseline, other)], [0, 1], names=["p1_bl", "p1_m12"])
    assert change.rates.empty
    assert "p1_bl and p1_m12 are not of the same person" in change.refusal


def test_one_scan_under_two_dates_is_refused(baseline):
    assert (
        "one scan, twice" in rates_from_pairs([compare_visits(baseline, baseline)], [0, 1]).refusal
    )


def head(scale, brain_mm, scalp_mm, seed):
    """A brain, in dark fluid and bone, in a bright scalp. All three are ellipsoids."""
    points = (np.indices((110,) * 3, np.float32) - 54.5) / scale
    radius = np.sqrt((points[0] * 1.1) ** 2 + points[1] ** 2 + (points[2] * 1.2) ** 2)
    layers = ((brain_mm, 0.6), (40, -1.2), (scalp_mm, 1.4))
    image = sum(step / (1 + np.exp((radius - edge).clip(-20, 20) / 0.5)) for edge, step in layers)
    image = image + np.random.default_rng(seed).normal(0, 0.03, radius.shape)
    volume = Volume(image.astype(np.float32), zoom(1, -54.5))
    return volume, volume.like(skull_mask(volume.data, radius < brain_mm))


@pytest.mark.parametrize("scale", [1, 1.004])
def test_the_skull_gives_the_scale_though_brain_and_scalp_shrink(scale):
    heads, skulls = zip(head(1, 33, 48, 0), head(scale, 32.5, 47, 1), strict=True)
    by_brain = scale * 32.5 / 33
    space = Halfway(Grid((1, 1, 1), np.eye(4)), (zoom(by_brain**-0.5), zoom(by_brain**0.5)))
    assert skull_growth(heads, skulls, space) == pytest.approx(3 * np.log(scale), abs=1e-3)
