"""The public functions that create, run and release a workspace. The CLI calls them too.

The imports are lazy, so that a run with no outdated stage does not import pandas.
"""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

lazy import pandas as pd

from svdcurate.errors import UsageError, format_unknown_value, wrap_os_errors
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.io.audio.discovery import StrPath
lazy from svdcurate.pipeline.experiment import run_experiment
lazy from svdcurate.pipeline.init import init_workspace
lazy from svdcurate.pipeline.release import create_release, publish_to_remote, publish_to_zenodo
lazy from svdcurate.pipeline.runner import reproduce_pipeline

_PUBLISH_TARGETS = ("dvc", "zenodo")


@wrap_os_errors()
def init(
    folder: StrPath,
    *,
    source: StrPath | Sequence[StrPath] | None = None,
    metadata: StrPath | None = None,
    corpus: str | None = None,
    key: StrPath | None = None,
    new_key: bool = False,
) -> Path:
    """Create a git and DVC workspace, or upgrade one and change its source.

    Parameters
    ----------
    folder : str or path
        The workspace's directory. It is created if it does not exist.
    source : str or path, or a list of them, optional
        A directory or ZIP archive of recordings, "zenodo" to download the Saarbrücken Voice
        Database (SVD), or "demo" for synthetic voices. By default a new workspace uses "demo", and
        an existing one keeps its source. With a release's directory or ZIP archive, the workspace
        takes the release's tables and settings, and needs no audio. A list of releases is pooled;
        an element "NAME=PATH" sets the name of its corpus.
    metadata : str or path, optional
        The table of sessions or recordings, if the source does not contain it.
    corpus : {"svd", "voiced", "pvqd", "bids", "table"}, optional
        The corpus of the source; "table" is for your own recordings. By default it is detected.
    key : str or path, optional
        For a private corpus, a colleague's `.svdcurate/key.json`, or a backup of it. A clone
        needs it; a new workspace gets a random key.
    new_key : bool, default False
        Replace the key of a private corpus, which changes all pseudonyms. The key file keeps the
        previous key, to decrypt earlier corrections.

    Returns
    -------
    pathlib.Path
        The workspace's directory.

    Raises
    ------
    SourceError
        If `source` or `metadata` does not exist.
    ReleaseError
        If `source` is a corrupt release.
    UsageError
        If the corpus cannot be detected, or the releases cannot be pooled.
    WorkspaceError
        If the directory contains another project's pipeline, git or DVC fails, or the key of a
        private corpus is missing or wrong.

    Examples
    --------
    >>> directory = svdcurate.init("../study", source="demo")
    >>> (directory / "params.yaml").exists()
    True
    """
    metadata_path = None if metadata is None else Path(metadata)
    key_path = None if key is None else Path(key)
    sources = [source] if isinstance(source, str | os.PathLike) else source or []
    return init_workspace(
        Path(folder),
        source=[str(_to_location_string(location)) for location in sources],
        metadata=metadata_path,
        corpus=corpus,
        key=key_path,
        new_key=new_key,
    ).root


@wrap_os_errors()
def repro(*targets: str, workspace: StrPath = ".") -> Path:
    """Bring a workspace's pipeline up to date, running only the outdated stages.

    Parameters
    ----------
    *targets : str
        The stages to run with their upstream stages, such as "cure", and any options of
        `dvc repro`, such as "--force". By default all stages run.
    workspace : str or path, default "."
        The workspace's directory, or one of its subdirectories.

    Returns
    -------
    pathlib.Path
        The output directory, `data/`. After a full run, open `report/index.html` in it.

    Raises
    ------
    UsageError
        If params.yaml is invalid.
    WorkspaceError
        If there is no workspace, another command holds its lock, or a stage fails. The stage
        prints its error on standard error, and the outputs of completed stages are kept.

    Examples
    --------
    >>> outputs = svdcurate.repro("cure")
    >>> (outputs / "cured" / "features.parquet").exists()
    True
    """
    current_workspace = Workspace.find(workspace)
    reproduce_pipeline(current_workspace, targets)
    return current_workspace.data_directory


@wrap_os_errors()
def experiment(name: str, *, workspace: StrPath = ".") -> pd.DataFrame:
    """Replicate a paper's experiment on a workspace, with its protocol and the default one.

    All results are written to `data/experiments/`, and the next `repro` adds it to the report.

    Parameters
    ----------
    name : {"silva", "amara"}
        The paper's first author.
    workspace : str or path, default "."
        The workspace's directory, or one of its subdirectories.

    Returns
    -------
    pandas.DataFrame
        The results in the layout of the paper's table, in percent. `figure` marks a row as
        published, or names its protocol. "silva" has a row per `network`, `cohort` and `figure`,
        with a column per outlier method. "amara" has a row per `cohort`, `model` and `figure`,
        with the percentages of frames and files.

    Raises
    ------
    WorkspaceError
        If the pipeline has not run.
    TableError
        If the data has none of the paper's cohorts, or its labels are incomplete.

    References
    ----------
    Silva, L., et al. (2019). Outliers treatment to improve the recognition of voice pathologies.

    Amara, F., & Fezari, M. (2021). Voice pathologies classification using GMM and SVM classifiers.

    Examples
    --------
    >>> table = svdcurate.experiment("amara")
    >>> sorted(set(table["model"]))
    ['gmm', 'svm']
    """
    return run_experiment(Workspace.find(workspace), name.lower())


@wrap_os_errors()
def release(version: str, *, workspace: StrPath = ".", remote: StrPath | None = None) -> Path:
    """Freeze the pipeline's outputs as a version, and commit and tag it in git and DVC.

    A version is immutable, and its speakers keep their subset (train, val or test) in later ones.

    Parameters
    ----------
    version : str
        A version such as "1.0.0" or "1.1.0-rc1".
    workspace : str or path, default "."
        The workspace's directory, or one of its subdirectories.
    remote : str or path, optional
        A directory or URL to set as the DVC remote. By default the remote is unchanged. Initially
        a public corpus has `published/`, and a private one has none.

    Returns
    -------
    pathlib.Path
        The release's directory, which `load` opens.

    Raises
    ------
    UsageError
        If the version exists or is malformed, or `release.licence` is not an SPDX identifier.
    WorkspaceError
        If the pipeline is out of date, or the release would contain private data.

    Examples
    --------
    >>> svdcurate.load(svdcurate.release("1.0.0")).version
    '1.0.0'
    """
    return create_release(Workspace.find(workspace), version, _to_location_string(remote))


@wrap_os_errors()
def publish(
    version: str,
    *,
    workspace: StrPath = ".",
    to: str = "dvc",
    remote: StrPath | None = None,
    sandbox: bool = False,
    zenodo_url: str | None = None,
    publish_for_good: bool = False,
) -> dict[str, Any]:
    """Push a release to a DVC remote and verify it, or deposit it on Zenodo as a draft.

    It is safe to call again after a failure.

    Parameters
    ----------
    version : str
        A version that `release` created.
    workspace : str or path, default "."
        The workspace's directory, or one of its subdirectories.
    to : {"dvc", "zenodo"}, default "dvc"
        The destination. Zenodo's token is read from the environment variable ZENODO_TOKEN.
    remote : str or path, optional
        As in `release`.
    sandbox : bool, default False
        Use sandbox.zenodo.org, with the token in ZENODO_SANDBOX_TOKEN.
    zenodo_url : str, optional
        Another server with Zenodo's API. By default the environment variable ZENODO_URL, if set.
    publish_for_good : bool, default False
        Publish the Zenodo draft. It cannot be undone.

    Returns
    -------
    dict
        The `address` of the remote or server, the `id` of the Zenodo deposit, and its `doi` once
        it is published. Values that do not apply are None.

    Raises
    ------
    ReleaseError
        If the version is missing or corrupt.
    UsageError
        If a private corpus has no remote, or Zenodo's token, an author or a licence is missing.
    RemoteError
        If the remote or Zenodo is unreachable or rejects the request.

    Examples
    --------
    >>> svdcurate.publish("1.0.0", remote="../lab")["address"]
    '...lab'
    """
    if to not in _PUBLISH_TARGETS:
        raise UsageError(format_unknown_value("destination", to, _PUBLISH_TARGETS))
    has_zenodo_options = sandbox or zenodo_url or publish_for_good
    if (to == "dvc" and has_zenodo_options) or (to == "zenodo" and remote):
        raise UsageError(
            "--zenodo-url, --sandbox and --publish-for-good require --to zenodo, "
            "and --remote requires --to dvc."
        )
    current_workspace = Workspace.find(workspace)
    if to == "dvc":
        address = publish_to_remote(current_workspace, version, _to_location_string(remote))
        return {"address": address, "id": None, "doi": None}
    url = zenodo_url or os.environ.get("ZENODO_URL")
    return publish_to_zenodo(
        current_workspace, version, url=url, sandbox=sandbox, publish_draft=publish_for_good
    )


def _to_location_string(location: StrPath | None) -> str | None:
    """Convert a path object to an absolute path, so that Path("demo") is not a built-in source."""
    if location is None or isinstance(location, str):
        return location
    return str(Path(location).expanduser().absolute())
