"""The import path and source fingerprint of a user's estimator."""

import hashlib
import sys
from pathlib import Path

from svdcurate.models.settings import get_model_settings
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.models.user_estimators import instantiate_estimator


def add_workspace_to_sys_path(workspace: Workspace) -> None:
    """Append the workspace's root to `sys.path`. Installed modules keep their precedence.

    An experiment's copy lacks untracked modules, so `main_root` is appended after it.
    """
    for root in (workspace.root, workspace.main_root):
        if str(root) not in sys.path:
            sys.path.append(str(root))


def compute_user_estimator_fingerprint(workspace: Workspace, name: str) -> str:
    """Return a hash of the source code of the user's estimator `name`.

    It covers the package in the `class` setting, the package that defines the estimator's type,
    and the modules in the workspace's root, which either may import. Raise UsageError if the
    class or its settings are invalid.
    """
    add_workspace_to_sys_path(workspace)
    estimator_params = get_model_settings(workspace.params, name)
    estimator = instantiate_estimator(name, estimator_params, workspace.params.seed)
    root_paths = [*workspace.main_root.glob("*.py"), *workspace.root.glob("*.py")]
    source_paths = set({path.name: path for path in root_paths}.values())
    for dotted_name in (getattr(estimator_params, "class"), type(estimator).__module__):
        top_level_module = sys.modules[dotted_name.partition(".")[0]]
        if hasattr(top_level_module, "__path__"):
            for directory in top_level_module.__path__:
                source_paths.update(Path(directory).rglob("*.py"))
        elif module_file := getattr(top_level_module, "__file__", None):
            source_paths.add(Path(module_file))
    digests = sorted(hashlib.sha256(path.read_bytes()).digest() for path in source_paths)
    return hashlib.sha256(b"".join(digests)).hexdigest()[:16]
