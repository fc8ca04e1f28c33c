"""Segmentation of a recording into sustained vowels and speech.

A vowel is a sound with a stationary spectral envelope. This is also true of a hoarse voice, whose
pitch is not stationary. Speech is a voiced sound whose envelope changes continually.
"""

from typing import NamedTuple

import numpy as np
from scipy.ndimage import uniform_filter1d

from svdcurate.dsp.pitch.first_pass import FirstPass, is_mains_frequency
from svdcurate.dsp.pitch.tracking import find_runs
from svdcurate.dsp.segmentation.silence import compute_sustained_peak
from svdcurate.dsp.segmentation.vowels import VOWELS, compute_vowel_probabilities
from svdcurate.dsp.signal import Float64Array
from svdcurate.dsp.spectral.mel_bands import power_to_db

SPEECH = "speech"
_SMOOTHING_FRAMES = 5
_BAND_POWER_FLOOR = 1e-4  # relative to the frame's total power

# Sound detection. Levels are relative to the sustained peak.
_MIN_SOUND_LEVEL_DB = -35.0
_DIGITAL_SILENCE_DB = -90
_BACKGROUND_PERCENTILE = 5
_MAX_BACKGROUND_DB = -14  # a higher estimate means that the recording has no pause
_BACKGROUND_MARGIN_DB = 7

# Vowel detection.
_STATIONARITY_WINDOW_S = 0.45  # longer than the vowels in connected speech
_MAX_ENVELOPE_SD_DB = 3.0  # the SD over time, averaged over the bands
_MIN_SUSTAINED_S = 1.0
_MIN_VOWEL_FRACTION = 0.6  # a shorter vowel that fills less of its sound is a lengthened word
_MIN_RECORDING_FRACTION = 0.4  # replaces _MIN_SUSTAINED_S in a short recording
_MIN_VOWEL_S = 0.2
_MAX_VOICE_BREAK_S = 0.2
_CORE_RANGE_DB = 20  # the core of a sound is the frames within this range of its maximum
_ONSET_DROP_DB = 6  # the onset and decay are at least this far below the vowel's median level

# Speech detection.
_MAX_WORD_S = 0.7
_MAX_WORD_GAP_S = 0.35
_MAX_SPEECH_PAUSE_S = 0.5
_MIN_SPEECH_S = 0.4

# Rejection of sounds that are not a voice.
_MIN_VOICED_FRACTION = 0.2
_MIN_WHISPER_LEVEL_DB = -12
_MAX_BREATH_S = 1.5
_MIN_FORMANT_RIPPLE_DB = 2.5  # the SD of the band levels about a quadratic fit
_MIN_TONE_CONTRAST_DB = 45  # a tone fills two adjacent bands; the third strongest is this far below
_MIN_HUM_FRACTION = 0.95  # fraction of frames with an F0 at the mains frequency or twice that


class Segment(NamedTuple):
    """A labelled time interval."""

    content: str  # one of VOWELS, or SPEECH
    start_s: float
    end_s: float


class _FrameSegment(NamedTuple):
    """A labelled range of frame indices, with an exclusive `stop`."""

    content: str
    start: int
    stop: int

    @property
    def frame_count(self) -> int:
        return self.stop - self.start


def find_segments(
    first_pass: FirstPass, band_powers: Float64Array, duration_s: float
) -> list[Segment]:
    """Find the sustained vowels and the speech.

    Parameters
    ----------
    first_pass : FirstPass
    band_powers : float64, shape (n_frames, n_bands)
        The mel band powers of the frames of `first_pass`.
    duration_s : float
        The duration of the signal.

    Returns
    -------
    list of Segment
        In time order.
    """
    frames = first_pass.frames
    segmenter = _Segmenter(first_pass, band_powers)
    segments = []
    for start, stop in segmenter.find_sounds():
        segments += segmenter.split_sound(start, stop)
    segments = segmenter.relabel_words(segments)
    segments = _merge_segments(segments, segmenter.count_frames(_MAX_SPEECH_PAUSE_S), (SPEECH,))

    def get_boundary_s(frame: int) -> float:
        if frame == 0:
            return 0.0
        if frame == frames.count:
            return duration_s
        return frames.first_time_s + (frame - 0.5) * frames.step_s

    return [
        Segment(content, get_boundary_s(start), get_boundary_s(stop))
        for content, start, stop in segments
        if content != SPEECH or segmenter.is_speech(start, stop)
    ]


class _Segmenter:
    """The frame features of one recording, and the rules that classify ranges of its frames.

    In all methods, `start` and `stop` are frame indices and `stop` is exclusive.

    Attributes
    ----------
    f0_hz, is_voiced, level_db : shape (n_frames,)
        The level is smoothed, and relative to the sustained peak.
    band_powers, band_levels_db : shape (n_frames, n_bands)
        The levels are smoothed, and the powers are not.
    """

    def __init__(self, first_pass: FirstPass, band_powers: Float64Array) -> None:
        self.step_s = first_pass.frames.step_s
        self.frame_count = len(band_powers)
        self.f0_hz = first_pass.f0_hz
        self.is_voiced = (first_pass.f0_hz > 0) & ~is_mains_frequency(first_pass.f0_hz)
        self.band_powers = band_powers
        smoothed_powers = np.maximum(uniform_filter1d(band_powers, _SMOOTHING_FRAMES, axis=0), 0)
        total_power = smoothed_powers.sum(axis=1)
        self.level_db = power_to_db(total_power / compute_sustained_peak(total_power, self.step_s))
        self.band_levels_db = power_to_db(
            smoothed_powers + _BAND_POWER_FLOOR * total_power[:, None]
        )

    def count_frames(self, duration_s: float) -> int:
        """Return the number of frames in `duration_s`."""
        return round(duration_s / self.step_s)

    def find_sounds(self) -> list[list[int]]:
        """Return the start and stop of each sound between pauses."""
        # Digital silence from an audio editor would bias the estimate of the room noise.
        recorded_db = self.level_db[self.level_db > _DIGITAL_SILENCE_DB]
        threshold_db = _MIN_SOUND_LEVEL_DB
        if len(recorded_db):
            background_db = float(np.percentile(recorded_db, _BACKGROUND_PERCENTILE))
            if background_db < _MAX_BACKGROUND_DB:
                threshold_db = max(threshold_db, background_db + _BACKGROUND_MARGIN_DB)
        return list(find_runs(self.level_db > threshold_db).tolist())

    def split_sound(self, start: int, stop: int) -> list[_FrameSegment]:
        """Split one sound into vowels and candidate speech segments, in time order."""
        candidates = self._find_vowel_candidates(start, stop)
        if not candidates:
            return [_FrameSegment(SPEECH, start, stop)]
        segments = [
            self._trim_vowel(candidate)
            for candidate in candidates
            if self._is_voice(candidate.start, candidate.stop)
        ]
        gap_starts = [start, *(candidate.stop for candidate in candidates)]
        gap_stops = [*(candidate.start for candidate in candidates), stop]
        for gap_start, gap_stop in zip(gap_starts, gap_stops, strict=True):
            # A shorter gap is the onset or decay of the adjacent vowel.
            if gap_stop - gap_start >= self.count_frames(_MIN_SUSTAINED_S):
                segments.append(_FrameSegment(SPEECH, gap_start, gap_stop))
        return sorted(segments, key=lambda segment: segment.start)

    def relabel_words(self, segments: list[_FrameSegment]) -> list[_FrameSegment]:
        """Return `segments` with each short vowel near speech relabelled as speech."""
        max_gap = self.count_frames(_MAX_WORD_GAP_S)
        max_word_length = self.count_frames(_MAX_WORD_S)
        is_near_speech = np.zeros(self.frame_count, np.bool_)
        for content, start, stop in segments:
            if content == SPEECH and self.is_speech(start, stop):
                is_near_speech[max(start - max_gap, 0) : stop + max_gap] = True
        relabelled_segments = []
        for content, start, stop in segments:
            is_word = stop - start < max_word_length and is_near_speech[start:stop].any()
            relabelled_segments.append(_FrameSegment(SPEECH if is_word else content, start, stop))
        return relabelled_segments

    def is_speech(self, start: int, stop: int) -> bool:
        """Return whether a candidate is voiced speech, or long and loud enough to be a whisper."""
        duration_s = (stop - start) * self.step_s
        if duration_s < _MIN_SPEECH_S:
            return False
        if self._has_voicing(start, stop):
            return True
        is_loud = self.level_db[start:stop].max() > _MIN_WHISPER_LEVEL_DB
        return bool(is_loud and duration_s >= _MIN_SUSTAINED_S)

    def _find_vowel_candidates(self, start: int, stop: int) -> list[_FrameSegment]:
        """Return the stationary ranges of one sound, each labelled with its most probable vowel."""
        candidates: list[_FrameSegment] = []
        for range_start, range_stop in self._find_stationary_ranges(start, stop):
            if candidates:
                range_start = max(range_start, candidates[-1].stop)
            if range_start < range_stop:
                candidates.append(self._label_vowel(range_start, range_stop))
        candidates = _merge_segments(candidates, self.count_frames(_MAX_VOICE_BREAK_S), VOWELS)

        level_db = self.level_db[start:stop]
        core_length = np.count_nonzero(level_db > level_db.max() - _CORE_RANGE_DB)
        vowel_length = sum(candidate.frame_count for candidate in candidates)
        if vowel_length < _MIN_VOWEL_FRACTION * core_length:
            min_length = self.count_frames(_MIN_SUSTAINED_S)
            candidates = [vowel for vowel in candidates if vowel.frame_count >= min_length]
        if not candidates and self._has_constant_spectral_shape(start, stop):
            return [self._label_vowel(start, stop)]
        return candidates

    def _has_constant_spectral_shape(self, start: int, stop: int) -> bool:
        """Return whether the envelope is stationary apart from its overall level.

        A crescendo, a decay or a tremor changes the level of a vowel, but not its formants.
        """
        min_length = min(
            self.count_frames(_MIN_SUSTAINED_S), _MIN_RECORDING_FRACTION * self.frame_count
        )
        if stop - start < min_length:
            return False
        level_db = self.level_db[start:stop]
        core_db = self.band_levels_db[start:stop][level_db > level_db.max() - _CORE_RANGE_DB]
        if len(core_db) < self.count_frames(_MIN_VOWEL_S):
            return False
        shapes_db = core_db - core_db.mean(axis=1, keepdims=True)
        return bool(shapes_db.std(axis=0).mean() < _MAX_ENVELOPE_SD_DB)

    def _find_stationary_ranges(self, start: int, stop: int) -> list[tuple[int, int]]:
        """Return the start and stop of each range with a stationary envelope. They may overlap."""
        # A cut vowel may be shorter than the window.
        width = min(self.count_frames(_STATIONARITY_WINDOW_S), self.frame_count)
        if stop - start < width:
            return []
        levels_db = self.band_levels_db[start:stop]
        means_db = _compute_moving_means(levels_db, width)
        variances = _compute_moving_means(levels_db**2, width) - means_db**2
        envelope_sd_db = np.sqrt(np.maximum(variances, 0)).mean(axis=1)
        window_runs = find_runs(envelope_sd_db < _MAX_ENVELOPE_SD_DB).tolist()
        return [
            (start + run_start, start + run_stop + width - 1) for run_start, run_stop in window_runs
        ]

    def _label_vowel(self, start: int, stop: int) -> _FrameSegment:
        """Return the range as a segment with its most probable vowel."""
        probabilities = compute_vowel_probabilities(self.band_powers[start:stop].mean(axis=0))
        return _FrameSegment(VOWELS[int(probabilities.argmax())], start, stop)

    def _trim_vowel(self, vowel: _FrameSegment) -> _FrameSegment:
        """Return `vowel` without its onset and decay."""
        level_db = self.level_db[vowel.start : vowel.stop]
        loud_frames = vowel.start + np.flatnonzero(level_db >= np.median(level_db) - _ONSET_DROP_DB)
        start = int(loud_frames[0])
        stop = int(loud_frames[-1]) + 1
        # Smoothing extends a sound into the adjacent frames.
        margin = min(_SMOOTHING_FRAMES, (stop - 1 - start) // 4)
        if start > 0:
            start += margin
        if stop < self.frame_count:
            stop -= margin
        return _FrameSegment(vowel.content, start, stop)

    def _has_voicing(self, start: int, stop: int) -> bool:
        """Return whether at least _MIN_VOICED_FRACTION of the frames are voiced."""
        return bool(self.is_voiced[start:stop].mean() >= _MIN_VOICED_FRACTION)

    def _is_voice(self, start: int, stop: int) -> bool:
        """Return whether the range is voiced or whispered, rather than hum, a tone or a breath."""
        spectrum_db = power_to_db(self.band_powers[start:stop].mean(axis=0))
        if spectrum_db.argmax() == 0:
            f0_hz = self.f0_hz[start:stop]
            is_mains = is_mains_frequency(f0_hz) | is_mains_frequency(f0_hz / 2)
            if is_mains.mean() > _MIN_HUM_FRACTION:
                return False
        if spectrum_db.max() - np.sort(spectrum_db)[-3] > _MIN_TONE_CONTRAST_DB:
            return False
        if self._has_voicing(start, stop):
            return True
        is_quiet = self.level_db[start:stop].max() < _MIN_WHISPER_LEVEL_DB
        if is_quiet and stop - start < self.count_frames(_MAX_BREATH_S):
            return False
        band_indices = np.arange(len(spectrum_db))
        trend_db = np.polyval(np.polyfit(band_indices, spectrum_db, 2), band_indices)
        return bool(np.std(spectrum_db - trend_db) > _MIN_FORMANT_RIPPLE_DB)


def _compute_moving_means(values: Float64Array, width: int) -> Float64Array:
    """Return the mean of every `width` consecutive rows, shape (n_rows - width + 1, n_columns)."""
    cumulative_sums = np.cumsum(np.pad(values, ((1, 0), (0, 0))), axis=0)
    return (cumulative_sums[width:] - cumulative_sums[:-width]) / width


def _merge_segments(
    segments: list[_FrameSegment], max_gap: int, contents: tuple[str, ...]
) -> list[_FrameSegment]:
    """Merge consecutive `segments` with equal content that are fewer than `max_gap` frames apart.

    Only segments whose content is in `contents` are merged.
    """
    merged_segments = segments[:1]
    for segment in segments[1:]:
        previous = merged_segments[-1]
        is_mergeable = segment.content == previous.content and segment.content in contents
        if is_mergeable and segment.start - previous.stop < max_gap:
            merged_segments[-1] = previous._replace(stop=segment.stop)
        else:
            merged_segments.append(segment)
    return merged_segments
