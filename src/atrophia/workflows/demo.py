"""A simulated patient who is new to the demo's models, and is scanned twice."""

from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.errors import InputError
from atrophia.io.files import write_json
from atrophia.io.images import write_volume
from atrophia.io.study import Study, is_simulated, load_study
from atrophia.io.tables import write_table
from atrophia.workflows.simulate import simulate_brain

PATIENT = "sub-new"
_SEED, _SIZE, _VOXEL_MM = 1000, 0.89, 1.5
#: Each visit's age, the log volume lost in the medial temporal lobe, and that gained by ventricles.
_VISITS = {"ses-m00": (72, 0.25, 0.15), "ses-m24": (74, 0.33, 0.35)}


def simulate_visits(folder: Path) -> Study:
    """Write a BIDS study of one patient's two visits, with their true labels."""
    if folder.exists() and not is_simulated(folder):
        raise InputError(f"{folder}: exists, and is not a simulated study. Give another folder.")
    description = {"Name": "Simulated patient", "BIDSVersion": "1.9.0", "Simulated": True}
    write_json(folder / "dataset_description.json", description)
    truth, rows = folder / "derivatives" / "truth", []
    for visit, (age, loss, gain) in _VISITS.items():
        image, labels = simulate_brain(np.random.default_rng(_SEED), loss, gain, _SIZE, _VOXEL_MM)
        stem = f"{PATIENT}/{visit}/anat/{PATIENT}_{visit}"
        write_volume(folder / f"{stem}_T1w.nii.gz", image)
        write_volume(truth / f"{stem}_dseg.nii.gz", labels)
        rows.append({"participant_id": PATIENT, "session_id": visit, "age": age, "sex": "F"})
    write_table(folder / "participants.tsv", pd.DataFrame(rows))
    return load_study(folder, segmentations=truth)
