"""Reading of a user's feature table as input to `check`."""

import logging
from collections import defaultdict
from pathlib import Path

import pandas as pd

from svdcurate.analysis.check.measure_columns import get_aliases, select_percent_columns
from svdcurate.analysis.check.metadata import (
    RESERVED_COLUMNS,
    STUDY_COLUMNS,
    TASKS_WITHOUT_VOWEL,
    VALUE_ALIASES,
    MetadataHints,
    rename_reserved_columns,
)
from svdcurate.analysis.check.metadata_columns import COLUMN_ALIASES, add_study_columns
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.corpora.labels import MISSING_CODE_PATTERN
from svdcurate.corpora.task_names import OTHER_TASK, OTHER_TASK_REASON
from svdcurate.errors import TableError
from svdcurate.features.flags import has_flag
from svdcurate.features.groups.voice import VoiceFlag
from svdcurate.features.registry import get_feature_columns, get_feature_groups
from svdcurate.io.console import pluralize
from svdcurate.io.tables.reader import read_user_table
from svdcurate.io.tables.schema import TableSchema
from svdcurate.io.tables.user_table import UserTable

logger = logging.getLogger(__name__)

_INTERVAL_COLUMNS = ["steady_start_s", "steady_end_s"]
_SUMMARY_LABEL_PATTERN = "(?i)(?:(?:grand )?total|sum|mean|average|summe|gesamt|mittelwert):?"


def read_feature_table(
    reference: ReferenceDataset, path: Path, hints: MetadataHints
) -> pd.DataFrame:
    """Read the table at `path`, which may contain any of the measures of `reference`.

    The measures get their column names in `reference`, and the other columns are passed through.
    A row that cannot be checked gets a `reason`. Raise TableError if the table is empty or has no
    measure with screening limits.
    """
    measure_names = _get_measure_names(reference.schema)
    table = _read_cells(path, measure_names)
    screened_measures = reference.screened_measures
    if table.cells.empty or table.cells.columns.intersection(screened_measures).empty:
        raise TableError(
            f"{path} needs at least one row and one of the columns {', '.join(screened_measures)}."
        )

    rows = table.cells.reindex(columns=["file", "flags", "reason"]).astype("str")
    row_labels = f"{path.name}, row " + rows.index.to_series().astype("str")
    rows["file"] = rows["file"].fillna(row_labels)
    with table.collect_errors():
        values = _parse_values(table, measure_names, reference.schema)
        metadata = hints.resolve_metadata(rows["file"], add_study_columns(table, *STUDY_COLUMNS))
    tasks = metadata["vowel"]
    metadata["vowel"] = tasks.mask(tasks.isin(TASKS_WITHOUT_VOWEL))

    # A column that an option overrides is passed through.
    passthrough_names = [name for name in VALUE_ALIASES if getattr(hints, name) is not None]
    has_no_values = values.reindex(columns=screened_measures).isna().all(axis=1)
    # `measure` never writes a reason in a row with values, so such a column is the user's.
    if rows["reason"][~has_no_values].notna().any():
        passthrough_names.append("reason")
    rows["reason"] = rows["reason"].where(has_no_values)
    is_unexplained = has_no_values & ~has_flag(rows, VoiceFlag.APERIODIC) & rows["reason"].isna()
    rows.loc[is_unexplained, "reason"] = "it has no value of any checked measure"
    rows["reason"] = rows["reason"].fillna(_describe_impossible_values(values))
    is_summary = rows["file"].str.fullmatch(_SUMMARY_LABEL_PATTERN)
    rows.loc[is_summary, "reason"] = "it is named as a summary of other rows; remove it"
    rows.loc[tasks == OTHER_TASK, "reason"] = OTHER_TASK_REASON

    extra_columns = pd.concat([table.extra_columns, table.cells.filter(passthrough_names)], axis=1)
    extra_columns = rename_reserved_columns(
        extra_columns, {*RESERVED_COLUMNS, *VALUE_ALIASES}, table.name
    )
    id_columns = table.cells.filter(["session_id", "utterance"])
    return pd.concat(
        [rows.fillna({"flags": ""}), id_columns, extra_columns, values, metadata], axis=1
    )


def _get_measure_names(schema: TableSchema) -> list[str]:
    """Return the numeric columns of `schema` that any feature group produces."""
    feature_groups = get_feature_groups()
    columns = get_feature_columns(feature_groups).values()
    column_groups = {column.group for column in columns if column.group}
    return list(schema.get_numeric_column_names(*feature_groups, *column_groups))


def _read_cells(path: Path, measure_names: list[str]) -> UserTable:
    """Read the table at `path`, and identify its metadata columns and `measure_names`."""
    numeric_columns = [*measure_names, *_INTERVAL_COLUMNS]
    aliases = COLUMN_ALIASES | dict.fromkeys([*numeric_columns, "flags", "reason"], ())
    aliases |= {name: get_aliases(name) for name in measure_names}
    table = read_user_table(path, aliases, keep_extra_columns=True, numeric_columns=numeric_columns)
    return select_percent_columns(table, measure_names)


def _parse_values(table: UserTable, measure_names: list[str], schema: TableSchema) -> pd.DataFrame:
    """Parse the measure and interval columns of `table` as numbers."""
    percent_columns = {name for name in measure_names if schema.columns[name].unit == "%"}
    columns = {
        name: table.parse_numbers(name, is_percentage=name in percent_columns)
        for name in (*measure_names, *_INTERVAL_COLUMNS)
        if name in table.cells
    }
    measures = get_feature_columns(get_feature_groups())
    for name in columns.keys() & measures.keys():
        if possible_range := measures[name].possible:
            columns[name] = _mask_missing_codes(columns[name], possible_range, table.name)
    return pd.DataFrame(columns, copy=False)


def _mask_missing_codes(
    values: pd.Series, possible_range: tuple[float, float], table_name: str
) -> pd.Series:
    """Replace codes such as -99 or 999 with NaN. A number in `possible_range` is never a code.

    -1 may be a measurement with the wrong sign, so it stays an impossible value.
    """
    low, high = possible_range
    candidates = values[((values < low) | (values > high)) & (values != -1)]
    codes = candidates[candidates.astype("str").str.fullmatch(MISSING_CODE_PATTERN)]
    if codes.empty:
        return values
    logger.warning(
        f"{table_name}: {values.name} has a missing-value code such as {codes.iloc[0]:g} in "
        f"{pluralize(len(codes), 'row')}, which is read as empty."
    )
    return values.mask(values.isin(codes.unique()))


def _describe_impossible_values(values: pd.DataFrame) -> pd.Series:
    """Return a reason for each row of `values` with a value outside its possible range."""
    reasons: defaultdict[object, list[str]] = defaultdict(list)
    measures = get_feature_columns(get_feature_groups())
    for name, column in values.items():
        if name in measures and (possible_range := measures[name].possible):
            low, high = possible_range
            for row, value in column[(column < low) | (column > high)].items():
                reasons[row].append(
                    f"{name} is {value:g}, which no voice gives ({low} to {high}): "
                    "leave the cell of a missing value empty"
                )
    return pd.Series({row: "; ".join(messages) for row, messages in reasons.items()}, dtype="str")
