"""Publication of the pipeline outputs of a release, which a bare `dvc pull` in a clone requests."""

import logging
import shutil
import tempfile
from pathlib import Path

from svdcurate.errors import WorkspaceError
from svdcurate.io.console import format_list
from svdcurate.io.files import FORMAT_VERSION
from svdcurate.releases.history import get_tag_name
from svdcurate.releases.privacy import validate_output_privacy
from svdcurate.releases.release import Release
from svdcurate.workspace.dvc_objects import CachedOutputs, list_cached_outputs, push_objects
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)


def push_release_outputs(workspace: Workspace, release: Release) -> None:
    """Push the cached outputs that the tag of `release` records, including `push: false` ones.

    If one is missing or fails the privacy validation, none is pushed, and a warning is logged. The
    release itself is complete without them.
    """
    if release.manifest["format"] < FORMAT_VERSION:  # its outputs were not written to be shared
        return
    outputs = list_cached_outputs(workspace.root, get_tag_name(release.version))
    try:
        _validate_outputs(workspace, release, outputs)
    except WorkspaceError as error:
        logger.warning(
            f"{release.version} is published without its outputs in data/, so a clone needs "
            f"`dvc pull --allow-missing`: {error}"
        )
        return
    push_objects(workspace.root, outputs.object_ids)


def _validate_outputs(workspace: Workspace, release: Release, outputs: CachedOutputs) -> None:
    """Raise WorkspaceError if one of `outputs` is not in DVC's cache, or has private data."""
    if outputs.missing_paths:
        raise WorkspaceError(f"DVC's cache does not have {format_list(outputs.missing_paths)}.")
    with tempfile.TemporaryDirectory(dir=workspace.state_directory) as temporary_directory:
        for name, cache_path in outputs.cache_paths.items():
            path = Path(temporary_directory, name)
            path.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(cache_path, path)
        validate_output_privacy(Path(temporary_directory), release, workspace)
