"""The metadata of a new version on Zenodo, against a server on loopback."""

import copy

import pytest

from svdcurate import SvdcurateError
from svdcurate.releases.zenodo.client import ZenodoClient
from svdcurate.releases.zenodo.deposit import deposit_release
from tests.unit.releases.helpers import create_minimal_release

ADA = "King, Ada"
BEN = "Roth, Ben"
CLEO = "Diaz, Cleo"


@pytest.fixture
def publish_version(server, tmp_path):
    """Return a function that publishes a release, and returns its native record."""

    def publish_release(version, creators, **manifest):
        release = create_minimal_release(tmp_path, version, **manifest)
        client = ZenodoClient(server.url, "right-token")
        log_path = tmp_path / "zenodo.json"
        deposit_release(release, client, log_path, creators=creators, publish=True)
        return server.records[-1]["native"]

    return publish_release


def get_creator_names(record):
    return [creator["person_or_org"]["name"] for creator in record["metadata"]["creators"]]


@pytest.mark.parametrize("has_log", [True, False])
def test_deposit_replaces_licence_and_removes_creators(publish_version, tmp_path, has_log):
    publish_version("1.0.0", [ADA, BEN])
    if not has_log:
        (tmp_path / "zenodo.json").unlink()
    record = publish_version("1.1.0", [BEN], licence="CC-BY-NC-4.0", base="1.0.0")
    assert record["metadata"]["rights"] == [{"id": "cc-by-nc-4.0"}]
    assert get_creator_names(record) == [BEN]


@pytest.mark.parametrize(
    ("website_names", "release_names", "expected_names"),
    [
        ([ADA, BEN], [BEN, ADA], [BEN, ADA]),
        ([ADA, BEN], [ADA, CLEO], [ADA, CLEO]),
        ([ADA, BEN, CLEO], [ADA], [ADA, CLEO]),
        ([CLEO, "King, Ada B."], [ADA, BEN], [CLEO, "King, Ada B."]),
        ([ADA, "Roth, Benjamin"], [ADA], [ADA]),
    ],
    ids=["reordered", "replaced", "added on website", "unchanged", "renamed and removed"],
)
def test_deposit_merges_creators(publish_version, website_names, release_names, expected_names):
    record = publish_version("1.0.0", [ADA, BEN])
    record["metadata"]["creators"] = [{"person_or_org": {"name": name}} for name in website_names]
    assert get_creator_names(publish_version("1.1.0", release_names)) == expected_names


def test_deposit_preserves_fields_entered_on_website(publish_version):
    record = publish_version("1.0.0", ["Ada King", BEN])
    metadata = record["metadata"]
    metadata["creators"][0]["affiliations"] = [{"id": "01ggx4157"}, {"name": "Voice Clinic"}]
    metadata["subjects"] = [{"id": "mesh:D055154", "subject": "Dysphonia"}]
    metadata["dates"] = [{"date": "2024-05-01", "type": {"id": "collected"}}]
    metadata["additional_descriptions"][0]["description"] += " Ethics vote 12."
    record["custom_fields"] = {"code:codeRepository": "https://lab.example/code"}
    record["pids"] = {"doi": {"identifier": "10.5072/reserved", "provider": "datacite"}}
    record["access"]["files"] = "restricted"
    expected = copy.deepcopy(record)

    actual = publish_version("1.1.0", ["Ada King"])

    assert actual | {"metadata": None} == expected | {"metadata": None}
    assert actual["metadata"]["creators"] == expected["metadata"]["creators"][:1]
    assert actual["metadata"]["subjects"] == expected["metadata"]["subjects"]
    assert actual["metadata"]["dates"] == expected["metadata"]["dates"]
    user_note, checksum_note = actual["metadata"]["additional_descriptions"]
    assert user_note["description"].strip() == "Ethics vote 12."
    assert checksum_note["description"] not in metadata["additional_descriptions"][0]["description"]


@pytest.mark.parametrize(
    ("manifest", "expected_message"),
    [({"licence": "Glide"}, "returned HTTP 400"), ({"title": "V"}, "rejected metadata.title")],
)
def test_deposit_keeps_files_if_metadata_is_rejected(
    publish_version, server, manifest, expected_message
):
    publish_version("1.0.0", [ADA])
    with pytest.raises(SvdcurateError, match=expected_message):
        publish_version("1.1.0", [ADA], **manifest)
    assert server.records[1]["files"] == server.records[0]["files"]
    assert not server.records[1]["submitted"]


@pytest.mark.parametrize("licence", [None, "banana", "LicenseRef-Clinic"])
def test_deposit_rejects_unlisted_licence_before_any_request(publish_version, server, licence):
    with pytest.raises(SvdcurateError, match="SPDX"):
        publish_version("1.0.0", [ADA], licence=licence)
    assert server.records == []
