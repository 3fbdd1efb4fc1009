"""Label the MNI152 template with the network, and save the labels in the package.

If the result changes, raise the version in measures/template.py.
"""

import gzip

from atrophia.imaging.network.mindsnap import parse_weights
from atrophia.imaging.pose import find_pose
from atrophia.imaging.sampling import majority, resample
from atrophia.imaging.segmentation import conform, segment
from atrophia.io.images import as_image
from atrophia.io.weights import load_weights
from atrophia.measures.mni import LABELS_FILE, mni_brain

brain = mni_brain()
found = segment(parse_weights(load_weights()), conform(brain, find_pose(brain, brain)))
image = as_image(resample(found.labels, brain.grid, majority))
LABELS_FILE.write_bytes(gzip.compress(image.to_bytes(), mtime=0))
