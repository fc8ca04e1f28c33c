"""Filtering and reshaping the curated feature table."""

import inspect
import math
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.labels import HEALTHY, LabelSet, split_labels
from svdcurate.corpora.speakers import SEX_BY_SPELLING
from svdcurate.curation.annotations import SESSION_COLUMNS, drop_duplicate_recordings
from svdcurate.curation.visit_columns import VISIT_COLUMNS, add_visit_columns, get_visit_mask
from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.tables.wide import pivot_to_wide
from svdcurate.utterances import PITCH_BY_UTTERANCE, PITCH_NAMES, VOWEL_BY_UTTERANCE, VOWEL_NAMES

type FilterValues = str | Iterable[str] | None

# The measures of the source paper's table.
DEFAULT_WIDE_MEASURES = ("jitter_local_pct", "shimmer_local_pct", "hnr_db")
_ANNOTATION_COLUMNS = ["pathologies_en", "minor", "singer", "repeat_session", "synthetic"]
_NO_DIAGNOSIS_LABEL = "no diagnosis"
_SHAPES = ("recordings", "wide", "counts")
_OPTIONAL_NUMBER_PATTERN = r"\s*(\d+(?:\.\d+)?)?\s*"
_AGE_RANGE_PATTERN = f"{_OPTIONAL_NUMBER_PATTERN}(?:([:–-]){_OPTIONAL_NUMBER_PATTERN})?"


@dataclass(frozen=True, kw_only=True)
class Query:
    """The filters and the output shape of a query. A row must match one value of each filter."""

    pathology: FilterValues = None  # a label in German or English, a group, or "healthy"
    sole: bool = False  # select only sessions with a single label
    corpus: FilterValues = None  # the name of a corpus in a pool
    sex: FilterValues = None
    vowel: FilterValues = None  # a vowel or "phrase"
    pitch: FilterValues = None
    visit: int | FilterValues = None  # a label, or else a `visit_index`
    age: str | float | tuple[float | None, float | None] | None = None  # completed years, inclusive
    shape: Literal["recordings", "wide", "counts"] = "recordings"
    measures: FilterValues = None  # the measures of the shape "wide"

    @classmethod
    def from_filters(cls, filters: Mapping[str, Any]) -> Query:
        """Create a query from keyword arguments. Raise UsageError for an unknown name."""
        for name in filters:
            if name not in cls.__dataclass_fields__:
                raise UsageError(format_unknown_value("filter", name, cls.__dataclass_fields__))
        return cls(**filters)

    def run(
        self, features: pd.DataFrame, corpus: CorpusInfo, *, labels_complete: bool
    ) -> pd.DataFrame:
        """Return the matching rows of `features` in the requested shape.

        Raise UsageError if a value is invalid, or if `sole` is set without `labels_complete`.
        """
        if self.shape not in _SHAPES:
            raise UsageError(format_unknown_value("shape", self.shape, _SHAPES))
        if self.sole and not labels_complete:
            raise UsageError(f"Cannot apply --sole: {corpus.incomplete_labels_message}.")
        is_selected = self._get_pathology_mask(features, corpus.labels)
        if self.age is not None:
            is_selected &= np.floor(features["age"]).between(*_parse_age_range(self.age))
        if self.corpus:
            if not corpus.members:
                raise UsageError("The filter corpus needs pooled corpora, and this data has one.")
            names_by_alias = {name: name for name in corpus.members}
            names = _resolve_aliases("corpus", self.corpus, names_by_alias)
            is_selected &= features["corpus"].isin(names)
        if self.visit is not None:
            is_selected &= _get_visits_mask(add_visit_columns(features), self.visit)
        if self.shape == "wide":
            features = add_visit_columns(features)
        sexes = _resolve_aliases("sex", self.sex, SEX_BY_SPELLING)
        vowels = _resolve_aliases("vowel", self.vowel, VOWEL_NAMES)
        pitches = _resolve_aliases("pitch", self.pitch, PITCH_NAMES)
        # The phrase has no vowel or pitch, so it is selected by its utterance name.
        is_requested_utterance = features["utterance"].isin(vowels)
        if sexes:
            is_selected &= features["sex"].isin(sexes)
        if vowels:
            is_selected &= features["vowel"].isin(vowels) | is_requested_utterance
        if pitches:
            is_selected &= features["pitch"].isin(pitches) | is_requested_utterance
        rows = features[is_selected].reset_index(drop=True)

        if self.shape == "wide":
            requested_utterances = set(vowels) | {
                utterance for utterance, pitch in PITCH_BY_UTTERANCE.items() if pitch in pitches
            }
            measures = _split_values(self.measures) or DEFAULT_WIDE_MEASURES
            return _build_wide_table(rows, measures, requested_utterances)
        if self.shape == "counts":
            return _build_label_counts(drop_duplicate_recordings(rows), corpus.labels)
        return rows

    def _get_pathology_mask(self, features: pd.DataFrame, label_set: LabelSet) -> pd.Series:
        """Return a mask of the rows that match the filters `pathology` and `sole`."""
        label_texts = _get_label_texts(features)
        labels_by_text = {text: split_labels(text) for text in label_texts.unique()}
        other_labels = sorted(set().union(*labels_by_text.values()) - label_set.by_name.keys())
        extra_names = [HEALTHY, "pathological", *label_set.groups, *other_labels]
        requested_names = {
            label_set.resolve_name(name, extra_names) for name in _split_values(self.pathology)
        }
        matching_texts = []
        for text, labels in labels_by_text.items():
            if self.sole and len(labels) > 1:
                continue
            if not requested_names or requested_names & _expand_labels(labels, label_set):
                matching_texts.append(text)
        return label_texts.isin(matching_texts)


def add_filters_to_signature[Function: Callable[..., Any]](function: Function) -> Function:
    """Replace `**filters` in the signature of `function` with the fields of Query.

    This affects only introspection, such as help and completion.
    """
    signature = inspect.signature(function)
    explicit_parameters = list(signature.parameters.values())[:-1]
    filter_parameters = inspect.signature(Query).parameters.values()
    parameters = [*explicit_parameters, *filter_parameters]
    vars(function)["__signature__"] = signature.replace(parameters=parameters)
    return function


def resolve_alias(parameter_name: str, alias: str, values_by_alias: Mapping[str, str]) -> str:
    """Return the canonical value of `alias`, ignoring letter case and enclosing slashes.

    Raise UsageError, which names `parameter_name`, if `alias` is unknown.
    """
    key = alias.casefold().strip("/ ")
    if key not in values_by_alias:
        valid_values = dict.fromkeys(values_by_alias.values())
        raise UsageError(format_unknown_value(parameter_name, alias, valid_values))
    return values_by_alias[key]


def _resolve_aliases(
    parameter_name: str, aliases: FilterValues, values_by_alias: Mapping[str, str]
) -> list[str]:
    return [
        resolve_alias(parameter_name, alias, values_by_alias) for alias in _split_values(aliases)
    ]


def _get_visits_mask(features: pd.DataFrame, visits: int | Iterable[str | int]) -> pd.Series:
    """Return a mask of the rows of any of `visits`, or of all rows if it is empty."""
    if isinstance(visits, str) or not isinstance(visits, Iterable):
        visits = [visits]
    names: list[str | int] = []
    for visit in visits:
        names += _split_values(visit) if isinstance(visit, str) else [visit]
    is_selected = pd.Series(not names, features.index)
    for name in names:
        is_selected |= get_visit_mask(features, name)
    return is_selected


def _split_values(values: FilterValues) -> list[str]:
    """Return the non-empty, comma-separated items of one string or of several."""
    if isinstance(values, str):
        values = [values]
    items = [item.strip() for value in values or [] for item in value.split(",")]
    return [item for item in items if item]


def _get_label_texts(rows: pd.DataFrame) -> pd.Series:
    """Return the column `pathologies`, with placeholders so that only healthy rows are empty."""
    is_unlabelled = (rows["pathologies"] == "") & ~rows["healthy"].fillna(True)
    texts = rows["pathologies"].mask(is_unlabelled, "unlabelled")
    return texts.mask(rows["healthy"].isna(), _NO_DIAGNOSIS_LABEL)


def _expand_labels(labels: frozenset[str], label_set: LabelSet) -> set[str]:
    """Return all values of the filter `pathology` that select a session with `labels`."""
    if _NO_DIAGNOSIS_LABEL in labels:
        return {_NO_DIAGNOSIS_LABEL}
    status = "pathological" if labels else HEALTHY
    return {*label_set.expand_label_groups(labels), status}


def _parse_age_range(age: str | float | Sequence[float | None]) -> tuple[float, float]:
    """Return the inclusive bounds of an age such as 40, "40:70", "40:" or (None, 30)."""
    if isinstance(age, tuple | list):
        age = ":".join("" if bound is None else str(bound) for bound in age)
    if match := re.fullmatch(_AGE_RANGE_PATTERN, str(age)):
        low_text, separator, high_text = match.groups()
        if not separator:
            high_text = low_text
        low = float(low_text) if low_text else 0.0
        high = float(high_text) if high_text else math.inf
        if low <= high:
            return low, high
    raise UsageError(f"age '{age}' is not a valid range. Use a form such as 40:70, 40: or :30.")


def _build_wide_table(
    rows: pd.DataFrame, measures: Sequence[str], requested_utterances: set[str]
) -> pd.DataFrame:
    """Return a row per session, with a column per measure and utterance.

    The utterances are the vowels at constant pitch and `requested_utterances`. If `rows` has none
    of those, they are all utterances in `rows`.
    """
    session_columns = [*SESSION_COLUMNS, *_ANNOTATION_COLUMNS, *VISIT_COLUMNS]
    numeric_columns = rows.select_dtypes("number").columns.difference(session_columns, sort=False)
    for measure in measures:
        if measure not in numeric_columns:
            raise UsageError(format_unknown_value("measure", measure, numeric_columns))
    available_utterances = set(rows["utterance"].unique())
    constant_pitch_utterances = [
        utterance
        for utterance in VOWEL_BY_UTTERANCE
        if utterance in available_utterances and not utterance.endswith("lhl")
    ]
    other_utterances = available_utterances - set(constant_pitch_utterances)
    utterances = constant_pitch_utterances + sorted(other_utterances & requested_utterances)
    if not utterances:
        utterances = sorted(other_utterances)
    rows = rows[rows["utterance"].isin(utterances)]
    sessions = rows[session_columns].drop_duplicates("session_id")
    unique_measures = list(dict.fromkeys(measures))
    wide_table = pivot_to_wide(drop_duplicate_recordings(rows), unique_measures, utterances)
    return sessions.join(wide_table, on="session_id").reset_index(drop=True)


def _build_label_counts(rows: pd.DataFrame, label_set: LabelSet) -> pd.DataFrame:
    """Return the number of speakers, sessions and recordings of each label in `rows`."""
    sessions = rows[[*SESSION_COLUMNS, "synthetic"]].drop_duplicates("session_id")
    label_lists = _get_label_texts(sessions).map(
        lambda text: sorted(split_labels(text)) or [HEALTHY]
    )
    sessions = sessions.assign(
        pathology=label_lists,
        recordings=sessions["session_id"].map(rows["session_id"].value_counts()),
        sole=~sessions["pathologies"].str.contains(","),
    ).explode("pathology")
    counts = sessions.groupby("pathology", as_index=False).agg(
        speakers=("speaker_id", "nunique"),
        sessions=("session_id", "size"),
        sole_sessions=("sole", "sum"),
        recordings=("recordings", "sum"),
        synthetic=("synthetic", "any"),
    )
    labels = [label_set.get_label(name) for name in counts["pathology"]]
    groups = [HEALTHY if label.name == HEALTHY else label.group for label in labels]
    counts.insert(1, "english", [label.english for label in labels])
    counts.insert(2, "group", groups)
    return counts.sort_values(["speakers", "pathology"], ascending=[False, True], ignore_index=True)
