"""A source-filter model of the voice with exactly known F0, jitter, shimmer and noise.

A train of glottal pulses is generated first, in continuous time. It is then rendered either through
a vocal tract filter, as a microphone signal, or without one, as an electroglottograph (EGG) signal.

The requested jitter and shimmer are those of the pulses. Above an F0 of about 200 Hz the formants
ring into the next period, so any acoustic measure, including Praat's, underestimates both.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.optimize import brentq
from scipy.signal import sosfilt

from svdcurate.errors import UsageError

type Float64Array = NDArray[np.float64]
type FilterSection = list[float]  # b0, b1, b2, a0, a1, a2, as `scipy.signal.sosfilt` expects

#: Formant frequencies in Hz of an adult male vocal tract.
FORMANTS_HZ = {
    "a": (720.0, 1220.0, 2550.0, 3500.0),
    "i": (290.0, 2200.0, 2950.0, 3600.0),
    "u": (320.0, 780.0, 2350.0, 3400.0),
}
PEAK_AMPLITUDE = 0.5
MAX_PERTURBATION_PCT = 40.0

_MIN_PERIOD_COUNT = 4
_CONTOUR_GRID_RATE_HZ = 2000  # sample rate for integrating the F0 contour
_MAX_DEVIATE = 2.5  # random perturbations are clipped at this many standard deviations
# Wider than typical: ringing that outlasts a period mixes the perturbations of adjacent pulses.
_BANDWIDTHS_HZ = (140.0, 150.0, 200.0, 260.0)
_MAX_FORMANT_TO_SAMPLE_RATE = 0.38
_GLOTTAL_POLE_TO_F0 = 1.2
_SHELF_END_HZ = 3000.0
_EGG_HIGH_PASS_HZ = 30
_EGG_LOW_PASS_POLES_HZ = (60, 100, 200, 300)
_WHISPER_DAMPING = 3.0
_WHISPER_HIGH_PASS_HZ = 1500
_SINC_HALF_WIDTH = 24  # samples
_SINC_CUTOFF = 0.44  # fraction of the sample rate; the transition band then ends at Nyquist
_MARGIN_S = 0.06  # rendered at both ends and discarded, to remove the filters' transients


@dataclass(frozen=True)
class GlottalPulses:
    """The times and relative amplitudes of the glottal closures within `duration_s`."""

    times_s: Float64Array
    amplitudes: Float64Array
    duration_s: float


def synthesize_vowel(
    *,
    rate: int,
    duration_s: float,
    f0_hz: ArrayLike,
    jitter_pct: float = 0.0,
    shimmer_pct: float = 0.0,
    hnr_db: float | None = None,
    vowel: str = "a",
    formant_scale: float = 1.0,
    rng: np.random.Generator,
) -> Float64Array:
    """Synthesize a sustained vowel with a known pitch, jitter, shimmer and noise.

    Parameters
    ----------
    rate : int
        The sample rate in Hz.
    duration_s : float
        The duration in seconds; at least four periods.
    f0_hz : float or array
        The fundamental frequency in Hz, or a contour of values evenly spaced over the duration.
    jitter_pct : float, default 0
        The mean absolute difference of consecutive periods, in percent of their mean, up to 40. The
        variation of a contour contributes to it.
    shimmer_pct : float, default 0
        The mean absolute difference of consecutive amplitudes, in percent of their mean, up to 40.
    hnr_db : float, optional
        The harmonics-to-noise ratio in dB. By default there is no noise.
    vowel : {"a", "i", "u"}, default "a"
        The vowel, which determines the formant frequencies.
    formant_scale : float, default 1
        The factor applied to the formant frequencies: about 1 for men and 1.15 for women.
    rng : numpy.random.Generator
        The random number generator for the perturbations and the noise.

    Returns
    -------
    numpy.ndarray
        `round(rate * duration_s)` samples with a peak amplitude of 0.5.

    Examples
    --------
    >>> import numpy as np
    >>> rng = np.random.default_rng(0)
    >>> samples = svdcurate.synthesize_vowel(rate=50_000, duration_s=1, f0_hz=120, rng=rng)
    >>> round(svdcurate.measure(samples, rate=50_000)["f0_median_hz"].item())
    120
    """
    pulses = generate_pulses(
        duration_s=duration_s, f0_hz=f0_hz, jitter_pct=jitter_pct, shimmer_pct=shimmer_pct, rng=rng
    )
    return render_vowel(
        pulses, sample_rate=rate, hnr_db=hnr_db, vowel=vowel, formant_scale=formant_scale, rng=rng
    )


def generate_pulses(
    *,
    duration_s: float,
    f0_hz: ArrayLike,
    jitter_pct: float = 0.0,
    shimmer_pct: float = 0.0,
    rng: np.random.Generator,
) -> GlottalPulses:
    """Generate a pulse train with exactly the requested local jitter and shimmer.

    Parameters
    ----------
    duration_s, f0_hz, jitter_pct, shimmer_pct, rng
        See `synthesize_vowel`. A contour is interpolated linearly. If its variation alone exceeds
        `jitter_pct`, no random jitter is added.

    Returns
    -------
    GlottalPulses
    """
    contour_hz = np.atleast_1d(np.asarray(f0_hz, dtype=np.float64))
    is_positive = np.all(np.isfinite(contour_hz) & (contour_hz > 0))
    if contour_hz.ndim != 1 or not contour_hz.size or not is_positive:
        raise UsageError(f"f0_hz must be a positive number or a sequence of them, not {contour_hz}")
    for name, value in (("jitter_pct", jitter_pct), ("shimmer_pct", shimmer_pct)):
        if not 0 <= value <= MAX_PERTURBATION_PCT:
            raise UsageError(f"{name} must be from 0 to {MAX_PERTURBATION_PCT:g}, not {value}")
    if not duration_s * contour_hz.mean() >= _MIN_PERIOD_COUNT:
        raise UsageError(
            f"duration_s must span at least {_MIN_PERIOD_COUNT} periods of f0_hz, not {duration_s}"
        )

    grid_size = max(int(duration_s * _CONTOUR_GRID_RATE_HZ), contour_hz.size, 2)
    grid_s = np.linspace(0, duration_s, grid_size)
    grid_f0_hz = np.interp(grid_s, np.linspace(0, duration_s, contour_hz.size), contour_hz)
    phase_cycles = np.append(0, np.cumsum((grid_f0_hz[1:] + grid_f0_hz[:-1]) / 2 * np.diff(grid_s)))
    regular_times_s = np.interp(np.arange(0.5, phase_cycles[-1], 1.0), phase_cycles, grid_s)
    periods_s = _perturb_values(np.diff(regular_times_s), jitter_pct, rng)
    times_s = regular_times_s[0] + np.append(0, np.cumsum(periods_s))
    amplitudes = _perturb_values(np.ones(times_s.size), shimmer_pct, rng)
    return GlottalPulses(times_s, amplitudes, duration_s)


def render_vowel(
    pulses: GlottalPulses,
    *,
    sample_rate: int,
    hnr_db: float | None = None,
    vowel: str = "a",
    formant_scale: float = 1.0,
    rng: np.random.Generator,
) -> Float64Array:
    """Filter `pulses` with a glottal source model and a vocal tract, and add aspiration noise.

    Parameters
    ----------
    pulses : GlottalPulses
    sample_rate : int
        In Hz.
    hnr_db : float, optional
        The exact power ratio of the filtered pulses to the noise, in dB. None adds no noise.
    vowel, formant_scale, rng
        See `synthesize_vowel`.

    Returns
    -------
    float64, shape (round(sample_rate * pulses.duration_s),)
        Samples with a peak of PEAK_AMPLITUDE.
    """
    vocal_tract = _design_vocal_tract(vowel, sample_rate, formant_scale)
    # The source is the glottal flow derivative, which includes lip radiation. Its decay time
    # scales with the period, so that adjacent pulses do not overlap and keep their amplitudes. The
    # shelf filter gives the first harmonics realistic levels and keeps each closure abrupt.
    f0_hz = 1 / float(np.diff(pulses.times_s).mean())
    pole_hz = _GLOTTAL_POLE_TO_F0 * f0_hz
    glottal_source = [
        _design_first_order_section(sample_rate, pole_hz=pole_hz, zero_hz=0),
        _design_first_order_section(sample_rate, pole_hz=pole_hz),
        _design_first_order_section(sample_rate, pole_hz=pole_hz, zero_hz=_SHELF_END_HZ),
    ]
    impulses = _render_impulse_train(pulses, sample_rate)
    voice = _apply_filter(glottal_source + vocal_tract, impulses, sample_rate)
    if hnr_db is not None:
        white_noise = _generate_white_noise(pulses.duration_s, sample_rate, rng)
        noise = _apply_filter(vocal_tract, white_noise, sample_rate)
        voice += noise * np.sqrt(np.mean(voice**2) / np.mean(noise**2) / 10 ** (hnr_db / 10))
    return _normalize_peak(voice)


def render_egg(pulses: GlottalPulses, *, sample_rate: int) -> Float64Array:
    """Render `pulses` as an EGG-like signal that is dominated by the fundamental.

    Parameters
    ----------
    pulses : GlottalPulses
    sample_rate : int
        In Hz.

    Returns
    -------
    float64, shape (round(sample_rate * pulses.duration_s),)
        Samples with a peak of PEAK_AMPLITUDE.
    """
    sections = [_design_first_order_section(sample_rate, pole_hz=_EGG_HIGH_PASS_HZ, zero_hz=0)]
    for pole_hz in _EGG_LOW_PASS_POLES_HZ:
        sections.append(_design_first_order_section(sample_rate, pole_hz=pole_hz))
    impulses = _render_impulse_train(pulses, sample_rate)
    return _normalize_peak(_apply_filter(sections, impulses, sample_rate))


def synthesize_whisper(
    *,
    sample_rate: int,
    duration_s: float,
    vowel: str = "a",
    formant_scale: float = 1.0,
    rng: np.random.Generator,
) -> Float64Array:
    """Synthesize a noise-excited vowel, which has no F0.

    Parameters
    ----------
    sample_rate : int
        In Hz.
    duration_s, vowel, formant_scale, rng
        See `synthesize_vowel`.

    Returns
    -------
    float64, shape (round(sample_rate * duration_s),)
        Samples with a peak of PEAK_AMPLITUDE.
    """
    # An open glottis damps the formants. The ringing of narrow ones would be tracked as an F0.
    sections = _design_vocal_tract(vowel, sample_rate, formant_scale, damping=_WHISPER_DAMPING)
    high_pass = _design_first_order_section(sample_rate, pole_hz=_WHISPER_HIGH_PASS_HZ, zero_hz=0)
    noise = _generate_white_noise(duration_s, sample_rate, rng)
    return _normalize_peak(_apply_filter([*sections, high_pass], noise, sample_rate))


def _perturb_values(
    values: Float64Array, target_pct: float, rng: np.random.Generator
) -> Float64Array:
    """Scale positive `values` by random factors until their local perturbation is `target_pct`.

    Parameters
    ----------
    values : shape (n_values,)
        Periods or amplitudes.
    target_pct : float
        The mean absolute difference of consecutive values, in percent of their mean.

    Returns
    -------
    shape (n_values,)
        The perturbed values, with the same sum. `values` itself if it already reaches the target.
    """
    # Drawn even if unused, so that one parameter never changes the random draws of another.
    deviates = rng.standard_normal(values.size).clip(-_MAX_DEVIATE, _MAX_DEVIATE)

    def apply_deviates(scale: float) -> Float64Array:
        perturbed_values: Float64Array = values * np.exp(scale * deviates)
        perturbed_values *= values.sum() / perturbed_values.sum()
        return perturbed_values

    def compute_excess_pct(scale: float) -> float:
        perturbed_values = apply_deviates(scale)
        return float(
            100 * np.abs(np.diff(perturbed_values)).mean() / perturbed_values.mean() - target_pct
        )

    if compute_excess_pct(0.0) >= 0:
        return values
    max_scale = target_pct / 50
    while compute_excess_pct(max_scale) < 0:
        max_scale *= 2
    return apply_deviates(brentq(compute_excess_pct, 0.0, max_scale))


def _get_margin_length(sample_rate: int) -> int:
    """Return _MARGIN_S in samples."""
    return round(_MARGIN_S * sample_rate)


def _render_impulse_train(pulses: GlottalPulses, sample_rate: int) -> Float64Array:
    """Render `pulses` as windowed sinc functions, extended periodically into both margins.

    Rounding each pulse to the nearest sample would add jitter: over 1% at 8 kHz.

    Returns
    -------
    shape (n_samples + 2 * margin_length,)
    """
    times_s = pulses.times_s
    first_period_s = times_s[1] - times_s[0]
    last_period_s = times_s[-1] - times_s[-2]
    leading_s = times_s[0] - first_period_s * np.arange(int(_MARGIN_S / first_period_s), 0, -1)
    trailing_s = times_s[-1] + last_period_s * np.arange(1, int(_MARGIN_S / last_period_s) + 1)
    amplitudes = np.concatenate(
        [np.ones(leading_s.size), pulses.amplitudes, np.ones(trailing_s.size)]
    )
    margin_length = _get_margin_length(sample_rate)
    centres = np.concatenate([leading_s, times_s, trailing_s])[:, None] * sample_rate
    centres += margin_length

    taps = np.floor(centres).astype(np.int64) + np.arange(-_SINC_HALF_WIDTH, _SINC_HALF_WIDTH) + 1
    offsets = taps - centres
    cosine = np.cos(np.pi * offsets / _SINC_HALF_WIDTH)
    blackman = 0.34 + cosine * (0.5 + 0.16 * cosine)
    weights = amplitudes[:, None] * blackman * np.sinc(2 * _SINC_CUTOFF * offsets)
    length = round(pulses.duration_s * sample_rate) + 2 * margin_length
    is_in_range = (taps >= 0) & (taps < length)
    impulses = np.bincount(taps[is_in_range], weights[is_in_range], length)
    return np.asarray(impulses, dtype=np.float64)


def _generate_white_noise(
    duration_s: float, sample_rate: int, rng: np.random.Generator
) -> Float64Array:
    """Return Gaussian noise of unit variance, shape (n_samples + 2 * margin_length,)."""
    length = round(duration_s * sample_rate) + 2 * _get_margin_length(sample_rate)
    return rng.standard_normal(length)


def _design_vocal_tract(
    vowel: str, sample_rate: int, formant_scale: float, *, damping: float = 1.0
) -> list[FilterSection]:
    """Return one resonator for each formant of `vowel` that is far enough below Nyquist.

    `formant_scale` multiplies the formant frequencies, and `damping` their bandwidths.
    """
    if vowel not in FORMANTS_HZ:
        raise UsageError(f"vowel must be one of {', '.join(FORMANTS_HZ)}, not {vowel!r}")
    sections = []
    for formant_hz, bandwidth_hz in zip(FORMANTS_HZ[vowel], _BANDWIDTHS_HZ, strict=True):
        # A resonance close to Nyquist would merge with its alias and dominate the spectrum.
        if formant_hz * formant_scale < _MAX_FORMANT_TO_SAMPLE_RATE * sample_rate:
            radius = np.exp(-np.pi * bandwidth_hz * damping / sample_rate)
            a1 = -2 * radius * np.cos(2 * np.pi * formant_hz * formant_scale / sample_rate)
            sections.append([1 + a1 + radius**2, 0.0, 0.0, 1.0, a1, radius**2])
    return sections


def _design_first_order_section(
    sample_rate: int, *, pole_hz: float, zero_hz: float | None = None
) -> FilterSection:
    """Return a filter section with one real pole and, optionally, one real zero."""
    b1 = 0.0 if zero_hz is None else -np.exp(-2 * np.pi * zero_hz / sample_rate)
    a1 = -np.exp(-2 * np.pi * pole_hz / sample_rate)
    return [1.0, b1, 0.0, 1.0, a1, 0.0]


def _apply_filter(
    sections: list[FilterSection], padded_samples: Float64Array, sample_rate: int
) -> Float64Array:
    """Filter `padded_samples`, shape (n_samples + 2 * margin_length,), and drop both margins."""
    filtered_samples: Float64Array = sosfilt(sections, padded_samples)
    margin_length = _get_margin_length(sample_rate)
    return filtered_samples[margin_length:-margin_length]


def _normalize_peak(samples: Float64Array) -> Float64Array:
    """Scale `samples` to a peak of PEAK_AMPLITUDE."""
    return samples * (PEAK_AMPLITUDE / float(np.abs(samples).max()))
