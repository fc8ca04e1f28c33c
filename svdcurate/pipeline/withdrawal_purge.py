"""Purging the unreleased data of withdrawn speakers from the local caches.

The caches are reduced to what the remaining speakers need, so a withdrawn speaker's data is deleted
also if their files were renamed or removed from the source.
"""

import json
import logging
import sqlite3
from collections.abc import Mapping
from contextlib import closing
from itertools import takewhile

lazy import pandas as pd

from svdcurate.corpora.workspace_source import list_local_entries
from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.errors import StorageError
from svdcurate.io.audio.archive import FileEntry, find_entry_by_name
from svdcurate.io.files import FORMAT_VERSION, read_json, write_json
from svdcurate.pipeline.graph import STAGES
from svdcurate.pipeline.output_store import purge_stored_outputs
from svdcurate.workspace.dvc import run_dvc
from svdcurate.workspace.dvc_cache import delete_experiment_leftovers, delete_unreleased_outputs
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.curation.corrections.decisions import append_trimmed_rows, get_withdrawn_mask
lazy from svdcurate.curation.measurement_inputs import build_measurement_settings
lazy from svdcurate.curation.segments import SourceSegmenter
lazy from svdcurate.features.audio_hashes import prune_file_hashes
lazy from svdcurate.features.cache import open_measurement_cache
lazy from svdcurate.io.tables.parquet import read_table
lazy from svdcurate.models.embeddings.extraction import prune_embedding_cache
lazy from svdcurate.pipeline.fingerprint import write_fingerprints

logger = logging.getLogger(__name__)

_STATE_FILE_NAME = "purged.json"


def purge_withdrawn_data(workspace: Workspace, log: CorrectionLog) -> bool:
    """Purge the caches if `log` has a new withdrawal. Return False if that must be repeated later.

    Hold the workspace's lock. The withdrawals are marked as purged last, so the next call completes
    an interrupted one.
    """
    if not find_unpurged_withdrawals(workspace, log):
        return True
    current_stages = _list_current_stages(workspace)
    if "cure" not in current_stages:
        logger.warning("A withdrawn speaker's data stays in the caches until `cure` has run.")
        return False
    if not delete_experiment_leftovers(workspace):
        logger.warning(
            "A withdrawn speaker's data stays in the caches while an experiment is running. Run "
            "`svdcurate repro` again after it."
        )
        return False
    _prune_result_cache(workspace)
    delete_unreleased_outputs(workspace, ["fingerprint", *current_stages])
    state = {"format": FORMAT_VERSION, "withdrawals": sorted(_list_withdrawals(log))}
    write_json(workspace.state_directory / _STATE_FILE_NAME, state)
    logger.info(
        "Purged the withdrawn speakers' data from the caches, with the outputs of earlier runs and "
        "experiments. Releases are unchanged."
    )
    return True


def find_unpurged_withdrawals(workspace: Workspace, log: CorrectionLog) -> set[str]:
    """Return the withdrawals in `log` that are new or extended since the last purge."""
    path = workspace.state_directory / _STATE_FILE_NAME
    purged_withdrawals = read_json(path)["withdrawals"] if path.exists() else []
    return _list_withdrawals(log).difference(purged_withdrawals)


def prune_file_caches(
    workspace: Workspace, recordings: pd.DataFrame, entries_by_name: Mapping[str, FileEntry]
) -> None:
    """Delete the cached hashes and segments of the files that only withdrawn `recordings` use."""
    is_withdrawn = get_withdrawn_mask(recordings)
    withdrawn_entries = _find_entries(recordings[is_withdrawn], entries_by_name)
    remaining_entries = _find_entries(recordings[~is_withdrawn], entries_by_name)
    withdrawn_names = {entry.file_name for entry in withdrawn_entries}
    withdrawn_names -= {entry.file_name for entry in remaining_entries}
    kept_entries = [entry for name, entry in entries_by_name.items() if name not in withdrawn_names]
    prune_file_hashes(workspace, kept_entries)
    SourceSegmenter(workspace, entries_by_name).prune_cache(kept_entries)


def _list_withdrawals(log: CorrectionLog) -> set[str]:
    """Return the entry id and the recording count of each withdrawal. Bindings only grow."""
    bindings = log.withdrawal_bindings
    return {f"{entry_id} {len(binding.recordings)}" for entry_id, binding in bindings.items()}


def _list_current_stages(workspace: Workspace) -> list[str]:
    """Return the stages before the first stale one. Their outputs have no withdrawn speaker."""
    write_fingerprints(workspace)  # options of `dvc repro` can skip that stage
    stale_stages = json.loads(run_dvc(workspace.root, "status", "--json", "dvc.yaml"))
    return list(takewhile(lambda stage: stage not in stale_stages, STAGES))


def _prune_result_cache(workspace: Workspace) -> None:
    """Delete the values in `cache_file` that no remaining recording needs, and rewrite the file.

    The stage `cure` has already pruned the hashes, the segments and the indices.
    """
    recordings = read_table(workspace.recordings_file)
    remaining_recordings = append_trimmed_rows(recordings[~get_withdrawn_mask(recordings)])
    entries_by_name = {entry.name: entry for entry in list_local_entries(workspace)}
    kept_entries = _find_entries(remaining_recordings, entries_by_name)
    settings = build_measurement_settings(workspace.params)
    with open_measurement_cache(workspace.cache_file, settings) as cache:
        cache.prune_entries(kept_entries)
    measurements = read_table(workspace.measurements_file, ["audio_hash"])
    prune_embedding_cache(workspace, measurements["audio_hash"])
    purge_stored_outputs(workspace)
    # SQLite overwrites a deleted value, but not the copies that moving it between pages has left.
    try:
        with closing(sqlite3.connect(workspace.cache_file)) as connection:
            connection.execute("VACUUM")
    except sqlite3.Error as error:
        raise StorageError(
            f"Cannot rewrite {workspace.cache_file}: {error}. Free some space, and run again."
        ) from error


def _find_entries(
    recordings: pd.DataFrame, entries_by_name: Mapping[str, FileEntry]
) -> list[FileEntry]:
    """Return the entry of each voice and EGG file of `recordings` that is in the source."""
    names = {*recordings["file"].dropna(), *recordings["egg_file"].dropna()}
    entries = (find_entry_by_name(name, entries_by_name) for name in names)
    return [entry for entry in entries if entry is not None]
