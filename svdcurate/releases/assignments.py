"""The split assignments of releases, and the check that a new release is consistent with them."""

import zlib
from pathlib import Path

import pandas as pd

from svdcurate.corpora.info import get_corpus_key
from svdcurate.errors import ReleaseError, SvdcurateError, WorkspaceError
from svdcurate.io.files import write_text
from svdcurate.io.paths import path_exists
from svdcurate.io.tables.parquet import read_table
from svdcurate.io.yaml import read_yaml
from svdcurate.releases.legacy import read_format1_assignments
from svdcurate.releases.manifest import MANIFEST_FILE_NAME
from svdcurate.releases.previous import SPLIT_ASSIGNMENT_SUFFIX, ReleaseRefs, find_previous_releases
from svdcurate.releases.release import Release
from svdcurate.splits.released_assignment import (
    SplitAssignment,
    SplitAssignmentRow,
    get_recording_key,
)
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.paths import Workspace

_ID_COLUMNS = ["session_id", "speaker_id"]


def load_split_assignments(workspace: Workspace, corpus_key: str) -> list[SplitAssignment]:
    """Return the split assignments of all releases with `corpus_key`, from the lowest version."""
    assignments = []
    for version, refs in find_previous_releases(workspace).items():
        if not refs.assignment_texts:
            assignments.append(extract_split_assignment(_open_release(workspace, version, refs)))
        path = get_split_assignment_path(workspace, version)
        for text in sorted(refs.assignment_texts):
            if text:  # an empty file marks a lost release
                assignments.append(SplitAssignment.from_json(text, path))
    return [assignment for assignment in assignments if assignment.corpus == corpus_key]


def get_split_assignment_path(workspace: Workspace, version: str) -> Path:
    """Return the path of the split assignment file of `version`."""
    return Path(f"{workspace.get_release_directory(version)}{SPLIT_ASSIGNMENT_SUFFIX}")


def write_split_assignments(workspace: Workspace, new_version: str) -> None:
    """Write the split assignments of `new_version` and of all previous releases.

    The new tag must contain them all, since format 1 wrote none, and a clone may not have the other
    branches.
    """
    releases = find_previous_releases(workspace) | {new_version: ReleaseRefs()}
    for version, refs in releases.items():
        path = get_split_assignment_path(workspace, version)
        if not refs.assignment_texts:
            assignment = extract_split_assignment(_open_release(workspace, version, refs))
            write_text(path, assignment.to_json())
        for text in sorted(refs.assignment_texts):
            output_path = path
            if path_exists(path) and path.read_text(encoding="utf-8").strip() != text:
                # Another branch released the same version with a different assignment.
                checksum = zlib.crc32(text.encode())
                output_path = get_split_assignment_path(workspace, f"{version}_{checksum:08x}")
            write_text(output_path, f"{text}\n")


def extract_split_assignment(release: Release) -> SplitAssignment:
    """Build the split assignment of `release` from its tables."""
    features_path = release.directory / "features.parquet"
    if release.manifest["format"] == 1:
        session_subsets = read_format1_assignments(release.directory)
    else:
        table = read_table(features_path, [*_ID_COLUMNS, "split"]).astype(object)
        session_subsets = set(table.itertuples(index=False, name=None))
    audio_hashes = read_table(features_path, ["session_id", "audio_hash"]).astype(object)
    keys_by_session: dict[object, list[str]] = {}
    for session_id, audio_hash in audio_hashes.drop_duplicates().itertuples(index=False):
        keys_by_session.setdefault(session_id, []).append(get_recording_key(audio_hash))
    rows = [
        SplitAssignmentRow(session_id, speaker_id, subset, keys_by_session.get(session_id, []))
        for session_id, speaker_id, subset in sorted(session_subsets)
    ]
    return SplitAssignment(
        version=release.version,
        corpus=get_corpus_key(release.manifest),
        shares=read_yaml(release.directory / "params.yaml")["split"]["shares"],
        rows=rows,
    )


def validate_no_test_leakage(
    directory: Path, cohorts: list[str], released_assignments: list[SplitAssignment]
) -> None:
    """Check the tables of the new release in `directory` for leaks between subsets.

    Raise WorkspaceError if a session, speaker or recording that was in test in one of
    `released_assignments` is now outside test, or if a speaker or recording is in two subsets.
    """
    features = read_table(directory / "features.parquet", [*_ID_COLUMNS, "split", "audio_hash"])
    features["recording_key"] = features["audio_hash"].map(get_recording_key)
    split_tables = [
        read_table(directory / "splits" / f"{cohort}.parquet", [*_ID_COLUMNS, "split"])
        for cohort in cohorts
    ]
    rows = pd.concat([features, *split_tables])
    non_test_rows = rows[rows["split"] != "test"]
    for assignment in released_assignments:
        released_rows = pd.DataFrame(
            assignment.rows, columns=[*_ID_COLUMNS, "split", "recording_key"]
        )
        test_rows = released_rows[released_rows["split"] == "test"]
        for column in (*_ID_COLUMNS, "recording_key"):
            test_values = test_rows[column].explode().dropna()
            leaked_rows = non_test_rows[non_test_rows[column].isin(test_values)]
            if not leaked_rows.empty:
                session_id, subset = leaked_rows[["session_id", "split"]].iloc[0]
                raise _build_leakage_error(
                    f"session {session_id} is in {subset}, but was in test in {assignment.version}"
                )
    for column in ("speaker_id", "recording_key"):
        conflicting_rows = rows[rows.groupby(column)["split"].transform("nunique") > 1]
        if not conflicting_rows.empty:
            session_id = conflicting_rows["session_id"].iloc[0]
            raise _build_leakage_error(f"the speaker of session {session_id} is in two subsets")


def _build_leakage_error(reason: str) -> SvdcurateError:
    return WorkspaceError(f"Nothing was released: {reason}. Run `svdcurate repro --force split`.")


def _open_release(workspace: Workspace, version: str, refs: ReleaseRefs) -> Release:
    """Open `version` from the workspace, or else fetch it from the commit that recorded it."""
    release_directory = workspace.get_release_directory(version)
    directory = release_directory
    if not path_exists(directory / MANIFEST_FILE_NAME) and refs.commit is not None:
        directory = workspace.state_directory / "earlier" / f"{version}-{refs.commit[:12]}"
        if not path_exists(directory):
            directory.parent.mkdir(parents=True, exist_ok=True)
            arguments = [f"releases/{version}", "--rev", refs.commit, "--out", str(directory)]
            run_dvc(workspace.main_root, "get", str(workspace.main_root), *arguments, check=False)
    if not path_exists(directory / MANIFEST_FILE_NAME):
        raise ReleaseError(
            f"Version {version} determines the subsets of its speakers, but its data is not "
            f"available. Run `dvc pull releases/{version}.dvc`, or put a copy at "
            f"{release_directory}. If it is lost and nobody has used it, create an empty "
            f"{get_split_assignment_path(workspace, version)}."
        )
    return Release.open(directory)
