"""Retrying the files that a previous run could not read.

A file on a remounted drive can become readable with no change to its stat signature, so DVC would
keep the outputs that omit it. The failed files are therefore reopened before each run. If a result
differs, a new attempt id invalidates the stages that read audio.
"""

import logging
from pathlib import Path
from uuid import uuid4

from svdcurate.corpora.source import UNDECODABLE_COPY_PREFIX
from svdcurate.corpora.workspace_source import list_local_entries
from svdcurate.errors import SvdcurateError, UnusableAudioError
from svdcurate.io.audio.archive import FileEntry, find_entry_by_name
from svdcurate.io.console import pluralize
from svdcurate.io.files import FORMAT_VERSION, read_json, write_json
from svdcurate.reasons import parse_reasons
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.io.audio.decode import READ_FAILURE_REASONS, open_recording
lazy from svdcurate.io.tables.parquet import read_table

logger = logging.getLogger(__name__)

_FAILURE_LOG_NAME = "read-failures.json"


def retry_failed_reads(workspace: Workspace) -> str:
    """Reopen the logged files, and return the attempt id. It is renewed if any result differs."""
    if not (workspace.state_directory / _FAILURE_LOG_NAME).exists():
        record_failed_reads(workspace, workspace.skipped_files_file, workspace.measurements_file)
    attempt_id, reasons_by_file = _read_failure_log(workspace)
    if not reasons_by_file:
        return attempt_id
    entries_by_name = {entry.name: entry for entry in list_local_entries(workspace)}
    changed_count = 0
    for name in reasons_by_file:
        entry = find_entry_by_name(name, entries_by_name)
        if entry and _get_failure_reason(entry) != reasons_by_file[entry.name]:
            changed_count += 1
    if changed_count:
        logger.info(
            f"Reading {pluralize(changed_count, 'file')} again that failed in an earlier run."
        )
        attempt_id = uuid4().hex
        _write_failure_log(workspace, attempt_id, {})
    return attempt_id


def read_attempt_id(workspace: Workspace) -> str:
    """Return the current attempt id, which is empty until a retry has had a different result."""
    attempt_id, _ = _read_failure_log(workspace)
    return attempt_id


def record_failed_reads(workspace: Workspace, *table_paths: Path) -> None:
    """Copy the read failures in `table_paths` to a log, so that a no-op run reads no table."""
    attempt_id, reasons_by_file = _read_failure_log(workspace)
    for path in filter(Path.exists, table_paths):
        try:
            rows = read_table(path)[["file", "reason"]].dropna()
        except SvdcurateError:  # DVC detects a corrupt output, and restores or rebuilds it
            continue
        reasons = parse_reasons(rows["reason"].str.removeprefix(UNDECODABLE_COPY_PREFIX))["reason"]
        is_read_failure = reasons.isin(READ_FAILURE_REASONS)
        failed_files = rows["file"][is_read_failure]
        reasons_by_file.update(zip(failed_files, reasons[is_read_failure], strict=True))
    _write_failure_log(workspace, attempt_id, reasons_by_file)


def _read_failure_log(workspace: Workspace) -> tuple[str, dict[str, str]]:
    """Return the attempt id and the reason by file. Both are empty if the log is unreadable."""
    try:
        log = read_json(workspace.state_directory / _FAILURE_LOG_NAME)
    except SvdcurateError:
        log = {}
    return log.get("attempt", ""), log.get("failures", {})


def _write_failure_log(
    workspace: Workspace, attempt_id: str, reasons_by_file: dict[str, str]
) -> None:
    log = {"format": FORMAT_VERSION, "attempt": attempt_id, "failures": reasons_by_file}
    write_json(workspace.state_directory / _FAILURE_LOG_NAME, log)


def _get_failure_reason(entry: FileEntry) -> str | None:
    """Open `entry`, and return the reason why that fails, or None if it succeeds."""
    try:
        with open_recording(entry):
            return None
    except UnusableAudioError as error:
        return error.reason
