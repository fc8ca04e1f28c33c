"""Migration from format 2 to format 3.

Format 2 committed escrow slots of a private corpus's key as sealed/key-*.json. A slot is the key,
encrypted under the hashes of three recordings, which it identifies by salted tags.
"""

import fnmatch
import hashlib
import hmac
import logging
from typing import Any

from svdcurate.corpora.source import get_skip_reason
from svdcurate.corpora.workspace_source import get_workspace_corpus, open_source
from svdcurate.curation.privacy.key_file import KEY_PATH, write_key
from svdcurate.curation.privacy.keys import has_key_records, load_key
from svdcurate.curation.privacy.pseudonyms import CorpusKey
from svdcurate.curation.privacy.sealed_records import RECORDS_DIRECTORY, read_sealed_records
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry
from svdcurate.io.paths import path_exists
from svdcurate.pipeline.migrations.obsolete_caches import remove_obsolete_caches
from svdcurate.workspace.git import can_commit, get_fallback_identity, run_git
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_ESCROW_FILE_PATTERN = f"{RECORDS_DIRECTORY}/key-*.json"
_READ_BLOCK_BYTES = 1 << 20


def migrate_workspace(workspace: Workspace) -> None:
    """Remove the obsolete cache files, and the escrow slots, also if the corpus is public by now.

    Git's history keeps the slots.
    """
    remove_obsolete_caches(workspace)
    _remove_slots(workspace)


def migrate_key(workspace: Workspace) -> None:
    """Replace the escrow slots of a private corpus with a key file and a key record.

    Call this before `load_key`, whatever the workspace's format. It is separate from
    `migrate_workspace`, because a clone needs its recordings or `init --key` first, and because
    merging an old branch restores slots.
    """
    if get_workspace_corpus(workspace).public:
        return
    if not has_key_records(workspace) and read_sealed_records(workspace, "key"):
        key_path = workspace.root / KEY_PATH
        if not path_exists(key_path) and (key := _recover_key(workspace)):
            write_key(key_path, key)
        load_key(workspace)  # validates the key and commits its record
    _remove_slots(workspace)


def _recover_key(workspace: Workspace) -> CorpusKey | None:
    """Return the key of the first slot that the source's recordings decrypt, or None."""
    escrows = read_sealed_records(workspace, "key").values()
    salts = [bytes.fromhex(escrow["salt"]) for escrow in escrows]
    slots_by_tag: dict[str, list[dict[str, Any]]] = {}
    for escrow in escrows:
        for slot in escrow["slots"]:
            for tag in slot["tags"]:
                slots_by_tag.setdefault(tag, []).append(slot)

    recordings = [entry for entry in open_source(workspace)[0] if get_skip_reason(entry) is None]
    digests_by_tag: dict[str, bytes] = {}
    for digest in filter(None, map(_hash_recording, recordings)):
        for salt in salts:
            tag = hmac.digest(digest, b"tag " + salt, "sha256").hex()[:16]
            digests_by_tag[tag] = digest
            for slot in slots_by_tag.get(tag, []):
                digests = sorted(digests_by_tag.get(name, b"") for name in slot["tags"])
                slot_key = CorpusKey(hmac.digest(salt, b"key " + b"".join(digests), "sha256"))
                if secret := slot_key.decrypt(slot["key"]):
                    return CorpusKey(secret)
    return None


def _remove_slots(workspace: Workspace) -> None:
    """Delete the cached slots and, on a branch, commit the deletion of those in the tree."""
    root = workspace.root
    for path in workspace.state_directory.glob(_ESCROW_FILE_PATTERN):
        path.unlink()
    if not can_commit(root):
        return
    for path in root.glob(_ESCROW_FILE_PATTERN):
        path.unlink()
    tracked_files = run_git(
        root, "ls-tree", "--name-only", "HEAD", f"{RECORDS_DIRECTORY}/"
    ).splitlines()
    if paths := fnmatch.filter(tracked_files, _ESCROW_FILE_PATTERN):
        options = ["--quiet", "--only", "--message", "Remove the escrow slots of the key"]
        run_git(
            root, "commit", *options, "--", *paths, extra_environment=get_fallback_identity(root)
        )
        logger.warning(
            f"Committed the removal of {_ESCROW_FILE_PATTERN}, which the recordings could "
            "decrypt. Git's history still contains those files; `svdcurate init . --new-key` "
            "replaces the key."
        )


def _hash_recording(recording: FileEntry) -> bytes | None:
    """Return the digest of the recording's files, or None if one is unreadable."""
    digest = hashlib.sha256(b"svdcurate: the secret of a recording\0")
    try:
        for entry in (recording, *recording.signal_files):
            with entry.open() as stream:
                while block := stream.read(_READ_BLOCK_BYTES):
                    digest.update(block)
    except READ_ERRORS:  # the measure step reports the cause
        return None
    return digest.digest()
