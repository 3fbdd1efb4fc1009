"""What a file's name says about whose scan it is."""

import re
import unicodedata
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from pathlib import Path

from atrophia.io.images import ENDINGS

_SCAN_SUFFIX = r"t1w?|brain|mprage|orig|pet|mask"
_LABELS_SUFFIX = r"dseg|aseg|aparc\+aseg|synthseg|seg|segmentation|labels?"
_NOT_THE_SCAN = ("ses-", "desc-", "space-", "trc-", "label-", "hemi-")
FIRST_VISITS = ("sc", "screening", "scmri", "bl", "baseline", "base", "pre")
#: Two examinations this near in time count as one visit.
SAME_VISIT_DAYS = 92


@dataclass(frozen=True)
class ScanName:
    participant_id: str
    session_id: str = ""  # as the study spells it
    variant: str = ""  # the other entities, such as "acq-mprage_run-2"

    def __str__(self) -> str:
        return "_".join(filter(None, (self.participant_id, self.session_id, self.variant)))

    @property
    def key(self) -> tuple[str, str, str]:
        return (
            person_key(self.participant_id),
            session_key(self.session_id),
            self.variant.casefold(),
        )

    @property
    def person(self) -> str:
        """Whose scan it is. OASIS and ADNI put the visit in the ID, after the person."""
        key = person_key(self.participant_id)
        known = re.match(r"oas\d_\d{4}(?=_mr)|oas\d{5}(?=_mr)|\d{3}_s_\d{4,}", key)
        return known[0] if known else key

    @property
    def order(self) -> tuple:
        """Sorts by person, then by visit in time: baseline, M6, M12."""
        person, session, variant = self.key
        stage = FIRST_VISITS.index(session) if session in FIRST_VISITS else len(FIRST_VISITS)
        return _natural(person), person, stage, _natural(session), _natural(variant)

    @property
    def derivative(self) -> Path:
        """Where this scan's outputs go in a BIDS derivatives folder, up to their last entities."""
        subject = "sub-" + re.sub("(?i)^sub-", "", self.participant_id)
        stem = str(ScanName(subject, self.session_id, self.variant))
        return Path(subject, self.session_id, "anat", stem)


def person_key(participant_id: str) -> str:
    """IDs match with or without `sub-`, in any case or Unicode form. Leading zeros count."""
    return unicodedata.normalize("NFKC", participant_id).casefold().removeprefix("sub-")


def session_key(session_id: str) -> str:
    return session_id.casefold().removeprefix("ses-")


def visit_month(session_id: str) -> int | None:
    """Months since baseline, for labels that say so: `bl`, `ses-M06`, `y2`."""
    label = session_key(session_id)
    if found := re.fullmatch(r"(m|month|y|year)[_ -]?(\d{1,3})", label):
        return int(found[2]) * (12 if found[1][0] == "y" else 1)
    return 0 if label in FIRST_VISITS else None


def as_date(text: str) -> date | None:
    """The date that a label or a cell starts with, year first."""
    with suppress(ValueError, TypeError):
        return date.fromisoformat(re.match(r"\d{4}-\d\d-\d\d|\d{8}", session_key(text))[0])  # type: ignore[index]
    return None


def parse_name(stem: str) -> ScanName:
    """`sub-01_ses-2_run-1_T1w` and `patient 7_aseg` alike."""
    stem = re.sub(f"(?i)([_.\\- ]({_SCAN_SUFFIX}|{_LABELS_SUFFIX}))+$", "", stem) or stem
    person, *entities = re.split(
        r"_(?=(?:ses|acq|ce|rec|run|echo|part|task|desc|space|trc|label|hemi)-)", stem
    )
    sessions = [entity for entity in entities if entity.startswith("ses-")]
    rest = [entity for entity in entities if not entity.startswith(_NOT_THE_SCAN)]
    return ScanName(person, "".join(sessions[:1]), "_".join(rest))


def image_stem(path: Path) -> str | None:
    """An image file's name without its ending; None for any other file, and for hidden ones."""
    for ending in ENDINGS:
        if path.name.lower().endswith(ending) and not path.name.startswith("."):
            return path.name[: -len(ending)]
    return None


def names_labels(stem: str) -> bool:
    return re.search(f"(?i)(^|[_.\\- ])({_LABELS_SUFFIX})$", stem) is not None


def _natural(text: str) -> list:
    return [int(part) if index % 2 else part for index, part in enumerate(re.split(r"(\d+)", text))]
