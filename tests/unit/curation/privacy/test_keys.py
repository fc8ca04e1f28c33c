"""The key of a private corpus: its creation, its transfer to clones, and its replacement."""

import json
import shutil
import stat
import subprocess
from dataclasses import dataclass
from pathlib import Path

import pytest
import soundfile

import svdcurate
from svdcurate.curation.privacy.key_file import KEY_PATH, read_key, write_key
from svdcurate.curation.privacy.keys import load_key
from svdcurate.curation.privacy.pseudonyms import generate_key
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.git import commit_paths, get_fallback_identity, run_git
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import edit_params, make_vowel, read_output_table, run_cli, run_stages

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


@dataclass(frozen=True)
class PrivateCorpus:
    """The paths of a private corpus."""

    audio: Path
    metadata: Path

    def init_workspace(self, root, **options):
        return svdcurate.init(root, source=self.audio, metadata=self.metadata, **options)


@pytest.fixture(scope="module")
def corpus(tmp_path_factory):
    audio = tmp_path_factory.mktemp("audio")
    rows = ["file,speaker_id,sex"]
    for number in range(3):
        samples = make_vowel(180 + number, sample_rate=16_000, duration_s=0.4, seed=number)
        soundfile.write(audio / f"recording{number}.wav", samples, 16_000)
        rows.append(f"recording{number}.wav,P{number},f")
    metadata = tmp_path_factory.mktemp("table") / "visits.csv"
    metadata.write_text("\n".join(rows))
    return PrivateCorpus(audio, metadata)


@pytest.fixture(scope="module")
def initialized_root(corpus, tmp_path_factory):
    return corpus.init_workspace(tmp_path_factory.mktemp("initialized"))


@pytest.fixture
def private_root(initialized_root, tmp_path):
    """Return a private workspace directly after `init`, with no run and no corrections."""
    return shutil.copytree(initialized_root, tmp_path / "owner")


@pytest.fixture
def public_root(initialized_workspace, tmp_path):
    """Return a workspace of a public corpus that has not run."""
    return shutil.copytree(initialized_workspace, tmp_path / "public")


def clone_repository(root, *options):
    run_git(root.parent, "clone", *options, root.as_uri(), "clone")
    return root.parent / "clone"


def get_key(root):
    return load_key(Workspace(root))


def get_pseudonyms(root):
    run_stages(root, "fingerprint", "source", "index")
    sessions = read_output_table(root, "index/sessions")
    return sessions.set_index("given_speaker_id")["speaker_id"].to_dict()


def edit_params_to_private(root, corpus):
    with edit_params(root) as params:
        params["source"]["corpus"] = "table"
        params["source"]["location"] = str(corpus.audio)
        params["source"]["metadata"] = str(corpus.metadata)


@pytest.mark.slow
def test_init_creates_random_key_and_requests_backup_once(corpus, private_root, tmp_path):
    root = tmp_path / "second"
    arguments = ["init", root, "--source", corpus.audio, "--metadata", corpus.metadata]
    assert run_cli(*arguments).stderr.count("Back up") == 1
    key = read_key(root / KEY_PATH)
    assert key != read_key(private_root / KEY_PATH)
    assert stat.S_IMODE((root / KEY_PATH).stat().st_mode) == 0o600
    assert "Back up" not in run_cli(*arguments).stderr
    assert read_key(root / KEY_PATH) == key


@pytest.mark.slow
@pytest.mark.parametrize("is_committed", [False, True])
def test_init_excludes_imported_key_file_from_git(private_root, is_committed):
    key_path = private_root / "from Ann [1].txt"
    shutil.copy(private_root / KEY_PATH, key_path)
    if is_committed:
        commit_paths(private_root, "Add a file", [key_path.name])
    svdcurate.init(private_root, key=key_path)
    run_git(private_root, "add", "--all")
    assert "from Ann" not in run_git(private_root, "ls-files")
    assert "from Ann" not in run_git(private_root, "ls-tree", "HEAD")
    assert key_path.exists()


@pytest.mark.slow
def test_git_add_all_never_stages_key(private_root):
    shutil.copyfile(private_root / KEY_PATH, private_root / "key.json")
    run_git(private_root, "add", "--all")
    command = ["git", "cat-file", "--batch-all-objects", "--batch"]
    objects = subprocess.check_output(command, cwd=private_root)
    assert get_key(private_root).name.encode() in objects
    assert get_key(private_root).secret.hex().encode() not in objects


@pytest.mark.slow
@pytest.mark.parametrize("clone_options", [[], ["--depth=1"]])
def test_clone_without_key_raises_and_creates_no_key(corpus, private_root, clone_options):
    clone = clone_repository(private_root, *clone_options)
    run_git(clone, "remote", "remove", "origin")
    with pytest.raises(svdcurate.WorkspaceError, match="--key FILE"):
        corpus.init_workspace(clone)
    with pytest.raises(svdcurate.WorkspaceError, match="--key FILE"):
        run_dvc(clone, "repro")
    with pytest.raises(svdcurate.WorkspaceError, match="needs the current key"):
        svdcurate.init(clone, new_key=True)
    assert not (clone / KEY_PATH).exists()


@pytest.mark.slow
@pytest.mark.parametrize("method", ["option", "copy"])
def test_clone_with_key_gets_same_pseudonyms(corpus, private_root, method):
    clone = clone_repository(private_root)
    if method == "copy":
        (clone / KEY_PATH).write_bytes((private_root / KEY_PATH).read_bytes())
    else:
        run_cli("init", clone, "--key", private_root / KEY_PATH)
    corpus.init_workspace(clone)
    assert get_pseudonyms(clone) == get_pseudonyms(private_root)
    assert stat.S_IMODE((clone / KEY_PATH).stat().st_mode) == 0o600
    assert run_git(clone, "rev-parse", "HEAD") == run_git(private_root, "rev-parse", "HEAD")


@pytest.mark.slow
def test_key_of_another_repository_is_rejected_and_overwrites_nothing(private_root, tmp_path):
    other_path = tmp_path / "other.json"
    write_key(other_path, generate_key())
    key = get_key(private_root)
    clone = clone_repository(private_root)
    with pytest.raises(svdcurate.WorkspaceError, match=f"uses the key {key.name}"):
        svdcurate.init(private_root, key=other_path)
    assert get_key(private_root) == key

    shutil.copyfile(other_path, clone / KEY_PATH)
    with pytest.raises(svdcurate.WorkspaceError, match=f"uses the key {key.name}"):
        get_key(clone)
    with pytest.raises(svdcurate.WorkspaceError, match="never overwritten"):
        svdcurate.init(clone, key=private_root / KEY_PATH)
    assert (clone / KEY_PATH).read_bytes() == other_path.read_bytes()


@pytest.mark.slow
@pytest.mark.parametrize("text", ["", "[]", '{"key": 1}', json.dumps({"key": "ab" * 31})])
def test_corrupt_key_file_is_reported_and_kept(private_root, text):
    (private_root / KEY_PATH).write_text(text)
    with pytest.raises(svdcurate.WorkspaceError, match="not a valid key file"):
        get_key(private_root)
    assert (private_root / KEY_PATH).read_text() == text


@pytest.mark.parametrize(
    ("options", "expected_message"),
    [
        ({"new_key": True}, "is public"),
        ({"key": "key.json", "new_key": True}, "exclude each other"),
    ],
)
def test_init_rejects_invalid_key_options_before_writing(tmp_path, options, expected_message):
    with pytest.raises(svdcurate.UsageError, match=expected_message):
        svdcurate.init(tmp_path / "ws", **options)
    assert not (tmp_path / "ws").exists()


@pytest.mark.slow
def test_clone_of_public_repository_can_become_private(corpus, public_root):
    """This is what `make SOURCE=...` does in a checkout of svdcurate."""
    clone = corpus.init_workspace(clone_repository(public_root))
    assert run_git(clone, "ls-files", "sealed") == f"sealed/keyid-{get_key(clone).name}.json"


@pytest.mark.slow
def test_edit_of_params_to_private_creates_one_key(corpus, public_root):
    edit_params_to_private(public_root, corpus)
    commit_paths(public_root, "Switch", ["params.yaml"])
    clone = clone_repository(public_root)
    with pytest.raises(svdcurate.WorkspaceError, match="another clone"):
        corpus.init_workspace(clone)
    assert not (clone / KEY_PATH).exists()

    assert "Back up" in run_cli("repro", "fingerprint", cwd=public_root).stderr
    run_git(clone, "fetch")
    corpus.init_workspace(clone, key=public_root / KEY_PATH)
    assert get_key(clone) == get_key(public_root)


@pytest.mark.slow
def test_key_created_on_detached_head_is_committed_after_checkout(corpus, public_root):
    branch = run_git(public_root, "branch", "--show-current")
    run_git(public_root, "checkout", "--detach")
    key = get_key(corpus.init_workspace(public_root))
    run_git(public_root, "checkout", branch)
    assert get_key(public_root) == key
    assert run_git(public_root, "ls-files", "sealed") == f"sealed/keyid-{key.name}.json"


@pytest.mark.slow
def test_dvc_exp_run_keeps_key(private_root, monkeypatch):
    for name, value in get_fallback_identity(private_root).items():
        monkeypatch.setenv(name, value)
    key = get_key(private_root)
    run_dvc(private_root, "exp", "run", "fingerprint", "-S", "seed=2")
    assert get_key(private_root) == key
    assert key.secret.hex() not in run_git(private_root, "log", "--all", "--patch")


@pytest.mark.slow
def test_two_independent_keys_raise_until_exchanged(corpus, public_root):
    clone = corpus.init_workspace(clone_repository(public_root))
    key = get_key(corpus.init_workspace(public_root))
    ciphertext = get_key(clone).encrypt(b"withdrawal")
    run_git(public_root, "fetch", str(clone), "HEAD:refs/remotes/colleague/main")
    with pytest.raises(svdcurate.WorkspaceError, match="Another clone created"):
        get_key(public_root)
    assert read_key(public_root / KEY_PATH) == key

    run_git(clone, "fetch")
    svdcurate.init(clone, key=public_root / KEY_PATH)
    svdcurate.init(public_root, key=clone / KEY_PATH)
    assert get_key(public_root).secret == get_key(clone).secret == key.secret
    assert get_key(public_root).decrypt(ciphertext) == b"withdrawal"


@pytest.mark.slow
def test_new_key_blocks_clones_until_they_import_it(corpus, private_root):
    clone = corpus.init_workspace(clone_repository(private_root), key=private_root / KEY_PATH)
    old_key = get_key(private_root)
    run_cli("init", private_root, "--new-key")
    new_key = get_key(private_root)
    assert new_key.decrypt(old_key.encrypt(b"old")) == b"old"
    assert old_key.decrypt(new_key.encrypt(b"new")) is None

    run_git(clone, "fetch")
    with pytest.raises(svdcurate.WorkspaceError, match="has replaced"):
        get_key(clone)
    with pytest.raises(svdcurate.WorkspaceError, match="has replaced"):
        svdcurate.init(private_root, key=clone / KEY_PATH)
    svdcurate.init(clone, key=private_root / KEY_PATH)
    assert get_key(clone) == get_key(private_root) == new_key
