"""A public and a private workspace that have run through DVC, and a runner for DVC's commands.

The fixtures are read-only. `copy_workspace` returns a writable copy that shares the source.
"""

import pytest

from svdcurate.workspace.dvc import run_dvc
from tests.support import clinic
from tests.support.helpers import build_directory_once, disable_figures, edit_params, run_cli
from tests.support.in_process import use_in_process_pipeline
from tests.support.private_study import PrivateStudy, run_git_with_identity

PUBLIC_SPEAKER_COUNT = 40
PRIVATE_SPEAKER_COUNT = 30


@use_in_process_pipeline()
def run_dvc_command(root, *arguments):
    """Run DVC in this process, without the report's figures, and return its standard output."""
    with disable_figures():
        return run_dvc(root, *map(str, arguments))


def commit_all(root, message):
    """Commit every file that git does not ignore."""
    run_git_with_identity(root, "add", "--all")
    run_git_with_identity(root, "commit", "--allow-empty", "--message", message)


def _run_and_commit(root):
    """Run the pipeline with the models `blind` and a small `mlp`, and commit dvc.lock."""
    # `dvc exp` requires an identity.
    run_git_with_identity(root, "config", "user.name", "Test")
    run_git_with_identity(root, "config", "user.email", "test@example.org")
    with edit_params(root) as params:
        params["run"]["models"] = ["blind", "mlp"]
        params["models"]["mlp"].update(restarts=1, epochs=5)
        params["workers"]["jobs"] = 1
    with disable_figures():
        run_cli("repro", cwd=root)
    commit_all(root, "Run the pipeline")


@pytest.fixture(scope="session")
def public_workspace(tmp_path_factory):
    """Return a committed workspace of a synthetic corpus in the SVD layout, in ../audio."""

    def build_workspace(directory):
        sessions = clinic.make_sessions(PUBLIC_SPEAKER_COUNT)
        audio_directory = clinic.write_corpus(directory / "audio", sessions)
        _run_and_commit(clinic.create_workspace(directory / "ws", audio_directory))

    return build_directory_once(tmp_path_factory, "public-workspace", build_workspace) / "ws"


@pytest.fixture(scope="session")
def private_workspace(tmp_path_factory):
    """Return a committed workspace of a PrivateStudy, which is in ../audio and ../visits.csv."""

    def build_workspace(directory):
        study = PrivateStudy(directory, PRIVATE_SPEAKER_COUNT)
        _run_and_commit(study.create_workspace(directory / "ws"))

    return build_directory_once(tmp_path_factory, "private-workspace", build_workspace) / "ws"
