"""Plots of one recording: its waveform, its glottal pulses and its pitch track."""

from functools import partial

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import NDArray

from svdcurate.analysis.report.canvas import BLUE, GREY, RED, FigureCollection
from svdcurate.dsp.perturbation.voice_report import VoiceReport
from svdcurate.dsp.signal import Signal
from svdcurate.features.analysis import SignalAnalysis
from svdcurate.features.groups.voice import select_voice_report

_TARGET_POINT_COUNT = 500  # per curve, which keeps the SVG small
_ZOOM_DURATION_S = 0.05
_SMOOTHING_WINDOW_POINTS = 25
_AMPLITUDE_LABEL = "Amplitude (full scale)"


def plot_signal(figures: FigureCollection, section: str, analysis: SignalAnalysis) -> None:
    """Add the waveform, a zoom on its loudest 50 ms, and the pitch track to `section`."""
    signal = analysis.signal
    voice_report = select_voice_report(analysis)
    offset_s = signal.offset / signal.sample_rate
    block_length = max(signal.length // _TARGET_POINT_COUNT, 1)
    block_starts = np.arange(0, signal.length, block_length)
    minima, maxima = _compute_envelope(signal, block_length)

    smoothed_amplitude = np.convolve(maxima - minima, np.hanning(_SMOOTHING_WINDOW_POINTS), "same")
    loudest_block_start = block_starts[np.argmax(smoothed_amplitude)]
    loudest_s = (loudest_block_start + block_length / 2) / signal.sample_rate
    zoom_start_s = float(
        np.clip(loudest_s - _ZOOM_DURATION_S / 2, 0, signal.duration_s - _ZOOM_DURATION_S)
    )

    add_figure = partial(
        figures.add_figure, section, xlabel="Time (s)", left_margin=0.21, height_inches=2.1
    )
    with add_figure("waveform", "Waveform", ylabel=_AMPLITUDE_LABEL) as axes:
        times_s = offset_s + block_starts / signal.sample_rate
        axes.fill_between(times_s, minima, maxima, color=BLUE, lw=0)
        highlight_start_s = offset_s + zoom_start_s
        highlight_end_s = highlight_start_s + _ZOOM_DURATION_S
        axes.axvspan(highlight_start_s, highlight_end_s, color=RED, alpha=0.25, lw=0)
    with add_figure("pulses", "The marked 50 ms, with pulses", ylabel=_AMPLITUDE_LABEL) as axes:
        _plot_pulses(axes, signal, voice_report, offset_s, zoom_start_s)
    with add_figure("pitch", "Pitch track, and the range searched", ylabel="F0 (Hz)") as axes:
        _plot_pitch_track(axes, voice_report, offset_s)
        axes.set_xlim(offset_s, offset_s + signal.duration_s)


def _compute_envelope(signal: Signal, block_length: int) -> NDArray[np.floating]:
    """Return the minimum and maximum of each block of `signal`, with shape (2, n_blocks)."""
    extrema = []
    for start in range(0, signal.length, block_length):
        stop = min(start + block_length, signal.length)
        block = signal.read_excerpt(start, stop) / signal.gain
        extrema.append((block.min(), block.max()))
    return np.array(extrema).T


def _plot_pulses(
    axes: Axes, signal: Signal, voice_report: VoiceReport, offset_s: float, start_s: float
) -> None:
    """Plot the samples from `start_s` in `signal`, with a vertical line at each glottal pulse."""
    end_s = start_s + _ZOOM_DURATION_S
    indices = np.arange(round(start_s * signal.sample_rate), round(end_s * signal.sample_rate))
    samples = signal.read_excerpt(indices[0], indices[-1] + 1) / signal.gain
    axes.plot(offset_s + indices / signal.sample_rate, samples, color=BLUE, lw=0.7)
    pulses_s = voice_report.pulses_s
    for pulse_s in pulses_s[(pulses_s > start_s) & (pulses_s < end_s)]:
        axes.axvline(offset_s + pulse_s, color=RED, lw=0.7)
    axes.locator_params(axis="x", nbins=4)


def _plot_pitch_track(axes: Axes, voice_report: VoiceReport, offset_s: float) -> None:
    """Plot the F0 of the voiced frames, and the pitch floor and ceiling."""
    track = voice_report.track
    stride = track.frames.count // _TARGET_POINT_COUNT + 1
    f0_hz = track.f0_hz[::stride]
    times_s = offset_s + track.frames.get_times_s()[::stride]
    is_voiced = f0_hz > 0
    axes.plot(times_s[is_voiced], f0_hz[is_voiced], ".", color=BLUE, ms=2)
    for bound_name in ("pitch_floor_hz", "pitch_ceiling_hz"):
        axes.axhline(voice_report.extras[bound_name], color=GREY, ls="--", lw=0.8)
