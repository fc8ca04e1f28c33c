"""Splitting an uncut recording into one row for each utterance that it contains."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import Any

import pandas as pd

from svdcurate.corpora.base import SPAN_COLUMNS, CorpusContents
from svdcurate.reasons import ExclusionReason, format_reason
from svdcurate.utterances import PHRASE, UNCUT, VOWEL_BY_UTTERANCE

# The content (a vowel or "speech"), and the start and end in seconds.
type LabeledSegment = tuple[str, float, float]
# Accepts file names, and returns the segments of each readable file.
type SegmentFinder = Callable[[Sequence[str]], Mapping[str, Sequence[LabeledSegment]]]
# Accepts a file name and a start and end in seconds, and returns the name of that span.
type SpanNameFormatter = Callable[[str, float, float], str]

_NO_UTTERANCE_REASON = format_reason(
    ExclusionReason.NO_UTTERANCE, "it holds no new sustained vowel or speech"
)
_REDUNDANT_UNCUT_REASON = "an uncut take whose vowels are there as files; see measure.uncut"


def drop_redundant_uncut(contents: CorpusContents) -> CorpusContents:
    """Move each uncut recording to the skipped files if its session also has separate vowels."""
    recordings = contents.recordings
    is_redundant = (recordings["utterance"] == UNCUT) & _has_separate_vowels(recordings)
    files = recordings[is_redundant].filter(["file", "egg_file"]).stack().dropna()
    skip_reasons = contents.skipped | dict.fromkeys(files, _REDUNDANT_UNCUT_REASON)
    return replace(contents, recordings=recordings[~is_redundant], skipped=skip_reasons)


def split_uncut_recordings(
    contents: CorpusContents, find_segments: SegmentFinder, get_span_name: SpanNameFormatter
) -> CorpusContents:
    """Replace each uncut recording with a row for each utterance missing from its session.

    A file whose utterance is only `assumed` is split if it contains both a vowel and speech.
    """
    recordings = contents.recordings.reset_index(drop=True)
    optional_columns = recordings.reindex(columns=["assumed", "fault"])
    is_assumed = optional_columns["assumed"].eq(True)
    recordings = recordings.drop(columns="assumed", errors="ignore")
    is_uncut = (recordings["utterance"] == UNCUT) & ~_has_separate_vowels(recordings)
    candidates = recordings[(is_uncut | is_assumed) & optional_columns["fault"].isna()]
    segments_by_file = find_segments(candidates["file"].tolist()) if len(candidates) else {}
    readable_candidates = candidates[candidates["file"].isin(list(segments_by_file))]
    declared_recordings = recordings[~is_assumed]
    existing_keys = set(
        zip(declared_recordings["session_id"], declared_recordings["utterance"], strict=True)
    )

    replaced_indices = []
    new_rows = []
    for index, row in readable_candidates.to_dict("index").items():
        intervals = get_utterance_intervals(segments_by_file[row["file"]])
        has_vowel_and_speech = PHRASE in intervals and len(intervals) > 1
        if is_assumed[index] and not has_vowel_and_speech:
            continue
        utterance_rows = [
            _build_utterance_row(row, utterance, interval, get_span_name)
            for utterance, interval in intervals.items()
            if (row["session_id"], utterance) not in existing_keys
        ]
        if not utterance_rows:
            utterance_rows = [row | {"fault": _NO_UTTERANCE_REASON}]
        replaced_indices.append(index)
        new_rows += utterance_rows
    if not new_rows:
        return replace(contents, recordings=recordings)

    recordings = pd.concat(
        [recordings.drop(replaced_indices), pd.DataFrame(new_rows)], ignore_index=True
    )
    other_columns = recordings.columns.difference(list(SPAN_COLUMNS), sort=False)
    recordings = recordings.reindex(columns=[*other_columns, *SPAN_COLUMNS])
    return replace(contents, recordings=recordings, columns=contents.columns | SPAN_COLUMNS)


def get_utterance_intervals(segments: Sequence[LabeledSegment]) -> dict[str, tuple[float, float]]:
    """Return the start and end in seconds of each of `segments`, by utterance name."""
    intervals = {}
    for content, start_s, end_s in segments:
        utterance = PHRASE if content == "speech" else f"{content}_n"
        intervals[utterance] = (start_s, end_s)
    return intervals


def _build_utterance_row(
    row: dict[str, Any],
    utterance: str,
    interval: tuple[float, float],
    get_span_name: SpanNameFormatter,
) -> dict[str, Any]:
    """Return a copy of `row` that refers to `interval` of its voice file and its EGG file."""
    start_s, end_s = interval
    new_row = row | {
        "utterance": utterance,
        "recording_id": None,
        "start_s": start_s,
        "end_s": end_s,
    }
    for column in ("file", "egg_file"):
        if pd.notna(row.get(column)):
            new_row[column] = get_span_name(row[column], start_s, end_s)
    return new_row


def _has_separate_vowels(recordings: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows whose session has a recording of a single vowel."""
    is_vowel = recordings["utterance"].isin(VOWEL_BY_UTTERANCE)
    return recordings["session_id"].isin(recordings.loc[is_vowel, "session_id"])
