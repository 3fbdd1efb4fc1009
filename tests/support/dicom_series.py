"""Writing a volume as a scanner would: a DICOM file a slice."""

import nibabel as nib
import numpy as np
from pydicom import dcmread
from pydicom.dataset import Dataset, FileMetaDataset
from pydicom.uid import (
    EnhancedMRImageStorage,
    ExplicitVRLittleEndian,
    MRImageStorage,
    PositronEmissionTomographyImageStorage,
    generate_uid,
)

PATIENT_NAME = "Simulated^Phantom"


def write_series(image, folder, description="MPRAGE", patient="P1", number=1, **tags):
    folder.mkdir(parents=True, exist_ok=True)
    image = nib.as_closest_canonical(image)
    to_lps, data = np.diag([-1, -1, 1, 1]) @ image.affine, np.rint(image.get_fdata()).astype("<u2")
    spacing, series = np.linalg.norm(to_lps[:3, :3], axis=0), generate_uid()
    for index in range(data.shape[2]):
        file = Dataset()
        file.file_meta = FileMetaDataset()
        file.file_meta.TransferSyntaxUID = ExplicitVRLittleEndian
        file.update({
            "SOPClassUID": MRImageStorage, "SOPInstanceUID": generate_uid(), "Modality": "MR",
            "StudyInstanceUID": generate_uid(entropy_srcs=[patient]), "SeriesInstanceUID": series,
            "PatientName": PATIENT_NAME, "PatientID": patient, "StudyDate": "20010203",
            "StudyTime": "120000", "SeriesDescription": description, "SeriesNumber": number,
            "InstanceNumber": index + 1, "ImageType": ["ORIGINAL", "PRIMARY", "M"],
            "ImagePositionPatient": (to_lps @ [0, 0, index, 1])[:3].round(5).tolist(),
            "ImageOrientationPatient": (to_lps[:3, :2] / spacing[:2]).T.ravel().round(8).tolist(),
            "PixelSpacing": spacing[1::-1].round(6).tolist(),
            "SliceThickness": spacing[2].round(4),
        } | tags)  # fmt: skip
        file.set_pixel_data(np.ascontiguousarray(data[..., index].T), "MONOCHROME2", 16)
        file.save_as(folder / f"IM{number}{index:04}", enforce_file_format=True)
    return folder


def join_as_enhanced(files):
    """Replace a series' files by one enhanced file, with a frame for each."""

    def group(sequence, **values):
        item, holder = Dataset(), Dataset()
        item.update(values)
        setattr(holder, sequence, [item])
        return holder

    slices = [dcmread(file) for file in files]
    pixels, joined = np.array([each.pixel_array for each in slices]), slices[0]
    joined.PerFrameFunctionalGroupsSequence = [
        group("PlanePositionSequence", ImagePositionPatient=each.ImagePositionPatient)
        for each in slices
    ]
    joined.SharedFunctionalGroupsSequence = [
        group("PlaneOrientationSequence", ImageOrientationPatient=joined.ImageOrientationPatient)
    ]
    del joined.ImagePositionPatient, joined.ImageOrientationPatient
    joined.SOPClassUID = EnhancedMRImageStorage
    joined.set_pixel_data(pixels, "MONOCHROME2", 16)
    for file in files:
        file.unlink()
    joined.save_as(files[0], enforce_file_format=True)


def write_pet_series(image, folder, tracer="Florbetapir", injected="111000", **tags):
    """Twenty minutes from noon. `injected` is a time of day."""
    agent = Dataset()
    agent.update({"Radiopharmaceutical": tracer, "RadiopharmaceuticalStartTime": injected})
    scaled = nib.Nifti1Image(
        30000 * image.get_fdata().clip(0) / image.get_fdata().max(), image.affine
    )
    pet = {
        "SOPClassUID": PositronEmissionTomographyImageStorage, "Modality": "PT", "Units": "BQML",
        "SeriesTime": "120000", "AcquisitionTime": "120000", "ActualFrameDuration": 1_200_000,
        "CorrectedImage": ["DECY", "ATTN"], "RadiopharmaceuticalInformationSequence": [agent],
        "description": "PET Brain", "number": 7,
    }  # fmt: skip
    return write_series(scaled, folder, **pet | tags)
