"""Detection of constant tones at multiples of 50 or 60 Hz, in a signal that need not have pauses.

The mains frequency is constant, so its spectral peaks are as narrow as the analysis window allows.
The F0 of a voice drifts, which widens the peaks of its harmonics.
"""

import math
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import fft

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.signal import Float32Array, Float64Array, Signal

MAX_FUNDAMENTAL_HZ = 70.0  # separates 50 and 60 Hz from their harmonics
_NOMINAL_HZ = np.unique(np.outer([50.0, 60.0], np.arange(1, 8)))
_FREQUENCY_TOLERANCE = 0.011
_MAX_LOWEST_TONE_HZ = 190.0  # hum includes one of its first three harmonics
_MAX_POWER_FRACTION = 0.6
_MIN_DURATION_S = 0.2
_MAX_DURATION_S = 3.0
_DECIMATED_RATE_HZ = 1400
_FILTER_BLOCKS = 3  # length of the anti-aliasing filter, in decimated samples
_MIN_PROMINENCE = 100.0  # power ratio of a peak to the bins 2 to 5 resolutions away: 20 dB

# Amplitudes are relative to the signal's peak.
_MIN_TONE_AMPLITUDE = 0.005
_MIN_TOTAL_AMPLITUDE = 0.0125  # -38 dB


class MainsTones(NamedTuple):
    """Candidate hum tones, and the time interval in which they were measured.

    Attributes
    ----------
    frequencies_hz : float64, shape (n_tones,)
        In ascending order.
    amplitudes : float64, shape (n_tones,)
        Relative to the peak of the signal.
    prominences : float64, shape (n_tones,)
        The power ratio of each peak to the nearby bins.
    start_s, stop_s : float
    """

    frequencies_hz: Float64Array
    amplitudes: Float64Array
    prominences: Float64Array
    start_s: float
    stop_s: float

    def select_tones(self, mask: NDArray[np.bool_]) -> MainsTones | None:
        """Return the tones in `mask`, or None if their total amplitude is negligible."""
        amplitudes = self.amplitudes[mask]
        if amplitudes @ amplitudes < _MIN_TOTAL_AMPLITUDE**2:
            return None
        return MainsTones(
            self.frequencies_hz[mask], amplitudes, self.prominences[mask], self.start_s, self.stop_s
        )


def find_mains_tones(signal: Signal) -> MainsTones | None:
    """Find the constant tones at mains harmonics in the central 3 s of a signal.

    Parameters
    ----------
    signal : Signal

    Returns
    -------
    MainsTones or None
        None if there are no such tones. The result can include harmonics of a very steady voice:
        see `hum.reject_voice_harmonics`.
    """
    if signal.duration_s < _MIN_DURATION_S:
        return None
    sample_count = min(signal.length, round(_MAX_DURATION_S * signal.sample_rate))
    start = (signal.length - sample_count) // 2
    samples = signal.samples[signal.offset + start : signal.offset + start + sample_count]
    factor = max(int(signal.sample_rate // _DECIMATED_RATE_HZ), 1)
    taps = _design_filter(factor)
    windowed_samples = _decimate_and_window_samples(
        samples, taps, signal.mean, 1 / signal.peak_about_mean
    )
    fft_size = 1 << (2 * len(windowed_samples)).bit_length()
    frequencies_hz, amplitudes, prominences = _find_narrow_peaks(
        fft.rfft(windowed_samples, fft_size),
        signal.sample_rate / factor / fft_size,
        fft_size / len(windowed_samples),
    )
    if len(frequencies_hz) == 0 or frequencies_hz[0] > _MAX_LOWEST_TONE_HZ:
        return None
    phases = np.outer(frequencies_hz, 2 * np.pi * np.arange(len(taps)) / signal.sample_rate)
    amplitudes /= np.abs(np.exp(1j * phases) @ taps)  # undo the filter's attenuation
    tone_power = amplitudes @ amplitudes / 2 * signal.peak_about_mean**2
    is_dominant = tone_power > _MAX_POWER_FRACTION * samples.var(dtype=np.float64)
    # Tones that dominate the signal are a voice or a test tone, unless 50 or 60 Hz is strongest.
    if is_dominant and frequencies_hz[amplitudes.argmax()] > MAX_FUNDAMENTAL_HZ:
        return None
    start_s = start / signal.sample_rate
    stop_s = (start + sample_count) / signal.sample_rate
    tones = MainsTones(frequencies_hz, amplitudes, prominences, start_s, stop_s)
    return tones.select_tones(np.ones(len(amplitudes), np.bool_))


@cache
def _design_filter(factor: int) -> Float32Array:
    """Return the taps of a low-pass filter with unit gain, for decimation by `factor`."""
    taps = np.hanning(_FILTER_BLOCKS * factor + 2)[1:-1]
    return (taps / taps.sum()).astype(np.float32)


@vector_kernel
def _decimate_and_window_samples(
    samples: Float32Array, taps: Float32Array, mean: float, gain: float
) -> Float32Array:
    """Decimate `samples` and apply a Hann window, scaled so that FFT peaks equal amplitudes.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    taps : float32, shape (_FILTER_BLOCKS * factor,)
        The anti-aliasing filter, whose length determines the decimation factor.
    mean, gain : float
        `mean` is subtracted before `gain` is applied.

    Returns
    -------
    float32, shape (n_samples // factor - _FILTER_BLOCKS + 1,)
    """
    factor = len(taps) // _FILTER_BLOCKS
    output_length = len(samples) // factor - _FILTER_BLOCKS + 1
    windowed_samples = np.empty(output_length, np.float32)
    rotation = complex(math.cos(2 * math.pi / output_length), math.sin(2 * math.pi / output_length))
    phasor = 1 + 0j
    for index in range(output_length):
        block = samples[index * factor :]
        filtered_sample = np.float32(0)
        for tap in range(len(taps)):
            filtered_sample += block[tap] * taps[tap]
        windowed_samples[index] = (
            (filtered_sample - mean) * (1 - phasor.real) * (2 * gain / output_length)
        )
        phasor *= rotation
    return windowed_samples


@vector_kernel
def _find_narrow_peaks(
    spectrum: NDArray[np.complex64], bin_hz: float, bins_per_resolution: float
) -> tuple[Float64Array, Float64Array, Float64Array]:
    """Find the narrow peaks near _NOMINAL_HZ.

    Parameters
    ----------
    spectrum : complex64, shape (n_bins,)
    bin_hz : float
        The spacing of the bins.
    bins_per_resolution : float
        The zero-padding factor of the FFT.

    Returns
    -------
    frequencies_hz, amplitudes, prominences : float64, shape (n_peaks,)
    """
    power = spectrum.real * spectrum.real + spectrum.imag * spectrum.imag + np.float32(1e-20)
    frequencies_hz = np.empty(len(_NOMINAL_HZ))
    amplitudes = np.empty(len(_NOMINAL_HZ))
    prominences = np.empty(len(_NOMINAL_HZ))
    min_offset = round(2 * bins_per_resolution)
    max_offset = round(5 * bins_per_resolution)
    peak_count = 0
    for nominal_hz in _NOMINAL_HZ:
        first_bin = math.floor(nominal_hz * (1 - _FREQUENCY_TOLERANCE) / bin_hz)
        last_bin = math.ceil(nominal_hz * (1 + _FREQUENCY_TOLERANCE) / bin_hz)
        if last_bin + max_offset >= len(power):
            break
        peak_bin = first_bin
        for index in range(first_bin, last_bin + 1):
            if power[index] > power[peak_bin]:
                peak_bin = index
        background = 0.0
        for offset in range(min_offset, max_offset + 1):
            background += power[peak_bin - offset] + power[peak_bin + offset]
        background /= 2 * (max_offset - min_offset + 1)
        if power[peak_bin] < max(_MIN_PROMINENCE * background, _MIN_TONE_AMPLITUDE**2):
            continue
        left_drop = math.log(power[peak_bin] / power[peak_bin - 1])
        right_drop = math.log(power[peak_bin] / power[peak_bin + 1])
        frequency_hz = bin_hz * (
            peak_bin + (left_drop - right_drop) / (2 * (left_drop + right_drop))
        )
        if abs(frequency_hz / nominal_hz - 1) <= _FREQUENCY_TOLERANCE:
            frequencies_hz[peak_count] = frequency_hz
            amplitudes[peak_count] = math.sqrt(power[peak_bin])
            prominences[peak_count] = power[peak_bin] / background
            peak_count += 1
    return frequencies_hz[:peak_count], amplitudes[:peak_count], prominences[:peak_count]
