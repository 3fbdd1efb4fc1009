import nibabel as nib
import pytest
from simulations import write_maps

import atrophia


@pytest.fixture
def maps(tmp_path):
    return write_maps(tmp_path / "maps", 16)


def test_supplied_maps_go_from_a_report_to_a_prediction(maps, tmp_path):
    results = atrophia.evaluate(
        maps, tmp_path / "out", target="diagnosis", folds=2, save_models=True
    )
    assert list(results.metrics) == ["svm", "kda", "fusion"]
    assert all(metrics["auc"].value > 0.9 for metrics in results.metrics.values())
    assert "after decomposition" in (tmp_path / "out/report.html").read_text(encoding="utf-8")
    (person,) = atrophia.predict(
        tmp_path / "out/fusion.atrophia", maps / "mwc1s1.nii.gz", tmp_path / "new"
    ).assessments()
    assert person.predicted == "AD"
    assert "Hippocampus" in next(iter(person.drivers))


def test_maps_on_another_grid_are_named(maps, tmp_path):
    nib.save(nib.load(maps / "mwc1s3.nii.gz", mmap=False).slicer[1:], maps / "mwc1odd.nii")
    with pytest.raises(atrophia.InputError, match=r"^mwc1odd\.nii: not on the other maps' grid"):
        atrophia.process(maps, tmp_path / "out")
