"""What a method adds to the report."""

from dataclasses import dataclass, field
from typing import Any

from atrophia.report.weights import WeightMap


@dataclass(frozen=True)
class Figure:
    """A chart, a map or a confusion matrix, with its caption."""

    caption: str
    chart: dict[str, Any] | None = None
    map: WeightMap | None = None
    #: What the two ends of the map's colours mean.
    ends: tuple[str, str] = ("", "")
    confusion: dict[str, list[int]] = field(default_factory=dict)


@dataclass(frozen=True)
class Section:
    name: str
    title: str
    figures: list[Figure]
