"""Workspaces whose source is a release."""

import json
import shlex
import shutil
import subprocess
from pathlib import Path

import pandas as pd
import pytest

import svdcurate
from svdcurate.errors import ReleaseError, SourceError, TableError, UsageError
from svdcurate.io.yaml import read_yaml
from svdcurate.releases.build import build_release
from svdcurate.releases.manifest import read_manifest
from svdcurate.releases.release import Release
from svdcurate.releases.zenodo.metadata import build_legacy_metadata
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    disable_figures,
    edit_params,
    read_output_table,
    run_cli,
    run_stages,
)
from tests.support.in_process import run_cli_in_process
from tests.support.private_study import PrivateStudy, append_corrections
from tests.support.release_copies import copy_release

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process_pipeline")]

SPLIT_STEPS = ("import_release", "parts", "split pathological")
# This healthy speaker is a patient in a session without audio.
FORMER_PATIENT_ID = clinic.FIRST_SPEAKER_ID


def read_json(path):
    return json.loads(path.read_text(encoding="utf-8"))


def reproduce_workspace(root):
    with disable_figures():
        return run_cli("repro", cwd=root).stderr


@pytest.fixture(scope="module")
def origin(tmp_path_factory):
    """Return a public workspace with the published version 1.0.0, whose audio is deleted."""
    directory = tmp_path_factory.mktemp("origin")
    sessions = clinic.make_sessions(44)
    audio = clinic.write_corpus(directory / "audio", sessions)
    unrecorded_session = sessions[1:2].assign(AufnahmeID=9000, SprecherID=FORMER_PATIENT_ID)
    unrecorded_session[["Geburtsdatum", "Geschlecht"]] = sessions.loc[
        0, ["Geburtsdatum", "Geschlecht"]
    ].tolist()
    pd.concat([sessions, unrecorded_session]).to_csv(audio / "summary.csv", index=False)
    root = clinic.create_workspace(directory / "ws", audio, models=["blind", "reference", "gmm"])
    with edit_params(root) as params:
        params["seed"] = 3
        params["models"]["gmm"].update(mixtures=2, coefficients=13)
        params["release"].update(creators=["The voice lab"], licence="CC-BY-NC-4.0")
    reproduce_workspace(root)
    run_cli("release", "1.0.0", cwd=root)
    run_cli("publish", "1.0.0", cwd=root)
    audio.rename(directory / "moved")
    return root


@pytest.fixture(scope="module")
def release(origin):
    return origin / "releases/1.0.0"


@pytest.fixture(scope="module")
def derived(release, tmp_path_factory):
    """Return a read-only workspace that has run on a zip of `release`."""
    directory = tmp_path_factory.mktemp("derived")
    archive = shutil.make_archive(directory / "release", "zip", release)
    root = svdcurate.init(directory / "ws", source=archive)
    (directory / "repro.log").write_text(reproduce_workspace(root))
    return root


@pytest.fixture(scope="module")
def published(derived, tmp_path_factory):
    """Return a read-only copy of `derived` with the published version 2.0.0."""
    root = copy_workspace(derived, tmp_path_factory.mktemp("published"))
    run_cli("release", "2.0.0", cwd=root)
    run_cli("publish", "2.0.0", cwd=root)
    return root


@pytest.fixture
def root(derived, tmp_path):
    return copy_workspace(derived, tmp_path)


def test_unchanged_settings_reproduce_the_release(origin, release, derived):
    split = read_output_table(derived, "splits/pathological")
    pd.testing.assert_frame_equal(split, pd.read_parquet(release / "splits/pathological.parquet"))
    for name in ("limits/pathological.json", "limits/screening.json"):
        assert read_json(derived / "data" / name) == read_json(release / name)
    expected = read_json(release / "metrics.json")["pathological"]["reference"]
    actual = read_json(derived / "data/results/metrics.json")["pathological"]["reference"]
    assert actual == expected | {"changed_elsewhere": None}
    pd.testing.assert_frame_equal(
        svdcurate.query(workspace=derived), svdcurate.query(release=release).drop(columns="split")
    )


def test_skipped_results_have_their_reason(derived):
    scores = read_json(derived / "data/results/details.json")["cohorts"]["pathological"]
    report = (derived / "data/report/index.html").read_text(encoding="utf-8")
    log = (derived.parent / "repro.log").read_text()
    for name, need in {"gmm": "audio", "changed_elsewhere": "audio", "date": "dates"}.items():
        reason = scores["unavailable"][name]
        assert f"{need}, and the source is a release" in reason
        assert f"{name}, since {reason}" in report
        assert f"{name}: {reason}" in log


def test_other_settings_keep_the_subsets_and_the_former_patient(release, root):
    with edit_params(root) as params:
        params["seed"] = 4
    run_stages(root, *SPLIT_STEPS)
    released_subsets = pd.read_parquet(release / "features.parquet").set_index("speaker_id")[
        "split"
    ]
    subsets = read_output_table(root, "parts").set_index("speaker_id")["split"]
    assert subsets.to_dict() == released_subsets.to_dict()
    omitted_sessions = read_json(root / "data/splits/pathological.json")["left_out"]
    reasons = {row["speaker_id"]: row["reason"] for row in omitted_sessions}
    assert reasons[FORMER_PATIENT_ID] == "a patient in another session"


@pytest.mark.parametrize(
    ("section", "values", "message"),
    [
        ("split", {"shares": {"train": 0.5, "val": 0.25, "test": 0.25}}, "1.0.0 of the source"),
        ("measure", {"pitch_range": "75:600"}, "measure.pitch_range cannot change"),
        ("source", {"columns": ["severity"]}, "source.columns cannot change"),
    ],
)
def test_setting_that_the_release_determines_is_rejected(root, section, values, message):
    with edit_params(root) as params:
        params[section].update(values)
    with pytest.raises(UsageError, match=message):
        run_stages(root, *SPLIT_STEPS)


@pytest.mark.parametrize(
    ("section", "values", "key"),
    [
        ("split", {"date_within_years": 1}, "split.date_within_years"),
        ("cohorts", {"pathological": {"diagnosis_contains": "chron"}}, "diagnosis_contains"),
    ],
)
def test_cohort_that_needs_unreleased_metadata_is_skipped(root, section, values, key):
    with edit_params(root) as params:
        params[section].update(values)
    run_stages(root, "split pathological")
    assert read_json(root / "data/splits/pathological.json")["skipped"].startswith(f"{key} needs")


def test_corrections_change_the_table_and_the_split(root):
    split = read_output_table(root, "splits/pathological")
    excluded, withdrawn, relabelled = split.loc[split["label"] == 1, "session_id"][:3]
    append_corrections(
        root,
        f"{excluded},a_n,exclude,,coughed",
        f"{withdrawn},,withdraw,,by letter",
        f"{relabelled},,pathologies,healthy,typo",
    )
    run_stages(root, *SPLIT_STEPS)
    reasons = read_output_table(root, "cured/exclusions").set_index("session_id")["reason"]
    assert reasons.to_dict() == {excluded: "excluded by the user", withdrawn: "withdrawn"}
    features = read_output_table(root, "cured/features").set_index("session_id")
    assert features.loc[relabelled, ["healthy", "ever_patient"]].tolist() == [True, False]
    split = read_output_table(root, "splits/pathological")
    assert {excluded, withdrawn, relabelled}.isdisjoint(split.query("label == 1")["session_id"])


def test_withdrawal_of_a_speaker_who_is_not_in_the_release_can_be_resolved(root):
    append_corrections(root, "12345,,withdraw,,by letter")
    with pytest.raises(TableError, match="svdcurate resolve"):
        run_stages(root, "import_release")
    svdcurate.resolve(12345, deleted=True, yes=True, workspace=root)
    run_stages(root, "import_release")


def test_operations_that_need_audio_are_rejected(root):
    with pytest.raises(SourceError, match=r"amara.* needs the audio"):
        svdcurate.experiment("amara", workspace=root)
    assert "needs the audio" in run_cli("review", cwd=root, expected_status=2).stderr
    append_corrections(root, "5002,a_n,trim,0.1 to 0.35,noise")
    with pytest.raises(TableError, match="The source is a release"):
        run_stages(root, "import_release")


def test_commands_work_without_audio(origin, published):
    recording = origin.parent / "moved/5002-a_n.wav"
    for arguments in (
        ["check", recording],
        ["predict", recording, "--release", "2.0.0", "--cohort", "pathological"],
        ["describe"],
        ["methods"],
        ["audit", "releases/2.0.0/splits/pathological.csv"],
        ["query", "--release", "2.0.0", "--counts"],
    ):
        assert run_cli(*arguments, cwd=published).stdout


def test_derived_release_cannot_change_the_licence(root, tmp_path):
    with edit_params(root) as params:
        params["release"]["licence"] = "MIT"
    with pytest.raises(UsageError, match="keeps the licence of its source"):
        build_release(Workspace(root), "1.0.0", tmp_path / "release")


def test_derived_release_credits_its_source(release, published):
    source_manifest = read_manifest(release)
    derived_release = Release.open(published / "releases/2.0.0")
    manifest = derived_release.manifest
    assert (manifest["licence"], manifest["creators"]) == ("CC-BY-NC-4.0", [])
    for key in ("engine", "engine_probe", "synthetic"):
        assert manifest[key] == source_manifest[key]
    texts = [json.dumps(build_legacy_metadata(derived_release, ["The lab"]))]
    for name in ("manifest.json", "README.md", "croissant.json", "methods.json"):
        texts.append((derived_release.directory / name).read_text(encoding="utf-8"))
    for text in texts:
        assert source_manifest["sha256"] in text
        assert "The voice lab" in text


@pytest.mark.parametrize("name", ["features.parquet", "manifest.json"])
def test_corrupt_release_is_rejected(release, tmp_path, name):
    copy = shutil.copytree(release, tmp_path / "release")
    (copy / name).unlink()
    with pytest.raises(ReleaseError, match=f"{name} is missing"):
        svdcurate.init(tmp_path / "ws", source=copy)
    assert not (tmp_path / "ws").exists()


def test_code_that_the_release_names_is_not_copied(release, tmp_path):
    source = copy_release(
        release,
        tmp_path / "release",
        run={"models": ["reference", "own", "embedding"]},
        models={"estimators": {"own": {"class": "lab.Own"}}, "embedding": {"model": "lab/encoder"}},
    )
    params_file = svdcurate.init(tmp_path / "ws", source=source) / "params.yaml"
    assert read_yaml(params_file)["run"]["models"] == ["reference"]
    assert "lab.Own" not in params_file.read_text(encoding="utf-8")
    assert "lab/encoder" not in params_file.read_text(encoding="utf-8")


def test_clone_without_audio_is_told_the_command(origin, tmp_path):
    clone = tmp_path / "a clone"
    subprocess.run(["git", "clone", "--quiet", origin, clone], check=True)
    run_dvc(clone, "pull", "releases/1.0.0.dvc")
    with pytest.raises(svdcurate.SvdcurateError) as dvc_error:
        run_dvc(clone, "repro")
    outputs = [run_cli_in_process(name, cwd=clone).stderr for name in ("repro", "query")]
    (command,) = {
        next(line.strip() for line in output.splitlines() if line.startswith("  svdcurate init"))
        for output in (*outputs, str(dvc_error.value))
    }
    _, *arguments = shlex.split(command)
    run_cli(*arguments, cwd=clone)
    run_stages(Path(arguments[1]), "import_release")
    assert len(svdcurate.query(workspace=arguments[1])) == 44


def test_private_source_stays_private(tmp_path):
    origin = PrivateStudy(tmp_path, 24).create_workspace(tmp_path / "origin")
    source = clinic.create_local_release(origin, tmp_path / "secret release")
    clone = tmp_path / "clone"
    run_git(origin, "clone", "--quiet", str(origin), str(clone))
    shutil.copytree(source, clone / "releases/1.0.0")
    assert "  svdcurate init " in run_cli("repro", cwd=clone, expected_status=2).stderr
    with pytest.raises(UsageError, match="Create another workspace"):
        svdcurate.init(origin, source=source)
    root = svdcurate.init(tmp_path / "ws", source=source)
    run_cli("repro", "cure", cwd=root)
    assert not (root / ".svdcurate/key.json").exists()

    speaker_ids = set(svdcurate.query(release=source)["speaker_id"])
    withdrawn_id = min(speaker_ids)
    append_corrections(root, f"{withdrawn_id},,withdraw,,secret letter")
    reproduce_workspace(root)
    derived_release = svdcurate.release("1.0.0", workspace=root)
    assert set(svdcurate.query(release=derived_release)["speaker_id"]) == speaker_ids - {
        withdrawn_id
    }
    with pytest.raises(UsageError, match="private corpus"):
        svdcurate.publish("1.0.0", workspace=root)
    history = run_git(root, "log", "--all", "--patch")
    for text in ("secret release", "secret letter", withdrawn_id):
        assert text not in history


def test_format1_release_keeps_test_speakers_and_skips_missing_measures(format1, tmp_path):
    source = format1.root / "releases/1.0.0"
    derived_release = clinic.create_local_release(svdcurate.init(tmp_path, source=source))
    released_splits = pd.concat(map(pd.read_parquet, source.glob("splits/*.parquet")))
    test_ids = released_splits.loc[released_splits["split"] == "test", "speaker_id"]
    features = svdcurate.query(release=derived_release)
    assert set(features.loc[features["speaker_id"].isin(test_ids), "split"]) == {"test"}
    scores = read_json(derived_release / "scores.json")["cohorts"]["pathological"]
    assert "mlp" in scores["models"]
    assert "needs gne" in scores["unavailable"]["reference"]


def test_format2_release_keeps_its_splits(format2, tmp_path):
    source = format2.root / "releases/1.0.0"
    run_stages(svdcurate.init(tmp_path, source=source), *SPLIT_STEPS)
    pd.testing.assert_frame_equal(
        read_output_table(tmp_path, "splits/pathological"),
        pd.read_parquet(source / "splits/pathological.parquet"),
    )
