import pytest

from atrophia import InputError, load_study


def folder(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).touch()
    return root


def names(study):
    return [str(scan.name) for scan in study.scans]


def test_bids_visits_come_in_time_order(tmp_path):
    files = [f"sub-1/ses-{v}/anat/sub-1_ses-{v}_T1w.nii.gz" for v in ("M12", "M6", "bl")]
    files += ["sub-1/ses-bl/anat/sub-1_ses-bl_T2w.nii", "sub-2/anat/._sub-2_T1w.nii"]
    study = load_study(
        folder(tmp_path, *files, "sub-2/anat/sub-2_run-1_T1w.nii", "participants.tsv")
    )
    assert names(study) == ["sub-1_ses-bl", "sub-1_ses-M6", "sub-1_ses-M12", "sub-2_run-1"]
    assert study.labels == tmp_path / "participants.tsv"


def test_freesurfer_subjects_bring_their_labels(tmp_path):
    files = [
        "bert/mri/orig.mgz",
        "bert/mri/aseg.mgz",
        "bert/mri/aparc+aseg.mgz",
        "fsaverage/mri/T1.mgz",
    ]
    (scan,) = load_study(folder(tmp_path, *files)).scans
    assert scan.segmentation.name == "aparc+aseg.mgz"
    assert load_study(tmp_path / "bert").scans == (scan,)
    assert names(load_study(scan.image)) == ["bert"]


def test_freesurfer_longitudinal_runs_stay_with_their_person(tmp_path):
    subjects = ["sub-1_ses-1", "sub-1_ses-2", "sub-1_ses-1.long.sub-1", "sub-1_ses-2.long.sub-1"]
    study = load_study(folder(tmp_path, *(f"{name}/mri/orig.mgz" for name in subjects)))
    assert names(study) == subjects[:2]


def test_visits_that_a_known_study_puts_in_the_id_share_a_person(tmp_path):
    stems = ["OAS2_9001_MR1", "OAS2_9001_MR2", "OAS2_9002_MR1", "999_S_9999_bl", "999_S_9999_m06"]
    study = load_study(folder(tmp_path, *(f"{stem}.nii" for stem in stems)))
    assert sorted(names(study)) == sorted(stems)
    assert len({scan.name.person for scan in study.scans}) == 3


def test_a_plain_folder_is_matched_with_its_segmentations(tmp_path):
    folder(tmp_path, "a 1_brain.nii", "a 1_aseg.nii", "b.mgz", "b_FLAIR.nii", "notes.txt")
    study = load_study(tmp_path, segmentations=tmp_path)
    assert names(study) == ["a 1", "b"]
    assert [scan.segmentation for scan in study.scans] == [tmp_path / "a 1_aseg.nii", None]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (["notes.txt"], "no scans found"),
        (["a.nii", "sub-a.nii.gz"], "both scans of"),
        (["a.nii", "labels/b_dseg.nii"], "no segmentation matches"),
    ],
)
def test_doubtful_folders_are_refused(tmp_path, files, cause):
    with pytest.raises(InputError, match=cause):
        load_study(folder(tmp_path, *files), segmentations=tmp_path / "labels")


def test_the_fences_around_a_table_copied_out_of_markdown_are_no_one(tmp_path):
    table = "ID,Left-Hippocampus,ICV\na,3100,1450000\nb,4100,1600000\nc,3600,1380000\n"
    (tmp_path / "volumes.csv").write_text(f"```csv\n{table}```\n")
    assert list(map(str, load_study(tmp_path / "volumes.csv").names)) == ["a", "b", "c"]


def test_a_label_table_that_is_corrected_after_loading_is_read_again(tmp_path):
    (tmp_path / "volumes.csv").write_text("ID,Left-Hippocampus\na,3100\nb,4100\n")
    (labels := tmp_path / "labels.csv").write_text("ID,diagnosis\na,AD\nb,CN\n")
    study = load_study(tmp_path / "volumes.csv", labels)
    assert study.label_table is study.label_table
    labels.write_text("ID,diagnosis\na,MCI\nb,CN\n")
    assert study.label_rows.cells["diagnosis"].tolist() == ["MCI", "CN"]
    assert "MCI" in study.label_table.rows.to_numpy()
