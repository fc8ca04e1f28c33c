"""A persistent store of bytes by namespace and key, in one SQLite file.

The file stores only results that can be computed again, so it is safe to delete. A value that fails
its checksum is a cache miss, and a corrupt database is emptied.
"""

import logging
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from itertools import batched
from pathlib import Path
from typing import Any

from svdcurate.errors import StorageError

logger = logging.getLogger(__name__)

_FLUSH_INTERVAL_S = 0.5  # bounds the work that a killed process loses
_LOCK_TIMEOUT_S = 60
_KEYS_PER_QUERY = 256
_CORRUPTION_CODES = (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)
# secure_delete overwrites deleted values, which may be the data of a speaker who has withdrawn.
_SETUP_SCRIPT = """
PRAGMA secure_delete = ON;
CREATE TABLE IF NOT EXISTS entries (
    namespace TEXT, version TEXT, key BLOB, checksum INTEGER, value BLOB,
    PRIMARY KEY (namespace, version, key)
);
"""


class Cache:
    """One namespace of a cache file. Use `open_cache` to create it.

    Writes are buffered, so no lock is held between calls, and several namespaces can be open.
    """

    def __init__(
        self, connection: sqlite3.Connection, path: Path, namespace: str, version: str
    ) -> None:
        self._connection = connection
        self._path = path
        self._scope = (namespace, version)
        self._pending: dict[str, bytes] = {}
        self._next_flush_time = 0.0
        with self._recover_from_corruption():
            connection.executescript(_SETUP_SCRIPT)
        self._write("DELETE FROM entries WHERE namespace = ? AND version != ?", [self._scope])

    def get(self, key: str) -> bytes | None:
        """Return the value of `key`, or None if it is missing or corrupt."""
        return dict(self.get_items([key])).get(key)

    def get_items(self, keys: Iterable[str]) -> Iterator[tuple[str, bytes]]:
        """Yield the key and value of each of `keys` that has a valid value, in any order."""
        for batch in batched(keys, _KEYS_PER_QUERY, strict=False):
            yield from [(key, self._pending[key]) for key in batch if key in self._pending]
            stored_keys = {_encode_key(key): key for key in batch if key not in self._pending}
            placeholders = ", ".join("?" * len(stored_keys))
            rows = self._read(
                "SELECT key, checksum, CAST(value AS BLOB) FROM entries "
                f"WHERE namespace = ? AND version = ? AND key IN ({placeholders})",
                (*self._scope, *stored_keys),
            )
            for encoded_key, checksum, value in rows:
                if value is not None and checksum == _compute_checksum(encoded_key, value):
                    yield stored_keys[encoded_key], value

    def put(self, key: str, value: bytes) -> None:
        """Store `value` under `key`. It is buffered for `_FLUSH_INTERVAL_S` after a flush."""
        self.put_items([(key, value)])

    def put_items(self, items: Iterable[tuple[str, bytes]]) -> None:
        """Store each key and value of `items`, as `put` does."""
        self._pending.update(items)
        if time.monotonic() >= self._next_flush_time:
            self.flush()

    def flush(self) -> None:
        """Write the buffered values in one transaction."""
        if not self._pending:
            return
        rows = []
        for key, value in self._pending.items():
            encoded_key = _encode_key(key)
            rows.append((*self._scope, encoded_key, _compute_checksum(encoded_key, value), value))
        self._write("REPLACE INTO entries VALUES (?, ?, ?, ?, ?)", rows)
        self._pending.clear()
        self._next_flush_time = time.monotonic() + _FLUSH_INTERVAL_S

    def list_keys(self) -> list[str]:
        """Return the namespace's keys, in any order."""
        self.flush()
        rows = self._read(
            "SELECT CAST(key AS BLOB) FROM entries WHERE namespace = ? AND version = ?", self._scope
        )
        return [_decode_key(key) for (key,) in rows if key]

    def prune_entries(self, should_keep: Callable[[str], bool]) -> None:
        """Delete the namespace's values for whose key `should_keep` returns False."""
        self.flush()
        rows = self._read(
            "SELECT rowid, CAST(key AS BLOB) FROM entries WHERE namespace = ? AND version = ?",
            self._scope,
        )
        row_ids = [(row_id,) for row_id, key in rows if not should_keep(_decode_key(key or b""))]
        self._write("DELETE FROM entries WHERE rowid = ?", row_ids)

    def _read(self, query: str, parameters: Sequence[object]) -> list[Any]:
        with self._recover_from_corruption():
            return self._connection.execute(query, parameters).fetchall()
        return []  # the database was corrupt, and is now empty

    def _write(self, statement: str, rows: Iterable[Sequence[object]]) -> None:
        with self._recover_from_corruption(), self._connection:
            self._connection.executemany(statement, rows)

    @contextmanager
    def _recover_from_corruption(self) -> Iterator[None]:
        """If the block finds the database corrupt, empty all namespaces and suppress the error."""
        try:
            yield
        except sqlite3.DatabaseError as error:
            # The low byte is the primary result code. Errors of the Python module have no code.
            if getattr(error, "sqlite_errorcode", 0) & 0xFF not in _CORRUPTION_CODES:
                raise
            logger.warning(f"The cache {self._path} was corrupt, and has been emptied.")
            # Unlike deleting the file, this reset leaves other connections valid.
            self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_RESET_DATABASE, True)
            self._connection.execute("VACUUM")
            self._connection.setconfig(sqlite3.SQLITE_DBCONFIG_RESET_DATABASE, False)
            self._connection.executescript(_SETUP_SCRIPT)


@contextmanager
def open_cache(path: Path, namespace: str, version: str = "") -> Iterator[Cache]:
    """Open one namespace of the cache file `path`, which is created if it is missing.

    `version` identifies the code that computes the values. The namespace's values of any other
    version are deleted. Buffered values are written on exit, also after an exception.

    Raise StorageError if the file is inaccessible or locked, or if the disk is full.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        with closing(sqlite3.connect(path, timeout=_LOCK_TIMEOUT_S)) as connection:
            cache = Cache(connection, path, namespace, version)
            try:
                yield cache
            finally:
                cache.flush()
    except sqlite3.Error as error:
        raise StorageError(
            f"Cannot use the cache {path}: {error}. Free some space, or delete it, and run again."
        ) from error


def _encode_key(key: str) -> bytes:
    """Encode `key`, which has surrogates if it contains a file name that is not UTF-8."""
    return key.encode(errors="surrogateescape")


def _decode_key(encoded_key: bytes) -> str:
    return encoded_key.decode(errors="surrogateescape")


def _compute_checksum(encoded_key: bytes, value: bytes) -> int:
    return zlib.crc32(value, zlib.crc32(encoded_key))
