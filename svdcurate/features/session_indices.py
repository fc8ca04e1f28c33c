"""AVQI and ABI of the curated sessions, cached by the audio hashes of the vowel and the phrase."""

import json
import logging
from collections.abc import Iterator, Sequence
from typing import Any

import pandas as pd

from svdcurate.corpora.workspace_source import list_entries_by_name, select_entries
from svdcurate.io.cache import open_cache
from svdcurate.io.console import pluralize
from svdcurate.io.fingerprint import compute_code_fingerprint
from svdcurate.utterances import DEFAULT_UTTERANCE, PHRASE
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.features.indices import IndicesResult, score_pairs

logger = logging.getLogger(__name__)

type HashPair = tuple[str, str]  # the `audio_hash` of a session's vowel, and of its phrase
_TAKE_KEY = ["speaker_id", "visit_index", "take_index"]


def compute_session_indices(
    workspace: Workspace, curated: pd.DataFrame, measurements: pd.DataFrame
) -> pd.DataFrame:
    """Return a row for each session whose vowel has a phrase in `curated`.

    The index of each row is that of the vowel's row in `curated`.
    """
    phrase_rows = pair_phrases(curated)
    vowels = curated.loc[phrase_rows.index]
    phrase_hashes = curated.loc[phrase_rows, "audio_hash"]
    hash_pairs = list(zip(vowels["audio_hash"], phrase_hashes, strict=True))
    rows = _get_rows(workspace, hash_pairs, measurements)
    table = pd.DataFrame(rows, vowels.index, list(workspace.load_schema("indices").columns))
    return table.assign(
        **{column: vowels[column] for column in ("session_id", "speaker_id", "synthetic")}
    )


def pair_phrases(curated: pd.DataFrame) -> pd.Series:
    """Return the row label of the phrase for each vowel's row in `curated` that has one.

    It is that of the same visit and take, or else of the same session. Each repeated recording is
    a separate session, so `session_id` alone pairs only one take of a visit.
    """
    vowels = curated[curated["utterance"] == DEFAULT_UTTERANCE]
    phrases = curated[curated["utterance"] == PHRASE]
    phrases = phrases.assign(row=phrases.index)
    rows_by_take = phrases.dropna(subset=_TAKE_KEY).groupby(_TAKE_KEY)["row"].first()
    take_rows = vowels[_TAKE_KEY].join(rows_by_take, on=_TAKE_KEY)["row"]
    session_rows = vowels["session_id"].map(phrases.set_index("session_id")["row"])
    return take_rows.astype("Int64").fillna(session_rows.astype("Int64")).dropna().astype("int64")


def _get_rows(
    workspace: Workspace, hash_pairs: Sequence[HashPair], measurements: pd.DataFrame
) -> list[dict[str, Any]]:
    """Return the row of each of `hash_pairs`, and delete those of other pairs from the cache."""
    keys = [" ".join(pair) for pair in hash_pairs]
    pairs_by_key = dict(zip(keys, hash_pairs, strict=True))
    version = compute_code_fingerprint("svdcurate.features.indices")
    with open_cache(workspace.cache_file, "indices", version) as cache:
        cache.prune_entries(lambda key: key in pairs_by_key)
        rows = {key: json.loads(value) for key, value in cache.get_items(pairs_by_key)}
        if missing_keys := [key for key in pairs_by_key if key not in rows]:
            missing_pairs = [pairs_by_key[key] for key in missing_keys]
            results = _score_hash_pairs(workspace, missing_pairs, measurements)
            for result, key in zip(results, missing_keys, strict=True):
                rows[key] = result.row
                if result.is_readable:  # a read error may be transient
                    cache.put(key, json.dumps(result.row).encode())
            logger.info(f"Computed AVQI and ABI of {pluralize(len(missing_keys), 'session')}.")
    return [rows[key] for key in keys]


def _score_hash_pairs(
    workspace: Workspace, hash_pairs: Sequence[HashPair], measurements: pd.DataFrame
) -> Iterator[IndicesResult]:
    """Yield the result of each of `hash_pairs`, from the source files with those hashes."""
    # A recording's samples may be in its own file, in its paired EGG file or in a span.
    files_by_hash = dict(zip(measurements["audio_hash"], measurements["file"], strict=True))
    files = [files_by_hash[audio_hash] for pair in hash_pairs for audio_hash in pair]
    entries = select_entries(files, list_entries_by_name(workspace))
    entry_pairs = list(zip(entries[::2], entries[1::2], strict=True))
    return score_pairs(entry_pairs, workspace.params.workers.jobs)
