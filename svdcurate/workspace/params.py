"""The pydantic models of params.yaml."""

import math
import re
from itertools import chain
from typing import Annotated, Any, Literal, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    PlainValidator,
    TypeAdapter,
    field_validator,
    model_validator,
)

from svdcurate.errors import format_unknown_value
from svdcurate.io.strict_model import StrictModel
from svdcurate.utterances import UTTERANCES

OutlierMethod = Literal["boxplot", "sd", "none"]
Normalization = Literal["none", "zscore", "log", "sqrt"]
OutlierAction = Literal["clip", "flag"]

DEFAULT_CORPUS = "svd"  # also the only corpus of format 1
CORPUS_NAME_PATTERN = r"[a-z][a-z0-9_]*"  # of a member of a pool
VERSION_PATTERN = r"[0-9]{1,9}\.[0-9]{1,9}\.[0-9]{1,9}(-[0-9A-Za-z]{1,20})?"
MIN_PITCH_FLOOR_HZ = 20
MAX_PITCH_FLOOR_HZ = 900
MAX_PITCH_CEILING_HZ = 4000
_MAX_CLASS_NAME_LENGTH = 60
_PITCH_RANGE_PATTERN = re.compile(r"\s*(\d+(?:\.\d+)?)\s*[:–-]\s*(\d+(?:\.\d+)?)\s*")


def parse_pitch_range(text: str) -> tuple[float, float] | None:
    """Return the floor and ceiling in Hz of "FLOOR:CEILING", or None for "auto".

    Raise ValueError if `text` is malformed or out of range.
    """
    if text.strip().lower() == "auto":
        return None
    if match := _PITCH_RANGE_PATTERN.fullmatch(text):
        floor_hz, ceiling_hz = map(float, match.groups())
        is_floor_valid = MIN_PITCH_FLOOR_HZ <= floor_hz <= MAX_PITCH_FLOOR_HZ
        if is_floor_valid and floor_hz < ceiling_hz <= MAX_PITCH_CEILING_HZ:
            return floor_hz, ceiling_hz
    raise ValueError(
        f"'{text}' is not a pitch range. Use auto, or FLOOR:CEILING in Hz as in 75:600, with a "
        f"floor of {MIN_PITCH_FLOOR_HZ} to {MAX_PITCH_FLOOR_HZ} and a higher ceiling of up to "
        f"{MAX_PITCH_CEILING_HZ}"
    )


def _validate_pitch_range(text: str) -> str:
    parse_pitch_range(text)
    return text


def _validate_unique(values: list[Any]) -> list[Any]:
    if duplicates := [value for value in values if values.count(value) > 1]:
        raise ValueError(f"'{duplicates[0]}' is listed twice. Remove one")
    return values


def _validate_cohort_name(name: str) -> str:
    # DVC interpolates the name into a command without quoting.
    if not re.fullmatch(r"[a-z][a-z0-9_]*", name) or name in ("screening", "frozen"):
        raise ValueError(
            f"'{name}' is not a valid cohort name. Use a-z, digits and _; "
            "screening and frozen are reserved"
        )
    return name


def _validate_classes(classes: dict[str, list[str]]) -> dict[str, list[str]]:
    """Validate the names and the number of `classes`. Their labels depend on the corpus."""
    name_by_key: dict[str, str] = {}
    for name, labels in classes.items():
        # The name becomes part of a column name, and of the dotted keys of metrics.
        if not re.fullmatch(r"[^\W\d_]([\w -]*\w)?", name) or len(name) > _MAX_CLASS_NAME_LENGTH:
            raise ValueError(
                f"'{name}' is not a valid class name. Start with a letter, and use up to "
                f"{_MAX_CLASS_NAME_LENGTH} letters, digits, spaces, _ and -"
            )
        similar_name = name_by_key.setdefault(re.sub(r"[ _-]", "", name.casefold()), name)
        if similar_name != name:
            raise ValueError(
                f"The class names '{similar_name}' and '{name}' differ only in case or "
                "punctuation. Rename one"
            )
        if not labels or not all(label.strip() for label in labels):
            raise ValueError(f"The class {name} is empty. List its labels, or remove it")
    if len(classes) < 2:
        content = f"only {next(iter(classes))}" if classes else "none"
        raise ValueError(
            f"At least two classes are required, but `classes` has {content}. Add a class"
        )
    return classes


def _wrap_single_label(value: Any) -> Any:
    """Return a single label as a list of one, null as an empty list, and a list unchanged."""
    if value is None:
        return []
    return [value] if isinstance(value, str | int | float) else value


def _validate_release_name(name: str) -> str:
    if not re.fullmatch(r"[\w-]+", name):  # a dot would split the dotted key
        raise ValueError(f"'{name}' is not a valid release name. Use letters, digits, _ and -")
    return name


def _validate_location(value: Any) -> str | dict[str, str]:
    """Validate `source.location`. The errors of a union would name both of its types."""
    text = Annotated[str, Field(min_length=1)]
    if not isinstance(value, dict):
        return TypeAdapter[str](text).validate_python(value, strict=True)
    for name in value:
        if not re.fullmatch(CORPUS_NAME_PATTERN, str(name)):
            raise ValueError(f"'{name}' is not a valid corpus name. Use a-z, digits and _")
    if len(value) < 2:
        raise ValueError("A pool needs two releases. Run `svdcurate init . --source RELEASE`")
    return TypeAdapter(dict[str, text]).validate_python(value, strict=True)


def _validate_utterance(name: str) -> str:
    if name not in UTTERANCES:
        raise ValueError(format_unknown_value("utterance", name, UTTERANCES))
    return name


def _wrap_flat_list(value: Any) -> Any:
    """Return a flat list of utterances as a list of one set, and any other value unchanged."""
    is_flat = isinstance(value, list) and value and all(isinstance(item, str) for item in value)
    return [value] if is_flat else value


def _convert_code_to_text(value: Any) -> Any:
    """Return a number or a boolean, as YAML parses an unquoted code, as a string."""
    return str(value) if isinstance(value, int | float) else value


LabelText = Annotated[str, BeforeValidator(_convert_code_to_text)]
ClassLabels = Annotated[list[LabelText], BeforeValidator(_wrap_single_label)]
Classes = Annotated[dict[str, ClassLabels], AfterValidator(_validate_classes)]
Utterance = Annotated[str, AfterValidator(_validate_utterance)]
CohortName = Annotated[str, AfterValidator(_validate_cohort_name)]
ReleaseName = Annotated[str, AfterValidator(_validate_release_name)]
PositiveFloat = Annotated[float, Field(gt=0, allow_inf_nan=False)]
Utterances = Annotated[list[Utterance], Field(min_length=1), AfterValidator(_validate_unique)]
UtteranceSets = Annotated[list[Utterances], Field(min_length=1), BeforeValidator(_wrap_flat_list)]
Url = Annotated[str, Field(pattern=r"^https?://\S+$")]
UniqueNames = Annotated[list[str], Field(min_length=1), AfterValidator(_validate_unique)]


class ZenodoParams(StrictModel):
    """The section `source.zenodo`: which archives to download, and from where."""

    labels: UniqueNames = ["Dysphonie", "Laryngitis", "Rekurrensparese", "Spasmodische Dysphonie"]
    url: Url | None = None
    metadata_url: Url | None = None
    cache: str | None = None


class SourceParams(StrictModel):
    """The section `source`: the corpus, and the location of its recordings and metadata."""

    kind: Literal["audio", "release"] = "audio"
    corpus: str = DEFAULT_CORPUS
    # A pool has the path of each release, by corpus name.
    location: Annotated[str | dict[str, str], PlainValidator(_validate_location)]
    metadata: str | None = None
    zenodo: ZenodoParams = Field(default_factory=ZenodoParams)
    columns: Annotated[list[str], AfterValidator(_validate_unique)] = []
    labels: list[LabelText] = []
    healthy: list[LabelText] = []
    missing: list[LabelText] = []
    other_labels: Literal["error", "disorder", "missing"] = "error"

    @property
    def has_audio(self) -> bool:
        """Whether `location` has recordings and their metadata, and not the tables of a release."""
        return self.kind == "audio"

    @property
    def paths(self) -> dict[str, str]:
        """The values of `location` and `metadata` that are set, by their dotted key in `source`."""
        if isinstance(self.location, dict):
            return {f"location.{name}": path for name, path in self.location.items()}
        if self.metadata is None:
            return {"location": self.location}
        return {"location": self.location, "metadata": self.metadata}


class MeasureParams(StrictModel):
    """The section `measure`: the settings of the acoustic measurements."""

    pitch_range: Annotated[str, AfterValidator(_validate_pitch_range)] = "auto"
    uncut: bool = False


class WorkerParams(StrictModel):
    """The section `workers`: parallelism, which does not affect results."""

    jobs: Annotated[int, Field(ge=0, le=1024)] = 0
    dask: str | None = None


class RunParams(StrictModel):
    """The section `run`: the cohorts and models that the pipeline trains."""

    cohorts: Annotated[list[CohortName], Field(min_length=1), AfterValidator(_validate_unique)] = (
        Field(default_factory=lambda: list(_build_default_cohorts()))
    )
    models: UniqueNames = ["blind", "mlp", "lstm", "gmm", "svm", "reference"]


class CohortParams(StrictModel):
    """An entry of `cohorts`: cases and controls, several classes, or a rating to predict."""

    labels: list[str] = []
    against: list[str] = []  # the controls' labels; empty selects healthy speakers
    classes: Classes | None = None  # each class's labels, in the order of the class indices
    sole: bool = False
    sex: Literal["female", "male"] | None = None
    diagnosis_contains: str | None = None
    utterances: UtteranceSets | None = None
    rating: Annotated[str, Field(min_length=1)] | None = None  # a regression target column

    @model_validator(mode="after")
    def _validate_single_target(self) -> Self:
        """Reject the keys that conflict with `rating` or with `classes`."""
        for key in ("classes", "labels", "against", "sole", "diagnosis_contains"):
            if self.rating and getattr(self, key):
                raise ValueError(
                    f"A cohort with `rating` includes every rated speaker. Remove {key}, or rating"
                )
        for key in ("labels", "against", "diagnosis_contains"):
            if self.classes and getattr(self, key):
                raise ValueError(
                    f"A cohort with `classes` has no cases or controls. Remove {key}, or classes"
                )
        return self

    @property
    def class_names(self) -> list[str]:
        """The keys of `classes` in order, or an empty list for another kind of cohort."""
        return list(self.classes or {})

    @property
    def label_spellings(self) -> list[str]:
        """Every label and group that the cohort names."""
        return list(chain(self.labels, self.against, *(self.classes or {}).values()))


def _build_default_cohorts() -> dict[str, CohortParams]:
    """Return the cohorts of DEFAULT_CORPUS."""
    return {
        "dysphonia": CohortParams(labels=["Dysphonie"], sole=True),
        "laryngitis": CohortParams(labels=["Laryngitis"], sole=True),
        "paralysis": CohortParams(labels=["Rekurrensparese"], sole=True),
        "spasmodic": CohortParams(labels=["Spasmodische Dysphonie"], sole=True, sex="female"),
        "pathological": CohortParams(),
    }


class SplitFractions(StrictModel):
    """The section `split.shares`: the fraction of speakers in each subset."""

    train: PositiveFloat = 0.70
    val: PositiveFloat = 0.15
    test: PositiveFloat = 0.15

    @model_validator(mode="after")
    def _validate_sum(self) -> Self:
        total = self.train + self.val + self.test
        if not math.isclose(total, 1, abs_tol=1e-6):
            raise ValueError(f"train, val and test sum to {total:g}. They must sum to 1")
        return self


class SplitParams(StrictModel):
    """The section `split`: session selection, matching and cross-validation."""

    utterances: UtteranceSets = [
        ["a_l", "a_n", "a_h", "i_l", "i_n", "i_h", "u_l", "u_n", "u_h"],
        ["a_l", "a_n", "a_h"],
        ["a_n"],
    ]
    frame_utterances: Utterances = ["phrase", "a_n"]
    min_age: Annotated[float, Field(ge=0, le=120)] = 18.0
    singers: bool = False
    sessions: Literal["earliest", "all"] = "earliest"
    balance: Literal["matched", "count", "none"] = "matched"
    age_within_years: PositiveFloat = 5.0
    mean_age_within_years: PositiveFloat = 0.25
    date_within_years: PositiveFloat | None = None
    shares: SplitFractions = Field(default_factory=SplitFractions)
    folds: Annotated[int, Field(ge=3, le=20)] = 5
    repeats: Annotated[int, Field(ge=1, le=50)] = 5

    @model_validator(mode="after")
    def _validate_tolerances(self) -> Self:
        """Reject a matching tolerance that differs from its default and would have no effect."""
        if self.balance == "matched":
            return self
        for key in ("age_within_years", "mean_age_within_years", "date_within_years"):
            default = SplitParams.model_fields[key].default
            if getattr(self, key) != default:
                default_text = "null" if default is None else f"{default:g}"
                raise ValueError(f"{key} needs `balance: matched`. Set it to {default_text}")
        return self


class LimitParams(StrictModel):
    """The section `limits`: the outlier limits of each cohort."""

    method: OutlierMethod = "boxplot"
    normalization: Normalization = "zscore"
    width: PositiveFloat | None = None
    action: OutlierAction = "clip"
    measures: UniqueNames = ["jitter_local_pct", "shimmer_local_pct", "hnr_db", "autocorrelation"]
    reuse: str | None = None


class ScreeningParams(StrictModel):
    """The section `screening`: the outlier limits of `svdcurate check`."""

    method: Literal["boxplot", "sd"] = "boxplot"
    width: PositiveFloat = 2.0
    fewest_recordings: Annotated[int, Field(ge=5)] = 30
    measures: Annotated[dict[str, Normalization], Field(min_length=1)] = {
        "f0_median_hz": "log",
        "jitter_local_pct": "log",
        "shimmer_local_pct": "log",
        "hnr_db": "none",
        "cpps_db": "none",
    }


class ReleaseParams(StrictModel):
    """The section `release`: the descriptive metadata of a release."""

    title: Annotated[str, Field(min_length=1)]
    creators: list[str] = []
    licence: str | None = None  # `release` validates it; no other command depends on it
    url: Annotated[str, Field(pattern=r"^https?://[^\s/@]+(/\S*)?$")] | None = None


class Params(StrictModel):
    """The content of params.yaml. The defaults equal the values in template/params.yaml.

    `format`, `source.location` and `release.title` have no default, because a wrong one would
    mislabel the data.
    """

    format: int
    seed: Annotated[int, Field(ge=0, lt=2**31)] = 0
    source: SourceParams
    measure: MeasureParams = Field(default_factory=MeasureParams)
    workers: WorkerParams = Field(default_factory=WorkerParams)
    run: RunParams = Field(default_factory=RunParams)
    cohorts: dict[CohortName, CohortParams] = Field(default_factory=_build_default_cohorts)
    split: SplitParams = Field(default_factory=SplitParams)
    limits: LimitParams = Field(default_factory=LimitParams)
    screening: ScreeningParams = Field(default_factory=ScreeningParams)
    models: dict[str, Any] = {}  # validated by models.settings, which has the model registry
    tested_on: dict[ReleaseName, Annotated[str, Field(min_length=1)]] = {}
    release: ReleaseParams

    @field_validator("tested_on", mode="before")
    @classmethod
    def _convert_null_to_empty(cls, value: Any) -> Any:
        return {} if value is None else value

    @property
    def classification_cohorts(self) -> list[str]:
        """The names in `run.cohorts` of the cohorts that have cases and controls."""
        return [name for name in self.run.cohorts if not self.cohorts[name].rating]

    @property
    def rating_cohorts(self) -> list[str]:
        """The names in `run.cohorts` of the cohorts whose target is a rating."""
        return [name for name in self.run.cohorts if self.cohorts[name].rating]

    @model_validator(mode="after")
    def _validate_run_cohorts(self) -> Self:
        for name in self.run.cohorts:
            if name not in self.cohorts:
                message = format_unknown_value("cohort", name, self.cohorts)
                raise ValueError(f"run.cohorts: {message}")
        return self
