"""Reading and writing key.json, the secret key of a private corpus."""

import json
import os
from pathlib import Path

from svdcurate.curation.privacy.pseudonyms import SECRET_BYTES, CorpusKey
from svdcurate.errors import WorkspaceError
from svdcurate.io.files import write_atomically

KEY_PATH = ".svdcurate/key.json"  # relative to the workspace
KEY_FILE_MODE = 0o600


def read_key(path: Path) -> CorpusKey:
    """Return the key in `path`, with its previous keys. Raise WorkspaceError if it is invalid."""
    try:
        content = json.loads(path.read_bytes())
        secret = _parse_secret(content["key"])
        previous = tuple(
            CorpusKey(_parse_secret(text)) for text in content.get("previous_keys", ())
        )
    except (ValueError, KeyError, TypeError) as error:
        raise WorkspaceError(
            f'{path} is not a valid key file: expected JSON whose "key" has {2 * SECRET_BYTES} '
            f"hexadecimal digits. Replace it with a backup or with a colleague's {KEY_PATH}."
        ) from error
    return CorpusKey(secret, previous)


def write_key(path: Path, key: CorpusKey) -> None:
    """Write `key` and its previous keys atomically, readable by the file's owner only."""
    content = {
        "key": key.secret.hex(),
        "previous_keys": [previous.secret.hex() for previous in key.previous],
    }
    with write_atomically(path) as temporary_path:
        temporary_path.touch(KEY_FILE_MODE)
        with temporary_path.open("w", encoding="utf-8") as file:
            file.write(json.dumps(content, indent=2) + "\n")
            file.flush()
            os.fsync(file.fileno())


def _parse_secret(text: str) -> bytes:
    secret = bytes.fromhex(text)
    if len(secret) != SECRET_BYTES:
        raise ValueError(f"expected {SECRET_BYTES} bytes, got {len(secret)}")
    return secret
