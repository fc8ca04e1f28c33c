"""Reuse of results that are smaller than a stage's outputs: one model, or the measured tables.

DVC reruns a whole stage when any input changes, and deletes its outputs first. A step therefore
stores each costly directory in the workspace's cache, under a hash of the content of its inputs.
"""

import hashlib
import json
import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from enum import StrEnum
from pathlib import Path
from typing import TypedDict

from svdcurate.io.cache import Cache, open_cache
from svdcurate.io.files import write_atomically
from svdcurate.workspace.paths import Workspace

_CHUNK_BYTES = 1 << 22  # SQLite limits a value to 1 GB
_MAX_UNUSED_BYTES = 200_000_000  # per namespace; the default models of SVD take about 5 MB
_KEY_SEPARATOR = "/"


class StoreNamespace(StrEnum):
    """The kinds of stored outputs, which are pruned independently."""

    MEASURED_TABLES = "measured_tables"
    MODELS = "models"


class _Listing(TypedDict):
    """The value of an entry's key. A file's chunks have the keys KEY/NAME/OFFSET."""

    last_used_ns: int
    sizes: dict[str, int]  # in bytes, by file name


class OutputStore:
    """Sets of files by key. Use `open_output_store` to create it."""

    def __init__(self, cache: Cache) -> None:
        self._cache = cache

    def save_files(self, key: str, paths: Collection[Path]) -> None:
        """Store the names and content of `paths` under `key`."""
        for path in paths:
            with path.open("rb") as file:
                while chunk := file.read(_CHUNK_BYTES):
                    offset = file.tell() - len(chunk)
                    self._cache.put(_format_chunk_key(key, path.name, offset), chunk)
                    if len(chunk) == _CHUNK_BYTES:
                        self._cache.flush()  # bounds the memory for a large file
        self._write_listing(key, {path.name: path.stat().st_size for path in paths})
        self._cache.flush()

    def restore_files(self, key: str, directory: Path) -> bool:
        """Write the files of `key` to `directory`. Return False if any is missing or corrupt."""
        listing = self._read_listing(key)
        if listing is None:
            return False
        try:
            for name, size in listing["sizes"].items():
                with write_atomically(directory / name) as path, path.open("wb") as file:
                    file.writelines(self._read_chunks(key, name, size))
        except KeyError:
            return False
        self._write_listing(key, listing["sizes"])
        return True

    def prune_unused(self, used_keys: Collection[str]) -> None:
        """Keep `used_keys`, and the most recently used other entries up to _MAX_UNUSED_BYTES."""
        listings = [
            (key, listing)
            for key in self._cache.list_keys()
            if _KEY_SEPARATOR not in key
            and key not in used_keys
            and (listing := self._read_listing(key))
        ]
        listings.sort(key=lambda item: item[1]["last_used_ns"], reverse=True)
        kept_keys = set(used_keys)
        unused_bytes = 0
        for key, listing in listings:
            unused_bytes += sum(listing["sizes"].values())
            if unused_bytes <= _MAX_UNUSED_BYTES:
                kept_keys.add(key)
        self._cache.prune_entries(lambda key: key.partition(_KEY_SEPARATOR)[0] in kept_keys)

    def _read_chunks(self, key: str, name: str, size: int) -> Iterator[bytes]:
        """Yield the content of the file `name`. Raise KeyError for a missing or corrupt chunk."""
        for offset in range(0, size, _CHUNK_BYTES):
            chunk_key = _format_chunk_key(key, name, offset)
            chunk = self._cache.get(chunk_key)
            if chunk is None:
                raise KeyError(chunk_key)
            yield chunk

    def _read_listing(self, key: str) -> _Listing | None:
        value = self._cache.get(key)
        return None if value is None else json.loads(value)

    def _write_listing(self, key: str, sizes: dict[str, int]) -> None:
        listing = _Listing(last_used_ns=time.time_ns(), sizes=sizes)
        self._cache.put(key, json.dumps(listing).encode())


@contextmanager
def open_output_store(workspace: Workspace, namespace: StoreNamespace) -> Iterator[OutputStore]:
    """Open the stored outputs of `workspace` in `namespace`."""
    with open_cache(workspace.cache_file, namespace) as cache:
        yield OutputStore(cache)


def purge_stored_outputs(workspace: Workspace) -> None:
    """Delete all stored models and measured tables, which contain speakers' data."""
    for namespace in StoreNamespace:
        with open_cache(workspace.cache_file, namespace) as cache:
            cache.prune_entries(lambda _: False)


def compute_store_key(*inputs: object) -> str:
    """Return the key of the files computed from `inputs`, each of which needs a stable `repr`."""
    return hashlib.sha256(repr(inputs).encode()).hexdigest()


def _format_chunk_key(key: str, name: str, offset: int) -> str:
    return _KEY_SEPARATOR.join([key, name, str(offset)])
