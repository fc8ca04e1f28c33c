"""The step that writes the manifest: the recordings, sessions, skipped files and corpus info."""

import logging

import pandas as pd

from svdcurate.corpora.base import SPAN_COLUMNS
from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.labels import UNKNOWN_LABEL, LabelSet, join_labels, split_labels
from svdcurate.corpora.source import SYNTHETIC_MARKER
from svdcurate.corpora.workspace_source import get_builtin_source, get_workspace_corpus
from svdcurate.curation.corrections.bindings import CorrectionMatch
from svdcurate.curation.corrections.decisions import get_withdrawn_mask
from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.curation.corrections.matching import CorrectionMatcher
from svdcurate.curation.manifest import build_manifest, get_conflict_mask
from svdcurate.curation.source_listing import read_listing
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.tables.parquet import write_table
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.pipeline.retries import record_failed_reads
from svdcurate.pipeline.withdrawal_purge import find_unpurged_withdrawals, prune_file_caches
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_MAX_LISTED_ROWS = 10
_SITE_COLUMN = ColumnSchema(
    dtype="str", description="The recording site", unit="none", nullable=True
)


def run_step(workspace: Workspace) -> None:
    """List the source, apply the corrections, and write the manifest's tables."""
    corpus = get_workspace_corpus(workspace)
    log = CorrectionLog(workspace)
    corrections = log.read_merged_file().corrections
    listing, entries = read_listing(workspace, corrections)
    synthetic = any(name.endswith(SYNTHETIC_MARKER) for name in entries)
    matcher = CorrectionMatcher(workspace, log, corrections, listing, entries)
    matches = {number: matcher.match_row(number) for number in matcher.rows}
    corrections = matcher.apply_matches(matches)
    key = log.key
    pseudonymize = key.pseudonymize if key else None
    manifest = build_manifest(
        corpus, listing, corrections, synthetic=synthetic, pseudonymize=pseudonymize
    )
    log.record_index({matcher.rows[number]: match.binding for number, match in matches.items()})
    if get_withdrawn_mask(manifest.recordings).any():
        prune_file_caches(workspace, manifest.recordings, entries)  # listing has read all files
    if find_unpurged_withdrawals(workspace, log):
        logger.info(
            "Applied a withdrawal. At its end, `svdcurate repro` commits it and purges the caches."
        )
    problems = _report_correction_problems(workspace, matcher, matches)
    _warn_about_unknown_labels(manifest.sessions, corpus.labels, workspace)
    _warn_about_conflicting_recordings(manifest.recordings, workspace)

    builtin_source = get_builtin_source(workspace)
    overrides = {"origin": builtin_source.description} if builtin_source else {}
    optional_columns = {"site": _SITE_COLUMN} | listing.columns | SPAN_COLUMNS
    present_columns = {
        name: column for name, column in optional_columns.items() if name in manifest.recordings
    }
    corpus_info = CorpusInfo.from_corpus(
        corpus, labels=listing.labels or corpus.labels, columns=present_columns, **overrides
    )
    skipped_files = pd.DataFrame(list(listing.skipped.items()), columns=["file", "reason"])
    corpus_info.save(workspace.corpus_file)
    write_table(
        manifest.recordings,
        workspace.recordings_file,
        corpus_info.extend_schema(workspace.load_schema("recordings")),
        synthetic=synthetic,
        corrections=workspace.corrections_hash,
        correction_files=[
            (matcher.rows[number], match.target.files) for number, match in matches.items()
        ],
        correction_problems=problems,
    )
    sessions_schema = workspace.load_schema("sessions")
    write_table(manifest.sessions, workspace.sessions_file, sessions_schema, synthetic=synthetic)
    skipped_schema = workspace.load_schema("skipped_files")
    write_table(skipped_files, workspace.skipped_files_file, skipped_schema, synthetic=synthetic)
    record_failed_reads(workspace, workspace.skipped_files_file)
    logger.info(
        f"Indexed {pluralize(len(manifest.recordings), 'recording')}; "
        f"skipped {pluralize(len(skipped_files), 'other file')}."
    )


def _report_correction_problems(
    workspace: Workspace, matcher: CorrectionMatcher, matches: dict[int, CorrectionMatch]
) -> list[str]:
    """Log each row whose target differs from its id. Return the problems that block a release."""
    problems = []
    for number, match in matches.items():
        row = matcher.rows[number]
        location = (
            f"{workspace.corrections_file.name}, row {number} ({row.session_id}, {row.action})"
        )
        sessions_with_id = matcher.source.session_ids_by_name.get(row.session_id, [])
        if match.problem:
            problem = f"{location}: {match.problem}"
            problems.append(problem)
            logger.warning(f"{problem} `release` is blocked until then.")
        elif not match.target.files and not match.binding.is_deleted:
            logger.warning(
                f"{workspace.corrections_file}, row {number}, matches no recording in this source."
            )
        elif match.target.files and not set(sessions_with_id) <= set(match.target.session_ids):
            logger.warning(
                f"{location} remains bound to its audio, now {format_list(match.target.files)}, "
                "although its session_id now refers to other recordings."
            )
    return problems


def _warn_about_unknown_labels(
    sessions: pd.DataFrame, labels: LabelSet, workspace: Workspace
) -> None:
    rows = sessions[sessions["unknown_labels"] != ""]
    if rows.empty:
        return
    summary = (
        f"In {pluralize(len(rows), 'session')}, the diagnosis has text that is not a known label. "
        f"It becomes '{UNKNOWN_LABEL}'; the text stays in {workspace.sessions_file}."
    )
    if not get_workspace_corpus(workspace).public:
        logger.warning(f"{summary} It counts as a voice disorder: see source.other_labels.")
        return
    logger.warning(summary)
    for row in rows.head(_MAX_LISTED_ROWS).itertuples():
        logger.warning(
            f"  speaker {row.speaker_id}, session {row.given_id}: {row.unknown_labels!r}"
        )
    session = rows.iloc[0]
    known_labels = split_labels(session["pathologies"]) - {UNKNOWN_LABEL}
    example_labels = join_labels(known_labels) or next(iter(labels.by_name))
    logger.warning(
        f"Fix the table, or add a row with the session's labels to {workspace.corrections_file}, "
        f'such as: {session["session_id"]},,pathologies,"{example_labels}",unknown label'
    )


def _warn_about_conflicting_recordings(recordings: pd.DataFrame, workspace: Workspace) -> None:
    conflicting_recordings = recordings[get_conflict_mask(recordings)]
    files_by_conflict = conflicting_recordings.groupby(["session_id", "utterance"])["file"].agg(
        list
    )
    if files_by_conflict.empty:
        return
    logger.warning(
        "Different recordings have the same session_id and utterance "
        f"({pluralize(len(files_by_conflict), 'conflict')}):"
    )
    for files in files_by_conflict.head(_MAX_LISTED_ROWS):
        logger.warning(f"  {' and '.join(files)}")
    session_id, utterance = files_by_conflict.index[0]
    quoted_file = '"' + files_by_conflict.iloc[0][0].replace('"', '""') + '"'
    logger.warning(
        "They are excluded. Move the wrong ones out of the source, or select the correct file or "
        f"directory in {workspace.corrections_file}, such as: "
        f"{session_id},{utterance},use,{quoted_file},the correct take"
    )
