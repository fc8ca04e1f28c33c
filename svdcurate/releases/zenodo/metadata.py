"""A release's metadata in Zenodo's two serializations.

The legacy one creates a record. It cannot represent second affiliations, ROR ids, controlled
subjects or single dates, so an existing draft is updated in InvenioRDM's native one.
"""

import html
import re

from svdcurate.errors import UsageError
from svdcurate.io.types import JsonObject
from svdcurate.releases.card import describe_release
from svdcurate.releases.licences import get_licence_url, parse_licence, split_licences
from svdcurate.releases.release import Release

type ZenodoMetadata = JsonObject

_VERSION_FIELDS = ("title", "version", "publication_date", "description")
# Existing records are identified by this text, so it must not change.
_CHECKSUM_NOTE = "The manifest's SHA-256 seal is {}."
_CHECKSUM_NOTE_PATTERN = re.compile(r"The manifest\S+ SHA-256 seal is ([0-9a-f]{64})\.")


def build_legacy_metadata(release: Release, creators: list[str]) -> ZenodoMetadata:
    """Return the metadata of a new record for `release`."""
    manifest = release.manifest
    corpus = release.corpus
    source_credits = [f"Derived from {credit}" for credit in corpus.source_credits]
    paragraphs = filter(None, (describe_release(manifest, corpus), *source_credits, corpus.credit))
    metadata = {
        "upload_type": "dataset",
        "title": manifest["title"],
        "version": release.version,
        "publication_date": manifest["date"],
        "description": "".join(f"<p>{html.escape(paragraph)}</p>" for paragraph in paragraphs),
        "creators": [{"name": name} for name in creators],
        "access_right": "open",
        "license": _get_licence_id(release),
        "notes": _CHECKSUM_NOTE.format(manifest["sha256"]),
    }
    if dois := corpus.list_dois(synthetic=manifest["synthetic"]):
        metadata["related_identifiers"] = [
            {"identifier": doi, "relation": "isDerivedFrom"} for doi in dois
        ]
    return metadata


def merge_native_metadata(
    inherited: ZenodoMetadata, legacy: ZenodoMetadata, creators_by_checksum: dict[str, list[str]]
) -> ZenodoMetadata:
    """Return the native metadata `inherited`, with the fields that a release determines replaced.

    `legacy` is the release's `build_legacy_metadata`. `creators_by_checksum` has the names that
    were sent for each earlier release, by its manifest's checksum.
    """
    merged_metadata = inherited | {field: legacy[field] for field in _VERSION_FIELDS}
    merged_metadata["rights"] = [{"id": legacy["license"]}]
    descriptions = []
    previous_names = None
    for entry in inherited.get("additional_descriptions", []):
        if match := _CHECKSUM_NOTE_PATTERN.search(entry["description"]):
            previous_names = creators_by_checksum.get(match[1])
        remainder = _CHECKSUM_NOTE_PATTERN.sub("", entry["description"])
        if re.sub("<[^>]*>", "", remainder).strip():
            descriptions.append(entry | {"description": remainder})
    # The legacy serialization gives the last description of this type as `notes`.
    descriptions.append({"description": legacy["notes"], "type": {"id": "other"}})
    merged_metadata["additional_descriptions"] = descriptions
    names = [creator["name"] for creator in legacy["creators"]]
    if names != previous_names or not inherited.get("creators"):
        merged_metadata["creators"] = _merge_creators(
            inherited.get("creators", []), names, previous_names
        )
    return merged_metadata


def _merge_creators(
    inherited: list[ZenodoMetadata], names: list[str], previous_names: list[str] | None
) -> list[ZenodoMetadata]:
    """Return the creators `names`, each with its `inherited` identifiers and affiliations.

    Creators who were added on the website follow. They can be distinguished from removed ones only
    if `previous_names` is known and none of those was renamed there.
    """
    creators_by_key = {
        _get_name_key(creator["person_or_org"]["name"]): creator for creator in inherited
    }
    creators = [creators_by_key.get(_get_name_key(name)) or _build_creator(name) for name in names]
    previous_keys = {_get_name_key(name) for name in previous_names or []}
    if previous_keys and previous_keys <= creators_by_key.keys():
        sent_keys = previous_keys | {_get_name_key(name) for name in names}
        creators += [creator for key, creator in creators_by_key.items() if key not in sent_keys]
    return creators


def _get_name_key(name: str) -> tuple[str, ...]:
    """Return a key that ignores word order: Zenodo stores "Ada King" as "King, Ada"."""
    return tuple(sorted(re.findall(r"\w+", name.casefold())))


def _build_creator(name: str) -> ZenodoMetadata:
    """Return the native creator for `name`, given as "Family name, Given name"."""
    family_name, _, given_name = name.partition(",")
    person = {"type": "personal", "family_name": family_name.strip()}
    if given_name.strip():
        person["given_name"] = given_name.strip()
    return {"person_or_org": person}


def _get_licence_id(release: Release) -> str:
    """Return Zenodo's identifier of the licence of `release`, or raise UsageError."""
    licences = [
        parse_licence(name, f"The licence of version {release.version}")
        for name in split_licences(release.manifest.get("licence", release.corpus.licence))
    ]
    if not licences or not all(map(get_licence_url, licences)):
        raise UsageError(
            f"Version {release.version} has no licence from the SPDX list, so it is not deposited. "
            "If you may share it, set release.licence in params.yaml, and release a new version."
        )
    if len(licences) == 1:
        return licences[0].lower()
    # The deposit API accepts one licence. The description states that of each source.
    return "other-nc" if any("-NC" in licence for licence in licences) else "other-at"
