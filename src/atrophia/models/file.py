"""The model file: a zip of `model.json` and NumPy arrays. It holds no code and no pickle."""

import json
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from atrophia.errors import InputError
from atrophia.io.arrays import DAMAGE, Arrays, nest, read_arrays, under, write_arrays
from atrophia.measures.store import Donor, Reference
from atrophia.methods.classifier import Classifier
from atrophia.methods.registry import METHODS

FORMAT = 1
_KIND = "atrophia model"
_HEADER = "model.json"
_MOST_BYTES = 4 * 2**30


@dataclass(frozen=True)
class Model:
    family: str
    classifier: Classifier
    target: str
    classes: tuple[str, ...]
    #: Each covariate's categories in training, or None for a number.
    covariates: Mapping[str, list[str] | None]
    #: For each block, the columns that the classifier takes, in order.
    columns: Arrays
    references: Mapping[str, Reference]
    #: The version of every measure that its features rest on.
    measures: Mapping[str, int]
    #: How it came about: people in each class, the source of their labels, seed, library versions.
    training: Mapping[str, Any]


def save_model(model: Model, path: Path) -> None:
    classifier = model.classifier
    header = {
        "kind": _KIND,
        "format": FORMAT,
        "family": model.family,
        "method": classifier.method.name,
        "target": model.target,
        "classes": model.classes,
        "covariates": model.covariates,
        "references": {name: each.donors for name, each in model.references.items()},
        "measures": model.measures,
        "training": model.training,
    }
    references = nest(**{name: each.arrays for name, each in model.references.items()})
    arrays = {**classifier.to_arrays(), **nest(columns=model.columns, references=references)}
    write_arrays(path, arrays, {_HEADER: json.dumps(header, indent=2)})


def load_model(path: Path) -> Model:
    if not path.is_file():
        raise InputError(
            f"{path}: no such model file. `atrophia train` writes OUT/METHOD.atrophia."
        )
    try:
        header = _read_header(path)
        arrays = read_arrays(path)
        references = {
            name: Reference.of(map(Donor._make, donors), **under(arrays, f"references/{name}"))
            for name, donors in header["references"].items()
        }
        methods = {each.name: each for each in METHODS[header["family"]].build(references)}
        method = methods[header["method"]]
        return Model(
            header["family"],
            Classifier.from_arrays(method, arrays),
            header["target"],
            tuple(header["classes"]),
            header["covariates"],
            {block.name: arrays[f"columns/{block.name}"] for block in method.blocks},
            references,
            header["measures"],
            header["training"],
        )
    except InputError:
        raise
    except (*DAMAGE, TypeError) as error:
        raise InputError(
            f"{path}: not an Atrophia model, or damaged. Copy or train it again."
        ) from error


def _read_header(path: Path) -> dict[str, Any]:
    with zipfile.ZipFile(path) as archive:
        if sum(member.file_size for member in archive.infolist()) > _MOST_BYTES:
            raise InputError(
                f"{path}: unpacks to over {_MOST_BYTES // 2**30} GB, the limit for a model."
            )
        header = json.loads(archive.read(_HEADER))
    if header["kind"] != _KIND:
        raise ValueError(header["kind"])
    if header["format"] > FORMAT or header["family"] not in METHODS:
        raise InputError(
            f"{path}: made by a newer Atrophia (format {header['format']}, method "
            f'"{header["method"]}"). Upgrade to open it.'
        )
    return header
