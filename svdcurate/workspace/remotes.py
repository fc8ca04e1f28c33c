"""DVC's settings in .dvc/config, mainly the remote that releases are pushed to.

The implicit remote is the directory published/, as a relative path. `publish` commits it, because
no other location is accessible to every clone. A workspace with private data has no implicit
remote. The remote's name distinguishes it from a published/ that the user selected.
"""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from configobj import ConfigObj, ConfigObjError

from svdcurate.errors import WorkspaceError
from svdcurate.io.files import write_text

_CONFIG = ".dvc/config"
LOCAL_CONFIG = ".dvc/config.local"
DEFAULT_URL = "../published"  # DVC resolves it against the directory of its config
_GENERATED_PREFIX = "releases-"
_EXPLICIT_PUBLISHED_NAME = "published"


def disable_analytics(root: Path) -> None:
    """Disable DVC's analytics and update check, unless the config already sets them."""
    with _edit_config(root) as config:
        for key in ("analytics", "check_update"):
            config.setdefault("core", {}).setdefault(key, "false")


def set_remote(root: Path, location: str) -> None:
    """Make `location`, a URL or a path, the default remote. A path in `root` is stored relative."""
    url = location
    if "://" not in location:
        path = Path(location).expanduser().resolve()
        url = str(path)
        if path.is_relative_to(root.resolve()):
            url = f"../{path.relative_to(root.resolve()).as_posix()}"
    name = _EXPLICIT_PUBLISHED_NAME if url == DEFAULT_URL else _get_remote_name(root, url)
    _select_remote(root, name, url)


def set_implicit_remote(root: Path) -> None:
    """Make published/ the default remote, for a user who has not configured one."""
    _select_remote(root, _get_remote_name(root, DEFAULT_URL), DEFAULT_URL)


def is_implicit_remote(root: Path, name: str) -> bool:
    """Return whether the remote `name` is published/ as `set_implicit_remote` configures it."""
    return name.startswith(_GENERATED_PREFIX) and read_remote_urls(root).get(name) == DEFAULT_URL


def unset_implicit_remote(root: Path) -> None:
    """Unset `core.remote` if it is the implicit remote, so that `dvc push` has no target.

    The remote stays defined, because previous releases may be stored in it.
    """
    with _edit_config(root) as config:
        if is_implicit_remote(root, config.get("core", {}).get("remote", "")):
            del config["core"]["remote"]


def move_path_remotes_to_local_config(root: Path) -> None:
    """Move the remotes that are paths outside the workspace to the config that git ignores."""
    with _edit_config(root) as config, _edit_config(root, LOCAL_CONFIG) as local_config:
        for name, url in read_remote_urls(root).items():
            section = _format_section_name(name)
            is_path = "://" not in url or url.startswith("file://")
            is_in_workspace = url.startswith("../") and not url.startswith("../..")
            if is_path and not is_in_workspace and "url" in config.get(section, {}):
                local_config[section] = config[section].dict()
                del config[section]
                if config.get("core", {}).get("remote") == name:
                    local_config.setdefault("core", {})["remote"] = config["core"].pop("remote")


def read_remote_urls(root: Path) -> dict[str, str]:
    """Return each remote's URL by name: committed remotes, oldest first, and then local ones."""
    urls = {}
    for config_name in (_CONFIG, LOCAL_CONFIG):
        for section, settings in _read_config(root, config_name).items():
            if section.startswith('remote "') and "url" in settings:
                name = section.split('"')[1]
                urls[name] = settings["url"]
    return urls


def list_committed_remotes(root: Path) -> list[str]:
    """Return the names of the remotes that every clone has, oldest first."""
    sections = _read_config(root, _CONFIG)
    return [name for name in read_remote_urls(root) if _format_section_name(name) in sections]


def set_remote_url(root: Path, name: str, url: str) -> None:
    """Change the URL of the remote `name` in the committed config."""
    with _edit_config(root) as config:
        config.setdefault(_format_section_name(name), {})["url"] = url


def _get_remote_name(root: Path, url: str) -> str:
    """Return a name that is unique to `url`, so that previous releases keep their remotes."""
    names = {remote_url: name for name, remote_url in read_remote_urls(root).items()}
    return names.get(url, _GENERATED_PREFIX + hashlib.sha256(url.encode()).hexdigest()[:8])


def _select_remote(root: Path, name: str, url: str) -> None:
    """Define the remote `name`, and make it the default."""
    with _edit_config(root) as config, _edit_config(root, LOCAL_CONFIG) as local_config:
        config.setdefault("core", {})["remote"] = name
        config.setdefault(_format_section_name(name), {})["url"] = url
        local_config.get("core", {}).pop("remote", None)  # it would override the new default


def _format_section_name(remote_name: str) -> str:
    return f'remote "{remote_name}"'


def _read_config(root: Path, config_name: str) -> Any:
    path = root / config_name
    try:
        return ConfigObj(path.read_text(encoding="utf-8").splitlines() if path.exists() else [])
    except (ConfigObjError, UnicodeDecodeError) as error:
        raise WorkspaceError(f"{path} cannot be read: {error} Fix the file.") from error


@contextmanager
def _edit_config(root: Path, config_name: str = _CONFIG) -> Iterator[Any]:
    """Yield a DVC config, and write it back if the block modified it.

    `dvc config` is unsafe: it truncates the file, and then fails on any non-ASCII character.
    """
    config = _read_config(root, config_name)
    original_content = config.dict()
    yield config
    if config.dict() != original_content:
        config.indent_type = "    "
        write_text(root / config_name, "\n".join([*config.write(), ""]))
