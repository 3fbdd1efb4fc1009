"""The series in a DICOM folder: which one to read, and whether it is whole."""

import gzip
import re
import struct
import warnings
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

import numpy as np

from atrophia.errors import ScanError
from atrophia.io.names import some_of

if TYPE_CHECKING:
    from pydicom import Dataset

_T1 = re.compile(r"(?i)t1|mp2?[-_ ]?rage|^mpr|spgr|bravo|tfe|tfl")
#: A word starts after anything but a letter, so `iPAT2` is not T2.
_NOT_T1 = re.compile(
    r"(?i)(?<![a-z])(t2|dwi|dti|diff|adc|bold|(rs)?fmri|swi|asl|pd(?![a-z])|tof|inv[-_ ]?[12]"
    r"|t1[-_ ]?(map|images)|field[-_ ]?map|b1[-_ ]?(map|cal)|gad|gd(?![a-z])|post(?![a-z]))"
    r"|locali[sz]er|scout|survey|calibration|mask|\+ ?c\b|^(?!.*t1).*flair"
)
UNCORRECTED = re.compile(r"(?i)(?<![a-z])(nac(stat|dyn)?|no[nt]?[-_ ]?ac|uncorrected)(?![a-z])")
_FEWEST_SLICES = {"MR": 40, "PT": 30}
#: Where a slice lies, and the group in which enhanced DICOM says so.
_PLACE = {
    "ImageOrientationPatient": "PlaneOrientationSequence",
    "ImagePositionPatient": "PlanePositionSequence",
}
_UNEVEN = 0.2  # of the distance between slices
_LONGEST_DELAY_S = 6 * 3600
_UNDEFINED_LENGTH = 0xFFFFFFFF
_MOST_UNPACKED_BYTES = 2**30
_DAMAGE = (OSError, EOFError, ValueError, NotImplementedError, zlib.error, struct.error)


@dataclass(frozen=True)
class Series:
    headers: dict[Path, "Dataset"]

    def __str__(self) -> str:
        folder = next(iter(self.headers)).parent.name
        return f'"{self.description}" ({self.modality}, {self.slices} images in {folder})'

    def stated(self, keyword: str) -> str:
        """The first value that any of its files has."""
        return str(next(filter(None, (each.get(keyword) for each in self.headers.values())), ""))

    @property
    def modality(self) -> str:
        return self.stated("Modality") or "MR"

    @property
    def description(self) -> str:
        return self.stated("SeriesDescription") or self.stated("ProtocolName")

    @property
    def slices(self) -> int:
        return sum(int(header.get("NumberOfFrames") or 1) for header in self.headers.values())

    @property
    def attenuation_corrected(self) -> bool:
        corrections = self.stated("CorrectedImage")
        return "ATTN" in corrections if corrections else not UNCORRECTED.search(self.description)

    @property
    def delay_s(self) -> float | None:
        """From a PET's injection to its first frame, unless a time is absent or a placeholder."""
        agents = next(iter(self.headers.values())).get("RadiopharmaceuticalInformationSequence")
        injected = _seconds(agents[0].get("RadiopharmaceuticalStartTime") if agents else "")
        delay = (
            np.min([_seconds(h.get("AcquisitionTime")) for h in self.headers.values()]) - injected
        )
        return float(delay) if injected and -600 < delay < _LONGEST_DELAY_S else None


def _seconds(time: object) -> float:
    """Since midnight, of DICOM's HHMMSS."""
    found = re.match(r"(\d\d):?(\d\d):?(\d\d)?", str(time))
    return (
        float(np.dot([int(part or 0) for part in found.groups()], [3600, 60, 1]))
        if found
        else np.nan
    )


def describes_t1(description: str) -> bool:
    """Whether a series' name is that of a T1-weighted scan without contrast agent."""
    return bool(_T1.search(description)) and not _NOT_T1.search(description)


def opened(file: Path) -> IO[bytes] | gzip.GzipFile:
    return gzip.open(file) if file.suffix.lower() == ".gz" else file.open("rb")


def is_dicom(file: Path) -> bool:
    """With a preamble or, as older scanners wrote it, starting at its first element."""
    if not file.is_file() or file.name == "DICOMDIR" or file.name.startswith("."):
        return False
    try:
        with opened(file) as stream:
            start = stream.read(132)
    except _DAMAGE:
        return False
    return start[128:] == b"DICM" or bool(re.match(rb"[\x02\x08]\x00[\x00-\x18]\x00", start))


def read_header(file: Path) -> "Dataset":
    """All but the pixels. `WholeFile` says whether they are all there."""
    from pydicom import Dataset, dcmread  # slow to import, and seldom needed
    from pydicom.errors import BytesLengthException, InvalidDicomError

    try:
        with opened(file) as stream, warnings.catch_warnings(action="ignore"):
            header: Dataset = dcmread(stream, defer_size="16 kB", force=True)
            pixels = header.get_item("PixelData", keep_deferred=True)
            length = getattr(pixels, "length", _UNDEFINED_LENGTH)
            if length != _UNDEFINED_LENGTH and length <= _MOST_UNPACKED_BYTES:
                stream.seek(pixels.value_tell + length - 1)  # type: ignore[union-attr, attr-defined]
                whole = bool(stream.read(1))
            else:
                whole = pixels is not None and length == _UNDEFINED_LENGTH
    except (*_DAMAGE, InvalidDicomError, BytesLengthException):
        header, whole = Dataset(), False
    header.__dict__["WholeFile"] = whole
    return header


def choose_series(folder: Path, files: Iterable[Path], t1: bool) -> Series:
    """The one whole-brain T1 series, or the one PET series, checked for missing slices."""
    grouped: dict[str, dict[Path, Dataset]] = defaultdict(dict)
    for file in files:
        header = read_header(file)
        grouped[str(header.get("SeriesInstanceUID", header.get("SeriesNumber", "")))][file] = header
    present = [Series(headers) for headers in grouped.values()]
    modality, what = ("MR", "T1") if t1 else ("PT", "PET")
    chosen = [s for s in present if s.modality == modality and s.slices >= _FEWEST_SLICES[modality]]
    preferences: Sequence[Callable[[Series], object]]
    if t1:
        chosen = [s for s in chosen if not _NOT_T1.search(s.description)]
        preferences = (
            lambda s: _T1.search(s.description),
            lambda s: not s.stated("ContrastBolusAgent"),
            lambda s: "DERIVED" not in s.stated("ImageType"),  # a reformat
            lambda s: not re.search(r"(?i)[_ ](mpr(?!age)|reformat|rfmt)", s.description),
            lambda s: not re.search(r"[_ ]ND$", s.description),  # Siemens's: left distorted
        )
    else:
        preferences = (
            lambda s: s.attenuation_corrected,
            lambda s: "DERIVED" not in s.stated("ImageType"),
        )
    for prefer in preferences:
        chosen = list(filter(prefer, chosen)) or chosen
    if not chosen:
        raise ScanError(
            f"{folder}: holds no whole-brain {what} series. It has {some_of(present) or 'none'}."
        )
    if len(chosen) > 1:
        raise ScanError(
            f"{folder}: holds {len(chosen)} whole-brain {what} series: {some_of(chosen)}. To pick "
            "one, give a folder that holds only its files."
        )
    _require_whole(folder, chosen[0])
    if not t1 and not chosen[0].attenuation_corrected:
        raise ScanError(f"{folder}: its PET is not corrected for attenuation. Give one that is.")
    return chosen[0]


def _require_whole(folder: Path, series: Series) -> None:
    if cut := [file.name for file, header in series.headers.items() if not header.WholeFile]:
        raise ScanError(f"{folder}: {some_of(cut)} is cut short or damaged. Copy it again.")
    # An image that was copied twice counts once.
    images = {each.get("SOPInstanceUID", id(each)): each for each in series.headers.values()}
    orientations, positions = (
        [value for image in images.values() for value in _of_each_frame(image, keyword, group)]
        for keyword, group in _PLACE.items()
    )
    for keyword, values in zip(_PLACE, (orientations, positions), strict=True):
        if not all(values):
            raise ScanError(
                f"{folder}: its files lack {keyword}, so left and right are unknown. Export them "
                "again, with an anonymiser that keeps it."
            )
    normal = np.cross(*np.array(orientations[0], float).reshape(2, 3))
    heights = np.sort(np.array(positions, float) @ normal)
    gaps = np.diff(heights)
    steps = np.flatnonzero(gaps > 0.05)
    if not len(steps):
        return
    spacing = np.median(gaps[steps])
    repeats = np.diff([-1, *steps, len(gaps)])  # each slice's frames or echoes
    if np.abs(gaps[steps] / spacing - 1).max() > _UNEVEN or np.ptp(repeats):
        expected = (round(np.ptp(heights) / spacing) + 1) * repeats.max()
        raise ScanError(
            f"{folder}: slices are missing from series {series}: they span the place of "
            f"{expected}, and lie up to {gaps.max():.3g} mm apart. Copy all its files again."
        )


def _of_each_frame(header: "Dataset", keyword: str, group: str) -> list[Any]:
    """Enhanced DICOM has many frames a file, and states a value for each or for all together."""

    def within(groups: "Dataset") -> Any:
        return (groups.get(group) or [{}])[0].get(keyword)

    shared = [within(each) for each in header.get("SharedFunctionalGroupsSequence") or ()]
    usual = next(filter(None, shared), header.get(keyword))
    frames = header.get("PerFrameFunctionalGroupsSequence") or ()
    return [within(frame) or usual for frame in frames] or [usual]
