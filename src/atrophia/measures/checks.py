"""The limits of each quality check, and what it means to pass them.

The limits mark what no living brain does, or what processing should not do. Atrophy, however
severe, is meant to pass.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from math import inf

import numpy as np


@dataclass(frozen=True)
class Check:
    """A value outside `usual` earns a warning, and one outside `possible` fails the scan.

    One outside `for_surfaces` leaves it good enough for volumes, but not for thickness or shape.
    """

    column: str
    problem: str
    usual: tuple[float, float]
    possible: tuple[float, float] = (-inf, inf)
    for_surfaces: tuple[float, float] = (-inf, inf)


CHECKS = (
    Check("brain_ml", "brain volume is {:.0f} ml", (700, 1750), (500, 2300)),
    Check("missing_regions", "{:.0f} major regions are missing", (0, 0), (0, 0)),
    Check("asymmetry_percent", "the hemispheres differ by {:.0f}%", (0, 10), (0, 35)),
    Check("hippocampal_asymmetry_percent", "the hippocampi differ by {:.0f}%", (0, 40)),
    Check("left_to_right_mm", "its left and right labels are swapped", (20, inf), (20, inf)),
    Check("cut_off_mm2", "the scan's edge cuts {:.0f} mm² of the cerebrum",
          (0, 500), (0, 3000), (0, 1500)),
    Check("voxel_mm", "", (0, inf)),
    Check("coarsest_mm", "its voxels are {:.1f} mm long", (0, 2.5), (0, 3.5), (0, 2.5)),
    Check("edge_width_mm", "it is blurred, with edges {:.1f} mm wide where a T1 scan has about 4",
          (0, 4.9), (0, 5.1), (0, 5)),
    Check("ghost_percent", "motion has left ghosts of {:.1f}% of white matter's intensity",
          (0, 2.5), (0, 4), (0, 3)),
    Check("stray_percent", "{:.1f}% of the labels were stray fragments", (0, 2), (0, 8)),
    Check("contrast_to_noise", "tissue contrast is {:.1f} times the noise",
          (2, inf), (0.7, inf), (1.5, inf)),
    Check("template_correlation", "template correlation is {:.2f}", (0.7, 1), (0.5, 1)),
    Check("folded_percent", "the warp folds {:.2f}% of the brain", (0, 0.01), (0, 1)),
    Check("grey_lost_percent", "the density map is {:.1f}% off its total", (0, 1), (0, 10)),
    Check("pet_correlation", "PET matches its anatomy at only {:.2f}", (0.6, 1), (0.3, 1)),
)  # fmt: skip


def find_problems(values: Mapping[str, float]) -> tuple[list[str], list[str]]:
    """The failures and the warnings, in words. A check with no value does not apply."""
    failures: list[str] = []
    warnings: list[str] = []
    for check in CHECKS:
        value = values.get(check.column, np.nan)
        if value < check.possible[0] or value > check.possible[1]:
            failures.append(check.problem.format(value))
        elif value < check.usual[0] or value > check.usual[1]:
            warnings.append(check.problem.format(value))
    return failures, warnings


def too_poor_for_surfaces(values: Mapping[str, float]) -> str:
    """Why a scan is good for volumes only. Empty if it is good for more."""
    return ", and ".join(
        check.problem.format(value)
        for check in CHECKS
        if (value := values.get(check.column)) is not None
        and (value < check.for_surfaces[0] or value > check.for_surfaces[1])
    )
