"""What each method weighed, drawn on the template and ranked by region."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from functools import partial

import numpy as np
import pandas as pd

from atrophia.anatomy import PARCELS, STRUCTURES, TISSUE_OF
from atrophia.evaluation.results import Results
from atrophia.imaging.tissue import GREY
from atrophia.io.region_names import readable, region_numbers
from atrophia.measures.blocks import Block
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import References
from atrophia.measures.template import template_regions
from atrophia.methods.declaration import Method
from atrophia.report.colours import Scale
from atrophia.report.figures import Figure
from atrophia.report.sections import Folded, Part, Section, Table
from atrophia.report.slices import Panel, panels, regions_on_brain, slice_figure
from atrophia.report.surfaces import Sheets, surface_figure
from atrophia.report.tasks.view import TaskView
from atrophia.report.wording import block_title, counted, method_title
from atrophia.tasks.outcomes import Outcome
from atrophia.volume import Volume

_MOST_REGIONS, _OPEN_METHODS = 10, 2
_RELATIVE = Scale("Relative weight", (-1, 1))
Ranking = list[tuple[str, float]]


def weights_section(view: TaskView) -> Section | None:
    results, parts, rows, drawn = view.results, list[Part](), [], 0
    for name, methods in results.families.items():
        if results.family(name).varies:
            continue
        figures = []
        for figure, block, ranking in _weight_figures(view, methods[0]):
            figures.append(figure)
            rows += [(name, block.name, region, weight) for region, weight in ranking]
        drawn += bool(figures)
        parts += (
            [Folded(method_title(results, name), figures)]
            if figures and drawn > _OPEN_METHODS
            else figures
        )
    if not parts:
        return None
    opening = (
        f"Each method's weights. In orange, higher values favour {view.words.favoured}; in blue, "
        "lower values do. They show what a method used, and are not a test of which regions "
        "matter: a weight can also cancel noise. Each picture has its own scale, so it does not "
        "show how much a method relied on that kind of measure."
    )
    if rows:
        data = pd.DataFrame(rows, columns=["method", "kind", "region", "relative_weight"])
        parts.append(Folded("As a table", [Table("weights", "The weights ranked above.", data)]))
    return Section("weights", "What the methods used", [opening, *parts])


def mean_weights(method: Method, outcomes: Sequence[Outcome]) -> dict[Block, np.ndarray]:
    """Each fold counts alike, however strongly its search regularised it."""
    folds = [outcome.weights for outcome in outcomes if outcome.weights]
    return {
        block: np.mean(
            [w[block.name] / (np.linalg.norm(w[block.name]) or 1) for w in folds], axis=0
        )
        for block in method.blocks
        if folds and block.name in folds[0]
    }


def on_template(weights: Mapping[Block, np.ndarray], results: Results) -> Volume:
    """The sum of the maps of image blocks of one kind."""
    columns, references = results.cohort.columns, results.references
    maps = [b.to_volume(columns[b.name], w, references) for b, w in weights.items() if b.to_volume]
    return maps[0].like(np.sum([each.data for each in maps], axis=0))


def ranked_map(
    name: str, caption: str, weights: Mapping[Block, np.ndarray], results: Results, scale: Scale
) -> tuple[Figure, Ranking]:
    """The map of blocks of one kind over its strongest regions, both relative to their peak."""
    references, (block, values) = results.references, next(iter(weights.items()))
    template, columns = references[TEMPLATE].arrays, results.cohort.columns[block.name]
    if columns.dtype.kind == "U":
        shares = dict(zip(columns.tolist(), values / (np.abs(values).max() or 1), strict=True))
        on_brain = block.to_volume and any(map(region_numbers, shares))
        make = partial(_region_panels, shares, references, scale) if on_brain else None
    else:
        volume = on_template(weights, results)
        # A few extreme voxels would leave the rest of the map pale.
        peak = np.percentile(np.abs(volume.data[template["labels"] > 0]), 99.8) or 1
        make = partial(panels, volume.like(volume.data / peak), references, scale)
        shares = _region_means(volume, references)
    strongest = sorted(shares.items(), key=lambda region: -abs(region[1]))[:_MOST_REGIONS]
    unit = abs(strongest[0][1])
    ranking = [(readable(n), float(w / unit)) for n, w in strongest if abs(w) > unit / 200]
    return slice_figure(name, caption, make, scale, references, ranking), ranking


def _weight_figures(view: TaskView, method: Method) -> Iterator[tuple[Figure, Block, Ranking]]:
    results, kinds = view.results, defaultdict[str, dict[Block, np.ndarray]](dict)
    outcomes = results.outcomes[method.name]
    for block, weights in mean_weights(method, outcomes).items():
        if weights.any():
            kinds[block.title][block] = weights
    sets = counted(sum(bool(outcome.weights) for outcome in outcomes), "training set")
    for of_kind in kinds.values():
        block, weights = next(iter(of_kind.items()))
        name = f"weights-{method.name}" + f"-on-{block.name}" * (len(of_kind) < len(method.blocks))
        caption = f"{method.name}, on {block_title(results, block)}: the mean weights of {sets}"
        if block.to_surface:
            rows = {"": partial(_relative_sheets, block, weights, results)}
            yield surface_figure(name, f"{caption}.", rows, _RELATIVE), block, []
        elif block.to_volume or results.cohort.columns[block.name].dtype.kind == "U":
            caption += ", and the strongest, relative to the first."
            figure, ranking = ranked_map(name, caption, of_kind, results, _RELATIVE)
            yield figure, block, ranking


def _relative_sheets(block: Block, weights: np.ndarray, results: Results) -> Sheets:
    assert block.to_surface
    to_surface = partial(block.to_surface, results.cohort.columns[block.name])
    values = [sheet.values for sheet in to_surface(weights, results.references).values()]
    return to_surface(weights / (np.nanpercentile(np.abs(values), 99) or 1), results.references)


def _region_panels(
    values: Mapping[str, float], references: References, scale: Scale
) -> list[Panel]:
    return panels(regions_on_brain(values, references), references, scale)


def _region_means(volume: Volume, references: References) -> dict[str, float]:
    """Voxel weights are on grey matter; what smoothing spills on a ventricle is not about it."""
    regions = template_regions(references[TEMPLATE].arrays).ravel()
    means = np.bincount(regions, volume.data.ravel()) / np.maximum(np.bincount(regions), 1)
    grey = {n: name for n, name in (STRUCTURES | PARCELS).items() if TISSUE_OF[n] in GREY}
    return {name: means[n] for n, name in grey.items() if n < len(means)}
