"""The conditions under which releases can be pooled."""

from collections.abc import Iterator, Mapping
from itertools import combinations
from typing import NamedTuple

from svdcurate.corpora.info import CORPUS_SEPARATOR, PoolMember
from svdcurate.errors import UsageError
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.tables.parquet import read_table
from svdcurate.pipeline.release_source.pool.members import list_members
from svdcurate.releases.release import Release
from svdcurate.workspace.params import parse_pitch_range
lazy from svdcurate.features.probe import find_differing_measures

_MAX_LISTED_MEASURES = 3
# Versions of a private dataset share no pseudonym after `--new-key`, but share most recordings.
_MAX_SHARED_RECORDING_FRACTION = 0.5
_MEASURE_AGAIN_HINT = "Release both with the same version of svdcurate and the same `measure`."


class _MemberContent(NamedTuple):
    """What one corpus of a source release contains."""

    name: str
    description: str  # identifies it in an error message
    member: PoolMember
    speaker_ids: set[str]  # without a prefix
    audio_hashes: set[str]
    utterances: set[str]


def validate_pool(releases: Mapping[str, Release]) -> None:
    """Raise UsageError, which names the releases and their values, if they cannot be pooled."""
    contents = list(_read_member_contents(releases))
    for first, second in combinations(contents, 2):
        _validate_distinct_datasets(first, second)
    for first_name, second_name in combinations(releases, 2):
        _validate_same_measurement({name: releases[name] for name in (first_name, second_name)})
    if not set.intersection(*(content.utterances for content in contents)):
        lines = [
            f"  {content.description}: {', '.join(sorted(content.utterances))}"
            for content in contents
        ]
        raise UsageError(
            "The corpora share no utterance, so no model can be trained on all of them. Omit a "
            "release. Their utterances are:\n" + "\n".join(lines)
        )


def find_shared_utterances(releases: Mapping[str, Release]) -> set[str]:
    """Return the utterances that every corpus of `releases` has."""
    return set.intersection(*(content.utterances for content in _read_member_contents(releases)))


def _read_member_contents(releases: Mapping[str, Release]) -> Iterator[_MemberContent]:
    for release_name, release in releases.items():
        columns = ["speaker_id", "audio_hash", "utterance"]
        table = read_table(release.directory / "features.parquet", columns).astype("str")
        for name, member in list_members(release_name, release).items():
            prefix = f"{name}{CORPUS_SEPARATOR}" if release.corpus.members else ""
            rows = table[table["speaker_id"].str.startswith(prefix)]
            yield _MemberContent(
                name=name,
                description=_describe_release(name, release),
                member=member,
                speaker_ids=set(rows["speaker_id"].str.removeprefix(prefix)),
                audio_hashes=set(rows["audio_hash"]),
                utterances=set(rows["utterance"]),
            )


def _describe_release(name: str, release: Release) -> str:
    return f"{name} (version {release.version} of “{release.manifest['title']}”)"


def _validate_distinct_datasets(first: _MemberContent, second: _MemberContent) -> None:
    """Raise UsageError if two corpora are the same dataset, or have the same name."""
    subject = f"{first.description} and {second.description}"
    if overlap := _describe_overlap(first, second):
        raise UsageError(
            f"{subject} are the same release, or versions of one dataset: they share {overlap}. "
            "Pass only one of them."
        )
    if first.name == second.name:
        raise UsageError(
            f"{subject} have the same corpus name. A pooled release keeps the names of its "
            "corpora, so pool the original releases, and name each with --source NAME=RELEASE."
        )


def _describe_overlap(first: _MemberContent, second: _MemberContent) -> str | None:
    """Return the evidence that two corpora are versions of one dataset, or None."""
    if first.member["corpus"] != second.member["corpus"]:
        return None
    if first.member["synthetic"] != second.member["synthetic"]:
        return None
    if shared_ids := first.speaker_ids & second.speaker_ids:
        return pluralize(len(shared_ids), "speaker")
    shared_count = len(first.audio_hashes & second.audio_hashes)
    larger_count = max(len(first.audio_hashes), len(second.audio_hashes))
    if shared_count > _MAX_SHARED_RECORDING_FRACTION * larger_count:
        return pluralize(shared_count, "recording")
    return None


def _validate_same_measurement(pair: Mapping[str, Release]) -> None:
    """Raise UsageError if the two releases in `pair` differ in their pitch range or engine."""
    subject = " and ".join(_describe_release(name, release) for name, release in pair.items())
    first, second = (release.manifest for release in pair.values())
    first_range = first["engine"]["pitch_range"]
    second_range = second["engine"]["pitch_range"]
    if parse_pitch_range(first_range) != parse_pitch_range(second_range):
        raise UsageError(
            f"{subject} were measured with different settings: measure.pitch_range is "
            f"{first_range} and {second_range}. {_MEASURE_AGAIN_HINT}"
        )
    first_probe = first["engine_probe"]
    second_probe = second["engine_probe"]
    shared_values = {name: value for name, value in first_probe.items() if name in second_probe}
    if changed_names := find_differing_measures(shared_values, second_probe):
        differences = [
            f"{name} ({first_probe[name]:.5g} and {second_probe[name]:.5g})"
            for name in changed_names[:_MAX_LISTED_MEASURES]
        ]
        raise UsageError(
            f"{subject} were measured by different engines, of svdcurate "
            f"{first['software']['svdcurate']} and {second['software']['svdcurate']}. On a test "
            f"signal, they differ in {format_list(differences)}. {_MEASURE_AGAIN_HINT}"
        )
