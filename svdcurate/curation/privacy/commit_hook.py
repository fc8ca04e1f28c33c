"""The git pre-commit hook that keeps a private corpus's local paths out of params.yaml."""

import logging
import shlex
import sys
from pathlib import Path

from svdcurate.corpora.registry import CORPORA
from svdcurate.io.files import write_text
from svdcurate.io.yaml import parse_yaml
from svdcurate.workspace import local_paths
from svdcurate.workspace.git import run_git
from svdcurate.workspace.params import DEFAULT_CORPUS

logger = logging.getLogger(__name__)

_HOOK_MODE = 0o755
_REJECTED_STATUS = 3  # any other failure, such as a missing installation, allows the commit
_HOOK_HEADER = "#!/bin/sh\n# Written by `svdcurate init`: rejects local paths in params.yaml.\n"


def install_commit_hook(root: Path) -> None:
    """Write the hook, unless the user has one, or the hooks directory is not `root`/.git/hooks."""
    path = root / run_git(root, "rev-parse", "--git-path", "hooks/pre-commit")
    if path.parent != root / ".git/hooks" or path.is_symlink():
        return
    if path.exists() and not path.read_bytes().startswith(_HOOK_HEADER.encode()):
        return
    commands = [
        "git diff --cached --quiet -- params.yaml && exit 0",
        f"message=$({shlex.quote(sys.executable)} -P -m {__name__} 2>&1)",
        f"[ $? -eq {_REJECTED_STATUS} ] || exit 0",
        'printf "%s\\n" "$message" >&2',
        "exit 1",
    ]
    write_text(path, _HOOK_HEADER + "\n".join([*commands, ""]))
    path.chmod(_HOOK_MODE)


def check_staged_params(root: Path) -> int:
    """Return the hook's exit status. If private paths are staged, move them out of params.yaml."""
    params = parse_yaml(run_git(root, "show", ":params.yaml"), root / "params.yaml")
    if not local_paths.find_local_paths(params, builtin_sources=()):
        return 0  # without loading the corpus, which imports pandas
    corpus = CORPORA.load(params.get("source", {}).get("corpus", DEFAULT_CORPUS))
    paths = local_paths.find_local_paths(params, corpus.builtin_sources)
    if corpus.public or not paths:
        return 0
    local_paths.move_paths_to_local_file(root, corpus.builtin_sources)
    logger.error(
        f"Nothing was committed: params.yaml had private paths in {', '.join(paths)}. They are now "
        f"in {local_paths.LOCAL_PATHS_FILE}. Run `git add params.yaml`, and commit again."
    )
    return _REJECTED_STATUS


if __name__ == "__main__":
    sys.exit(check_staged_params(Path.cwd()))
