"""Tests that workspaces and releases of format 1 load completely, and can be upgraded."""

import shutil
from pathlib import Path

import pandas as pd
import pytest
from typer.testing import CliRunner

import svdcurate
from svdcurate.io.files import FORMAT_VERSION
from svdcurate.pipeline import generated_files
from svdcurate.pipeline.release import create_release, publish_to_remote
from svdcurate.pipeline.upgrade import require_prepared, upgrade_workspace
from svdcurate.ui.cli import app
from svdcurate.workspace import remotes
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.editing import edit_yaml, parse_editable_yaml
from svdcurate.workspace.git import commit_paths, run_git
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import DEFAULT_PARAMS, disable_figures, edit_params, run_cli

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


class SimulatedKill(BaseException):
    """Simulates a killed process: `except Exception` does not catch it."""


def read_upgraded_files(root):
    """Return the text of each file that an upgrade writes, by relative path."""
    names = [
        *generated_files.render_files(),
        generated_files.RECORD_PATH,
        "params.yaml",
        ".dvc/config",
    ]
    return {name: (root / name).read_text(encoding="utf-8") for name in names}


def select_priority_split(splits):
    """Return the split that a speaker who was in all of `splits` gets after the upgrade."""
    return next(split for split in ("test", "val", "train") if split in splits)


def test_release_keeps_its_scores_and_check_statuses(format1):
    assert svdcurate.verify(format1.root / "releases/1.0.0") == []
    dataset = svdcurate.load(format1.root.as_uri(), version="1.0.0")
    assert dataset.manifest["format"] == 1
    frames = pd.read_parquet(format1.root / "data/measured/frames.parquet")
    model_names = {name.split("/")[1] for name in format1.scores}
    assert model_names >= {"mlp", "lstm", "gmm", "svm", "reference"}
    for name, expected in format1.scores.items():
        cohort, model_name = name.split("/")
        scores = dataset.model(cohort, model_name).score(dataset.features, frames)
        assert scores.rename(index=str).to_dict() == pytest.approx(expected, abs=1e-6)
    assert dataset.check(format1.audio, jobs=1)["status"].tolist() == format1.statuses


def test_read_commands_need_no_upgrade_but_release_requires_one(format1, tmp_path, monkeypatch):
    root = format1.copy(tmp_path)
    monkeypatch.chdir(root)
    assert len(svdcurate.query()) == 64
    for arguments, valid_exit_codes in (
        (["verify", "1.0.0"], {0}),
        (["diff", "1.0.0", "1.0.0"], {0}),
        (["audit", "data/splits/pathological.parquet"], {0, 1}),
        (["check", str(format1.audio / "5001-a_n.wav"), "-o", str(tmp_path / "p.html")], {0, 1}),
    ):
        result = CliRunner().invoke(app, arguments, catch_exceptions=False)
        assert result.exit_code in valid_exit_codes
    with pytest.raises(svdcurate.SvdcurateError, match="svdcurate repro"):
        create_release(Workspace(root), "1.1.0")
    assert run_git(root, "status", "--short") == ""


def test_upgrade_resumes_after_an_interruption_at_any_write(format1, tmp_path, monkeypatch):
    original_replace = Path.replace
    written_directories = []

    def replace_and_record_path(path, target):
        written_directories.append(Path(target).parent.name)
        return original_replace(path, target)

    def make_failing_replace(allowed_write_count):
        remaining_count = allowed_write_count

        def replace_file_or_raise(path, target):
            nonlocal remaining_count
            if remaining_count == 0:
                raise SimulatedKill
            remaining_count -= 1
            return original_replace(path, target)

        return replace_file_or_raise

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", replace_and_record_path)
        reference_root = format1.copy(tmp_path / "reference")
        upgrade_workspace(Workspace(reference_root))
    assert not list(reference_root.rglob("*.edited-*"))
    assert len(written_directories) > 3
    expected_files = read_upgraded_files(reference_root)

    # One loop writes all schemas, so test only its first two writes and its last.
    schema_indices = [index for index, name in enumerate(written_directories) if name == "schemas"]
    skipped_indices = schema_indices[2:-1]
    for write_index in range(len(written_directories)):
        if write_index in skipped_indices:
            continue
        root = format1.copy(tmp_path / str(write_index))
        with monkeypatch.context() as patch:
            patch.setattr(Path, "replace", make_failing_replace(write_index))
            with pytest.raises(SimulatedKill):
                upgrade_workspace(Workspace(root))
        upgrade_workspace(Workspace(root))
        assert read_upgraded_files(root) == expected_files
        assert not list(root.rglob("*.edited-*"))


def test_dvc_repro_changes_nothing_and_requests_an_upgrade(format1, tmp_path):
    root = format1.copy(tmp_path)
    params_text = (root / "params.yaml").read_text()
    with pytest.raises(svdcurate.SvdcurateError, match="Run `svdcurate repro` first"):
        run_dvc(root, "repro")
    assert (root / "params.yaml").read_text() == params_text
    upgrade_workspace(Workspace(root))
    assert Workspace(root).params.format == FORMAT_VERSION
    require_prepared(Workspace(root))


def test_upgrade_of_a_moved_workspace_preserves_edits_and_allows_a_new_release(format1, tmp_path):
    root = format1.copy(tmp_path / "Übung")
    with edit_params(root) as params:
        params["run"]["models"] = ["blind"]
        params.yaml_add_eol_comment("user comment", "seed")
    custom_stage = {"cmd": "wc -l corrections.csv", "deps": ["corrections.csv"]}
    with edit_yaml(root / "dvc.yaml") as pipeline:
        pipeline["stages"]["custom"] = custom_stage
        pipeline["stages"]["cure"]["desc"] = "user description"
    with (root / "corrections.csv").open("a") as corrections_file:
        corrections_file.write("5001,,exclude,,withdrawn\n")

    stderr = run_cli("repro", "fingerprint", cwd=root).stderr
    (backup_path,) = root.glob("dvc.yaml.edited-*")
    assert "user description" in backup_path.read_text()
    assert f"stages.cure are in {backup_path.name}" in stderr
    pipeline = parse_editable_yaml((root / "dvc.yaml").read_text())
    assert pipeline.pop("artifacts")["cured-database"]["path"] == "releases/1.0.0"
    assert pipeline["stages"].pop("custom") == custom_stage
    assert pipeline == parse_editable_yaml(generated_files.render_files()["dvc.yaml"])
    assert "# user comment" in (root / "params.yaml").read_text()
    params = Workspace(root).params
    assert params.format == FORMAT_VERSION
    assert params.split.folds == 3
    assert params.split.folds != DEFAULT_PARAMS.split.folds
    assert list(remotes.read_remote_urls(root).values()) == [remotes.DEFAULT_URL]

    with disable_figures():
        run_cli("repro", cwd=root)
    create_release(Workspace(root), "1.1.0")
    publish_to_remote(Workspace(root), "1.1.0", None)
    assert run_git(root, "tag").split() == ["v1.0.0", "v1.1.0"]

    clone = tmp_path / "clone"
    run_git(tmp_path, "clone", root.as_uri(), clone.name)
    run_dvc(tmp_path, "get", str(root), "releases/1.0.0", "--rev", "v1.0.0", "--out", "download")
    assert svdcurate.verify(tmp_path / "download") == []
    shutil.rmtree(root)
    run_dvc(clone, "pull")
    old_release = svdcurate.load(clone, version="1.0.0")
    new_release = svdcurate.load(clone, version="1.1.0")
    assert set(old_release.features["session_id"]) - set(new_release.features["session_id"]) == {
        5001
    }
    require_prepared(Workspace(clone))

    # In format 1, a speaker could be in a different split in each cohort.
    old_rows = pd.concat(old_release.split(cohort) for cohort in old_release.cohorts)
    old_splits = old_rows.groupby("speaker_id")["split"].agg(set)
    new_splits = new_release.features.groupby("speaker_id")["split"].first()
    old_splits = old_splits[old_splits.index.isin(new_splits.index)]
    assert new_splits[old_splits.index].tolist() == old_splits.map(select_priority_split).tolist()
    moved_speaker_ids = old_splits.index[old_splits.map(len) > 1].tolist()
    assert moved_speaker_ids
    assert f"{len(moved_speaker_ids)} moved" in (new_release.path / "README.md").read_text()
    moves = svdcurate.diff(old_release.path, new_release.path)["moves"]
    assert [move["speaker_id"] for move in moves] == moved_speaker_ids


def test_upgrade_runs_again_after_checking_out_an_old_tag(format1, tmp_path):
    root = format1.copy(tmp_path)
    run_git(root, "checkout", "v1.0.0")
    upgrade_workspace(Workspace(root))
    expected_files = read_upgraded_files(root)
    for is_committed in (False, True):
        if is_committed:
            commit_paths(root, "Upgrade", list(expected_files))
        run_git(root, "checkout", "--force", "v1.0.0")
        upgrade_workspace(Workspace(root))
        assert read_upgraded_files(root) == expected_files
    assert not list(root.rglob("*.edited-*"))
