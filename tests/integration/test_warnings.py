"""A default run prints no library warning, and the tests fail on deprecated calls."""

import re
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import pytest
from numba.core.errors import NumbaDeprecationWarning, NumbaPendingDeprecationWarning

# Each worker's first call is small. Its later calls import a module that allocates 400 MB, and
# outlast the interval of one second between loky's memory checks.
LATE_IMPORT_SCRIPT = """
import os, sys, time
from svdcurate.io.parallel import map_in_processes

def get_process_id():
    if "SECOND_CALL" in os.environ:
        import large_module
        time.sleep(1.1)
    os.environ["SECOND_CALL"] = "1"
    return os.getpid()

list(map_in_processes(get_process_id, [()] * 7, 2, sys.argv[1:]))
"""


def test_repro_prints_no_warning(demo):
    log = (demo / "repro.log").read_text()
    assert "Running stage" in log
    assert re.findall(r"^.*(?:\w*Warning:|WARNING).*$", log, re.MULTILINE) == []


@pytest.mark.slow
@pytest.mark.parametrize(
    ("preload_modules", "is_restarted"), [([], True), (["large_module"], False)]
)
def test_map_in_processes_keeps_its_workers_with_preload_modules(
    tmp_path, preload_modules, is_restarted
):
    (tmp_path / "large_module.py").write_text("DATA = b'x' * 400_000_000\n")
    result = subprocess.run(
        [sys.executable, "-c", LATE_IMPORT_SCRIPT, *preload_modules],
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert result.returncode == 0, result.stderr
    assert ("A worker stopped" in result.stderr) == is_restarted


@pytest.mark.parametrize(
    "category",
    [
        DeprecationWarning,
        PendingDeprecationWarning,
        FutureWarning,
        np.exceptions.VisibleDeprecationWarning,
        pd.errors.PandasChangeWarning,
        NumbaDeprecationWarning,
        NumbaPendingDeprecationWarning,
    ],
)
def test_pytest_raises_deprecation_warnings(category):
    with pytest.raises(category):
        warnings.warn(category("deprecated call"), stacklevel=1)
