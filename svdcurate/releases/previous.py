"""Discovery of all releases on any branch or tag of a repository, whatever is checked out."""

import hashlib
import re
from dataclasses import dataclass, field
from pathlib import Path

from svdcurate.releases.manifest import MANIFEST_FILE_NAME
from svdcurate.workspace.git import run_git
from svdcurate.workspace.params import VERSION_PATTERN
from svdcurate.workspace.paths import Workspace

SPLIT_ASSIGNMENT_SUFFIX = ".parts.json"
_RELEASE_FILE_PATTERN = re.compile(
    rf"(?P<version>{VERSION_PATTERN})(_[0-9a-f]+)?"
    rf"(?P<suffix>\.dvc|\.parts\.json|/{MANIFEST_FILE_NAME})"
)
_GIT_LOG_OPTIONS = (
    "--all",
    "--full-history",
    "--root",  # the first commit of a shallow clone adds all of its files
    "--no-renames",
    "--diff-filter=AM",
    "--relative",
    "--format=%H",
    "--name-only",
)


@dataclass
class ReleaseRefs:
    """The records of one version in a repository. Several branches may each have released it."""

    assignment_texts: set[str] = field(default_factory=set)  # split assignment file contents
    commit: str | None = None  # the latest commit that wrote its DVC pointer


def find_previous_releases(workspace: Workspace) -> dict[str, ReleaseRefs]:
    """Return the releases in the working tree or in git, in ascending order of version.

    A release that was interrupted before it was tagged is omitted.
    """
    releases: dict[str, ReleaseRefs] = {}
    _collect_working_tree_releases(workspace.main_root, releases)
    _collect_git_history_releases(workspace.main_root, releases)
    for marker_path in workspace.state_directory.glob("releasing-*"):
        version = marker_path.name.removeprefix("releasing-")
        if not run_git(workspace.main_root, "tag", "--list", f"v{version}"):
            releases.pop(version, None)
    return {version: releases[version] for version in sorted(releases, key=get_version_sort_key)}


def compute_releases_state(workspace: Workspace) -> str:
    """Return a hash that changes when a release is added or removed."""
    assignments = [
        (version, sorted(refs.assignment_texts))
        for version, refs in find_previous_releases(workspace).items()
    ]
    return hashlib.sha256(repr(assignments).encode()).hexdigest()


def get_version_sort_key(version: str) -> tuple[list[int], bool, str]:
    """Return a key that sorts versions numerically, with 1.0.0-rc1 before 1.0.0."""
    numbers, _, prerelease = version.partition("-")
    is_final = not prerelease
    return [int(number) for number in numbers.split(".")], is_final, prerelease


def _collect_working_tree_releases(root: Path, releases: dict[str, ReleaseRefs]) -> None:
    """Add the releases in the directory releases/ to `releases`."""
    directory = root / "releases"
    for path in [*directory.glob("*"), *directory.glob(f"*/{MANIFEST_FILE_NAME}")]:
        if match := _RELEASE_FILE_PATTERN.fullmatch(path.relative_to(directory).as_posix()):
            refs = releases.setdefault(match["version"], ReleaseRefs())
            if match["suffix"] == SPLIT_ASSIGNMENT_SUFFIX:
                refs.assignment_texts.add(path.read_text(encoding="utf-8").strip())


def _collect_git_history_releases(root: Path, releases: dict[str, ReleaseRefs]) -> None:
    """Add the releases in any commit to `releases`."""
    commit = ""
    # The log lists each commit's hash, newest first, followed by the paths that it wrote.
    for line in run_git(root, "log", *_GIT_LOG_OPTIONS, "--", "releases").split():
        if not line.startswith("releases/"):
            commit = line
        elif match := _RELEASE_FILE_PATTERN.fullmatch(line.removeprefix("releases/")):
            refs = releases.setdefault(match["version"], ReleaseRefs())
            if match["suffix"] == SPLIT_ASSIGNMENT_SUFFIX:
                refs.assignment_texts.add(run_git(root, "show", f"{commit}:./{line}"))
            elif not refs.commit:
                refs.commit = commit
