"""A dataset in the Brain Imaging Data Structure (BIDS), which needs no table from the user.

The entities in each file name and the dataset's TSV files are joined into one metadata table, which
is then read like a user's.
"""

import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace

import pandas as pd

from svdcurate.corpora.base import Corpus, CorpusContents, CorpusSource
from svdcurate.corpora.bids_tables import DIRECTORY_PATTERN, KEY_COLUMNS, TABLE_NAME, read_tables
from svdcurate.corpora.diagnoses import LABELS, is_known_diagnosis
from svdcurate.corpora.source import get_skip_reason
from svdcurate.corpora.speaker_columns import reject_conflicts
from svdcurate.corpora.table import CORPUS as TABLE_CORPUS
from svdcurate.corpora.table import build_contents
from svdcurate.corpora.table_rows import COLUMNS, read_row_metadata
from svdcurate.corpora.task_names import parse_entities
from svdcurate.errors import SourceError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.console import format_list
from svdcurate.io.tables.error_collector import ErrorCollector
from svdcurate.io.tables.user_table import UserTable
from svdcurate.workspace.params import Params

logger = logging.getLogger(__name__)

_DESCRIPTION_FILE = "dataset_description.json"
_NON_RAW_DIRECTORIES = ("derivatives", "sourcedata", "code", "stimuli")


def find_dataset_roots(file_names: Sequence[str]) -> list[str]:
    """Return the path prefix of each outermost BIDS dataset that has a subject's directory."""
    prefixes = [
        name.removesuffix(_DESCRIPTION_FILE)
        for name in file_names
        if name.rpartition("/")[2] == _DESCRIPTION_FILE
    ]
    roots: list[str] = []
    for prefix in sorted(prefixes, key=len):
        is_nested = prefix.startswith(tuple(roots))
        if not is_nested and any(name.startswith(f"{prefix}sub-") for name in file_names):
            roots.append(prefix)
    return roots


def _read_source(source: CorpusSource) -> CorpusContents:
    """Join the recordings of the dataset in `source` with its tables."""
    roots = find_dataset_roots([entry.name for entry in source.entries])
    if len(roots) != 1:
        raise SourceError(
            f"The source contains {len(roots) or 'no'} BIDS datasets. Set source.location to one "
            f"directory with {_DESCRIPTION_FILE} and sub-* directories."
        )
    entries_by_path = {
        entry.name.removeprefix(roots[0]): entry
        for entry in source.entries
        if entry.name.startswith(roots[0]) and not entry.is_system_file
    }
    recordings, skip_reasons = _list_recordings(entries_by_path)
    errors = ErrorCollector()
    with errors.collect():
        tables, table_names = read_tables(entries_by_path, source, errors)
        table = _join_tables(recordings, tables, source.params, errors)
        entries = [entry for entry in source.entries if entry.name not in skip_reasons]
        contents = build_contents(table, replace(source, entries=entries))
    skipped = {name: reason for name, reason in contents.skipped.items() if name not in table_names}
    return replace(contents, skipped=skipped | skip_reasons)


def _list_recordings(
    entries_by_path: Mapping[str, FileEntry],
) -> tuple[pd.DataFrame, dict[str, str]]:
    """Return the KEY_COLUMNS of each raw recording, and the skip reasons of other audio files."""
    rows = {}
    skip_reasons = {}
    for path, entry in entries_by_path.items():
        if get_skip_reason(entry):
            continue
        directory = path.partition("/")[0]
        entities = parse_entities(path)
        if directory in _NON_RAW_DIRECTORIES:
            skip_reasons[entry.name] = f"in {directory}/, which has no raw recordings in BIDS"
        elif "egg" in (entities.get(key, "").lower() for key in ("acq", "recording")):
            skip_reasons[entry.name] = "an EGG signal; name it VOICE_FILE-egg.wav to pair it"
        elif match := DIRECTORY_PATTERN.match(path):
            subject = match["speaker_id"]
            named_session = f"ses-{entities['ses']}" if "ses" in entities else None
            if subject != f"sub-{entities.get('sub', subject.removeprefix('sub-'))}":
                skip_reasons[entry.name] = "its name and its directory have different subjects"
            else:
                rows[path] = (subject, named_session or match["session_id"], entry.name)
    if not rows:
        raise SourceError(
            "The BIDS dataset has no recordings in its sub-* directories. Check source.location."
        )
    recordings = pd.DataFrame(list(rows.values()), list(rows), list(KEY_COLUMNS), dtype="str")
    return recordings, skip_reasons


def _join_tables(
    recordings: pd.DataFrame,
    tables: Mapping[str, UserTable],
    params: Params,
    errors: ErrorCollector,
) -> UserTable:
    """Return one row per recording, with each value from the table of the highest precedence."""
    recording_keys = _build_keys(recordings)
    cells = recordings
    for kind, table in reversed(list(tables.items())):
        columns = table.cells.columns.difference(list(KEY_COLUMNS))
        if kind == "phenotype":
            columns = columns.difference(list(cells.dropna(axis=1, how="all")))
        if not columns.empty:
            values = _look_up_values(table, list(columns), recording_keys)
            cells = cells.combine_first(values).astype("str")

    _warn_about_unmatched_subjects(recordings["speaker_id"], tables)
    if "date" in cells:  # a session that spans several days has the date of its first recording
        dates = cells["date"].groupby(recording_keys["session"])
        cells["date"] = dates.transform("min")
    if "group" in cells and "group" not in params.source.columns:
        cells["diagnosis"] = _merge_groups(cells, params)
    extra_columns = cells.filter([name for name in params.source.columns if name not in COLUMNS])
    runs = [parse_entities(path).get("run") for path in recordings.index]
    if "run" not in extra_columns:
        extra_columns = extra_columns.assign(run=pd.Series(runs, recordings.index, "str"))
    return UserTable(cells.filter(list(COLUMNS)), TABLE_NAME, extra_columns, errors=errors)


def _warn_about_unmatched_subjects(speaker_ids: pd.Series, tables: Mapping[str, UserTable]) -> None:
    """Name the `speaker_ids` that participants.tsv lacks, and the user's that have no recording."""
    recorded_ids = set(speaker_ids)
    listed_ids = {kind: set(table.cells["speaker_id"].dropna()) for kind, table in tables.items()}
    if unlisted_ids := recorded_ids - listed_ids.get("participants", set()):
        logger.warning(
            "participants.tsv has no row for these subjects, so their recordings have no values "
            f"from it: {format_list(sorted(unlisted_ids))}."
        )
    if unknown_ids := listed_ids.get("metadata", set()) - recorded_ids:
        logger.warning(
            "source.metadata: ignoring subjects that have no recordings: "
            f"{format_list(sorted(unknown_ids))}."
        )


def _build_keys(cells: pd.DataFrame) -> pd.DataFrame:
    """Return each row's keys, from the most specific to the least. Index 01 of a run equals 1."""
    stems = cells["file"].str.replace(r".*/|\.\w+$", "", regex=True)
    return pd.DataFrame(
        {
            "file": stems.str.replace(r"_run-0+(\d)", r"_run-\1", regex=True),
            "session": cells["speaker_id"] + ("/" + cells["session_id"]).fillna(""),
            "speaker": cells["speaker_id"],
        }
    )


def _look_up_values(
    table: UserTable, columns: list[str], recording_keys: pd.DataFrame
) -> pd.DataFrame:
    """Return `columns` of `table` for each recording: from its file's, session's or subject's row.

    An invalid cell is reported with its own file and row, and is null in the result.
    """
    row_keys = _build_keys(table.cells).bfill(axis=1)["file"]
    cells = table.cells[columns]
    metadata = read_row_metadata(replace(table, cells=cells.filter(["sex", "age", "date"])))
    parsed_cells = {"sex": metadata["sex"], "age": metadata["age"].astype("str")}
    parsed_cells["date"] = metadata["recording_date"]
    cells = cells.assign(**{name: parsed_cells[name] for name in parsed_cells.keys() & columns})
    for column in columns:
        cause = "Row {row} has a different value for {group}. Fix one of the rows."
        reject_conflicts(table, column, cells[column], row_keys, cause)
    values_by_key = cells.groupby(row_keys).first()
    values = pd.DataFrame(index=recording_keys.index, columns=columns, dtype="str")
    for _, keys in recording_keys.items():
        values = values.fillna(values_by_key.reindex(keys).set_axis(keys.index))
    return values


def _merge_groups(cells: pd.DataFrame, params: Params) -> pd.Series:
    """Return `diagnosis`, with nulls filled from the known labels in `group`, or else `group`."""
    groups = cells["group"]
    if "diagnosis" not in cells:
        return groups
    known_groups = [name for name in groups.dropna().unique() if is_known_diagnosis(name, params)]
    return cells["diagnosis"].fillna(groups.where(groups.isin(known_groups)))


CORPUS = Corpus(
    name="bids",
    title="a private BIDS dataset",
    read_source=_read_source,
    labels=LABELS,
    matches_file_names=lambda file_names: bool(find_dataset_roots(file_names)),
    params=TABLE_CORPUS.params,
)
