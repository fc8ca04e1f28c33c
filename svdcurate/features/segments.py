"""Segmentation of uncut recordings: the public `segment` function and its batch processing."""

from collections.abc import Callable, Sequence
from functools import partial

import pandas as pd

from svdcurate.dsp.segmentation.segments import Segment
from svdcurate.dsp.signal import Signal
from svdcurate.errors import UnusableAudioError, wrap_os_errors
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.batch import map_entry_batches
from svdcurate.features.intervals import find_utterances, identify_content
from svdcurate.features.vowel_selection import segment_signal
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.audio.discovery import StrPaths, find_recordings
from svdcurate.io.console import track_progress

type SegmentationResult = list[Segment] | UnusableAudioError
type SegmentFinder = Callable[[SignalAnalysis, float], list[Segment]]

_NO_VOICE_REASON = "no voice: it holds neither a sustained vowel nor speech; listen to it"
_COLUMN_DTYPES = {
    "file": "str",
    "content": "str",
    "start_s": "float64",
    "end_s": "float64",
    "reason": "str",
}


@wrap_os_errors()
def segment(source: StrPaths, *, jobs: int = 0) -> pd.DataFrame:
    """Find the sustained vowels and the speech in uncut recordings.

    Parameters
    ----------
    source : str, path, or a list of them
        Audio files, or directories or ZIP archives of them.
    jobs : int, default 0
        The number of worker processes; 0 uses every core.

    Returns
    -------
    pandas.DataFrame
        One row per segment, in time order: `file`, `content` ("a", "i", "u" or "speech"), `start_s`
        and `end_s` in seconds, and `reason`. A recording that is unreadable or contains no voice
        has one row with only a `reason`.

    Raises
    ------
    SourceError
        If a path does not exist or contains no recordings.

    Examples
    --------
    >>> svdcurate.segment("new/p01-a_n.wav")[["content", "start_s", "end_s"]]
      content  start_s  end_s
    0       a      0.0    2.0
    """
    entries = find_recordings(source)
    rows: list[dict[str, object]] = []
    for entry, result in zip(entries, segment_entries(entries, jobs), strict=True):
        if isinstance(result, UnusableAudioError):
            rows.append({"file": entry.name, "reason": str(result)})
        elif not result:
            rows.append({"file": entry.name, "reason": _NO_VOICE_REASON})
        else:
            rows += [{"file": entry.name, **interval._asdict()} for interval in result]
    return pd.DataFrame(rows, columns=list(_COLUMN_DTYPES)).astype(_COLUMN_DTYPES)


def segment_entries(entries: Sequence[FileEntry], jobs: int = 0) -> list[SegmentationResult]:
    """Return each entry's segments in seconds from the start of its file, or its error."""
    return _segment_entries(_list_segments, entries, jobs)


def find_entry_utterances(entries: Sequence[FileEntry], jobs: int = 0) -> list[SegmentationResult]:
    """Return each entry's `find_utterances` in seconds of its file, or its error."""
    return _segment_entries(_list_utterances, entries, jobs)


def identify_entry_contents(
    entries: Sequence[FileEntry], jobs: int = 0
) -> list[SegmentationResult]:
    """Return each entry's `identify_content` as one segment, no segment for None, or its error."""
    return _segment_entries(_list_identified_content, entries, jobs)


def _segment_entries(
    finder: SegmentFinder, entries: Sequence[FileEntry], jobs: int
) -> list[SegmentationResult]:
    """Run `finder` on each of `entries` in up to `jobs` processes, and return the results."""
    results: list[SegmentationResult] = []
    with track_progress("Segmenting", len(entries)) as advance:
        for batch in map_entry_batches(partial(_segment_batch, finder), entries, jobs):
            advance(len(batch))
            results += batch
    return results


def _segment_batch(finder: SegmentFinder, entries: list[FileEntry]) -> list[SegmentationResult]:
    return [_segment_entry(finder, entry) for entry in entries]


def _segment_entry(finder: SegmentFinder, entry: FileEntry) -> SegmentationResult:
    """Decode `entry` and return the segments from `finder`, or the error if it is unusable."""
    try:
        with open_recording(entry) as recording:
            signal = Signal.from_samples(recording.samples, recording.sample_rate)
            return finder(SignalAnalysis(signal, None), recording.start_s)
    except UnusableAudioError as error:
        # Return a copy, because the traceback of `error` references the samples.
        return UnusableAudioError(error.reason, error.detail)


def _list_segments(analysis: SignalAnalysis, origin_s: float) -> list[Segment]:
    """Return all segments, with `origin_s` added to their times."""
    return [
        Segment(content, _floor_time_to_ms(origin_s + start_s), _floor_time_to_ms(origin_s + end_s))
        for content, start_s, end_s in segment_signal(analysis)
    ]


def _floor_time_to_ms(time_s: float) -> float:
    """Round `time_s` down to a millisecond, so that no segment ends after its file."""
    return int(time_s * 1000 + 1e-6) / 1000


def _list_utterances(analysis: SignalAnalysis, origin_s: float) -> list[Segment]:
    """Return one segment per utterance, with `origin_s` added to its times."""
    # Microseconds identify a sample at any supported rate.
    return [
        Segment(content, round(origin_s + start_s, 6), round(origin_s + end_s, 6))
        for content, start_s, end_s in find_utterances(analysis)
    ]


def _list_identified_content(analysis: SignalAnalysis, origin_s: float) -> list[Segment]:
    """Return a segment that covers the signal, if `identify_content` gives its content."""
    content = identify_content(analysis)
    if content is None:
        return []
    return [Segment(content, origin_s, origin_s + analysis.signal.duration_s)]
