"""Tests of the Δ and ΔΔ coefficients."""

import numpy as np
import pytest

from svdcurate.dsp.spectral.deltas import append_deltas


def test_append_deltas_returns_the_derivatives_of_a_parabola():
    times = np.arange(30, dtype=np.float32)
    frames = append_deltas(np.tile(times[:, None] ** 2, 13))
    deltas = frames[:, 13]
    delta_deltas = frames[:, 26]
    np.testing.assert_allclose(deltas[5:-5], 2 * times[5:-5], rtol=1e-5)
    np.testing.assert_allclose(delta_deltas[5:-5], 2, rtol=1e-4)
    assert deltas[0] == pytest.approx((1 + 8 + 27 + 64) / 60)
