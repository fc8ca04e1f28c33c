"""AVQI and ABI of pairs of recordings. The `indices` command and the pipeline both use this."""

import math
from collections.abc import Iterator, Sequence
from contextlib import ExitStack
from itertools import batched
from typing import Any, NamedTuple

from svdcurate.corpora.task_names import UNSPECIFIED_VOWEL
from svdcurate.dsp.clinical.indices import NOMINAL_DURATION_S, compute_avqi_and_abi
from svdcurate.dsp.signal import Signal
from svdcurate.errors import UnusableAudioError
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.intervals import get_interval, identify_content, select_interval
from svdcurate.features.vowel_selection import make_missing_vowel_error
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.console import track_progress
from svdcurate.io.parallel import map_in_processes
from svdcurate.reasons import AudioReason, format_reason
from svdcurate.utterances import DEFAULT_UTTERANCE, PHRASE

type VowelSpeechPair = tuple[FileEntry, FileEntry]

_UTTERANCE_BY_TASK = {"vowel": DEFAULT_UTTERANCE, "speech": PHRASE}
_PAIRS_PER_BATCH = 8
_MIN_PARALLEL_BATCHES = 8  # fewer finish before a worker process has started
_LABEL_BY_DURATION_COLUMN = {"avqi_voiced_s": "voiced speech", "avqi_vowel_s": "vowel"}


class IndicesResult(NamedTuple):
    """The result for one pair of recordings."""

    row: dict[str, Any]  # the finite values, `notes`, and a `reason` if an index is missing
    is_readable: bool = True  # False after a read error, which may be transient


def score_pairs(
    pairs: Sequence[VowelSpeechPair], jobs: int, *, whole: bool = False
) -> Iterator[IndicesResult]:
    """Yield the result of each of `pairs`, in order. With `whole`, no interval is selected."""
    arguments = [(batch, whole) for batch in batched(pairs, _PAIRS_PER_BATCH, strict=False)]
    min_batch_count = 2 if jobs else _MIN_PARALLEL_BATCHES
    job_count = jobs if len(arguments) >= min_batch_count else 1
    with track_progress("Scoring AVQI and ABI", len(pairs)) as advance:
        for results in map_in_processes(_score_batch, arguments, job_count):
            advance(len(results))
            yield from results


def _score_batch(pairs: Sequence[VowelSpeechPair], whole: bool) -> list[IndicesResult]:
    return [_score_pair(pair, whole) for pair in pairs]


def _score_pair(pair: VowelSpeechPair, whole: bool) -> IndicesResult:
    """Decode both recordings, select their intervals, and compute the indices."""
    signals = []
    notes: list[str] = []
    intervals: dict[str, float] = {}
    with ExitStack() as stack:
        for (task, utterance), entry in zip(_UTTERANCE_BY_TASK.items(), pair, strict=True):
            try:
                recording = stack.enter_context(open_recording(entry))
            except UnusableAudioError as error:
                return IndicesResult({"notes": "", "reason": f"{task} {error}"}, is_readable=False)
            signal = Signal.from_samples(recording.samples, recording.sample_rate)
            flags: tuple[str, ...] = ()
            is_silent = signal.minimum == signal.maximum  # `compute_avqi_and_abi` reports this
            if not is_silent:
                analysis = SignalAnalysis(signal, None)
                try:
                    if entry.utterance == UNSPECIFIED_VOWEL:
                        _reject_other_vowel(analysis)
                    if not whole:
                        is_span = entry.span is not None
                        analysis, flags = select_interval(analysis, utterance, is_span=is_span)
                except UnusableAudioError as error:
                    detail = f"the {task} file is unusable, as {error.detail}"
                    reason = format_reason(error.reason, detail)
                    return IndicesResult({"notes": "; ".join(notes), "reason": reason})
                signal = analysis.signal
            signals.append(signal)
            start_s, end_s = get_interval(signal, recording.start_s)
            intervals[f"{task}_start_s"] = start_s
            intervals[f"{task}_end_s"] = end_s
            notes += [f"{task}: {flag}" for flag in (*flags, *recording.flags)]
        try:
            values = compute_avqi_and_abi(*signals)
        except UnusableAudioError as error:
            return IndicesResult({"notes": "; ".join(notes), "reason": str(error)})

    for column, label in _LABEL_BY_DURATION_COLUMN.items():
        if values[column] < NOMINAL_DURATION_S:
            notes.append(f"under {NOMINAL_DURATION_S} s of {label}")
    return IndicesResult(_build_row(values) | intervals | {"notes": "; ".join(notes)})


def _reject_other_vowel(analysis: SignalAnalysis) -> None:
    """Raise UnusableAudioError if the audio of an unspecified vowel rules out /a/."""
    content = identify_content(analysis)
    if content is not None and content != "a":
        raise make_missing_vowel_error("a", {content})


def _build_row(values: dict[str, float]) -> dict[str, Any]:
    """Return the finite `values`, with a `reason` if AVQI or ABI is not among them."""
    row: dict[str, Any] = {
        name: float(value) for name, value in values.items() if math.isfinite(value)
    }
    if missing_indices := [name.upper() for name in ("avqi", "abi") if name not in row]:
        detail = f"{' and '.join(missing_indices)} cannot be computed"
        row["reason"] = format_reason(AudioReason.TOO_FEW_PERIODS, detail)
    return row
