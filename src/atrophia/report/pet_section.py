"""PET on a person's page: Centiloids against the usual bands, and the scan over its anatomy."""

from collections.abc import Mapping
from math import isfinite

import numpy as np

from atrophia.io.arrays import Arrays
from atrophia.io.scans import Kind
from atrophia.io.tracers import CENTILOID, TRACERS, Target
from atrophia.measures.pet_regions import COMPOSITE, REFERENCE_REGIONS, REGIONS_OF, reference_region
from atrophia.measures.references import PET_SETTINGS
from atrophia.measures.store import ScanMeasures
from atrophia.processing.pet_results import CORRECTED, pet_route, uptake_measure
from atrophia.report.person_page.colours import DISEASE, NEUTRAL
from atrophia.report.person_page.sections import Picture, Section, data_uri

#: Below the first amyloid is excluded, and above the second established (Collij et al., 2024).
BANDS = (10, 30)
_WORDS = ("negative", "intermediate", "positive")
_MEANINGS = (
    "below {0}, which speaks against amyloid pathology",
    "in the intermediate range of {0} to {1}, which neither excludes nor establishes amyloid",
    "above {1}, which corresponds to pathological amounts of amyloid",
)
_LAY = (
    "The PET scan shows no build-up of amyloid, a protein that gathers in Alzheimer's disease.",
    "The PET scan is borderline for amyloid, a protein that gathers in Alzheimer's disease.",
    "The PET scan shows a build-up of amyloid, a protein that gathers in Alzheimer's disease. "
    "That alone does not mean dementia.",
)
_UNEXPLAINED = "Your clinician will explain what the PET scan shows."
_SCALE = (-30, 150)


def pet_section(
    values: Mapping[str, float], tracer: str, measures: ScanMeasures | None
) -> Section | None:
    """The section for one scan, or None if it has no PET.

    Parameters
    ----------
    values : mapping
        Its row of regions.tsv.
    tracer : str
    measures : ScanMeasures or None
        None for a table's row.

    Returns
    -------
    Section or None
    """
    known = {name: value for name, value in values.items() if isfinite(value)}
    if not any(name == CENTILOID or name.endswith("_suvr") for name in known):
        return None
    scan = measures.files.scan if measures else None
    found = None
    if measures and scan and scan.pet and uptake_measure(scan) in measures:
        found = measures[uptake_measure(scan)]
    if not found and not known.keys() & {CENTILOID, COMPOSITE}:
        return None
    target = TRACERS[tracer].target if tracer in TRACERS else None
    kind = {Target.AMYLOID: "Amyloid PET", Target.TAU: "Tau PET"}.get(target, "PET")  # type: ignore[arg-type]
    section = Section(title=kind + f" ({tracer})" * bool(tracer), rows=[], flagged=[], pictures=[])
    sentences = []
    if CENTILOID in known:
        level = round(known[CENTILOID])
        band = int(level >= BANDS[0]) + int(level > BANDS[1])
        shown = str(level).replace("-", "−")
        finding = f"Amyloid is at {shown} Centiloids, {_MEANINGS[band].format(*BANDS)}."
        section["finding"], section["flagged"] = [finding, _LAY[band]], [0] * (band == 2)
        section["lay"] = "Centiloids are a common scale for the amount of amyloid in the brain."
        section["rows"].append(["Centiloids", f"{shown} ({_WORDS[band]})"])
        section["pictures"].append(_scale(level))
    elif found:
        ratio = f"Its composite SUVR is {known.get(COMPOSITE, 0):.2f}, which has no norm."
        why = f"It has no Centiloids, as {found['withheld']}." * bool(str(found["withheld"]))
        parts = (f"The PET scan is of {tracer}.", ratio if COMPOSITE in known else "", why)
        section["finding"] = [" ".join(filter(None, parts)), _UNEXPLAINED]
    if COMPOSITE in known:
        section["rows"].append(["Composite SUVR", f"{known[COMPOSITE]:.2f}"])
    if found and measures and scan:
        route = pet_route(scan.kind, measures[PET_SETTINGS])
        sentences += _method(found, target, scan.kind == Kind.PET, route == CORRECTED)
        whose = "the fitted template's" if scan.kind == Kind.PET else "the T1 scan's"
        caption = f"The PET scan, with {whose} white matter outlined in blue."
        section["pictures"].append(
            Picture(src=data_uri(found["jpeg"].tobytes(), "jpeg"), caption=caption, wide=True)
        )
    else:
        sentences.append("These values are as the table gives them.")
    section["text"] = " ".join(sentences)
    section["head"] = ["Measure", "Value"] if section["rows"] else []
    section.setdefault("lay", "" if found else _UNEXPLAINED)
    return section


def pet_procedure(kind: Kind, tracer: str, settings: Arrays) -> str:
    """How PET was measured, for a paper's methods."""
    aligned = f"aligned to the T1 scan with {settings['freedoms']} degrees of freedom"
    if kind == Kind.PET:
        aligned = "registered, without MRI, to a synthetic PET image of the MNI152 template"
    corrected = ", corrected for partial volumes with the geometric transfer matrix,"
    return (
        f"PET with {tracer} was {aligned}. Its regional means"
        f"{corrected * (pet_route(kind, settings) == CORRECTED)} were divided by that of the "
        f"{REFERENCE_REGIONS[reference_region(tracer, settings)][1]}."
    )


def _method(found: Arrays, target: Target | None, alone: bool, corrected: bool) -> list[str]:
    over = REFERENCE_REGIONS[str(found["reference"])][1]
    where = REGIONS_OF[target].description if target else "a region"
    start, stop = found["minutes"]
    when = (
        f"{start:.0f} to {stop:.0f} minutes after the injection"
        if np.isfinite(start)
        else "at a time after the injection that the files do not give"
    )
    sentences = [f"SUVR is the uptake of {where} over that of the {over}, {when}."]
    if corrected:
        sentences.append("It is corrected for partial volumes; Centiloids never are.")
    if alone:
        sentences.append("It was measured without a T1 scan, in a template's regions.")
    if CENTILOID in found["columns"]:
        sentences.append("The equation is a published one, and was not calibrated on this program.")
    return sentences


def _scale(level: int) -> Picture:
    def x(centiloids: float) -> float:
        return round(20 + 460 * float(np.interp(centiloids, _SCALE, (0, 1))), 1)

    edges = (_SCALE[0], *BANDS, _SCALE[1])
    fills = ((NEUTRAL, 0.45), (DISEASE, 0.3), (DISEASE, 0.85))
    parts = [
        f'<rect x="{x(low)}" y="26" width="{x(high) - x(low):.1f}" height="14" fill="{colour}" '
        f'opacity="{opacity}"/><text x="{x((low + high) / 2)}" y="70">{word}</text>'
        for low, high, word, (colour, opacity) in zip(edges, edges[1:], _WORDS, fills, strict=False)
    ]
    parts += [f'<text x="{x(tick)}" y="54">{tick}</text>' for tick in (0, *BANDS, 50, 100)]
    parts.append(
        f'<path d="M{x(level)} 30l-6 -12h12z"/>'
        f'<text x="{x(level)}" y="14" font-weight="bold">{str(level).replace("-", "−")}</text>'
    )
    svg = (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 500 76" font-family="sans-serif" '
        f'font-size="13" text-anchor="middle">{"".join(parts)}</svg>'
    )
    caption = "Centiloids: 0 is the mean of young people, and 100 that of Alzheimer's dementia."
    return Picture(src=data_uri(svg.encode(), "svg+xml"), caption=caption)
