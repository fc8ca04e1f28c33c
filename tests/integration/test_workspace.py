"""Tests of creating, moving, sharing and regenerating a workspace."""

import os
import shutil
import subprocess
import sys
import tarfile
import tomllib
import zipfile
from importlib.metadata import version

import pytest
from packaging.requirements import Requirement

from svdcurate import SvdcurateError
from svdcurate.corpora.workspace_source import open_source
from svdcurate.features.workspace_schemas import compose_schemas
from svdcurate.io.files import read_json
from svdcurate.pipeline import generated_files
from svdcurate.pipeline.init import init_workspace
from svdcurate.pipeline.runner import reproduce_pipeline
from svdcurate.pipeline.upgrade import upgrade_workspace
from svdcurate.releases import history
from svdcurate.releases.manifest import find_integrity_errors, write_manifest
from svdcurate.workspace import remotes
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.editing import edit_yaml, parse_editable_yaml
from svdcurate.workspace.git import commit_paths, run_git
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support import clinic
from tests.support.helpers import REPOSITORY_ROOT, pop_log_text

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


@pytest.fixture(scope="module")
def initialized_root(tmp_path_factory):
    """Return a new workspace. Tests must not modify it."""
    return init_workspace(tmp_path_factory.mktemp("initialized"), source=None, metadata=None).root


@pytest.fixture
def root(initialized_root, tmp_path):
    """Return a copy of `initialized_root` whose path has spaces and non-ASCII characters."""
    return shutil.copytree(initialized_root, tmp_path / "Größe #1, 声" / "ws")


@pytest.mark.slow
def test_init_commits_the_packaged_template(initialized_root):
    assert TEMPLATE_DIRECTORY.parent == REPOSITORY_ROOT / "svdcurate" / "workspace"
    composed_schemas = compose_schemas()
    for path in TEMPLATE_DIRECTORY.rglob("*"):
        if not path.is_file():
            continue
        name = path.relative_to(TEMPLATE_DIRECTORY).as_posix()
        expected = composed_schemas.get(name) or path.read_text(encoding="utf-8")
        assert run_git(initialized_root, "show", f"HEAD:{name}") == expected.strip()
    assert run_git(initialized_root, "status", "--short") == ""


def test_repository_root_workspace_is_up_to_date():
    hint = (
        "Regenerate it: cp svdcurate/workspace/template/params.yaml . "
        "&& svdcurate init . && git add -A"
    )
    expected_files = generated_files.render_files()
    record = read_json(REPOSITORY_ROOT / generated_files.RECORD_PATH)
    assert record == generated_files.build_record(expected_files), hint
    actual_files = {name: (REPOSITORY_ROOT / name).read_text("utf-8") for name in expected_files}
    assert actual_files == expected_files, hint
    expected_format = Workspace(TEMPLATE_DIRECTORY).params.format
    assert Workspace(REPOSITORY_ROOT).params.format == expected_format, hint


@pytest.mark.slow
def test_wheel_built_from_the_sdist_contains_the_template(tmp_path):
    pytest.importorskip("hatchling")
    command = [sys.executable, "-m", "hatchling", "build", "--directory", tmp_path, "--target"]
    subprocess.run([*command, "sdist"], cwd=REPOSITORY_ROOT, check=True)
    with tarfile.open(next(tmp_path.glob("*.tar.gz"))) as sdist:
        sdist.extractall(tmp_path / "sdist", filter="data")
    subprocess.run([*command, "wheel"], cwd=next((tmp_path / "sdist").iterdir()), check=True)
    required_paths = [
        *TEMPLATE_DIRECTORY.rglob("*.*"),
        *REPOSITORY_ROOT.glob("svdcurate/pipeline/migrations/*.json"),
    ]
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        for path in required_paths:
            assert wheel.read(path.relative_to(REPOSITORY_ROOT).as_posix()) == path.read_bytes()


def test_dvc_requirement_excludes_versions_that_fail_to_import():
    project = tomllib.loads((REPOSITORY_ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    requirements = [Requirement(line) for line in project["dependencies"]]
    (dvc_requirement,) = [requirement for requirement in requirements if requirement.name == "dvc"]
    assert version("dvc") in dvc_requirement.specifier
    # Up to 3.65, DVC allows pathspec 1 but fails to import it: treeverse/dvc#10950.
    assert "3.65.0" not in dvc_requirement.specifier


@pytest.mark.slow
def test_init_with_a_new_source_keeps_the_metadata_path_except_for_the_demo(root, tmp_path):
    metadata_path = tmp_path / "table.csv"
    metadata_path.touch()
    for name in ("audio", "moved"):
        (tmp_path / name).mkdir()
    init_workspace(root, source=str(tmp_path / "audio"), metadata=metadata_path)
    source = init_workspace(root, source=str(tmp_path / "moved"), metadata=None).params.source
    assert source.location == str(tmp_path / "moved")
    assert source.metadata == str(metadata_path)
    assert init_workspace(root, source="demo", metadata=None).params.source.metadata is None


@pytest.mark.slow
@pytest.mark.parametrize("source_path", ["ws/demo", "audio"])
@pytest.mark.parametrize("moved_path", ["ws", "."])
def test_open_source_succeeds_after_the_workspace_moves(root, tmp_path, source_path, moved_path):
    audio_directory = clinic.write_corpus(root.parent / source_path, clinic.make_sessions(2))
    init_workspace(root, source=str(audio_directory), metadata=audio_directory / "summary.csv")
    destination = tmp_path / "new" / moved_path
    destination.parent.mkdir(exist_ok=True)
    (root.parent / moved_path).rename(destination)
    workspace = Workspace(tmp_path / "new" / "ws")
    upgrade_workspace(workspace)
    entries, metadata_path = open_source(workspace)
    assert len(entries) == 3
    assert metadata_path.is_file()


@pytest.mark.parametrize(("corpus_name", "is_pushed"), [("svd", True), ("table", False)])
def test_outputs_with_identifiers_are_not_cached_and_private_outputs_are_not_pushed(
    corpus_name, is_pushed
):
    pipeline = parse_editable_yaml(generated_files.render_files(corpus_name)["dvc.yaml"])
    uncached_paths = {"data/index", "data/measured", "data/cured/exclusions.parquet"}
    for stage in pipeline["stages"].values():
        for output in [*stage["outs"], *stage.get("metrics", [])]:
            ((path, options),) = output.items()
            assert options == ({"cache": False} if path in uncached_paths else {"push": is_pushed})


@pytest.mark.slow
def test_set_remote_accepts_a_path_with_special_characters(root):
    remote_directory = root.parent / "für alle"
    remotes.set_remote(root, str(remote_directory))
    config = run_dvc(root, "config", "--list", "--project")
    assert f".url={remote_directory}\n" in f"{config}\n"
    assert "core.analytics=false" in config


@pytest.mark.slow
def test_push_release_commits_no_local_path_and_survives_a_rename(root, tmp_path):
    workspace = Workspace(root)
    release_directory = workspace.get_release_directory("1.0.0")
    release_directory.mkdir(parents=True)
    write_manifest(release_directory, {})
    history.commit_and_tag_release(workspace, "1.0.0", [])
    assert "published" not in run_git(root, "ls-files")
    history.push_release(workspace, "1.0.0")
    assert run_git(root, "grep", "--fixed-strings", tmp_path.name, "HEAD", check=False) == ""

    renamed_root = root.rename(root.with_name("früher"))
    run_git(renamed_root, "checkout", "v1.0.0")  # the tag precedes the commit of published/
    fetched_directory = history.fetch_release(renamed_root.as_uri(), "1.0.0", tmp_path / "cache")
    assert find_integrity_errors(fetched_directory) == {}


@pytest.mark.slow
def test_reproduce_pipeline_reports_the_dvc_error_in_quiet_mode(root):
    with edit_yaml(root / "dvc.yaml") as pipeline:
        pipeline["stages"]["custom"] = {"cmd": "cat absent.txt", "deps": ["absent.txt"]}
    with pytest.raises(SvdcurateError, match=r"absent\.txt"):
        reproduce_pipeline(Workspace(root), ["--quiet", "custom"])


@pytest.mark.slow
def test_acquire_lock_removes_stale_git_locks_only_if_no_git_process_runs(root):
    branch_ref = run_git(root, "symbolic-ref", "HEAD")
    lock_paths = [root / ".git/index.lock", root / f".git/{branch_ref}.lock"]
    for lock_path in lock_paths:
        lock_path.touch()
        os.utime(lock_path, (0, 0))
    blocking_command = ["git", "cat-file", "--batch"]
    with (
        subprocess.Popen(blocking_command, cwd=root, stdin=subprocess.PIPE),
        Workspace(root).acquire_lock(),
    ):
        assert all(lock_path.exists() for lock_path in lock_paths)
    (root / "notes.txt").touch()
    with Workspace(root).acquire_lock():
        commit_paths(root, "Add notes", ["notes.txt"])
    assert run_git(root, "log", "-1", "--format=%s") == "Add notes"


@pytest.mark.slow
def test_regenerate_files_keeps_user_edits_until_the_template_changes_and_backs_them_up(
    root, monkeypatch, caplog
):
    old_files = generated_files.render_files()
    schema_names = [name for name in old_files if name.startswith("schemas")]
    # "Edited" is a change by the user. "Updated" and "removed" are changes to the template.
    edited_and_updated, removed, edited_and_removed, updated = schema_names[:4]
    for name in (edited_and_updated, edited_and_removed):
        (root / name).write_text(f"# user comment\n{old_files[name]}", encoding="utf-8")
    with edit_yaml(root / "dvc.yaml") as pipeline:
        pipeline["stages"]["custom"] = {"cmd": "true"}
        pipeline["stages"]["cure"]["desc"] = "user description"
        pipeline["vars"] = [{"custom": 1}]
    (root / "dvc.lock").write_text(
        "stages:\n"
        "  report: {outs: [{path: data/report}]}\n"
        "  custom: {outs: [{path: data/custom}]}\n"
    )
    for name in ("report", "custom"):
        (root / "data" / name).mkdir()
    assert generated_files.regenerate_files(root) == []

    new_files = dict(old_files)
    for name in (removed, edited_and_removed):
        del new_files[name]
    for name in (edited_and_updated, updated):
        new_files[name] += "# new template comment\n"
    new_files["dvc.yaml"] = old_files["dvc.yaml"].replace("\n  report:", "\n  pages:")
    new_files["new.md"] = "new"
    monkeypatch.setattr(generated_files, "render_files", lambda *_: new_files)
    changed_names = set(generated_files.regenerate_files(root))
    assert changed_names == {edited_and_updated, updated, removed, "dvc.yaml", "new.md"}
    assert generated_files.regenerate_files(root) == []

    log = pop_log_text(caplog)
    pipeline_backup, schema_backup = sorted(root.rglob("*.edited-*"))
    for fragment in (pipeline_backup.name, schema_backup.name, "stages.cure", edited_and_removed):
        assert fragment in log
    assert "user description" in pipeline_backup.read_text()
    for path in (schema_backup, root / edited_and_removed):
        assert path.read_text("utf-8").startswith("# user comment")
    for name in (edited_and_updated, updated):
        assert (root / name).read_text("utf-8") == new_files[name]

    expected_pipeline = parse_editable_yaml(new_files["dvc.yaml"])
    expected_pipeline["vars"] = [{"custom": 1}]
    expected_pipeline["stages"]["custom"] = {"cmd": "true"}
    assert parse_editable_yaml((root / "dvc.yaml").read_text()) == expected_pipeline
    assert list(parse_editable_yaml((root / "dvc.lock").read_text())["stages"]) == ["custom"]
    assert not (root / removed).exists()
    assert not (root / "data/report").exists()
    assert (root / "data/custom").exists()
