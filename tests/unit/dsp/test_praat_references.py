"""A stored Praat result is returned only for the signal that it was computed from."""

import numpy as np
import pytest

from tests.support.helpers import make_vowel
from tests.support.praat_references import get_praat_result

SAMPLE_RATE = 10_000
# The CPPS of this signal is stored for spectral/test_cepstrum.py.
SAMPLES = make_vowel(sample_rate=SAMPLE_RATE, hnr_db=12)


def test_get_praat_result_tolerates_rounding():
    expected = get_praat_result("measure_cpps_db", SAMPLES, SAMPLE_RATE)
    assert get_praat_result("measure_cpps_db", SAMPLES.astype(np.float32), SAMPLE_RATE) == expected


@pytest.mark.parametrize(
    ("samples", "options"),
    [
        (make_vowel(sample_rate=SAMPLE_RATE, hnr_db=12.1), {}),
        (make_vowel(sample_rate=SAMPLE_RATE, hnr_db=12, seed=1), {}),
        (SAMPLES * 1.001, {}),
        (SAMPLES[::-1], {}),
        (SAMPLES[:-1], {}),
        (SAMPLES, {"ceiling_hz": 600}),
    ],
)
def test_get_praat_result_rejects_a_changed_request(samples, options):
    with pytest.raises(LookupError, match="make praat-references"):
        get_praat_result("measure_cpps_db", samples, SAMPLE_RATE, **options)
