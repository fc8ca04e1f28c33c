"""Upgrading a workspace in place to this version of svdcurate."""

import logging

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.privacy.git_isolation import (
    exclude_private_data_from_git,
    find_exposed_files,
    find_exposed_path_keys,
)
from svdcurate.errors import WorkspaceError
from svdcurate.io.files import FORMAT_VERSION
from svdcurate.pipeline.generated_files import (
    DATA_README_PATH,
    has_current_files,
    regenerate_files,
    render_files,
)
from svdcurate.pipeline.migrations import run_migrations
from svdcurate.workspace.editing import edit_yaml
from svdcurate.workspace.params_file import add_missing_keys, list_template_keys, list_tracked_keys
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.relocation import find_moved_paths, update_moved_paths

logger = logging.getLogger(__name__)


def upgrade_workspace(workspace: Workspace) -> None:
    """Migrate `workspace` and regenerate its files. A stage must not call this.

    Every step is idempotent and `format` is written last, so the next call completes an
    interrupted one. Only the removal of private files is committed; the next release commits the
    other changes.
    """
    stored_format = workspace.params.format
    is_outdated = stored_format < FORMAT_VERSION
    if is_outdated:
        logger.info(f"Upgrading {workspace.root} from format {stored_format} to {FORMAT_VERSION}.")
        run_migrations(workspace)

    corpus = get_workspace_corpus(workspace)
    has_params_changed = update_moved_paths(workspace, corpus.builtin_sources)
    if changed_names := regenerate_files(workspace.root, corpus.name):
        logger.info(f"Regenerated {', '.join(changed_names)}.")
    # DVC does not know the defaults. It fails on a missing key that dvc.yaml tracks, and on one
    # that `dvc exp run --set-param` names, so a migration also adds the keys of the new format.
    keys = list_template_keys() if is_outdated else list_tracked_keys()
    has_params_changed |= add_missing_keys(workspace.params_file, keys)
    if is_outdated:
        with edit_yaml(workspace.params_file) as params:
            params["format"] = FORMAT_VERSION
        has_params_changed = True
    has_params_changed |= exclude_private_data_from_git(workspace)

    if has_params_changed:
        del workspace.params  # a cached property


def require_prepared(workspace: Workspace) -> None:
    """Raise WorkspaceError if `upgrade_workspace` must run before a stage can. Write nothing."""
    require_upgraded(workspace)
    require_no_private_paths(workspace)
    corpus = get_workspace_corpus(workspace)
    files = render_files(corpus.name)
    required_names = [name for name in files if name != DATA_README_PATH]  # users delete data/
    missing_names = [name for name in required_names if not (workspace.root / name).exists()]
    if missing_names and all((workspace.main_root / name).exists() for name in missing_names):
        raise WorkspaceError(
            "An experiment's copy has only the files that git tracks. Run "
            f"`git add --force {' '.join(missing_names)}` first."
        )
    if missing_names:
        problem = f"lacks {', '.join(missing_names)}"
    elif not has_current_files(workspace.root, files):
        problem = "has a dvc.yaml or schemas of another version of svdcurate"
    elif find_moved_paths(workspace, corpus.builtin_sources):
        problem = "was moved with its source"
    elif exposed_names := find_exposed_files(workspace):
        problem = f"has a private corpus, and git does not ignore {', '.join(exposed_names)}"
    else:
        return
    raise WorkspaceError(
        f"{workspace.main_root} {problem}. Run `svdcurate repro` first, which updates it."
    )


def require_no_private_paths(workspace: Workspace) -> None:
    """Raise WorkspaceError if params.yaml has a private path, which DVC would record in git."""
    if keys := find_exposed_path_keys(workspace):
        raise WorkspaceError(
            f"params.yaml has a private path in {', '.join(keys)}. Run `svdcurate repro` first, "
            "which moves it to a file that git ignores. An experiment cannot set such a path."
        )


def require_upgraded(workspace: Workspace) -> None:
    """Raise WorkspaceError if `workspace` has an older format."""
    if workspace.params.format < FORMAT_VERSION:
        raise WorkspaceError(
            f"{workspace.root} has format {workspace.params.format}. "
            "Run `svdcurate repro` first, which upgrades it."
        )
