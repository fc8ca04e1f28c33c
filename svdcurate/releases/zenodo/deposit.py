"""Depositing a release on Zenodo.

A request that creates or publishes a record may succeed although its response is lost, so the
server's state is checked before each. A rerun therefore creates no second record. It also does not
resend the draft's existing fields, since the user may have edited them on Zenodo.
"""

import hashlib
import io
import logging
from collections.abc import Iterable
from contextlib import suppress
from fnmatch import fnmatchcase
from pathlib import Path
from urllib.parse import quote
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

from svdcurate.errors import RemoteError
from svdcurate.io.files import FORMAT_VERSION, read_json, write_json
from svdcurate.io.http import TransientError, retry_with_backoff
from svdcurate.io.types import JsonObject
from svdcurate.releases.manifest import MANIFEST_FILE_NAME
from svdcurate.releases.release import Release
from svdcurate.releases.zenodo.client import DEPOSITIONS_PATH, HttpStatusError, ZenodoClient
from svdcurate.releases.zenodo.metadata import (
    ZenodoMetadata,
    build_legacy_metadata,
    merge_native_metadata,
)

logger = logging.getLogger(__name__)

type Deposition = JsonObject

_CARD_FILE_NAME = "README.md"
_ARCHIVE_NAME_TEMPLATE = "cured-database-{}.zip"
# Without this header, Zenodo responds in a legacy serialization that its PUT does not accept.
_NATIVE_HEADERS = {"Accept": "application/vnd.inveniordm.v1+json"}
# PUT replaces each of these, so those that do not change are sent back too.
_WRITABLE_SECTIONS = ("access", "custom_fields", "pids")
_FILE_OPTIONS = ("enabled", "default_preview", "order")


def deposit_release(
    release: Release, client: ZenodoClient, log_path: Path, *, creators: list[str], publish: bool
) -> Deposition:
    """Create or update the draft of `release`, publish it if `publish`, and return the deposition.

    The JSON file `log_path` records each release's deposition id and the creators that were sent.
    """
    log = read_json(log_path) if log_path.exists() else {}
    ids_by_server = log.get("servers", {})
    creators_by_checksum = log.get("creators", {})
    ids_by_version: dict[str, int] = ids_by_server.get(client.url, {})
    metadata = build_legacy_metadata(release, creators)
    base_version = release.manifest["base"]
    if not ids_by_version and base_version:  # the log may exist only in another clone
        base_id = _find_deposition_id(client, metadata["title"], base_version)
        if base_id is not None:
            ids_by_version[base_version] = base_id
    draft = _find_or_create_deposition(client, ids_by_version, metadata)

    updated_ids = {}
    for version, deposition_id in ids_by_version.items():
        if deposition_id != draft["id"]:
            updated_ids[version] = deposition_id
        elif version != release.version:
            logger.warning(
                f"A record has one draft at a time, so the draft of {release.version} replaces "
                f"the draft of {version}."
            )
    updated_ids[release.version] = draft["id"]
    ids_by_server[client.url] = updated_ids
    creators_by_checksum.setdefault(release.manifest["sha256"], creators)
    log = {"format": FORMAT_VERSION, "servers": ids_by_server, "creators": creators_by_checksum}
    write_json(log_path, log)
    if is_published(draft):
        return draft

    draft_path = f"{DEPOSITIONS_PATH}/{draft['id']}"
    draft = _complete_draft(client, draft_path, release, metadata, creators_by_checksum)
    if not publish:
        return draft
    return retry_with_backoff(lambda: _publish_draft(client, draft_path), "Publishing")


def is_published(deposition: Deposition) -> bool:
    """Return whether `deposition` is a published record, as opposed to a draft."""
    return bool(deposition.get("submitted")) or deposition.get("state") == "done"


def _find_deposition_id(client: ZenodoClient, title: str, version: str) -> int | None:
    """Return the id of the most recent deposition with `title` and `version`, or None."""
    for deposition in _list_recent_depositions(client):
        metadata = deposition.get("metadata", {})
        if metadata.get("title") == title and metadata.get("version") == version:
            return deposition["id"]
    return None


def _find_or_create_deposition(
    client: ZenodoClient, ids_by_version: dict[str, int], metadata: ZenodoMetadata
) -> Deposition:
    """Return the version's deposition, or else a draft of the latest record, or of a new one."""
    if metadata["version"] in ids_by_version:
        deposition_id = ids_by_version[metadata["version"]]
        if deposition := client.get_or_none(f"{DEPOSITIONS_PATH}/{deposition_id}"):
            return deposition
    latest_deposition = _get_latest_deposition(client, ids_by_version.values())
    if latest_deposition is None:
        return retry_with_backoff(
            lambda: _find_or_create_record(client, metadata), "Creating the draft"
        )
    if not is_published(latest_deposition):
        return latest_deposition
    return retry_with_backoff(
        lambda: _find_or_create_next_version(client, latest_deposition), "Creating a new version"
    )


def _get_latest_deposition(client: ZenodoClient, ids: Iterable[int]) -> Deposition | None:
    """Return the deposition with the highest of `ids` that still exists, or None."""
    for deposition_id in sorted(ids, reverse=True):
        deposition = client.get_or_none(f"{DEPOSITIONS_PATH}/{deposition_id}")
        if deposition is not None:
            return deposition
    return None


def _find_or_create_record(client: ZenodoClient, metadata: ZenodoMetadata) -> Deposition:
    """Create a record with `metadata`, unless one already has its note with the checksum."""
    for deposition in _list_recent_depositions(client):
        if metadata["notes"] in deposition.get("metadata", {}).get("notes", ""):
            return client.request_with_retries("GET", f"{DEPOSITIONS_PATH}/{deposition['id']}")
    return client.request_once("POST", DEPOSITIONS_PATH, json={"metadata": metadata})


def _find_or_create_next_version(client: ZenodoClient, record: Deposition) -> Deposition:
    """Return a draft of the next version of `record`.

    An existing draft is reused, since it would make the action `newversion` fail.
    """
    record_path = f"{DEPOSITIONS_PATH}/{record['id']}"
    links = client.request_with_retries("GET", record_path).get("links", {})
    endpoints = [links.get("latest_draft")]
    concept_id = record.get("conceptrecid")
    for deposition in _list_recent_depositions(client):
        if concept_id and deposition.get("conceptrecid") == concept_id:
            endpoints.append(f"{DEPOSITIONS_PATH}/{deposition['id']}")
    for endpoint in filter(None, endpoints):
        candidate = client.get_or_none(endpoint)
        if candidate is not None and not is_published(candidate):
            return candidate
    response = client.request_once("POST", f"{record_path}/actions/newversion")
    return client.request_with_retries("GET", response["links"]["latest_draft"])


def _list_recent_depositions(client: ZenodoClient) -> list[Deposition]:
    return client.get_or_none(DEPOSITIONS_PATH, sort="mostrecent", size=100) or []


def _publish_draft(client: ZenodoClient, draft_path: str) -> Deposition:
    """Publish a draft, unless an earlier attempt already did, and return the record."""
    deposition = client.request_with_retries("GET", draft_path)
    if is_published(deposition):
        return deposition
    return client.request_once("POST", f"{draft_path}/actions/publish")


def _complete_draft(
    client: ZenodoClient,
    draft_path: str,
    release: Release,
    metadata: ZenodoMetadata,
    creators_by_checksum: dict[str, list[str]],
) -> Deposition:
    """Send the metadata and files that are missing from a draft, and return the updated draft.

    The archive is uploaded last, so a draft that has it is complete.
    """
    draft = client.request_with_retries("GET", draft_path)
    draft_metadata = draft.get("metadata", {})
    files = _get_files_by_name(draft)
    archive_name = _ARCHIVE_NAME_TEMPLATE.format(release.version)
    archive_content = _build_archive(release)
    # A new version initially has the files and the metadata of the previous one.
    has_current_metadata = (
        archive_name in files
        or draft_metadata.get("version") == release.version
        or metadata["notes"] in draft_metadata.get("notes", "")
    )
    if not files and not draft_metadata.get("creators") and "notes" not in draft_metadata:
        # An empty draft has no fields that the legacy serialization could lose.
        client.request_with_retries("PUT", draft_path, json={"metadata": metadata})
    elif not has_current_metadata:
        _update_metadata(client, draft["id"], metadata, creators_by_checksum)
    if archive_name not in files:
        bucket_url = draft["links"]["bucket"]
        stale_archives = [name for name in files if _is_archive_name(name)]
        # Replace the card first: while a stale archive remains, the card may be stale too.
        if stale_archives or not has_current_metadata or _CARD_FILE_NAME not in files:
            if _CARD_FILE_NAME in files:
                _delete_file(client, draft_path, files[_CARD_FILE_NAME])
            card_content = (release.directory / _CARD_FILE_NAME).read_bytes()
            _upload_file(client, f"{bucket_url}/{_CARD_FILE_NAME}", card_content)
        for name in stale_archives:
            _delete_file(client, draft_path, files[name])
        _upload_file(client, f"{bucket_url}/{quote(archive_name)}", archive_content)

    draft = client.request_with_retries("GET", draft_path)
    files = _get_files_by_name(draft)
    archive_names = [name for name in files if _is_archive_name(name)]
    if archive_names != [archive_name] or not _has_content(files[archive_name], archive_content):
        raise RemoteError(
            f"The draft {draft['id']} has an archive that differs from that of {release.version}. "
            f"Delete {', '.join(archive_names) or 'it'} on the website, and run the command again."
        )
    return draft


def _update_metadata(
    client: ZenodoClient,
    draft_id: int,
    metadata: ZenodoMetadata,
    creators_by_checksum: dict[str, list[str]],
) -> None:
    """Write the release's `metadata` into a draft, and keep the draft's other fields."""
    path = f"/api/records/{draft_id}/draft"
    draft = client.request_with_retries("GET", path, headers=_NATIVE_HEADERS)
    body = {section: draft[section] for section in _WRITABLE_SECTIONS if section in draft}
    body["files"] = {key: value for key, value in draft["files"].items() if key in _FILE_OPTIONS}
    body["metadata"] = merge_native_metadata(draft["metadata"], metadata, creators_by_checksum)
    response = client.request_with_retries("PUT", path, headers=_NATIVE_HEADERS, json=body)
    # A draft is saved without its invalid fields, with status 200.
    for error in response.get("errors", []):
        if error["field"].startswith("metadata."):
            raise RemoteError(
                f"{client.url} rejected {error['field']} of draft {draft_id}: {error['messages']}. "
                "Set that field on the website, and run the command again."
            )


def _upload_file(client: ZenodoClient, url: str, content: bytes) -> None:
    """Upload `content` to `url`, and retry if the stored file has a different checksum."""

    def attempt_upload() -> None:
        file = client.request_once("PUT", url, data=content)
        if not _has_content(file, content):
            raise TransientError(f"the stored file has the wrong checksum {file['checksum']}")

    retry_with_backoff(attempt_upload, f"Uploading {url.rpartition('/')[2]}")


def _delete_file(client: ZenodoClient, draft_path: str, file: JsonObject) -> None:
    """Delete `file` from a draft. It is not an error if an earlier attempt already deleted it."""
    with suppress(HttpStatusError):  # `_complete_draft` checks the resulting archives
        client.request_with_retries("DELETE", f"{draft_path}/files/{quote(str(file['id']))}")


def _get_files_by_name(draft: Deposition) -> dict[str, JsonObject]:
    return {file["filename"]: file for file in draft.get("files", [])}


def _is_archive_name(name: str) -> bool:
    return fnmatchcase(name, _ARCHIVE_NAME_TEMPLATE.format("*"))


def _has_content(file: JsonObject, content: bytes) -> bool:
    """Return whether the checksum of the remote `file`, if it has one, matches `content`."""
    checksum = hashlib.md5(content, usedforsecurity=False).hexdigest()
    return bool(file.get("checksum", checksum).removeprefix("md5:") == checksum)


def _build_archive(release: Release) -> bytes:
    """Return `release` as a zip, since a Zenodo record cannot contain directories."""
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name in [MANIFEST_FILE_NAME, *release.manifest["files"]]:
            content = (release.directory / name).read_bytes()
            archive.writestr(ZipInfo(f"{release.version}/{name}"), content, ZIP_DEFLATED)
    return buffer.getvalue()
