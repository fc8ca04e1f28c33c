"""Lookup of a release's recordings in the user's copy of the corpus.

A release stores audio hashes, not file names. File names only determine the search order, and the
hash determines the match. A recording is therefore also found in a renamed copy, or in a file that
is mislabelled as the EGG.
"""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from svdcurate.corpora.file_names import parse_file_name
from svdcurate.corpora.info import CORPUS_SEPARATOR
from svdcurate.errors import SourceError, UnusableAudioError
from svdcurate.features.groups.screen import compute_audio_hash
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.audio.discovery import StrPaths, find_recordings, normalize_paths
from svdcurate.io.console import format_list, pluralize, track_progress
from svdcurate.io.types import TableRow
from svdcurate.utterances import UNCUT

INTERVAL_COLUMNS = ["steady_start_s", "steady_end_s"]
_SPAN_COLUMNS = ["start_s", "end_s"]
_DC_OFFSET_TOLERANCE_PCT = 1e-4  # the stored value is rounded
_MAX_LISTED_RECORDINGS = 10


class _SessionFileIndex:
    """Audio files by the session id in their names."""

    def __init__(self, entries: Iterable[FileEntry], *, has_integer_ids: bool) -> None:
        self.unidentified_entries: list[FileEntry] = []  # their names may not identify a session
        self._entries_by_session: defaultdict[str, list[FileEntry]] = defaultdict(list)
        for entry in entries:
            session_id = parse_file_name(entry.name).session_id
            if session_id is not None:
                self._entries_by_session[str(session_id)].append(entry)
                if has_integer_ids:
                    continue
            self.unidentified_entries.append(entry)
            if not has_integer_ids:
                base_name = entry.name.rpartition("/")[2]
                first_token = re.split(r"[\s_.]", base_name)[0]
                self._entries_by_session[first_token.casefold()].append(entry)

    def get_session_entries(self, row: TableRow) -> list[FileEntry]:
        """Return the files whose names match the session of `row`."""
        session_id = str(row["session_id"])
        if "corpus" in row:
            session_id = session_id.removeprefix(row["corpus"] + CORPUS_SEPARATOR)
        return self._entries_by_session[session_id.casefold()]

    def get_utterance_entries(self, row: TableRow) -> list[FileEntry]:
        """Return the files whose names match the session and utterance of `row`, EGG files last."""
        compatible_utterances = (row["utterance"], UNCUT, None)
        entries = [
            entry
            for entry in self.get_session_entries(row)
            if parse_file_name(entry.name).utterance in compatible_utterances
        ]
        return sorted(entries, key=lambda entry: parse_file_name(entry.name).is_egg)


def locate_recordings(recordings: pd.DataFrame, source: StrPaths, version: str) -> list[FileEntry]:
    """Return the entry in `source` that has the `audio_hash` of each row of `recordings`.

    Raise SourceError, which names the release `version`, if any is not found.
    """
    rows = recordings.to_dict("records")
    file_index = _SessionFileIndex(
        (entry._replace(paired_entry=None) for entry in find_recordings(source)),
        has_integer_ids=recordings["session_id"].dtype.kind == "i",
    )
    entries_by_hash = _find_entries_by_name(file_index, rows)
    remaining_rows = [row for row in rows if row["audio_hash"] not in entries_by_hash]
    entries_by_hash |= _find_entries_by_hash(file_index.unidentified_entries, remaining_rows)

    if unmatched_rows := [row for row in rows if row["audio_hash"] not in entries_by_hash]:
        raise SourceError(
            f"{format_list(normalize_paths(source))} is missing {len(unmatched_rows):,} of the "
            f"{pluralize(len(rows), 'recording')} that version {version} measured. "
            f"{_describe_unmatched_rows(unmatched_rows, file_index)} "
            "Provide the original files, or lossless copies with the same sample rate and level."
        )
    return [entries_by_hash[row["audio_hash"]] for row in rows]


def _find_entries_by_name(
    file_index: _SessionFileIndex, rows: list[TableRow]
) -> dict[str, FileEntry]:
    """Return the entries of `rows` among the files of their sessions, by `audio_hash`."""
    entries_by_hash = {}
    with track_progress("Checking the audio", len(rows)) as advance:
        for row in rows:
            # A correction may have changed the utterance, so all files of the session follow.
            candidates = file_index.get_utterance_entries(row) + file_index.get_session_entries(row)
            for entry in candidates:
                if match := _match_entry(entry, row):
                    entries_by_hash[row["audio_hash"]] = match
                    break
            advance(1)
    return entries_by_hash


def _find_entries_by_hash(entries: list[FileEntry], rows: list[TableRow]) -> dict[str, FileEntry]:
    """Return the entries of `rows` among `entries`, by `audio_hash`, regardless of file names.

    Each file is decoded once, and once more for each span that it may contain.
    """
    expected_hashes = {row["audio_hash"] for row in rows}
    span_rows = [row for row in rows if _is_span(row)]
    entries_by_hash: dict[str, FileEntry] = {}
    with track_progress("Searching the audio", len(entries)) as advance:
        for entry in entries:
            if len(entries_by_hash) == len(expected_hashes):
                break
            with suppress(UnusableAudioError):
                with open_recording(entry) as recording:
                    samples = recording.samples[:]
                    sample_rate = recording.sample_rate
                    start_s = recording.start_s
                if (audio_hash := compute_audio_hash(samples, sample_rate)) in expected_hashes:
                    entries_by_hash[audio_hash] = entry
                for row in _filter_spans_by_dc_offset(span_rows, samples, sample_rate, start_s):
                    if match := _match_entry(entry, row):
                        entries_by_hash[row["audio_hash"]] = match
            advance(1)
    return entries_by_hash


def _match_entry(entry: FileEntry, row: TableRow) -> FileEntry | None:
    """Return `entry`, restricted to the span of `row`, if it has that row's `audio_hash`."""
    if _is_span(row):
        end_s = None if pd.isna(row["end_s"]) else row["end_s"]
        entry = entry.replace_span(row["start_s"], end_s)
    with suppress(UnusableAudioError), open_recording(entry) as recording:
        if compute_audio_hash(recording.samples, recording.sample_rate) == row["audio_hash"]:
            return entry
    return None


def _is_span(row: TableRow) -> bool:
    return not pd.isna(row["start_s"])


def _filter_spans_by_dc_offset(
    span_rows: list[TableRow], samples: NDArray[np.float32], sample_rate: int, start_s: float
) -> Iterator[TableRow]:
    """Yield the `span_rows` whose interval of `samples` has the stored DC offset.

    This filter takes constant time per span. Hashing every span of every file would be quadratic
    in the corpus size. `start_s` is the time of the first sample in its file.
    """
    if not span_rows:
        return
    cumulative_sums = np.r_[0, np.cumsum(samples, dtype=np.float64)]
    for row in span_rows:
        # The offset is that of the measured interval. Older releases measured the entire span.
        columns = INTERVAL_COLUMNS if pd.notna(row["steady_start_s"]) else _SPAN_COLUMNS
        bounds_s = np.array([math.inf if pd.isna(row[name]) else row[name] for name in columns])
        bounds = np.rint((bounds_s - start_s) * sample_rate)
        start, stop = np.clip(bounds, 0, len(samples)).astype(int)
        if stop <= start:
            continue
        dc_offset_pct = 100 * (cumulative_sums[stop] - cumulative_sums[start]) / (stop - start)
        if abs(dc_offset_pct - row["dc_offset_pct"]) < _DC_OFFSET_TOLERANCE_PCT:
            yield row


def _describe_unmatched_rows(rows: list[TableRow], file_index: _SessionFileIndex) -> str:
    """List the recordings in `rows`, separated by whether a file with a matching name exists."""
    mismatched = []
    missing = []
    for row in rows:
        if entries := file_index.get_utterance_entries(row):
            mismatched.append(f"{row['recording_id']} ({entries[0].name})")
        else:
            missing.append(row["recording_id"])
    sentences = []
    if mismatched:
        sentences.append(
            f"Different or unreadable: {format_list(mismatched, _MAX_LISTED_RECORDINGS)}."
        )
    if missing:
        sentences.append(f"Missing: {format_list(missing, _MAX_LISTED_RECORDINGS)}.")
    return " ".join(sentences)
