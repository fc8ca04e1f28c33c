"""Depositing a release on a mock of Zenodo."""

import copy
import os
from zipfile import ZipFile

import pytest
from urllib3 import Retry
from zenodo_mock.testing import spawn

import svdcurate
from svdcurate import SvdcurateError
from svdcurate.io import http
from svdcurate.releases.release import Release
from svdcurate.releases.zenodo.client import ZenodoClient
from svdcurate.releases.zenodo.deposit import deposit_release
from tests.support.helpers import copy_workspace, edit_params, run_cli
from tests.support.servers import ZenodoDepositHandler, run_mock_server
from tests.unit.releases.helpers import create_minimal_release

CREATORS = ["Voice Lab"]


def deposit_release_on_server(release, server, *, publish):
    client = ZenodoClient(server.url, "right-token")
    log_path = release.directory.with_name("log.json")
    return deposit_release(release, client, log_path, creators=CREATORS, publish=publish)


def test_publish_creates_and_publishes_draft_on_zenodo_mock(released, tmp_path):
    root = copy_workspace(released, tmp_path)
    token_environment = os.environ | {"ZENODO_TOKEN": "secret-token"}
    with spawn(tmp_path / "mock") as url:

        def run_publish(*extra_arguments, env=token_environment, **options):
            arguments = ["1.0.0", *extra_arguments, "--to", "zenodo", "--zenodo-url", url]
            return run_cli("publish", *arguments, cwd=root, env=env, **options).stderr

        assert "ZENODO_TOKEN" in run_publish(expected_status=2, env=None)
        assert "release.creators" in run_publish(expected_status=2)
        with edit_params(root) as params:
            params["release"]["creators"] = CREATORS
        draft_output = run_publish()
        publish_output = run_publish("--publish-for-good")
    assert "draft 1000" in draft_output
    assert "zenodo.1000" in publish_output
    log_text = (root / "releases/zenodo.json").read_text()
    assert "secret-token" not in draft_output + publish_output + log_text
    (archive,) = (tmp_path / "mock").rglob("1000/*.zip")
    ZipFile(archive).extractall(tmp_path / "unpacked")
    assert svdcurate.verify(tmp_path / "unpacked/1.0.0") == []


@pytest.mark.parametrize("retry_count", [0, 2], ids=["rerun", "retry"])
@pytest.mark.parametrize(
    "fault",
    [
        ("depositions", "POST"),
        (".zip", "PUT"),
        ("/1/draft", "PUT"),
        ("publish", "POST"),
        ("newversion", "POST"),
        (".zip", "DELETE"),
    ],
    ids=str,
)
def test_deposit_release_creates_no_duplicate_after_lost_response(
    released, tmp_path, monkeypatch, fault, retry_count
):
    monkeypatch.setattr(http, "RETRY_POLICY", Retry(total=retry_count))
    log_path = tmp_path / "log.json"
    with run_mock_server(ZenodoDepositHandler, records=[], faults=[fault]) as server:
        client = ZenodoClient(server.url, "right-token")
        for version in ("1.0.0", "1.1.0"):
            release = Release.open(released / "releases" / version)
            try:
                deposit_release(release, client, log_path, creators=CREATORS, publish=True)
            except SvdcurateError:
                assert retry_count == 0
                deposit_release(release, client, log_path, creators=CREATORS, publish=True)
            log_path.unlink()  # simulates depositing the next version from another clone
    assert not server.faults
    versions = [record["native"]["metadata"]["version"] for record in server.records]
    assert versions == ["1.0.0", "1.1.0"]
    for record in server.records:
        assert record["submitted"] is True
        assert record["conceptrecid"] == "0"
        assert len(record["files"]) == 2


def test_deposit_release_preserves_website_edits_in_draft_and_next_version(server, tmp_path):
    release = create_minimal_release(tmp_path)
    deposit_release_on_server(release, server, publish=False)
    (draft,) = server.records
    native = draft["native"]
    native["access"]["files"] = "restricted"
    native["metadata"]["creators"][0]["person_or_org"]["identifiers"] = [{"identifier": "0"}]
    native["metadata"] |= {"description": "Edited", "additional_descriptions": [], "version": "one"}
    draft["files"][0]["checksum"] = "of an edited card"
    draft["files"].append({"id": "ethics.pdf", "filename": "ethics.pdf"})
    edited_draft = copy.deepcopy(draft)

    published = deposit_release_on_server(release, server, publish=True)
    assert published["submitted"]
    assert draft["native"] == edited_draft["native"]
    assert published["files"] == edited_draft["files"]

    next_draft = deposit_release_on_server(
        create_minimal_release(tmp_path, "1.1.0"), server, publish=False
    )
    next_native = server.records[1]["native"]
    assert next_native["metadata"]["version"] == "1.1.0"
    assert next_native["metadata"]["creators"] == native["metadata"]["creators"]
    assert next_native["access"]["files"] == "restricted"
    file_names = [file["filename"] for file in next_draft["files"]]
    assert file_names == ["ethics.pdf", "README.md", "cured-database-1.1.0.zip"]


def test_deposit_release_does_not_publish_draft_with_mismatched_archive(server, tmp_path):
    release = create_minimal_release(tmp_path)
    deposit_release_on_server(release, server, publish=False)
    server.records[0]["files"][-1]["checksum"] = "of a different file"
    with pytest.raises(SvdcurateError, match="archive that differs"):
        deposit_release_on_server(release, server, publish=True)
    assert not server.records[0]["submitted"]
