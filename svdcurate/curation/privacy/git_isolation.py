"""Excluding a private corpus's key, corrections and paths from git."""

import logging
import os
import re
from pathlib import Path

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.privacy.key_file import KEY_PATH
from svdcurate.io.yaml import read_yaml
from svdcurate.workspace import local_paths
from svdcurate.workspace.editing import append_missing_lines
from svdcurate.workspace.git import run_git, untrack_file
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.remotes import move_path_remotes_to_local_config, unset_implicit_remote

logger = logging.getLogger(__name__)

_GITIGNORE_PATTERNS = ["/corrections.csv*", "/.corrections.csv.*.partial", "key.json"]


def exclude_private_data_from_git(workspace: Workspace) -> bool:
    """Remove the key, the corrections and local paths from git, unless the corpus is public.

    Return whether params.yaml was modified.
    """
    corpus = get_workspace_corpus(workspace)
    if corpus.public:
        return False
    root = workspace.root
    append_missing_lines(root / ".gitignore", _GITIGNORE_PATTERNS)
    untrack_file(root, KEY_PATH, "Keep the key out of git")
    untrack_file(root, workspace.corrections_file.name, "Keep the corrections out of git")
    unset_implicit_remote(root)
    move_path_remotes_to_local_config(root)
    _exclude_source_paths(workspace)
    is_modified = local_paths.move_paths_to_local_file(root, corpus.builtin_sources)
    if is_modified:
        logger.info(
            f"Paths are stored in {root / local_paths.LOCAL_PATHS_FILE}, which git ignores."
        )
    return is_modified


def find_exposed_files(workspace: Workspace) -> list[str]:
    """Return the private files that git tracks or does not ignore. A public corpus has none."""
    if get_workspace_corpus(workspace).public:
        return []
    options = ["--cached", "--others", "--exclude-standard"]
    names = [KEY_PATH, workspace.corrections_file.name]
    return run_git(workspace.main_root, "ls-files", *options, "--", *names).splitlines()


def find_exposed_path_keys(workspace: Workspace) -> list[str]:
    """Return the keys of params.yaml that contain a private path. A public corpus has none."""
    corpus = get_workspace_corpus(workspace)
    if corpus.public:
        return []
    content = read_yaml(workspace.params_file)
    return list(local_paths.find_local_paths(content, corpus.builtin_sources))


def exclude_key_file(root: Path, key_path: Path) -> None:
    """Ignore and untrack the key file `key_path` if it is in the workspace `root`."""
    if root not in key_path.parents:
        return
    relative_path = key_path.relative_to(root)
    _append_to_exclude_file(root, [relative_path])
    pathspec = f":(literal){relative_path.as_posix()}"
    if run_git(root, "log", "--all", "--format=%H", "--", pathspec, check=False):
        logger.warning(
            f"Git's history contains the key file {key_path}. Replace the key with "
            "`svdcurate init . --new-key`."
        )
    untrack_file(root, pathspec, "Keep the key out of git")


def _exclude_source_paths(workspace: Workspace) -> None:
    """Ignore the source's audio and metadata if they are in the workspace."""
    root = workspace.root
    relative_paths = []
    for location in workspace.params.source.paths.values():
        path = Path(os.path.normpath(workspace.resolve_path(location)))
        if root in path.parents and path.exists():
            relative_paths.append(path.relative_to(root))
    if relative_paths:
        _append_to_exclude_file(root, relative_paths)


def _append_to_exclude_file(root: Path, relative_paths: list[Path]) -> None:
    """Add `relative_paths` to git's info/exclude.

    .gitignore is not used, because it is committed and would disclose their names.
    """
    exclude_file = run_git(root, "rev-parse", "--git-path", "info/exclude", check=False)
    if not exclude_file:
        return
    prefix = run_git(root, "rev-parse", "--show-prefix")
    patterns = [_escape_git_pattern(f"/{prefix}{path.as_posix()}") for path in relative_paths]
    append_missing_lines(root / exclude_file, patterns)


def _escape_git_pattern(path: str) -> str:
    return re.sub(r"([\\*?\[ ])", r"\\\1", path)
