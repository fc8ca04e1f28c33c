import sqlite3
from contextlib import closing

import pytest

from svdcurate.errors import StorageError
from svdcurate.io.cache import open_cache
from svdcurate.pipeline.migrations.obsolete_caches import remove_obsolete_caches
from svdcurate.workspace.paths import Workspace

VALUES = {f"key {index}": f"value {index};".encode() * 50 for index in range(600)}


@pytest.fixture
def cache_path(tmp_path):
    """The path of a cache that has `VALUES` in the namespace `first`."""
    path = tmp_path / "state" / "cache.sqlite"
    with open_cache(path, "first") as cache:
        cache.put_items(VALUES.items())
    return path


def read_values(path, namespace="first", version=""):
    with open_cache(path, namespace, version) as cache:
        return dict(cache.get_items(VALUES))


def test_get_many_returns_only_the_values_of_its_namespace(cache_path):
    assert read_values(cache_path) == VALUES
    assert read_values(cache_path, "second") == {}


def test_get_returns_a_buffered_value_instead_of_the_stored_one(cache_path):
    with open_cache(cache_path, "first") as cache:
        cache.put("key 0", b"flushed")
        cache.put("key 0", b"buffered")
        assert cache.get("key 0") == b"buffered"
        assert cache.get("missing") is None


def test_key_may_contain_a_file_name_that_is_not_utf8(cache_path):
    key = b"M\xfcller.wav".decode(errors="surrogateescape")
    with open_cache(cache_path, "first") as cache:
        cache.put(key, b"value")
        cache.prune_entries(lambda stored_key: stored_key == key)
        assert cache.get(key) == b"value"


def test_open_cache_deletes_other_versions_of_only_its_namespace(cache_path):
    read_values(cache_path, "second", version="2")
    assert read_values(cache_path) == VALUES
    assert read_values(cache_path, version="2") == {}
    assert read_values(cache_path) == {}


def test_prune_entries_erases_values_from_the_file_and_keeps_other_namespaces(cache_path):
    with open_cache(cache_path, "second") as cache:
        cache.put_items([("key 1", b"retained"), ("key 2", b"withdrawn" * 5000)])
        cache.prune_entries(lambda key: key == "key 1")
    assert read_values(cache_path, "second") == {"key 1": b"retained"}
    assert read_values(cache_path) == VALUES
    assert b"withdrawn" not in cache_path.read_bytes()


def test_open_cache_writes_buffered_values_after_an_interrupt(cache_path):
    def write_and_interrupt_cache():
        with open_cache(cache_path, "second") as cache:
            for key, value in VALUES.items():
                cache.put(key, value)
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_and_interrupt_cache()
    assert read_values(cache_path, "second") == VALUES


@pytest.mark.parametrize("expression", ["replace(value, '7', '8')", "NULL"])
def test_corrupt_value_is_a_cache_miss(cache_path, expression):
    with closing(sqlite3.connect(cache_path)) as connection, connection:
        connection.execute(f"UPDATE entries SET value = {expression} WHERE key = ?", [b"key 7"])
    assert VALUES.keys() - read_values(cache_path).keys() == {"key 7"}


@pytest.mark.parametrize(
    "corrupt_content",
    [
        pytest.param(lambda content: b"no database" * 1000, id="header"),
        pytest.param(lambda content: content[:20_000], id="truncated"),
        pytest.param(
            lambda content: content[:40_960] + b"\xff" * 40_960 + content[81_920:], id="pages"
        ),
    ],
)
def test_corrupt_database_is_emptied_and_stays_usable(cache_path, caplog, corrupt_content):
    cache_path.write_bytes(corrupt_content(cache_path.read_bytes()))
    with (
        open_cache(cache_path, "first") as first_cache,
        open_cache(cache_path, "second") as second_cache,
    ):
        assert dict(first_cache.get_items(VALUES)).items() < VALUES.items()
        first_cache.put_items(VALUES.items())
        second_cache.put_items(VALUES.items())
    assert "was corrupt" in caplog.text
    assert read_values(cache_path) == VALUES
    assert read_values(cache_path, "second") == VALUES


def test_full_disk_raises_storage_error_and_keeps_stored_values(cache_path, monkeypatch):
    connect = sqlite3.connect

    def connect_without_free_space(*arguments, **options):
        connection = connect(*arguments, **options)
        connection.execute("PRAGMA max_page_count = 1")  # SQLite raises it to the current size
        return connection

    monkeypatch.setattr(sqlite3, "connect", connect_without_free_space)
    with (
        pytest.raises(StorageError, match=r"cache\.sqlite: database or disk is full"),
        open_cache(cache_path, "second") as cache,
    ):
        cache.put_items(VALUES.items())
    assert read_values(cache_path) == VALUES


def test_remove_obsolete_caches_keeps_the_other_state_files(tmp_path):
    workspace = Workspace(tmp_path)
    obsolete_names = [
        "measurements.sqlite",
        "measurements.sqlite-journal",
        "indices.json",
        ".indices.json.17.partial",
        "segments.json",
        "audio-hashes.json",
        "embeddings/encoder/hash.safetensors",
    ]
    retained_names = {"key.json", "laid.json", workspace.cache_file.name}
    for name in (*obsolete_names, *retained_names):
        (workspace.state_directory / name).parent.mkdir(parents=True, exist_ok=True)
        (workspace.state_directory / name).touch()
    remove_obsolete_caches(workspace)
    assert {path.name for path in workspace.state_directory.iterdir()} == retained_names
