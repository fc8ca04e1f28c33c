"""Storing, restoring and pruning sets of output files, and the hashes that key them."""

import sqlite3
from contextlib import closing

import numpy as np
import pandas as pd
import pytest

from svdcurate.pipeline import output_store
from svdcurate.pipeline.input_hashes import compute_frame_hashes, compute_table_hash
from svdcurate.pipeline.output_store import StoreNamespace, open_output_store, purge_stored_outputs
from svdcurate.workspace.paths import Workspace

CONTENT_BY_NAME = {"empty": b"", "two chunks": b"speaker1" * 2, "partial chunk": b"0123456789"}


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    """Return a workspace that stores CONTENT_BY_NAME under the keys a to d, in that order."""
    monkeypatch.setattr(output_store, "_CHUNK_BYTES", 8)
    for name, content in CONTENT_BY_NAME.items():
        (tmp_path / name).write_bytes(content)
    workspace = Workspace(tmp_path)
    with open_output_store(workspace, StoreNamespace.MODELS) as store:
        for key in "abcd":
            store.save_files(key, [tmp_path / name for name in CONTENT_BY_NAME])
    return workspace


def list_restorable_keys(workspace, keys="abcde"):
    with open_output_store(workspace, StoreNamespace.MODELS) as store:
        return [key for key in keys if store.restore_files(key, workspace.root / key)]


def test_restore_files_writes_the_saved_content(workspace):
    assert list_restorable_keys(workspace) == list("abcd")
    restored = {path.name: path.read_bytes() for path in (workspace.root / "a").iterdir()}
    assert restored == CONTENT_BY_NAME


def test_restore_files_returns_false_for_a_corrupt_chunk(workspace):
    with closing(sqlite3.connect(workspace.cache_file)) as connection, connection:
        connection.execute("UPDATE entries SET value = 'x' WHERE key = ?", [b"b/two chunks/8"])
    assert list_restorable_keys(workspace) == list("acd")
    assert not (workspace.root / "b/two chunks").exists()


def test_prune_unused_keeps_used_keys_and_the_most_recently_restored(workspace, monkeypatch):
    entry_bytes = sum(map(len, CONTENT_BY_NAME.values()))
    monkeypatch.setattr(output_store, "_MAX_UNUSED_BYTES", entry_bytes)
    list_restorable_keys(workspace, "b")
    with open_output_store(workspace, StoreNamespace.MODELS) as store:
        store.prune_unused(["a"])
    assert list_restorable_keys(workspace) == list("ab")


def test_purge_stored_outputs_erases_the_content(workspace):
    assert b"speaker1" in workspace.cache_file.read_bytes()
    purge_stored_outputs(workspace)
    assert b"speaker1" not in workspace.cache_file.read_bytes()


def test_frame_hash_depends_only_on_the_frames_of_its_recording():
    frames = pd.DataFrame({"audio_hash": ["a", "a", "b"], "mfcc_c1": [1.0, 2.0, 3.0]})
    original_hashes = compute_frame_hashes(frames)
    frames.loc[1, "mfcc_c1"] = 2.5
    new_hashes = compute_frame_hashes(frames)
    assert new_hashes["a"] != original_hashes["a"]
    assert new_hashes["b"] == original_hashes["b"]


def test_table_hash_covers_every_value_of_an_embedding():
    embedding = np.zeros((2, 2000))
    table = pd.DataFrame({"embedding": [None, embedding]})
    original_hash = compute_table_hash(table)
    embedding[1, 1000] = 1
    assert compute_table_hash(table) != original_hash
