"""Measuring a study as a saved model needs it. What no subject could supply is refused here."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE
from atrophia.cohort.checks import OLDEST, check_study
from atrophia.cohort.columns import Levels, is_age, read_as, recognised_traits, without_codes
from atrophia.cohort.matrices import image_matrix, table_matrix
from atrophia.errors import InputError
from atrophia.io.labels import LabelTable
from atrophia.io.names import some_of
from atrophia.io.region_names import measure_of
from atrophia.io.scans import Kind
from atrophia.io.study import Study
from atrophia.measures.blocks import Block
from atrophia.measures.plausibility import Checked
from atrophia.methods.covariates import Covariates
from atrophia.methods.declaration import Features
from atrophia.models.model import Model
from atrophia.processing.parallel import Workers
from atrophia.processing.records import Processed
from atrophia.processing.region_table import FREESURFER, OURS
from atrophia.processing.tables import process_rows


@dataclass(frozen=True)
class Measured:
    """Its tables and arrays have a row for each of the study's scans."""

    processed: Processed
    #: The region table in the model's columns.
    inputs: pd.DataFrame
    features: Features
    covariates: Covariates
    ages: np.ndarray
    #: By the index of the scan: a value that no head can have, and any other obstacle.
    impossible: Mapping[int, str]
    obstacles: Mapping[int, str]
    #: Impossible ages, which are taken as unknown.
    odd_ages: Mapping[int, str]
    notes: tuple[str, ...]


def measure_for(
    model: Model, study: Study, out: Path, workers: Workers, beside: Path | None = None
) -> Measured:
    """Measures stored `beside` the model are used, and not changed."""
    images, count = _image_blocks(model, study), len(study.scans)
    _require_tracer(model, study)
    table = study.label_table
    covariates, clinical, impossible = _label_columns(model, table, count)
    if _only_rows(study):
        processed = process_rows(study, out, model.references)
    else:
        processed = _process_scans(model, study, images, out, workers, beside)
    scans = [index for index, record in enumerate(processed.records) if record.usable]
    checked = _checked_regions(model, processed)
    if scans:
        _require_columns(model, processed)
    inputs, features, obstacles = checked.values.reindex(columns=model.inputs), {}, {}
    for block in model.method.blocks:
        columns = model.columns[block.name]
        if not block.measure:
            features[block.name] = table_matrix(block, inputs, clinical, model.clinical, columns)[0]
            continue
        absent = model.ranges[f"{block.name}/mean"].dtype.type(np.nan)
        if block not in images:
            features[block.name] = np.broadcast_to(absent, (count, len(columns)))
            continue
        features[block.name] = values = np.full((count, len(columns)), absent)
        values[scans] = image_matrix(block, processed, scans, columns)[0]
        for index in filter(lambda index: np.isnan(values[index]).all(), scans):
            obstacles[index] = f"its {block.title} does not cover what the model's does"
    odd_ages: dict[int, str] = {}
    traits = recognised_traits(table, problems=odd_ages) if table else {}
    return Measured(
        processed,
        inputs,
        features,
        covariates,
        traits.get("age", np.full(count, np.nan)),
        {**impossible, **checked.problems},
        obstacles,
        odd_ages,
        checked.notes,
    )


def _only_rows(study: Study) -> bool:
    """A table needs none of the code for images, which takes a second to import."""
    return study.kind == Kind.ROW and not any(scan.subject for scan in study.scans)


def _process_scans(
    model: Model,
    study: Study,
    images: list[Block],
    out: Path,
    workers: Workers,
    beside: Path | None,
) -> Processed:
    from atrophia.processing.pipeline import Processing, measure_more, process_study

    sources = model.training.sources.values()
    use_stats = FREESURFER in sources or OURS not in sources
    how = Processing(references=model.references, beside=beside, use_stats=use_stats)
    processed = process_study(study, out, workers, how)
    scans = [index for index, record in enumerate(processed.records) if record.usable]
    wanted = [block.measure for block in images if block.measure]
    return measure_more(processed, scans, wanted, workers, out)


def needed_columns(model: Model) -> list[str]:
    """The columns of the region table that the model's features rest on."""
    blocks = [block for block in model.method.blocks if block.derive]
    return list(dict.fromkeys(name for block in blocks for name in _needed_by(block, model)))


def _needed_by(block: Block, model: Model) -> list[str]:
    by_head = block.name in ("volume", "area") and HEAD_SIZE in model.inputs
    return [*model.columns[block.name].tolist(), *[HEAD_SIZE] * by_head]


def _checked_regions(model: Model, processed: Processed) -> Checked:
    if model.training.slices:  # a slice's regions are no head's
        return Checked(processed.regions.values, {}, ())
    return check_study(processed, needed_columns(model), model.training.scales)


def _image_blocks(model: Model, study: Study) -> list[Block]:
    """The model's blocks that this study's images give. Only fusion can do without some."""
    if _only_rows(study) and not any(block.measure for block in model.method.blocks):
        return []
    from atrophia.measures.catalogue import FREESURFER_THICKNESS, IMAGE_BLOCKS, measure_versions

    method, trained = model.method, Kind[model.training.kind]
    if study.kind != Kind.ROW and model.measures != measure_versions(method.blocks, trained):
        raise InputError(
            "This model was trained on measures that this version computes differently. Retrain "
            f"it: atrophia train STUDY OUT --target {model.target} --methods {model.family}"
        )
    offered = {block.key for block in IMAGE_BLOCKS[study.kind]}
    offered |= set(model.references) if study.kind == Kind.T1 else set()  # the atlases' blocks
    offered |= {FREESURFER_THICKNESS.key} if all(scan.subject for scan in study.scans) else set()
    absent = [block for block in method.blocks if block.measure and block.key not in offered]
    if absent and (not method.members or len(absent) == len(method.blocks)):
        needs = "FreeSurfer subjects" if absent[0].key == FREESURFER_THICKNESS.key else trained
        raise InputError(f"{study.path}: holds {study.kind}, but the model takes {needs}.")
    return [block for block in method.blocks if block.measure and block.key in offered]


def _require_tracer(model: Model, study: Study) -> None:
    tracer = model.training.tracer
    has_pet = study.tracer or "suvr" in map(measure_of, study.tables.values)
    if "suvr" in model.columns and tracer and has_pet and study.tracer != tracer:
        if not study.tracer:
            raise InputError(
                f"{study.path}: does not say which PET tracer it has, and the model's is {tracer}. "
                "Add a column named tracer, or pass --tracer."
            )
        raise InputError(
            f"{study.path}: its PET tracer is {study.tracer}, but the model's is {tracer}."
        )


def _label_columns(
    model: Model, table: LabelTable | None, count: int
) -> tuple[Covariates, Covariates, dict[int, str]]:
    """The model's covariates and named features, and who has an impossible value in one."""

    def read(columns: Levels, needs: str) -> dict[str, np.ndarray]:
        found = {}
        for name, levels in columns.items():
            if table and table.find(name):
                found[name] = read_as(table, name, levels)
            elif not needs:
                found[name] = np.full(count, np.nan if levels is None else "")
            elif table:
                raise InputError(f'{needs}, but {table.path} has no column "{name}". Add it.')
            else:
                raise InputError(
                    f"{needs}. Pass --labels with a table that gives that for each scan."
                )
        return found

    optional = model.method.members and not (table and any(map(table.find, model.clinical)))
    takes = "" if optional else f"The model takes {some_of(list(model.clinical))}"
    covariates = read(model.covariates, f"The model corrects for {', '.join(model.covariates)}")
    clinical, problems = read(model.clinical, takes), {}
    youngest, oldest = model.training.ages or (1, 1)
    if 0 < youngest <= oldest <= OLDEST:  # format 1 took ages in any unit
        ages = {name: values for name, values in (clinical | covariates).items() if is_age(name)}
        problems = {i: why for each in without_codes(ages)[1].values() for i, why in each.items()}
    return covariates, clinical, problems


def _require_columns(model: Model, processed: Processed) -> None:
    """Columns are matched by name. None is guessed."""
    given, sources = processed.regions.values, processed.regions.sources
    blocks = [block for block in model.method.blocks if block.derive]
    present = {b.name: given.columns.isin(model.columns[b.name]).any() for b in blocks}
    has_other = any(present.values()) or processed.study.kind != Kind.ROW
    for block in blocks:
        spare = block.name in model.training.optional or model.method.members
        if not present[block.name] and spare and has_other:
            continue
        # A scan's PET may not cover a region. A table's author has left the column out.
        lacking = [
            name
            for name in _needed_by(block, model)
            if name not in given
            and (OURS not in sources.get(measure_of(name), "") or measure_of(name) == "volume")
        ]
        if lacking:
            raise InputError(
                f"{processed.study.path}: lacks {len(lacking)} of the model's columns: "
                f"{some_of(lacking)}. Add them, or train a model without them."
            )
