"""The network's input is the same however a head was lit, and whatever lies in the air."""

import numpy as np
import pytest
from spoiling import shaded

from atrophia.anatomy import TISSUE_OF, Tissue
from atrophia.imaging.conforming import usual_shading
from atrophia.imaging.morphology import dilate
from atrophia.imaging.sampling import majority, resample
from atrophia.measures.labelling import conformed, pose_of
from atrophia.measures.mni import mni_brain, mni_labels
from atrophia.volume import Grid, Volume, zoom


@pytest.fixture(scope="module")
def head():
    """A small brain under a bright scalp, its pose, and the network's input."""
    brain = mni_brain()
    grid = Grid((220, 230, 210), zoom(1 / 0.85, np.array([-130, -155, -115])))
    data = resample(brain, grid).data
    skull = dilate(data > 0.1, 7)
    data[dilate(skull, 9) & ~skull] = 1.3
    scan = Volume(data, zoom(0.85) @ grid.voxel_to_world)
    pose = pose_of(scan)
    return scan, pose, conformed(scan, pose)


def brain_of(image):
    labels = mni_labels()
    small = Volume(labels.data, zoom(0.85) @ labels.voxel_to_world)
    return TISSUE_OF[resample(small, image.grid, majority).data]


def test_the_template_fits_the_brain_and_not_a_bright_scalp(head):
    scales = np.linalg.norm(head[1]["template_to_world"][:3, :3], axis=0)
    np.testing.assert_allclose(scales, 0.85, atol=0.04)


def test_white_matter_is_lit_as_usual_under_any_shading(head):
    scan, pose, clean = head
    image, tissues = conformed(shaded(scan.like(900 * scan.data)), pose), brain_of(clean)
    even = image.data / usual_shading()
    assert np.median(even[tissues == Tissue.WHITE]) == pytest.approx(1, abs=0.04)
    assert np.abs(even - clean.data / usual_shading())[tissues > 0].mean() < 0.01


def test_noisy_air_is_darkened_and_the_brain_is_not(head):
    scan, pose, clean = head
    air = ~dilate(scan.data > 0.05, 4) & ~dilate(resample(clean, scan.grid).data > 0.05, 4)
    noise = np.random.default_rng(0).uniform(0, 1.2, air.shape).astype("f4")
    image = conformed(scan.like(np.where(air, noise, scan.data)), pose)
    assert image.data[clean.data == 0].mean() < 0.02
    assert np.abs(image.data - clean.data)[brain_of(clean) > 0].max() < 0.02


def test_a_long_neck_changes_nothing(head):
    scan, pose, clean = head
    longer = Volume(
        np.pad(scan.data, [(0, 0), (0, 0), (60, 0)]), scan.voxel_to_world @ zoom(1, [0, 0, -60])
    )
    longer.data[70:150, 70:150, :55] = 0.7
    assert np.mean(np.abs(conformed(longer, pose).data - clean.data) > 1e-3) < 1e-4
