import nibabel as nib
import numba
import numpy as np
import pytest
import visits
from scipy import ndimage
from scipy.spatial.transform import Rotation

import atrophia
from atrophia.imaging.lanes import aligned_zeros
from atrophia.imaging.pose import find_pose
from atrophia.imaging.registration import kernels
from atrophia.imaging.registration.deformation import Deformation
from atrophia.imaging.sampling import lattice, majority, resample, shrink, transform
from atrophia.io.images import as_image, read_volume
from atrophia.measures.mni import mni_brain, mni_labels
from atrophia.volume import Grid, Volume, zoom


def stack(values):
    out = aligned_zeros(*values.shape)
    out[:] = values
    return out


def rigid(degrees, shift):
    matrix = zoom(1, np.array(shift))
    matrix[:3, :3] = Rotation.from_rotvec(degrees, degrees=True).as_matrix()
    return matrix


@pytest.fixture(scope="module")
def known():
    """A brain, a known deformation, and the brain seen through it."""
    moving = shrink(mni_brain(), 2)
    noise = ndimage.gaussian_filter(
        np.random.default_rng(0).normal(size=(3, *moving.data.shape)), (0, 7, 7, 7)
    )
    after = rigid([12, -4, 6], [8, -5, 3]) @ zoom(np.array([1.05, 1.1, 1])) @ moving.voxel_to_world
    truth = Deformation(moving.grid.world_to_voxel, (noise / noise.std()).astype(np.float32), after)
    return truth.pull(moving, moving.grid), moving, truth


@pytest.fixture(scope="module")
def warp(known):
    return atrophia.register(*map(as_image, known[:2]))


@pytest.mark.parametrize("depth", [1, 7])
def test_smoothing_matches_scipy(depth):
    values = np.random.default_rng(0).normal(size=(2, depth, 9, 32))
    out = aligned_zeros(*values.shape)
    kernels.smooth(stack(values), np.array([0.5, 0.2, 0.05], np.float32), out)
    for axis in (1, 2, 3):
        values = ndimage.correlate1d(values, [0.05, 0.2, 0.5, 0.2, 0.05], axis, mode="nearest")
    np.testing.assert_allclose(out, values, atol=1e-5)


def test_the_force_matches_its_formula():
    random = np.random.default_rng(0)
    fixed, moving, field = (
        random.random((6, 7, 16)),
        random.random((8, 9, 10)),
        random.normal(size=(3, 6, 7, 16)),
    )
    matrix = zoom(0.6, 1.0).astype(np.float32)
    products = aligned_zeros(3, 6, 7, 16)
    kernels.warp_products(stack(fixed), stack(moving[None]), matrix, stack(field), products)
    warped = ndimage.map_coordinates(
        moving, 0.6 * (np.indices(fixed.shape) + field) + 1, order=1, mode="nearest"
    )
    np.testing.assert_allclose(products, [warped, warped**2, warped * fixed], atol=1e-5)
    f, ff, w, ww, fw = (
        ndimage.uniform_filter(a, 5, mode="nearest") for a in (fixed, fixed**2, *products)
    )
    force = stack(np.array([w, ww, fw]))
    kernels.correlation_force(stack(fixed), stack(np.array([f, ff])), products, force)
    gain = (fw - f * w) / (ww - w * w + 1e-4)
    slope = (fw - f * w + 1e-4) / (ww - w * w + 1e-4)
    pull = (fixed - f - slope * (warped - w)) * gain / (ff - f * f + 1e-4)
    slopes = [ndimage.correlate1d(warped, [-1, 0, 1], axis, mode="nearest") for axis in range(3)]
    np.testing.assert_allclose(force, pull * np.array(slopes), atol=1e-3)


def test_a_step_is_composed_onto_the_field():
    random = np.random.default_rng(0)
    field = ndimage.gaussian_filter(random.normal(size=(3, 9, 9, 16)), (0, 2, 2, 2)) * 8
    pull = random.normal(size=field.shape)
    force = stack(pull)
    kernels.advance(
        stack(field), aligned_zeros(4, 9, 9, 16), np.array([1, 1, 0.4, 0.1], np.float32), force
    )
    step = 0.4 * pull / (np.linalg.norm(pull, axis=0) + 0.1)
    points = np.indices(field.shape[1:]) + step
    composed = step + [
        ndimage.map_coordinates(part, points, order=1, mode="nearest") for part in field
    ]
    assert np.abs(force - composed).max() < 0.02 < np.abs(field + step - composed).max() / 3
    assert np.abs(force - composed).mean() < np.abs(field + step - composed).mean() / 8


def test_a_known_deformation_is_recovered(known, warp):
    fixed, _, truth = known
    errors = np.linalg.norm(
        warp.deformation.positions(fixed.grid, np.eye(4)) - truth.positions(fixed.grid, np.eye(4)),
        axis=0,
    )
    assert errors[fixed.data > 0.3].mean() < 0.8  # mm, in 2 mm voxels
    assert warp.jacobian().get_fdata().min() > 0


def test_labels_stay_labels_and_land_where_they_should(known, warp):
    fixed, _, truth = known
    carried = np.asarray(warp.apply(as_image(mni_labels()), labels=True).dataobj)
    expected = truth.pull(mni_labels(), fixed.grid, majority).data
    assert set(np.unique(carried)) <= set(np.unique(mni_labels().data))
    assert np.mean(carried[expected > 0] == expected[expected > 0]) > 0.88


def test_the_inverse_returns(known, warp):
    fixed, moving, _ = known
    there = warp.deformation.positions(fixed.grid, moving.grid.world_to_voxel)
    back = warp.inverse().deformation.positions(moving.grid, fixed.grid.world_to_voxel)
    returned = np.array([ndimage.map_coordinates(part, there, order=1) for part in back])
    in_view = ((there >= 0) & (np.array(moving.data.shape) - 1 >= there.T).T).all(axis=0)
    misses = np.linalg.norm(returned - np.indices(fixed.data.shape), axis=0)
    assert misses[in_view & (fixed.data > 0.3)].max() < 0.3
    assert warp.inverse().apply(as_image(fixed)).shape == moving.data.shape


def test_the_jacobian_matches_numpy(known):
    fixed, _, truth = known
    slopes = np.array([np.gradient(part, 2) for part in truth.positions(fixed.grid, np.eye(4))])
    expected = np.linalg.det(np.moveaxis(slopes, (0, 1), (3, 4)))
    np.testing.assert_allclose(truth.jacobian(fixed.grid), expected, atol=1e-3)


def test_pushing_keeps_the_total_and_agrees_with_the_jacobian(known):
    fixed, moving, truth = known
    grid = fixed.grid.window(np.full(3, -12), np.array(fixed.data.shape) + 12)
    pushed = truth.push(mni_brain(), grid).data
    assert pushed.sum() * 8 == pytest.approx(mni_brain().data.sum(), rel=1e-4)
    pulled = truth.pull(moving, grid).data * truth.jacobian(grid)
    assert np.abs(pushed - pulled)[pulled > 0.3].mean() < 0.02


def test_a_rerun_on_one_thread_gives_the_same_warp(known, warp):
    threads = numba.get_num_threads()
    numba.set_num_threads(1)
    try:
        again = atrophia.register(*map(as_image, known[:2]))
    finally:
        numba.set_num_threads(threads)
    assert np.array_equal(again.deformation.field, warp.deformation.field)


@pytest.mark.parametrize("quality", ["fast", "accurate"])
def test_slices_register_in_their_plane(quality):
    plane = mni_brain().data[:, 115:116]
    bent = ndimage.map_coordinates(
        plane,
        np.indices(plane.shape)
        + np.array([4, 0, 3])[:, None, None, None] * np.sin(np.arange(189) / 20),
        order=1,
    )
    fixed, moving = (
        nib.Nifti1Image(plane, np.eye(4)),
        nib.Nifti1Image(bent, zoom(1, np.array([9, 30, -4]))),
    )
    found = atrophia.register(fixed, moving, quality).apply(moving).get_fdata()
    assert np.abs(found - plane).mean() < np.abs(bent - plane).mean() / 4


def test_without_the_affine_stage_the_worlds_are_taken_as_aligned(known):
    image = as_image(known[1])
    warp = atrophia.register(image, image, affine=False)
    np.testing.assert_allclose(warp.affine, np.eye(4), atol=1e-9)
    assert np.abs(warp.deformation.field).mean() < 0.02
    assert np.abs(warp.deformation.field).max() < 0.2


def test_bad_input_is_named(known):
    image = as_image(known[1])
    with pytest.raises(atrophia.InputError, match='"fast" or "accurate"'):
        atrophia.register(image, image, quality="best")
    with pytest.raises(atrophia.InputError, match="blank"):
        atrophia.register(image, nib.Nifti1Image(np.ones((9, 9, 9)), np.eye(4)))


@pytest.mark.parametrize("degrees", [(30, 0, 0), (-25, 10, 15)])
def test_the_pose_follows_a_tilted_head_with_a_long_neck(degrees):
    grid = Grid((110, 130, 190), zoom(2, np.array([-110, -150, -260])))
    head = resample(mni_brain(), grid)
    x, y, z = lattice(grid.shape, grid.voxel_to_world)
    depth = ndimage.distance_transform_edt(head.data == 0) * 2
    body = (depth > 7) & ((depth < 14) | ((np.hypot(x, y + 10) < 60) & (z < -40)) | (z < -200))
    head = head.like(head.data + 0.7 * body)
    move = rigid(degrees, [200, -50, 30])
    found = find_pose(mni_brain(), Volume(head.data, move @ head.voxel_to_world))
    corners = lattice((2, 2, 2), zoom(100, -50))
    expected = move @ find_pose(mni_brain(), mni_brain())
    assert np.abs(transform(found, corners) - transform(expected, corners)).max() < 2


@pytest.mark.parametrize("loss", [0.12, 0.24])
def test_a_wasted_brain_is_found_inside_its_bright_scalp(real_data, loss):
    folder = real_data / "freesurfer/OAS1_0001_MR1/mri"
    head = shrink(read_volume(folder / "orig.mgz"), 2)
    labels = resample(read_volume(folder / "aparc+aseg.mgz"), head.grid, majority).data
    within = ndimage.binary_closing(labels > 0, iterations=6)
    fluid = within & (head.data < 0.45 * np.median(head.data[labels == 2]))
    offsets = visits.confined_shrinkage(within & ~fluid, loss, fluid, within)
    wasted = head.like(visits.rescan(head.data, labels, 0, offsets, degrees=0)[0])
    before, after = (find_pose(mni_brain(), each) for each in (head, wasted))
    assert np.degrees(Rotation.from_matrix(after[:3, :3] @ before[:3, :3].T).magnitude()) < 5
    assert np.linalg.norm((after - before)[:3, 3]) < 8
