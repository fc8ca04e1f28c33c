"""Running git."""

import shutil
import tempfile
from pathlib import Path

from svdcurate.errors import WorkspaceError
from svdcurate.workspace.process import capture_output


def run_git(
    directory: Path,
    *arguments: str,
    check: bool = True,
    extra_environment: dict[str, str] | None = None,
) -> str:
    """Run git in `directory`, and return its standard output. See `capture_output`."""
    if shutil.which("git") is None:
        raise WorkspaceError("git is not installed, and DVC needs it. Install git.")
    return capture_output(["git"], "git", directory, arguments, check, extra_environment or {})


def can_commit(root: Path) -> bool:
    """Return whether HEAD is a branch that has a commit, and no merge is in progress."""
    if run_git(root, "rev-parse", "--verify", "MERGE_HEAD", check=False):
        return False
    head = run_git(root, "rev-parse", "--symbolic-full-name", "HEAD", check=False)
    return head.startswith("refs/heads/")


def commit_paths(root: Path, message: str, paths: list[str]) -> None:
    """Commit the changes to `paths`, if any. Do not touch other staged or unstaged changes."""
    paths = [path for path in paths if (root / path).exists()]
    run_git(root, "add", "--force", "--", *paths)
    if run_git(root, "diff", "--cached", "--name-only", "--", *paths):
        arguments = ["commit", "--quiet", "--only", "--message", message, "--", *paths]
        run_git(root, *arguments, extra_environment=get_fallback_identity(root))


def untrack_file(root: Path, name: str, message: str) -> None:
    """Commit only the removal of the file `name` from git, and keep it in the working tree."""
    remove_arguments = ["rm", "--quiet", "--cached", "--force", "--", name]
    if run_git(root, "ls-tree", "HEAD", "--", name, check=False):
        # A temporary index keeps the user's staged changes out of the commit.
        with tempfile.TemporaryDirectory() as directory:
            environment = get_fallback_identity(root)
            environment["GIT_INDEX_FILE"] = str(Path(directory, "index"))
            run_git(root, "read-tree", "HEAD", extra_environment=environment)
            run_git(root, *remove_arguments, extra_environment=environment)
            run_git(root, "commit", "--message", message, extra_environment=environment)
    run_git(root, *remove_arguments, check=False)


def get_fallback_identity(root: Path) -> dict[str, str]:
    """Return environment variables that set the author and committer, where git has none."""
    environment = {}
    for role in ("AUTHOR", "COMMITTER"):
        if not run_git(root, "var", f"GIT_{role}_IDENT", check=False):
            environment[f"GIT_{role}_NAME"] = "svdcurate"
            environment[f"GIT_{role}_EMAIL"] = "svdcurate@localhost"
    return environment
