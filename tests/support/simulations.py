"""Simulated data with known answers, for the tests and the benchmarks."""

import nibabel as nib
import numpy as np
import pandas as pd
from scipy import ndimage
from scipy.spatial.transform import Rotation

from atrophia.anatomy import HEAD_SIZE, PAIRS, PARCEL_NAMES, TISSUE_OF, Tissue
from atrophia.imaging.sampling import resample, shrink
from atrophia.imaging.tissue import GREY, among
from atrophia.measures.mni import mni_labels
from atrophia.volume import Grid, Volume
from atrophia.workflows.simulate import ATROPHIED

_AFFECTED = ("Hippocampus", "Amygdala", "entorhinal", "parahippocampal", "inferiortemporal")


def region_table(
    people, classes=("CN", "AD"), effect=1.0, seed=0, measures=("thickness",), sites=0
):
    """Labels and measures in one table. The last class has `effect` SDs less in a few regions."""
    random = np.random.default_rng(seed)
    stage = np.arange(people) % len(classes)
    age, head = random.uniform(60, 88, people).round(), random.normal(1.5e6, 1.2e5, people).round()
    table = {
        "participant_id": [f"p{seed}-{number:03}" for number in range(people)],
        "diagnosis": np.array(classes)[stage],
        "age": age,
        "sex": random.choice(["F", "M"], people),
        HEAD_SIZE: head,
    }
    if sites:
        table["site"] = random.choice(list("ABCDEFGH"[:sites]), people)
    typical = {"thickness": 2.5, "area": 2500, "volume": 6000, "suvr": 1.2}
    names = {f"{side}-{name}": "volume" for side in ("Left", "Right") for name in list(PAIRS)[6:]}
    names |= {f"{h}h_{name}_{m}": m for m in measures for h in "lr" for name in PARCEL_NAMES}
    common = random.normal(0, 0.5, people)
    for name, measure in names.items():
        loss = effect * stage / (len(classes) - 1) * any(word in name for word in _AFFECTED)
        z = random.normal(size=people) + common - loss - (age - 74) / 30
        size = {"volume": head / 1.5e6, "area": (head / 1.5e6) ** (2 / 3)}.get(measure, 1)
        table[name] = (typical[measure] * size * np.exp(0.07 * z)).round(4)
    return pd.DataFrame(table)


def folded_cortex(thickness_mm, gap_mm, seed=0, size=56):
    """Shares of white matter and of tissue in oblique, wavy gyri whose banks are `gap_mm` apart.

    Also the cortex's mask. The white surface is folded, and the cortex is exactly this thick.
    """
    random, fine = np.random.default_rng(seed), 3
    axis = (np.arange(size * fine, dtype=np.float32) + 0.5) / fine - size / 2
    turn = Rotation.random(random_state=seed).as_matrix().astype(np.float32)
    x, y, z = np.tensordot(turn, np.array(np.meshgrid(axis, axis, axis, indexing="ij")), 1)
    core, bend = 2, 60  # half a gyrus's white matter; the radius that the gyri curve on
    period = 2 * (core + thickness_mm) + gap_mm
    across = np.abs(np.hypot(x + bend, y) % period - period / 2)
    sulcus = period / 2 - core
    distance = np.where(
        z > 0,
        np.hypot(across, np.maximum(z - 6, 0)) - core,
        sulcus - np.hypot(period / 2 - across, np.maximum(-z - 6, 0)),
    )
    inner, solid = (
        (distance < depth).reshape([size, fine] * 3).mean(axis=(1, 3, 5))
        for depth in (0, thickness_mm)
    )
    cortex = solid - inner > 0.4
    inner, solid = ((a + random.normal(0, 0.04, a.shape)).clip(0, 1) for a in (inner, solid))
    return inner, solid, cortex.astype(int)


def pet_of(labels, random, tracer="amyloid", shift_mm=30, turn_deg=15):
    """A blurred, noisy PET of a label image, and the true map from its world to the PET's."""
    tissues = TISSUE_OF[labels.data]
    grey, white = {"amyloid": (1.9, 1.8), "negative": (1.0, 1.9), "fdg": (3.5, 1.0)}[tracer]
    levels = np.zeros(len(Tissue))
    levels[[Tissue.CORTEX, Tissue.DEEP_GREY]] = grey
    levels[[Tissue.WHITE, Tissue.CEREBELLAR_WHITE, Tissue.STEM]] = white
    levels[[Tissue.CEREBELLAR_GREY, Tissue.FLUID]] = 3 if tracer == "fdg" else 1, 0.15
    uptake = levels[tissues] * random.normal(1, 0.12, labels.data.max() + 1)[labels.data]
    spacing, margin = labels.grid.spacing_mm, np.ceil(18 / labels.grid.spacing_mm).astype(int)
    uptake = np.pad(uptake, margin[:, None].repeat(2, 1)).astype(np.float32)
    outside = ndimage.distance_transform_edt(uptake == 0, spacing)
    uptake += 0.5 * ((outside > 9) & (outside < 14))
    texture = ndimage.zoom(random.normal(1, 0.06, (9, 9, 9)), np.array(uptake.shape) / 9, order=1)
    uptake = ndimage.gaussian_filter(uptake * texture, 6 / 2.355 / spacing)
    to_world = labels.grid.window(-margin, labels.data.shape + margin).voxel_to_world
    centre = to_world[:3] @ [*ndimage.center_of_mass(uptake), 1]
    axis, way = (vector / np.linalg.norm(vector) for vector in random.normal(size=(2, 3)))
    moved = np.eye(4)
    moved[:3, :3] = Rotation.from_rotvec(turn_deg * axis, degrees=True).as_matrix()
    moved[:3, 3] = centre - moved[:3, :3] @ centre + shift_mm * way
    shape, pet_to_world = np.array([128, 128, 90]), np.diag([-2.0, 2.0, 2.4, 1])
    pet_to_world[:3, 3] = centre + shift_mm * way / 2 - pet_to_world[:3, :3] @ shape / 2
    to_source = np.linalg.inv(moved @ to_world) @ pet_to_world
    clean = ndimage.affine_transform(uptake, to_source, output_shape=tuple(shape), order=1)
    noise = ndimage.gaussian_filter(random.normal(0, 0.5, shape), 0.8)
    return Volume(
        (5000 * (clean + noise * np.sqrt(clean + 0.02))).astype("f4"), pet_to_world
    ), moved


#: A place on the upper outer side of the body of MNI152's left hippocampus.
DENT_MM = np.array([-33.0, -24.0, -11.0])


def hippocampus_mask(random, dent_mm=0.0, scale=1.0, mask=None):
    """A left hippocampus with a shape of its own. Its volume depends on `scale` alone."""
    mask = mask or mni_labels().like(mni_labels().data == 17).cropped()
    mask = Volume(
        np.pad(mask.data, 6), mask.grid.window(np.full(3, -6), np.zeros(3, int)).voxel_to_world
    )
    depth = ndimage.distance_transform_edt(mask.data) - ndimage.distance_transform_edt(~mask.data)
    wobble = ndimage.gaussian_filter(random.normal(size=depth.shape), 3)
    world = np.moveaxis(np.indices(depth.shape), 0, -1) + mask.voxel_to_world[:3, 3]
    dent = dent_mm * np.exp(-((world - DENT_MM) ** 2).sum(axis=-1) / (2 * 3.5**2))
    field = ndimage.gaussian_filter(depth, 0.7) + 0.35 * wobble / wobble.std() - dent
    level = np.sort(field, axis=None)[-mask.data.sum()]
    return Volume(field >= level, np.diag([scale] * 3 + [1]) @ mask.voxel_to_world)


def three_parts(people, voxels, contrast=0.5, seed=0):
    """Labels, and rows as class part + shared part + sparse noise; then each of those."""
    random, labels = np.random.default_rng(seed), np.arange(people) % 2
    specific = (1 + contrast * random.normal(size=(2, voxels)))[labels]
    shared = 0.3 * random.normal(size=(people, 6)) @ random.normal(size=(6, voxels))
    noise = (random.random((people, voxels)) < 0.05) * random.normal(0, 6, (people, voxels))
    return labels, specific + shared + noise, specific, shared, noise


def write_maps(folder, people, loss=0.4):
    """Grey-matter maps as SPM names them: 64³ voxels of 4 mm, with NaN outside the brain."""
    labels, random, rows = mni_labels(), np.random.default_rng(0), ["id\tdiagnosis"]
    grid = Grid((64, 64, 64), nib.affines.from_matvec(4 * np.eye(3), [-126, -144, -110]))
    grey, lesion = (
        resample(shrink(labels.like(mask.astype("f4")), 4), grid).data
        for mask in (among(TISSUE_OF[labels.data], GREY), np.isin(labels.data, ATROPHIED))
    )
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(people):
        noise = ndimage.gaussian_filter(0.3 * random.standard_normal(grid.shape, "f4"), 1)
        data = np.where(grey > 0, grey * (1 + noise) - loss * (number % 2) * lesion, np.nan)
        nib.save(nib.Nifti1Image(data, grid.voxel_to_world), folder / f"mwc1s{number}.nii.gz")
        rows.append(f"s{number}\t{'AD' if number % 2 else 'CN'}")
    (folder / "participants.tsv").write_text("\n".join(rows))
    return folder
