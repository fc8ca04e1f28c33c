"""The public function `methods`, which reads the stored methods section."""

from pathlib import Path

from svdcurate.curation.workspace_query import read_current_metadata
from svdcurate.errors import ReleaseError, WorkspaceError, wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.files import read_json, validate_format_version
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace


@wrap_os_errors()
def methods(*, release: StrPath | None = None, workspace: StrPath = ".") -> str:
    """Return a paper's methods section, generated from the steps that the pipeline ran.

    Parameters
    ----------
    release : str or path, optional
        A release's directory, ZIP archive or version. By default, the last complete run of
        `workspace` is used.
    workspace : str or path, default "."
        The workspace directory, or a directory inside it.

    Returns
    -------
    str
        The text, followed by an empty line and the references, one per line.

    Raises
    ------
    ReleaseError
        If the release is missing or corrupt, or is too old to contain the methods section.
    WorkspaceError
        If `release` is not given and the workspace is missing, has not run or is out of date.

    Examples
    --------
    >>> "Boersma 1993" in svdcurate.methods(release="releases/1.0.0")
    True
    """
    if release is not None:
        path = Release.open(Path(release)).directory / "methods.json"
        if not path.exists():
            raise ReleaseError(
                f"The release {release} has no methods.json. Its methods section is in report.html."
            )
    else:
        current_workspace = Workspace.find(workspace)
        path = current_workspace.methods_file
        data_hash = read_current_metadata(current_workspace)["content_hash"]
        if not path.exists() or read_json(path).get("data_hash") != data_hash:
            raise WorkspaceError("The report is out of date. Run `svdcurate repro`.")
    section = read_json(path)
    validate_format_version(section, path)
    return "\n".join([section["text"], "", *section["references"]])
