"""Shared fixtures, and the markers and the order of the tests."""

import gc
import logging
import os
import shutil
from collections import defaultdict
from enum import IntEnum, auto
from pathlib import Path

import pytest
from platformdirs import user_cache_path

from tests.support import clinic
from tests.support.dvc_workspaces import private_workspace, public_workspace  # noqa: F401
from tests.support.helpers import (
    build_directory_once,
    disable_figures,
    edit_params,
    run_cli,
    run_cli_subprocess,
)
from tests.support.in_process import use_in_process_pipeline
from tests.support.legacy import format1, format2, format2_private  # noqa: F401
from tests.support.measurement_memoization import memoize_measurements
from tests.support.praat_references import praat  # noqa: F401
from tests.support.task_workspace import task_workspace  # noqa: F401

# One xdist worker builds each of these, and blocks any other worker that requests it meanwhile.
_SHARED_WORKSPACE_FIXTURES = {
    "demo",
    "sample",
    "released",
    "public_workspace",
    "private_workspace",
    "task_workspace",
    "format1",
    "format2",
    "format2_private",
}
# A test gets a marker if it uses one of these fixtures, directly or through another fixture.
_FIXTURES_BY_MARKER = {
    "real_data": {"shared"},
    "browser": {"browser"},
    "slow": _SHARED_WORKSPACE_FIXTURES,
}
# These files start first. Each compiles different kernels, so no two workers compile the same ones.
_COMPILING_FILES = ["test_fuzz.py", "test_pipeline.py", "test_format1.py", "test_format2.py"]
_INTEGRATION_DIRECTORY = Path(__file__).parent / "integration"
# Software emulation of a GPU would occupy a CPU core.
_CHROMIUM_ARGUMENTS = ["--disable-gpu", "--disable-software-rasterizer"]


class _Phase(IntEnum):
    """The groups of test files, in the order in which they run."""

    COMPILE_KERNELS = auto()
    BUILD_WORKSPACES = auto()
    INTEGRATION = auto()
    USE_WORKSPACES = auto()
    SLOW_UNIT = auto()
    QUICK_UNIT = auto()


def pytest_configure(config):
    """Configure this process. xdist workers and subprocesses inherit the environment variables."""
    # There is one xdist worker per core, so nothing else may start threads or processes.
    os.environ["OMP_NUM_THREADS"] = "1"
    os.environ["LOKY_MAX_CPU_COUNT"] = "1"
    # Without cached bytecode, each subprocess would compile the package.
    os.environ.pop("PYTHONDONTWRITEBYTECODE", None)
    logging.getLogger("svdcurate").setLevel(logging.INFO)
    gc.set_threshold(200_000)  # the same threshold as in the CLI
    config.option.loadscopereorder = False  # otherwise xdist sorts the files by their test count


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Add the markers, and schedule the slow files first so that all workers finish together."""
    for item in items:
        for marker, fixture_names in _FIXTURES_BY_MARKER.items():
            if not fixture_names.isdisjoint(item.fixturenames):
                item.add_marker(marker)
        # All tests of a file run in one worker, so that its fixtures are built once.
        relative_path = item.nodeid.partition("::")[0]
        item.add_marker(pytest.mark.xdist_group(relative_path))

    file_ranks = _rank_files(items)
    items.sort(key=lambda item: file_ranks[item.path])


def _rank_files(items):
    """Return the sort key of each test file, by its path.

    The first file that needs each shared workspace runs early, and the others that need one run
    after the remaining integration tests. By then it is built, so no worker waits for it.
    """
    workspaces_by_path = defaultdict(set)
    for item in items:
        workspaces_by_path[item.path] |= _SHARED_WORKSPACE_FIXTURES.intersection(item.fixturenames)
    slow_paths = {
        item.path for item in items if any(map(item.get_closest_marker, _FIXTURES_BY_MARKER))
    }
    built_workspaces = set()
    for path, workspaces in workspaces_by_path.items():
        if path.name in _COMPILING_FILES:
            built_workspaces |= workspaces

    ranks = {}
    for path, workspaces in workspaces_by_path.items():
        if path.name in _COMPILING_FILES:
            ranks[path] = (_Phase.COMPILE_KERNELS, _COMPILING_FILES.index(path.name))
        elif not workspaces <= built_workspaces:
            ranks[path] = (_Phase.BUILD_WORKSPACES,)
            built_workspaces |= workspaces
        elif workspaces:
            ranks[path] = (_Phase.USE_WORKSPACES,)
        elif path.is_relative_to(_INTEGRATION_DIRECTORY):
            ranks[path] = (_Phase.INTEGRATION,)
        elif path in slow_paths:
            ranks[path] = (_Phase.SLOW_UNIT,)
        else:
            ranks[path] = (_Phase.QUICK_UNIT,)
    return ranks


@pytest.fixture(scope="session", autouse=True)
def _isolated_environment(tmp_path_factory):
    """Isolate the tests from the user's caches and git configuration, except for numba's cache."""
    os.environ["DVC_SITE_CACHE_DIR"] = str(tmp_path_factory.mktemp("dvc-site"))
    os.environ["DVC_NO_ANALYTICS"] = "1"
    os.environ["HF_HUB_OFFLINE"] = "1"
    os.environ.setdefault("NUMBA_CACHE_DIR", str(user_cache_path("svdcurate") / "kernels"))
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    # Git has no configured identity, as on a new machine.
    os.environ["GIT_CONFIG_GLOBAL"] = os.devnull
    os.environ["GIT_CONFIG_SYSTEM"] = os.devnull


@pytest.fixture(scope="module")
def in_process_pipeline():
    """Run DVC and its stages in this process, until the end of the test module.

    Request this in modules that call `svdcurate.repro`, `svdcurate.init`, `run_dvc` and similar
    functions directly. The runners in tests/support, such as `run_cli`, do not need it.
    """
    with use_in_process_pipeline():
        yield


@pytest.fixture(scope="session")
def shared():
    """Return the directory with the real recordings, or skip the test."""
    directory = os.environ.get("SVDCURATE_SHARED")
    if not directory or not Path(directory, "svd").is_dir():
        pytest.skip("SVDCURATE_SHARED is not set to a directory that contains svd/")
    return Path(directory).resolve()


@pytest.fixture(scope="module")
def browser():
    """Yield a headless Chromium, or skip the test."""
    from playwright.sync_api import sync_playwright

    chromium_path = shutil.which("chromium")
    if not chromium_path:
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium_path, args=_CHROMIUM_ARGUMENTS)


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """Return a read-only workspace in which the pipeline has run on the synthetic corpus.

    It has one valid cohort and one that is too small. The CLI, DVC and each stage ran as
    subprocesses, as they do for a user.
    """
    workspace_name = "work space ü"

    def build_workspace(directory):
        root = directory / workspace_name
        run_cli_subprocess("init", root)
        with edit_params(root) as params:
            params["cohorts"]["rare"] = {"labels": ["papilloma"]}
            params["run"]["cohorts"] = ["pathological", "rare"]
            params["split"]["repeats"] = 2
        result = run_cli_subprocess("repro", cwd=root)
        (root / "repro.log").write_text(result.stderr)

    return build_directory_once(tmp_path_factory, "demo", build_workspace) / workspace_name


@pytest.fixture(scope="session")
def initialized_workspace(tmp_path_factory):
    """Return a read-only workspace that is initialized and has not run."""
    return clinic.create_workspace(tmp_path_factory.mktemp("initialized") / "ws", "demo")


@pytest.fixture
def audio(tmp_path):
    """Return a writable corpus directory with one /a/ for each of two sessions."""
    return clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(2))


@pytest.fixture
def root(initialized_workspace, audio, tmp_path):
    """Return a writable workspace that has the source `audio` and has not run."""
    workspace_root = shutil.copytree(initialized_workspace, tmp_path / "ws")
    with edit_params(workspace_root) as params:
        params["source"]["location"] = str(audio)
    return workspace_root


@pytest.fixture(scope="session")
def sample_measurement_directory(tmp_path_factory):
    """Return the directory for `memoize_measurements` that the fixture `sample` populates."""
    return build_directory_once(tmp_path_factory, "measurements", lambda directory: None)


@pytest.fixture(scope="session")
def sample(tmp_path_factory, shared, sample_measurement_directory):
    """Return a read-only workspace of the real recordings, built up to the stage `split`."""

    def build_workspace(root):
        run_cli("init", root, "--source", shared / "svd")
        with memoize_measurements(sample_measurement_directory):
            run_cli("repro", "split", cwd=root)

    return build_directory_once(tmp_path_factory, "sample", build_workspace)


@pytest.fixture(scope="session")
def released(tmp_path_factory):
    """Return a read-only workspace with two published releases of a synthetic corpus.

    Version 1.0.0 has the first 120 speakers, and version 1.1.0 has all 150. The sibling directory
    `later` has the recordings of the last 30.
    """

    def publish_version(root, version):
        with disable_figures():
            run_cli("repro", cwd=root)
        run_cli("release", version, cwd=root)
        run_cli("publish", version, cwd=root)

    def build_workspace(directory):
        sessions = clinic.make_sessions(150)
        diagnosis_by_type = {"p": clinic.FREE_TEXT_DIAGNOSIS, "n": ""}
        sessions["Diagnose"] = sessions["AufnahmeTyp"].map(diagnosis_by_type)
        audio_directory = clinic.write_corpus(directory / "audio", sessions[:120])
        clinic.write_corpus(directory / "later", sessions[120:])
        (audio_directory / "private name.wav").write_bytes(b"")
        root = clinic.create_workspace(
            directory / "ws",
            audio_directory,
            cohorts=["laryngitis", "pathological"],
            models=["blind", "mlp"],
        )
        with edit_params(root) as params:
            params["models"]["mlp"].update(restarts=2, epochs=20)
        publish_version(root, "1.0.0")
        clinic.write_corpus(audio_directory, sessions)
        publish_version(root, "1.1.0")

    return build_directory_once(tmp_path_factory, "released", build_workspace) / "ws"
