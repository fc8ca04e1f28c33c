"""Publication of a release that predates a withdrawal."""

import pytest

import svdcurate
from svdcurate.errors import ReleaseError, WorkspaceError
from svdcurate.pipeline import release
from svdcurate.workspace.paths import Workspace
from tests.support.clinic import run_all_stages
from tests.support.private_study import PrivateStudy, append_corrections, run_index

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


@pytest.mark.slow
def test_publish_rejects_release_with_withdrawn_speaker(tmp_path, monkeypatch):
    monkeypatch.setattr(release, "_require_up_to_date_pipeline", lambda workspace: None)
    monkeypatch.setattr(release, "ZenodoClient", None)  # so that no request is possible
    study = PrivateStudy(tmp_path, 24)
    root = study.create_workspace(tmp_path / "workspace")
    remote = tmp_path / "remote"
    run_all_stages(root)
    svdcurate.release("1.0.0", workspace=root)

    # The release has the withdrawn audio under another id, and the withdrawn id for other audio.
    study.change_ids(lambda number: f"{number % 24 + 1:03}")
    append_corrections(root, "007,,withdraw,,by letter")
    with pytest.raises(WorkspaceError, match="not applied yet"):
        release.publish_to_remote(Workspace(root), "1.0.0", str(remote))
    run_index(root)
    with pytest.raises(ReleaseError, match=r"withdrawn \(007\).*new version"):
        release.publish_to_remote(Workspace(root), "1.0.0", str(remote))
    with pytest.raises(ReleaseError, match="withdrawn"):
        release.publish_to_zenodo(
            Workspace(root), "1.0.0", url=None, sandbox=False, publish_draft=False
        )
    assert not remote.exists()

    run_all_stages(root)
    svdcurate.release("1.1.0", workspace=root)
    release.publish_to_remote(Workspace(root), "1.1.0", str(remote))
    assert remote.exists()
