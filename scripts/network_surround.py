"""Fit the bias of the network's coarse surround: `python scripts/network_surround.py SCAN...`.

The shipped figures are the mean over four of the heads that docs/performance.md credits: AOMIC's
0001, OASIS-1's 0001, IXI's 175 and the stripped 1125 of the MICCAI 2012 challenge.
"""

import sys

import numpy as np

from atrophia.imaging.network.activations import whole_box
from atrophia.imaging.network.mindsnap import (
    BOXES,
    SHAPE,
    SURROUND_FILE,
    parse_weights,
    run_layers,
    within_box,
)
from atrophia.io.images import read_volume
from atrophia.io.weights import load_weights
from atrophia.measures.labelling import conformed, pose_of


def surround(network, image):
    """[layer, 2, channel]: the whole volume's moments, less their estimates."""
    whole, boxed = [], []
    run_layers(network, image, [whole_box(SHAPE)] * len(BOXES), lambda _, m: whole.append(m) or m)
    run_layers(network, image, BOXES, lambda index, m: boxed.append(m) or whole[index])
    return np.array(whole) - boxed


network = parse_weights(load_weights())
scans = map(read_volume, sys.argv[1:])
found = [surround(network, within_box(conformed(scan, pose_of(scan)).data)) for scan in scans]
np.save(SURROUND_FILE, np.mean(found, axis=0, dtype=np.float32))
