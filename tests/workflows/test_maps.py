import nibabel as nib
import numpy as np
import pytest
from scipy import ndimage

import atrophia
from atrophia.anatomy import TISSUE_OF
from atrophia.imaging.sampling import shrink
from atrophia.imaging.tissue import GREY, among
from atrophia.measures.mni import mni_labels
from atrophia.workflows.simulate import ATROPHIED


@pytest.fixture
def maps(tmp_path):
    """As SPM writes them, with NaN outside the brain."""
    labels, random, rows = mni_labels(), np.random.default_rng(0), ["id,diagnosis"]
    grey, lesion = (
        shrink(labels.like(each.astype("f4")), 4)
        for each in (among(TISSUE_OF[labels.data], GREY), np.isin(labels.data, ATROPHIED))
    )
    (tmp_path / "maps").mkdir()
    for number in range(16):
        noise = ndimage.gaussian_filter(random.normal(0, 0.3, grey.data.shape), 1)
        data = np.where(
            grey.data > 0, grey.data * (1 + noise) - 0.4 * (number % 2) * lesion.data, np.nan
        )
        nib.save(
            nib.Nifti1Image(data.astype("f4"), grey.voxel_to_world),
            tmp_path / f"maps/mwc1s{number}.nii",
        )
        rows.append(f"s{number},{'AD' if number % 2 else 'CN'}")
    (tmp_path / "maps/participants.tsv").write_text("\n".join(rows))
    return tmp_path / "maps"


def test_supplied_maps_go_from_a_report_to_a_prediction(maps, tmp_path):
    results = atrophia.evaluate(
        maps, tmp_path / "out", target="diagnosis", folds=2, save_models=True
    )
    assert list(results.metrics) == ["svm", "kda", "fusion"]
    assert all(metrics["auc"].value > 0.9 for metrics in results.metrics.values())
    assert "after decomposition" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    (person,) = atrophia.predict(
        tmp_path / "out/fusion.atrophia", maps / "mwc1s1.nii", tmp_path / "new"
    ).assessments()
    assert person.predicted == "AD"
    assert "Hippocampus" in next(iter(person.drivers))


def test_maps_on_another_grid_are_named(maps, tmp_path):
    nib.save(nib.load(maps / "mwc1s3.nii", mmap=False).slicer[1:], maps / "mwc1odd.nii")
    with pytest.raises(atrophia.InputError, match=r"^mwc1odd\.nii: not on the other maps' grid"):
        atrophia.process(maps, tmp_path / "out")
