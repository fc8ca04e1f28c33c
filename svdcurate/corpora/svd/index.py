"""Indexing of the recordings and metadata tables in a copy of the SVD."""

from svdcurate.corpora.base import CorpusContents, CorpusSource
from svdcurate.corpora.source import get_skip_reason, is_table_file
from svdcurate.corpora.svd.duplicates import DuplicateResolver
from svdcurate.corpora.svd.links import FULL_TABLE_HINT
from svdcurate.corpora.svd.metadata import COLUMNS, has_required_columns, read_sessions
from svdcurate.errors import SourceError
from svdcurate.io.audio.archive import READ_ERRORS, FileEntry
from svdcurate.io.tables.reader import (
    NoHeaderError,
    parse_user_table,
    read_user_table,
    validate_table_size,
)
from svdcurate.io.tables.user_table import UserTable
from svdcurate.reasons import ExclusionReason, format_reason


def index_source(source: CorpusSource) -> CorpusContents:
    """List the recordings and sessions of `source`. Raise SourceError if it has no metadata."""
    skip_reasons: dict[str, str] = {}
    audio_entries = []
    tables = []
    if source.metadata is not None:
        tables.append(read_user_table(source.metadata, COLUMNS))
    for entry in source.entries:
        skip_reason = get_skip_reason(entry)
        if skip_reason is None:
            audio_entries.append(entry)
        elif source.metadata is None and (table := try_read_metadata_table(entry)) is not None:
            tables.append(table)
        else:
            skip_reasons[entry.name] = skip_reason
    if complete_tables := [table for table in tables if has_required_columns(table)]:
        complete_names = {table.name for table in complete_tables}
        for table in tables:
            if table.name not in complete_names:
                skip_reasons[table.name] = "a table without all of the metadata's columns"
        tables = complete_tables
    if not tables:
        raise SourceError(f"The source contains no metadata table. {FULL_TABLE_HINT}")

    recordings = DuplicateResolver(source.selected_files, skip_reasons).build_table(audio_entries)
    recordings.loc[recordings["session_id"].isna(), "fault"] = format_reason(
        ExclusionReason.INVALID_NAME, "name it as in 107-a_n.wav, with the session first"
    )
    return CorpusContents(recordings, read_sessions(tables), skip_reasons)


def try_read_metadata_table(entry: FileEntry) -> UserTable | None:
    """Read `entry` as a metadata table of the SVD, or return None if it is not one."""
    if not is_table_file(entry):
        return None
    validate_table_size(entry.size, entry.name)
    try:
        with entry.open() as stream:
            table = parse_user_table(stream.read(), entry.name, COLUMNS)
    except NoHeaderError:
        return None
    except READ_ERRORS as error:
        raise SourceError(f"Cannot read {entry.name}: {error}. Copy it again.") from error
    # An unrelated table may share a few column names with the SVD's, so require more than half.
    return table if len(table.cells.columns) > len(COLUMNS) // 2 else None
