import gzip

import nibabel as nib
import numpy as np
import pydicom
import pytest
from dicom_series import join_as_enhanced, write_pet_series, write_series

from atrophia import InputError, load_study
from atrophia.io.dicom import as_nifti
from atrophia.io.images import read_volume
from atrophia.io.pet import read_late_frames

DATA = np.random.default_rng(0).integers(0, 900, (12, 14, 48)).astype(np.float32)
IMAGE, OTHER = (nib.Nifti1Image(data, np.diag([1, 1.5, 2, 1])) for data in (DATA, DATA[::-1]))


def read(folder):
    (scan,) = load_study(folder).scans
    with as_nifti(scan.image) as file:
        return canonical(read_volume(file))


def canonical(volume):
    return nib.as_closest_canonical(nib.Nifti1Image(volume.data, volume.voxel_to_world)).get_fdata()


@pytest.fixture
def files(tmp_path):
    return sorted(write_series(IMAGE, tmp_path).iterdir())


@pytest.mark.parametrize("lost", [[1], [20, 21, 22, 23, 24, 25]])
def test_a_series_with_missing_slices_is_refused(tmp_path, files, lost):
    for index in lost:
        files[index].unlink()
    with pytest.raises(InputError, match=r"slices are missing .* the place of 48"):
        read(tmp_path)


def test_an_enhanced_file_is_read(tmp_path, files):
    join_as_enhanced(files)
    assert np.array_equal(read(tmp_path), DATA)


@pytest.mark.parametrize("zipped", [False, True])
def test_an_enhanced_file_with_missing_frames_is_refused(tmp_path, zipped):
    tall = nib.Nifti1Image(np.ones((4, 4, 400), "u2"), np.eye(4))  # its frames' list is read late
    files = sorted(write_series(tall, tmp_path).iterdir())
    for file in files[20:26]:
        file.unlink()
    join_as_enhanced(files[:20] + files[26:])
    if zipped:
        files[0].with_suffix(".dcm.gz").write_bytes(gzip.compress(files[0].read_bytes()))
        files[0].unlink()
    with pytest.raises(InputError, match=r"slices are missing .* the place of 400"):
        read(tmp_path)


@pytest.mark.parametrize(("kept", "cause"), [(-9, "IM10009 is cut short"), (300, "are missing")])
def test_a_truncated_file_is_the_cause_given(tmp_path, files, kept, cause):
    files[9].write_bytes(files[9].read_bytes()[:kept])
    with pytest.raises(InputError, match=cause):
        read(tmp_path)


def test_a_series_without_an_orientation_is_refused(tmp_path):
    with pytest.raises(InputError, match="lack ImageOrientationPatient"):
        read(write_series(IMAGE, tmp_path, ImageOrientationPatient=None))


def test_gzipped_files_are_read(tmp_path, files):
    for file in files:
        file.with_suffix(".dcm.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert np.array_equal(read(tmp_path), DATA)


def test_files_without_a_preamble_are_read(tmp_path, files):
    for file in files:
        bare = pydicom.Dataset(pydicom.dcmread(file))
        pydicom.dcmwrite(file, bare, implicit_vr=True, little_endian=True)
    assert files[0].read_bytes()[:2] == b"\x08\x00"
    assert np.array_equal(read(tmp_path), DATA)


@pytest.mark.parametrize(
    ("wanted", "other", "tags"),
    [
        ("MPRAGE_iPAT2", "t2_space", {}),
        ("T1 FLAIR", "Ax FLAIR", {}),
        ("t1_mprage", "t1_mprage_ND", {}),
        ("t1_mprage", "t1_mprage cor", {"ImageType": ["DERIVED", "SECONDARY", "MPR"]}),
        ("Sag T1", "Sag T1 +C", {}),
        ("mp2rage_UNI", "mp2rage_INV2", {}),
        ("brain", "T1 fused", {"Modality": "CT"}),
    ],
)
def test_the_original_t1_is_chosen(tmp_path, wanted, other, tags):
    write_series(OTHER, tmp_path, other, number=1, **tags)
    write_series(IMAGE, tmp_path, wanted, number=2)
    assert np.array_equal(read(tmp_path), DATA)


def test_a_choice_that_cannot_be_made_names_the_series(tmp_path):
    write_series(IMAGE, tmp_path / "a", "MPRAGE")
    write_series(IMAGE, tmp_path / "b", "MPRAGE repeat", number=2)
    with pytest.raises(InputError, match=r'"MPRAGE repeat" \(MR, 48 images in b\)\. To pick one'):
        read(tmp_path)


def test_pet_is_never_the_t1_and_brings_its_tracer_and_times(tmp_path):
    write_pet_series(IMAGE, tmp_path / "ac")
    write_pet_series(OTHER, tmp_path / "nac", number=8, CorrectedImage=["DECY"])
    write_series(OTHER, tmp_path / "ct", "CT", Modality="CT")
    study = load_study(tmp_path)
    assert (study.kind, study.tracer) == ("PET scans", "florbetapir")
    (frame,), times = read_late_frames(study.scans[0].pet, "")
    assert times.minutes == (50, 70)
    assert np.corrcoef(canonical(frame).ravel(), DATA.ravel())[0, 1] > 0.999
    with pytest.raises(InputError, match="no whole-brain T1"), as_nifti(tmp_path):
        pass


@pytest.mark.parametrize(("day", "paired"), [("20010220", True), ("20030101", False)])
@pytest.mark.parametrize("people", [["a"], ["a", "b"]])
def test_a_persons_mri_and_pet_are_paired_by_their_dates(tmp_path, people, day, paired):
    for person in people:
        write_series(IMAGE, tmp_path / person / "mri", patient=person)
    pet = {"patient": "a", "StudyInstanceUID": "1.2.3", "StudyDate": day}
    write_pet_series(IMAGE, tmp_path / "a/amyloid", **pet)
    assert bool(load_study(tmp_path).scans[0].pet) == paired
    (scan,) = load_study(tmp_path / "a").scans
    assert (str(scan.name), bool(scan.pet)) == ("a", paired)
