"""A real head, spoilt in the ways that scans are. Its labels are supplied, to spare the network."""

import numpy as np
import pytest
from spoiling import blurred, height_mm, in_thick_slices, moved, with_noisy_air, zeroed_above

import atrophia
from atrophia.io.images import read_labels, read_volume, write_volume
from atrophia.measures.checks import find_problems, too_poor_for_surfaces
from atrophia.measures.cortex import CORTEX
from atrophia.measures.spectra import thickness_block
from atrophia.processing.parallel import Workers
from atrophia.processing.pipeline import measure_more


@pytest.fixture(scope="module")
def head(real_data):
    folder = real_data / "freesurfer/aomic-0001/mri"
    return read_volume(folder / "orig.mgz"), read_labels(folder / "aparc+aseg.mgz")


def process(folder, scan, labels):
    write_volume(folder / "a.nii", scan)
    write_volume(folder / "a_dseg.nii", labels)
    return atrophia.process(atrophia.load_study(folder, segmentations=folder), folder / "out")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (moved, "motion has left ghosts"),
        (lambda scan: in_thick_slices(scan, 5), "voxels are 5.0 mm long"),
        (lambda scan: blurred(scan, 4), "it is blurred"),
    ],
)
def test_a_scan_too_poor_to_measure_fails_with_its_cause(head, tmp_path, spoil, reason):
    assert reason in process(tmp_path, spoil(head[0]), head[1]).failed["a"]


@pytest.mark.slow
def test_a_brain_whose_top_was_zeroed_by_reslicing_fails(head, tmp_path):
    level = height_mm(head[1])[head[1].data > 0].max() - 20
    failed = process(tmp_path, *(zeroed_above(each, level) for each in head)).failed
    assert "edge cuts" in failed["a"]


@pytest.mark.slow
def test_noisy_air_is_not_taken_for_motion(head, tmp_path):
    assert process(tmp_path, with_noisy_air(head[0]), head[1]).records[0].status == "passed"


@pytest.mark.slow
def test_slices_of_three_millimetres_give_volumes_only(head, tmp_path):
    processed = process(tmp_path, in_thick_slices(head[0], 3), head[1])
    (record,), columns = processed.records, processed.regions.values.columns
    assert record.status == "warning"
    assert (
        record.reason == "no cortical thickness or hippocampal surface: its voxels are 3.0 mm long"
    )
    assert record.checks["voxel_mm"] == pytest.approx(3 ** (1 / 3), rel=1e-3)
    assert "Left-Hippocampus" in columns
    assert not columns.str.endswith("_thickness").any()
    assert not list(tmp_path.rglob("*.gii"))
    wanted = [thickness_block(CORTEX).measure]
    failed = measure_more(processed, [0], wanted, Workers(), tmp_path / "out").failed
    assert "a method needs its cortical thickness" in failed["a"]


def test_a_check_without_a_value_does_not_apply():
    values = {"ghost_percent": np.nan, "coarsest_mm": 2.0}
    assert (find_problems(values), too_poor_for_surfaces(values)) == (([], []), "")
