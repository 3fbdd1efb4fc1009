"""One name for each measure of each region, however a table spells it. They are FreeSurfer's."""

import re
from collections.abc import Iterable
from functools import cache, lru_cache

from atrophia.anatomy import HEAD_SIZE, PAIRS, PARCEL_NAMES, PARCELS, STRUCTURES

_MEASURES = {
    "thickness": "thickness|thickavg|thickmean|thick",
    "area": "surfavg|surfacearea|surfarea|area",
    "volume": "volumemm3|volume|grayvol|vol",
    "suvr": "suvr",
}
_MORE_PAIRS = ("choroid-plexus", "vessel", "WM-hypointensities", "non-WM-hypointensities")
_WHOLE = """5th-Ventricle Optic-Chiasm Ventricles BrainSegVol BrainSegVolNotVent BrainMaskVol
    BrainSegVolNotVentSurf CortexVol lhCortexVol rhCortexVol CerebralWhiteMatterVol SubCortGrayVol
    lhCerebralWhiteMatterVol rhCerebralWhiteMatterVol TotalGrayVol SupraTentorialVol WholeBrainVol
    SupraTentorialVolNotVent SupraTentorialVolNotVentVox VentricleChoroidVol GreyMatterVol
    WhiteMatterVol FluidVol BrainSegNVox BrainMaskNVox MaskVol"""
#: Of the totals and remainders in FreeSurfer's tables and ours, those that mean much to a reader.
TOTALS = {
    "Ventricles": "Ventricles",
    "WholeBrainVol": "Whole brain",
    "CortexVol": "Cortex",
    "GreyMatterVol": "Grey matter",
    "WhiteMatterVol": "White matter",
    "FluidVol": "Fluid",
}
#: No other program writes these, so a table that has them is a regions.tsv.
OUR_COLUMNS = {"FluidVol", "GreyMatterVol"}
_OTHER_SPELLINGS = {
    HEAD_SIZE: "icv etiv tiv intracranialvol intracranialvolume totalintracranialvolume",
    "Thalamus": "thal thalamusproper",
    "Caudate": "caud",
    "Putamen": "put",
    "Pallidum": "pal",
    "Amygdala": "amyg",
    "Accumbens-area": "accumb accumbens",
    "Lateral-Ventricle": "latvent",
    "Inf-Lat-Vent": "inferiorlateralventricle",
    "3rd-Ventricle": "thirdventricle x3rdventricle",
    "4th-Ventricle": "fourthventricle x4thventricle",
    "Hippocampus": "hippo hippocampal hipp",
    "CerebralWhiteMatterVol": "corticalwhitemattervol",
    "lhCerebralWhiteMatterVol": "lhcorticalwhitemattervol",
    "rhCerebralWhiteMatterVol": "rhcorticalwhitemattervol",
}
_HEMISPHERES = {
    "lthickness": "lh_MeanThickness_thickness", "rthickness": "rh_MeanThickness_thickness",
    "lsurfarea": "lh_WhiteSurfArea_area", "rsurfarea": "rh_WhiteSurfArea_area",
}  # fmt: skip
_NUMBERS = {name.removesuffix("_volume"): n for n, name in (STRUCTURES | PARCELS).items()}
_SIDE = "left|right|lh|rh|l|r"
_COMPOUND = (
    r"(caudal|rostral|anterior|posterior|superior|inferior|middle|medial|lateral|transverse|isthmus"
    r"|pars|banks|ventral|frontal(?=pole)|temporal(?=pole))(?=\w)"
)
#: A unit that ends a header, and how many mm³, mm² or mm it is.
_UNITS = {"mm": 1, "mm2": 1, "mm3": 1, "ul": 1, "cm2": 100, "cm3": 1000, "ml": 1000, "cc": 1000}
_UNIT = re.compile(r"(?i)[\s_.(\[,/]+(?:in )?(mm\^?[23]?|cm\^?[23]|ml|cc|ul)[)\]]?$")
#: DKT gives these to their neighbours, which then differ from Desikan's of the same name.
_NOT_IN_DKT = ("bankssts", "frontalpole", "temporalpole")
_MOST_OF_DKT = 28  # of a hemisphere's 31 parcels


def canonical_name(column: str, measure: str = "") -> str | None:
    """None for an unknown column. `measure` is what the table holds, for names that do not say."""
    letters = _letters(_UNIT.sub("", column))
    found = _pattern().fullmatch(letters)
    if found is None:
        return _HEMISPHERES.get(letters)
    region, side = _regions()[found["region"]], (found["side"] or found["last"] or " ")[0]
    named = found["measure"] or found["first"]
    measure = measure_in(named) if named else measure
    if region in PARCEL_NAMES:
        return f"{f'{side}h_' * (side != ' ')}{region}_{measure}" if measure else None
    if (named and measure not in ("volume", "suvr")) or (side != " " and region not in _paired()):
        return None
    name = {"l": "Left-", "r": "Right-", " ": ""}[side] + region
    return f"{name}_suvr" if measure == "suvr" and region != HEAD_SIZE else name


def unit_factor(column: str) -> int:
    """What brings a column to millimetres, if its header states a unit: 1000 for `ICV (ml)`."""
    found = _UNIT.search(column)
    return _UNITS[found[1].casefold().replace("^", "")] if found else 1


def parcellation(columns: Iterable[str]) -> str:
    """Whether these canonical columns are "Desikan"'s or "DKT"'s, or "" if they do not tell."""
    parcels = set(filter(None, map(parcel_of, columns)))
    if not parcels.isdisjoint(_NOT_IN_DKT):
        return "Desikan"
    return "DKT" * (len(parcels) >= _MOST_OF_DKT)


@cache
def parcel_of(name: str) -> str:
    """The cortical parcel of a canonical column, without its side; else ""."""
    parcel = region_of(name).removeprefix("lh_").removeprefix("rh_")
    return parcel if parcel in PARCEL_NAMES and measure_of(name) else ""


def measure_in(text: str) -> str:
    """The measure that a file name or a header mentions in a whole word, or ""."""
    words = re.findall(r"[a-z]+(?:mm3)?", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    words += [_letters(text)]
    found = [
        name
        for name, spellings in _MEASURES.items()
        if any(re.fullmatch(f"(?:cort|cortical|sub)?(?:{spellings})(?:e?s)?", w) for w in words)
    ]
    return found[0] if len(found) == 1 else ""


@cache
def measure_of(name: str) -> str:
    """What a canonical column holds: "volume", "thickness", "area", "suvr"; "" if unknown."""
    suffix = name.rpartition("_")[2]
    return suffix if suffix in _MEASURES else "volume" * (canonical_name(name) == name)


@lru_cache(2**15)
def region_of(name: str) -> str:
    """A canonical column without its measure."""
    return re.sub(f"_({'|'.join(_MEASURES)})$", "", name)


def region_numbers(name: str) -> list[int]:
    """FreeSurfer's labels for a canonical column: one, both sides, or none."""
    spellings = (side + region_of(name) for side in ("", "lh_", "rh_", "Left-", "Right-"))
    return [_NUMBERS[spelling] for spelling in spellings if spelling in _NUMBERS]


def readable(name: str) -> str:
    """`lh_superiortemporal_area` as "Left superior temporal". Other names stay as they are."""
    if not region_numbers(name):
        return TOTALS.get(name, name)
    name = region_of(name)
    side, _, rest = re.sub(
        "[-_]", " ", name.replace("lh_", "Left ").replace("rh_", "Right ")
    ).partition(" ")
    words = re.sub(_COMPOUND, r"\1 ", rest.lower())
    words = {"inf lat vent": "temporal horn", "ventraldc": "ventral diencephalon"}.get(
        rest.lower(), words
    )
    return f"{side} {words}".strip()


def _letters(text: str) -> str:
    return re.sub(r"[^a-z0-9]", "", text.casefold())


def _paired() -> tuple[str, ...]:
    return (*PAIRS, *_MORE_PAIRS)


@cache
def _regions() -> dict[str, str]:
    midline = [name for name in STRUCTURES.values() if not name.startswith(("Left", "Right"))]
    names = (*PARCEL_NAMES, *_paired(), *midline, *_WHOLE.split(), HEAD_SIZE)
    others = {word: name for name, words in _OTHER_SPELLINGS.items() for word in words.split()}
    return {_letters(name): name for name in names} | others


@cache
def _pattern() -> re.Pattern[str]:
    measures = "|".join(_MEASURES.values())
    regions = "|".join(sorted(_regions(), key=len, reverse=True))
    return re.compile(
        f"(?P<first>{measures})??(?:ctx)?(?P<side>{_SIDE})??(?P<region>{regions})"
        f"(?P<last>{_SIDE})??(?P<measure>{measures})?"
    )
