"""Simulation of a different recording channel: reverberation, noise and a microphone response."""

from dataclasses import dataclass

import numpy as np
from scipy.fft import irfft, next_fast_len, rfft, rfftfreq

from svdcurate.dsp.signal import Float32Array, Float64Array

_OCTAVES_HZ = (125, 250, 500, 1000, 2000, 4000, 8000)
_FIRST_REFLECTION_S = 0.005


@dataclass(frozen=True)
class SimulatedChannel:
    """A room and a microphone.

    The defaults model a vocal microphone about 20 cm from the mouth, in a quiet office.

    Attributes
    ----------
    low_cut_hz, high_cut_hz : float
        The cutoff frequencies of the microphone's high-pass and low-pass filters.
    response_db : tuple of float
        The microphone's gain at each octave from 125 Hz to 8 kHz.
    reverberation_s : float
        The time in which the reverberation decays by 60 dB.
    direct_to_reverberant_db : float
        The energy ratio of the direct sound to the reverberation.
    snr_db : float
        The power ratio of the input to the added pink noise.
    seed : int
        The random seed of the impulse response and the noise.
    """

    low_cut_hz: float = 100
    high_cut_hz: float = 16_000
    response_db: tuple[float, ...] = (2, 1, 0, 0, 1, 4, 2)
    reverberation_s: float = 0.4
    direct_to_reverberant_db: float = 15
    snr_db: float = 40
    seed: int = 0

    def apply(self, samples: Float32Array, sample_rate: float) -> Float32Array:
        """Pass `samples` through the channel.

        Parameters
        ----------
        samples : float32, shape (n_samples,)
        sample_rate : float
            In Hz.

        Returns
        -------
        float32, shape (n_samples,)
            The output, scaled to the RMS of `samples` about their mean.
        """
        rng = np.random.default_rng(self.seed)
        centred_samples = samples - samples.mean(dtype="float64")
        reflections = self._generate_reflections(sample_rate, rng)

        fft_size = next_fast_len(len(centred_samples) + len(reflections), real=True)
        frequencies_hz = np.maximum(rfftfreq(fft_size, 1 / sample_rate), 1.0)
        reverberant_spectrum = rfft(centred_samples, fft_size) * (1 + rfft(reflections, fft_size))
        pink_divisor = np.sqrt(np.maximum(frequencies_hz, _OCTAVES_HZ[0]))
        noise = rfft(rng.normal(size=fft_size)) / pink_divisor
        noise *= 10 ** (-self.snr_db / 20) * centred_samples.std() / irfft(noise, fft_size).std()

        response = self._compute_microphone_response(frequencies_hz)
        output = irfft((reverberant_spectrum + noise) * response, fft_size)[: len(centred_samples)]
        gain = centred_samples.std() / (output.std() or 1)
        return (output * gain).astype(np.float32)

    def _generate_reflections(self, sample_rate: float, rng: np.random.Generator) -> Float64Array:
        """Return the room's impulse response without the direct sound, `reverberation_s` long."""
        times_s = np.arange(round(self.reverberation_s * sample_rate)) / sample_rate
        reflections = rng.normal(size=len(times_s)) * 1e-3 ** (times_s / self.reverberation_s)
        reflections[times_s < _FIRST_REFLECTION_S] = 0
        reflections *= 10 ** (-self.direct_to_reverberant_db / 20) / np.linalg.norm(reflections)
        return reflections

    def _compute_microphone_response(self, frequencies_hz: Float64Array) -> np.ndarray:
        """Return the complex gain at each of `frequencies_hz`, shape (n_bins,).

        The high-pass is a second-order Butterworth filter. The low-pass has zero phase and the
        magnitude of an eighth-order one.
        """
        gains_db = np.interp(np.log(frequencies_hz), np.log(_OCTAVES_HZ), self.response_db)
        gains = 10 ** (gains_db / 20)
        normalized_s = 1j * frequencies_hz / self.low_cut_hz  # the Laplace variable
        high_pass_divisor = 1 + np.sqrt(2) * normalized_s + normalized_s**2
        low_pass_divisor = np.sqrt(1 + (frequencies_hz / self.high_cut_hz) ** 16)
        return gains * normalized_s**2 / high_pass_divisor / low_pass_divisor
