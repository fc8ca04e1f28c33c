"""Assignment of a status to new recordings, by the stored limits of a reference dataset."""

import sys
from collections import Counter, defaultdict
from dataclasses import dataclass
from pathlib import Path
from typing import cast

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.analysis.check.comparability import (
    NOT_COMPARABLE_PREFIX,
    MessagesByRow,
    collect_comparability_notes,
    describe_pitch_ranges,
    describe_pooling,
)
from svdcurate.analysis.check.feature_table import read_feature_table
from svdcurate.analysis.check.inputs import measure_entries_like_reference
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.curation.flags import CurationFlag
from svdcurate.curation.outliers.screening import ANY, ScreeningGroup
from svdcurate.features.flags import MeasurementFlag, get_flag_details, has_flag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.features.groups.screen import ScreenFlag
from svdcurate.features.groups.voice import VoiceFlag
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.discovery import StrPaths, find_recordings, normalize_paths
from svdcurate.io.audio.file_names import is_egg_file_name
from svdcurate.io.console import pluralize
from svdcurate.io.tables.reader import USER_TABLE_SUFFIXES
from svdcurate.io.tables.validation import find_failures

NAMED_EGG_REASON = "it is named as an EGG; rename it if it is a voice"

# These flags make the status `flagged`. The others are common in valid recordings of disordered
# voices, and appear only in the column `flags`.
_DEFECT_FLAGS = (
    QualityFlag.CLIPPED,
    QualityFlag.VERY_SHORT,
    VoiceFlag.APERIODIC,
    VoiceFlag.MOSTLY_UNVOICED,
    VoiceFlag.PURE_TONE,
    VoiceFlag.HUM_UNDER_VOICE,
    MeasurementFlag.NO_STEADY_VOWEL,
)
_LEADING_COLUMNS = ["file", "status", "reasons", "notes", "vowel", "pitch", "sex", "compared_with"]
_MIN_SIGNIFICANT_DIGITS = 3
_MAX_SIGNIFICANT_DIGITS = 9


@dataclass(frozen=True)
class CheckResult:
    """The output of `run_check`. The dictionaries are keyed by the row index of `table`."""

    table: pd.DataFrame
    clipped_table: pd.DataFrame  # `table` with each value clipped to its limits
    screening_groups: dict[int, ScreeningGroup]  # whose limits were applied; none if unusable
    entries: dict[int, FileEntry]  # none for the rows of feature tables

    def get_measured_entry(self, row: int) -> FileEntry:
        """Return the entry of the interval that was measured in `row`, a key of `entries`."""
        start_s = self.table["steady_start_s"][row]
        if pd.isna(start_s):
            return self.entries[row]
        return self.entries[row].replace_span(start_s, self.table["steady_end_s"][row])


@dataclass(frozen=True)
class _ScreeningResult:
    """The result of comparing the usable rows of a table with their limits."""

    groups: dict[int, ScreeningGroup]  # by row
    clipped_columns: dict[str, NDArray[np.float64]]
    is_compared: NDArray[np.bool_]  # whether the row has any value with a finite limit


def run_check(
    reference: ReferenceDataset, source: StrPaths, hints: MetadataHints, *, jobs: int = 0
) -> CheckResult:
    """Compare the recordings and feature tables in `source` with the limits of `reference`.

    Each row gets the first status that applies of `unusable`, `flagged`, `unchecked` and `ok`.
    """
    paths = normalize_paths(source)
    table_paths = [path for path in paths if _is_table_file(path)]
    entries = find_recordings([path for path in paths if path not in table_paths])
    entries = hints.split_entries(entries)
    table, pitch_range_notes = _load_rows(reference, entries, table_paths, hints, jobs)

    unusable_reasons = _collect_unusable_reasons(reference, table)
    flagged_reasons = _collect_defects(table)
    notes = collect_comparability_notes(reference, table, len(entries))
    for row, note in enumerate(pitch_range_notes, start=len(entries)):
        if note:
            notes[row].append(note)
    screening = _screen_rows(reference, table, list(unusable_reasons), flagged_reasons, notes)

    reasons_by_status = {
        "unusable": unusable_reasons,
        "flagged": flagged_reasons,
        "unchecked": _collect_unchecked_reasons(
            reference, notes, table.index[~screening.is_compared]
        ),
    }
    verdicts = _build_verdicts(reference, len(table), reasons_by_status, notes, screening.groups)
    other_columns = table.columns.difference([*_LEADING_COLUMNS, "reason"], sort=False)
    table = pd.concat([table, verdicts], axis=1)[[*_LEADING_COLUMNS, *other_columns]]
    return CheckResult(
        table=table,
        clipped_table=table.assign(**screening.clipped_columns),
        screening_groups=screening.groups,
        entries=dict(enumerate(entries)),
    )


def format_check_summary(table: pd.DataFrame, reference: ReferenceDataset) -> str:
    """Return the number of rows of the checked `table` per note and per status, as text."""
    note_counts = Counter[str]()
    for row_notes, row_count in table["notes"].value_counts(sort=False).items():
        for note in filter(None, str(row_notes).split("; ")):
            note_counts[note] += row_count
    lines = [
        f"Note on {pluralize(count, 'row')}: {note}." for note, count in note_counts.most_common()
    ]
    status_counts = table["status"].value_counts()
    statuses = ["ok", "flagged", "unchecked", "unusable"]
    if "unchecked" not in status_counts:
        statuses.remove("unchecked")
    totals = ", ".join(f"{status_counts.get(status, 0):,} {status}" for status in statuses)
    lines.append(f"Against {reference.name}: {totals}.")
    if "ok" in status_counts:
        lines.append(
            "ok means not an outlier among all speakers, patients included. It does not mean "
            "healthy: see the percentiles that -o FILE writes."
        )
    if "flagged" in status_counts:
        lines.append("Flagged means unusual. It is not a diagnosis, nor a reason to drop a row.")
    return "\n".join(lines)


def get_new_egg_file_mask(table: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows that have an EGG file name and are not in the reference dataset.

    The name matters because the signal-based EGG detection misses some files. A recording in the
    reference dataset is known to be a voice, whatever its name.
    """
    is_new = table.reindex(columns=["released_as"])["released_as"].isna()
    return is_new & table["file"].map(is_egg_file_name).astype(bool)


def _is_table_file(path: Path) -> bool:
    return path.name.lower().endswith(USER_TABLE_SUFFIXES) and not path.is_dir()


def _load_rows(
    reference: ReferenceDataset,
    entries: list[FileEntry],
    table_paths: list[Path],
    hints: MetadataHints,
    jobs: int,
) -> tuple[pd.DataFrame, list[str]]:
    """Return the rows of `entries` followed by those of the feature tables at `table_paths`.

    The second result has a note on the pitch range for each row of the feature tables.
    """
    tables = [read_feature_table(reference, path, hints) for path in table_paths]
    pitch_range_notes = []
    for table in tables:
        pitch_range_notes += describe_pitch_ranges(reference, table)
    if entries or not tables:
        tables.insert(0, measure_entries_like_reference(reference, entries, hints, jobs))
    # Building a new DataFrame also consolidates the columns into one block per dtype.
    columns = {
        name: column.astype("str") if column.dtype == object else column
        for name, column in pd.concat(tables, ignore_index=True).items()
    }
    return pd.DataFrame(columns), pitch_range_notes


def _collect_unusable_reasons(reference: ReferenceDataset, table: pd.DataFrame) -> MessagesByRow:
    """Return each row's `reason`, or else its violations of the schema of `reference`."""
    numeric_columns = table.select_dtypes("number").columns
    # Session columns are passed through without validation.
    column_schemas = {
        name: column.model_copy(update={"dtype": "float64", "nullable": True})
        for name, column in reference.schema.columns.items()
        if name in numeric_columns and column.group != "session"
    }
    values = table[list(column_schemas)].astype("float64")
    schema = reference.schema.with_columns(column_schemas).model_copy(update={"unique": []})
    reasons: MessagesByRow = defaultdict(list)
    for failure in find_failures(values, schema).to_dict("records"):
        reasons[failure["index"]].append(
            f"{failure['column']} is {failure['failure_case']:g}, "
            f"which breaks {failure['check']} in the schema of {reference.name}"
        )
    for row, reason in table["reason"].dropna().items():
        reasons[cast(int, row)] = [reason]
    return reasons


def _collect_defects(table: pd.DataFrame) -> MessagesByRow:
    """Return the recording defects that each row's flags and file name indicate."""
    defects: MessagesByRow = defaultdict(list)
    for flag in _DEFECT_FLAGS:
        for row in table.index[has_flag(table, flag)]:
            defects[row].append(flag)
    has_egg_flag = has_flag(table, ScreenFlag.POSSIBLE_EGG, ScreenFlag.EGG)
    for row in table.index[has_egg_flag]:
        defects[row].append("it looks like an electroglottograph's signal, not a voice")
    for row in table.index[get_new_egg_file_mask(table) & ~has_egg_flag]:
        defects[row].append(NAMED_EGG_REASON)
    for row, detail in get_flag_details(table, CurationFlag.VOWEL_MISMATCH).items():
        defects[cast(int, row)].append(f"it {CurationFlag.VOWEL_MISMATCH.format(detail)}")
    return defects


def _screen_rows(
    reference: ReferenceDataset,
    table: pd.DataFrame,
    unusable_rows: list[int],
    flagged_reasons: MessagesByRow,
    notes: MessagesByRow,
) -> _ScreeningResult:
    """Compare each usable row of `table` with the limits of its screening group.

    Append each outlier to `flagged_reasons`, and each use of pooled limits to `notes`.
    """
    groups: dict[int, ScreeningGroup] = {}
    clipped_columns: dict[str, NDArray[np.float64]] = {}
    is_compared = np.zeros(len(table), bool)
    has_low_sample_rate = has_flag(table, QualityFlag.LOW_SAMPLE_RATE).to_numpy(bool)
    period_measures = reference.schema.get_column_names("voice")
    group_columns = list(ScreeningGroup._fields)
    group_keys = table[group_columns].drop(unusable_rows).fillna(ANY)

    for group_key, members in group_keys.groupby(group_columns):
        requested_group = ScreeningGroup(*group_key)
        group = reference.limits.find_nearest_group(requested_group)
        groups |= dict.fromkeys(members.index, group)
        if pooling_notes := describe_pooling(requested_group, group):
            for row in members.index:
                notes[row] += pooling_notes

        for name, fence in reference.limits.groups[group].items():
            if name not in table:
                continue
            if name not in clipped_columns:
                clipped_columns[name] = table[name].to_numpy("float64", na_value=np.nan, copy=True)
            rows = members.index
            # A bandwidth below 8 kHz changes the spectral measures, but not the period-based ones.
            if name not in period_measures:
                rows = rows[~has_low_sample_rate[rows]]
            values = clipped_columns[name][rows, None]
            is_compared[rows] |= ~np.isnan(values[:, 0]) & np.isfinite(fence.limits.upper[0])
            clipped_columns[name][rows] = fence.limits.clip_raw_values(values)[:, 0]
            is_outlier = fence.limits.get_outlier_directions(values)[:, 0] != 0
            for row, value in zip(rows[is_outlier], values[is_outlier, 0], strict=True):
                flagged_reasons[row].append(_describe_outlier(reference, group, name, value))
    return _ScreeningResult(groups, clipped_columns, is_compared)


def _describe_outlier(
    reference: ReferenceDataset, group: ScreeningGroup, name: str, value: float
) -> str:
    """Return the reason for `value` of the measure `name`, with its limit and the healthy range."""
    column = reference.schema.columns[name]
    fence = reference.limits.groups[group][name]
    lower = fence.limits.raw_lower[0]
    upper = fence.limits.raw_upper[0]
    if value > (lower + upper) / 2:
        direction = "above the upper"
        limit = upper
    else:
        direction = "below the lower"
        limit = lower
    digits = _count_distinguishing_digits(value, limit)
    reason = (
        f"{column.title or name} ({name}) is {value:.{digits}g} {column.unit}, {direction} limit "
        f"{limit:.{digits}g} of {reference.name} for {group}"
    )
    if fence.healthy_low is None:
        return reason
    population = "healthy"
    if reference.limits.has_pooled_pitches(group):
        population = "healthy at normal pitch"
    return f"{reason} ({population}: {fence.healthy_low:.3g} to {fence.healthy_high:.3g})"


def _count_distinguishing_digits(value: float, limit: float) -> int:
    """Return the number of significant digits at which `value` and `limit` print differently."""
    for digits in range(_MIN_SIGNIFICANT_DIGITS, _MAX_SIGNIFICANT_DIGITS):
        if f"{value:.{digits}g}" != f"{limit:.{digits}g}":
            return digits
    return _MAX_SIGNIFICANT_DIGITS


def _collect_unchecked_reasons(
    reference: ReferenceDataset, notes: MessagesByRow, uncompared_rows: pd.Index
) -> MessagesByRow:
    """Return the `notes` that rule out a comparison, and a reason for each of `uncompared_rows`."""
    reasons: MessagesByRow = defaultdict(list)
    for row, row_notes in notes.items():
        for note in row_notes:
            if note.startswith(NOT_COMPARABLE_PREFIX):
                reasons[row].append(note)
    for row in uncompared_rows:
        reasons[row].append(f"{reference.name} has no limit for any of its values")
    return reasons


def _build_verdicts(
    reference: ReferenceDataset,
    row_count: int,
    reasons_by_status: dict[str, MessagesByRow],
    notes: MessagesByRow,
    groups: dict[int, ScreeningGroup],
) -> pd.DataFrame:
    """Return the columns `status`, `reasons`, `notes` and `compared_with`."""
    columns: dict[str, list[str]] = {"status": [], "reasons": [], "notes": [], "compared_with": []}
    for row in range(row_count):
        status, reasons = _select_status(row, reasons_by_status)
        compared_with = f"{reference.name}: {groups[row]}" if row in groups else reference.name
        # Most rows have the same texts, which interning stores once.
        columns["status"].append(status)
        columns["reasons"].append(sys.intern("; ".join(reasons)))
        columns["notes"].append(sys.intern("; ".join(notes.get(row, ()))))
        columns["compared_with"].append(sys.intern(compared_with))
    return pd.DataFrame(columns, dtype="str")


def _select_status(row: int, reasons_by_status: dict[str, MessagesByRow]) -> tuple[str, list[str]]:
    """Return the first status that has reasons for `row` and those reasons, or else `ok`."""
    for status, reasons_by_row in reasons_by_status.items():
        if reasons := reasons_by_row.get(row):
            return status, reasons
    return "ok", []
