"""Tests of the SIMD transforms against SciPy and NumPy."""

import numpy as np
import pytest
from scipy import fft

from svdcurate.dsp.kernels.frame_vectors import N_LANES, allocate_vector_rows
from svdcurate.dsp.spectral.stft import (
    apply_cosine_transform,
    apply_log,
    build_fft_plan,
    compute_power_spectra,
)

FFT_SIZES = [8, 16, 512, 1024]


def make_random_rows(n_rows):
    rows = allocate_vector_rows(n_rows)
    rows[:] = np.random.default_rng(n_rows).normal(size=(n_rows, N_LANES))
    return rows


@pytest.mark.parametrize("fft_size", FFT_SIZES)
def test_compute_power_spectra_matches_scipy(fft_size):
    frames = make_random_rows(fft_size)
    power = allocate_vector_rows(fft_size // 2 + 1)
    expected = np.abs(fft.rfft(frames.astype(float), axis=0)) ** 2
    compute_power_spectra(frames, build_fft_plan(fft_size), power)
    np.testing.assert_allclose(power, expected, atol=1e-5 * fft_size)


@pytest.mark.parametrize("fft_size", FFT_SIZES)
def test_apply_cosine_transform_matches_scipy(fft_size):
    values = make_random_rows(fft_size // 2 + 1)
    expected = fft.dct(values.astype(float), type=1, axis=0)
    apply_cosine_transform(values, build_fft_plan(fft_size), allocate_vector_rows(fft_size))
    np.testing.assert_allclose(values, expected, atol=2e-6 * fft_size**0.5)


def test_apply_log_matches_numpy_across_the_float32_range():
    values = allocate_vector_rows(500)
    values.flat[1:] = np.geomspace(1e-35, 1e35, values.size - 1)
    expected = np.log(values.astype(float) + 1e-30)
    apply_log(values, 1e-30)
    np.testing.assert_allclose(values, expected, rtol=2e-7, atol=2e-7)
