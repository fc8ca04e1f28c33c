"""95% confidence intervals from a Bayesian bootstrap of speakers (Rubin 1981).

A statistic is a function of speaker weights. It gets an array of shape (speakers, resamples) and
returns each metric's value per resample, so the same bootstrap serves any metric and class count.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
lazy from scipy.special import stdtrit

RESAMPLE_COUNT = 1000
TAIL_PROBABILITY = 0.025
# In cross-validation each speaker also trains the models that score the others, so the errors are
# correlated (Bates, Hastie and Tibshirani 2024). In simulation that multiplies a metric's variance
# by about 1 for a stable model, and by up to about 2 for one near chance.
_OUT_OF_FOLD_DESIGN_EFFECT = 1.75

type Float64Array = NDArray[np.float64]
type Statistic = Callable[[Float64Array], dict[str, Float64Array]]


class Estimate(NamedTuple):
    """A point estimate and its 95% confidence limits. NaN marks an undefined value."""

    value: float
    low: float
    high: float

    def to_dict(self, name: str) -> dict[str, float | None]:
        """Return the rounded values under the keys `name`, `name_low` and `name_high`."""
        keys = (name, f"{name}_low", f"{name}_high")
        return dict(zip(keys, map(round_metric, self), strict=True))


def round_metric(value: float) -> float | None:
    """Round `value` to four decimals for JSON. NaN becomes None, and -0.0 becomes 0.0."""
    return None if np.isnan(value) else round(float(value), 4) + 0.0


@dataclass(frozen=True)
class Bootstrap:
    """The resampling settings. `out_of_fold` is true for cross-validated predictions."""

    seed: int
    out_of_fold: bool

    @property
    def design_effect(self) -> float:
        """The factor by which the variance exceeds that of independent speakers."""
        return _OUT_OF_FOLD_DESIGN_EFFECT if self.out_of_fold else 1.0

    def draw_weights(self, speaker_count: int) -> Float64Array:
        """Return read-only, unnormalized Dirichlet weights, shape (speaker_count, n_resamples)."""
        # A smaller draw equals the first rows of a larger one, so similar counts share one draw.
        row_count = 2 ** int(speaker_count).bit_length()
        return _draw_gamma_weights(self, row_count)[:speaker_count]


@lru_cache(maxsize=8)
def _draw_gamma_weights(bootstrap: Bootstrap, row_count: int) -> Float64Array:
    rng = np.random.default_rng(bootstrap.seed)
    weights = rng.standard_gamma(1 / bootstrap.design_effect, (row_count, RESAMPLE_COUNT))
    weights.flags.writeable = False
    return weights


def estimate_bounded_metrics(
    statistic: Statistic, speaker_count: int, pseudo_speaker_count: int, bootstrap: Bootstrap
) -> dict[str, Estimate]:
    """Estimate each metric of `statistic`, with limits that allow for one unobserved speaker.

    The standard bootstrap has zero width when a sample contains no error. So `statistic` gets
    `pseudo_speaker_count` extra rows after the real speakers, which it must treat as the extreme
    outcomes, such as an always wrong and an always right speaker per class. Each is included in
    turn, and the outermost percentiles are the limits. For a proportion this is the
    Clopper-Pearson interval, and for a bounded mean it is Gaffke's (2005).
    """
    is_real = np.arange(speaker_count + pseudo_speaker_count) < speaker_count
    values = statistic(is_real.astype("float64")[:, None])
    weights = bootstrap.draw_weights(speaker_count + 1)
    extended_weights = np.zeros((len(is_real), RESAMPLE_COUNT))
    extended_weights[:speaker_count] = weights[:-1]
    resampled = []
    for pseudo_index in range(speaker_count, len(is_real)):
        extended_weights[speaker_count:] = 0
        extended_weights[pseudo_index] = weights[-1]
        resampled.append(list(statistic(extended_weights).values()))
    resampled_by_metric = np.swapaxes(resampled, 0, 1)
    return {
        name: build_bounded_estimate(value.item(), metric_resamples)
        for (name, value), metric_resamples in zip(values.items(), resampled_by_metric, strict=True)
    }


def build_bounded_estimate(value: float, resampled: Float64Array) -> Estimate:
    """Return `value` with the outermost percentiles of `resampled` as its limits.

    `resampled` has shape (n_pseudo_speakers, n_resamples).
    """
    limits = np.quantile(resampled, [TAIL_PROBABILITY, 1 - TAIL_PROBABILITY], axis=1)
    candidates = np.append(limits, value)  # a NaN value makes both limits NaN
    return Estimate(value, candidates.min(), candidates.max())


def compute_t_margin(
    resampled: Float64Array, min_variance: float, speaker_count: float, bootstrap: Bootstrap
) -> float:
    """Return the half-width of a Student t interval for an approximately normal statistic.

    The variance is that of `resampled`, scaled to be unbiased for a mean. A small sample can
    greatly underestimate it, so `min_variance`, the normal-theory value for independent
    speakers, is its lower bound.
    """
    degrees_of_freedom = speaker_count - 1
    variance = resampled.var() * (speaker_count + bootstrap.design_effect) / degrees_of_freedom
    quantile = stdtrit(degrees_of_freedom, 1 - TAIL_PROBABILITY)
    return float(quantile * np.sqrt(max(variance, min_variance * bootstrap.design_effect)))
