"""Tests that public and private workspaces and releases of format 2 load and upgrade."""

import shutil

import pandas as pd
import pytest

import svdcurate
from svdcurate.curation.privacy.key_file import KEY_PATH, read_key
from svdcurate.curation.privacy.keys import load_key
from svdcurate.io.files import FORMAT_VERSION
from svdcurate.io.yaml import read_yaml
from svdcurate.models.target import Target
from svdcurate.releases.release import Release
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.editing import edit_yaml
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import disable_figures, edit_params, read_output_table, run_cli
from tests.support.legacy import PRIVATE_SPEAKER_COUNT

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

ALL_SPEAKERS = {f"{number:03}" for number in range(1, PRIVATE_SPEAKER_COUNT + 1)}
# Speaker 007 has withdrawn, and the only recording of speaker 003 is excluded.
RELEASED_SPEAKERS = ALL_SPEAKERS - {"003", "007"}


def release_next_version(root):
    """Run the pipeline, release 1.1.0, and return that release."""
    with edit_params(root) as params:
        params["run"]["models"] = ["blind"]
    with disable_figures():
        run_cli("repro", cwd=root)
    run_cli("release", "1.1.0", cwd=root)
    assert Workspace(root).params.format == FORMAT_VERSION
    return svdcurate.load(root / "releases/1.1.0")


def read_speakers(root, version):
    """Return the pseudonym, split and age in a release, indexed by the source's speaker id."""
    features = pd.read_parquet(root / "releases" / version / "features.parquet")
    sessions = read_output_table(root, "index/sessions")[["session_id", "given_speaker_id"]]
    speakers = features.merge(sessions, how="left").set_index("given_speaker_id")
    return speakers[["speaker_id", "session_id", "split", "age"]].sort_index()


def init_private_workspace(root, legacy, **options):
    return svdcurate.init(root, source=legacy.audio, metadata=legacy.metadata, **options)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("fixture_name", "model_names"),
    [("format2", {"mlp", "lstm", "gmm", "svm", "room"}), ("format2_private", {"gmm", "room"})],
)
def test_release_keeps_its_scores_and_limits(request, fixture_name, model_names):
    legacy = request.getfixturevalue(fixture_name)
    assert svdcurate.verify(legacy.root / "releases/1.0.0") == []
    dataset = svdcurate.load(legacy.root.as_uri(), version="1.0.0")
    assert dataset.manifest["format"] == 2
    frames = read_output_table(legacy.root, "measured/frames")
    assert {name.split("/")[1] for name in legacy.scores} >= model_names
    for name, expected in legacy.scores.items():
        cohort, model_name = name.split("/")
        scores = dataset.model(cohort, model_name).score(dataset.features, frames)
        assert scores.rename(index=str).to_dict() == pytest.approx(expected, abs=1e-6)
    assert dataset.check(legacy.audio, jobs=1)["status"].tolist() == legacy.statuses


def test_release_keeps_its_rating_cohort(format2_private):
    directory = format2_private.root / "releases/1.0.0"
    assert Release.open(directory).get_target("severity") == Target("rating", rating="grade")
    dataset = svdcurate.load(directory)
    assert dataset.table("severity")[1].tolist() == dataset.split("severity")["rating"].tolist()
    assert "r2" in dataset.metrics["severity"]["age_sex"]


def test_public_workspace_keeps_exclusion_and_splits(format2, tmp_path):
    root = format2.copy(tmp_path)
    custom_stage = {"cmd": "ls data/cured", "deps": ["data/cured"]}
    with edit_yaml(root / "dvc.yaml") as pipeline:
        pipeline["stages"]["custom"] = custom_stage
    new_features = release_next_version(root).features.set_index("session_id")
    old_features = svdcurate.load(root / "releases/1.0.0").features.set_index("session_id")
    assert 5063 not in new_features.index
    assert new_features["split"].to_dict() == old_features["split"].to_dict()
    assert not list(root.rglob("*.edited-*"))
    assert read_yaml(root / "dvc.yaml")["stages"]["custom"] == custom_stage
    assert not (root / ".svdcurate/stamps").exists()
    assert not (root / KEY_PATH).exists()


@pytest.mark.parametrize("origin", ["copy", "clone"])
def test_private_workspace_keeps_key_pseudonyms_corrections_and_splits(
    format2_private, tmp_path, origin
):
    if origin == "copy":
        root = format2_private.copy(tmp_path)
    else:
        root = init_private_workspace(format2_private.clone(tmp_path), format2_private)
    assert release_next_version(root).model("severity", "age_sex").target.rating == "grade"
    speakers = read_speakers(root, "1.1.0")
    assert set(speakers.index) == RELEASED_SPEAKERS
    assert speakers.loc["012", "age"] == 55
    assert speakers.equals(read_speakers(format2_private.root, "1.0.0"))
    assert read_key(root / KEY_PATH) == read_key(format2_private.root / KEY_PATH)
    assert "sealed/key-" in run_git(root, "ls-tree", "-r", "v1.0.0")
    assert "sealed/key-" not in run_git(root, "ls-tree", "-r", "v1.1.0")
    assert not list(root.rglob("key-*.json"))


def test_repro_migrates_and_new_clones_require_the_key_file(format2_private, tmp_path):
    root = format2_private.copy(tmp_path)
    with pytest.raises(svdcurate.WorkspaceError, match="Run `svdcurate repro` first"):
        run_dvc(root, "repro", "fingerprint")
    svdcurate.repro("fingerprint", workspace=root)
    assert "sealed/key-" not in run_git(root, "ls-tree", "-r", "HEAD")
    run_git(tmp_path, "clone", str(root), "clone")
    with pytest.raises(svdcurate.WorkspaceError, match="--key FILE"):
        init_private_workspace(tmp_path / "clone", format2_private)
    assert not (tmp_path / "clone" / KEY_PATH).exists()


def test_upgrade_removes_key_slots_if_the_corpus_is_now_public(format2_private, tmp_path):
    root = svdcurate.init(format2_private.copy(tmp_path), source="demo")
    assert "sealed/key-" not in run_git(root, "ls-tree", "-r", "HEAD")
    assert (root / KEY_PATH).read_bytes() == (format2_private.root / KEY_PATH).read_bytes()


def test_separate_migrations_merge_without_conflict(format2_private, tmp_path):
    root = svdcurate.init(format2_private.copy(tmp_path))
    clone = init_private_workspace(format2_private.clone(tmp_path), format2_private)
    run_git(root, "fetch", str(clone), "HEAD:refs/remotes/colleague/main")
    assert run_git(root, "diff", "HEAD", "colleague/main", "--", "sealed") == ""
    assert load_key(Workspace(root)) == load_key(Workspace(clone))


def test_init_creates_no_key_if_no_recording_decrypts_a_key_slot(format2_private, tmp_path):
    clone = format2_private.clone(tmp_path)
    (tmp_path / "audio").mkdir()
    shutil.copy(format2_private.audio / "take01.flac", tmp_path / "audio")
    with pytest.raises(svdcurate.WorkspaceError, match="--key FILE"):
        svdcurate.init(clone, source=tmp_path / "audio", metadata=format2_private.metadata)
    assert not (clone / KEY_PATH).exists()


def test_new_key_keeps_withdrawals_and_splits(format2_private, tmp_path):
    root = format2_private.copy(tmp_path)
    old_speakers = read_speakers(root, "1.0.0")
    with (root / "corrections.csv").open("a") as file:
        file.write(f"\n{old_speakers.loc['020', 'speaker_id']},,withdraw,,named by pseudonym\n")
    run_cli("repro", "cure", cwd=root)
    run_cli("init", root, "--new-key")
    run_cli("repro", "cure", cwd=root)

    run_git(tmp_path, "clone", str(root), "clone")
    clone = init_private_workspace(tmp_path / "clone", format2_private, key=root / KEY_PATH)
    release_next_version(clone)
    new_speakers = read_speakers(clone, "1.1.0")
    assert set(new_speakers.index) == RELEASED_SPEAKERS - {"020"}
    assert set(new_speakers["speaker_id"]).isdisjoint(old_speakers["speaker_id"])
    assert new_speakers[["split", "age"]].equals(old_speakers.drop("020")[["split", "age"]])
