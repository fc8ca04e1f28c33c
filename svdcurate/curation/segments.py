"""Finding the utterances of a source's uncut recordings, through the workspace's cache."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from svdcurate.corpora.workspace_source import select_entries
from svdcurate.curation.uncut import LabeledSegment, get_utterance_intervals
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.cache import open_cache
from svdcurate.io.fingerprint import compute_code_fingerprint
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.features.segments import (
    SegmentationResult,
    find_entry_utterances,
    identify_entry_contents,
)

type _EntrySegmenter = Callable[[Sequence[FileEntry], int], list[SegmentationResult]]


@dataclass(frozen=True)
class SourceSegmenter:
    """The callbacks that examine the audio of one source's entries."""

    workspace: Workspace
    entries_by_name: Mapping[str, FileEntry]

    def find_segments(self, files: Sequence[str]) -> dict[str, list[LabeledSegment]]:
        """Return the segments of each readable one of `files`."""
        # The lambda defers the lazy import until a file is missing from the cache.
        return self._segment_files(files, "segments", lambda *args: find_entry_utterances(*args))

    def identify_utterances(self, files: Sequence[str]) -> dict[str, str]:
        """Return the utterance of each of `files` that is readable and has a single task."""
        segments_by_file = self._segment_files(
            files, "contents", lambda *args: identify_entry_contents(*args)
        )
        return {
            file: utterance
            for file, segments in segments_by_file.items()
            for utterance in get_utterance_intervals(segments)
        }

    def prune_cache(self, kept_entries: Sequence[FileEntry]) -> None:
        """Delete the cached segments of all files except `kept_entries`."""
        kept_keys = set(map(_build_key, kept_entries))
        for cache_name in ("segments", "contents"):
            with open_cache(self.workspace.cache_file, cache_name, _compute_version()) as cache:
                cache.prune_entries(lambda key: key in kept_keys)

    def _segment_files(
        self, files: Sequence[str], cache_name: str, segment_entries: _EntrySegmenter
    ) -> dict[str, list[LabeledSegment]]:
        """Return the segments of each of `files`, and remove all other files from the cache.

        An unreadable file is omitted. The measure step reports the cause.
        """
        entries = select_entries(files, self.entries_by_name)
        keys = [_build_key(entry) for entry in entries]
        entries_by_key = dict(zip(keys, entries, strict=True))
        with open_cache(self.workspace.cache_file, cache_name, _compute_version()) as cache:
            cache.prune_entries(lambda key: key in entries_by_key)
            segments = {key: json.loads(value) for key, value in cache.get_items(entries_by_key)}
            if missing_keys := [key for key in entries_by_key if key not in segments]:
                missing_entries = [entries_by_key[key] for key in missing_keys]
                results = segment_entries(missing_entries, self.workspace.params.workers.jobs)
                for key, result in zip(missing_keys, results, strict=True):
                    if isinstance(result, list):
                        segments[key] = result
                        cache.put(key, json.dumps(result).encode())
        return {
            file: segments[key] for file, key in zip(files, keys, strict=True) if key in segments
        }

    def get_span_name(self, file: str, start_s: float, end_s: float) -> str:
        """Return the name of the span of `file` from `start_s` to `end_s`."""
        (entry,) = select_entries([file], self.entries_by_name)
        return entry.replace_span(start_s, end_s).name


def _build_key(entry: FileEntry) -> str:
    return f"{entry.name} {entry.signature}"


def _compute_version() -> str:
    return compute_code_fingerprint("svdcurate.features.segments")
