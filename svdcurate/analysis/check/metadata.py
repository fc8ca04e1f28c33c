"""Resolution of the vowel, pitch and sex of new recordings from options, tables and file names."""

import logging
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

import pandas as pd

from svdcurate.analysis.check.metadata_columns import (
    COLUMN_ALIASES,
    add_study_columns,
    find_study_headers,
    get_cells,
)
from svdcurate.analysis.check.metadata_join import (
    SPAN_PATTERN,
    JoinKeys,
    add_spans_to_keys,
    match_file_paths,
    read_row_spans,
    select_join_keys,
)
from svdcurate.corpora.speaker_columns import read_sexes
from svdcurate.corpora.speakers import SEX_BY_SPELLING, UNSPECIFIED_SEX_SPELLINGS
from svdcurate.corpora.table_rows import read_speaker_ids
from svdcurate.corpora.task_names import (
    OTHER_TASK,
    UNSPECIFIED_VOWEL,
    parse_file_task,
    read_utterances,
)
from svdcurate.curation.query import resolve_alias
from svdcurate.errors import TableError
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.tables.column_names import make_unique_column_name
from svdcurate.io.tables.reader import read_user_table
from svdcurate.io.tables.user_table import UserTable
from svdcurate.utterances import PITCH_BY_UTTERANCE, PITCH_NAMES, VOWEL_BY_UTTERANCE, VOWEL_NAMES

logger = logging.getLogger(__name__)

VALUE_ALIASES = {"vowel": VOWEL_NAMES, "pitch": PITCH_NAMES, "sex": SEX_BY_SPELLING}
RESERVED_COLUMNS = ["status", "reasons", "notes", "compared_with", "released_as", "reason"]
STUDY_COLUMNS = ("speaker_id", "session_id", "utterance")
TASKS_WITHOUT_VOWEL = (UNSPECIFIED_VOWEL, OTHER_TASK)


@dataclass(frozen=True)
class MetadataHints:
    """The metadata that the user supplies for new recordings.

    `vowel`, `pitch` and `sex` apply to all recordings. They take precedence over the table at
    `metadata`, which takes precedence over the file names.
    """

    vowel: str | None = None
    pitch: str | None = None
    sex: str | None = None
    metadata: Path | None = None

    def split_entries(self, entries: Sequence[FileEntry]) -> list[FileEntry]:
        """Return `entries`, with one entry per row for a file whose rows have time spans."""
        table = self._table
        if not entries or table is None or "file" not in table.cells:
            return list(entries)
        with table.collect_errors():
            _ = self._table_attributes  # parsing reports its errors with those of the spans
            keys = match_file_paths(table, pd.Series([entry.name for entry in entries]))
            spans_by_key = read_row_spans(table).groupby(keys.row_keys).agg(list).to_dict()
        return [
            entry.replace_span(*span) if span else entry
            for entry, key in zip(entries, keys.file_keys, strict=True)
            for span in dict.fromkeys(spans_by_key.get(key, [None]))
        ]

    def resolve_metadata(
        self, files: pd.Series, feature_table: UserTable | None = None
    ) -> pd.DataFrame:
        """Return `vowel`, `pitch` and `sex` for each of `files`, with NaN where unknown.

        `vowel` is one of TASKS_WITHOUT_VOWEL if a table declares such a task. The other columns of
        the metadata table follow. If `files` are the rows of `feature_table`, its columns take
        precedence over the file names only.
        """
        if feature_table is None:
            attributes = _parse_file_names(files)
        else:
            attributes = _fill_attributes(
                self._parse_attributes(feature_table),
                _parse_file_names(get_cells(feature_table, "file", files.index)),
            )
        if self._table is not None:
            listed_attributes, extra_columns = self._lookup_files(self._table, files, feature_table)
            attributes = _fill_attributes(listed_attributes, attributes).join(extra_columns)
        for name, aliases in VALUE_ALIASES.items():
            if (option_value := getattr(self, name)) is not None:
                attributes[name] = resolve_alias(name, option_value, aliases)
        return attributes

    @cached_property
    def _table(self) -> UserTable | None:
        """The table at `metadata`."""
        if self.metadata is None:
            return None
        table = read_user_table(self.metadata, COLUMN_ALIASES, keep_extra_columns=True)
        return add_study_columns(table, *STUDY_COLUMNS, "start_s", "end_s")

    @cached_property
    def _table_attributes(self) -> pd.DataFrame:
        """The `vowel`, `pitch` and `sex` in each row of the table at `metadata`."""
        return pd.DataFrame() if self._table is None else self._parse_attributes(self._table)

    def _parse_attributes(self, table: UserTable) -> pd.DataFrame:
        """Parse `vowel`, `pitch` and `sex` from `table`, except those that an option overrides."""
        with table.collect_errors():
            attributes = _expand_tasks(_read_declared_tasks(table))
            for name in ("vowel", "pitch"):
                if name in table.cells and getattr(self, name) is None:
                    choices = {**VALUE_ALIASES[name], **UNSPECIFIED_SEX_SPELLINGS}
                    values = table.parse_choices(name, choices)
                    attributes[name] = values.astype("str").fillna(attributes[name])
            if self.sex is None:
                attributes["sex"] = read_sexes(table, read_speaker_ids(table))
        return attributes

    def _lookup_files(
        self, table: UserTable, files: pd.Series, feature_table: UserTable | None
    ) -> tuple[pd.DataFrame, pd.DataFrame]:
        """Return the attributes and the extra columns of `table` for each of `files`."""
        with table.collect_errors():
            attributes = self._table_attributes
            keys = select_join_keys(table, files, feature_table)
            exact_keys = add_spans_to_keys(keys, table, files) if keys.column == "file" else keys
            _reject_conflicts(table, attributes, exact_keys)
        _report_unlisted_files(files, keys.file_keys.isin(keys.row_keys.dropna()), table.name)

        # A file whose time span has no row gets the values that all rows of the file share.
        has_exact_row = exact_keys.file_keys.isin(exact_keys.row_keys.dropna())
        rows = attributes.join(_select_extra_columns(table, feature_table))
        aligned_rows = _align_rows_to_files(rows, exact_keys)
        if not has_exact_row.all():
            aligned_rows = aligned_rows.where(
                has_exact_row, _align_rows_to_files(rows, keys), axis=0
            )
        columns = list(VALUE_ALIASES)
        return aligned_rows[columns].astype("str"), aligned_rows.drop(columns=columns)


def rename_reserved_columns(
    table: pd.DataFrame, reserved_names: Collection[str], table_name: str
) -> pd.DataFrame:
    """Rename the columns of `table` that are in `reserved_names` to NAME_given, with a warning."""
    for name in table.columns.intersection(list(reserved_names)):
        new_name = make_unique_column_name(f"{name}_given", {*table, *reserved_names})
        logger.warning(
            f"{table_name}: the column name {name} is reserved, and is output as {new_name}."
        )
        table = table.rename(columns={name: new_name})
    return table


def _select_extra_columns(table: UserTable, feature_table: UserTable | None) -> pd.DataFrame:
    """Return the columns of the metadata table to output, under names that no other column has."""
    columns = pd.concat([table.cells.filter(["session_id"]), table.extra_columns], axis=1)
    feature_columns = get_feature_columns(get_feature_groups())
    reserved_names = {*RESERVED_COLUMNS, *COLUMN_ALIASES, *feature_columns, "flags"}
    reserved_names.remove("session_id")
    if feature_table is not None:
        id_names = feature_table.cells.columns.intersection(["speaker_id", "session_id"])
        id_headers = find_study_headers(table, *id_names).values()
        columns = columns.drop(columns=[*id_names, *id_headers], errors="ignore")
        reserved_names |= {*feature_table.cells, *feature_table.extra_columns}
    return rename_reserved_columns(columns, reserved_names, table.name)


def _reject_conflicts(table: UserTable, attributes: pd.DataFrame, keys: JoinKeys) -> None:
    """Reject the rows that give one file different `attributes`."""
    # The recordings of a session or speaker may differ in vowel and pitch; their names then apply.
    columns = list(attributes) if keys.column == "file" else ["sex"]
    is_used = keys.row_keys.isin(keys.file_keys.dropna())
    value_counts = attributes.loc[is_used, columns].groupby(keys.row_keys).transform("nunique")
    table.reject_rows(
        (value_counts > 1).any(axis=1),
        keys.column,
        f"Another row with this {keys.column} has conflicting metadata. Fix one of them.",
    )


def _report_unlisted_files(files: pd.Series, is_listed: pd.Series, table_name: str) -> None:
    """Warn about the `files` without a row in the metadata table, and raise if none has one."""
    unlisted_files = files[~is_listed]
    if len(unlisted_files) == len(files):
        raise TableError(
            f"{table_name} has no row for any of these files, such as {files.iloc[0]}. Specify "
            "each file's path, a trailing part of its path, or its session_id."
        )
    if len(unlisted_files):
        logger.warning(
            f"{table_name} has no row for {pluralize(len(unlisted_files), 'file')}: "
            f"{format_list(unlisted_files)}."
        )


def _align_rows_to_files(rows: pd.DataFrame, keys: JoinKeys) -> pd.DataFrame:
    """Return one row per file, with the values that the `rows` with its key agree on."""
    groups = rows.groupby(keys.row_keys)
    values = groups.first().mask(groups.nunique() > 1)
    return values.reindex(keys.file_keys).set_axis(keys.file_keys.index)


def _read_declared_tasks(table: UserTable) -> pd.Series:
    """Return the task of each row of `table` that has a value in the column `utterance`."""
    is_declared = get_cells(table, "utterance", table.cells.index).notna()
    if not is_declared.any():
        return pd.Series(None, table.cells.index, "str")
    rows = read_utterances(replace(table, cells=table.cells[is_declared]))
    tasks = rows["utterance"].fillna(OTHER_TASK).mask(rows["assumed"], UNSPECIFIED_VOWEL)
    return tasks.reindex(table.cells.index)


def _parse_file_names(files: pd.Series) -> pd.DataFrame:
    """Return the attributes that the name of each of `files` gives."""
    names = files.str.replace(SPAN_PATTERN, "", regex=True)
    tasks = names.map(
        lambda name: parse_file_task(name, allow_capitals=False).task, na_action="ignore"
    )
    return _expand_tasks(tasks.mask(tasks.isin(TASKS_WITHOUT_VOWEL)))


def _expand_tasks(tasks: pd.Series) -> pd.DataFrame:
    """Return the `vowel` and `pitch` of each of `tasks`, and a null column `sex`."""
    vowels = tasks.map(VOWEL_BY_UTTERANCE).astype("str").fillna(tasks.astype("str"))
    pitches = tasks.map(PITCH_BY_UTTERANCE | {UNSPECIFIED_VOWEL: PITCH_NAMES["n"]})
    return pd.DataFrame({"vowel": vowels, "pitch": pitches, "sex": None}).astype("str")


def _fill_attributes(attributes: pd.DataFrame, defaults: pd.DataFrame) -> pd.DataFrame:
    """Return `attributes`, with `defaults` in place of nulls and of an unspecified vowel."""
    has_default_vowel = (attributes["vowel"] == UNSPECIFIED_VOWEL) & defaults["vowel"].notna()
    attributes = attributes.copy()
    attributes.loc[has_default_vowel, ["vowel", "pitch"]] = None
    return attributes.fillna(defaults)
