"""The encoder's embeddings of curated recordings, cached by audio hash and encoder.

An embedding can identify a speaker. The cache is in neither git nor DVC.
"""

import logging
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from pathlib import Path

import numpy as np
import safetensors.numpy

from svdcurate.corpora.workspace_source import list_entries_by_name
from svdcurate.errors import UnusableAudioError
from svdcurate.io.audio.archive import FileEntry, find_entry_by_name
from svdcurate.io.audio.decode import open_recording
from svdcurate.io.cache import open_cache
from svdcurate.io.console import pluralize, track_progress
from svdcurate.io.parallel import map_in_processes
from svdcurate.io.tables.parquet import read_table
from svdcurate.models.base import Array
from svdcurate.models.embeddings.encoder_source import (
    compute_encoder_fingerprint,
    get_encoder_settings,
    resolve_encoder_directory,
)
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.models.embeddings.encoder import SpeechEncoder

logger = logging.getLogger(__name__)

_CACHE_NAMESPACE = "embeddings"
_MIN_RECORDINGS_FOR_WORKERS = 64  # fewer are encoded before a worker has loaded the encoder

type EncoderArguments = tuple[Path, int, str]  # the arguments of `_load_encoder`


def extract_embeddings(workspace: Workspace, audio_hashes: Iterable[str]) -> dict[str, Array]:
    """Return the embedding of each recording, by its `audio_hash`.

    An embedding has a row per layer, with the means of the layer's units and then their standard
    deviations. A recording that cannot be encoded is logged and omitted.
    """
    layer_count = get_encoder_settings(workspace).layers
    fingerprint = compute_encoder_fingerprint(workspace)
    # The fingerprint is in the key, not in the cache version, so that a change of encoder evicts
    # no entry.
    keys = {audio_hash: f"{audio_hash} {fingerprint}" for audio_hash in audio_hashes}
    embeddings = {}
    with open_cache(workspace.cache_file, _CACHE_NAMESPACE) as cache:
        for key, value in cache.get_items(keys.values()):
            embedding = safetensors.numpy.load(value)["layers"]
            if len(embedding) >= layer_count:
                embeddings[_get_audio_hash(key)] = embedding[:layer_count]
        if missing_hashes := [audio_hash for audio_hash in keys if audio_hash not in embeddings]:
            for audio_hash, embedding in _encode_recordings(workspace, missing_hashes, fingerprint):
                cache.put(keys[audio_hash], safetensors.numpy.save({"layers": embedding}))
                embeddings[audio_hash] = embedding
    return {audio_hash: embeddings[audio_hash] for audio_hash in keys if audio_hash in embeddings}


def prune_embedding_cache(workspace: Workspace, curated_hashes: Iterable[str]) -> None:
    """Delete the embeddings of recordings not in `curated_hashes`, such as withdrawn ones."""
    retained_hashes = set(curated_hashes)
    with open_cache(workspace.cache_file, _CACHE_NAMESPACE) as cache:
        cache.prune_entries(lambda key: _get_audio_hash(key) in retained_hashes)


def _get_audio_hash(cache_key: str) -> str:
    return cache_key.partition(" ")[0]


def _encode_recordings(
    workspace: Workspace, audio_hashes: Sequence[str], fingerprint: str
) -> Iterator[tuple[str, Array]]:
    """Yield the hash and embedding of each recording that can be encoded, and log the others."""
    settings = get_encoder_settings(workspace)
    encoder_arguments = (resolve_encoder_directory(workspace), settings.layers, fingerprint)
    entries_by_name = list_entries_by_name(workspace)
    measurements = read_table(
        workspace.measurements_file, ["audio_hash", "file", "steady_start_s", "steady_end_s"]
    )
    files_by_hash = dict(zip(measurements["audio_hash"], measurements["file"], strict=True))
    requested_rows = measurements[measurements["audio_hash"].isin(audio_hashes)]
    entries_by_hash = {}
    for audio_hash, file, start_s, end_s in requested_rows.itertuples(index=False):
        if entry := find_entry_by_name(file, entries_by_name):
            entries_by_hash[audio_hash] = entry.replace_span(start_s, end_s)

    calls = [
        (encoder_arguments, settings.seconds, entries_by_hash.get(audio_hash))
        for audio_hash in audio_hashes
    ]
    job_count = workspace.params.workers.jobs if len(calls) >= _MIN_RECORDINGS_FOR_WORKERS else 1
    encoded_count = 0
    with track_progress("Encoding", len(calls)) as advance:
        results = map_in_processes(
            _encode_entry, calls, job_count, ["svdcurate.models.embeddings.encoder"]
        )
        for result, audio_hash in zip(results, audio_hashes, strict=True):
            advance(1)
            if isinstance(result, str):
                logger.warning(f"{files_by_hash[audio_hash]} has no embedding: {result}.")
            else:
                encoded_count += 1
                yield audio_hash, result
    _load_encoder.cache_clear()
    logger.info(f"Encoded {pluralize(encoded_count, 'recording')}.")


@lru_cache(1)
def _load_encoder(directory: Path, layer_count: int, fingerprint: str) -> SpeechEncoder:
    """Load the encoder once per process. `fingerprint` serves only as a cache key."""
    return SpeechEncoder(directory, layer_count)


def _encode_entry(
    encoder_arguments: EncoderArguments, max_duration_s: int, entry: FileEntry | None
) -> Array | str:
    """Return the embedding of `entry`, or the reason why it has none."""
    if entry is None:
        return "the file was removed after indexing; run `svdcurate repro`"
    try:
        with open_recording(entry) as recording:
            encoder = _load_encoder(*encoder_arguments)
            embedding = encoder.encode(recording.samples, recording.sample_rate, max_duration_s)
    except UnusableAudioError as error:
        return str(error)
    if not np.isfinite(embedding).all():
        return "the encoder returned non-finite values"
    return embedding
