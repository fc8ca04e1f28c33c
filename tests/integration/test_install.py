"""Tests of the Makefile's installation steps, the declared dependencies and the wheel."""

import ast
import os
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions

import pytest
from hatchling.builders.wheel import WheelBuilder
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from svdcurate.releases.build import build_release
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import REPOSITORY_ROOT, run_cli

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

PROJECT = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
INSTALL_UV = "pip uv"
INSTALL_CPU_TORCH = "uv torch --torch-backend cpu"
INSTALL_PACKAGE = "uv --editable ."
# Replaces python, pip and uv. It logs each installation, and fails if given FAILING_ARGUMENT.
STUB_SCRIPT = """#!/bin/sh
case "$*" in
  *version_info*) [ -z "$IS_OLD_PYTHON" ];;
  *platform*) echo "$PLATFORM";;
  "-m venv"*) mkdir -p "$3/bin" && cp "$0" "$3/bin/python" && cp "$0" "$3/bin/pip";;
  "install --quiet uv") echo "pip uv" >> install.log && cp "$0" .venv/bin/uv;;
  "pip install --quiet --python .venv/bin/python "*) shift 5; echo "uv $*" >> install.log
    for argument in "$@"; do [ "$argument" != "$FAILING_ARGUMENT" ] || exit 1; done;;
esac
"""
NO_TORCH_SCRIPT = """
import sys
import svdcurate
from svdcurate.ui.cli import app

audio_path = sys.argv[1]
dataset = svdcurate.load("releases/1.0.0")
assert svdcurate.measure(audio_path)["hnr_db"].notna().all()
assert len(dataset.check(audio_path)) == 1
assert svdcurate.predict(audio_path, release="releases/1.0.0")["score"].notna().all()
release_option = ["--release", "releases/1.0.0"]
for command in (["measure"], ["check", *release_option], ["predict", *release_option]):
    status = app([*command, audio_path, "-o", f"{command[0]}.csv"], standalone_mode=False)
    assert status in (None, 0, 1)
assert "torch" not in sys.modules
"""


@pytest.fixture
def run_make(tmp_path):
    """Return a function that runs make with stubs, and returns its result and the installations."""
    if not shutil.which("make"):
        pytest.skip("make is not installed")
    for name in ("Makefile", "pyproject.toml"):
        shutil.copy(REPOSITORY_ROOT / name, tmp_path)
    (tmp_path / "stub").write_text(STUB_SCRIPT)
    (tmp_path / "stub").chmod(0o755)
    log_path = tmp_path / "install.log"
    log_path.touch()

    def run_target(target=".venv/.installed", **variables):
        env = {"PATH": os.environ["PATH"], "PYTHON": "./stub", "PLATFORM": "Linux x86_64"}
        result = subprocess.run(
            ["make", target], cwd=tmp_path, env=env | variables, capture_output=True, text=True
        )
        return result, log_path.read_text().splitlines()

    return run_target


@pytest.mark.parametrize(
    ("variables", "expected_torch_installations"),
    [
        ({}, [INSTALL_CPU_TORCH]),
        ({"PLATFORM": "Linux aarch64"}, [INSTALL_CPU_TORCH]),
        ({"FAILING_ARGUMENT": "--torch-backend"}, [INSTALL_CPU_TORCH]),
        ({"PLATFORM": "Darwin arm64"}, []),
        ({"TORCH": "torch --no-index"}, ["uv torch --no-index"]),
    ],
)
def test_make_installs_the_cpu_build_of_torch_if_available(
    run_make, variables, expected_torch_installations
):
    result, installations = run_make(**variables)
    assert result.returncode == 0
    assert installations == [INSTALL_UV, *expected_torch_installations, INSTALL_PACKAGE]
    assert ("several GB" in result.stderr) == ("FAILING_ARGUMENT" in variables)


@pytest.mark.parametrize(
    ("variables", "expected_message"),
    [
        ({"PLATFORM": "Darwin x86_64"}, "Intel Macs"),
        ({"IS_OLD_PYTHON": "yes"}, "Python 3.15 or later"),
    ],
)
def test_make_rejects_an_unsupported_system_before_downloading(
    run_make, variables, expected_message
):
    result, installations = run_make(**variables)
    assert result.returncode == 2
    assert installations == []
    assert expected_message in result.stderr


@pytest.mark.parametrize(
    ("target", "extra"),
    [("test", "test"), ("bench", "bench"), ("praat-references", "bench")],
)
def test_make_installs_the_extra_of_its_target(run_make, target, extra):
    _, installations = run_make(target)
    assert installations[-1] == f"uv --editable .[{extra}]"


def test_parselmouth_is_required_only_by_the_bench_extra():
    groups = {"dependencies": PROJECT["dependencies"], **PROJECT["optional-dependencies"]}
    assert [name for name in groups if "parselmouth" in " ".join(groups[name])] == ["bench"]


def find_imported_packages():
    """Return the top-level names of all modules that svdcurate imports."""
    module_names = set()
    for path in REPOSITORY_ROOT.glob("svdcurate/**/*.py"):
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.ImportFrom) and node.module:
                module_names.add(node.module)
            elif isinstance(node, ast.Import | ast.ImportFrom):
                module_names.update(alias.name for alias in node.names)
    return {name.partition(".")[0] for name in module_names}


@pytest.mark.slow
def test_declared_dependencies_match_the_imports():
    third_party_packages = find_imported_packages() - sys.stdlib_module_names - {"svdcurate"}
    distributions = packages_distributions() | {"distributed": ["dask"]}
    imported_packages = {
        canonicalize_name(distributions[package][0]) for package in third_party_packages
    }

    extras = PROJECT["optional-dependencies"]
    requirements = [*PROJECT["dependencies"], *extras["dask"], *extras["embedding"]]
    declared_packages = {
        canonicalize_name(Requirement(requirement).name) for requirement in requirements
    }
    # pygtrie is declared only to cap it for DVC.
    assert imported_packages == declared_packages - {"pygtrie"}


@pytest.mark.slow
def test_wheel_contains_every_package_file(tmp_path):
    builder = WheelBuilder(str(REPOSITORY_ROOT))
    (wheel_path,) = builder.build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel_path) as archive:
        member_names = set(archive.namelist())
    expected_names = {
        path.relative_to(REPOSITORY_ROOT).as_posix()
        for path in REPOSITORY_ROOT.glob("svdcurate/**/*.*")
        if "__pycache__" not in path.parts
    }
    assert expected_names <= member_names
    assert "svdcurate/ui/review/page/main.js" in member_names
    assert "svdcurate/analysis/report/templates/tables.js" in member_names


@pytest.mark.slow
def test_measure_check_and_predict_never_import_torch(tmp_path, monkeypatch):
    source = clinic.write_corpus(tmp_path / "source", clinic.make_sessions(48))
    root = clinic.create_workspace(tmp_path / "ws", source, models=["reference"])
    for slow_plot in ("plot_measures", "plot_treatments"):
        target = f"svdcurate.analysis.report.dataset_report.{slow_plot}"
        monkeypatch.setattr(target, lambda *_: None)
    run_cli("repro", cwd=root)
    build_release(Workspace(root), "1.0.0", root / "releases/1.0.0")
    command = [sys.executable, "-c", NO_TORCH_SCRIPT, source / "5001-a_n.wav"]
    result = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert {path.stem for path in root.glob("*.csv")} >= {"measure", "check", "predict"}
