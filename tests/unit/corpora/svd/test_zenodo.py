"""Downloading the SVD, from a mock of Zenodo."""

import io
import os
import shutil
from types import SimpleNamespace
from zipfile import ZipFile

import numpy as np
import pytest
from urllib3 import Retry

from svdcurate import SvdcurateError
from svdcurate.corpora.svd.zenodo import fetch_database
from svdcurate.io import http
from svdcurate.workspace.params import ZenodoParams
from tests.support.helpers import SVD_METADATA_HEADER, pop_log_text
from tests.support.servers import ZenodoRecordHandler, run_mock_server


def make_archive(seed):
    stream = io.BytesIO()
    with ZipFile(stream, "w") as file:
        file.writestr("1/vowels/1-a_n.nsp", np.random.default_rng(seed).bytes(600_000))
    return stream.getvalue()


ARCHIVES = {
    "healthy.zip": make_archive(0),
    "Reinke Ödem.zip": make_archive(1),
    "data.zip": make_archive(2),
}


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(http, "RETRY_POLICY", Retry(total=2))
    metadata = f"{SVD_METADATA_HEADER}\n1,n,1997-11-20,,1,1977-04-07,w,\n".encode()
    with run_mock_server(
        ZenodoRecordHandler, files=ARCHIVES, metadata=metadata, faults=[]
    ) as mock_server:
        yield mock_server


def fetch_label(server, cache_directory, label="healthy"):
    urls = {"url": server.url, "metadata_url": f"{server.url}/voice_data.csv"}
    return fetch_database(
        ZenodoParams(labels=[label], cache=None, **urls), cache_directory, with_metadata=True
    )


def test_fetch_database_downloads_requested_archives_once(server, tmp_path, caplog):
    downloaded = fetch_label(server, tmp_path, "reinke's oedema")
    assert {path.name: path.read_bytes() for path in downloaded.archives} == {
        name: ARCHIVES[name] for name in ("healthy.zip", "Reinke Ödem.zip")
    }
    assert downloaded.metadata.read_bytes() == server.metadata
    assert "Fetching 2 archives" in pop_log_text(caplog)
    server.requests.clear()
    os.utime(downloaded.archives[0])
    assert fetch_label(server, tmp_path, "Reinke Ödem") == downloaded
    assert server.requests == []
    assert [path.name for path in fetch_label(server, tmp_path, "all").archives] == ["data.zip"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "faults",
    [
        ["cut"] * 2,
        ["cut", "no range"],
        ["cut", "page"],
        ["cut", "wrong range"],
        [429, 503],
        ["wrong"],
        ["cut", 416],
    ],
    ids=str,
)
def test_fetch_database_retries_transient_errors(server, tmp_path, faults):
    server.faults = list(faults)
    assert fetch_label(server, tmp_path).archives[0].read_bytes() == ARCHIVES["healthy.zip"]
    assert not server.faults


@pytest.mark.slow
@pytest.mark.parametrize(
    "faults", [["page"] * 3, [429] * 3, ["wrong"] * 2, ["cut", 500, 500], [404]], ids=str
)
def test_fetch_database_leaves_no_archive_on_failure_and_recovers(server, tmp_path, faults):
    server.faults = list(faults)
    with pytest.raises(SvdcurateError, match="again"):
        fetch_label(server, tmp_path)
    assert not list(tmp_path.rglob("*.zip"))
    assert fetch_label(server, tmp_path).archives[0].read_bytes() == ARCHIVES["healthy.zip"]
    _, range_header = server.requests[-1]
    assert bool(range_header) == ("cut" in faults)  # a partial download is resumed


def test_fetch_database_skips_metadata_if_archive_has_full_table(server, tmp_path):
    assert fetch_label(server, tmp_path / "without", "all").metadata.read_bytes() == server.metadata
    full_table = server.metadata + b'2,p,1997-11-20,,2,1977-04-07,w,"Laryngitis, Leukoplakie"\n'
    stream = io.BytesIO(ARCHIVES["data.zip"])
    with ZipFile(stream, "a") as file:
        file.writestr("data/somewhere/table.csv", full_table)
    server.files = {"data.zip": stream.getvalue()}
    assert fetch_label(server, tmp_path / "with", "all").metadata is None


def test_fetch_database_replaces_corrupt_cached_archive(server, tmp_path):
    (path,) = fetch_label(server, tmp_path).archives
    path.write_bytes(ARCHIVES["healthy.zip"].replace(b"1-a_n", b"2-a_n"))
    os.utime(path, (0, 0))
    assert fetch_label(server, tmp_path).archives[0].read_bytes() == ARCHIVES["healthy.zip"]


def test_fetch_database_fails_early_on_full_disk_or_invalid_metadata(server, tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=1000))
    with pytest.raises(SvdcurateError, match="GB free"):
        fetch_label(server, tmp_path)
    server.metadata = b"<html>Maintenance</html>"
    with pytest.raises(SvdcurateError, match="--metadata"):
        fetch_label(server, tmp_path / "other")
    assert not any("/files/" in path for path, _ in server.requests)
