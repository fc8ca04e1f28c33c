"""Generation of a workspace's schema files."""

import subprocess
import sys

import pytest


@pytest.mark.slow
def test_compose_schemas_does_not_import_numerical_libraries():
    script = """
import sys
import svdcurate.ui.cli
from svdcurate.features.workspace_schemas import compose_schemas

compose_schemas("str")
print({"numpy", "numba", "pandas"} & set(sys.modules))
"""
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
