"""The narrowband spectrogram of one recording."""

import numpy as np
from scipy.signal import ShortTimeFFT

from svdcurate.analysis.report.canvas import FigureCollection
from svdcurate.dsp.signal import Signal
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.decode import open_recording

_MAX_DURATION_S = 5
_MAX_FREQUENCY_HZ = 5000
_WINDOW_DURATION_S = 0.04  # resolves the harmonics of a low voice
_FRAME_COUNT = 250
_DYNAMIC_RANGE_DB = 70


def plot_spectrogram(
    figures: FigureCollection, section: str, name: str, title: str, entry: FileEntry
) -> None:
    """Add the spectrogram of the first _MAX_DURATION_S of `entry` to `section`.

    Raise UnusableAudioError if `entry` cannot be decoded.
    """
    with open_recording(entry) as recording:
        sample_rate = recording.sample_rate
        start_s = recording.start_s
        sample_count = min(len(recording.samples), round(_MAX_DURATION_S * sample_rate))
        signal = Signal.from_samples(recording.samples, sample_rate, 0, sample_count)
        window_length = round(_WINDOW_DURATION_S * sample_rate)
        samples = signal.read_excerpt(0, max(sample_count, window_length), remove_mean=True)

    hop_length = max(len(samples) // _FRAME_COUNT, 1)
    transform = ShortTimeFFT.from_window(
        "hann", sample_rate, window_length, window_length - min(hop_length, window_length)
    )
    frame_count = len(samples) // transform.hop
    power = transform.spectrogram(samples, p0=0, p1=frame_count)[transform.f <= _MAX_FREQUENCY_HZ]
    levels_db = 10 * np.log10(power + np.finfo("float32").tiny)
    levels_db -= levels_db.max()
    # `extent` has the outer edges of the first and last frame and bin.
    time_edges_s = start_s + (np.array([0, frame_count]) - 0.5) * transform.delta_t
    frequency_edges_khz = (np.array([0, len(power)]) - 0.5) * transform.delta_f / 1000

    with figures.add_figure(
        section, name, title, xlabel="Time in the file (s)", ylabel="Frequency (kHz)",
        left_margin=0.11, width_inches=4.4, height_inches=2.1,
    ) as axes:  # fmt: skip
        image = axes.imshow(
            levels_db, cmap="Greys", vmin=-_DYNAMIC_RANGE_DB, vmax=0, origin="lower", aspect="auto",
            interpolation="none", extent=(*time_edges_s, *frequency_edges_khz),
        )  # fmt: skip
        axes.set_ylim(0, _MAX_FREQUENCY_HZ / 1000)
        axes.figure.colorbar(image, ax=axes, pad=0.03, label="dB re maximum")
