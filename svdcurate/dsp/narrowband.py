"""Resampling to 10 kHz, the sample rate at which the pitch range and CPPS are computed.

The anti-aliasing filter is a brick-wall filter in the frequency domain. The gradual roll-off of
an ordinary resampler would attenuate the spectrum below 5 kHz, which would bias the cepstrum.
"""

import cmath
import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy import fft

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.pitch.peaks import compute_windowed_sinc
from svdcurate.dsp.signal import Float32Array, Signal

NARROWBAND_SAMPLE_RATE = 10_000
NARROWBAND_BLOCK_LENGTH = 100_000  # number of samples that callers should read at a time
_GUARD_S = 0.02  # extra signal on both sides of a block, in which the filter's ringing decays
# FFT durations are multiples of 1/25 s. With few distinct sizes, scipy.fft reuses cached plans.
_FFT_DURATION_STEPS_PER_S = 25
_MAX_POLYPHASE_COMPONENTS = 4
_SINC_DEPTH = 50  # samples on each side, for upsampling

type Complex64Array = NDArray[np.complex64]


class Narrowband:
    """A signal that is resampled on demand, with its mean removed and its gain applied.

    The new samples are centred within the signal's duration, as in Praat's resampling. A signal of
    at most NARROWBAND_BLOCK_LENGTH new samples is resampled once and cached.

    Parameters
    ----------
    signal : Signal
    sample_rate : int
        Target sample rate in Hz.

    Attributes
    ----------
    length : int
        Number of samples at `sample_rate`.
    first_time_s : float
        Time of the first sample in seconds.
    """

    def __init__(self, signal: Signal, sample_rate: int = NARROWBAND_SAMPLE_RATE) -> None:
        self.signal = signal
        self.sample_rate = sample_rate
        self.length = round(signal.duration_s * sample_rate)
        self.first_time_s = (signal.duration_s - (self.length - 1) / sample_rate) / 2
        self._cached_samples: Float32Array | None = None

    def __getitem__(self, span: slice, /) -> Float32Array:
        start, stop, _ = span.indices(self.length)
        if self.length > NARROWBAND_BLOCK_LENGTH:
            return self._resample_range(start, stop)
        if self._cached_samples is None:
            self._cached_samples = self._resample_range(0, self.length)
        return self._cached_samples[start:stop]

    def _resample_range(self, start: int, stop: int) -> Float32Array:
        """Return the new samples from `start` to `stop`, as float32 of shape (stop - start,)."""
        start_time_s = self.first_time_s + start / self.sample_rate
        start_position = start_time_s * self.signal.sample_rate - 0.5
        if self.signal.sample_rate < self.sample_rate:
            return _upsample_signal(self.signal, start_position, stop - start, self.sample_rate)
        return _downsample_signal(self.signal, start_position, stop - start, self.sample_rate)


def _downsample_signal(
    signal: Signal, start_position: float, n_samples: int, target_rate: int
) -> Float32Array:
    """Downsample an excerpt of `signal` by truncating its spectrum.

    Parameters
    ----------
    signal : Signal
    start_position : float
        Fractional index in `signal` of the first output sample.
    n_samples : int
        Number of output samples.
    target_rate : int
        Output sample rate in Hz, at most that of `signal`.

    Returns
    -------
    samples : float32, shape (n_samples,)
    """
    source_rate = int(signal.sample_rate)
    excerpt_start = math.floor(start_position - _GUARD_S * source_rate)

    # The forward and inverse FFTs must have the same duration. A tick is the shortest duration
    # that is an integer number of samples at both rates.
    ticks_per_s = math.gcd(source_rate, target_rate)
    ticks_per_step = ticks_per_s // math.gcd(ticks_per_s, _FFT_DURATION_STEPS_PER_S)
    min_duration_s = n_samples / target_rate + 2 * _GUARD_S
    min_steps = math.ceil(min_duration_s * ticks_per_s / ticks_per_step)
    n_ticks = ticks_per_step * fft.next_fast_len(min_steps, real=True)
    input_size = n_ticks * source_rate // ticks_per_s
    output_size = n_ticks * target_rate // ticks_per_s

    # scipy.fft uses SIMD only across several transforms, so transform the polyphase components.
    excerpt = signal.read_excerpt(excerpt_start, excerpt_start + input_size, remove_mean=True)
    components = excerpt.reshape(-1, math.gcd(input_size, _MAX_POLYPHASE_COMPONENTS))
    spectrum = _combine_polyphase_spectra(
        fft.rfft(components, axis=0),
        input_size,
        output_size // 2 + 1,
        start_position - excerpt_start,
    )
    samples = fft.irfft(spectrum, output_size, overwrite_x=True)[:n_samples]
    return samples * np.float32(output_size / input_size)


@vector_kernel
def _combine_polyphase_spectra(
    spectra: Complex64Array, fft_size: int, n_bins: int, advance: float
) -> Complex64Array:
    """Compute the first bins of a signal's spectrum from the spectra of its polyphase components.

    Parameters
    ----------
    spectra : complex64, shape (fft_size // n_phases // 2 + 1, n_phases)
        Column p is the real FFT of `samples[p::n_phases]`.
    fft_size : int
        Length of the signal in samples.
    n_bins : int
        Number of bins to compute.
    advance : float
        Number of samples by which to shift the signal earlier.

    Returns
    -------
    spectrum : complex64, shape (n_bins,)
    """
    spectrum = np.empty(n_bins, np.complex64)
    n_phases = spectra.shape[1]
    component_size = fft_size // n_phases
    component_bin = 0
    twiddle_step = cmath.exp(-2j * math.pi / fft_size)
    shift_step = cmath.exp(2j * math.pi * advance / fft_size)
    twiddle = 1 + 0j
    shift = 1 + 0j
    for k in range(n_bins):
        total = 0j
        is_above_nyquist = component_bin >= len(spectra)
        for phase in range(n_phases - 1, -1, -1):  # Horner's method
            if is_above_nyquist:
                value = spectra[component_size - component_bin, phase].conjugate()
            else:
                value = spectra[component_bin, phase]
            total = total * twiddle + value
        spectrum[k] = total * shift
        twiddle = twiddle * twiddle_step
        shift = shift * shift_step
        component_bin = component_bin + 1 if component_bin + 1 < component_size else 0
    return spectrum


def _upsample_signal(
    signal: Signal, start_position: float, n_samples: int, target_rate: int
) -> Float32Array:
    """Upsample an excerpt of `signal` with a polyphase windowed-sinc filter.

    Parameters
    ----------
    signal : Signal
    start_position : float
        Fractional index in `signal` of the first output sample.
    n_samples : int
        Number of output samples.
    target_rate : int
        Output sample rate in Hz, above that of `signal`.

    Returns
    -------
    samples : float32, shape (n_samples,)
    """
    positions = start_position + np.arange(n_samples) * (signal.sample_rate / target_rate)
    indices = np.floor(positions).astype(np.int64)
    # The fractional parts of the positions repeat with this period.
    phase_period = target_rate // math.gcd(int(signal.sample_rate), target_rate)
    fractions = (positions % 1)[:phase_period]
    tap_offsets = np.arange(1 - _SINC_DEPTH, _SINC_DEPTH + 1)
    distances = fractions[:, None] - tap_offsets
    filters = compute_windowed_sinc(distances, _SINC_DEPTH).astype(np.float32)

    excerpt = signal.read_excerpt(
        indices[0] + tap_offsets[0], indices[-1] + tap_offsets[-1] + 2, remove_mean=True
    )
    windows = sliding_window_view(excerpt, len(tap_offsets))
    samples = np.empty(n_samples, np.float32)
    hop_length = round(len(filters) * signal.sample_rate / target_rate)
    for phase, coefficients in enumerate(filters):
        phase_samples = samples[phase :: len(filters)]
        phase_windows = windows[indices[phase] - indices[0] :: hop_length][: len(phase_samples)]
        phase_samples[:] = np.einsum("ij,j", phase_windows, coefficients)
    return samples
