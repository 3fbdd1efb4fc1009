"""Every block and every standard reference, by name."""

from collections.abc import Callable, Iterable
from dataclasses import replace

from atrophia.io.arrays import Arrays
from atrophia.io.scans import Kind
from atrophia.measures import spectra, table_blocks
from atrophia.measures.blocks import Block
from atrophia.measures.cortex import CORTEX, FREESURFER_CORTEX
from atrophia.measures.fsaverage import FSAVERAGE, fsaverage
from atrophia.measures.hippocampi import (
    HIPPOCAMPUS,
    MASK_SURFACES,
    SURFACES,
    hippocampus_template,
    shape_blocks,
)
from atrophia.measures.pet import UPTAKE
from atrophia.measures.pet_alone import UPTAKE_ALONE
from atrophia.measures.references import PET_SETTINGS, TEMPLATE
from atrophia.measures.regions import REGIONS
from atrophia.measures.store import Measure, Reference, References, Store, shared
from atrophia.measures.voxels import FINE_MAP_VOXELS, FINE_VOXELS, MAP_GRID, MAP_VOXELS, VOXELS

_VERSION = 1  # raise it when a standard reference comes out differently
_STANDARD: dict[str, Callable[[], Arrays]] = {
    FSAVERAGE: fsaverage,
    HIPPOCAMPUS: hippocampus_template,
    spectra.CORTEX_BASIS: spectra.cortex_basis,
    spectra.HIPPOCAMPUS_BASIS: spectra.hippocampus_basis,
}
FREESURFER_THICKNESS = spectra.thickness_block(FREESURFER_CORTEX)
#: The blocks that each kind of study has, besides its tables'. Single slices have the voxels only.
IMAGE_BLOCKS = {
    Kind.T1: (
        VOXELS,
        FINE_VOXELS,
        *shape_blocks(SURFACES),
        spectra.thickness_block(CORTEX),
        spectra.deformity_block(SURFACES),
    ),
    Kind.MAP: (MAP_VOXELS, FINE_MAP_VOXELS),
    Kind.MASKS: (*shape_blocks(MASK_SURFACES), spectra.deformity_block(MASK_SURFACES)),
    Kind.ROW: (),
    Kind.PET: (),
}
#: Where each block of the region table comes from, when it comes from images.
_TABLED = {
    Kind.T1: {"volume": REGIONS, "thickness": CORTEX, "area": CORTEX, "suvr": UPTAKE},
    Kind.PET: {"suvr": UPTAKE_ALONE},
    Kind.MASKS: {"volume": MASK_SURFACES},
}
BLOCKS = {
    block.key: block
    for block in (
        *(block for blocks in IMAGE_BLOCKS.values() for block in blocks),
        FREESURFER_THICKNESS,
        *table_blocks.TABLE_BLOCKS,
        table_blocks.CLINICAL,
    )
}


def measure_versions(blocks: Iterable[Block], kind: Kind) -> dict[str, int]:
    """The version of every measure that these blocks rest on, in a study of this kind."""
    tabled = _TABLED.get(kind, {})
    measures = [block.measure or tabled.get(block.name) for block in blocks]
    return {
        name: version for each in filter(None, measures) for name, version in each.versions.items()
    }


def references_for(blocks: Iterable[Block], references: References) -> References:
    """Those that a model keeps: its blocks', and those that any scan's processing needs."""
    needed = {name for block in blocks if block.measure for name in block.measure.references}
    needed |= {TEMPLATE, PET_SETTINGS, MAP_GRID, FSAVERAGE, HIPPOCAMPUS}
    # A model's atlases are numbered from the first, so one that uses any keeps all.
    atlases = [name for name in references if name.startswith("atlas")]
    return {
        n: each
        for n, each in references.items()
        if n in needed or (n in atlases and needed & set(atlases))
    }


def with_references(store: Store, measures: Iterable[Measure]) -> Store:
    """Add the standard references that these measures need, and the store lacks."""
    needed = {name for measure in measures for name in measure.references} - set(store.references)
    added = {
        name: Reference.of(**shared(name, str(_VERSION), _STANDARD[name]))
        for name in sorted(needed)
    }
    return replace(store, references={**store.references, **added})
