"""What `publish` and DVC's commands upload, and what `dvc pull` downloads in a clone."""

import hashlib
import io
import json
import re
import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pandas as pd
import pyarrow.parquet as pq
import pytest

import svdcurate
from svdcurate.errors import WorkspaceError
from svdcurate.io.yaml import read_yaml
from svdcurate.releases.pointers import update_pointers
from svdcurate.releases.privacy import validate_output_privacy
from svdcurate.releases.release import Release
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.dvc_workspaces import commit_all, run_dvc_command
from tests.support.helpers import (
    copy_workspace,
    disable_figures,
    edit_params,
    read_output_table,
    run_cli,
)

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process_pipeline")]

SESSION_COUNT = 32
REASON = "requested by Quillford"
SITES = ["Zarnby", "Ulverholt"]


@dataclass
class Study:
    """A workspace with the unpublished releases 1.0.0 and 1.1.0."""

    root: Path
    is_public: bool
    secrets: list[str]  # strings that must never be uploaded


def write_private_metadata(path, sessions):
    """Write `sessions` as a clinic's table, and return its ids and sites."""
    days = pd.to_datetime(sessions["AufnahmeDatum"]) - pd.to_datetime(sessions["Geburtsdatum"])
    table = pd.DataFrame(
        {
            "file": sessions["AufnahmeID"].astype("str") + "-a_n.wav",
            "speaker_id": "MRN" + sessions["SprecherID"].astype("str"),
            "utterance": "a",
            "sex": "f",
            "age": (days.dt.days / 365.25 / 4 + 30).round(3),
            "date": sessions["AufnahmeDatum"],
            "site": [SITES[index // 2 % 2] for index in range(len(sessions))],
            "diagnosis": sessions["AufnahmeTyp"].map({"n": "healthy", "p": "nodules"}),
            "comment": clinic.FREE_TEXT_DIAGNOSIS,
        }
    )
    table.to_csv(path, index=False)
    return [*table["speaker_id"], *SITES]


def reproduce_and_release(root, version):
    with disable_figures():
        run_cli("repro", cwd=root)
    run_cli("release", version, cwd=root)


@pytest.fixture(scope="module", params=["public", "private"])
def study(request, tmp_path_factory):
    directory = tmp_path_factory.mktemp(f"sharing-{request.param}")
    sessions = clinic.make_sessions(SESSION_COUNT).assign(Geschlecht="w")
    sessions.loc[1, "Diagnose"] = clinic.FREE_TEXT_DIAGNOSIS
    audio_directory = clinic.write_corpus(directory / "audio", sessions)
    secrets = [*sessions["AufnahmeDatum"], *sessions["Geburtsdatum"], clinic.FREE_TEXT_DIAGNOSIS]
    secrets += ["-a_n.wav", "WAVEfmt", directory.name, REASON, "median_year"]
    root = directory / "ws"
    is_public = request.param == "public"
    if is_public:
        clinic.create_workspace(root, audio_directory)
        excluded_id = clinic.FIRST_SESSION_ID
    else:
        (audio_directory / "summary.csv").unlink()
        secrets += write_private_metadata(directory / "visits.csv", sessions)
        svdcurate.init(root, source=audio_directory, metadata=directory / "visits.csv")
        with edit_params(root) as params:
            params["run"]["models"] = ["blind"]
            params["split"].update(repeats=1, folds=3)
        excluded_id = f"MRN{clinic.FIRST_SPEAKER_ID}"
    run_git(root, "config", "user.name", "Test")
    run_git(root, "config", "user.email", "test@example.org")
    reproduce_and_release(root, "1.0.0")
    with (root / "corrections.csv").open("a") as file:
        file.write(f"{excluded_id},,exclude,,{REASON}\n")
    reproduce_and_release(root, "1.1.0")
    if not is_public:
        secrets.append(Workspace(root).corrections_hash)
    return Study(root, is_public, secrets)


@pytest.fixture
def root(study, tmp_path):
    return copy_workspace(study.root, tmp_path)


def list_remote_files(remote):
    return [path for path in remote.rglob("*") if path.is_file()]


def list_object_ids(remote):
    return {path.parent.name + path.name for path in remote.glob("files/md5/*/*")}


def decode_object(content):
    """Return the bytes of an object, followed by its rows if it is a Parquet file."""
    if content.startswith(b"PAR1"):
        return content + pq.read_table(io.BytesIO(content)).to_pandas().to_csv().encode()
    return content


def assert_no_private_data(remote, study):
    for path in list_remote_files(remote):
        content = path.read_bytes()
        text = decode_object(content)
        assert [secret for secret in study.secrets if secret.encode() in text] == [], path
        if content[8:9] == b"{" and b"data_offsets" in content:  # a safetensors file
            header = content[8 : 8 + int.from_bytes(content[:8], "little")]
            assert not re.search(rb'"(year|sites?|date)\\*"', header), path
        if content.startswith(b"PAR1") and not study.is_public:
            table = pd.read_parquet(path)
            assert "age" not in table or (table["age"] % 1 == 0).all(), path
            if "score" in table:
                assert set(table.query("model in ['date', 'site']")["score"]) == {0, 1}, path


def clone_workspace(root, name, remote=None):
    """Clone `root`, and configure the directory `remote` as the clone's default remote."""
    clone = root.with_name(name)
    run_git(root, "clone", "--quiet", str(root), str(clone))
    if remote is not None:
        run_dvc_command(clone, "remote", "add", "--local", "--default", "lab", remote)
    return clone


def list_releases(root):
    return sorted(path.parent.name for path in root.glob("releases/*/manifest.json"))


def compute_md5(path):
    return hashlib.md5(path.read_bytes()).hexdigest()


def test_pull_succeeds_if_earlier_release_is_unpublished(study, root, tmp_path):
    remote = tmp_path / "remote"
    run_cli("publish", "1.1.0", "--remote", remote, cwd=root)
    assert run_git(root, "status", "--short") == ""
    assert_no_private_data(remote, study)
    assert compute_md5(root / "releases/1.0.0/features.parquet") not in list_object_ids(remote)
    clone = clone_workspace(root, "clone", remote)
    run_dvc_command(clone, "pull")
    assert list_releases(clone) == ["1.1.0"]
    for name in ("data/cured/features.parquet", "data/report/index.html"):
        assert compute_md5(clone / name) == compute_md5(root / name)
    assert not (clone / "data/index").exists()

    # The unpublished release is restored after a checkout of an older commit and a `dvc gc`.
    branch = run_git(root, "branch", "--show-current")
    run_git(root, "checkout", "v1.0.0")
    run_dvc_command(root, "checkout")
    assert len(read_output_table(root, "cured/features")) == SESSION_COUNT
    run_git(root, "checkout", branch)
    run_dvc_command(root, "checkout")
    run_dvc_command(root, "gc", "--workspace", "--force")
    shutil.rmtree(root / "releases/1.0.0")
    run_dvc_command(root, "checkout")
    assert list_releases(root) == ["1.0.0", "1.1.0"]

    result = run_cli("publish", "1.0.0", cwd=root)
    assert "without its outputs" in result.stderr  # `dvc gc` deleted them
    run_git(clone, "pull", "--quiet")
    run_dvc_command(clone, "pull")
    assert list_releases(clone) == ["1.0.0", "1.1.0"]
    assert svdcurate.verify(clone / "releases/1.0.0") == []


def test_gc_keeps_an_unpublished_release_that_is_only_in_the_cache(root):
    (root / "releases/.dvcignore").unlink()  # as in a workspace of an older format
    shutil.rmtree(root / "releases/1.0.0")
    update_pointers(root, "1.1.0", "")
    run_dvc_command(root, "gc", "--workspace", "--force")
    run_dvc_command(root, "checkout")
    assert list_releases(root) == ["1.0.0", "1.1.0"]


def test_publish_sends_outputs_of_tag_and_pull_reads_each_remote(root, tmp_path):
    lock = read_yaml(root / "dvc.lock")
    later_ids = {output["path"]: output["md5"] for output in lock["stages"]["cure"]["outs"]}
    run_cli("publish", "1.0.0", "--remote", root / "published", cwd=root)
    assert later_ids["data/cured/features.parquet"] not in list_object_ids(root / "published")
    clone = clone_workspace(root, "clone")
    with pytest.raises(WorkspaceError, match="Checkout failed"):
        run_dvc_command(clone, "pull")  # dvc.lock records the outputs of 1.1.0
    run_dvc_command(clone, "pull", "--allow-missing")
    assert list_releases(clone) == ["1.0.0"]

    remote = tmp_path / "remote"
    run_cli("publish", "1.1.0", "--remote", remote, cwd=root)
    clone = clone_workspace(root, "second-clone", remote)
    run_dvc_command(clone, "pull")
    assert list_releases(clone) == ["1.0.0", "1.1.0"]


def test_dvc_push_and_exp_push_send_no_private_data(study, root, tmp_path):
    remote = tmp_path / "remote"
    git_remote = tmp_path / "origin.git"
    run_git(tmp_path, "init", "--quiet", "--bare", str(git_remote))
    run_git(root, "remote", "add", "origin", str(git_remote))
    run_dvc_command(root, "remote", "add", "--local", "--default", "lab", remote)
    run_dvc_command(root, "exp", "run", "--name", "trial", "--set-param", "seed=1")
    run_dvc_command(root, "exp", "push", "origin", "trial", "--run-cache")
    commit_all(root, "Keep the experiment")
    run_dvc_command(root, "push", "--run-cache", "--all-commits", "--all-branches", "--all-tags")
    assert_no_private_data(remote, study)

    file_ids = {name for name in list_object_ids(remote) if not name.endswith(".dir")}
    released_ids = {compute_md5(path) for path in root.glob("releases/*/**/*.*")}
    if study.is_public:
        assert compute_md5(root / "data/cured/features.parquet") in file_ids
        return
    assert file_ids == released_ids
    command = ["git", "cat-file", "--batch", "--batch-all-objects"]
    git_objects = subprocess.run(command, cwd=git_remote, capture_output=True, check=True).stdout
    assert b"data/cured/features.parquet" in git_objects
    assert [secret for secret in study.secrets if secret.encode() in git_objects] == []


def test_only_manifest_and_query_have_exact_ages_of_private_corpus(study):
    exact_ages = read_output_table(study.root, "index/sessions").set_index("session_id")["age"]
    expected = exact_ages if study.is_public else exact_ages // 1
    for name in ("cured/features", "splits/pathological"):
        table = read_output_table(study.root, name)
        assert table["age"].tolist() == expected[table["session_id"]].tolist()
    rows = svdcurate.query(workspace=study.root)
    assert rows["age"].tolist() == exact_ages[rows["session_id"]].tolist()
    summary = json.loads((study.root / "data/splits/pathological.json").read_text())
    assert isinstance(summary["parts"]["test"]["cases"]["mean_age"], int)


@pytest.mark.parametrize(
    ("source_name", "output_name", "message"),
    [
        ("index/sessions.parquet", "sessions.parquet", "the column"),
        ("cured/counts.json", "date.safetensors", "a private model"),
        ("cured/counts.json", "take.wav", "a file type"),
    ],
)
def test_validate_output_privacy_rejects_private_file(
    study, tmp_path, source_name, output_name, message
):
    shutil.copyfile(study.root / "data" / source_name, tmp_path / output_name)
    release = Release.open(study.root / "releases/1.1.0")
    with pytest.raises(WorkspaceError, match=f"{output_name} would contain {message}"):
        validate_output_privacy(tmp_path, release, Workspace(study.root))


def test_publish_accepts_release_of_format_2(format2, tmp_path):
    root = format2.copy(tmp_path)
    remote = tmp_path / "remote"
    run_cli("publish", "1.0.0", "--remote", remote, cwd=root)
    clone = clone_workspace(root, "clone")
    run_dvc_command(clone, "pull")
    assert svdcurate.verify(clone / "releases/1.0.0") == []
