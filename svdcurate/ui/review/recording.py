"""Read and measure one recording with its corrections applied, as the next `repro` will."""

from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pandas as pd
import soxr

from svdcurate.curation.corrections.decisions import TRIM_COLUMNS
from svdcurate.errors import UnusableAudioError
from svdcurate.features.extractor import (
    measure_entry,
    open_recording_with_context,
    prepare_analysis,
)
from svdcurate.features.groups.voice import select_voice_report
from svdcurate.features.intervals import get_interval
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import FileEntry, TimeSpan, find_entry_by_name
from svdcurate.io.audio.decode import DecodedAudio, open_recording
from svdcurate.io.types import TableRow
from svdcurate.reasons import AudioReason
from svdcurate.ui.review.decisions import ReviewDecisions

MAX_DISPLAYED_DURATION_S = 600
_MARGIN_S = 10  # margin before and after a recording that is a segment of its file
_MAX_SAMPLE_RATE_HZ = 96_000  # the highest that all browsers support


class AudioClip(NamedTuple):
    """Audio samples for the page."""

    data: bytes  # little-endian float32
    sample_rate: int
    start_s: float  # time of the first sample in the file


class RecordingMeasurement(NamedTuple):
    """The measures of a recording, and the analysis results that the page draws."""

    values: TableRow
    track: dict[str, list[float]] | None  # pitch track and pulses, in seconds of the file
    interval: TimeSpan | None  # the measured interval; None for the entire file


@dataclass(frozen=True)
class CorrectedRecording:
    """A recording with its corrections applied."""

    row: TableRow
    source_entry: FileEntry | None  # untrimmed; None if the file is missing from the source
    is_swapped: bool  # whether the voice and EGG files are exchanged

    @classmethod
    def from_decisions(cls, key: str, decisions: ReviewDecisions) -> Self:
        """Return the recording `key` with `decisions` applied."""
        row = decisions.get_corrected_row(key)
        is_swapped = bool(row["swapped"])
        if row["swap"] is not None:  # a correction overrides the automatic detection
            is_swapped = row["swap"] == "swap"
        voice_entry = _find_entry(row["file"], decisions.snapshot.entries)
        egg_entry = _find_entry(row["egg_file"], decisions.snapshot.entries)
        if is_swapped:
            voice_entry, egg_entry = egg_entry, voice_entry
        if voice_entry is not None:
            sex = decisions.sessions["sex"].get(row["session_id"])
            voice_entry = voice_entry._replace(
                paired_entry=egg_entry,
                sex=None if pd.isna(sex) else sex,
                pitch_range=row["pitch_range"],
                utterance=row["utterance"],
            )
        return cls(row, voice_entry, is_swapped)

    @property
    def interval(self) -> TimeSpan | None:
        """The trim interval, or else the recording's span in its file, or else None."""
        if self.row["trim_start_s"] is not None:
            return TimeSpan(*(self.row[column] for column in TRIM_COLUMNS))
        if self.source_entry is None:
            return None
        return self.source_entry.span

    def measure_features(self, settings: MeasurementSettings) -> RecordingMeasurement:
        """Measure the trimmed recording. Raise UnusableAudioError if that is impossible."""
        entry = self._get_trimmed_entry()
        with open_recording_with_context(entry) as (recording, context):
            analysis, _ = prepare_analysis(recording, settings.with_entry(entry), context)
            report = select_voice_report(analysis)
        start_s, end_s = get_interval(analysis.signal, recording.start_s)
        interval = self.interval
        if analysis.signal.length < len(recording.samples):
            interval = TimeSpan(start_s, end_s)

        times_s = report.track.frames.get_times_s()
        f0_hz = report.track.f0_hz
        is_displayed = (f0_hz > 0) & (times_s < MAX_DISPLAYED_DURATION_S)
        pulses_s = report.pulses_s[report.pulses_s < MAX_DISPLAYED_DURATION_S]
        track = {
            "times_s": (start_s + times_s[is_displayed]).round(4).tolist(),
            "f0_hz": f0_hz[is_displayed].astype(float).round(1).tolist(),
            "pulses_s": (start_s + pulses_s).round(6).tolist(),
        }
        return RecordingMeasurement(measure_entry(entry, settings).row, track, interval)

    def read_audio(self, *, egg: bool) -> AudioClip | None:
        """Return the voice signal, or if `egg` is true the EGG signal, or None if it has none.

        The clip extends beyond `interval`, so that the curator can widen a trim or a segment.
        """
        entry = self._get_source_entry()
        span = entry.span
        interval = self.interval
        if span is None or interval is None:
            return _read_clip(entry, egg=egg)
        start_s = max(0, min(span.start_s, interval.start_s) - _MARGIN_S)
        if span.end_s and interval.end_s:
            end_s = max(span.end_s, interval.end_s) + _MARGIN_S
            with suppress(UnusableAudioError):  # end_s may be beyond the end of the file
                return _read_clip(entry.replace_span(start_s, end_s), egg=egg)
        return _read_clip(entry.replace_span(start_s), egg=egg)

    def validate_trim(self) -> None:
        """Raise UnusableAudioError unless `interval` is inside the file."""
        with open_recording(self._get_trimmed_entry()):
            pass

    def _get_source_entry(self) -> FileEntry:
        """Return `source_entry`, or raise UnusableAudioError if it is None."""
        if self.source_entry is None:
            raise UnusableAudioError(
                AudioReason.MISSING, "the source has no such file; check the source"
            )
        return self.source_entry

    def _get_trimmed_entry(self) -> FileEntry:
        entry = self._get_source_entry()
        if self.interval is None:
            return entry
        return entry.replace_span(*self.interval)


def _find_entry(file: str | None, entries: dict[str, FileEntry]) -> FileEntry | None:
    return find_entry_by_name(file, entries) if file else None


def _read_clip(entry: FileEntry, *, egg: bool) -> AudioClip | None:
    """Read at most MAX_DISPLAYED_DURATION_S of the voice or EGG signal of `entry`."""
    with open_recording_with_context(entry) as (voice_recording, context):
        recording: DecodedAudio | None
        if not egg:
            recording = voice_recording
        elif context.open_paired_recording:
            recording = context.open_paired_recording()
        else:
            recording = voice_recording.paired_egg
        if recording is None:
            return None
        sample_rate = recording.sample_rate
        sample_count = min(len(recording.samples), MAX_DISPLAYED_DURATION_S * sample_rate)
        samples = recording.samples[0:sample_count]
    if sample_rate > _MAX_SAMPLE_RATE_HZ:
        samples = soxr.resample(samples, sample_rate, _MAX_SAMPLE_RATE_HZ)
        sample_rate = _MAX_SAMPLE_RATE_HZ
    return AudioClip(np.asarray(samples, "<f4").tobytes(), sample_rate, recording.start_s)
