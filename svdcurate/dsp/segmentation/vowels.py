"""Classification of a spectral envelope as one of the three corner vowels.

/a/ has its first two formants around 1 kHz, /i/ a valley there and a peak above 2 kHz, and /u/
little energy above 1 kHz. The classifier is a logistic regression on the mel band levels. It was
fitted with many simulated microphone responses, so it depends on these peaks and not on the slope.
"""

import numpy as np

from svdcurate.dsp.signal import Float64Array
from svdcurate.dsp.spectral.mel_bands import power_to_db

VOWELS = ("a", "i", "u")
_POWER_FLOOR = 1e-5  # relative to the strongest band; weaker bands contain only room noise
# From `python -m benchmarks.segments`. One column per vowel and one row per band.
# The last row contains the intercepts.
# fmt: off
_WEIGHTS = np.array([
    [-0.18, 0.34, -0.16],
    [-1.25, 0.65, 0.6],
    [-0.86, 0.59, 0.27],
    [1.08, -0.56, -0.52],
    [0.18, -1.41, 1.22],
    [0.33, -0.92, 0.59],
    [1.54, -0.7, -0.84],
    [1.33, -0.85, -0.48],
    [0.4, -0.68, 0.28],
    [-0.2, -0.18, 0.38],
    [-0.69, 0.62, 0.07],
    [-0.45, 1.14, -0.69],
    [-0.73, 1.11, -0.38],
    [-0.51, 0.85, -0.35],
    [1.52, -0.84, -0.68],
])
# fmt: on
_PRIOR_WEIGHTS = np.array([2, 1, 1])  # /a/ is recorded most often
_MIN_PROBABILITY = 0.1


def compute_spectral_envelope(band_powers: Float64Array) -> Float64Array:
    """Compute the classifier's input features.

    Parameters
    ----------
    band_powers : float64, shape (..., n_bands)
        The power in each mel band.

    Returns
    -------
    float64, shape (..., n_bands)
        The band levels relative to their mean, in units of 10 dB.
    """
    levels_db = power_to_db(band_powers + _POWER_FLOOR * band_powers.max(axis=-1, keepdims=True))
    return (levels_db - levels_db.mean(axis=-1, keepdims=True)) / 10


def compute_vowel_probabilities(band_powers: Float64Array) -> Float64Array:
    """Compute the probability of each vowel.

    Parameters
    ----------
    band_powers : float64, shape (n_bands,)
        The power in each mel band.

    Returns
    -------
    float64, shape (3,)
        In the order of VOWELS.
    """
    logits = compute_spectral_envelope(band_powers) @ _WEIGHTS[:-1] + _WEIGHTS[-1]
    odds = _PRIOR_WEIGHTS * np.exp(logits - logits.max())
    return odds / odds.sum()


def rank_possible_vowels(band_powers: Float64Array) -> list[str]:
    """Return the vowels with a probability of at least 0.1.

    Parameters
    ----------
    band_powers : float64, shape (n_bands,)
        The power in each mel band.

    Returns
    -------
    list of str
        Members of VOWELS, by descending probability.
    """
    probabilities = compute_vowel_probabilities(band_powers).tolist()
    ranked_vowels = sorted(zip(probabilities, VOWELS, strict=True), reverse=True)
    return [vowel for probability, vowel in ranked_vowels if probability >= _MIN_PROBABILITY]
