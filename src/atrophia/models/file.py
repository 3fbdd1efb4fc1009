"""The model file: a zip of `model.json` and NumPy arrays. It holds no code and no pickle."""

import json
import zipfile
from dataclasses import asdict
from pathlib import Path
from typing import Any

from atrophia.cohort.targets import Target
from atrophia.errors import InputError
from atrophia.io.arrays import DAMAGE, nest, read_arrays, under, write_arrays
from atrophia.io.files import unpacked_bytes
from atrophia.measures.blocks import Block
from atrophia.measures.store import Reference, TemplateSubject
from atrophia.measures.table_blocks import CLINICAL, TABLE_BLOCKS
from atrophia.methods.classifier import Classifier
from atrophia.methods.declaration import Available, Family, Method
from atrophia.methods.table_registry import TABLE_METHODS
from atrophia.models import format_1
from atrophia.models.membership import Members
from atrophia.models.model import Model, Performance, Provenance, Site
from atrophia.tasks.catalogue import task_from_plain, task_to_plain

__all__ = ["FORMAT", "Model", "load_model", "save_model"]

FORMAT = 2
_KIND = "atrophia model"
_HEADER = "model.json"
_MOST_BYTES = 4 * 2**30
_PLAIN = ("family", "covariates", "clinical", "inputs", "measures")
_GROUPS = ("columns", "norms", "ranges")
_OF_SITE = ("controls", "sources", "segmentations")


def save_model(model: Model, path: Path) -> None:
    header = {
        "kind": _KIND,
        "format": FORMAT,
        "method": model.method.name,
        "members": [member.name for member in model.method.members],
        "blocks": {
            m.name: [b.key for b in m.blocks] for m in (*model.method.members, model.method)
        },
        "target": model.target,
        "classes": model.classes,
        "outcome": asdict(model.outcome),
        "task": task_to_plain(model.task),
        "references": {name: each.subjects for name, each in model.references.items()},
        **{name: getattr(model, name) for name in _PLAIN},
        "training": asdict(model.training),
        "figures": asdict(model.figures),
        "site": model.site and {name: getattr(model.site, name) for name in _OF_SITE},
    }
    references = nest(**{name: each.arrays for name, each in model.references.items()})
    arrays = nest(
        references=references,
        seen=model.members.arrays,
        **{name: getattr(model, name) for name in _GROUPS},
    )
    arrays |= model.classifier.for_saving().to_arrays()
    if model.site:
        arrays |= nest(site=nest(offsets=model.site.offsets, seen=model.site.members.arrays))
    header["arrays"] = sorted(arrays)
    write_arrays(path, arrays, {_HEADER: json.dumps(header, indent=2)})


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(
            f"{path}: no such model file. `atrophia train` writes OUT/METHOD.atrophia."
        )
    try:
        header = _read_header(path)
        if header["format"] == 1:
            header = format_1.upgraded_header(header)
        arrays, task = read_arrays(path), task_from_plain(header["task"])
        if header["format"] > 1 and (lacking := set(header["arrays"]) - set(arrays)):
            raise KeyError(lacking)
        references = {
            name: Reference.of(
                map(TemplateSubject._make, subjects), **under(arrays, f"references/{name}")
            )
            for name, subjects in header["references"].items()
        }

        families = _families(header)

        def built(family: str, name: str, *members: Method) -> Method:
            blocks = {block.name: block for block in _blocks(header["blocks"][name])}
            methods = families[family].build(Available(blocks, references, members, task))
            return {method.name: method for method in methods}[name]

        members = (built(name, name) for name in header["members"])
        method = built(header["family"], header["method"], *members)
        groups: dict[str, Any] = {name: under(arrays, name) for name in _GROUPS}
        groups["columns"] = {block.name: groups["columns"][block.name] for block in method.blocks}
        site = None
        if header.get("site"):
            controls = Members(under(arrays, "site/seen"))
            site = Site(under(arrays, "site/offsets"), members=controls, **header["site"])
        model = Model(
            classifier=Classifier.from_arrays(method, arrays, task),
            outcome=Target(**header["outcome"]),
            references=references,
            training=Provenance(**header["training"]),
            figures=Performance(**header["figures"]),
            members=Members(under(arrays, "seen")),
            site=site,
            **groups,
            **{name: header[name] for name in _PLAIN},
        )
        return format_1.upgraded(model) if header["format"] == 1 else model
    except InputError:
        raise
    except (*DAMAGE, TypeError, IndexError) as error:
        raise InputError(
            f"{path}: not an Atrophia model, or damaged. Copy or train it again."
        ) from error


def _read_header(path: Path) -> dict[str, Any]:
    if unpacked_bytes(path) > _MOST_BYTES:
        raise InputError(
            f"{path}: unpacks to over {_MOST_BYTES // 2**30} GB, the limit for a model."
        )
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read(_HEADER))
    if header["kind"] != _KIND:
        raise ValueError(header["kind"])
    if header["format"] > FORMAT or not _names(header) <= set(_families(header)):
        raise InputError(
            f"{path}: made by a newer Atrophia (format {header['format']}, method "
            f'"{header.get("method")}"). Upgrade to open it.'
        )
    return header


def _names(header: dict[str, Any]) -> set[str]:
    return {header["family"], *header["members"]}


def _families(header: dict[str, Any]) -> dict[str, Family]:
    """A model of tables opens without the code for images, which takes a second to import."""
    if _names(header) <= set(TABLE_METHODS):
        return TABLE_METHODS
    from atrophia.methods.registry import METHODS

    return METHODS


def _blocks(keys: list[str]) -> list[Block]:
    """An atlas's block is in no catalogue: its method makes it."""
    known = {block.key: block for block in (*TABLE_BLOCKS, CLINICAL)}
    if not set(keys) <= set(known):
        from atrophia.measures.catalogue import BLOCKS

        known = BLOCKS
    return [known[key] for key in keys if key in known]
