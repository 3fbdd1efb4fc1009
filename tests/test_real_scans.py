"""A short run on public scans. See docs/contributing.md for where they go."""

import nibabel as nib
import numpy as np

import atrophia
from atrophia.anatomy import PARCELS


def dice(one, other):
    return 2 * (one & other).sum() / (one.sum() + other.sum())


def test_a_head_goes_through_the_network(real_data, tmp_path):
    (record,) = atrophia.process(real_data / "ixi/sub-IXI049", tmp_path).records
    assert record.status == "passed"
    found = nib.load(next(tmp_path.rglob("*_dseg.nii.gz"))).get_fdata()
    expected = nib.load(real_data / "ixi-reference/sub-IXI049_muse.nii.gz").get_fdata()
    assert dice(found == 17, expected == 48) > 0.8
    assert dice(found == 53, expected == 47) > 0.8
    assert len(np.unique(found)) > 100


def test_registration_brings_two_people_together(real_data):
    def path(number, kind):
        return real_data / f"oasis1-brains/OAS1_000{number}_{kind}.nii.gz"

    warp = atrophia.register(path(4, "brain"), path(1, "brain"))
    found, expected = (
        warp.apply(path(1, "aseg"), labels=True).get_fdata(),
        nib.load(path(4, "aseg")).get_fdata(),
    )
    assert np.mean([dice(found == k, expected == k) for k in np.unique(expected)[1:]]) > 0.72
    assert warp.jacobian().get_fdata().min() > 0


def test_published_tables_load_as_they_are(real_data):
    for pattern, people in (("abide-tables/*.tsv", 1035), ("enigma-tables/metr*.csv", 20)):
        first, *others = sorted(real_data.glob(pattern))
        table = atrophia.load_study(first, tables=others).tables.values
        known = {
            f"{name[:-6]}{measure}"
            for name in PARCELS.values()
            for measure in ("thickness", "area")
        }
        assert (len(table), known | {"Left-Hippocampus"} <= set(table)) == (people, True)
