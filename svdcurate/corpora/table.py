"""The corpus of a user's recordings, which a metadata table assigns to speakers and sessions."""

import logging
import math
from dataclasses import replace

import pandas as pd

from svdcurate.corpora.base import SPAN_COLUMNS, Corpus, CorpusContents, CorpusSource
from svdcurate.corpora.columns import read_extra_columns
from svdcurate.corpora.detection import find_table_entries, has_columns, read_table_bytes
from svdcurate.corpora.diagnoses import LABELS, build_declared_labels, read_diagnoses
from svdcurate.corpora.source import collect_skip_reasons, get_skip_reason
from svdcurate.corpora.table_rows import (
    AMBIGUOUS_FILE_ALIASES,
    COLUMNS,
    REQUIRED_COLUMNS,
    add_missing_columns,
    find_visit_headers,
    read_row_metadata,
    read_spans,
    read_take_labels,
)
from svdcurate.corpora.table_sessions import (
    aggregate_sessions,
    fill_from_rows_without_file,
    validate_visit_order,
)
from svdcurate.corpora.task_names import identify_assumed_utterances, read_utterances
from svdcurate.errors import SourceError, TableError, UsageError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.audio.file_names import FileNameIndex, get_normalized_stem
from svdcurate.io.console import format_list
from svdcurate.io.tables.column_names import (
    ColumnAliases,
    normalize_column_name,
)
from svdcurate.io.tables.reader import SHEET_COLUMN, parse_user_table, read_user_table
from svdcurate.io.tables.sheets import LEGACY_ENCODING
from svdcurate.io.tables.user_table import UserTable
from svdcurate.reasons import ExclusionReason, format_reason

logger = logging.getLogger(__name__)

_NO_ROW_REASON = format_reason(ExclusionReason.NO_METADATA, "the table has no row for this file")
_NO_FILE_REASON = format_reason(
    ExclusionReason.NO_FILE, "the source has no recording of the name in this row"
)
# A temporary column. The space keeps it distinct from extra columns, which are in snake case.
_SOURCE_FILE = "source file"
_MAX_LISTED_AMBIGUITIES = 10


def _read_source(source: CorpusSource) -> CorpusContents:
    """Match the rows of the metadata table with the audio files of `source`."""
    return build_contents(_read_metadata_table(source), source)


def build_contents(table: UserTable, source: CorpusSource) -> CorpusContents:
    """Match the rows of `table`, which has REQUIRED_COLUMNS, with the audio files of `source`.

    Raise one TableError with all errors of `table`.
    """
    table = add_missing_columns(table)
    labels = build_declared_labels(source.params)
    audio_entries = {
        entry.name: entry for entry in source.entries if get_skip_reason(entry) is None
    }
    name_index = FileNameIndex(audio_entries)
    paired_eggs = name_index.find_paired_eggs()

    with table.collect_errors():
        is_anonymous = table.cells["speaker_id"].isna()
        table.reject_rows(is_anonymous, "speaker_id", "Fill it in, or remove the row.")
        metadata = read_row_metadata(table).rename(columns={"session_key": "session_id"})
        metadata = metadata.join(read_diagnoses(table, labels, source.params.source))
        take_labels = read_take_labels(table)
        metadata["has_take_label"] = take_labels.notna().any()
        sessions = aggregate_sessions(table, metadata)
        session_ids = metadata["session_id"]
        # `visit` is a built-in column, whose labels are filtered by `mask_private_labels`.
        extra_names = [name for name in source.params.source.columns if name.casefold() != "visit"]
        extra_values, extra_schemas = read_extra_columns(table, extra_names, metadata["speaker_id"])
        extra_values = fill_from_rows_without_file(table, extra_values, session_ids)

        spans = read_spans(table)
        rows = _resolve_files(table, spans, name_index, audio_entries, paired_eggs)
        rows["session_id"] = session_ids.where(session_ids.isin(sessions["session_id"]))
        rows = rows.join(read_utterances(table))
        rows["fault"] = rows["fault"].fillna(rows.pop("task_fault"))
        for name in sorted(extra_schemas.keys() & {*rows, *sessions, "take_label", "is_take"}):
            table.report_error(f"{table.name}: the column name {name} is reserved. Rename it.")
            del extra_values[name]
        if spans["start_s"].notna().any():
            rows = rows.join(spans)
            extra_schemas = extra_schemas | SPAN_COLUMNS
        rows = rows.join(extra_values).drop_duplicates()
        rows = rows.assign(take_label=take_labels, is_take=table.cells["file"].notna())
        # A row whose span is invalid has no span in its file name, and is already reported.
        has_invalid_span = spans["start_s"].isna() & table.cells["start_s"].notna()
        table.reject_rows(
            rows["file"].duplicated() & ~has_invalid_span[rows.index],
            "file",
            "An earlier row has other values for this file. Remove one of the rows, or specify a "
            "start_s and an end_s in each.",
        )
        if table.errors.has_errors:  # otherwise the manifest does it, after the corrections
            validate_visit_order(table, metadata, sessions)

    accounted_files = {*rows[_SOURCE_FILE], *paired_eggs.values()}
    unlisted_files = [name for name in audio_entries if name not in accounted_files]
    # An EGG file that is paired with a listed recording is not a recording itself.
    egg_files = {paired_eggs[name] for name in rows[_SOURCE_FILE].dropna() if name in paired_eggs}
    rows = rows[~rows[_SOURCE_FILE].isin(egg_files)]
    rows = identify_assumed_utterances(rows, source)
    rows, sessions = _separate_repeated_recordings(rows, sessions, table.cells["file"])
    unlisted_rows = pd.DataFrame(
        {
            "file": unlisted_files,
            "egg_file": [paired_eggs.get(name) for name in unlisted_files],
            "fault": _NO_ROW_REASON,
        },
        dtype="str",
    )
    recordings = pd.concat([rows.drop(columns=_SOURCE_FILE), unlisted_rows], ignore_index=True)
    skip_reasons = collect_skip_reasons(source.entries)
    skip_reasons.pop(table.name, None)
    return CorpusContents(recordings, sessions, skip_reasons, extra_schemas, labels)


def _read_metadata_table(source: CorpusSource) -> UserTable:
    """Read and validate the metadata table, and return it without its empty rows."""
    if source.metadata is not None:
        table = read_user_table(source.metadata, COLUMNS, keep_extra_columns=True)
    else:
        entry = _find_metadata_entry(source)
        content = read_table_bytes(entry)
        table = parse_user_table(content, entry.name, COLUMNS, keep_extra_columns=True)
    table.require_columns(*REQUIRED_COLUMNS)
    requested_keys = {
        normalize_column_name(name) for name in (*source.params.source.columns, SHEET_COLUMN)
    }
    for name in COLUMNS:
        if normalize_column_name(name) in requested_keys:
            raise UsageError(
                f"{name} is a standard column, which is always read. Remove it from source.columns."
            )
    headers = table.extra_columns.columns.drop(find_visit_headers(table))
    unused_columns = [name for name in headers if normalize_column_name(name) not in requested_keys]
    if unused_columns:
        logger.warning(
            f"{table.name}: ignoring columns that are not in source.columns: "
            f"{format_list(unused_columns)}."
        )
    is_empty = table.cells.isna().all(axis=1)
    if is_empty.all():
        raise TableError(f"{table.name} has a header and no rows. Add a row per recording.")
    if is_empty.any():
        logger.warning(
            f"{table.name}: ignoring rows whose standard columns are all empty: "
            f"{format_list(is_empty.index[is_empty])}."
        )
    return replace(
        table, cells=table.cells[~is_empty], extra_columns=table.extra_columns[~is_empty]
    )


def _find_metadata_entry(source: CorpusSource) -> FileEntry:
    """Return the table in `source` that has REQUIRED_COLUMNS. Raise SourceError unless unique."""
    entries = _filter_tables(find_table_entries(source.entries), REQUIRED_COLUMNS)
    if len(entries) > 1:  # a list of participants may have a column `name`
        aliases = [name for name in COLUMNS["file"] if name not in AMBIGUOUS_FILE_ALIASES]
        entries = _filter_tables(entries, {"file": aliases}) or entries
    if len(entries) != 1:
        raise SourceError(
            f"The source contains {len(entries) or 'no'} tables with the columns file and "
            f"speaker_id. {CORPUS.getting_metadata}"
        )
    return entries[0]


def _filter_tables(entries: list[FileEntry], columns: ColumnAliases) -> list[FileEntry]:
    """Return those of the table `entries` that have all of `columns`."""
    return [entry for entry in entries if has_columns(read_table_bytes(entry), columns)]


def _resolve_files(
    table: UserTable,
    spans: pd.DataFrame,
    name_index: FileNameIndex,
    audio_entries: dict[str, FileEntry],
    paired_eggs: dict[str, str],
) -> pd.DataFrame:
    """Resolve the `file` cell of each row of `table` to a file of the source.

    The result has the columns `file` and `egg_file`, which include the row's time span,
    _SOURCE_FILE, which does not, and `fault`, for a row that matches no file.
    """
    cells = table.cells["file"]
    matches_by_cell = {}
    for cell in cells.dropna().unique().tolist():
        matches = name_index.find_matches(cell)
        matched_egg_files = {paired_eggs.get(name) for name in matches}
        matches_by_cell[cell] = [name for name in matches if name not in matched_egg_files]
    is_ambiguous = _reject_ambiguous_files(table, matches_by_cell)
    file_by_cell = {cell: names[0] for cell, names in matches_by_cell.items() if len(names) == 1}
    source_files = cells.map(file_by_cell).astype("str")
    is_missing = source_files.isna()
    if is_missing.all() and not is_ambiguous.any():
        example_name = next(iter(audio_entries))
        message = (
            f"No row names a file of the source, such as {example_name}. Check the table and "
            "source.location."
        )
        table.reject_rows(is_missing, "file", message)

    if table.encoding == LEGACY_ENCODING:
        _reject_misdecoded_files(table, is_missing, audio_entries.keys() - set(source_files))

    row_labels = "(row " + cells.index.to_series().astype("str") + ")"
    placeholders = (cells + " ").fillna("") + row_labels
    egg_files = source_files.map(paired_eggs).astype("str")
    return pd.DataFrame(
        {
            "file": _append_spans(source_files, spans, audio_entries).fillna(placeholders),
            "egg_file": _append_spans(egg_files, spans, audio_entries),
            _SOURCE_FILE: source_files,
            "fault": pd.Series(_NO_FILE_REASON, cells.index).where(is_missing),
        }
    )


def _reject_ambiguous_files(table: UserTable, matches_by_cell: dict[str, list[str]]) -> pd.Series:
    """Reject the rows whose `file` matches several files, and return their mask."""
    cells = table.cells["file"]
    ambiguous_cells = [cell for cell, matches in matches_by_cell.items() if len(matches) > 1]
    hint = "Add its directory and suffix."
    for cell in ambiguous_cells[:_MAX_LISTED_AMBIGUITIES]:
        matches = format_list(matches_by_cell[cell], 3)
        table.reject_rows(cells == cell, "file", f"It matches {matches}. {hint}")
    is_ambiguous = cells.isin(ambiguous_cells)
    table.reject_rows(is_ambiguous, "file", f"It matches several files. {hint}")
    return is_ambiguous


def _reject_misdecoded_files(
    table: UserTable, is_missing: pd.Series, unlisted_files: set[str]
) -> None:
    """Reject the unmatched non-ASCII names of `table`, if `unlisted_files` has such a name too."""
    if examples := sorted(name for name in unlisted_files if not name.isascii()):
        cells = table.cells["file"]
        cause = (
            f"No file has this name, and no row names {examples[0]}. The table was read in the "
            f"encoding {table.encoding}. Save it as UTF-8."
        )
        table.reject_rows(is_missing & ~cells.fillna("").str.isascii(), "file", cause)


def _append_spans(
    files: pd.Series, spans: pd.DataFrame, audio_entries: dict[str, FileEntry]
) -> pd.Series:
    """Return `files` with the time span appended in each row that has one."""
    segments = spans.assign(file=files).dropna(subset=["file", "start_s"])
    names = [
        audio_entries[file].replace_span(start_s, None if math.isnan(end_s) else end_s).name
        for start_s, end_s, file in segments.to_numpy().tolist()
    ]
    return pd.Series(names, segments.index, "str").reindex(files.index).fillna(files)


def _separate_repeated_recordings(
    rows: pd.DataFrame, sessions: pd.DataFrame, file_cells: pd.Series
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Move each repeated recording of an utterance to a new session, and return both tables.

    A session has one recording per utterance. The id of a new session is derived from the file's
    name, so that it does not depend on other rows.
    """
    usable_rows = rows[rows["fault"].isna()]
    span_suffixes = usable_rows["file"].str.extract("(#t=[^#]*)$", expand=False).fillna("")
    stem_paths = file_cells[usable_rows.index].map(get_normalized_stem).astype("str")
    stems = stem_paths.str.replace(".*/", "", regex=True)
    # The key is the shortest form of the file's name that is unique for the session and utterance.
    usable_rows = usable_rows.assign(name_key=stems + span_suffixes)
    for longer_keys in (stem_paths + span_suffixes, usable_rows["file"]):
        is_ambiguous = usable_rows.duplicated(["session_id", "utterance", "name_key"], keep=False)
        usable_rows["name_key"] = usable_rows["name_key"].mask(is_ambiguous, longer_keys)
    usable_rows = usable_rows.assign(name_key_length=usable_rows["name_key"].str.len())
    usable_rows = usable_rows.sort_values(["name_key_length", "name_key"])
    repeats = usable_rows[usable_rows.duplicated(["session_id", "utterance"])]
    new_session_ids = repeats["session_id"] + "||" + repeats["name_key"]
    new_sessions = sessions.set_index("session_id").loc[repeats["session_id"]]
    new_sessions = new_sessions.assign(session_id=new_session_ids.array)
    rows = rows.assign(session_id=new_session_ids.reindex(rows.index).fillna(rows["session_id"]))
    return rows, pd.concat([sessions, new_sessions], ignore_index=True)


CORPUS = Corpus(
    name="table",
    title="a private collection of recordings",
    read_source=_read_source,
    labels=LABELS,
    table_columns=REQUIRED_COLUMNS,
    params={
        "cohorts": {"pathological": {}},
        "run.cohorts": ["pathological"],
        "release.title": "Cured features of voice recordings",
        "split.utterances": [["a_n", "i_n", "u_n"], ["a_n"], ["i_n"], ["e_n"], ["u_n"], ["o_n"]],
    },
)
