"""Real whole heads, given a known loss and scanned again in simulation. Each visit is a file."""

import json
from functools import cached_property

import nibabel as nib
import numpy as np
import visits
from scipy import ndimage

from atrophia.anatomy import HIPPOCAMPI, PAIRS, PARCELS, TISSUE_OF, VENTRICLES, Tissue
from atrophia.evaluation.longitudinal.rates import rates_from_pairs
from atrophia.imaging.sampling import cubic, resample
from atrophia.io.names import ScanName
from atrophia.io.scans import Scan
from atrophia.measures.brain import BRAIN
from atrophia.measures.change import visit_arrays
from atrophia.measures.store import ScanMeasures, Store, scan_digest
from atrophia.measures.vault import VAULT
from atrophia.norms.composites import LOBES
from atrophia.volume import Grid, Volume

#: The method was developed on the first two, and only checked on the third.
HEADS = {
    "oasis": "OAS1_0001_MR1/mri/orig.mgz",
    "ecog": "mne-ecog/mri/T1.mgz",
    "aomic": "aomic-0001/mri/orig.mgz",
}
LOSSES = (1, 4, 7, 10)
#: No change, but another scanner.
SCANNERS = {"scale": {"scale": 1.005}, "blur": {"blur_mm": 0.8}, "noise": {"noise": 0.07}}
#: These losses are made in a sharp object, and their first visit is that object's scan.
SHARP = ("receding", "shrinking")
_TEMPORAL = {f"{side}_{name}_volume" for side in ("lh", "rh") for name in LOBES["temporal"]}
REGIONS = {
    "Hippocampi": HIPPOCAMPI,
    "Amygdalae": PAIRS["Amygdala"],
    "LateralVentricles": VENTRICLES,
    "TemporalLobes": [number for number, name in PARCELS.items() if name in _TEMPORAL],
}


def measures(out, image, segmentation=None):
    scan = Scan(ScanName("benchmark"), image, segmentation)
    return ScanMeasures(Store((out / ".store",)), scan, scan_digest(scan))


def kept(found):
    return visit_arrays(found[BRAIN], found[VAULT])


def percent(*pairs):
    return rates_from_pairs(pairs, np.arange(len(pairs) + 1)).rates["percent"]


class Head:
    """One of `HEADS`, upright, with its labels and the inside of its skull."""

    def __init__(self, name, data, out):
        self.name, self._out = name, out
        found = measures(out, data / "freesurfer" / HEADS[name])
        brain = found[BRAIN]
        self.labels, self.within = (np.pad(brain[key], 12) for key in ("labels", "intracranial"))
        upright = Volume.from_arrays(brain, "labels").grid.window(np.full(3, -12), np.zeros(3, int))
        self._voxel_to_world = upright.voxel_to_world
        grid = Grid(self.labels.shape, brain["upright_to_world"] @ upright.voxel_to_world)
        # Its own noise would be a texture that both visits share, as no real pair does.
        self.image = ndimage.gaussian_filter(resample(found.files.image, grid, cubic).data, 0.5)
        self.image, self._tissues = self.image.clip(1), TISSUE_OF[self.labels]
        # Most voxels of small ventricles are mixed with tissue, so their median is too bright.
        fluid = np.percentile(self.image[self._tissues == Tissue.FLUID], 10)
        self._levels = fluid, np.median(self.image[self._tissues == Tissue.CORTEX])

    def visit(self, kind, size):
        """A visit's arrays, and each measure's true change. With no loss, `size` is only a seed."""
        image, labels, truth = self.files(kind, size)
        return kept(measures(self._out, image, labels)), json.loads(truth.read_text())

    def files(self, kind, size):
        """The paths of a visit's image, labels and true changes."""
        stem = self._out / "visits" / f"{self.name}_{kind}{size}"
        paths = [stem.with_name(stem.name + end) for end in ("_T1w.nii", "_dseg.nii", ".json")]
        if not paths[2].exists():
            stem.parent.mkdir(exist_ok=True)
            *source, offsets, changes = self.changed(kind, size / 100)
            made = visits.rescan(*source, [size, *kind.encode()], offsets, **SCANNERS.get(kind, {}))
            for data, path in zip(made, paths, strict=False):
                nib.save(nib.Nifti1Image(data, self._voxel_to_world), path)
            paths[2].write_text(json.dumps(changes, default=float))
        return paths

    def changed(self, kind, loss):
        """The image and labels after a loss, the offsets at which to read them, and the truth."""
        image, labels, within = self.image, self.labels, self.within
        dark = image < np.mean(self._levels)
        brain, hippocampi = (self._tissues > Tissue.FLUID) & ~dark, np.isin(labels, HIPPOCAMPI)
        if kind in SHARP:
            return self._sharp_change(kind, loss)
        if kind == "edges":
            image = visits.darkened_edges(image, brain, loss, *self._levels)
            return image, labels, 0, {"Brain": 100 * np.log1p(-loss)}
        if kind == "lesions":
            return visits.with_lesions(image, labels, 6000), labels, 0, {}
        if kind == "eroded":
            gone = visits.outer_voxels(hippocampi, loss)
            image = np.where(gone, np.minimum(image, self._levels[0]), image)
            return image, labels * ~gone, 0, {"Hippocampi": 100 * np.log1p(-loss)}
        if kind == "smooth":
            offsets = visits.smooth_shrinkage(hippocampi, loss)
        elif kind == "confined":
            room = ndimage.binary_dilation(hippocampi, iterations=5) & dark & ~hippocampi
            offsets = visits.confined_shrinkage(hippocampi, loss, room)
        elif kind == "general":
            offsets = visits.confined_shrinkage(brain, loss, within & dark, within)
        elif kind == "fluid":
            offsets = visits.confined_shrinkage(np.isin(labels, VENTRICLES), loss, within=within)
        else:
            return image, labels, 0, {}
        regions = {name: np.isin(labels, numbers) for name, numbers in REGIONS.items()}
        if kind == "general":  # the dark voxels in a label of tissue swell with the fluid
            regions = {n: r if "Ventricles" in n else r & ~dark for n, r in regions.items()}
        regions["Brain"] = brain
        truth = {name: visits.true_change(region, offsets) for name, region in regions.items()}
        return image, labels, offsets, truth

    def _sharp_change(self, kind, loss):
        before = self._sharp.receded(self.labels, 0)[2]
        change = self._sharp.receded if kind == "receding" else self._sharp.shrunk
        image, labels, after = change(self.labels, loss)
        parts = {"Brain": ...}
        if kind == "receding":  # nothing moves, so each voxel's loss is the nearest region's
            nearest = tuple(
                ndimage.distance_transform_edt(self._tissues <= Tissue.FLUID, None, False, True)
            )
            parts["TemporalLobes"] = np.isin(self.labels[nearest], REGIONS["TemporalLobes"])
        shares = {name: after[part].sum() / before[part].sum() for name, part in parts.items()}
        return image, labels, 0, {name: 100 * np.log(share) for name, share in shares.items()}

    @cached_property
    def _sharp(self):
        return visits.SharpHead(
            self.image, self._tissues > Tissue.FLUID, self.within, *self._levels
        )
