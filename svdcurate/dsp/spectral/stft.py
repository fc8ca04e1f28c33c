"""Short-time spectra of N_LANES frames at a time, several times faster than scipy.fft.

Arrays of shape (n, N_LANES) come from `allocate_vector_rows`, and have one frame in each column.
A complex array stores the real part of element i in row 2 i, and its imaginary part in the next.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import uintp

from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    Vector,
    broadcast_scalar,
    load_row,
    store_row,
)
from svdcurate.dsp.kernels.jit import vector_kernel
from svdcurate.dsp.signal import Float32Array, Int64Array

_SQRT_HALF_BITS = np.float32(math.sqrt(0.5)).view(np.int32)
_MANTISSA_BITS = 23


class FftPlan(NamedTuple):
    """The lookup tables for a real FFT whose size is a power of two.

    Attributes
    ----------
    cosines, sines : float32, shape (fft_size,)
        Real and imaginary parts of the twiddle factors exp(-2πik / fft_size).
    bit_reversed : int64, shape (fft_size // 2,)
        The bit-reversal permutation.
    """

    cosines: Float32Array
    sines: Float32Array
    bit_reversed: Int64Array


def build_fft_plan(fft_size: int) -> FftPlan:
    """Return the plan for a real FFT of `fft_size` samples, which must be a power of two."""
    twiddles = np.exp(-2j * np.pi * np.arange(fft_size) / fft_size)
    bit_reversed = np.zeros(1, np.int64)
    while len(bit_reversed) < fft_size // 2:
        bit_reversed = np.concatenate([2 * bit_reversed, 2 * bit_reversed + 1])
    return FftPlan(twiddles.real.astype(np.float32), twiddles.imag.astype(np.float32), bit_reversed)


def build_gaussian_window(length: int) -> Float32Array:
    """Return Praat's Gaussian window, which is offset to reach zero at both ends.

    Parameters
    ----------
    length : int
        Length in samples. The effective length is half of it.

    Returns
    -------
    window : float32, shape (length,)
    """
    offsets = (np.arange(1, length + 1) - (length + 1) / 2) / (length + 1)
    edge_value = math.exp(-12)
    window = (np.exp(-48 * offsets**2) - edge_value) / (1 - edge_value)
    return window.astype(np.float32)


@vector_kernel
def extract_frames(
    samples: Float32Array,
    frame_starts: Int64Array,
    first_frame: int,
    frame_length: int,
    frames: Float32Array,
) -> Vector:
    """Copy N_LANES consecutive frames into the columns of `frames`, and return their means.

    Parameters
    ----------
    samples : float32, shape (n_samples,)
    frame_starts : int64, shape (n_frames,)
        Index in `samples` of each frame's first sample.
    first_frame : int
        Index in `frame_starts` of the frame for column 0. Surplus columns repeat the last frame.
    frame_length : int
        Frame length in samples.
    frames : float32, shape (at least frame_length, N_LANES)
        Output.

    Returns
    -------
    means : Vector
    """
    last_frame = len(frame_starts) - 1
    # Each row is a cache line, so write four columns per pass.
    for lane in range(0, N_LANES, 4):
        source0 = samples[frame_starts[min(first_frame + lane, last_frame)] :]
        source1 = samples[frame_starts[min(first_frame + lane + 1, last_frame)] :]
        source2 = samples[frame_starts[min(first_frame + lane + 2, last_frame)] :]
        source3 = samples[frame_starts[min(first_frame + lane + 3, last_frame)] :]
        for i in range(uintp(frame_length)):
            frames[i, lane] = source0[i]
            frames[i, lane + 1] = source1[i]
            frames[i, lane + 2] = source2[i]
            frames[i, lane + 3] = source3[i]
    total = broadcast_scalar(0)
    for row in range(frame_length):
        total += load_row(frames, row)
    return total / frame_length


@vector_kernel
def apply_window(frames: Float32Array, dc_offset: Vector, window: Float32Array) -> None:
    """Subtract `dc_offset` from `frames`, multiply by `window` and zero the remaining rows.

    Parameters
    ----------
    frames : float32, shape (fft_size, N_LANES)
        Modified in place.
    dc_offset : Vector
    window : float32, shape (frame_length,)
    """
    for i in range(len(window)):
        store_row(frames, i, (load_row(frames, i) - dc_offset) * window[i])
    for i in range(len(window), len(frames)):
        store_row(frames, i, broadcast_scalar(0))


@vector_kernel
def compute_power_spectra(frames: Float32Array, plan: FftPlan, power: Float32Array) -> None:
    """Compute the squared FFT magnitudes of `frames`, from 0 Hz to the Nyquist frequency.

    Parameters
    ----------
    frames : float32, shape (fft_size, N_LANES)
        Overwritten with intermediate values.
    plan : FftPlan
    power : float32, shape (fft_size // 2 + 1, N_LANES)
        Output.
    """
    apply_complex_fft(frames, plan)
    nyquist_bin = len(frames) // 2
    for k in range(nyquist_bin // 2 + 1):
        real, imag, mirror_real, mirror_imag = _unpack_real_fft_bins(frames, plan, k)
        store_row(power, k, real * real + imag * imag)
        store_row(power, nyquist_bin - k, mirror_real * mirror_real + mirror_imag * mirror_imag)


@vector_kernel
def apply_cosine_transform(values: Float32Array, plan: FftPlan, scratch: Float32Array) -> None:
    """Replace `values` by their DCT-I.

    The DCT-I of a power spectrum is the autocorrelation multiplied by the FFT size.

    Parameters
    ----------
    values : float32, shape (fft_size // 2 + 1, N_LANES)
    plan : FftPlan
    scratch : float32, shape (fft_size, N_LANES)
    """
    nyquist_bin = len(scratch) // 2
    for k in range(nyquist_bin):
        store_row(scratch, k, load_row(values, k))
        store_row(scratch, nyquist_bin + k, load_row(values, nyquist_bin - k))
    apply_complex_fft(scratch, plan)
    for k in range(nyquist_bin // 2 + 1):
        real, _, mirror_real, _ = _unpack_real_fft_bins(scratch, plan, k)
        store_row(values, k, real)
        store_row(values, nyquist_bin - k, mirror_real)


@vector_kernel
def apply_log(rows: Float32Array, epsilon: float) -> None:
    """Replace each value by ln(value + epsilon), to float32 precision.

    This uses a series, because LLVM does not vectorise `math.log`.

    Parameters
    ----------
    rows : float32, shape (n_rows, N_LANES)
        Non-negative values.
    epsilon : float
    """
    values = rows.reshape(-1)
    for i in range(len(values)):
        # Decompose the value into 2 ** exponent * mantissa, with the mantissa from √½ to √2.
        bits = np.float32(values[i] + np.float32(epsilon)).view(np.int32)
        exponent = np.int32(np.int32(bits - _SQRT_HALF_BITS) >> _MANTISSA_BITS)
        mantissa = np.int32(bits - (exponent << _MANTISSA_BITS)).view(np.float32)
        # ln(mantissa) = 2 artanh(u) = 2 (u + u³/3 + u⁵/5 + u⁷/7 + ...)
        u = (mantissa - np.float32(1)) / (mantissa + np.float32(1))
        u_squared = u * u
        higher_terms = np.float32(2 / 3) + u_squared * (
            np.float32(2 / 5) + u_squared * np.float32(2 / 7)
        )
        exponent_log = np.float32(exponent) * np.float32(math.log(2))
        mantissa_log = u * (np.float32(2) + u_squared * higher_terms)
        values[i] = exponent_log + mantissa_log


@vector_kernel
def apply_complex_fft(rows: Float32Array, plan: FftPlan) -> None:
    """Replace a complex array by its FFT, in bit-reversed order.

    The algorithm is decimation in frequency, with two radix-2 stages per pass.

    Parameters
    ----------
    rows : float32, shape (n_rows, N_LANES)
        `n_rows // 2` complex elements.
    plan : FftPlan
        Plan of a real FFT of size `n_rows`.
    """
    n_rows = len(rows)
    block_size = n_rows
    while block_size >= 8:
        quarter = block_size // 4
        twiddle_stride = n_rows // block_size
        for block_start in range(0, n_rows, block_size):
            for offset in range(0, quarter, 2):
                twiddle = offset * twiddle_stride
                # The row indices of the butterfly's four elements.
                a = block_start + offset
                b = a + quarter
                c = a + 2 * quarter
                d = a + 3 * quarter
                # ac and bd are the sums of these elements, and u and v are their differences.
                ac_real, ac_imag, u_real, u_imag = _compute_butterfly(rows, a, c)
                bd_real, bd_imag, v_real, v_imag = _compute_butterfly(rows, b, d)
                _store_complex(rows, a, (ac_real + bd_real, ac_imag + bd_imag))
                output = _apply_twiddle(ac_real - bd_real, ac_imag - bd_imag, plan, 2 * twiddle)
                _store_complex(rows, b, output)
                output = _apply_twiddle(u_real + v_imag, u_imag - v_real, plan, twiddle)
                _store_complex(rows, c, output)
                output = _apply_twiddle(u_real - v_imag, u_imag + v_real, plan, 3 * twiddle)
                _store_complex(rows, d, output)
        block_size = quarter
    if block_size == 4:  # the number of stages is odd, so one remains
        for row in range(0, n_rows, 4):
            sum_real, sum_imag, diff_real, diff_imag = _compute_butterfly(rows, row, row + 2)
            _store_complex(rows, row, (sum_real, sum_imag))
            _store_complex(rows, row + 2, (diff_real, diff_imag))


@vector_kernel
def _unpack_real_fft_bins(
    rows: Float32Array, plan: FftPlan, k: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Compute two bins of a real FFT from the complex FFT of half the size.

    Parameters
    ----------
    rows : float32, shape (fft_size, N_LANES)
        Real frames after `apply_complex_fft`.
    plan : FftPlan
    k : int
        Bin index, from 0 to `fft_size // 4`.

    Returns
    -------
    real, imag : Vector
        Bin `k`.
    mirror_real, mirror_imag : Vector
        The complex conjugate of bin `fft_size // 2 - k`.
    """
    bit_reversed = plan.bit_reversed
    index = bit_reversed[uintp(k)]
    mirror_index = bit_reversed[uintp(-k & (len(bit_reversed) - 1))]
    even_real, odd_real, odd_imag, even_imag = _compute_butterfly(rows, 2 * index, 2 * mirror_index)
    rotated_real, rotated_imag = _apply_twiddle(odd_real, 0 - odd_imag, plan, k)
    return (
        0.5 * (even_real + rotated_real),
        0.5 * (even_imag + rotated_imag),
        0.5 * (even_real - rotated_real),
        0.5 * (even_imag - rotated_imag),
    )


@vector_kernel
def _compute_butterfly(
    rows: Float32Array, row_a: int, row_b: int
) -> tuple[Vector, Vector, Vector, Vector]:
    """Return the real and imaginary parts of a + b, then those of a - b.

    a and b are the complex elements that start at `row_a` and `row_b` of `rows`, which has shape
    (n_rows, N_LANES).
    """
    a_real = load_row(rows, row_a)
    a_imag = load_row(rows, row_a + 1)
    b_real = load_row(rows, row_b)
    b_imag = load_row(rows, row_b + 1)
    return a_real + b_real, a_imag + b_imag, a_real - b_real, a_imag - b_imag


@vector_kernel
def _apply_twiddle(real: Vector, imag: Vector, plan: FftPlan, index: int) -> tuple[Vector, Vector]:
    """Return the real and imaginary parts of a complex vector times twiddle factor `index`."""
    cosine = plan.cosines[uintp(index)]
    sine = plan.sines[uintp(index)]
    return real * cosine - imag * sine, real * sine + imag * cosine


@vector_kernel
def _store_complex(rows: Float32Array, row: int, value: tuple[Vector, Vector]) -> None:
    """Store the real part of `value` in `rows[row]`, and its imaginary part in the next row."""
    store_row(rows, row, value[0])
    store_row(rows, row + 1, value[1])
