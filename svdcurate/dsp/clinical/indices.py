"""AVQI 03.01 (Barsties & Maryn 2015) and ABI (Barsties v. Latoszek et al. 2017).

Both are weighted sums of measures of one signal: the voiced speech, followed by the vowel.
"""

from typing import NamedTuple

import numpy as np

from svdcurate.dsp.clinical.breathiness import compute_breathiness_measures
from svdcurate.dsp.clinical.voiced_speech import apply_high_pass, extract_voiced_speech
from svdcurate.dsp.narrowband import NARROWBAND_BLOCK_LENGTH, Narrowband
from svdcurate.dsp.perturbation.jitter_shimmer import compute_period_sd_s, measure_perturbation
from svdcurate.dsp.perturbation.pulses import find_pulses
from svdcurate.dsp.perturbation.voice_report import summarise_pitch_track
from svdcurate.dsp.pitch.autocorrelation import track_pitch_by_autocorrelation
from svdcurate.dsp.pitch.tracking import track_pitch
from svdcurate.dsp.signal import Float32Array, Signal
from svdcurate.dsp.spectral.cepstrum import CPPS_CEILING_HZ, CPPS_FLOOR_HZ, compute_cpps_db
from svdcurate.dsp.spectral.gne import compute_gne
from svdcurate.dsp.spectral.ltas import LTAS_MAX_FREQUENCY_HZ, compute_slope_and_tilt_db
from svdcurate.errors import UnusableAudioError
from svdcurate.reasons import AudioReason


class _IndexFormula(NamedTuple):
    """The coefficients of `scale * (intercept + sum(weight * input))`."""

    scale: float
    intercept: float
    weights: dict[str, float]


NOMINAL_DURATION_S = 3  # duration of the vowel, and approximately of the voiced speech
MIN_DURATION_S = 0.25  # duration of the vowel, and of the voiced speech
MAX_DURATION_S = 300  # limit for each recording, which is filtered in a single FFT

_AVQI_PULSE_RANGE = {"floor_hz": 50, "ceiling_hz": 400}
_AVQI_HNR_RANGE = {"floor_hz": 75, "ceiling_hz": 600}
_AVQI_SHIMMER_RANGE = {"floor_hz": 62.5, "ceiling_hz": 8000}  # accepts periods of 0.1 to 20 ms
_ABI_PITCH_RANGE = {"floor_hz": 70, "ceiling_hz": 600}
_ABI_SAMPLE_RATE = 44_100
_RESAMPLING_BLOCK_S = 10
_FORMULAS = {
    "avqi": _IndexFormula(
        scale=2.8902,
        intercept=4.152,
        weights={
            "cpps_db": -0.177,
            "hnr_db": -0.006,
            "shimmer_pct": -0.037,
            "shimmer_db": 0.941,
            "slope_db": 0.01,
            "tilt_db": 0.093,
        },
    ),
    "abi": _IndexFormula(
        scale=2.9257400394,
        intercept=5.0447730915,
        weights={
            "cpps_db": -0.172,
            "jitter_pct": -0.193,
            "gne": -1.283,
            "hfno": -0.396,
            "hnrd_db": 0.01,
            "h1h2_db": 0.017,
            "shimmer_db": 1.473,
            "shimmer_pct": -0.088,
            "period_sd_s": -68.295,
        },
    ),
}
_TOO_SHORT_REASONS = {"vowel": AudioReason.VOWEL_TOO_SHORT, "speech": AudioReason.SPEECH_TOO_SHORT}
_TOO_LONG_REASONS = {"vowel": AudioReason.VOWEL_TOO_LONG, "speech": AudioReason.SPEECH_TOO_LONG}


def compute_avqi_and_abi(vowel: Signal, speech: Signal) -> dict[str, float]:
    """Compute AVQI and ABI from a sustained vowel and connected speech.

    AVQI uses the last 3 s of the vowel, and ABI the central 3 s.

    Parameters
    ----------
    vowel, speech : Signal
        Each 0.25 to 300 s long, at a sample rate of at least 20 kHz.

    Returns
    -------
    dict of str to float
        `avqi` and `abi`; their inputs, with the prefix `avqi_` or `abi_`; and the analysed
        durations `avqi_voiced_s` and `avqi_vowel_s`. An undefined value is NaN.

    Raises
    ------
    UnusableAudioError
        If a signal is silent or outside these limits, or `speech` has too few voiced frames.
    """
    _validate_signal("vowel", vowel)
    _validate_signal("speech", speech)
    sample_rate = int(min(vowel.sample_rate, speech.sample_rate))
    vowel_samples = _resample_signal(vowel, sample_rate)
    voiced_speech = _prepare_speech(speech, sample_rate)
    vowel_end = apply_high_pass(vowel_samples, sample_rate)[-NOMINAL_DURATION_S * sample_rate :]
    avqi_inputs = _measure_avqi_inputs(np.concatenate([voiced_speech, vowel_end]), sample_rate)
    values = _evaluate_formula("avqi", avqi_inputs)
    values["avqi_voiced_s"] = len(voiced_speech) / sample_rate
    values["avqi_vowel_s"] = len(vowel_end) / sample_rate

    if not vowel.sample_rate == speech.sample_rate == _ABI_SAMPLE_RATE:
        vowel_samples = _resample_signal(vowel, _ABI_SAMPLE_RATE)
        voiced_speech = _prepare_speech(speech, _ABI_SAMPLE_RATE)
    centre_length = NOMINAL_DURATION_S * _ABI_SAMPLE_RATE
    centre_start = max(len(vowel_samples) - centre_length, 0) // 2
    vowel_centre = vowel_samples[centre_start : centre_start + centre_length]
    abi_inputs = _measure_abi_inputs(np.concatenate([voiced_speech, vowel_centre]))
    return values | _evaluate_formula("abi", abi_inputs)


def _validate_signal(task: str, signal: Signal) -> None:
    """Raise UnusableAudioError if `signal` is unsuitable. `task` is "vowel" or "speech"."""
    if signal.minimum == signal.maximum:
        raise UnusableAudioError(
            AudioReason.SILENT, f"the {task}'s samples are all equal; check the microphone"
        )
    if signal.sample_rate < 2 * LTAS_MAX_FREQUENCY_HZ:
        raise UnusableAudioError(
            AudioReason.RATE_TOO_LOW,
            f"the {task} is at {signal.sample_rate:g} Hz, and the indices read the spectrum up to "
            "10 kHz; record at 44.1 kHz",
        )
    if signal.duration_s < MIN_DURATION_S:
        raise UnusableAudioError(
            _TOO_SHORT_REASONS[task], f"under {MIN_DURATION_S} s; record {NOMINAL_DURATION_S} s"
        )
    if signal.duration_s > MAX_DURATION_S:
        raise UnusableAudioError(
            _TOO_LONG_REASONS[task], f"over {MAX_DURATION_S} s; cut out the task"
        )


def _prepare_speech(speech: Signal, sample_rate: int) -> Float32Array:
    """Return the voiced samples of `speech` at `sample_rate` Hz, shape (n_voiced_samples,).

    Raise UnusableAudioError if they last less than MIN_DURATION_S.
    """
    voiced_speech = extract_voiced_speech(_resample_signal(speech, sample_rate), sample_rate)
    if len(voiced_speech) < MIN_DURATION_S * sample_rate:
        raise UnusableAudioError(
            AudioReason.VOICED_SPEECH_TOO_SHORT,
            f"under {MIN_DURATION_S} s; record about {NOMINAL_DURATION_S} s",
        )
    return voiced_speech


def _resample_signal(signal: Signal, sample_rate: int) -> Float32Array:
    """Return `signal` at `sample_rate` Hz, shape (n_samples,).

    The recorded level is preserved, because the indices depend on the level of the vowel relative
    to that of the speech.
    """
    if signal.sample_rate == sample_rate:
        return np.concatenate(list(signal.iter_blocks()))
    resampled_signal = Narrowband(signal, sample_rate)
    block_length = max(NARROWBAND_BLOCK_LENGTH, _RESAMPLING_BLOCK_S * sample_rate)
    starts = range(0, resampled_signal.length, block_length)
    normalized_samples = np.concatenate(
        [resampled_signal[start : start + block_length] for start in starts]
    )
    return normalized_samples / np.float32(signal.gain) + np.float32(signal.mean)


def _measure_avqi_inputs(samples: Float32Array, sample_rate: int) -> dict[str, float]:
    """Return the six inputs of AVQI for the high-passed `samples`, shape (n_samples,)."""
    signal = Signal.from_samples(samples, sample_rate)
    pulses_s = find_pulses(signal, track_pitch_by_autocorrelation(signal, **_AVQI_PULSE_RANGE))
    perturbation = measure_perturbation(signal, pulses_s, **_AVQI_SHIMMER_RANGE)
    slope_db, tilt_db = compute_slope_and_tilt_db(signal, min_frequency_hz=0)
    return {
        "cpps_db": _compute_reference_cpps_db(Narrowband(signal)),
        "hnr_db": summarise_pitch_track(track_pitch(signal, **_AVQI_HNR_RANGE))["hnr_db"],
        "shimmer_pct": perturbation["shimmer_local_pct"],
        "shimmer_db": perturbation["shimmer_db"],
        "slope_db": slope_db,
        "tilt_db": tilt_db,
    }


def _measure_abi_inputs(samples: Float32Array) -> dict[str, float]:
    """Return the nine inputs of ABI for `samples` at 44.1 kHz, shape (n_samples,)."""
    signal = Signal.from_samples(samples, _ABI_SAMPLE_RATE)
    narrowband = Narrowband(signal)
    pulses_s = find_pulses(signal, track_pitch_by_autocorrelation(signal, **_ABI_PITCH_RANGE))
    perturbation = measure_perturbation(signal, pulses_s, **_ABI_PITCH_RANGE)
    normalized_samples = signal.read_excerpt(0, signal.length)
    breathiness = compute_breathiness_measures(normalized_samples, _ABI_SAMPLE_RATE, narrowband)
    hfno, hnrd_db, h1h2_db = breathiness.tolist()
    return {
        "cpps_db": _compute_reference_cpps_db(narrowband),
        "jitter_pct": perturbation["jitter_local_pct"],
        "gne": compute_gne(signal),
        "hfno": hfno,
        "hnrd_db": hnrd_db,
        "h1h2_db": h1h2_db,
        "shimmer_db": perturbation["shimmer_db"],
        "shimmer_pct": perturbation["shimmer_local_pct"],
        "period_sd_s": compute_period_sd_s(pulses_s, **_ABI_PITCH_RANGE),
    }


def _compute_reference_cpps_db(narrowband: Narrowband) -> float:
    """Return the CPPS of the entire signal in the published pitch range, including pauses."""
    return compute_cpps_db(
        narrowband,
        floor_hz=CPPS_FLOOR_HZ,
        ceiling_hz=CPPS_CEILING_HZ,
        excluded_intervals_s=np.empty((0, 2)),
    )


def _evaluate_formula(index_name: str, inputs: dict[str, float]) -> dict[str, float]:
    """Return the score under `index_name`, followed by `inputs` with that name as a prefix."""
    scale, intercept, weights = _FORMULAS[index_name]
    score = scale * (intercept + sum(weight * inputs[name] for name, weight in weights.items()))
    prefixed_inputs = {f"{index_name}_{name}": value for name, value in inputs.items()}
    return {index_name: score} | prefixed_inputs
