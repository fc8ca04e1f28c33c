"""Real, synthetic and augmented signals for fitting and evaluating the EGG classifier."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import soundfile
from scipy.signal import butter, lfilter, resample_poly

from svdcurate.dsp.narrowband import NARROWBAND_SAMPLE_RATE, Narrowband
from svdcurate.dsp.signal import Signal
from svdcurate.dsp.synthesis import generate_pulses, render_egg, synthesize_vowel

_SWAPPED_SESSION_IDS = {139, 141, 980, 1697}  # their voice files contain the EGG
_HELD_OUT_PVQD_SITES = ("SJ", "NYU")
_SEGMENT_DURATION_S = 1.2
_MAX_SEGMENT_COUNT = 4
_VOICED_SAMPLE_RATE = 8000


class LabeledSignal(NamedTuple):
    """A real recording with its label."""

    kind: str  # the corpus and the content
    name: str
    is_egg: bool
    is_held_out: bool
    signal: Signal


def iter_real_recordings(sample_directory):
    """Yield a LabeledSignal for each recording of the SVD sample, PVQD and VOICED."""
    yield from _iter_svd_recordings(sample_directory)
    yield from _iter_pvqd_recordings(sample_directory.parent)
    yield from _iter_voiced_recordings(sample_directory.parent)


def _iter_svd_recordings(sample_directory):
    sessions = pd.read_csv(sample_directory / "summary.csv", index_col="AufnahmeID")
    for path in sorted((sample_directory / "audio").glob("*.flac")):
        session, utterance, *egg_suffix = path.stem.split("-")
        session_id = int(session)
        if session_id == 1697 and utterance != "phrase":
            continue  # the channel of these files is unknown
        is_swapped = session_id in _SWAPPED_SESSION_IDS and path.stem != "980-a_n"
        is_egg = bool(egg_suffix) or is_swapped
        if utterance == "phrase":
            content = "speech"
        elif utterance.startswith("a"):
            content = "/a/"
        else:
            content = "/i/, /u/"
        channel = "EGG" if is_egg else "voice"
        is_held_out = sessions.loc[session_id, "SprecherID"] % 2 == 1
        signal = _create_signal(*soundfile.read(path))
        yield LabeledSignal(f"SVD {channel}, {content}", path.stem, is_egg, is_held_out, signal)


def _iter_pvqd_recordings(shared_directory):
    """Yield up to two annotated intervals per content and file, and short segments of vowels."""
    annotations = pd.read_csv(shared_directory / "pvqd-segments.csv")
    for name, intervals in annotations.groupby("file"):
        path = shared_directory / "pvqd/Audio_Files" / name
        file_samples, sample_rate = soundfile.read(path, always_2d=True)
        is_held_out = name.upper().startswith(_HELD_OUT_PVQD_SITES)
        for interval in intervals.groupby("content").head(2).itertuples():
            start = round(interval.start_s * sample_rate)
            end = round(interval.end_s * sample_rate)
            samples = file_samples[start:end, 0]
            is_speech = interval.content == "sentence"
            kind = "PVQD speech" if is_speech else f"PVQD /{interval.content}/"
            yield LabeledSignal(
                kind, name, False, is_held_out, _create_signal(samples, sample_rate)
            )
            if is_speech:
                continue
            segment_kind = f"{kind}, {_SEGMENT_DURATION_S} s"
            for segment in _split_signal_into_segments(samples, sample_rate):
                signal = _create_signal(segment, sample_rate)
                yield LabeledSignal(segment_kind, name, False, is_held_out, signal)


def _iter_voiced_recordings(shared_directory):
    for index, path in enumerate(sorted((shared_directory / "voiced").glob("*.dat"))):
        signal = _create_signal(np.fromfile(path, "<i4") / 2**31, _VOICED_SAMPLE_RATE)
        is_held_out = index % 2 == 1
        yield LabeledSignal("VOICED /a/", path.stem, False, is_held_out, signal)


def iter_synthetic_signals(rng):
    """Yield `(is_egg, signal)` for synthetic vowels, EGGs and pure tones from 70 to 500 Hz."""
    sample_rate = NARROWBAND_SAMPLE_RATE
    for f0_hz in np.geomspace(70, 500, 40):
        options = {"f0_hz": f0_hz, "duration_s": 1, "jitter_pct": 0.5, "shimmer_pct": 3, "rng": rng}
        for vowel in "aiu":
            hnr_db = rng.uniform(15, 45)
            samples = synthesize_vowel(rate=sample_rate, vowel=vowel, hnr_db=hnr_db, **options)
            voice = _create_signal(samples)
            yield False, voice
            for _ in range(2):
                yield False, simulate_microphone(voice, rng)

        egg = _create_signal(render_egg(generate_pulses(**options), sample_rate=sample_rate))
        for _ in range(8):
            yield True, egg
        for _ in range(2):
            yield True, augment_egg(egg, rng)

        tone = np.sin(2 * np.pi * f0_hz * np.arange(sample_rate) / sample_rate)
        noise = rng.normal(0, 10 ** rng.uniform(-4, -1), sample_rate)
        yield False, _create_signal(tone + noise)


def simulate_microphone(signal, rng):
    """Return `signal` with a random bass boost, high-pass filter and polarity."""
    samples = _read_narrowband_samples(signal)
    bass = _apply_butterworth(samples, 1, rng.uniform(100, 400), "lowpass")
    samples = bass + samples * 10 ** rng.uniform(-1, 0)
    samples = _apply_butterworth(samples, rng.integers(1, 3), rng.uniform(15, 120), "highpass")
    return _create_signal(samples * rng.choice([-1, 1]))


def augment_egg(signal, rng):
    """Return `signal` with a random pitch shift, high-pass filter, noise and baseline drift."""
    samples = resample_poly(_read_narrowband_samples(signal), rng.integers(16, 26), 20)
    samples = _apply_butterworth(samples, 1, rng.uniform(2, 40), "highpass")
    white_noise, drift = rng.normal(size=(2, len(samples)))
    drift = _apply_butterworth(drift, 2, rng.uniform(3, 30), "lowpass")
    noise_gain = 10 ** rng.uniform(-3, -1)
    drift_gain = 10 ** rng.uniform(-2, 0)
    noise = white_noise * noise_gain + drift / drift.std() * drift_gain
    return _create_signal(samples + samples.std() * noise)


def shift_pitch(signal, ratio):
    """Return up to 3 s of `signal` with all frequencies multiplied by about `ratio`."""
    # Multiples of 500 Hz keep the resampler's FFT sizes small.
    sample_rate = max(500 * round(NARROWBAND_SAMPLE_RATE * ratio / 500), 8000)
    return _create_signal(Narrowband(signal)[0 : 3 * NARROWBAND_SAMPLE_RATE], sample_rate)


def _read_narrowband_samples(signal):
    narrowband = Narrowband(signal)
    return narrowband[0 : narrowband.length].astype(float)


def _apply_butterworth(samples, order, cutoff_hz, filter_type):
    numerator, denominator = butter(order, cutoff_hz, filter_type, fs=NARROWBAND_SAMPLE_RATE)
    return lfilter(numerator, denominator, samples)


def _split_signal_into_segments(samples, sample_rate):
    length = round(_SEGMENT_DURATION_S * sample_rate)
    starts = range(0, len(samples) - length + 1, length)[:_MAX_SEGMENT_COUNT]
    return [samples[start : start + length] for start in starts]


def _create_signal(samples, sample_rate=NARROWBAND_SAMPLE_RATE):
    return Signal.from_samples(np.ascontiguousarray(samples, np.float32), sample_rate)
