"""The table of repeated measurements that all analyses of visits start from."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import pandas as pd

from svdcurate.analysis.visits.measures import Measure, get_measure
from svdcurate.io.console import format_list, pluralize
from svdcurate.utterances import DEFAULT_UTTERANCE, VOWEL_BY_UTTERANCE

VISIT_KEY = ["speaker_id", "visit_index"]
_MIN_VOWEL_FRACTION = 0.1  # of the recordings of the most frequent utterance


@dataclass(frozen=True)
class VisitData:
    """The measurements of one utterance.

    `takes` has a row per take, sorted by speaker, visit and take. Its columns are `speaker_id`,
    `visit` (nullable), `visit_index`, `healthy`, `group`, and a float column per measure.
    `healthy` is true for a speaker who is never a patient, and null if that is unknown.
    """

    takes: pd.DataFrame
    measures: dict[str, Measure]
    utterance: str | None = None  # None if the table names none
    synthetic: bool = False
    omitted_speaker_count: int = 0  # speakers without a recording of `utterance`

    @classmethod
    def from_rows(
        cls, rows: pd.DataFrame, measure_names: Sequence[str], utterance: str | None = None
    ) -> Self:
        """Select the takes of `utterance`, or all takes if that is None, from `rows`.

        `rows` needs `speaker_id`, `visit`, `visit_index` and `measure_names`. `utterance`,
        `take_index`, `healthy`, `group` and `synthetic` are optional. A measure without a value
        is omitted.
        """
        selected_rows = rows if utterance is None else rows[rows["utterance"] == utterance]
        sort_columns = [name for name in (*VISIT_KEY, "take_index") if name in rows]
        selected_rows = selected_rows.sort_values(sort_columns, ignore_index=True)
        values = selected_rows[list(measure_names)].astype("float64").dropna(axis=1, how="all")
        keys = selected_rows.reindex(columns=[*VISIT_KEY, "visit", "healthy", "group"])
        return cls(
            takes=keys.astype({"visit": "str", "healthy": "boolean", "group": "str"}).join(values),
            measures={name: get_measure(name, values[name]) for name in values},
            utterance=utterance,
            synthetic="synthetic" in rows and bool(rows["synthetic"].any()),
            omitted_speaker_count=rows["speaker_id"].nunique() - keys["speaker_id"].nunique(),
        )

    @cached_property
    def visits(self) -> pd.DataFrame:
        """A row per speaker and visit, with the columns of `takes` and the mean of each measure."""
        return average_takes(self.takes, list(self.measures))

    @cached_property
    def take_counts(self) -> pd.DataFrame:
        """The number of takes with a value of each measure, for each row of `visits`."""
        counts = self.takes.groupby(VISIT_KEY)[list(self.measures)].count()
        return counts.reset_index(drop=True)

    def label_table(self, table: pd.DataFrame) -> pd.DataFrame:
        """Return `table` with the column `utterance`, and with `synthetic` if the data is."""
        table = table.assign(utterance=pd.Series(self.utterance, table.index, "str"))
        return table.assign(synthetic=True) if self.synthetic else table


def select_main_utterance(utterances: pd.Series) -> str:
    """Return a_n, or the most frequent vowel in `utterances` if that is over twice as frequent.

    If vowels are rare or absent, return the most frequent utterance.
    """
    counts = utterances.value_counts()
    vowel_counts = counts[counts.index.isin(list(VOWEL_BY_UTTERANCE))]
    if vowel_counts.max() >= _MIN_VOWEL_FRACTION * counts.max():
        counts = vowel_counts
    if counts.get(DEFAULT_UTTERANCE, 0) < counts.max() / 2:
        return str(counts.idxmax())
    return DEFAULT_UTTERANCE


def average_takes(takes: pd.DataFrame, measure_names: Sequence[str]) -> pd.DataFrame:
    """Return a row per `speaker_id` and `visit_index`, with the mean of each of `measure_names`.

    `takes` must have a single utterance. Its other columns keep their first non-null value.
    """
    groups = takes.groupby(VISIT_KEY)
    other_columns = takes.columns.difference([*VISIT_KEY, *measure_names], sort=False)
    means = groups[list(measure_names)].mean()
    return pd.concat([groups[list(other_columns)].first(), means], axis=1).reset_index()


def describe_non_positive_values(data: VisitData) -> str:
    """Return a sentence that counts the values without a logarithm, or "" if there are none."""
    parts = []
    for name, measure in data.measures.items():
        if measure.scale == "log" and (count := (data.takes[name] <= 0).sum()):
            parts.append(f"{count:,} of {name}")
    if not parts:
        return ""
    return (
        f"Some values are zero or negative: {format_list(parts)}. They count in a visit's mean, "
        "but the log scale omits a take or a mean that is not positive."
    )


def format_omitted_speakers(counts_by_reason: dict[str, int]) -> str:
    """Return a sentence with the nonzero counts of omitted speakers, or "" if there are none."""
    parts = [f"{count:,} {reason}" for reason, count in counts_by_reason.items() if count]
    if not parts:
        return ""
    return f"Omitted {pluralize(sum(counts_by_reason.values()), 'speaker')}: {format_list(parts)}."
