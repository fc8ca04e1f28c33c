"""Tests of the inner loops of cross-correlation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from svdcurate.dsp.kernels.products import add_lagged_products
from svdcurate.dsp.kernels.simd import LAG_BLOCK_SIZE


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=50)
@given(length=st.integers(0, 300), first_lag=st.integers(-50, 50))
def test_add_lagged_products_matches_numpy(length, first_lag):
    samples = np.random.default_rng(length).normal(size=1000).astype(np.float32)
    start = 60
    stop = start + length
    n_lags = 2 * LAG_BLOCK_SIZE
    sums = np.ones(n_lags, np.float32)
    add_lagged_products(samples, start, stop, first_lag, n_lags, sums)
    expected = [
        1 + samples[start:stop] @ samples[start + lag : stop + lag]
        for lag in range(first_lag, first_lag + n_lags)
    ]
    np.testing.assert_allclose(sums, expected, atol=1e-3)


def test_add_lagged_products_rejects_out_of_bounds_lags():
    samples = np.ones(100, np.float32)
    sums = np.zeros(LAG_BLOCK_SIZE, np.float32)
    with pytest.raises(IndexError):
        add_lagged_products(samples, 0, 90, 0, LAG_BLOCK_SIZE, sums)
