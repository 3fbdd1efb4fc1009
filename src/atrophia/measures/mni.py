"""The MNI152 2009a symmetric brain (Fonov et al., 2011), from nilearn, and its regions."""

from functools import cache
from pathlib import Path

from atrophia.io.images import read_labels, read_volume
from atrophia.volume import Volume

SPACE = "MNI152NLin2009aSym"
#: Model-labelled: `scripts/label_template.py` runs this package's network on the template.
LABELS_FILE = Path(__file__).with_name("mni152_dseg.nii.gz")


@cache
def mni_brain() -> Volume:
    """The stripped T1 template at 1 mm, from 0 to 1."""
    from nilearn.datasets import load_mni152_template  # slow to import, and seldom needed

    return read_volume(load_mni152_template(resolution=1))


@cache
def mni_labels() -> Volume:
    """FreeSurfer-style labels on the grid of `mni_brain`."""
    return read_labels(LABELS_FILE)
