"""What the server needs of a model, and the norms that go with any."""

import json
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
import pandas as pd

from atrophia.anatomy import HEAD_SIZE
from atrophia.errors import ScanError
from atrophia.imaging.threads import one_blas_thread
from atrophia.io.arrays import Arrays
from atrophia.io.region_names import OUR_COLUMNS
from atrophia.io.study import Study
from atrophia.measures.store import References
from atrophia.norms.composites import with_composites
from atrophia.norms.curves import Norms, People, built_in_norms
from atrophia.prediction.comparison import measured
from atrophia.processing.records import Processed
from atrophia.report.person_page.summary import ScanSummary, scan_summaries
from atrophia.server.uploads import Intake

#: In the gate's warning about someone who passes, but is beyond all whom the model knows.
EXTREME = "more extreme than the training people"


@dataclass(frozen=True)
class Person:
    """A patient, at one visit."""

    age: int
    sex: str
    visit: str


@dataclass(frozen=True)
class About:
    """Its fields, but for `intake`, are those of `ModelView`."""

    title: str
    target: str
    classes: list[str]
    trained_on: dict[str, int]
    simulated: bool
    takes: str
    #: The model's columns that a patient's age and sex do not give, with their categories.
    asks: dict[str, list[str] | None]
    auc: dict[str, float | None]
    auc_design: str
    learns: bool
    intake: Intake


@dataclass(frozen=True)
class Answer:
    """What a model says of one measured person."""

    processed: Processed
    #: The content of their page, and the result that the API gives.
    page: dict[str, Any]
    result: dict[str, Any]
    #: Why the gate stopped them or, if it did not, why the result is doubtful.
    doubt: str
    #: What to learn from or calibrate to.
    vector: Arrays
    #: Stands for what the model takes of them.
    digest: str


@dataclass(frozen=True)
class Predictor(ABC):
    """A model and its norms. Its vectors are as measured, so they outlast a calibration."""

    norms: Norms = field(default_factory=built_in_norms, kw_only=True)
    #: How many healthy people it is calibrated to.
    controls: int = field(default=0, kw_only=True)

    @property
    @abstractmethod
    def about(self) -> About: ...

    @property
    def references(self) -> References:
        return {}

    @property
    def needs(self) -> list[str]:
        """Those of its `asks` that it cannot do without."""
        return []

    def label_columns(self, person: Person) -> dict[str, str]:
        """What a label table would say of a patient, under the names that the model knows."""
        return {"age": str(person.age), "sex": person.sex}

    @abstractmethod
    def answer(self, study: Study, out: Path, beside: Path, person: Person) -> Answer:
        """For a study of one. Raises ScanError if it cannot be measured, or no head is like it."""

    @abstractmethod
    def with_controls(self, study: Study, out: Path, beside: Path) -> Self:
        """Recentred on a study of healthy people."""

    def knowing(self, vectors: Sequence[Arrays]) -> Self:
        """So that these people do not count as new to it."""
        return self

    def save(self, path: Path, added: int) -> None:
        raise NotImplementedError

    @one_blas_thread
    def updated(self, vectors: Sequence[Arrays], diagnoses: Sequence[str], sign: int) -> Self:
        """With some people added (+1) or removed (−1)."""
        if not vectors:
            return self
        return self._updated(vectors, np.array([*map(self.about.classes.index, diagnoses)]), sign)

    def calibrated(self, vectors: Sequence[Arrays]) -> Self:
        """Recentred on those of these patients whom the commonest program measured."""
        ((sources, _),) = Counter(str(each["sources"]) for each in vectors).most_common(1)
        alike = [each for each in vectors if str(each["sources"]) == sources]
        norms = self.norms.recentred(*norms_inputs(alike), json.loads(sources))
        norms = Norms.from_dict(
            norms.to_dict()
        )  # rounded as when it is restored, to forget exactly
        return replace(self, norms=norms, controls=len(alike))._recentred(alike)

    def to_arrays(self) -> Arrays:
        """All that learning and calibration change."""
        if not self.controls:
            return self._state()
        calibration = {"norms": as_array(self.norms.to_dict()), "controls": np.array(self.controls)}
        return {**self._state(), **calibration}

    def restored(self, arrays: Arrays) -> Self:
        state = {name: array for name, array in arrays.items() if name not in ("norms", "controls")}
        if "norms" not in arrays:
            return self._with_state(state)
        norms = Norms.from_dict(from_array(arrays["norms"]))
        return replace(self._with_state(state), norms=norms, controls=int(arrays["controls"]))

    @abstractmethod
    def _updated(self, vectors: Sequence[Arrays], labels: np.ndarray, sign: int) -> Self: ...

    def _recentred(self, vectors: Sequence[Arrays]) -> Self:
        return self

    @abstractmethod
    def _state(self) -> Arrays: ...

    @abstractmethod
    def _with_state(self, state: Arrays) -> Self: ...


def with_marks(columns: list[str], is_ours: bool) -> list[str]:
    """A row passes for Atrophia's own only with the columns that no other program writes."""
    return list(dict.fromkeys([*columns, *sorted(OUR_COLUMNS) * is_ours]))


def sound_summary(processed: Processed, checks_values: bool = True) -> ScanSummary:
    """Of a study of one. A scan that fails its checks is refused, and becomes no visit.

    A trained model's gate checks the values itself, on the scales that it was trained on.
    """
    scans = measured(processed)
    if scans.problems[0] and (checks_values or not processed.records[0].usable):
        raise ScanError(scans.problems[0])
    return next(scan_summaries(processed, replace(scans, problems=[""]), [0]))


def norms_vector(summary: ScanSummary, person: Person) -> dict[str, np.ndarray]:
    """What the norms need of one person."""
    found = {"voxel_mm": summary["voxel_mm"], "values": summary["values"]}
    return {
        "person": as_array({"age": person.age, "sex": person.sex} | found),
        "sources": np.array(json.dumps(summary["sources"], sort_keys=True)),
    }


def norms_inputs(vectors: Sequence[Arrays]) -> tuple[pd.DataFrame, People]:
    people = pd.DataFrame([from_array(each["person"]) for each in vectors])
    table = pd.DataFrame(people["values"].tolist(), dtype=float)
    head = table.reindex(columns=[HEAD_SIZE])[HEAD_SIZE].to_numpy()
    ages, voxels = (people[name].to_numpy(float, na_value=np.nan) for name in ("age", "voxel_mm"))
    return with_composites(table), People(ages, people.sex.to_numpy(str), head, voxels)


def as_array(content: Any) -> np.ndarray:
    return np.frombuffer(json.dumps(content).encode(), np.uint8)


def from_array(array: np.ndarray) -> Any:
    return json.loads(array.tobytes())
