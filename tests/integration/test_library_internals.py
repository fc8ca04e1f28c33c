"""Tests of the undocumented behaviour of DVC and numba that svdcurate depends on.

If a test fails after an upgrade, its message names the module to update.
"""

import os
import sys
import tomllib

import numba
import numpy as np
import pygtrie
import pytest
from packaging.requirements import Requirement

from svdcurate.dsp.kernels import frame_vectors, simd
from svdcurate.dsp.kernels.frame_vectors import (
    N_LANES,
    broadcast_scalar,
    load_row,
    select_if_greater,
    store_row,
)
from svdcurate.dsp.kernels.jit import kernel
from svdcurate.dsp.kernels.simd import LAG_BLOCK_SIZE, add_lag_block
from svdcurate.io.fingerprint import compute_code_fingerprint
from svdcurate.io.yaml import dump_yaml, read_yaml
from svdcurate.pipeline.generated_files import _remove_obsolete_outputs
from svdcurate.workspace import remotes
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.git import run_git
from svdcurate.workspace.repair import remove_corrupt_cache_objects, remove_stale_dvc_lock
from tests.support.helpers import REPOSITORY_ROOT

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

PYPROJECT = (REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8")
CAPPED_LIBRARIES = ["dvc", "numba", "pygtrie"]  # this file tests the private API of each


def format_upgrade_hint(library, module_path):
    return f"This version of {library} is incompatible with svdcurate/{module_path}."


def test_pyproject_caps_only_libraries_whose_private_api_is_used():
    project = tomllib.loads(PYPROJECT)["project"]
    groups = [project["dependencies"], *project["optional-dependencies"].values()]
    requirements = [Requirement(line) for group in groups for line in group]
    capped_names = [
        requirement.name
        for requirement in requirements
        if any(specifier.operator != ">=" for specifier in requirement.specifier)
    ]
    assert sorted(capped_names) == CAPPED_LIBRARIES


@pytest.mark.parametrize("library", CAPPED_LIBRARIES)
def test_pyproject_comments_on_each_version_cap(library):
    (line,) = [line for line in PYPROJECT.splitlines() if line.strip().startswith(f'"{library}>=')]
    assert "private" in line.partition("#")[2]


@pytest.mark.parametrize("attribute", ["key", "value"])
def test_pygtrie_returns_none_for_a_missing_prefix(attribute):
    """DVC reads these attributes. Remove the cap on pygtrie when it no longer does."""
    step = pygtrie.Trie().longest_prefix(("missing",))
    with pytest.warns(DeprecationWarning, match="_NoneStep"):
        assert getattr(step, attribute) is None


def test_numba_uses_the_kernel_cache_and_recompiles_a_corrupt_entry(tmp_path, monkeypatch):
    def double_value(value):
        return 2 * value

    def is_loaded_from_cache():
        compiled_kernel = kernel(double_value)
        assert compiled_kernel(21) == 42
        return bool(compiled_kernel.stats.cache_hits)

    hint = format_upgrade_hint("numba", "dsp/kernels/jit.py")
    double_value.__module__ = frame_vectors.__name__
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    assert not is_loaded_from_cache(), hint
    assert is_loaded_from_cache(), hint

    cache_directory = tmp_path / compute_code_fingerprint(double_value.__module__)
    cache_paths = list(cache_directory.rglob("*.nb?"))
    assert cache_paths, hint
    for path in cache_paths:
        path.write_bytes(b"corrupt")
    assert not is_loaded_from_cache(), hint
    assert is_loaded_from_cache(), hint


def test_numba_compiles_the_vector_intrinsics():
    @numba.njit(boundscheck=True)
    def combine_rows(rows, output_index):
        a = load_row(rows, 0)
        b = load_row(rows, 1)
        result = select_if_greater(a, b, (a * b + 1) / 2, broadcast_scalar(3) - b)
        store_row(rows, output_index, result)

    hint = format_upgrade_hint("numba", "dsp/kernels/frame_vectors.py")
    rows = np.random.default_rng(0).normal(size=(3, N_LANES)).astype("float32")
    combine_rows(rows, 2)
    a, b, actual = rows
    expected = np.where(a > b, (a * b + 1) / 2, 3 - b)
    assert actual == pytest.approx(expected, abs=1e-5), hint
    with pytest.raises(IndexError):
        combine_rows(rows, 3)


def test_numba_compiles_add_lag_block():
    @numba.njit
    def correlate_samples(samples, length, sums):
        add_lag_block(samples, 0, length, 2, sums, 0)

    hint = format_upgrade_hint("numba", "dsp/kernels/simd.py")
    length = 103  # a chunk of four vectors, a chunk of two, and a remainder
    samples = np.random.default_rng(0).normal(size=length + 1 + LAG_BLOCK_SIZE).astype("float32")
    sums = np.zeros(LAG_BLOCK_SIZE, "float32")
    correlate_samples(samples, length, sums)
    assert sums == pytest.approx(np.correlate(samples[2:], samples[:length]), abs=1e-4), hint


def test_has_avx512_is_false_if_llvm_cannot_list_cpu_features(monkeypatch):
    def raise_runtime_error():
        raise RuntimeError

    monkeypatch.setattr(simd.binding, "get_host_cpu_features", raise_runtime_error)
    assert not simd._has_avx512()


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Return a DVC project with a release, and a copy of DVC's lock file from a running stage."""
    root = tmp_path_factory.mktemp("project")
    run_git(root, "init")
    run_dvc(root, "init")
    for directory in ("data", ".svdcurate", "releases/1"):
        (root / directory).mkdir(parents=True)
    (root / "releases/1/table").write_text("rows")
    code = "import shutil; shutil.copy('.dvc/tmp/rwlock', 'data/locks')"
    command = f'"{sys.executable}" -c "{code}"'
    stage = {"foreach": ["a"], "do": {"cmd": command, "outs": [{"data/locks": {"cache": False}}]}}
    (root / "dvc.yaml").write_text(dump_yaml({"stages": {"copy": stage}}))
    run_dvc(root, "repro")
    run_dvc(root, "add", "releases/1")
    (root / "locks").write_bytes((root / "data/locks").read_bytes())
    return root


@pytest.mark.parametrize("is_running", [True, False])
def test_dvc_lock_records_the_process_id_of_its_owner(project, is_running):
    hint = format_upgrade_hint("DVC", "workspace/repair.py")
    lock_text = (project / "locks").read_text()
    assert str(os.getpid()) in lock_text, hint  # the tests run DVC in this process

    owner_pid = os.getpid() if is_running else 2**22 + 1  # above Linux's maximum process ID
    lock_path = project / ".dvc/tmp/rwlock"
    lock_path.write_text(lock_text.replace(str(os.getpid()), str(owner_pid)))
    remove_stale_dvc_lock(project)
    is_lock_retained = lock_path.exists()
    lock_path.unlink(missing_ok=True)  # other tests share the project
    assert is_lock_retained == is_running, hint


def test_dvc_names_cache_objects_by_their_md5(project):
    def list_cache_objects():
        return {path for path in project.glob(".dvc/cache/**/*") if path.is_file()}

    hint = format_upgrade_hint("DVC", "workspace/repair.py")
    intact_paths = list_cache_objects()
    remove_corrupt_cache_objects(project)
    assert list_cache_objects() == intact_paths, hint

    (table_path,) = [path for path in intact_paths if path.read_bytes() == b"rows"]
    table_path.chmod(0o644)
    table_path.write_text("corrupt")
    remove_corrupt_cache_objects(project)
    assert list_cache_objects() == intact_paths - {table_path}, hint
    run_dvc(project, "add", "releases/1")


def test_dvc_and_svdcurate_read_the_same_remote_configuration(project, tmp_path):
    hint = format_upgrade_hint("DVC", "workspace/remotes.py")
    for remote_directory in (project / "published", tmp_path / "outside, #1"):
        remotes.set_remote(project, str(remote_directory))
        remotes.move_path_remotes_to_local_config(project)
        run_dvc(project, "push", "releases/1.dvc")
        contents = [path.read_bytes() for path in remote_directory.rglob("*") if path.is_file()]
        assert b"rows" in contents, hint
    run_dvc(project, "remote", "add", "backup", "../backup")
    assert "backup" in remotes.read_remote_urls(project), hint


def test_dvc_pointer_of_a_release_has_only_one_directory_output(project):
    """The hash can then name a cached copy, and a checkout needs no other file of the tag."""
    hint = format_upgrade_hint("DVC", "releases/history.py")
    (output,) = read_yaml(project / "releases/1.dvc")["outs"]
    assert output["path"] == "1", hint
    assert output["md5"][32:] == ".dir", hint
    assert (project / "releases/.gitignore").read_text().split() == ["/1"], hint


def test_dvc_lock_file_lists_the_outputs_of_each_stage(project):
    hint = format_upgrade_hint("DVC", "pipeline/generated_files.py")
    _remove_obsolete_outputs(project, {"stages.copy"}, set())
    assert not (project / "data/locks").exists(), hint
    assert read_yaml(project / "dvc.lock")["stages"] == {}, hint
