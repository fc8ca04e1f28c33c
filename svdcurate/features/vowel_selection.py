"""Segmentation of an analysed signal, and selection of the steadiest interval of a vowel."""

from svdcurate.dsp.segmentation.content import find_possible_contents
from svdcurate.dsp.segmentation.segments import SPEECH, Segment, find_segments
from svdcurate.dsp.segmentation.steady_interval import (
    SteadyInterval,
    find_steadiest_interval,
    mark_frames_within,
)
from svdcurate.dsp.segmentation.vowels import VOWELS, compute_vowel_probabilities
from svdcurate.dsp.signal import Float64Array
from svdcurate.dsp.spectral.mel_bands import compute_mel_band_powers
from svdcurate.errors import UnusableAudioError
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.reasons import AudioReason

# A segment labelled as another vowel is accepted if the requested one has this probability.
_MIN_VOWEL_PROBABILITY = 0.3


def segment_signal(analysis: SignalAnalysis) -> list[Segment]:
    """Return the vowel and speech segments of the signal, in time order."""
    band_powers = analysis.get_or_compute(_compute_band_powers)
    return find_segments(analysis.first_pass, band_powers, analysis.signal.duration_s)


def _compute_band_powers(analysis: SignalAnalysis) -> Float64Array:
    return compute_mel_band_powers(analysis.narrowband, analysis.first_pass.frames)


def find_possible_vowels(
    analysis: SignalAnalysis, vowel_segments: list[Segment], vowel: str
) -> list[Segment]:
    """Return the `vowel_segments` whose probability of `vowel` reaches _MIN_VOWEL_PROBABILITY."""
    band_powers = analysis.get_or_compute(_compute_band_powers)
    candidates = []
    for segment in vowel_segments:
        mask = mark_frames_within(analysis.first_pass.frames, [(segment.start_s, segment.end_s)])
        probabilities = compute_vowel_probabilities(band_powers[mask].mean(axis=0))
        if probabilities[VOWELS.index(vowel)] >= _MIN_VOWEL_PROBABILITY:
            candidates.append(segment)
    return candidates


def find_steady_vowel(analysis: SignalAnalysis, vowel: str) -> tuple[SteadyInterval, bool]:
    """Return the steadiest interval of `vowel`, and whether it may be a different vowel.

    Raise UnusableAudioError if the signal does not contain `vowel`.
    """
    first_pass = analysis.first_pass
    duration_s = analysis.signal.duration_s
    segments = segment_signal(analysis)
    contents = {segment.content for segment in segments}
    overall_steadiest = find_steadiest_interval(first_pass, duration_s)

    vowel_segments = [segment for segment in segments if segment.content != SPEECH]
    candidates = [segment for segment in vowel_segments if segment.content == vowel]
    is_uncertain = not candidates
    if is_uncertain:
        candidates = find_possible_vowels(analysis, vowel_segments, vowel)
    if candidates:
        intervals_s = [(segment.start_s, segment.end_s) for segment in candidates]
        centre_s = (overall_steadiest.start_s + overall_steadiest.stop_s) / 2
        is_in_candidate = any(start_s <= centre_s <= end_s for start_s, end_s in intervals_s)
        # A file with a single vowel gives the same interval whether or not `vowel` is specified.
        if len(contents) == 1 and is_in_candidate:
            return overall_steadiest, is_uncertain
        return find_steadiest_interval(first_pass, duration_s, intervals_s), is_uncertain

    # A cut vowel can be too short, too band-limited or too irregular for the segmenter.
    if len(contents) <= 1 and analysis.estimated_pitch_range is not None:
        possible_contents = find_possible_contents(first_pass)
        is_speech = SPEECH in contents and SPEECH in possible_contents
        if vowel in possible_contents and not is_speech:
            return overall_steadiest, True
    raise make_missing_vowel_error(vowel, contents)


def make_missing_vowel_error(vowel: str, contents: set[str]) -> UnusableAudioError:
    """Return the error for a recording that contains only `contents`, and not `vowel`."""
    detail = f"it holds no sustained /{vowel}/"
    if contents:
        names = sorted(content if content == SPEECH else f"/{content}/" for content in contents)
        detail += f", only {' and '.join(names)}"
    return UnusableAudioError(
        AudioReason.NO_SUCH_VOWEL, f"{detail}; listen to it, or ask for another vowel"
    )
