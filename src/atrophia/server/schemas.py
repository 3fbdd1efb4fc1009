"""What the API takes and gives."""

from datetime import UTC, date, datetime
from typing import Annotated, Literal

from fastapi import Path
from pydantic import AfterValidator, BaseModel, ConfigDict, Field, StringConstraints

from atrophia.server.tables import Role, Stage

SHORTEST_PASSWORD = 10
Number = Annotated[int, Path(ge=1, lt=2**63)]
Text = Annotated[str, StringConstraints(strip_whitespace=True, min_length=1, max_length=120)]
Password = Annotated[str, StringConstraints(min_length=SHORTEST_PASSWORD, max_length=200)]
Time = Annotated[datetime, AfterValidator(lambda moment: moment.replace(tzinfo=UTC))]


class Shape(BaseModel):
    model_config = ConfigDict(from_attributes=True, extra="forbid")


class Credentials(Shape):
    username: Text
    password: Annotated[str, StringConstraints(max_length=200)]


class Activation(Shape):
    username: Text
    secret: Text
    password: Password


class NewPassword(Shape):
    current: Annotated[str, StringConstraints(max_length=200)]
    password: Password


class SignedIn(Shape):
    username: str
    role: Role
    csrf_token: str = Field(description="Send it as X-CSRF-Token with every request but a GET.")


class Username(Shape):
    username: Text


class NewAccount(Username):
    role: Literal["administrator", "clinician"]


class AccountView(Shape):
    id: int
    username: str
    role: Role
    active: bool


class Secret(Shape):
    username: str
    secret: str = Field(description="Shown once. Its owner sets a password with it.")


class Active(Shape):
    active: bool


class EventView(Shape):
    id: int
    time: Time
    account_id: int | None
    username: str | None = None
    action: str
    patient_id: int | None
    scan_id: int | None


class PatientForm(Shape):
    name: Text
    sex: Literal["F", "M"]
    birth_year: Annotated[int, Field(ge=1890, le=2200)]


class Measures(Shape):
    measures: dict[Text, float | str] = Field(
        description="By column, as in regions.tsv.", min_length=1
    )
    visit: date | None = None


class ScanSummary(Shape):
    id: int
    patient_id: int
    visit: date
    stage: Stage
    error: str
    released: bool
    version: int | None = Field(description="The model version that made the result.")
    verdict: str | None
    severity: float | None
    diagnosis: str | None = Field(description="Confirmed by the clinician. Not shown to patients.")


class PatientView(PatientForm):
    id: int
    age: int
    username: str | None
    scans: list[ScanSummary]


class Group(Shape):
    name: str
    words: str
    probability: float
    prevalence: float
    severity: float
    spread: float


class Region(Shape):
    name: str
    value: float


class Result(Shape):
    headline: str
    explanation: str
    predicted: str
    groups: list[Group]
    age: float | None
    warnings: list[str]
    drivers: list[Region]
    z_scores: list[Region]
    calibration_predates_updates: bool
    learnable: bool = Field(description="Whether confirming it changes the model.")


class ScanView(ScanSummary):
    result: Result | None


class Release(Shape):
    released: bool


class Diagnosis(Shape):
    diagnosis: Text


class Confirmed(Shape):
    version: int = Field(description="The model's version now.")


class VersionView(Shape):
    id: int
    created: Time
    cause: str
    patients: int
    has_statistics: bool


class Accuracy(Shape):
    """How the predictions that clinicians later confirmed or corrected turned out."""

    confirmed: int
    right: int
    uncertain: int
    right_when_certain: int
    confusion: list[list[int]]
    running: list[float]


class ModelView(Shape):
    title: str
    target: str
    classes: list[str]
    trained_on: dict[str, int]
    simulated: bool
    takes: str
    asks: dict[str, list[str] | None]
    most_upload_bytes: int
    auc: dict[str, float | None]
    auc_design: str
    learns: bool
    calibration_predates_updates: bool
    versions: list[VersionView]
    accuracy: Accuracy
