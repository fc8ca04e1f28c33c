"""Tests of the on-disk cache of compiled kernels."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import svdcurate
from svdcurate.io.fingerprint import compute_code_fingerprint


@pytest.mark.slow
def test_kernel_is_recompiled_if_its_cache_files_are_truncated(tmp_path):
    samples = [0.0, 1] * 800
    expected_dbfs = svdcurate.measure(samples, rate=8000, features="quality")["level_dbfs"][0]
    fingerprint = compute_code_fingerprint("svdcurate.dsp.quality.levels")
    shutil.copytree(Path(os.environ["NUMBA_CACHE_DIR"], fingerprint), tmp_path / fingerprint)
    env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}
    cache_paths = list(tmp_path.rglob("levels.*.nb[ci]"))
    assert cache_paths
    for path in cache_paths:
        path.write_bytes(path.read_bytes()[:40])

    script = (
        f"import svdcurate; row = svdcurate.measure({samples}, rate=8000, features='quality');"
        "print(row['level_dbfs'][0])"
    )
    output = subprocess.check_output([sys.executable, "-c", script], env=env)
    assert float(output) == expected_dbfs
    assert expected_dbfs == pytest.approx(20 * np.log10(0.5), abs=0.01)
