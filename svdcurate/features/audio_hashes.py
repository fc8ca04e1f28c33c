"""The hash of each source file's decoded audio, cached by the file's size and times."""

import hashlib
from collections.abc import Collection, Sequence
from contextlib import suppress

from svdcurate.errors import UnusableAudioError
from svdcurate.features.groups.screen import compute_audio_hash
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.cache import open_cache
from svdcurate.io.console import track_progress
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.features.batch import map_entry_batches

_NAMESPACE = "audio_hashes"


def compute_file_hash(entry: FileEntry) -> str | None:
    """Return the `audio_hash` of the entire file `entry`, or a hash of its bytes if not audio.

    Return None for a file that is empty or cannot be read.
    """
    with suppress(UnusableAudioError), open_recording(entry) as recording:
        return compute_audio_hash(recording.samples, recording.sample_rate)
    with suppress(*READ_ERRORS), entry.open() as stream:
        if content := stream.read():
            return hashlib.sha256(content).hexdigest()[:32]
    return None


def get_file_hashes(
    workspace: Workspace, entries: Sequence[FileEntry], withdrawn_hashes: Collection[str] = ()
) -> dict[str, str]:
    """Return `compute_file_hash` of `entries` by name, without those for which it is None.

    The hashes of all other files are deleted from the cache, and `withdrawn_hashes` are not added.
    """
    keys = {entry.name: _build_key(entry) for entry in entries}
    names_by_key = {key: name for name, key in keys.items()}
    with open_cache(workspace.cache_file, _NAMESPACE) as cache:
        cache.prune_entries(lambda key: key in names_by_key)
        hashes = {names_by_key[key]: value.decode() for key, value in cache.get_items(names_by_key)}
        if missing_entries := [entry for entry in entries if entry.name not in hashes]:
            job_count = workspace.params.workers.jobs
            with track_progress("Hashing audio files", len(missing_entries)) as advance:
                for batch in map_entry_batches(_compute_file_hashes, missing_entries, job_count):
                    new_hashes = {name: value for name, value in batch.items() if value}
                    cache.put_items(
                        (keys[name], value.encode())
                        for name, value in new_hashes.items()
                        if value not in withdrawn_hashes
                    )
                    hashes |= new_hashes
                    advance(len(batch))
    return hashes


def prune_file_hashes(workspace: Workspace, kept_entries: Sequence[FileEntry]) -> None:
    """Delete the cached hashes of all files except `kept_entries`."""
    kept_keys = set(map(_build_key, kept_entries))
    with open_cache(workspace.cache_file, _NAMESPACE) as cache:
        cache.prune_entries(lambda key: key in kept_keys)


def _build_key(entry: FileEntry) -> str:
    return f"{entry.name} {entry.signature}"


def _compute_file_hashes(entries: list[FileEntry]) -> dict[str, str | None]:
    return {entry.name: compute_file_hash(entry) for entry in entries}
