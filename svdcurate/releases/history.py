"""Committing, tagging, pushing and fetching releases with git and DVC.

Every step is idempotent, so a rerun completes an interrupted run.
"""

import hashlib
import logging
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

from platformdirs import user_cache_path

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.registry import CORPORA
from svdcurate.errors import ReleaseError, RemoteError, SvdcurateError, UsageError, WorkspaceError
from svdcurate.releases.manifest import find_integrity_errors
from svdcurate.releases.pointers import IGNORE_FILE, get_pointer_path, update_pointers
from svdcurate.workspace import remotes
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.editing import append_missing_lines, edit_yaml
from svdcurate.workspace.git import commit_paths, get_fallback_identity, run_git
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_PIPELINE_PATHS = ["dvc.yaml", "dvc.lock", "params.yaml", "schemas", ".dvc/config"]
_IGNORE_FILES = [".gitignore", ".dvc/.gitignore"]  # committed only if untracked


def get_tag_name(version: str) -> str:
    """Return the name of the git tag of `version`."""
    return f"v{version}"


def has_tag(workspace: Workspace, version: str) -> bool:
    """Return whether the repository of `workspace` has the tag of `version`."""
    return bool(run_git(workspace.root, "tag", "--list", get_tag_name(version)))


def commit_and_tag_release(workspace: Workspace, version: str, extra_paths: list[str]) -> None:
    """Commit the release with its pipeline and `extra_paths`, and tag it, unless it has a tag."""
    if has_tag(workspace, version):
        return
    root = workspace.root
    # The tagged commit must configure a remote, or `dvc get --rev` finds no data.
    _configure_implicit_remote(workspace)
    run_dvc(root, "add", f"releases/{version}")
    with edit_yaml(root / "dvc.yaml") as pipeline:
        pipeline.setdefault("artifacts", {})["cured-database"] = {
            "path": f"releases/{version}",
            "type": "dataset",
            "meta": {"version": version},
        }
    tracked_files = run_git(
        root, "ls-tree", "-r", "--name-only", "HEAD", *_IGNORE_FILES, check=False
    ).splitlines()
    untracked_ignore_files = [name for name in _IGNORE_FILES if name not in tracked_files]
    assignment_paths = [f"releases/{path.name}" for path in root.glob("releases/*.parts.json")]
    paths = [
        *update_pointers(root, version, _get_default_remote(workspace)),
        *assignment_paths,
        *_PIPELINE_PATHS,
        *extra_paths,
        *untracked_ignore_files,
    ]
    commit_paths(root, f"Release {version}", paths)
    tag_arguments = ["--annotate", "--message", f"Dataset {version}", get_tag_name(version)]
    run_git(root, "tag", *tag_arguments, extra_environment=get_fallback_identity(root))


def require_explicit_remote(workspace: Workspace, version: str) -> None:
    """Raise UsageError if `workspace` has private data and no remote is configured."""
    if not _has_private_data(workspace):
        return
    name = _get_default_remote(workspace)
    if not name or remotes.is_implicit_remote(workspace.root, name):
        raise UsageError(
            f"Nothing was published: {workspace.root} has a private corpus, whose releases have "
            "a row per patient, and no remote is configured for them. Run `svdcurate publish "
            f"{version} --remote DIRECTORY_OR_URL`; later versions use the same remote. To commit "
            "the tables to git for everyone with a clone, pass --remote "
            f"{workspace.published_directory}."
        )


def _has_private_data(workspace: Workspace) -> bool:
    """Return whether the corpus of `workspace`, or of a release in it, is private."""
    if not CORPORA.load(workspace.params.source.corpus).public:
        return True
    paths = workspace.root.glob("releases/*/corpus.json")
    return not all(CorpusInfo.load(path).public for path in paths)


def _get_default_remote(workspace: Workspace) -> str:
    """Return the name of DVC's default remote, or "" if there is none."""
    return run_dvc(workspace.root, "config", "core.remote", check=False)


def _configure_implicit_remote(workspace: Workspace) -> None:
    """Use published/ for public data if no remote is set, and never for private data."""
    if _has_private_data(workspace):
        remotes.unset_implicit_remote(workspace.root)
    elif not _get_default_remote(workspace):
        remotes.set_implicit_remote(workspace.root)


def push_release(workspace: Workspace, version: str) -> str:
    """Push the release `version` to the default remote, and return the remote's location.

    The commit that records it includes the other new objects in published/.
    """
    root = workspace.root
    remote_name = _get_default_remote(workspace)
    paths = [".dvc/config", *update_pointers(root, version, remote_name)]
    with _wrap_remote_errors():
        run_dvc(root, "push", get_pointer_path(version))
    if remotes.read_remote_urls(root).get(remote_name) != remotes.DEFAULT_URL:
        commit_paths(root, f"Publish {version}", paths)
        return run_dvc(root, "config", f"remote.{remote_name}.url")
    # Git must not convert the line endings of content-addressed files.
    append_missing_lines(root / ".gitattributes", ["/published/** -text"])
    commit_paths(root, f"Publish {version}", [*paths, ".gitattributes", "published"])
    logger.warning(
        "published/ is committed, so anyone with a clone of this repository has the releases in it."
    )
    return str(workspace.published_directory)


def fetch_release(
    url: str, version: str, cache_directory: Path | None = None, *, try_all_remotes: bool = True
) -> Path:
    """Download the release `version` of the git repository `url`, and return its cached directory.

    The data comes from the default remote in the repository's current configuration. If that fails
    and `try_all_remotes` is true, the other remotes and earlier states of published/ are tried.
    """
    cache_directory = cache_directory or user_cache_path("svdcurate") / "releases"
    cache_directory.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=cache_directory, ignore_cleanup_errors=True) as temporary:
        clone_directory = Path(temporary, "clone")
        _clone_repository(url, clone_directory)
        tag_name = get_tag_name(version)
        tag_names = run_git(clone_directory, "tag", "--list", "v*").split()
        if tag_name not in tag_names:
            versions = ", ".join(name.removeprefix("v") for name in tag_names)
            if not versions:
                versions = "none; its owner must push the tags"
            raise ReleaseError(f"{url} has no version {version}. Available: {versions}.")
        pointer_path = get_pointer_path(version)
        run_git(clone_directory, "checkout", tag_name, "--", pointer_path)
        (clone_directory / IGNORE_FILE).unlink(missing_ok=True)  # it may list the pointer
        pointer_digest = hashlib.sha256((clone_directory / pointer_path).read_bytes()).hexdigest()
        release_directory = cache_directory / pointer_digest[:16]
        if find_integrity_errors(release_directory):
            _pull_release(clone_directory, version, url, try_all_remotes=try_all_remotes)
            shutil.rmtree(release_directory, ignore_errors=True)
            (clone_directory / "releases" / version).rename(release_directory)
    return release_directory


def _clone_repository(url: str, clone_directory: Path) -> None:
    """Clone `url`. For a local repository, also copy the DVC config that git does not track."""
    local_path = _get_local_path(url)
    # Given a path instead of a file URL, git hard-links the objects and does not repack them.
    source = str(local_path) if local_path and local_path.is_dir() else url
    with _wrap_remote_errors():
        run_git(Path.cwd(), "clone", "--quiet", "--", source, str(clone_directory))
    if local_path and (local_path / remotes.LOCAL_CONFIG).is_file():
        shutil.copyfile(local_path / remotes.LOCAL_CONFIG, clone_directory / remotes.LOCAL_CONFIG)


@contextmanager
def _wrap_remote_errors() -> Iterator[None]:
    """Re-raise a WorkspaceError from git or DVC as a RemoteError."""
    try:
        yield
    except WorkspaceError as error:
        raise RemoteError(str(error)) from error


def _pull_release(clone_directory: Path, version: str, url: str, *, try_all_remotes: bool) -> None:
    """Pull the data of `version` into a clone of `url`. Raise RemoteError if no remote has it."""
    arguments = ["pull", "--force", get_pointer_path(version)]
    try:
        run_dvc(clone_directory, *arguments)
    except SvdcurateError as error:
        if try_all_remotes:
            _restore_previous_remotes(clone_directory, url)
            for remote_name in remotes.read_remote_urls(clone_directory):
                with suppress(SvdcurateError):
                    run_dvc(clone_directory, *arguments, f"--remote={remote_name}")
                    return
        raise RemoteError(
            f"The data of {version} cannot be read from the remote that {url} names. "
            f"Its owner must run `svdcurate publish {version}`.\n{error}"
        ) from error


def _restore_previous_remotes(clone_directory: Path, url: str) -> None:
    """Make the data in every earlier published/ available to the clone of `url`.

    That includes the published/ of other branches, and format 1's, which git did not track.
    """
    revisions = run_git(clone_directory, "log", "--all", "--format=%H", "--", "published").split()
    for revision in revisions:
        run_git(clone_directory, "checkout", revision, "--", "published", check=False)
    local_path = _get_local_path(url)
    if local_path and (local_path / "published").is_dir():
        remotes.set_remote(clone_directory, str(local_path / "published"))


def _get_local_path(url: str) -> Path | None:
    """Return the path that `url` refers to, or None if it is a network URL."""
    if url.startswith("file://"):
        return Path(url2pathname(urlsplit(url).path))
    return None if "://" in url else Path(url)
