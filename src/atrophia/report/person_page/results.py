"""What a model said of one person, in plain values."""

from itertools import islice
from math import exp
from typing import TYPE_CHECKING, NotRequired, TypedDict

from atrophia.io.region_names import TOTALS, canonical_name, readable, region_numbers
from atrophia.prediction.built_in import BuiltInModel
from atrophia.prediction.comparison import Comparison
from atrophia.prediction.verdicts import verdicts
from atrophia.tasks.estimates import Estimate
from atrophia.tasks.survival.task import Survival

if TYPE_CHECKING:
    from atrophia.models.model import Model
    from atrophia.workflows.predict import Assessment

_MOST_DRIVERS = 6


class ModelResult(TypedDict):
    title: str
    #: Where the model comes from and how well it did, in a few sentences.
    about: str
    target: str
    simulated: bool
    #: Why it says nothing of this person, or "". With a reason, all that follows is empty.
    reason: str
    verdict: str
    possible: list[str]
    probabilities: dict[str, float]
    prevalence: dict[str, float]
    #: From a model of a number: its `predicted` value, and the `low` and `high` of its interval.
    estimate: NotRequired[dict[str, float]]
    #: From a model of an event, which `target` then names: the risk by each time ("3 years").
    risks: NotRequired[dict[str, float]]
    hazard_ratio: NotRequired[float]
    #: The regions that moved the score most, in words; positive is towards the last class.
    drivers: dict[str, float]
    warnings: list[str]
    #: Against the model's own controls or, for the built-in model, what it was given.
    z_scores: dict[str, float]


def built_in_result(found: Comparison, model: BuiltInModel) -> ModelResult:
    """For the first person of a comparison."""
    result = _unanswered(
        "Built-in model", about_built_in(model), "diagnosis", False, found.stopped[0]
    )
    if not result["reason"]:
        possible = [c for c, left in zip(model.classes, found.possible[0], strict=True) if left]
        result["possible"] = possible
        result["verdict"] = verdicts(found.possible[0], model.classes).item()
        result["probabilities"] = dict(
            zip(model.classes, found.probabilities[0].tolist(), strict=True)
        )
        result["prevalence"] = dict.fromkeys(model.classes, 1 / len(model.classes))
        result["z_scores"] = found.z_scores.iloc[0][list(model.measures)].to_dict()
    return result


def model_result(person: "Assessment | None", model: "Model", reason: str = "") -> ModelResult:
    """What a saved model said of someone.

    Parameters
    ----------
    person : Assessment or None
    model : Model
    reason : str
        Why it says nothing, if `person` does not tell.

    Returns
    -------
    ModelResult
    """
    reason = reason or (person.stopped if person else "")
    simulated = model.training.simulated
    target = model.outcome.title
    result = _unanswered(f"Model of {target}", about(model), target, simulated, reason)
    if person and not reason:
        result["verdict"], result["possible"] = person.verdict, person.possible
        result["probabilities"], result["prevalence"] = person.probabilities, person.prevalence
        result["drivers"], result["warnings"] = _drivers(person.drivers), person.warnings
        # Without classes they are against all the training people, who need not be healthy.
        result["z_scores"] = person.z_scores if model.classes else {}
        if isinstance(task := model.task, Survival):
            logarithm, *risks = person.estimates.values()
            result["risks"] = dict(zip(map(task.span, task.horizons), risks, strict=True))
            result["hazard_ratio"] = exp(logarithm)
        elif person.estimates:
            result["estimate"] = person.estimates
    return result


def about_built_in(model: BuiltInModel) -> str:
    return (
        f"The built-in model is a linear discriminant of the hippocampi, amygdalae, temporal horns "
        f"and lateral ventricles, fitted to FreeSurfer’s volumes of people with and without "
        f"Alzheimer’s dementia in OASIS-1. There its cross-validated AUC was {model.auc:.2f}; it "
        f"has not been tested on patients’ whole scans."
    )


def about(model: "Model") -> str:
    training, metric = model.training, model.task.headline[0]
    found = Estimate(**model.figures.metrics[metric])
    people = ", ".join(f"{count} {name}" for name, count in training.people.items())
    text = f"The model is {model.method.name}, trained on {people}"
    text += ", all simulated." if training.simulated else "."
    if found.value is not None:
        text += (
            f" Its {model.task.titles[metric]} was {found.value:.2f} (95% interval "
            f"{found.low:.2f}–{found.high:.2f}) by {model.figures.design}."
        )
    if training.added:
        text += f" It has since learned {training.added} more; its calibration dates from before."
    if model.site:
        text += f" It is recentred on {model.site.controls} controls from this site."
    return text


def _unanswered(title: str, about: str, target: str, simulated: bool, reason: str) -> ModelResult:
    return ModelResult(
        title=title,
        about=about,
        target=target,
        simulated=simulated,
        reason=reason,
        verdict="",
        possible=[],
        probabilities={},
        prevalence={},
        drivers={},
        warnings=[],
        z_scores={},
    )


def _drivers(parts: dict[str, float]) -> dict[str, float]:
    """Regions, and the user's own columns. A tiny part is left out."""
    least = max(map(abs, parts.values()), default=0) / 50
    named = (
        (readable(name), part)
        for name, part in parts.items()
        if abs(part) > least
        and (name in TOTALS or region_numbers(name) or canonical_name(name) is None)
        and name != "elsewhere"
    )
    return dict(islice(named, _MOST_DRIVERS))
