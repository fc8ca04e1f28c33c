"""A fuzz test of all kernels with numba's bounds checking enabled."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.helpers import REPOSITORY_ROOT


@pytest.mark.slow
def test_kernels_stay_within_array_bounds():
    # numba's cache key ignores NUMBA_BOUNDSCHECK, so these kernels need a separate directory.
    cache_directory = Path(os.environ["NUMBA_CACHE_DIR"], "bounds-checked")
    env = os.environ | {"NUMBA_BOUNDSCHECK": "1", "NUMBA_CACHE_DIR": str(cache_directory)}
    script = REPOSITORY_ROOT / "tests/support/fuzz_kernels.py"
    n_periodic_signals = int(subprocess.check_output([sys.executable, script], env=env))
    assert n_periodic_signals > 50  # the kernels after pitch tracking run only on periodic signals
