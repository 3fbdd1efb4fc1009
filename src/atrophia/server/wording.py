"""A stored result, in words that a patient can read."""

from typing import Any

from atrophia.io.labels import stage_of
from atrophia.io.region_names import measure_of, readable
from atrophia.server.schemas import Group, Region, Result

_PEOPLE = {
    stage_of("cn"): "healthy people",
    stage_of("mci"): "people with mild cognitive impairment",
    stage_of("ad"): "people with Alzheimer’s disease",
}
_NO_DIAGNOSIS = "A scan is not a diagnosis: a clinician weighs it with memory tests and history."
_MOST_REGIONS = 6


def in_words(stored: dict[str, Any], version: int, learnable: bool) -> Result:
    groups = [
        Group(
            name=name,
            words=_people(name),
            probability=p,
            prevalence=stored["prevalence"][name],
            severity=place,
            spread=spread,
        )
        for (name, p), (place, spread) in zip(
            stored["probabilities"].items(), stored["groups"], strict=True
        )
    ]
    possible = [_people(name) for name in stored["possible"]]
    if len(possible) == 1:
        headline = f"This scan looks like those of {possible[0]}."
        finding = "It is unlike most scans of the other group" + "s" * (len(groups) > 2)
    else:
        headline = "This scan gives no clear answer."
        finding = f"Scans like it are seen in {' and in '.join(possible)}"
        if not possible:
            finding = f"It is typical of no group, and nearest to {_people(stored['predicted'])}"
    return Result(
        headline=headline,
        explanation=f"{finding}. {_NO_DIAGNOSIS}",
        predicted=stored["predicted"],
        groups=groups,
        age=stored["age"],
        warnings=[f"{text[0].upper()}{text[1:]}." for text in stored["warnings"]],
        drivers=_strongest({readable(name): value for name, value in stored["drivers"].items()}),
        z_scores=_strongest(
            {f"{readable(n)}, {measure_of(n)}": z for n, z in stored["z_scores"].items()}
        ),
        calibration_predates_updates=version > 1,
        learnable=learnable,
    )


def _people(name: str) -> str:
    """Only names that say so are put as Alzheimer's: "dementia" and "patient" need not be."""
    vague = stage_of(name) == stage_of("ad") and not name.casefold().startswith(("ad", "alz"))
    return _PEOPLE.get(None if vague else stage_of(name), f"people in the group “{name}”")


def _strongest(values: dict[str, float]) -> list[Region]:
    names = sorted(values, key=lambda name: -abs(values[name]))[:_MOST_REGIONS]
    return [Region(name=name, value=values[name]) for name in names if abs(values[name]) >= 0.005]
