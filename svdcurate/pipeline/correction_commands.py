"""The public `reinstate` and `resolve`: commands that change a logged correction."""

import logging
from collections.abc import Sequence

from svdcurate.corpora.workspace_source import get_workspace_corpus
from svdcurate.curation.corrections.bindings import (
    Binding,
    CorrectionRow,
    CorrectionTarget,
    match_replacement,
)
from svdcurate.curation.corrections.csv_file import lock_corrections, read_corrections
from svdcurate.curation.corrections.log import CorrectionLog, get_rows
from svdcurate.curation.corrections.matching import CorrectionMatcher
from svdcurate.curation.source_listing import read_listing
from svdcurate.errors import UsageError, wrap_os_errors
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.console import format_list
from svdcurate.pipeline.upgrade import require_upgraded
from svdcurate.workspace.paths import Workspace
lazy from svdcurate.curation.corrections.parsing import Corrections
lazy from svdcurate.pipeline.release_source.corrections import ReleaseCorrectionMatcher
lazy from svdcurate.pipeline.release_source.sources import open_source_releases, read_source_tables

logger = logging.getLogger(__name__)


@wrap_os_errors()
def reinstate(
    session_id: str | int, *, reason: str | None = None, yes: bool = False, workspace: StrPath = "."
) -> None:
    """Revoke a withdrawal, in this workspace and in every clone that fetches the commit.

    Parameters
    ----------
    session_id : str or int
        The `session_id` of the withdrawal's row in corrections.csv.
    reason : str, optional
        That row's reason, if several withdrawals have this `session_id`.
    yes : bool, default False
        Do not ask for confirmation.
    workspace : str or path, default "."
        The workspace's directory, or one of its subdirectories.

    Raises
    ------
    UsageError
        If not exactly one withdrawal matches, or the change is not confirmed.

    Examples
    --------
    >>> with open("corrections.csv", "a") as file:
    ...     print("5001,,withdraw,,the wrong speaker", file=file)
    >>> svdcurate.reinstate(5001, yes=True)
    """
    current_workspace = Workspace.find(workspace)
    with current_workspace.acquire_lock():
        log = _open_log(current_workspace)
        id_dtype = get_workspace_corpus(current_workspace).id_dtype
        rows = get_rows(read_corrections(current_workspace, id_dtype).corrections).values()
        withdrawals = [row for row in rows if row.action == "withdraw"]
        selected_rows = _select_rows(withdrawals, str(session_id), reason, "withdrawal")
        _require_single_withdrawal(selected_rows)
        _require_confirmation(
            f"Revoke the withdrawal {_format_row(selected_rows[0])}? Later releases may then "
            "contain that speaker.",
            yes=yes,
        )
        with lock_corrections(current_workspace, id_dtype) as file:
            rows_by_number = get_rows(file.corrections)
            row_numbers = [number for number, row in rows_by_number.items() if row in selected_rows]
            file.apply_changes(row_numbers, []).save_over(file)
        log.remove_rows(selected_rows)
        log.commit()
    logger.info(f"Revoked the withdrawal of {session_id}. Next: svdcurate repro")


@wrap_os_errors()
def resolve(
    session_id: str | int | None = None,
    *,
    speaker: str | int | None = None,
    deleted: bool = False,
    reason: str | None = None,
    yes: bool = False,
    workspace: StrPath = ".",
) -> None:
    """Specify the target of a correction that blocks `release`. No withdrawal is revoked.

    Without `speaker` and `deleted`, each row is bound to the audio that its `session_id` names now,
    as is needed after the files were resampled or compressed.

    Parameters
    ----------
    session_id : str or int, optional
        The `session_id` of the rows in corrections.csv. By default, all rows that block `release`.
    speaker : str or int, optional
        The withdrawn speaker's current id. Any other speaker with one of that speaker's former
        ids is released.
    deleted : bool, default False
        The withdrawn speaker's recordings are no longer in the source.
    reason : str, optional
        The row's reason, if several withdrawals have this `session_id`.
    yes : bool, default False
        Do not ask for confirmation.
    workspace : str or path, default "."
        The workspace's directory, or one of its subdirectories.

    Raises
    ------
    UsageError
        If no such row blocks `release`, the audio contradicts the arguments, or the change is not
        confirmed.

    Examples
    --------
    >>> with open("corrections.csv", "a") as file:
    ...     print("12345,,withdraw,,asked us to delete the files", file=file)
    >>> svdcurate.resolve(12345, deleted=True, yes=True)
    """
    if speaker is not None and deleted:
        raise UsageError("Pass either --speaker or --deleted, not both.")
    current_workspace = Workspace.find(workspace)
    with current_workspace.acquire_lock():
        log = _open_log(current_workspace)
        id_dtype = get_workspace_corpus(current_workspace).id_dtype
        corrections = read_corrections(current_workspace, id_dtype).corrections
        matcher = _build_matcher(current_workspace, log, corrections)
        unresolved_rows = _find_unresolved_rows(matcher)
        rows = list(unresolved_rows)
        requested_id = None if session_id is None else str(session_id)
        if deleted or speaker is not None:
            rows = [row for row in rows if row.action == "withdraw"]
            rows = _select_rows(rows, requested_id, reason, "unresolved withdrawal")
            _require_single_withdrawal(rows)
        else:
            rows = _select_rows(rows, requested_id, reason, "unresolved row")
        bindings = {}
        lines = []
        for row in rows:
            previous = matcher.bindings.get(row, Binding())
            if deleted:
                bindings[row] = matcher.withdrawal_matcher.confirm_deletion(row, previous)
                files: Sequence[str] = []
            else:
                bindings[row], files = _rebind_row(matcher, row, speaker)
            lines.append(f"{_format_row(row)} applies to {format_list(files) or 'no file'}.")
            if unbound_files := sorted(set(unresolved_rows[row].files) - set(files)):
                lines.append(
                    f"  {format_list(unbound_files)}: another person's, and no longer withheld."
                )
        _require_confirmation("\n".join([*lines, "Record this?"]), yes=yes)
        log.replace_bindings(bindings)
        log.commit()
    logger.info("Recorded. Next: svdcurate repro")


def _open_log(workspace: Workspace) -> CorrectionLog:
    require_upgraded(workspace)
    log = CorrectionLog(workspace)
    log.merge_into_file()
    return log


def _build_matcher(
    workspace: Workspace, log: CorrectionLog, corrections: Corrections
) -> CorrectionMatcher:
    if workspace.params.source.has_audio:
        listing, entries = read_listing(workspace, corrections)
        return CorrectionMatcher(workspace, log, corrections, listing, entries)
    tables = read_source_tables(open_source_releases(workspace), workspace)
    return ReleaseCorrectionMatcher(workspace, log, corrections, tables)


def _find_unresolved_rows(matcher: CorrectionMatcher) -> dict[CorrectionRow, CorrectionTarget]:
    """Return the rows that block a release, and new withdrawals that match no speaker."""
    unresolved_rows = {}
    for number, row in matcher.rows.items():
        match = matcher.match_row(number)
        if match.problem or (row.action == "withdraw" and match.binding == Binding()):
            unresolved_rows[row] = match.target
    return unresolved_rows


def _rebind_row(
    matcher: CorrectionMatcher, row: CorrectionRow, speaker: str | int | None
) -> tuple[Binding, list[str]]:
    """Bind `row` to `speaker`, or else to its `session_id`. Return the binding and its files."""
    source = matcher.source
    previous = matcher.bindings.get(row, Binding())
    if row.action != "withdraw" and (match := match_replacement(row, previous, source)):
        return match.binding, list(match.target.files)
    name = row.session_id if speaker is None else str(speaker)
    session_ids = source.session_ids_by_name.get(name)
    if speaker is not None:
        session_ids = source.get_speaker_sessions(name) or session_ids
    if not session_ids or row.action != "withdraw":
        raise UsageError(
            f"Cannot resolve {_format_row(row)}: '{name}' matches no unique speaker in the source. "
            "For a withdrawal, pass --speaker ID or --deleted. Otherwise edit the row."
        )
    match = matcher.withdrawal_matcher.bind_speaker(session_ids, previous)
    return match.binding, list(match.target.files)


def _select_rows(
    rows: list[CorrectionRow], session_id: str | None, reason: str | None, description: str
) -> list[CorrectionRow]:
    """Return the `rows` that match the non-null arguments. Raise UsageError if there is none."""
    selected_rows = [
        row for row in rows if session_id in (None, row.session_id) and reason in (None, row.reason)
    ]
    if not selected_rows:
        available = ", ".join(map(_format_row, rows)) or "none"
        raise UsageError(f"corrections.csv has no such {description}. Available: {available}.")
    return selected_rows


def _require_single_withdrawal(rows: list[CorrectionRow]) -> None:
    if len(rows) > 1:
        raise UsageError(
            f"Several withdrawals match: {', '.join(map(_format_row, rows))}. Select one by its "
            "session_id and --reason."
        )


def _format_row(row: CorrectionRow) -> str:
    return f"'{row.session_id},{row.utterance},{row.action},{row.value},{row.reason}'"


def _require_confirmation(question: str, *, yes: bool) -> None:
    """Raise UsageError unless `yes` is set or the user answers `question` with yes."""
    if yes:
        return
    try:
        response = input(f"{question} [y/N] ")
    except EOFError:
        response = ""
    if response.strip().casefold() not in ("y", "yes"):
        raise UsageError("Not confirmed, so nothing changed. In a script, pass --yes (yes=True).")
