"""Creation of a release, and its publication to a DVC remote or to Zenodo."""

import json
import logging
import shutil
import tempfile
from pathlib import Path
from typing import Any

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.privacy.git_isolation import exclude_private_data_from_git
from svdcurate.curation.privacy.sealed_records import commit_sealed_records
from svdcurate.errors import ReleaseError, RemoteError, UsageError, WorkspaceError
from svdcurate.io.console import track_progress
from svdcurate.pipeline import fingerprint
from svdcurate.pipeline.generated_files import RECORD_PATH, render_files
from svdcurate.pipeline.migrations.format1 import migrate_default_remote
from svdcurate.pipeline.upgrade import require_upgraded
from svdcurate.releases import history
from svdcurate.releases.lookup import parse_version
from svdcurate.releases.previous import find_previous_releases
from svdcurate.releases.release import Release, verify
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.git import commit_paths, run_git
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.remotes import move_path_remotes_to_local_config, set_remote
lazy from svdcurate.corpora.info import get_corpus_key
lazy from svdcurate.curation.corrections.log import CorrectionLog
lazy from svdcurate.io.tables.parquet import read_table, read_table_metadata
lazy from svdcurate.pipeline.withdrawal_purge import purge_withdrawn_data
lazy from svdcurate.pipeline.withdrawn_speakers import require_no_withdrawn_speakers
lazy from svdcurate.releases.assignments import (
    get_split_assignment_path,
    load_split_assignments,
    write_split_assignments,
)
lazy from svdcurate.releases.build import build_release
lazy from svdcurate.releases.outputs import push_release_outputs
lazy from svdcurate.releases.zenodo.client import ZenodoClient, resolve_server_url
lazy from svdcurate.releases.zenodo.deposit import deposit_release, is_published

logger = logging.getLogger(__name__)

_MARKER_PREFIX = "releasing-"  # of the file that exists until a release is committed and tagged
_MAX_LISTED_STAGES = 3


def create_release(workspace: Workspace, version: str, remote: str | None = None) -> Path:
    """Build, commit and tag the release `version`, and return its directory.

    The directory is created atomically. If the call is interrupted, the next call completes it.
    """
    version = parse_version(version)
    release_directory = workspace.get_release_directory(version)
    marker_file = workspace.state_directory / f"{_MARKER_PREFIX}{version}"
    staging_directory = workspace.state_directory / "staging"
    with workspace.acquire_lock(), track_progress(f"Releasing {version}"):
        require_upgraded(workspace)
        shutil.rmtree(staging_directory, ignore_errors=True)
        if marker_file.exists() and not history.has_tag(workspace, version):
            # Discard the interrupted release. The pipeline may have changed since, and the tag
            # must point to the pipeline that built the release.
            Path(f"{release_directory}.dvc").unlink(missing_ok=True)
            get_split_assignment_path(workspace, version).unlink(missing_ok=True)
            if release_directory.exists():
                release_directory.rename(staging_directory)
                shutil.rmtree(staging_directory)
        is_resuming = marker_file.exists() and release_directory.exists()
        if not is_resuming:
            _require_unused_version(workspace, version)
            _require_no_interrupted_release(workspace)
            _require_up_to_date_pipeline(workspace)
            _require_resolved_corrections(workspace)
            purge_withdrawn_data(workspace, CorrectionLog(workspace))  # `dvc repro` does not
            build_release(workspace, version, staging_directory)
            marker_file.touch()
            release_directory.parent.mkdir(exist_ok=True)
            staging_directory.rename(release_directory)
        _require_intact_release(release_directory)
        if remote is not None:
            set_remote(workspace.root, remote)
        write_split_assignments(workspace, version)

        is_public = get_workspace_corpus(workspace).public
        if is_public:
            extra_path = workspace.corrections_file.name
        else:
            exclude_private_data_from_git(workspace)
            extra_path = ".gitignore"
        commit_sealed_records(workspace, "Record the corrections")
        paths = [*render_files(), RECORD_PATH, extra_path]
        history.commit_and_tag_release(workspace, version, paths)
        marker_file.unlink()
        if not is_public:
            _warn_about_removed_speakers(workspace, Release.open(release_directory))
    return release_directory


def publish_to_remote(workspace: Workspace, version: str, remote: str | None) -> str:
    """Push `version` and its outputs, verify a fresh download, and return the remote's URL."""
    with workspace.acquire_lock(), track_progress(f"Publishing {version}"):
        release = _open_verified_release(workspace, version)
        if remote is not None:
            set_remote(workspace.root, remote)
        history.require_explicit_remote(workspace, release.version)
        is_public = get_workspace_corpus(workspace).public
        if not is_public:
            move_path_remotes_to_local_config(workspace.root)
        if workspace.params.format == 1:  # publishing does not require a full upgrade
            migrate_default_remote(workspace)
        push_release_outputs(workspace, release)
        address = history.push_release(workspace, release.version)
        with tempfile.TemporaryDirectory() as empty_cache:
            fetched_directory = history.fetch_release(
                workspace.root.as_uri(), release.version, Path(empty_cache), try_all_remotes=False
            )
            problems = verify(fetched_directory)
            if problems or Release.open(fetched_directory).manifest != release.manifest:
                raise RemoteError(
                    f"The copy of {version} fetched from {address} differs from the local release. "
                    "Clear the remote, and publish again."
                )
    if is_public:
        repository_note = (
            "The repository contains params.yaml, with the path of your source, and "
            "corrections.csv."
        )
    else:
        repository_note = (
            "The repository contains no local path. If the remote is a directory outside the "
            "workspace, add it to a clone with `dvc remote add --local --default lab DIRECTORY`."
        )
    logger.info(
        f"Published {release.version} to {address}, and verified it from a fresh clone.\n"
        "Share the repository with its tags (`git push && git push --tags`); others then call "
        f'svdcurate.load(URL, version="{release.version}"), or `dvc pull` in a clone. '
        f"{repository_note}"
    )
    return address


def publish_to_zenodo(
    workspace: Workspace, version: str, *, url: str | None, sandbox: bool, publish_draft: bool
) -> dict[str, Any]:
    """Upload `version` as a Zenodo draft, and publish it irreversibly if `publish_draft`.

    Return the server's `address`, the deposit's `id`, and its `doi`, which is None for a draft.
    """
    with workspace.acquire_lock(), track_progress(f"Publishing {version}"):
        release = _open_verified_release(workspace, version)
        synthetic = release.manifest["synthetic"]
        server_url = resolve_server_url(url, sandbox=sandbox, synthetic=synthetic)
        client = ZenodoClient.from_environment(server_url, sandbox=sandbox)
        git_user = run_git(workspace.root, "config", "user.name", check=False)
        creators = release.manifest["creators"] or workspace.params.release.creators or [git_user]
        if not all(creators):
            raise UsageError(
                f"Zenodo needs an author. Set release.creators in {workspace.params_file}."
            )
        record = deposit_release(
            release, client, workspace.deposits_file, creators=creators, publish=publish_draft
        )
        commit_message = f"Record the deposit of {release.version}"
        commit_paths(workspace.root, commit_message, [str(workspace.deposits_file)])
    doi = None
    if is_published(record):
        doi = record.get("doi")
        logger.info(f"{release.version} is published on {server_url} as doi:{doi}.")
    else:
        creator_names = [creator["name"] for creator in record["metadata"]["creators"]]
        logger.info(
            f"{release.version} is draft {record['id']} on {server_url}, by "
            f"{'; '.join(creator_names)}. Review it there.\n"
            "To publish it, which cannot be undone, run this again with --publish-for-good."
        )
    logger.info(f"Committed {workspace.deposits_file}, which links later versions to this record.")
    return {"address": server_url, "id": record["id"], "doi": doi}


def _warn_about_removed_speakers(workspace: Workspace, release: Release) -> None:
    """Log the speakers who are in a previous release but not in `release`, with those versions."""
    versions_by_speaker: dict[object, list[str]] = {}
    for assignment in load_split_assignments(workspace, get_corpus_key(release.manifest)):
        for row in assignment.rows:
            versions = versions_by_speaker.setdefault(row.speaker_id, [])
            if assignment.version not in versions:
                versions.append(assignment.version)
    sessions = read_table(workspace.sessions_file, ["speaker_id", "given_speaker_id"])
    original_ids = dict(sessions.to_numpy())
    removed_speakers = {
        speaker_id: versions
        for speaker_id, versions in versions_by_speaker.items()
        if release.version not in versions
    }
    if removed_speakers:
        logger.warning(
            f"These speakers are not in {release.version}, and earlier releases still contain them:"
        )
    for speaker_id, versions in removed_speakers.items():
        original_id = original_ids.get(speaker_id, "no longer in the source")
        logger.warning(f"  {original_id} ({speaker_id}): {', '.join(versions)}")


def _open_verified_release(workspace: Workspace, version: str) -> Release:
    """Return the release `version`.

    Raise ReleaseError unless it is tagged, intact and without withdrawn speakers.
    """
    _require_no_interrupted_release(workspace)
    version = parse_version(version)
    if not history.has_tag(workspace, version):
        raise ReleaseError(
            f"There is no version {version}. Create it with `svdcurate release {version}`."
        )
    release_directory = workspace.get_release_directory(version)
    _require_intact_release(release_directory)
    release = Release.open(release_directory)
    require_no_withdrawn_speakers(workspace, release)
    return release


def _require_unused_version(workspace: Workspace, version: str) -> None:
    if (
        workspace.get_release_directory(version).exists()
        or version in find_previous_releases(workspace)
        or history.has_tag(workspace, version)
    ):
        raise UsageError(f"Version {version} exists, and is immutable. Choose another version.")


def _require_no_interrupted_release(workspace: Workspace) -> None:
    for marker_file in workspace.state_directory.glob(f"{_MARKER_PREFIX}*"):
        version = marker_file.name.removeprefix(_MARKER_PREFIX)
        if workspace.get_release_directory(version).exists():
            raise ReleaseError(
                f"Releasing {version} was interrupted. Run `svdcurate release {version}` again."
            )


def _require_intact_release(directory: Path) -> None:
    if problems := verify(directory):
        raise ReleaseError(
            f"{directory} is corrupt: {problems[0]}. "
            f"`dvc checkout --force {directory}.dvc` restores it."
        )


def _require_resolved_corrections(workspace: Workspace) -> None:
    """Raise WorkspaceError if the index step could not determine the target of a correction."""
    if problems := read_table_metadata(workspace.recordings_file)["correction_problems"]:
        raise WorkspaceError("\n".join(["These corrections block the release:", *problems]))


def _require_up_to_date_pipeline(workspace: Workspace) -> None:
    """Update the fingerprints, and raise WorkspaceError if DVC reports a changed stage."""
    fingerprint.write_fingerprints(workspace)
    status = json.loads(run_dvc(workspace.root, "status", "--json", "dvc.yaml"))
    stale_stages = [name for name in status if name != "fingerprint"]
    if not stale_stages:
        return
    stage_list = ", ".join(stale_stages[:_MAX_LISTED_STAGES])
    if len(stale_stages) > _MAX_LISTED_STAGES:
        stage_list += f" and {len(stale_stages) - _MAX_LISTED_STAGES} more"
    raise WorkspaceError(f"The pipeline is stale ({stage_list}). Run `svdcurate repro` first.")
