"""The pre-commit hook of a private workspace."""

import sys

import pytest

from svdcurate.curation.privacy.commit_hook import install_commit_hook
from svdcurate.errors import WorkspaceError
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import edit_params
from tests.support.private_study import PrivateStudy, run_git_with_identity


@pytest.mark.slow
def test_hook_rejects_commit_and_moves_private_path(tmp_path):
    root = PrivateStudy(tmp_path, 1).create_workspace(tmp_path / "workspace")
    with edit_params(root) as params:
        params["source"]["location"] = "/data/ward-nine"
    with pytest.raises(WorkspaceError, match=r"private paths in source\.location"):
        run_git_with_identity(root, "commit", "--all", "--message", "Move the source")
    run_git_with_identity(root, "commit", "--all", "--allow-empty", "--message", "Move the source")
    assert "ward-nine" not in run_git(root, "log", "--patch")
    assert Workspace(root).params.source.location == "/data/ward-nine"


def test_hook_allows_commit_without_installation(tmp_path, monkeypatch):
    run_git(tmp_path, "init")
    monkeypatch.setattr(sys, "executable", str(tmp_path / "deleted python"))
    install_commit_hook(tmp_path)
    (tmp_path / "params.yaml").write_text("source: {corpus: table, location: /data}\n")
    run_git(tmp_path, "add", "params.yaml")
    run_git_with_identity(tmp_path, "commit", "--message", "Configure")


def test_install_keeps_existing_hook(tmp_path):
    run_git(tmp_path, "init")
    hook_path = tmp_path / ".git/hooks/pre-commit"
    hook_path.write_text("#!/bin/sh\n")
    install_commit_hook(tmp_path)
    assert hook_path.read_text() == "#!/bin/sh\n"
