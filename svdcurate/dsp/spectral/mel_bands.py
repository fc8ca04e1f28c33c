"""Per-frame power in mel bands: the spectral envelope that is used to classify speech sounds."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import fft

from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.pitch.tracking import FrameGrid
from svdcurate.dsp.signal import Float32Array, Float64Array

_MIN_FREQUENCY_HZ = 150  # above the strongest components of mains hum
_MAX_FREQUENCY_HZ = 3600  # within the passband of a recording at 8 kHz
_N_BANDS = 14
_MEL_CORNER_HZ = 700
_BAND_EDGES_HZ = (
    np.geomspace(
        _MIN_FREQUENCY_HZ + _MEL_CORNER_HZ, _MAX_FREQUENCY_HZ + _MEL_CORNER_HZ, _N_BANDS + 2
    )
    - _MEL_CORNER_HZ
)
BAND_CENTRES_HZ = _BAND_EDGES_HZ[1:-1]
_WINDOW_LENGTH = 512  # samples
_WINDOW = np.hanning(_WINDOW_LENGTH).astype(np.float32)
_EPSILON = 1e-20


def build_mel_filters(frequencies_hz: Float64Array) -> Float32Array:
    """Return triangular filters with a peak gain of 1 at BAND_CENTRES_HZ.

    Parameters
    ----------
    frequencies_hz : float64, shape (n_bins,)
        Frequency of each bin in Hz.

    Returns
    -------
    filters : float32, shape (n_bins, n_bands)
    """
    filters = [
        np.interp(frequencies_hz, _BAND_EDGES_HZ[band : band + 3], (0, 1, 0))
        for band in range(_N_BANDS)
    ]
    return np.stack(filters, axis=1).astype(np.float32)


_FILTERS = build_mel_filters(fft.rfftfreq(_WINDOW_LENGTH, 1 / NARROWBAND_SAMPLE_RATE))


def compute_mel_band_powers(band: Narrowband, frames: FrameGrid) -> Float64Array:
    """Return the power in each mel band of each frame.

    Parameters
    ----------
    band : Narrowband
        At NARROWBAND_SAMPLE_RATE.
    frames : FrameGrid
        The frames of the first pass. Its window is longer, so all frames are within `band`.

    Returns
    -------
    powers : float64, shape (n_frames, n_bands)
    """
    hop_length = round(frames.step_s * NARROWBAND_SAMPLE_RATE)
    first_centre = (frames.first_time_s - band.first_time_s) * NARROWBAND_SAMPLE_RATE
    offset = round(first_centre - _WINDOW_LENGTH / 2)
    frames_per_block = NARROWBAND_BLOCK_LENGTH // hop_length
    block_powers = []
    for first_frame in range(0, frames.count, frames_per_block):
        last_frame = min(first_frame + frames_per_block, frames.count) - 1
        block = band[first_frame * hop_length : offset + last_frame * hop_length + _WINDOW_LENGTH]
        windows = sliding_window_view(block[offset:], _WINDOW_LENGTH)[::hop_length]
        spectra = fft.rfft(windows * _WINDOW)
        block_powers.append((spectra.real**2 + spectra.imag**2) @ _FILTERS)
    return np.concatenate(block_powers, dtype=np.float64)


def power_to_db(powers: Float64Array) -> Float64Array:
    """Convert `powers`, of any shape, to dB. Zero gives -200 dB."""
    return 10 * np.log10(powers + _EPSILON)
