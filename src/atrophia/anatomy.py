"""FreeSurfer's numbers and names for the brain's regions, and the tissue that each is made of."""

from enum import IntEnum

import numpy as np

_PARCELS = """
    bankssts caudalanteriorcingulate caudalmiddlefrontal corpuscallosum cuneus entorhinal fusiform
    inferiorparietal inferiortemporal isthmuscingulate lateraloccipital lateralorbitofrontal lingual
    medialorbitofrontal middletemporal parahippocampal paracentral parsopercularis parsorbitalis
    parstriangularis pericalcarine postcentral posteriorcingulate precentral precuneus
    rostralanteriorcingulate rostralmiddlefrontal superiorfrontal superiorparietal superiortemporal
    supramarginal frontalpole temporalpole transversetemporal insula
"""


class Tissue(IntEnum):
    NONE = 0
    FLUID = 1
    CORTEX = 2
    DEEP_GREY = 3
    WHITE = 4
    STEM = 5
    CEREBELLAR_GREY = 6
    CEREBELLAR_WHITE = 7


_PAIRS = {
    "Cerebral-White-Matter": (2, 41, Tissue.WHITE),
    "Cerebral-Cortex": (3, 42, Tissue.CORTEX),
    "Lateral-Ventricle": (4, 43, Tissue.FLUID),
    "Inf-Lat-Vent": (5, 44, Tissue.FLUID),
    "Cerebellum-White-Matter": (7, 46, Tissue.CEREBELLAR_WHITE),
    "Cerebellum-Cortex": (8, 47, Tissue.CEREBELLAR_GREY),
    "Thalamus": (10, 49, Tissue.DEEP_GREY),
    "Caudate": (11, 50, Tissue.DEEP_GREY),
    "Putamen": (12, 51, Tissue.DEEP_GREY),
    "Pallidum": (13, 52, Tissue.DEEP_GREY),
    "Hippocampus": (17, 53, Tissue.DEEP_GREY),
    "Amygdala": (18, 54, Tissue.DEEP_GREY),
    "Accumbens-area": (26, 58, Tissue.DEEP_GREY),
    "VentralDC": (28, 60, Tissue.WHITE),
}
_MIDLINE = {
    14: ("3rd-Ventricle", Tissue.FLUID),
    15: ("4th-Ventricle", Tissue.FLUID),
    16: ("Brain-Stem", Tissue.STEM),
    24: ("CSF", Tissue.FLUID),
    251: ("CC_Posterior", Tissue.WHITE),
    252: ("CC_Mid_Posterior", Tissue.WHITE),
    253: ("CC_Central", Tissue.WHITE),
    254: ("CC_Mid_Anterior", Tissue.WHITE),
    255: ("CC_Anterior", Tissue.WHITE),
}
_SIDES = (("Left", "lh", 1000), ("Right", "rh", 2000))

#: The 68 Desikan regions, by number, as their volume columns are named.
PARCELS = {
    base + number: f"{hemisphere}_{name}_volume"
    for _, hemisphere, base in _SIDES
    for number, name in enumerate(_PARCELS.split(), start=1)
    if name != "corpuscallosum"
}
#: The Desikan regions' names, without a side.
PARCEL_NAMES = tuple(name for name in _PARCELS.split() if name != "corpuscallosum")
#: Every other region that is measured.
STRUCTURES = {
    pair[side]: f"{word}-{name}"
    for name, pair in _PAIRS.items()
    for side, (word, *_) in enumerate(_SIDES)
} | {number: name for number, (name, _) in _MIDLINE.items()}
#: FreeSurfer's column for intracranial volume, in mm³.
HEAD_SIZE = "EstimatedTotalIntraCranialVol"
TYPICAL_HEAD_MM3 = 1.5e6
HIPPOCAMPI = _PAIRS["Hippocampus"][:2]
VENTRICLES = _PAIRS["Lateral-Ventricle"][:2]
LARGEST_LABEL = 14_175  # the end of FreeSurfer's colour table


def _structure_table() -> np.ndarray:
    table = np.zeros(LARGEST_LABEL + 1, np.int16)
    table[list(STRUCTURES)] = list(STRUCTURES)
    for side, (_, _, base) in enumerate(_SIDES):
        white, cortex = _PAIRS["Cerebral-White-Matter"][side], _PAIRS["Cerebral-Cortex"][side]
        table[base : base + 200] = cortex
        table[base + 10_100 : base + 10_200] = cortex  # Destrieux
        table[base + 2000 : base + 2200] = white  # wmparc
        table[5001 + side] = table[78 + side] = white  # unparcelled; hypointense
    table[9], table[48] = _PAIRS["Thalamus"][:2]
    return table


def _tissue_table() -> np.ndarray:
    table = np.zeros(LARGEST_LABEL + 1, np.uint8)
    for left, right, tissue in _PAIRS.values():
        table[[left, right]] = tissue
    table[list(_MIDLINE)] = [tissue for _, tissue in _MIDLINE.values()]
    table = table[STRUCTURE_OF]
    table[[30, 31, 62, 63, 72]] = Tissue.FLUID  # vessels, choroid plexus, fifth ventricle
    table[[77, 85, 250]] = Tissue.WHITE  # hypointensities, optic chiasm, fornix
    table[[80, 81, 82]] = Tissue.DEEP_GREY  # hypointensities outside white matter
    return table


#: Indexed by any aseg-style label: the member of `STRUCTURES` that it is part of, or 0.
STRUCTURE_OF = _structure_table()
#: Indexed by any aseg-style label: its `Tissue`.
TISSUE_OF = _tissue_table()
#: The left and right numbers of each paired structure.
PAIRS = {name: (left, right) for name, (left, right, _) in _PAIRS.items()}
