"""Digests of private inputs that may be stored in shared outputs."""

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.privacy.key_file import KEY_PATH, read_key
from svdcurate.curation.privacy.keys import load_local_key
from svdcurate.io.tables.metadata import TableMetadata
from svdcurate.workspace.paths import Workspace


def compute_shareable_digest(workspace: Workspace, digest: str) -> str:
    """Return `digest` for a public corpus, and its HMAC under the key for a private one.

    An unkeyed digest of a short input, such as a correction with an id, can be brute-forced.
    """
    key_path = workspace.main_root / KEY_PATH
    if get_workspace_corpus(workspace).public:
        return digest
    if key_path.exists():
        key = read_key(key_path)
    elif workspace.params.source.has_audio:
        key = load_local_key(workspace)  # in a clone, this raises an error that asks for the key
    else:
        return digest  # with a source release, the first correction creates the key
    return key.derive_bytes(f"digest {digest}").hex()


def has_current_corrections(workspace: Workspace, metadata: TableMetadata) -> bool:
    """Return whether the curated table with `metadata` was built from the current corrections."""
    stored_digest = metadata.get("corrections")
    if stored_digest == workspace.corrections_hash:  # a public corpus, or a table of format 2
        return True
    return stored_digest == compute_shareable_digest(workspace, workspace.corrections_hash)
