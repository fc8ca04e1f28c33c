"""The healthy speakers of a reference dataset, selected by vowel, pitch, sex and age."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import pyarrow.parquet as pq
from numpy.typing import NDArray

from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.curation.annotations import (
    MIN_ADULT_AGE,
    drop_duplicate_recordings,
    get_normative_mask,
)
from svdcurate.curation.outliers.screening import ANY, NORMAL_PITCH, ScreeningGroup
from svdcurate.features.flags import has_flag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.io.tables.parquet import read_table, read_table_metadata
from svdcurate.io.tables.schema import TableSchema
from svdcurate.utterances import VOWELS

MIN_SPEAKER_COUNT = 20
_AGE_TOLERANCES_YEARS = (5, 10, 15, 20, 30, 40)
# Older formats lack some of these columns.
_ORDER_COLUMNS = ["visit_index", "take_index", "repeat_session"]
_METADATA_COLUMNS = [
    "speaker_id", "sex", "age", "healthy", "minor", "ever_patient", "utterance", "vowel", "pitch",
    "flags", "duplicate_of", *_ORDER_COLUMNS,
]  # fmt: skip


class NormKey(NamedTuple):
    """The attributes that select a recording's norm group. An unknown one is ANY, or None."""

    vowel: str
    pitch: str
    sex: str
    age: int | None


@dataclass(frozen=True)
class NormGroup:
    """The values of comparable healthy speakers, one per speaker and measure."""

    description: str  # the group and its size, or the reason why there is none
    sorted_values: dict[str, NDArray[np.float64]] = field(default_factory=dict)  # by measure

    def compute_percentiles(self, measure: str, values: NDArray[np.float64]) -> NDArray[np.float64]:
        """Return the percentage of the group below each of `values`, counting a tie as half.

        The result is NaN for a NaN value, and if the group lacks `measure`.
        """
        if measure not in self.sorted_values:
            return np.full(len(values), np.nan)
        healthy_values = self.sorted_values[measure]
        below_counts = np.searchsorted(healthy_values, values, "left")
        below_or_equal_counts = np.searchsorted(healthy_values, values, "right")
        percentiles = 50 * (below_counts + below_or_equal_counts) / len(healthy_values)
        return np.where(np.isnan(values), np.nan, percentiles)


class HealthyNorms:
    """The first recording of each healthy adult of `features`, for each vowel and pitch."""

    def __init__(
        self, features: pd.DataFrame, measures: Sequence[str], schema: TableSchema
    ) -> None:
        self.measures = list(measures)
        rows = drop_duplicate_recordings(features[get_normative_mask(features)])
        rows = rows.sort_values(list(rows.columns.intersection(_ORDER_COLUMNS)), kind="stable")
        rows = rows.drop_duplicates(["speaker_id", "utterance"])
        self._values = select_comparable_values(rows, measures, schema).to_numpy()
        self._ages = np.floor(rows["age"].to_numpy("float64", na_value=np.nan))
        self._sexes = rows["sex"].fillna(ANY).to_numpy(str)
        vowels = rows["vowel"].fillna(rows["utterance"])
        self._indices_by_task = rows.groupby([vowels, resolve_pitches(vowels, rows)]).indices
        self._is_frequency = np.array(
            [schema.columns[name].unit == "Hz" for name in measures], bool
        )

    @classmethod
    def load(cls, reference: ReferenceDataset, measures: Sequence[str]) -> Self:
        """Read the healthy speakers of `reference`, with those of `measures` that it has."""
        read_table_metadata(reference.features_path)  # reports a corrupt file
        stored_columns = pq.read_schema(reference.features_path).names
        measures = [name for name in measures if name in stored_columns]
        metadata_columns = [name for name in _METADATA_COLUMNS if name in stored_columns]
        features = read_table(reference.features_path, [*metadata_columns, *measures])
        return cls(features, measures, reference.schema)

    def select_group(self, key: NormKey) -> NormGroup:
        """Return the speakers in the narrowest age window that has MIN_SPEAKER_COUNT of them.

        The last fallback is all adults of that sex. Both sexes are pooled only if `key.sex` is
        unknown, and the group then has no measure in Hz.
        """
        if key.vowel == ANY:
            return NormGroup("no percentiles: the vowel is unknown, so specify --vowel")
        if key.age is not None and key.age < MIN_ADULT_AGE:
            return NormGroup("no percentiles: the speaker is a minor, and the norms are of adults")
        task_text = str(ScreeningGroup(key.vowel, key.pitch, key.sex))
        indices = np.asarray(self._indices_by_task.get((key.vowel, key.pitch), []), int)
        if key.sex != ANY:
            indices = indices[self._sexes[indices] == key.sex]
        values = self._values[indices]
        is_available = np.isfinite(values).sum(axis=0) >= MIN_SPEAKER_COUNT
        if key.sex == ANY:
            is_available &= ~self._is_frequency
        if not is_available.any():
            return NormGroup(
                f"no percentiles: the reference has fewer than {MIN_SPEAKER_COUNT} healthy "
                f"speakers with these measures for {task_text}"
            )

        values = values[:, is_available]
        is_member, age_text = _select_age_window(self._ages[indices], values, key.age)
        sex_text = ", both sexes since the sex is unknown" if key.sex == ANY else ""
        measures = np.array(self.measures)[is_available].tolist()
        return NormGroup(
            f"{is_member.sum():,} healthy speakers: {task_text}{sex_text}, {age_text}",
            {
                measure: np.sort(column[np.isfinite(column)])
                for measure, column in zip(measures, values[is_member].T, strict=True)
            },
        )


def resolve_pitches(vowels: pd.Series, table: pd.DataFrame) -> pd.Series:
    """Return `table["pitch"]`, with normal pitch for an unknown one, and ANY for speech."""
    return table["pitch"].astype("str").fillna(NORMAL_PITCH).where(vowels.isin(VOWELS), ANY)


def select_comparable_values(
    table: pd.DataFrame, measures: Sequence[str], schema: TableSchema
) -> pd.DataFrame:
    """Return the columns `measures` as floats, without the spectral ones at a low sample rate."""
    values = table[list(measures)].astype("float64")
    spectral_measures = values.columns.difference(schema.get_column_names("voice"))
    values.loc[has_flag(table, QualityFlag.LOW_SAMPLE_RATE), spectral_measures] = np.nan
    return values


def _select_age_window(
    ages: NDArray[np.float64], values: NDArray[np.float64], age: int | None
) -> tuple[NDArray[np.bool_], str]:
    """Return a mask of the `ages` near `age`, and its description.

    Each column of `values`, shape (n_speakers, n_measures), has MIN_SPEAKER_COUNT finite values in
    the mask. The description has the window's bounds, and never a speaker's age.
    """
    if age is None:
        return np.ones(len(ages), bool), "all adult ages since the age is unknown"
    for tolerance in _AGE_TOLERANCES_YEARS:
        is_member = np.abs(ages - age) <= tolerance
        if np.isfinite(values[is_member]).sum(axis=0).min() >= MIN_SPEAKER_COUNT:
            return is_member, f"aged {max(age - tolerance, MIN_ADULT_AGE)} to {age + tolerance}"
    return np.ones(len(ages), bool), f"all adult ages since too few are near age {age}"
