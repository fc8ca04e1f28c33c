"""The step that writes the outputs of the stage `cure` from a release, in place of the audio."""

import logging
from functools import partial

import pandas as pd

from svdcurate.curation.corrections.log import CorrectionLog
from svdcurate.curation.digests import compute_shareable_digest
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.files import FORMAT_VERSION, write_json
from svdcurate.io.tables.parquet import read_table_metadata, write_table
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.pipeline.release_source.corrections import (
    ReleaseCorrectionMatcher,
    apply_corrections,
)
from svdcurate.pipeline.release_source.settings import validate_source_settings
from svdcurate.pipeline.release_source.sources import open_source_releases, read_source_tables
from svdcurate.pipeline.release_source.splits import store_released_splits
from svdcurate.pipeline.release_source.tables import SourceTables
from svdcurate.workspace.paths import Workspace

logger = logging.getLogger(__name__)

_OMITTED_SESSION_COLUMNS = {
    f"{role}_in_omitted_session": ColumnSchema(
        dtype="boolean",
        description=f"Whether the speaker is a {role} in a session that the release omits",
        unit="none",
    )
    for role in ("patient", "singer")
}


def run_step(workspace: Workspace) -> None:
    """Verify the source releases, apply the corrections, and write the manifest and tables."""
    releases = open_source_releases(workspace)
    tables = read_source_tables(releases, workspace)
    validate_source_settings(workspace, releases, tables.corpus)

    log = CorrectionLog(workspace)
    corrections = log.read_merged_file().corrections
    matcher = ReleaseCorrectionMatcher(workspace, log, corrections, tables)
    matches = {number: matcher.match_row(number) for number in matcher.rows}
    corrections = matcher.apply_matches(matches).resolve_sessions(
        matcher.source.session_ids_by_name
    )
    tables, recordings = apply_corrections(tables, corrections)
    log.record_index({matcher.rows[number]: match.binding for number, match in matches.items()})
    problems = []
    for number, match in matches.items():
        location = f"{workspace.corrections_file.name}, row {number}"
        if match.problem:
            problems.append(f"{location}: {match.problem}")
            logger.warning(f"{problems[-1]} `release` is blocked until then.")
        elif not match.target.files and not match.binding.is_deleted:
            logger.warning(f"{location}, matches no recording in this source.")

    _write_manifest(workspace, tables, recordings, problems)
    store_released_splits(workspace, releases)
    _write_cured_tables(workspace, tables)
    logger.info(
        f"Took {pluralize(len(tables.features), 'recording')} from {tables.corpus.origin}, which "
        "has no audio, no dates, and ages in whole years."
    )
    if missing_columns := tables.corpus.missing_columns:
        logger.warning(f"A source release lacks {format_list(missing_columns)}, which are null.")


def _write_manifest(
    workspace: Workspace, tables: SourceTables, recordings: pd.DataFrame, problems: list[str]
) -> None:
    """Write data/index/, and the tables of files and frames, which are empty."""
    synthetic = tables.provenance["synthetic"]
    tables.corpus.save(workspace.corpus_file)
    recordings_schema = workspace.load_schema("recordings")
    write_table(
        recordings.reindex(columns=list(recordings_schema.columns)),
        workspace.recordings_file,
        recordings_schema,
        synthetic=synthetic,
        corrections=workspace.corrections_hash,
        correction_problems=problems,
    )
    sessions_schema = workspace.load_schema("sessions")
    columns = sessions_schema.columns | _OMITTED_SESSION_COLUMNS
    if tables.corpus.members:
        columns["corpus"] = tables.corpus.columns["corpus"]
    sessions_schema = sessions_schema.with_columns(columns)
    write_table(tables.sessions, workspace.sessions_file, sessions_schema, synthetic=synthetic)
    for name, path in (
        ("skipped_files", workspace.skipped_files_file),
        ("measurements", workspace.measurements_file),
        ("frames", workspace.frames_file),
    ):
        schema = workspace.load_schema(name)
        write_table(pd.DataFrame(columns=list(schema.columns)), path, schema, synthetic=synthetic)


def _write_cured_tables(workspace: Workspace, tables: SourceTables) -> None:
    corrections_digest = compute_shareable_digest(workspace, workspace.corrections_hash)
    features_schema = workspace.load_schema("features").drop_groups("release")
    features_schema = tables.corpus.extend_schema(features_schema)
    write_cured_table = partial(write_table, **tables.provenance, corrections=corrections_digest)
    write_cured_table(tables.features, workspace.features_file, features_schema)
    write_cured_table(tables.indices, workspace.indices_file, workspace.load_schema("indices"))
    write_cured_table(
        tables.exclusions,
        workspace.exclusions_file,
        workspace.load_schema("exclusions"),
        data_hash=read_table_metadata(workspace.features_file)["content_hash"],
    )
    counts = {"kept": len(tables.features), "excluded": len(tables.exclusions)}
    write_json(workspace.counts_file, {"format": FORMAT_VERSION, **counts})
