"""Caching of measurements by audio content, settings and code.

A recording has one cached value, which contains each group's result under that group's fingerprint.
So a change to one group's code measures only that group again.
"""

import zlib
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from itertools import batched
from pathlib import Path

from svdcurate.features.batch import WorkerConfig, measure_entries
from svdcurate.features.extractor import Measurement
from svdcurate.features.groups.egg import EggFlag
from svdcurate.features.registry import FEATURE_GROUPS
from svdcurate.features.serialization import pack_measurement, unpack_measurement
from svdcurate.features.settings import MeasurementSettings
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.file_names import is_egg_file_name
from svdcurate.io.cache import Cache, open_cache
from svdcurate.io.console import track_progress
from svdcurate.io.fingerprint import compute_code_fingerprint

_LOOKUP_BATCH_SIZE = 256
_READ_BLOCK_BYTES = 1 << 20

type KeyedEntry = tuple[FileEntry, str]  # an entry and the cache key of its measurement


class MeasurementCache:
    """Measures entries through the cache. Use `open_measurement_cache` to create it."""

    def __init__(
        self, measurements: Cache, content_ids: Cache, settings: MeasurementSettings
    ) -> None:
        self._measurements = measurements
        self._content_ids = content_ids
        self._settings = settings
        self._fingerprints = {
            name: FEATURE_GROUPS.compute_fingerprint(name) for name in settings.features
        }
        self.measured_count = 0  # number of entries that were not cached with all their groups

    def measure(
        self, entries: Sequence[FileEntry], workers: WorkerConfig
    ) -> Iterator[tuple[FileEntry, Measurement]]:
        """Yield each entry with its measurement, in any order."""
        entries_by_missing_groups: dict[tuple[str, ...], list[KeyedEntry]] = defaultdict(list)
        with track_progress("Looking up cached measurements", len(entries)) as advance:
            for batch in batched(entries, _LOOKUP_BATCH_SIZE, strict=False):
                keys = self._build_keys(batch)
                values = dict(self._measurements.get_items(keys))
                for entry, key in zip(batch, keys, strict=True):
                    missing_groups = self._settings.features
                    if key in values:
                        cached_items = unpack_measurement(values[key], self._fingerprints)
                        missing_groups = tuple(
                            name for name in missing_groups if name not in cached_items.results
                        )
                        if not missing_groups:
                            yield entry, cached_items
                            continue
                    entries_by_missing_groups[missing_groups].append((entry, key))
                advance(len(batch))
        for missing_groups, keyed_entries in entries_by_missing_groups.items():
            yield from self._measure_groups(keyed_entries, missing_groups, workers)

    def prune_entries(self, kept_entries: Sequence[FileEntry]) -> None:
        """Delete the measurements, with any settings, of all audio except `kept_entries`."""
        content_ids = self._get_content_ids(kept_entries)
        kept_ids = set(content_ids.values())
        self._measurements.prune_entries(lambda key: key.partition(" ")[0] in kept_ids)
        self._content_ids.prune_entries(lambda name: name in content_ids)

    def _measure_groups(
        self, keyed_entries: list[KeyedEntry], group_names: tuple[str, ...], workers: WorkerConfig
    ) -> Iterator[tuple[FileEntry, Measurement]]:
        """Measure the groups `group_names`, and merge the results with the cached ones."""
        settings = replace(self._settings, features=group_names)
        measurements = measure_entries([entry for entry, _ in keyed_entries], settings, workers)
        is_partial = group_names != self._settings.features
        evicted_entries = []
        for measurement, (entry, key) in zip(measurements, keyed_entries, strict=True):
            if is_partial and measurement.reason is None:
                # Read again, because keeping the first lookup would load the entire cache.
                value = self._measurements.get(key)
                if value is None:  # the database was corrupt, and was reset after that lookup
                    evicted_entries.append((entry, key))
                    continue
                cached_items = unpack_measurement(value, self._fingerprints)
                results = {**cached_items.results, **measurement.results}
                measurement = replace(measurement, results=results)
            if _is_cacheable(measurement):
                self._measurements.put(key, pack_measurement(measurement, self._fingerprints))
            self.measured_count += 1
            yield entry, measurement
        if evicted_entries:
            yield from self._measure_groups(evicted_entries, self._settings.features, workers)

    def _build_keys(self, entries: Sequence[FileEntry]) -> list[str]:
        """Return the cache key of each entry's measurement."""
        paired_entries = [entry.paired_entry for entry in entries if entry.paired_entry]
        content_ids = self._get_content_ids([*entries, *paired_entries])
        settings_key = repr(replace(self._settings, features=()))
        keys = []
        for entry in entries:
            paired_id = content_ids[entry.paired_entry.name] if entry.paired_entry else None
            metadata = (
                entry.sex,
                entry.pitch_range,
                entry.utterance,
                is_egg_file_name(entry.file_name),
            )
            keys.append(f"{content_ids[entry.name]} {paired_id} {metadata} {settings_key}")
        return keys

    def _get_content_ids(self, entries: Sequence[FileEntry]) -> dict[str, str]:
        """Return an identifier of each entry's content, by the entry's name.

        It consists of the size and CRC-32, like the signature of a zip member, so extracting an
        archive does not change it. For a regular file, it is cached until the signature changes.
        """
        content_ids = {}
        regular_files = {}
        for entry in entries:
            if entry.member is None:
                regular_files[entry.name] = entry
            else:
                content_ids[entry.name] = entry.signature + entry.get_content_key_suffix()

        cached_items = dict(self._content_ids.get_items(regular_files))
        for name, entry in regular_files.items():
            signature, _, content_id = cached_items.get(name, b"").decode().partition("\n")
            if signature != entry.signature or not content_id:
                try:
                    checksum = _compute_crc32(Path(entry.path))
                except OSError:  # measuring the entry reports the cause
                    content_id = f"{name} {entry.signature}"
                else:
                    content_id = f"{entry.size}-{checksum:08x}{entry.get_content_key_suffix()}"
                    self._content_ids.put(name, f"{entry.signature}\n{content_id}".encode())
            content_ids[name] = content_id
        return content_ids


@contextmanager
def open_measurement_cache(path: Path, settings: MeasurementSettings) -> Iterator[MeasurementCache]:
    """Open the cache file `path` to measure with `settings`."""
    # The code that all groups share. Each group's result has a separate fingerprint.
    version = compute_code_fingerprint("svdcurate.features.serialization", include_plug_ins=False)
    with (
        open_cache(path, "measurements", version) as measurements,
        open_cache(path, "content_ids") as content_ids,
    ):
        yield MeasurementCache(measurements, content_ids, settings)


def _is_cacheable(measurement: Measurement) -> bool:
    """Return False if the recording or its EGG is unusable, as that may be a transient error."""
    egg_result = measurement.results.get("egg")
    return measurement.reason is None and not (egg_result and EggFlag.UNUSABLE in egg_result.flags)


def _compute_crc32(path: Path) -> int:
    checksum = 0
    with path.open("rb") as file:
        while block := file.read(_READ_BLOCK_BYTES):
            checksum = zlib.crc32(block, checksum)
    return checksum
