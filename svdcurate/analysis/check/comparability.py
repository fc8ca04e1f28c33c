"""Notes on checked rows whose values are not fully comparable with the reference dataset's."""

from collections import defaultdict

import numpy as np
import pandas as pd

from svdcurate.analysis.check.measure_columns import find_unread_values
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.curation.outliers.screening import ANY, ScreeningGroup
from svdcurate.features.flags import has_flag
from svdcurate.features.groups.quality import QualityFlag
from svdcurate.features.groups.voice import PRAAT_RANGE_HZ, VoiceFlag
from svdcurate.io.audio.flags import DecodingFlag
from svdcurate.utterances import PHRASE, UNCUT
lazy from svdcurate.features.probe import find_changed_measures

type MessagesByRow = defaultdict[int, list[str]]

NOT_COMPARABLE_PREFIX = "not comparable"  # such a note makes the status `unchecked`
POOLED_LIMITS_PREFIX = "pooled limits"
LOW_SAMPLE_RATE_NOTE = "at this low sample rate, only pitch, jitter, shimmer and HNR are compared"

_MAX_LISTED_MEASURES = 3
_MAX_AUTO_RANGE_RATIO = 3  # ceiling / floor; a wider range that all rows share was set manually
_UTTERANCES_WITHOUT_PITCH = (PHRASE, UNCUT)


def collect_comparability_notes(
    reference: ReferenceDataset, table: pd.DataFrame, measured_count: int
) -> MessagesByRow:
    """Return notes on the rows of `table` that are not fully comparable with `reference`.

    The first `measured_count` rows were measured from audio. The others come from feature tables.
    """
    notes: MessagesByRow = defaultdict(list)
    for row in table.index[has_flag(table, QualityFlag.LOW_SAMPLE_RATE)]:
        notes[row].append(LOW_SAMPLE_RATE_NOTE)
    for row in table.index[has_flag(table, DecodingFlag.LOSSY)]:
        notes[row].append("lossy compression may shift the measures")
    if measured_count and (engine_note := _describe_engine_change(reference)):
        for row in range(measured_count):
            notes[row].append(engine_note)
    _add_missing_value_notes(notes, reference, table.iloc[measured_count:])
    return notes


def describe_pitch_ranges(reference: ReferenceDataset, table: pd.DataFrame) -> list[str]:
    """Return a note per row of the feature table `table` on how its pitch range was set.

    The note is empty if the range was set as in `reference`, or does not affect the row.
    """
    if table.columns.intersection(reference.schema.get_column_names("voice")).empty:
        return [""] * len(table)
    fixed_range = reference.settings.pitch_range
    ranges = table.reindex(columns=["pitch_floor_hz", "pitch_ceiling_hz"])
    if fixed_range is None:
        option_value = "auto"
        differs = _has_fixed_range(table, ranges)
    else:
        floor_hz, ceiling_hz = fixed_range
        option_value = f"{floor_hz:g}:{ceiling_hz:g}"
        differs = ranges["pitch_floor_hz"] != floor_hz
        differs |= ranges["pitch_ceiling_hz"] != ceiling_hz
    unknown_range_note = (
        f"comparable only if measured with --pitch-range {option_value}, "
        "which the columns pitch_floor_hz and pitch_ceiling_hz would show"
    )
    different_range_note = (
        f"{NOT_COMPARABLE_PREFIX}: measured in another pitch range than {reference.name}, "
        f"so measure again with --pitch-range {option_value}"
    )
    notes = np.full(len(table), "", dtype=object)
    notes[differs] = different_range_note
    notes[ranges.isna().any(axis=1)] = unknown_range_note
    notes[table["reason"].notna()] = ""
    return list(notes)


def describe_pooling(requested: ScreeningGroup, selected: ScreeningGroup) -> list[str]:
    """Return notes on why a row of the group `requested` is compared with pooled limits."""
    unknown_fields = [field for field, value in requested._asdict().items() if value == ANY]
    if requested.vowel in _UTTERANCES_WITHOUT_PITCH and "pitch" in unknown_fields:
        unknown_fields.remove("pitch")
    notes = []
    if unknown_fields:
        notes.append(f"{POOLED_LIMITS_PREFIX}, for lack of the {', '.join(unknown_fields)}")
    if selected != requested:
        notes.append(f"{POOLED_LIMITS_PREFIX}, since there are too few of {requested}")
    return notes


def _describe_engine_change(reference: ReferenceDataset) -> str | None:
    """Return a note if the current measurement code gives other values than that of `reference`."""
    settings = reference.settings
    provenance = reference.provenance
    if settings.engine_fingerprint == provenance["engine"]["code"]:
        return None
    if "engine_probe" in provenance:
        changed_measures = find_changed_measures(provenance["engine_probe"], settings)
    else:
        changed_measures = ["some values"]
    if not changed_measures:
        return None
    listed_measures = ", ".join(changed_measures[:_MAX_LISTED_MEASURES])
    return (
        f"{NOT_COMPARABLE_PREFIX}: this engine measures {listed_measures} "
        f"otherwise than that of {reference.name}"
    )


def _add_missing_value_notes(
    notes: MessagesByRow, reference: ReferenceDataset, table: pd.DataFrame
) -> None:
    """Add to `notes` the screened measures that are missing or unrecognized in `table`."""
    screened_measures = list(reference.limits.groups[ScreeningGroup()])
    is_missing = table.reindex(columns=screened_measures).isna()
    is_missing = is_missing[is_missing.any(axis=1)]
    # Rows that lack the same measures share one string.
    for _, rows in is_missing.groupby(screened_measures):
        note = f"not checked, for lack of a value: {', '.join(rows.columns[rows.iloc[0]])}"
        for row in rows.index:
            notes[row].append(note)

    for name in screened_measures:
        column = reference.schema.columns[name]
        headers = find_unread_values(table, name, reference.schema.columns)
        for header, rows in headers.groupby(headers):
            note = (
                f"{NOT_COMPARABLE_PREFIX}: the column {header} has an unknown unit or definition, "
                f"so rename it to {name} if it holds '{column.title or name}' in {column.unit}"
            )
            for row in rows.index:
                notes[row].append(note)


def _has_fixed_range(table: pd.DataFrame, ranges: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows of `table` whose `ranges` cannot come from `--pitch-range auto`.

    `auto` fits a narrow range to each voice, and falls back to Praat's default range only if the
    pitch is uncertain.
    """
    floor_hz = ranges["pitch_floor_hz"]
    ceiling_hz = ranges["pitch_ceiling_hz"]
    is_uncertain = has_flag(table, VoiceFlag.OCTAVE_UNCERTAIN, VoiceFlag.APERIODIC)
    praat_floor_hz, praat_ceiling_hz = PRAAT_RANGE_HZ
    is_praat_default = (floor_hz == praat_floor_hz) & (ceiling_hz == praat_ceiling_hz)
    is_fixed = is_praat_default & ~is_uncertain
    has_shared_range = floor_hz.count() > 1 and len(ranges.dropna().drop_duplicates()) == 1
    if has_shared_range and not is_uncertain.all():
        is_fixed |= ceiling_hz > _MAX_AUTO_RANGE_RATIO * floor_hz
    return is_fixed
