"""Selection of the interval of a recording that is measured. Every command uses this one rule."""

from itertools import groupby, pairwise
from typing import NamedTuple

from svdcurate.dsp.segmentation.background import find_sounds
from svdcurate.dsp.segmentation.content import compute_timbre_change_db, find_possible_contents
from svdcurate.dsp.segmentation.segments import SPEECH, Segment
from svdcurate.dsp.segmentation.steady_interval import mark_frames_within
from svdcurate.dsp.signal import Signal
from svdcurate.errors import UnusableAudioError
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.flags import MeasurementFlag
from svdcurate.features.vowel_selection import (
    find_possible_vowels,
    make_missing_vowel_error,
    segment_signal,
)
from svdcurate.reasons import AudioReason
from svdcurate.utterances import CORNER_VOWELS, PHRASE, UNCUT, VOWEL_BY_UTTERANCE

_MIN_PADDING_S = 0.25  # a cut file may begin or end with less background than this
_MAX_CUT_DURATION_S = 6.0  # a longer recording is segmented even if it has no pause
_MIN_REPETITION_PAUSE_S = 0.8  # a shorter pause is a voice break or a breath within one vowel
_MIN_VOWEL_CHANGE_GAP_S = 0.4
_MIN_MAIN_SOUND_FRACTION = 0.7
_MIN_VOWEL_S = 0.3
_MIN_SUSTAINED_S = 1.0  # a shorter vowel within speech is a lengthened word
# Timbre changes, as `compute_timbre_change_db` gives them.
_MAX_VOWEL_CHANGE_DB = 4.5
_MIN_SPEECH_CHANGE_DB = 1.8
_CERTAIN_SPEECH_CHANGE_DB = 3.0
_MIN_SPEECH_TO_VOWEL_CHANGE = 2.0

type Interval = tuple[float, float]


class IntervalSelection(NamedTuple):
    """The interval to measure, and the flags that its selection raised."""

    analysis: SignalAnalysis  # covers the interval, at `signal.offset` in the recording
    flags: tuple[str, ...] = ()


def select_interval(
    analysis: SignalAnalysis, utterance: str | None = None, *, is_span: bool = False
) -> IntervalSelection:
    """Select the interval that contains `utterance`, without the background around it.

    `utterance` is a name such as a_n or phrase, or a bare vowel. If it is None, a recording of
    several tasks gives its /a/, or else its longest vowel. A span (`is_span`) is already located,
    so only its background is removed. For a cut recording, `analysis` itself is returned.

    Raise UnusableAudioError if a recording of several tasks does not contain `utterance`.
    """
    analysis, sounds = remove_padding(analysis)
    if is_span or utterance == UNCUT or _is_single_task(analysis, sounds):
        return IntervalSelection(analysis)
    segments = analysis.get_or_compute(_find_task_segments)
    if not _has_several_tasks(analysis, segments, sounds):
        _reject_speech_as_vowel(analysis, segments, utterance)
        return IntervalSelection(_select_main_sound(analysis, segments, sounds))
    segment, flags = _select_segment(analysis, segments, utterance)
    cropped, _ = remove_padding(crop_analysis(analysis, segment.start_s, segment.end_s))
    return IntervalSelection(cropped, flags)


def find_utterances(analysis: SignalAnalysis) -> list[Segment]:
    """Return the interval that `select_interval` gives for each vowel and for the speech.

    Times are in seconds from the start of the recording, on sample boundaries.
    """
    analysis, sounds = remove_padding(analysis)
    segments = analysis.get_or_compute(_find_task_segments)
    if not segments:
        return []
    if _is_single_task(analysis, sounds):
        analysis_by_content = {_get_main_content(segments): analysis}
    elif _has_several_tasks(analysis, segments, sounds):
        analysis_by_content = {
            content: crop_analysis(analysis, segment.start_s, segment.end_s)
            for content, segment in _select_segment_per_content(segments).items()
        }
    else:
        analysis_by_content = {
            _get_main_content(segments): _select_main_sound(analysis, segments, sounds)
        }
    return [
        Segment(content, *get_interval(cropped.signal))
        for content, cropped in analysis_by_content.items()
    ]


def identify_content(analysis: SignalAnalysis) -> str | None:
    """Return the corner vowel or SPEECH in a recording, or None if it has several tasks or none.

    The result is "a" unless both the segments and the entire spectrum rule out /a/, because the
    segmenter alone mislabels some disordered vowels.
    """
    analysis, sounds = remove_padding(analysis)
    segments = analysis.get_or_compute(_find_task_segments)
    if not segments:
        return None
    if not _is_single_task(analysis, sounds) and _has_several_tasks(analysis, segments, sounds):
        return None
    content = _get_main_content(segments)
    possible_contents = find_possible_contents(analysis.first_pass)
    if content == "a" or "a" in possible_contents:
        return "a"
    return content if content in possible_contents else possible_contents[0]


def get_interval(signal: Signal, origin_s: float = 0.0) -> Interval:
    """Return the start and end of `signal` in a file whose decoding starts at `origin_s`."""
    start = round(origin_s * signal.sample_rate) + signal.offset
    return start / signal.sample_rate, (start + signal.length) / signal.sample_rate


def crop_analysis(analysis: SignalAnalysis, start_s: float, end_s: float) -> SignalAnalysis:
    """Return the analysis of `start_s` to `end_s`, in seconds from the start of `analysis`."""
    signal = analysis.signal
    start = signal.offset + round(start_s * signal.sample_rate)
    stop = signal.offset + round(end_s * signal.sample_rate)
    if stop - start == signal.length:
        return analysis
    context = analysis.context.replace_interval(
        start / signal.sample_rate, stop / signal.sample_rate
    )
    cropped = Signal.from_samples(signal.samples, signal.sample_rate, start, stop)
    return SignalAnalysis(cropped, analysis.fixed_pitch_range, context)


def remove_padding(analysis: SignalAnalysis) -> tuple[SignalAnalysis, list[Interval]]:
    """Return the analysis without leading and trailing background, and the sounds within it."""
    signal = analysis.signal
    sounds = [
        (start / signal.sample_rate, stop / signal.sample_rate)
        for start, stop in find_sounds(signal)
    ]
    start_s = sounds[0][0]
    end_s = sounds[-1][1]
    if start_s < _MIN_PADDING_S:
        start_s = 0.0
    if signal.duration_s - end_s < _MIN_PADDING_S:
        end_s = signal.duration_s
    shifted_intervals = [(onset_s - start_s, offset_s - start_s) for onset_s, offset_s in sounds]
    return crop_analysis(analysis, start_s, end_s), shifted_intervals


def _is_single_task(analysis: SignalAnalysis, sounds: list[Interval]) -> bool:
    """Return whether the signal is one sound that is short enough to be a cut recording."""
    return len(sounds) == 1 and analysis.signal.duration_s <= _MAX_CUT_DURATION_S


def _find_task_segments(analysis: SignalAnalysis) -> list[Segment]:
    """Return the segments, with each vowel that is a word of the speech relabelled as speech."""
    segments = segment_signal(analysis)
    runs = [list(run) for _, run in groupby(segments, lambda segment: segment.content == SPEECH)]
    relabelled_segments = []
    for index, run in enumerate(runs):
        is_within_speech = 0 < index < len(runs) - 1
        is_word = is_within_speech and sum(map(_get_duration, run)) < _MIN_SUSTAINED_S
        for segment in run:
            is_speech = (
                segment.content == SPEECH
                or is_word
                or (len(runs) > 1 and _get_duration(segment) < _MIN_VOWEL_S)
                or _compute_timbre_change(analysis, [segment]) > _MAX_VOWEL_CHANGE_DB
            )
            relabelled_segments.append(segment._replace(content=SPEECH) if is_speech else segment)
    return relabelled_segments


def _has_several_tasks(
    analysis: SignalAnalysis, segments: list[Segment], sounds: list[Interval]
) -> bool:
    """Return whether the recording contains a vowel and speech, or several sustained vowels.

    The segmenter also labels the irregular parts of one disordered vowel as speech or as another
    vowel, so its labels alone are not enough.
    """
    vowels = _get_vowels(segments)
    speech = [segment for segment in segments if segment.content == SPEECH]
    is_long = analysis.signal.duration_s > _MAX_CUT_DURATION_S
    if vowels and speech:
        speech_change_db = _compute_timbre_change(analysis, speech)
        vowel_change_db = min(_compute_timbre_change(analysis, [vowel]) for vowel in vowels)
        threshold_db = max(_MIN_SPEECH_CHANGE_DB, _MIN_SPEECH_TO_VOWEL_CHANGE * vowel_change_db)
        if is_long:
            threshold_db = min(threshold_db, _CERTAIN_SPEECH_CHANGE_DB)
        if speech_change_db >= threshold_db:
            return True

    pauses = [(previous[1], next_sound[0]) for previous, next_sound in pairwise(sounds)]
    sustained_vowels = [vowel for vowel in vowels if _get_duration(vowel) >= _MIN_SUSTAINED_S]
    for first, second in pairwise(sustained_vowels):
        pause_s = max(
            (min(end_s, second.start_s) - max(start_s, first.end_s) for start_s, end_s in pauses),
            default=0.0,
        )
        gap_s = second.start_s - first.end_s
        is_separated = pause_s > 0 or (is_long and gap_s >= _MIN_VOWEL_CHANGE_GAP_S)
        if pause_s >= _MIN_REPETITION_PAUSE_S or (is_separated and first.content != second.content):
            return True
    return False


def _reject_speech_as_vowel(
    analysis: SignalAnalysis, segments: list[Segment], utterance: str | None
) -> None:
    """Raise UnusableAudioError if `utterance` is a vowel and a long recording is only speech."""
    if utterance in (None, PHRASE) or _get_vowels(segments):
        return
    is_long = analysis.signal.duration_s > _MAX_CUT_DURATION_S
    if is_long and find_possible_contents(analysis.first_pass) == [SPEECH]:
        raise make_missing_vowel_error(VOWEL_BY_UTTERANCE.get(utterance, utterance), {SPEECH})


def _select_main_sound(
    analysis: SignalAnalysis, segments: list[Segment], sounds: list[Interval]
) -> SignalAnalysis:
    """Return a single vowel without a distant cough or false start, or else `analysis`."""
    groups = [sounds[0]]
    for start_s, end_s in sounds[1:]:
        if start_s - groups[-1][1] < _MIN_REPETITION_PAUSE_S:
            groups[-1] = (groups[-1][0], end_s)
        else:
            groups.append((start_s, end_s))
    start_s, end_s = max(groups, key=lambda group: group[1] - group[0])
    total_s = sum(group[1] - group[0] for group in groups)
    vowel_s = sum(
        _get_duration(vowel)
        for vowel in _get_vowels(segments)
        if start_s < vowel.end_s <= end_s + _MIN_PADDING_S
    )
    is_main = end_s - start_s >= _MIN_MAIN_SOUND_FRACTION * total_s
    if len(groups) > 1 and is_main and vowel_s >= (end_s - start_s) / 2:
        return crop_analysis(analysis, start_s, end_s)
    return analysis


def _select_segment(
    analysis: SignalAnalysis, segments: list[Segment], utterance: str | None
) -> tuple[Segment, tuple[str, ...]]:
    """Return the segment of `utterance` in a recording of several tasks, and its flags."""
    segment_by_content = _select_segment_per_content(segments)
    if utterance == PHRASE:
        if SPEECH not in segment_by_content:
            raise UnusableAudioError(
                AudioReason.NO_SPEECH, "it holds only sustained vowels; ask for a vowel"
            )
        return segment_by_content[SPEECH], ()
    if utterance is None:
        return segment_by_content[_get_main_content(segments)], ()
    vowel = VOWEL_BY_UTTERANCE.get(utterance, utterance)
    if vowel in segment_by_content:
        return segment_by_content[vowel], ()
    if vowel in CORNER_VOWELS:
        candidates = find_possible_vowels(analysis, _get_vowels(segments), vowel)
    else:  # the segmenter has no label for /e/ or /o/
        candidates = _get_vowels(segments)
    if not candidates:
        raise make_missing_vowel_error(vowel, set(segment_by_content))
    return _select_first_repetition(candidates), (MeasurementFlag.UNCERTAIN_VOWEL,)


def _select_segment_per_content(segments: list[Segment]) -> dict[str, Segment]:
    """Return one repetition of each vowel, and the longest run of speech with its pauses."""
    vowels = _get_vowels(segments)
    segment_by_content = {
        content: _select_first_repetition([vowel for vowel in vowels if vowel.content == content])
        for content in dict.fromkeys(vowel.content for vowel in vowels)
    }
    runs = [
        list(run)
        for content, run in groupby(segments, lambda segment: segment.content)
        if content == SPEECH
    ]
    if runs:
        longest_run = max(runs, key=lambda run: sum(map(_get_duration, run)))
        segment_by_content[SPEECH] = Segment(SPEECH, longest_run[0].start_s, longest_run[-1].end_s)
    return segment_by_content


def _select_first_repetition(repetitions: list[Segment]) -> Segment:
    """Return the first of `repetitions` that is at least half as long as the longest."""
    min_duration_s = max(map(_get_duration, repetitions)) / 2
    return next(segment for segment in repetitions if _get_duration(segment) >= min_duration_s)


def _get_main_content(segments: list[Segment]) -> str:
    """Return "a" if there is an /a/, or else the longest vowel, or else SPEECH."""
    vowels = _get_vowels(segments)
    if not vowels:
        return SPEECH
    return max(vowels, key=lambda vowel: (vowel.content == "a", _get_duration(vowel))).content


def _get_vowels(segments: list[Segment]) -> list[Segment]:
    return [segment for segment in segments if segment.content != SPEECH]


def _get_duration(segment: Segment) -> float:
    return segment.end_s - segment.start_s


def _compute_timbre_change(analysis: SignalAnalysis, segments: list[Segment]) -> float:
    """Return the timbre change within `segments`, in dB."""
    first_pass = analysis.first_pass
    intervals_s = [(segment.start_s, segment.end_s) for segment in segments]
    mask = mark_frames_within(first_pass.frames, intervals_s)
    intensity = first_pass.intensity[mask]
    peak = intensity.max(initial=1e-30)
    return compute_timbre_change_db(first_pass.timbre_db[mask], intensity / peak)
