"""Selection of the microphone channel and the electroglottograph (EGG) channel of a recording."""

from collections.abc import Sequence
from typing import IO, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svdcurate.io.audio.flags import DecodingFlag

type SampleArray = NDArray[np.float32]

_BYTES_PER_SAMPLE = 4
_FRAME_DURATION_S = 0.03
_MAX_FRAMES = 24
_MIN_FREQUENCY_HZ = 60
_FORMANT_BAND_HZ = (500, 4000)

_MAX_VOICE_ENERGY_RATIO = 4  # 6 dB below the loudest microphone
_MAX_ACTIVE_ENERGY_RATIO = 1000  # a channel 30 dB below another is an unused input
_IDENTICAL_SQUARED_CORRELATION = 0.98  # channels that reach it are not searched for an EGG
_SIMILAR_SQUARED_CORRELATION = 0.9  # channels below it are flagged as different

_MIN_COHERENCE = 0.3  # an EGG and its microphone follow the same vocal folds, unlike noise or hum
_MIN_EGG_SKEWNESS = 1.5
_MIN_SKEWNESS_EXCESS = 1.0  # EGG channel minus microphone channel
_MAX_EGG_FORMANT_RATIO_DB = -5
_MIN_FORMANT_DEFICIT_DB = 10  # microphone channel minus EGG channel


class SpooledChannel:
    """One channel of interleaved float32 frames in a file, which can be sliced like an array."""

    def __init__(
        self, file: IO[bytes], n_frames: int, n_channels: int, channel_index: int, scale: float
    ) -> None:
        self._file = file
        self._n_frames = n_frames
        self._n_channels = n_channels
        self._channel_index = channel_index
        self._scale = scale

    def __len__(self) -> int:
        return self._n_frames

    def __getitem__(self, frames: slice, /) -> SampleArray:
        start, stop, _ = frames.indices(self._n_frames)
        bytes_per_frame = _BYTES_PER_SAMPLE * self._n_channels
        self._file.seek(bytes_per_frame * start)
        values = np.frombuffer(self._file.read(bytes_per_frame * (stop - start)), np.float32)
        return values[self._channel_index :: self._n_channels] * np.float32(self._scale)


type ChannelSamples = SampleArray | SpooledChannel


class ChannelSelection(NamedTuple):
    """The indices of the voice channel and of the EGG channel, if any."""

    voice_index: int
    egg_index: int | None = None
    flags: tuple[str, ...] = ()


def compute_scatter_matrix(block: SampleArray) -> NDArray[np.float64]:
    """Return the channels' scatter matrix for `block`, of shape (n_frames, n_channels).

    For a mono or empty block, return a 1 × 1 zero matrix.
    """
    if block.shape[1] == 1 or not len(block):
        return np.zeros((1, 1))
    centred_channels = block.T.astype(np.float64, order="C")
    centred_channels -= centred_channels.mean(axis=1, keepdims=True)
    return centred_channels @ centred_channels.T


def select_channels(
    channels: Sequence[ChannelSamples], scatter: NDArray[np.float64], sample_rate: int
) -> ChannelSelection:
    """Select the first microphone channel within 6 dB of the loudest, and the loudest EGG channel.

    The channels are not mixed, because signals of opposite polarity would cancel.
    """
    if len(channels) == 1:
        return ChannelSelection(0)
    energies = np.diag(scatter).copy()
    energy_products = np.outer(energies, energies)
    egg_index = None
    if (scatter**2 < _IDENTICAL_SQUARED_CORRELATION * energy_products).any():
        is_egg = _detect_egg_channels(channels, energies, sample_rate)
        if is_egg.any():
            egg_index = int(np.argmax(energies * is_egg))
            energies[is_egg] = 0
    voice_index = int(np.argmax(energies >= energies.max() / _MAX_VOICE_ENERGY_RATIO))

    is_active = energies > energies[voice_index] / _MAX_ACTIVE_ENERGY_RATIO
    is_different = (
        scatter[voice_index] ** 2 < _SIMILAR_SQUARED_CORRELATION * energy_products[voice_index]
    )
    flags: tuple[str, ...] = ()
    if (is_active & is_different).any():
        flags = (DecodingFlag.CHANNELS_DIFFER.format(voice_index + 1),)
    return ChannelSelection(voice_index, egg_index, flags)


def _detect_egg_channels(
    channels: Sequence[ChannelSamples], energies: NDArray[np.float64], sample_rate: int
) -> NDArray[np.bool_]:
    """Return a mask of the channels that are the EGG of another channel.

    An EGG's derivative is more skewed than its microphone's, because the vocal folds close faster
    than they open. With poor electrode contact it is not, but the EGG still has no formants.
    """
    spectra, frequencies_hz = _compute_spectra(channels, sample_rate)
    cross_spectra = np.abs(np.einsum("afk,bfk->abk", spectra, spectra.conj()))
    power = np.einsum("aak->ak", cross_spectra) + 1e-30
    mean_power = np.sqrt(power[:, None] * power)  # the geometric mean of each pair of channels
    coherence = (cross_spectra**2 / mean_power).sum(axis=2)
    coherence /= mean_power.sum(axis=2)

    is_formant_band = frequencies_hz >= _FORMANT_BAND_HZ[0]
    formant_power = power[:, is_formant_band].sum(axis=1)
    low_band_power = power[:, ~is_formant_band].sum(axis=1)
    formant_ratio_db = 10 * np.log10(formant_power / low_band_power)

    derivatives = np.fft.irfft(spectra * 1j * frequencies_hz, 4 * len(frequencies_hz))
    derivatives = derivatives.reshape(len(channels), -1)
    squares = derivatives * derivatives
    skewness = np.abs((squares * derivatives).mean(axis=1)) / (squares.mean(axis=1) ** 1.5 + 1e-60)

    # In these matrices, the row is the EGG candidate, and the column is its microphone.
    skewness_excess = skewness[:, None] - skewness
    formant_deficit_db = formant_ratio_db - formant_ratio_db[:, None]
    is_skewed = (skewness[:, None] > _MIN_EGG_SKEWNESS) & (skewness_excess > _MIN_SKEWNESS_EXCESS)
    has_weak_formants = formant_deficit_db > _MIN_FORMANT_DEFICIT_DB
    has_weak_formants &= skewness_excess > -_MIN_SKEWNESS_EXCESS / 2
    # Crosstalk into an unused input has strong high frequencies, and is not a microphone.
    has_weak_formants &= energies > energies[:, None] / _MAX_ACTIVE_ENERGY_RATIO
    is_egg_pair = is_skewed | has_weak_formants
    is_egg_pair &= formant_ratio_db[:, None] < _MAX_EGG_FORMANT_RATIO_DB
    is_egg_pair &= coherence > _MIN_COHERENCE

    is_egg = is_egg_pair.any(axis=1)
    has_microphone = energies[~is_egg].sum() > 0
    return np.asarray(is_egg & has_microphone)


def _compute_spectra(
    channels: Sequence[ChannelSamples], sample_rate: int
) -> tuple[NDArray[np.complex128], NDArray[np.float64]]:
    """Return the spectra of evenly spaced frames, and the frequency of each bin in Hz.

    The spectra have the shape (n_channels, n_frames, n_bins).
    """
    frame_length = 1 << round(np.log2(_FRAME_DURATION_S * sample_rate))
    n_samples = len(channels[0])
    n_frames = min(2 * n_samples // frame_length, _MAX_FRAMES)
    starts = np.linspace(0, n_samples - frame_length, n_frames).astype(int)
    frames = np.array(
        [[channel[start : start + frame_length] for start in starts] for channel in channels],
        np.float64,
    )
    frames -= frames.mean(axis=2, keepdims=True)
    n_bins = _FORMANT_BAND_HZ[1] * frame_length // sample_rate
    frequencies_hz = np.arange(n_bins) * (sample_rate / frame_length)
    spectra = np.fft.rfft(frames * np.hanning(frame_length))[..., :n_bins]
    return spectra * (frequencies_hz >= _MIN_FREQUENCY_HZ), frequencies_hz
