"""End-to-end tests of creating, publishing, loading and verifying releases."""

import io
import json
import re
import shutil
import subprocess
import sys

import pandas as pd
import pytest

import svdcurate
from svdcurate.pipeline.release import create_release
from svdcurate.releases import build, history
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    edit_params,
    read_output_table,
    run_cli,
    run_stages,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


class SimulatedKill(BaseException):
    """Simulates a killed process: `except Exception` does not catch it."""


def read_file_as_text(path):
    if path.suffix == ".parquet":
        return pd.read_parquet(path).to_csv()
    return path.read_text(errors="ignore")


def test_new_version_preserves_split_assignments_and_diff_lists_additions(released):
    old_release = svdcurate.load(released, version="1.0.0")
    new_release = svdcurate.load(released, version="1.1.0")
    new_splits = new_release.features.set_index("recording_id")["split"]
    assert (
        new_splits[old_release.features["recording_id"]].tolist()
        == old_release.features["split"].tolist()
    )
    for cohort in old_release.cohorts:
        assert len(new_release.split(cohort)) > len(old_release.split(cohort))

    differences = svdcurate.diff(old_release.path, new_release.path)
    added_ids = set(new_release.features["recording_id"]) - set(
        old_release.features["recording_id"]
    )
    assert set(differences["recordings"]["added"]) == added_ids
    assert differences["recordings"]["removed"] == []
    assert differences["recordings"]["changed"] == []
    assert differences["limits"]
    result = run_cli("diff", "1.0.0", "1.1.0", cwd=released)
    assert f"{len(added_ids)} added, 0 removed, 0 changed" in result.stdout
    assert svdcurate.diff(new_release.path, old_release.path)["recordings"]["removed"] == sorted(
        added_ids
    )


def test_load_fetches_each_version_from_git_url(released, tmp_path):
    for version in ("1.0.0", "1.1.0"):
        dataset = svdcurate.load(released.as_uri(), version=version)
        assert not dataset.path.is_relative_to(released)
        arguments = ["get", released, f"releases/{version}", "--rev", f"v{version}"]
        subprocess.run([sys.executable, "-m", "dvc", *arguments], cwd=tmp_path, check=True)
        assert svdcurate.load(tmp_path / version).manifest == dataset.manifest

    test_sessions = dataset.split("laryngitis").query("split == 'test'")[["session_id"]]
    test_features = dataset.features.merge(test_sessions)
    predictions = read_output_table(released, "models/laryngitis/mlp/predictions")
    expected_scores = predictions.query("scheme == 'test'")["score"]
    scores = dataset.model("laryngitis", "mlp").score(test_features)
    assert sorted(scores) == pytest.approx(sorted(expected_scores), abs=1e-6)
    assert dataset.limits["laryngitis"].upper_.shape == (4,)
    with pytest.raises(svdcurate.SvdcurateError, match=r"1\.0\.0, 1\.1\.0"):
        svdcurate.load(released.as_uri(), version="2.0.0")


def test_release_and_remote_contain_no_private_data(released):
    dataset = svdcurate.load(released / "releases/1.1.0")
    sessions = read_output_table(released, "index/sessions")
    text = "\n".join(read_file_as_text(path) for path in dataset.path.rglob("*.*"))
    assert not set(re.findall(r"\d{4}-\d\d-\d\d", text)) & set(sessions["recording_date"])
    private_strings = [
        "private name",
        str(released.parent),
        clinic.FREE_TEXT_DIAGNOSIS,
        "5001-a_n.wav",
    ]
    for private_string in private_strings:
        assert private_string not in text
    assert (dataset.features["age"] % 1 == 0).all()
    assert not list(dataset.path.rglob("date.*"))

    release_paths = [path for path in released.glob("releases/*/**/*") if path.is_file()]
    pushed_paths = [
        path
        for path in (released / "published").rglob("*")
        if path.is_file() and path.suffix != ".dir"
    ]
    release_contents = {path.read_bytes() for path in release_paths}
    pushed_contents = {path.read_bytes() for path in pushed_paths}
    assert pushed_contents >= release_contents
    for name in ("index/sessions", "measured/measurements", "cured/exclusions"):
        assert (released / f"data/{name}.parquet").read_bytes() not in pushed_contents
    for content in pushed_contents - release_contents:  # the pipeline's outputs
        if content.startswith(b"PAR1"):
            content = pd.read_parquet(io.BytesIO(content)).to_csv().encode()
        for private_string in [*private_strings, *sessions["recording_date"]]:
            assert private_string.encode() not in content


def test_release_is_readable_by_pandas_datasets_and_mlcroissant(released, tmp_path):
    import datasets
    import mlcroissant

    directory = released / "releases/1.0.0"
    features = pd.read_parquet(directory / "features.parquet")
    csv_hnr_db = pd.read_csv(directory / "features.csv")["hnr_db"]
    assert csv_hnr_db.tolist() == pytest.approx(features["hnr_db"].tolist(), nan_ok=True)

    hub_dataset = datasets.load_dataset(str(directory), cache_dir=str(tmp_path))
    for hub_split, split in (("train", "train"), ("validation", "val"), ("test", "test")):
        expected_ids = features.loc[features["split"] == split, "recording_id"]
        assert list(hub_dataset[hub_split]["recording_id"]) == expected_ids.tolist()

    records = list(mlcroissant.Dataset(directory / "croissant.json").records("features"))
    assert len(records) == len(features)
    assert records[0]["features/hnr_db"] == features["hnr_db"][0]


def test_verify_detects_changed_missing_and_extra_files(released, tmp_path):
    directory = shutil.copytree(released / "releases/1.0.0", tmp_path / "copy")
    run_cli("verify", directory)
    paths = [path for path in directory.rglob("*") if path.is_file()]
    for path in paths:
        name = path.relative_to(directory).as_posix()
        content = path.read_bytes()
        for offset in (0, 14, len(content) // 2, len(content) - 1):
            corrupt_content = bytearray(content)
            corrupt_content[offset] ^= 3
            path.write_bytes(corrupt_content)
            assert svdcurate.verify(directory) == [f"{name} is changed"]
        path.write_bytes(content)

    (directory / "metrics.json").rename(directory / "notes.txt")
    result = run_cli("verify", directory, expected_status=1)
    assert result.stdout == "metrics.json is missing\nnotes.txt is extra\n"
    with pytest.raises(svdcurate.SvdcurateError, match="corrupt"):
        svdcurate.load(directory)


def test_release_rejects_an_existing_or_invalid_version_and_a_stale_pipeline(released, tmp_path):
    root = copy_workspace(released, tmp_path)
    assert "exists" in run_cli("release", "1.0.0", cwd=root, expected_status=2).stderr
    assert "not a version" in run_cli("release", "../x", cwd=root, expected_status=2).stderr
    with edit_params(root) as params:
        params["seed"] = 1
    assert "stale" in run_cli("release", "1.2.0", cwd=root, expected_status=2).stderr


def test_interrupted_release_is_atomic_and_preserves_staged_changes(demo, tmp_path, monkeypatch):
    root = copy_workspace(demo, tmp_path)
    release_directory = root / "releases/1.0.0"
    (root / "notes.txt").write_text("staged, and not for a release")
    run_git(root, "add", "notes.txt")

    def raise_kill(*_args, **_kwargs):
        raise SimulatedKill

    interruption_points = [
        (build, "write_manifest"),
        (history, "edit_yaml"),
        (history, "get_fallback_identity"),
    ]
    for module, function_name in interruption_points:
        with monkeypatch.context() as patch:
            patch.setattr(module, function_name, raise_kill)
            with pytest.raises(SimulatedKill):
                create_release(Workspace(root), "1.0.0")
        if release_directory.exists():
            assert svdcurate.verify(release_directory) == []
        assert run_git(root, "tag") == ""
    assert "was interrupted" in run_cli("publish", "1.0.0", cwd=root, expected_status=2).stderr

    run_cli("release", "1.0.0", cwd=root)
    assert run_git(root, "status", "--short") == "A  notes.txt\n?? repro.log"
    assert "releases/1.0.0" in run_git(root, "show", "v1.0.0:dvc.yaml")
    assert "SYNTHETIC" in (release_directory / "README.md").read_text()

    # `limits.reuse` takes the limits from the release, and ignores the new width.
    with edit_params(root) as params:
        params["limits"]["reuse"] = "1.0.0"
        params["screening"]["width"] = 3
    run_cli("repro", "split", cwd=root)
    workspace_limits = json.loads((root / "data/limits/screening.json").read_text())
    released_limits = json.loads((release_directory / "limits/screening.json").read_text())
    assert workspace_limits == released_limits


def test_renamed_cohort_keeps_its_split_and_new_remote_receives_all_versions(released, tmp_path):
    root = copy_workspace(released, tmp_path)
    with edit_params(root) as params:
        params["seed"] = 5
        params["cohorts"]["renamed"] = dict(params["cohorts"]["laryngitis"])
    run_stages(root, "parts", "split renamed")
    columns = ["session_id", "split"]
    pd.testing.assert_frame_equal(
        read_output_table(root, "splits/renamed")[columns],
        read_output_table(root, "splits/laryngitis")[columns],
    )
    run_cli("publish", "1.1.0", "--remote", tmp_path / "new-remote", cwd=root)
    fetched_directory = history.fetch_release(root.as_uri(), "1.0.0", tmp_path / "cache")
    assert svdcurate.verify(fetched_directory) == []
