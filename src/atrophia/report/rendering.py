"""Filling the page templates. Users' text is escaped everywhere."""

import base64
from datetime import date
from functools import cache, partial
from math import isnan
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemBytecodeCache, PackageLoader, StrictUndefined

from atrophia.io.cache import cache_folder
from atrophia.io.files import file_digest
from atrophia.io.labels import is_site
from atrophia.report.figures import PALETTE


def render(template: str, **values: Any) -> bytes:
    return _pages().get_template(template).render(today=date.today().isoformat(), **values).encode()


@cache
def _pages() -> Environment:
    # Compiling a person's page takes a fifth of a short command. The options are compiled in.
    compiled = cache_folder() / "templates" / file_digest(Path(__file__))[:16]
    compiled.mkdir(parents=True, exist_ok=True)
    pages = Environment(
        bytecode_cache=FileSystemBytecodeCache(str(compiled)),
        loader=PackageLoader("atrophia.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    pages.globals |= {"palette": PALETTE}
    pages.tests["site"] = is_site
    pages.filters |= {
        "jpeg": partial(_data_address, "image/jpeg"),
        "svg": partial(_data_address, "image/svg+xml"),
        "figure": figure,
        "signed": signed,
        "p": p_value,
        "percent": percent,
    }
    return pages


def _data_address(kind: str, content: bytes) -> str:
    return f"data:{kind};base64,{base64.b64encode(content).decode()}"


def figure(value: float | None) -> str:
    if value is None or isnan(value):
        return "–"
    return f"{value:z,.{2 if abs(value) < 100 else 0}f}".replace("-", "−")


def p_value(p: float) -> str:
    return "–" if isnan(p) else "< 0.001" if p < 0.001 else f"{p:.3f}"


def signed(value: float, digits: int = 2) -> str:
    return f"{value:+z.{digits}f}".replace("-", "−")


def percent(share: float) -> str:
    """Never 0% or 100%, which no model can know."""
    return "under 1%" if share < 0.01 else "over 99%" if share > 0.99 else f"{share:.0%}"
