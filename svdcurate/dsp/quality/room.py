"""Room and equipment noise outside the voice's band: rumble, mains hum and high-frequency tones."""

import math
from functools import cache

import numpy as np
from scipy.fft import next_fast_len, rfft

from svdcurate.dsp.quality.room_bands import MAINS_HZ, RUMBLE_BAND_HZ, TONE_BANDS_HZ
from svdcurate.dsp.signal import Float32Array, Float64Array, Signal

# Constant, because the variance of the noise spectrum would otherwise reveal the duration.
_WINDOW_S = 0.5
_KAISER_BETA = 12  # the sidelobes of the voice's fundamental stay out of the rumble band
_TONE_WIDTH_HZ = 20
_POWER_FLOOR = 1e-30


def compute_room_levels(signal: Signal) -> list[float]:
    """Measure the room noise in the central 0.5 s of a signal.

    Parameters
    ----------
    signal : Signal

    Returns
    -------
    list of float, length 2 + len(TONE_BANDS_HZ)
        The rumble level in dBFS, the prominence of mains hum in dB, and the prominence of the
        strongest tone in each of TONE_BANDS_HZ in dB. A band above Nyquist gives NaN. All values
        are NaN if `signal` is shorter than 0.5 s.
    """
    length = round(_WINDOW_S * signal.sample_rate)
    if signal.length < length:
        return [math.nan] * (2 + len(TONE_BANDS_HZ))
    start = (signal.length - length) // 2
    samples = signal.read_excerpt(start, start + length, remove_mean=True)
    fft_size = next_fast_len(length, real=True)
    magnitudes = np.abs(rfft(samples * _build_window(length), fft_size))
    power = np.square(magnitudes, dtype="float64") * 2 / fft_size / signal.gain**2 + _POWER_FLOOR
    bin_hz = signal.sample_rate / fft_size

    def get_band(low_hz: float, high_hz: float) -> Float64Array:
        return power[round(low_hz / bin_hz) : round(high_hz / bin_hz)]

    def compute_hum_prominence(mains_hz: float) -> float:
        hum_power = get_band(mains_hz - 2, mains_hz + 4).mean()
        reference_power = get_band(mains_hz - 18, mains_hz - 6).mean()
        return float(hum_power / reference_power)

    def compute_tone_prominence(low_hz: float, high_hz: float) -> float:
        if high_hz > signal.sample_rate / 2:
            return math.nan
        band = get_band(low_hz, high_hz + _TONE_WIDTH_HZ)
        tone_powers = np.sort(np.convolve(band, np.ones(round(_TONE_WIDTH_HZ / bin_hz)), "valid"))
        return tone_powers[-1] / tone_powers[len(tone_powers) // 2]

    rumble_power = float(get_band(*RUMBLE_BAND_HZ).sum())
    hum_prominence = max(compute_hum_prominence(mains_hz) for mains_hz in MAINS_HZ)
    tone_prominences = [compute_tone_prominence(*band_hz) for band_hz in TONE_BANDS_HZ]
    return [10 * math.log10(ratio) for ratio in (rumble_power, hum_prominence, *tone_prominences)]


@cache
def _build_window(length: int) -> Float32Array:
    """Return a Kaiser window with unit energy, shape (length,)."""
    window = np.kaiser(length, _KAISER_BETA)
    return (window / np.sqrt(window @ window)).astype(np.float32)
