"""PET tracers' several names."""

import re
from collections.abc import Iterable

from atrophia.errors import InputError

_SPELLINGS = {
    "florbetapir": "av45|fbp|florbetapir|amyvid",
    "florbetaben": "fbb|florbetaben|neuraceq",
    "flutemetamol": "fmm|flutemetamol|vizamyl",
    "flortaucipir": "av1451|ftp|flortaucipir|tauvid|t807",
    "NAV4694": "nav4694|nav$|azd4694",
    "PiB": "pib|pittsburgh",
    "FDG": "fdg|fluorodeoxyglucose",
}


def known_tracer(text: str) -> str:
    """The tracer that a name or a series description mentions, or ""."""
    letters = re.sub(r"[^a-z0-9]", "", text.casefold())
    return next((name for name, known in _SPELLINGS.items() if re.search(known, letters)), "")


def tracer_name(text: str) -> str:
    """`18F-AV-45`, `FBP` and `Florbetapir` alike."""
    return known_tracer(text) or re.sub(r"^(18F|11C)|[^A-Z0-9]", "", text.upper())


def require_one_tracer(tracers: Iterable[str], where: object) -> str:
    found = sorted(set(tracers))
    if len(found) > 1:
        raise InputError(
            f"{where}: has PET with {' and '.join(t or 'an unnamed tracer' for t in found)}, "
            f"whose uptake cannot be pooled. Pick one with --tracer {found[-1]}."
        )
    return "".join(found)
