"""Praat's results for the tests' synthetic signals, stored so that the tests do not need Praat."""

import json
from pathlib import Path

import numpy as np
import pytest

REFERENCES_PATH = Path(__file__).with_suffix(".json")
# The function that the fixture `praat` returns while tests/support/update_praat_references.py runs.
RECORDER_KEY = pytest.StashKey()
_CHIRP_RATES = np.sqrt([2, 3, 5, 7])
_SIGNATURE_TOLERANCE = 1e-4  # relative to the signal's norm without its DC offset, so -80 dB


def compute_signature(samples):
    """Project `samples` onto broadband chirps.

    A change to the samples moves each projection by about the norm of that change. Unlike a hash,
    the signature therefore tolerates the rounding differences between CPUs.
    """
    squared_indices = np.arange(len(samples), dtype=np.float64) ** 2
    chirps = np.cos(np.outer(_CHIRP_RATES, squared_indices))
    return chirps @ np.asarray(samples, np.float64)


def describe_request(analysis, samples, sample_rate, options):
    """Return the fields that a stored reference must match exactly."""
    return {
        "analysis": analysis,
        "options": options,
        "rate": sample_rate,
        "sample_count": len(samples),
    }


def get_praat_result(analysis, samples, sample_rate, **options):
    """Return the stored result of the function `analysis` of tests/support/praat.py.

    Raise LookupError if no result is stored for these samples and options.
    """
    request = describe_request(analysis, samples, sample_rate, options)
    signature = compute_signature(samples)
    tolerance = _SIGNATURE_TOLERANCE * np.linalg.norm(samples - np.mean(samples))
    for reference in json.loads(REFERENCES_PATH.read_bytes())["references"]:
        is_same_signal = np.abs(signature - reference["signature"]).max() <= tolerance
        if reference["request"] == request and is_same_signal:
            return reference["result"]
    raise LookupError(
        f"{REFERENCES_PATH.name} has no result for {request} with these samples: "
        "the signal is new or has changed. Run `make praat-references`."
    )


@pytest.fixture
def praat(pytestconfig):
    """Return a function with the parameters and the result of `get_praat_result`."""
    return pytestconfig.stash.get(RECORDER_KEY, get_praat_result)
