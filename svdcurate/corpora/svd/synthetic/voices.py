"""The voice parameters of the synthetic speakers, and the synthesis of their recordings."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.synthesis import (
    Float64Array,
    GlottalPulses,
    generate_pulses,
    render_egg,
    render_vowel,
    synthesize_whisper,
)

SAMPLE_RATE = 25_000
UTTERANCES = (*(f"{vowel}_{pitch}" for vowel in "aiu" for pitch in "lnh"), "phrase")

_PITCH_FACTORS = {"l": 0.84, "n": 1.0, "h": 1.35}
# Vowel, fraction of the phrase's duration, and F0 at its start and end relative to the speaker's.
_SYLLABLES = (
    ("u", 0.09, (1.00, 1.10)),
    ("a", 0.09, (1.12, 1.18)),
    ("i", 0.09, (1.16, 1.05)),
    ("a", 0.09, (1.00, 1.06)),
    ("u", 0.08, (1.08, 1.10)),
    ("a", 0.09, (1.10, 0.98)),
    ("i", 0.09, (0.98, 0.94)),
    ("a", 0.09, (0.94, 0.86)),
)
_CONSONANT_FRACTION = 0.0175
_PAUSE_FRACTION = 0.05
_PAUSE_AFTER_SYLLABLE = 2
_RAMP_SAMPLES = 300
_ROOM_NOISE_RMS = 2e-4


@dataclass(frozen=True)
class VoiceParameters:
    """The parameters that are constant across a speaker's recordings.

    `roughness` controls jitter, shimmer and noise together, and each offset shifts one of them.
    All four are in standard deviations of the healthy speakers' roughness.
    """

    f0_hz: float
    formant_scale: float
    tremor_pct: float
    roughness: float
    jitter_offset: float
    shimmer_offset: float
    noise_offset: float


def draw_voice(
    *, sex: str, severity: float, tremor_pct: float, rng: np.random.Generator
) -> VoiceParameters:
    """Draw a voice. `severity` shifts only the mean of its roughness, so the classes overlap."""
    f0_hz = 205.0 if sex == "w" else 122.0
    formant_scale = 1.14 if sex == "w" else 1.0
    return VoiceParameters(
        f0_hz=f0_hz * rng.uniform(0.85, 1.17),
        formant_scale=formant_scale * rng.uniform(0.93, 1.07),
        tremor_pct=rng.uniform(0.1, 0.8) + tremor_pct * rng.random(),
        roughness=rng.normal(severity, 1.0),
        jitter_offset=rng.normal(0, 0.4),
        shimmer_offset=rng.normal(0, 0.4),
        noise_offset=rng.normal(0, 0.4),
    )


def record_vowel(
    voice: VoiceParameters, utterance: str, *, whispered: bool, rng: np.random.Generator
) -> tuple[NDArray[np.int16], GlottalPulses]:
    """Return a sustained vowel such as "a_n", and its glottal pulses for `record_egg`."""
    vowel, pitch = utterance.split("_")
    duration_s = rng.uniform(0.6, 0.8)
    times_s = np.linspace(0, duration_s, 80)
    tremor = np.sin(2 * np.pi * (rng.uniform(4, 7) * times_s + rng.random()))
    f0_hz = voice.f0_hz * _PITCH_FACTORS[pitch] * rng.uniform(0.97, 1.03)
    contour = f0_hz * (1 + voice.tremor_pct / 100 * tremor)
    samples, pulses = _synthesize_phonation(
        voice, vowel, duration_s, contour, whispered=whispered, rng=rng
    )
    return _quantize_signal(samples, rng), pulses


def record_egg(pulses: GlottalPulses, *, rng: np.random.Generator) -> NDArray[np.int16]:
    """Return the electroglottograph channel of a vowel."""
    return _quantize_signal(render_egg(pulses, sample_rate=SAMPLE_RATE), rng)


def record_phrase(
    voice: VoiceParameters, *, whispered: bool, rng: np.random.Generator
) -> NDArray[np.int16]:
    """Return eight intoned syllables, each opened by a burst of noise, with pauses around them."""
    duration_s = rng.uniform(1.2, 1.4)
    pause = np.zeros(round(_PAUSE_FRACTION * duration_s * SAMPLE_RATE))
    segments = [pause]
    for index, (vowel, duration_fraction, intonation) in enumerate(_SYLLABLES):
        # Differencing tilts the noise towards the high frequencies of a fricative.
        burst = np.diff(rng.standard_normal(round(_CONSONANT_FRACTION * duration_s * SAMPLE_RATE)))
        contour = voice.f0_hz * np.array(intonation) * rng.uniform(0.97, 1.03, size=2)
        samples, _ = _synthesize_phonation(
            voice, vowel, duration_fraction * duration_s, contour, whispered=whispered, rng=rng
        )
        segments.append(_apply_fades(burst) * rng.uniform(0.01, 0.03))
        segments.append(_apply_fades(samples) * rng.uniform(0.6, 1.0))
        if index == _PAUSE_AFTER_SYLLABLE:
            segments.append(pause)
    return _quantize_signal(np.concatenate([*segments, pause]), rng)


def _synthesize_phonation(
    voice: VoiceParameters,
    vowel: str,
    duration_s: float,
    f0_hz: Float64Array,
    *,
    whispered: bool,
    rng: np.random.Generator,
) -> tuple[Float64Array, GlottalPulses]:
    """Return a vowel with the contour `f0_hz` and the perturbations of `voice`, and its pulses."""
    roughness = voice.roughness + rng.normal(0, 0.35)  # variation between recordings
    pulses = generate_pulses(
        duration_s=duration_s,
        f0_hz=f0_hz,
        jitter_pct=min(0.35 * np.exp(0.45 * (roughness + voice.jitter_offset)), 5.0),
        shimmer_pct=min(2.5 * np.exp(0.35 * (roughness + voice.shimmer_offset)), 18.0),
        rng=rng,
    )
    if whispered:
        samples = synthesize_whisper(
            sample_rate=SAMPLE_RATE,
            duration_s=duration_s,
            vowel=vowel,
            formant_scale=voice.formant_scale,
            rng=rng,
        )
    else:
        hnr_db = max(27.0 - 3.0 * (roughness + voice.noise_offset), 8.0)
        samples = render_vowel(
            pulses,
            sample_rate=SAMPLE_RATE,
            hnr_db=hnr_db,
            vowel=vowel,
            formant_scale=voice.formant_scale,
            rng=rng,
        )
    return samples, pulses


def _apply_fades(samples: Float64Array) -> Float64Array:
    indices = np.arange(samples.size)
    return samples * np.minimum(np.minimum(indices, indices[::-1]) / _RAMP_SAMPLES, 1.0)


def _quantize_signal(samples: Float64Array, rng: np.random.Generator) -> NDArray[np.int16]:
    """Scale `samples` to a random RMS level, add room noise, and convert to 16-bit integers.

    The level is independent of the voice, so it does not reveal the class.
    """
    gain = rng.uniform(0.04, 0.09) / np.sqrt(np.mean(samples**2))
    room_noise = rng.uniform(-1, 1, samples.size) * (_ROOM_NOISE_RMS * np.sqrt(3))
    scaled_samples = np.clip(samples * gain + room_noise, -1, 1) * 32767
    return np.asarray(np.rint(scaled_samples), dtype=np.int16)
