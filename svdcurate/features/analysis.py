"""A signal with the intermediate results that feature groups share, each computed at most once."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from svdcurate.dsp.narrowband import Narrowband
from svdcurate.dsp.pitch.first_pass import FirstPass, run_first_pass
from svdcurate.dsp.pitch.pitch_range import PitchRange, find_pitch_range
from svdcurate.dsp.signal import Signal
from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.decode import DecodedAudio
from svdcurate.reasons import AudioReason

# Freeing a block of this size raises glibc's mmap threshold, so that smaller blocks are reused (see
# mallopt(3)). Otherwise the kernel maps and zeroes new pages for the arrays of every recording.
np.empty(16 << 20, np.uint8)


SEXES = ("female", "male")
_MIN_PAIRED_COVERAGE = 0.5  # the fraction of the measured interval that the paired signal must span


@dataclass(frozen=True)
class RecordingContext:
    """The metadata of a recording that affects its measurement."""

    sex: str | None = None
    is_named_egg: bool = False  # the file name marks the recording as an EGG
    # Decodes the simultaneous signal: the EGG of a voice, or the voice of an EGG.
    open_paired_recording: Callable[[], DecodedAudio] | None = None
    interval_s: tuple[float, float] | None = None  # None if the entire recording is measured

    def replace_interval(self, start_s: float, stop_s: float) -> RecordingContext:
        """Return a copy whose measured interval is `start_s` to `stop_s`."""
        return replace(self, interval_s=(start_s, stop_s))


class SignalAnalysis:
    """The input of a feature group: a signal, its context and cached intermediate results.

    `fixed_pitch_range` is the user's pitch floor and ceiling in Hz, or None to estimate them.
    Raise UnusableAudioError if `signal` is constant.
    """

    def __init__(
        self,
        signal: Signal,
        fixed_pitch_range: tuple[float, float] | None,
        context: RecordingContext | None = None,
    ) -> None:
        if signal.minimum == signal.maximum:
            raise UnusableAudioError(
                AudioReason.SILENT, "all samples are equal; check the microphone"
            )
        self.signal = signal
        self.fixed_pitch_range = fixed_pitch_range
        self.context = context or RecordingContext()
        self._cached_results: dict[object, Any] = {}

    @property
    def sex(self) -> str | None:
        """The speaker's sex, if it is known."""
        return self.context.sex

    @cached_property
    def paired_analysis(self) -> SignalAnalysis | None:
        """The analysis of the same interval of the paired signal, which is decoded on first access.

        None if there is no paired signal (`context.open_paired_recording` is None), or if it is
        unusable.
        """
        if self.context.open_paired_recording is None:
            return None
        try:
            paired_recording = self.context.open_paired_recording()
            start = 0
            stop = len(paired_recording.samples)
            if self.context.interval_s:
                start_s, stop_s = self.context.interval_s
                start = round(start_s * paired_recording.sample_rate)
                requested_stop = round(stop_s * paired_recording.sample_rate)
                stop = min(stop, requested_stop)
                if stop - start < _MIN_PAIRED_COVERAGE * (requested_stop - start):
                    return None
            signal = Signal.from_samples(
                paired_recording.samples, paired_recording.sample_rate, start, stop
            )
            return SignalAnalysis(signal, self.fixed_pitch_range, RecordingContext(self.sex))
        except UnusableAudioError:
            return None

    @cached_property
    def narrowband(self) -> Narrowband:
        """The signal resampled to 10 kHz."""
        return Narrowband(self.signal)

    @cached_property
    def first_pass(self) -> FirstPass:
        """The first-pass F0 track, intensity and power spectrum."""
        return run_first_pass(self.narrowband)

    @cached_property
    def estimated_pitch_range(self) -> PitchRange | None:
        """The pitch range estimated from the first pass, or None if the signal is aperiodic."""
        return find_pitch_range(self.first_pass, self.signal.sample_rate)

    def get_or_compute[T](self, compute: Callable[[SignalAnalysis], T]) -> T:
        """Return `compute(self)`, and cache it for other feature groups.

        Unlike a property of this class, `compute` is only in the fingerprints of the groups that
        import it, so a change to it does not invalidate the cached results of the others.
        """
        if compute not in self._cached_results:
            self._cached_results[compute] = compute(self)
        return self._cached_results[compute]
