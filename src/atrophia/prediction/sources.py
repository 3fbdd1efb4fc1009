"""Whether subjects were measured as a model's people were: same program, and real or simulated."""

from collections.abc import Collection, Iterator, Mapping
from pathlib import Path

import numpy as np

from atrophia.io.region_names import OUR_COLUMNS, parcellation
from atrophia.io.scans import Kind
from atrophia.io.study import Study, is_simulated
from atrophia.models.model import Model
from atrophia.prediction.measuring import Measured
from atrophia.processing.region_table import OURS, TABLE

REMEDY = "recentre the model with --controls, on healthy people measured the same way"
_FOLDERS_ABOVE = 4  # from sub-01/ses-1/anat/ to its study


def programs(sources: Mapping[str, str], columns: Collection[str]) -> dict[str, str]:
    """The program behind each kind of measure, as far as a table's columns tell."""
    ours = set(columns) >= OUR_COLUMNS
    return {name: OURS if ours and source == TABLE else source for name, source in sources.items()}


def other_sources(model: Model, measured: Measured) -> Iterator[tuple[int, str]]:
    """The scans whose measures or segmentation come from elsewhere, each with the reason."""
    processed, training, site = measured.processed, model.training, model.site
    given, whose = processed.regions.values.columns, "the controls'" if site else "the model's"
    known = (site.sources or {}) if site else programs(training.sources, model.inputs)
    found = programs(processed.regions.sources, given)
    for name in filter(lambda name: name in known and name in found, model.columns):
        ours, theirs = found[name], known[name]
        # A table may well be FreeSurfer's. The values themselves must tell.
        differs = ours != theirs and OURS in ours + theirs  # PET's source names its route too
        if not differs and not site:
            ours = parcellation([c for c in given if c.endswith(f"_{name}")])
            theirs = parcellation(model.columns[name].tolist())
            differs = bool(ours and theirs and ours != theirs)
        reason = f"its {name} comes from {ours}, but {whose} from {theirs}; {REMEDY}"
        has_it = ~np.isnan(measured.features[name]).all(axis=1)
        yield from ((index, reason) for index in np.flatnonzero(has_it & differs).tolist())
    segmentations = site.segmentations if site else training.segmentations
    for index, record in enumerate(processed.records):
        if record.source and segmentations and any(segmentations):
            reason = f"its segmentation ({record.source}) is not of {whose} kind"
            if record.source not in segmentations:
                yield index, f"{reason} ({' or '.join(segmentations)}); {REMEDY}"


def other_shapes(model: Model, measured: Measured) -> Iterator[tuple[int, str]]:
    of_scans = model.training.kind == Kind.T1.name
    for index, record in enumerate(measured.processed.records):
        if of_scans and record.source and record.slice != model.training.slices:
            yield index, "of it and the model's scans, one is a single slice and one a whole brain"


def of_simulated_study(study: Study) -> bool:
    """Also one scan of such a study."""
    path = Path(study.path).absolute()
    return any(map(is_simulated, (path, *path.parents[:_FOLDERS_ABOVE])))
