"""A printable page for each person whom a model has judged, and the page that lists them."""

import hashlib
import re
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from atrophia.io.files import write_bytes
from atrophia.io.region_names import measure_of, readable, region_of
from atrophia.methods.calibration import COVERAGE
from atrophia.methods.registry import METHODS
from atrophia.models.file import Model
from atrophia.report.rendering import render
from atrophia.report.weights import draw_regions
from atrophia.workflows.predict import Assessment, Predictions

MOST_PAGES = 500
_MOST_DRIVERS, _MOST_SCORES, _FULL_Z = 8, 12, 4
_ALWAYS_SHOWN = ("Left-Hippocampus", "Right-Hippocampus")
_MEASURES = {"volume": "volume", "thickness": "thickness", "suvr": "PET uptake"}


def write_pages(predictions: Predictions, out: Path) -> None:
    model, listed = predictions.model, []
    about = {"model": model, "title": METHODS[model.family].title, "coverage": COVERAGE}
    for person in islice(predictions.assessments(), MOST_PAGES):
        file = f"pages/{_file_name(person.name)}.html"
        write_bytes(
            out / file, render("person.html", person=person, **about, **explained(person, model))
        )
        listed.append((file, person))
    total, validation = len(predictions.people.scans), predictions.validation
    page = render(
        "people.html",
        listed=listed,
        total=total,
        failed=predictions.people.failed,
        validation=validation,
        **about,
    )
    write_bytes(out / "report.html", page)


def explained(person: Assessment, model: Model) -> dict[str, Any]:
    """The strongest drivers and z-scores in words, and on the brain."""
    strongest = max(map(abs, person.drivers.values()), default=0)
    drivers = [
        (readable(name), value)
        for name, value in person.drivers.items()
        if abs(value) > strongest / 50
    ]
    scores = person.z_scores
    ranked = sorted(scores, key=lambda name: (name not in _ALWAYS_SHOWN, -abs(scores[name])))
    # Where a region has both, thickness is drawn in place of volume. Uptake has its own picture.
    structure = {
        region_of(n): z
        for m in ("volume", "thickness")
        for n, z in scores.items()
        if measure_of(n) == m
    }
    uptake = {region_of(name): z for name, z in scores.items() if measure_of(name) == "suvr"}
    pictures = {"Volume and thickness": structure, "PET uptake": uptake}
    return {
        "drivers": drivers[:_MOST_DRIVERS],
        "drivers_picture": draw_regions(person.drivers, model.references, strongest or np.inf),
        "scores": [
            (readable(n), _MEASURES[measure_of(n)], scores[n]) for n in ranked[:_MOST_SCORES]
        ],
        "scores_pictures": {
            title: jpeg
            for title, own in pictures.items()
            if (jpeg := draw_regions(own, model.references, _FULL_Z))
        },
        "full_z": _FULL_Z,
        "by_age": person.age is not None and "slopes" in model.norms,
    }


def _file_name(name: str) -> str:
    safe = re.sub(r"[^\w\-]", "_", name)[:60]
    return safe if safe == name else f"{safe}-{hashlib.sha256(name.encode()).hexdigest()[:8]}"
