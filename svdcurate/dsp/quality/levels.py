"""The level, clipping and DC offset of a signal."""

import math

import numpy as np
from numpy import uintp

from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.signal import Float32Array, Signal


def measure_quality(signal: Signal) -> dict[str, float]:
    """Measure the technical properties of a recording.

    A sample counts as clipped if it equals both the previous sample and the minimum or maximum of
    the signal, even if that is below full scale.

    Parameters
    ----------
    signal : Signal
        A signal that is not constant.

    Returns
    -------
    dict of str to float
        `duration_s`, `sample_rate_hz`, `level_dbfs` (RMS about the mean), `clipped_pct` and
        `dc_offset_pct` (percent of full scale).
    """
    minimum = np.float32(signal.minimum)
    maximum = np.float32(signal.maximum)
    results = [_scan_block(block, signal.mean, minimum, maximum) for block in signal.iter_blocks()]
    energies, clipped_counts = zip(*results, strict=True)
    return {
        "duration_s": signal.duration_s,
        "sample_rate_hz": signal.sample_rate,
        "level_dbfs": 10 * math.log10(sum(energies) / signal.length),
        "clipped_pct": 100 * sum(clipped_counts) / signal.length,
        "dc_offset_pct": 100 * signal.mean,
    }


@vector_kernel
def _scan_block(
    samples: Float32Array, mean: float, minimum: np.float32, maximum: np.float32
) -> tuple[float, int]:
    """Return the energy about `mean` and the clipped count of `samples`, shape (n_samples,)."""
    # No `** 2`: numba compiles it once per process, with the options of the first kernel to use it.
    energy = (samples[0] - mean) * (samples[0] - mean)
    clipped_count = 0
    for index in range(uintp(1), uintp(len(samples))):
        sample = samples[index]
        energy += (sample - mean) * (sample - mean)
        is_repeated = sample == samples[index - uintp(1)]
        clipped_count += is_repeated & ((sample == minimum) | (sample == maximum))
    return energy, clipped_count
