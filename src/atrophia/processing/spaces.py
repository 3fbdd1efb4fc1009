"""The space that a study's images share: a template, and for supplied maps their grid."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from atrophia.errors import InputError
from atrophia.io.images import read_grid
from atrophia.io.names import some_of
from atrophia.io.scans import Kind
from atrophia.measures.brain import BRAIN
from atrophia.measures.references import TEMPLATE
from atrophia.measures.store import Reference, References, Store
from atrophia.measures.template import mni_template, slice_template
from atrophia.measures.voxels import MAP_GRID, map_grid
from atrophia.processing.records import Record
from atrophia.volume import Grid

_MOST_TEMPLATE_PEOPLE = 8
_SAME_MM = 0.01


def choose_template(
    records: Sequence[Record], store: Store, checked: Callable[[Record], Record]
) -> Reference:
    """MNI152 or, for a study of single slices, the mean of a few that pass their checks."""
    slices = [r for r in records if r.slice and r.usable and r.scan.kind == Kind.T1]
    if 2 * len(slices) <= sum(record.usable for record in records):
        return mni_template()
    size = min(_MOST_TEMPLATE_PEOPLE, len({record.person for record in slices}) // 10 + 1)
    chosen: dict[str, Record] = {}
    for record in sorted(slices, key=lambda record: record.lot):
        if checked(record).usable:
            chosen.setdefault(record.person, record)
        if len(chosen) == size:
            break
    if not chosen:
        return mni_template()
    template = slice_template([record.measures(store)[BRAIN] for record in chosen.values()])
    return replace(template, subjects=tuple(record.template_subject for record in chosen.values()))


def shared_grid(records: Sequence[Record], references: References) -> Reference:
    """A model's grid, or the commonest. Maps on another were normalised otherwise."""
    grids = {r.scan.image: read_grid(r.scan.image, r.scan.axes) for r in records if r.usable}
    if not grids:
        raise InputError(f"No map is usable. The first: {records[0].reason or 'rejected'}")
    if MAP_GRID in references:
        known = references[MAP_GRID].arrays
        usual, whose = Grid(tuple(known["shape"].tolist()), known["voxel_to_world"]), "the model's"
    else:
        alike = defaultdict(list)
        for grid in grids.values():
            alike[grid.shape, *grid.voxel_to_world.round(1).ravel().tolist()].append(grid)
        usual, whose = max(alike.values(), key=len)[0], "the other maps'"
    if odd := [
        file.name
        for file, grid in grids.items()
        if grid.shape != usual.shape
        or not np.allclose(grid.voxel_to_world, usual.voxel_to_world, 0, _SAME_MM)
    ]:
        raise InputError(
            f"{some_of(odd)}: not on {whose} grid ({' × '.join(map(str, usual.shape))} voxels of "
            f"{usual.spacing_mm[0]:.3g} mm). Normalise all maps alike, or remove these."
        )
    return references.get(MAP_GRID) or map_grid(usual, references[TEMPLATE])
