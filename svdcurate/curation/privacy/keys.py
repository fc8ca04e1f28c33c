"""Creating, importing, replacing and validating the key of a private corpus.

The key is random and is never committed. When it is created, a key record is committed,
sealed/keyid-NAME.json, with the key's public name and the names of the keys that it replaces.
The records on all branches and tags tell a clone that a key exists, and which one it is.
"""

import logging
from dataclasses import dataclass
from pathlib import Path

from svdcurate.corpora.registry import CORPORA
from svdcurate.curation.privacy.key_file import KEY_FILE_MODE, KEY_PATH, read_key, write_key
from svdcurate.curation.privacy.pseudonyms import CorpusKey, generate_key
from svdcurate.curation.privacy.sealed_records import RECORDS_DIRECTORY, read_sealed_records
from svdcurate.errors import WorkspaceError
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.paths import path_exists
from svdcurate.io.yaml import parse_yaml
from svdcurate.workspace.git import can_commit, commit_paths, run_git
from svdcurate.workspace.params import DEFAULT_CORPUS
from svdcurate.workspace.paths import Workspace
from svdcurate.workspace.pulled_releases import describe_release_source

logger = logging.getLogger(__name__)

_RECORD_KIND = "keyid"
_FORMAT_2_RECORD_KIND = "key"
_GROUP_AND_OTHER_PERMISSIONS = 0o077
_IMPORT_HINT = (
    f"Get {KEY_PATH} from a colleague or from your backup, and run `svdcurate init . --key FILE`."
)


@dataclass(frozen=True)
class _KeyNames:
    """The names of the keys that the repository has used."""

    active: set[str]  # more than one only if two clones each created a key
    replaced: set[str]

    @property
    def all_names(self) -> set[str]:
        """Return the names of the active and the replaced keys."""
        return self.active | self.replaced


def load_key(workspace: Workspace) -> CorpusKey:
    """Return the result of `load_local_key`, and commit the key's record if necessary."""
    key = load_local_key(workspace)
    _commit_key_record(workspace, key)
    return key


def load_local_key(workspace: Workspace) -> CorpusKey:
    """Return the workspace's key. Write only to the state directory.

    Create the key if no clone can have one yet. Raise WorkspaceError if the key file is missing
    otherwise, or if it does not match the repository's records.
    """
    path = workspace.main_root / KEY_PATH
    names = _read_key_names(workspace)
    if path_exists(path):
        key = read_key(path)
        if path.stat().st_mode & _GROUP_AND_OTHER_PERMISSIONS:  # a copied file has the default mode
            path.chmod(KEY_FILE_MODE)
    else:
        key = _generate_first_key(workspace, names)
        write_key(path, key)
    _validate_key(key, names, path)
    _record_key(workspace, key, key.names - {key.name})
    return key


def import_key(workspace: Workspace, source_path: Path) -> None:
    """Store the key from `source_path`. The workspace's current keys become previous keys.

    Raise WorkspaceError, and change nothing, if either file has a key of another repository.
    """
    path = workspace.main_root / KEY_PATH
    names = _read_key_names(workspace)
    key = read_key(source_path)
    _require_active_key(key, names, source_path)
    if path_exists(path):
        current_key = read_key(path)
        if current_key.names - key.names - names.all_names:
            raise WorkspaceError(
                f"{path} contains the key {current_key.name}, which is never overwritten. To use "
                f"the key {key.name} from {source_path}, move {KEY_PATH} out of the workspace "
                "first."
            )
        if key.names < current_key.names:  # nothing to add
            return
        key = key.add_previous_key(current_key)
    _validate_key(key, names, source_path)
    write_key(path, key)


def create_key(workspace: Workspace) -> None:
    """Store a new random key. The current key becomes a previous key, to decrypt sealed/.

    Raise WorkspaceError if the repository has a key and this workspace lacks it.
    """
    path = workspace.main_root / KEY_PATH
    names = _read_key_names(workspace)
    key = generate_key()
    if path_exists(path):
        current_key = read_key(path)
        _require_active_key(current_key, names, path)
        key = key.add_previous_key(current_key)
    elif names.all_names:
        raise WorkspaceError(
            f"--new-key needs the current key, which decrypts the corrections, and {path} is "
            f"missing. {_IMPORT_HINT}"
        )
    write_key(path, key)
    _record_key(workspace, key, (key.names | names.all_names) - {key.name})
    _commit_key_record(workspace, key)
    if key.previous:
        logger.warning(
            "All pseudonyms change at the next `svdcurate repro`. Colleagues need the new key."
        )


def has_key_records(workspace: Workspace) -> bool:
    """Return whether the workspace, or any of its branches and tags, has a key record."""
    return bool(read_sealed_records(workspace, _RECORD_KIND))


def _read_key_names(workspace: Workspace) -> _KeyNames:
    records = read_sealed_records(workspace, _RECORD_KIND).values()
    if not records:
        legacy_records = read_sealed_records(workspace, _FORMAT_2_RECORD_KIND).values()
        return _KeyNames({record["key_name"] for record in legacy_records}, set())
    replaced = {name for record in records for name in record["replaces"]}
    active = {record["key_name"] for record in records} - replaced
    return _KeyNames(active, replaced)


def _generate_first_key(workspace: Workspace, names: _KeyNames) -> CorpusKey:
    """Return a new key. Raise WorkspaceError if the repository has, or may have, one already."""
    path = workspace.main_root / KEY_PATH
    if names.all_names:
        raise WorkspaceError(
            f"{path} is missing. It contains the key for this private corpus's pseudonyms and "
            f"corrections, and is never in git. {_IMPORT_HINT}{describe_release_source(workspace)}"
        )
    if _may_be_private_clone(workspace):
        raise WorkspaceError(
            f"{path} is missing, and another clone of this private corpus may have a key. "
            f"{_IMPORT_HINT} If nobody has one yet, run `svdcurate init . --new-key`."
        )
    return generate_key()


def _may_be_private_clone(workspace: Workspace) -> bool:
    """Return whether the repository has a git remote, and a private corpus in HEAD's params."""
    if not run_git(workspace.root, "remote"):
        return False
    text = run_git(workspace.root, "show", "HEAD:./params.yaml", check=False)
    params = parse_yaml(text, workspace.params_file) or {}
    return not CORPORA.load(params.get("source", {}).get("corpus", DEFAULT_CORPUS)).public


def _require_active_key(key: CorpusKey, names: _KeyNames, path: Path) -> None:
    """Raise WorkspaceError if `key` belongs to another repository, or has been replaced."""
    if names.all_names and not key.names & names.all_names:
        raise WorkspaceError(
            f"{path} contains the key {key.name}, but this repository uses the key "
            f"{' and '.join(sorted(names.active))}. {_IMPORT_HINT}"
        )
    if names.active and not key.names & names.active:
        raise WorkspaceError(
            f"{path} contains the key {key.name}, which the key {min(names.active)} has replaced. "
            f"{_IMPORT_HINT}"
        )


def _validate_key(key: CorpusKey, names: _KeyNames, path: Path) -> None:
    """Raise WorkspaceError unless `key` includes every active key of the repository."""
    _require_active_key(key, names, path)
    if missing_names := names.active - key.names:
        raise WorkspaceError(
            f"Another clone created the key {min(missing_names)}, which {path} lacks. In the "
            "clone whose pseudonyms may change, run `svdcurate init . --key FILE` with the other "
            f"clone's {KEY_PATH}. Its key file then contains both keys: import it in the other "
            "clone. If the missing key is lost, run `svdcurate init . --new-key`."
        )


def _record_key(workspace: Workspace, key: CorpusKey, replaced_names: set[str]) -> None:
    """Write the key's record to the cache of records, unless it has one."""
    file_name = _get_record_name(key)
    if file_name in read_sealed_records(workspace, _RECORD_KIND):
        return
    record = {"format": FORMAT_VERSION, "key_name": key.name, "replaces": sorted(replaced_names)}
    write_json(workspace.state_directory / RECORDS_DIRECTORY / file_name, record)
    logger.warning(
        f"Back up {workspace.main_root / KEY_PATH}, and share it with colleagues over a private "
        "channel. It is the key for the pseudonyms and corrections. It is never committed to git, "
        "and cannot be regenerated."
    )


def _commit_key_record(workspace: Workspace, key: CorpusKey) -> None:
    """Commit the key's record if HEAD lacks it. On a detached HEAD, a later call does that."""
    root = workspace.root
    file_name = _get_record_name(key)
    record_path = f"{RECORDS_DIRECTORY}/{file_name}"
    if can_commit(root) and not run_git(root, "ls-tree", "HEAD", "--", record_path):
        write_json(root / record_path, read_sealed_records(workspace, _RECORD_KIND)[file_name])
        commit_paths(root, "Record the name of the key", [record_path])


def _get_record_name(key: CorpusKey) -> str:
    return f"{_RECORD_KIND}-{key.name}.json"
