"""Contact quotient, F0 and jitter from the regular cycles of an EGG."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from svdcurate.dsp.egg.cycles import (
    CORRELATION,
    ENERGY,
    HYBRID_QUOTIENT,
    PERIOD,
    QUOTIENT,
    TIME,
    find_cycles,
)
from svdcurate.dsp.pitch.first_pass import (
    FIRST_PASS_CEILING_HZ,
    FIRST_PASS_FLOOR_HZ,
    is_mains_frequency,
)
from svdcurate.dsp.signal import Float64Array, Signal

_MIN_CORRELATION = 0.8
_MAX_PERIOD_RATIO = 1.3  # ratio of consecutive periods, as in the voice report
_MIN_RELATIVE_AMPLITUDE = 0.05  # relative to the typical cycle; weaker cycles are hum in a pause
_MIN_CYCLE_PAIRS = 10
_MIN_REGULAR_ENERGY_FRACTION = 0.5
_PERIOD_QUANTILES = np.array([0.02, 0.5, 0.98])
_MAX_RELIABLE_F0_RATIO = 1.8  # ratio of the 98th to the 2nd percentile
_MAX_SINE_SKEWNESS = 0.2
_MAX_MAINS_PHASE_SD = 0.005  # periods


@dataclass(frozen=True)
class ContactMeasures:
    """Statistics of the regular cycles of an EGG.

    Attributes
    ----------
    quotient : float
        The mean fraction of a cycle in which the signal is above 30% of its range.
    hybrid_quotient : float
        The mean fraction of a cycle from the steepest rise to the fall through 3/7 of the range.
    jitter_pct : float
        The mean absolute difference of consecutive periods, in percent of the mean period.
    f0_hz, low_hz, high_hz : float
        The median, the 2nd percentile and the 98th percentile of F0.
    is_reliable : bool
        Whether this F0 may override that of the microphone signal.
    """

    quotient: float
    hybrid_quotient: float
    jitter_pct: float
    f0_hz: float
    low_hz: float
    high_hz: float
    is_reliable: bool


def measure_contact(signal: Signal) -> ContactMeasures | None:
    """Measure vocal fold contact.

    Parameters
    ----------
    signal : Signal
        An EGG of either polarity.

    Returns
    -------
    ContactMeasures or None
        None if `signal` is noise or mains hum, or has too few regular cycles.
    """
    cycles, skewness = find_cycles(signal)
    is_regular_pair = _mark_regular_pairs(cycles)
    if is_regular_pair.sum() < _MIN_CYCLE_PAIRS:
        return None
    is_regular = np.append(is_regular_pair, False) | np.append(False, is_regular_pair)
    energies = cycles[:, ENERGY]
    if energies[is_regular].sum() < _MIN_REGULAR_ENERGY_FRACTION * energies.sum():
        return None
    regular_cycles = cycles[is_regular]
    if _is_hum(regular_cycles, skewness):
        return None

    # The percentiles are weighted by duration, like those of a pitch track.
    sorted_periods_s = np.sort(regular_cycles[:, PERIOD])
    cumulative_s = sorted_periods_s.cumsum()
    quantile_indices = cumulative_s.searchsorted(cumulative_s[-1] * _PERIOD_QUANTILES)
    high_hz, median_hz, low_hz = 1 / sorted_periods_s[quantile_indices]
    period_differences_s = np.abs(np.diff(cycles[:, PERIOD]))[is_regular_pair]
    # Rumble has no abrupt closures, and period doubling gives two F0 values an octave apart.
    is_reliable = skewness > _MAX_SINE_SKEWNESS and high_hz < _MAX_RELIABLE_F0_RATIO * low_hz
    return ContactMeasures(
        quotient=float(regular_cycles[:, QUOTIENT].mean()),
        hybrid_quotient=float(regular_cycles[:, HYBRID_QUOTIENT].mean()),
        jitter_pct=float(100 * period_differences_s.mean() / sorted_periods_s.mean()),
        f0_hz=float(median_hz),
        low_hz=float(low_hz),
        high_hz=float(high_hz),
        is_reliable=bool(is_reliable),
    )


def _mark_regular_pairs(cycles: Float64Array) -> NDArray[np.bool_]:
    """Mark the pairs of consecutive cycles that are both valid and have similar periods.

    Parameters
    ----------
    cycles : float64, shape (n_cycles, 6)
        From `find_cycles`.

    Returns
    -------
    bool, shape (n_cycles - 1,)
    """
    periods_s = cycles[:, PERIOD]
    energies = cycles[:, ENERGY]
    is_valid = cycles[:, CORRELATION] > _MIN_CORRELATION
    is_valid &= (cycles[:, QUOTIENT] < 1) & (cycles[:, HYBRID_QUOTIENT] < 1)
    is_valid &= (periods_s > 1 / FIRST_PASS_CEILING_HZ) & (periods_s < 1 / FIRST_PASS_FLOOR_HZ)
    is_valid &= energies * energies.sum() > _MIN_RELATIVE_AMPLITUDE**2 * (energies @ energies)
    is_regular_pair = is_valid[:-1] & is_valid[1:]
    is_regular_pair &= periods_s[1:] < _MAX_PERIOD_RATIO * periods_s[:-1]
    is_regular_pair &= periods_s[:-1] < _MAX_PERIOD_RATIO * periods_s[1:]
    return is_regular_pair


def _is_hum(cycles: Float64Array, skewness: float) -> bool:
    """Return whether `cycles`, shape (n_cycles, 6), are mains interference.

    A loose electrode picks up the mains frequency or its second harmonic. That signal is either
    sinusoidal (a low slope `skewness`) or has a more stable phase than a voice.
    """
    f0_hz = float(1 / cycles[:, PERIOD].mean())
    if not (is_mains_frequency(f0_hz) or is_mains_frequency(f0_hz / 2)):
        return False
    times_s = cycles[:, TIME]
    phases = np.unwrap(times_s * f0_hz % 1, period=1)
    phase_residuals = phases - np.polyval(np.polyfit(times_s, phases, 1), times_s)
    return bool(skewness < _MAX_SINE_SKEWNESS or phase_residuals.std() < _MAX_MAINS_PHASE_SD)
