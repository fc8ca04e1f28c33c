"""The step that fits a cohort's outlier limits, and writes its raw and clipped feature tables."""

from dataclasses import replace

import numpy as np
import pandas as pd

from svdcurate.curation.outliers.fences import Limits
from svdcurate.curation.outliers.reuse import find_stored_limits_file, require_same_pitch_range
from svdcurate.curation.outliers.storage import load_limits, save_limits
from svdcurate.errors import UsageError
from svdcurate.io.tables.metadata import EngineInfo
from svdcurate.io.tables.parquet import (
    compute_content_hash,
    read_table,
    read_table_metadata,
    write_table,
)
from svdcurate.io.tables.schema import ColumnSchema, TableSchema
from svdcurate.io.tables.wide import format_wide_column_name, pivot_to_wide
from svdcurate.models.tasks import Task, get_task
from svdcurate.splits.summary_types import read_split_summary
from svdcurate.workspace.paths import Workspace


def run_step(workspace: Workspace, cohort: str) -> None:
    """Fit the limits of `cohort` on its training rows, or reuse stored ones, and apply them."""
    params = workspace.params.limits
    features_schema = workspace.load_schema("features")
    summary = read_split_summary(workspace.get_split_summary_file(cohort))
    utterances = summary["utterances"] if summary["skipped"] is None else []
    task = get_task(workspace.params.cohorts[cohort])
    split_columns = ["session_id", "speaker_id", *task.target_columns, "split", "synthetic"]
    split = read_table(workspace.get_split_file(cohort), split_columns)
    curated_table = read_table(
        workspace.features_file, ["session_id", "utterance", *params.measures]
    )
    features = pivot_to_wide(curated_table, params.measures, utterances).reindex(
        split["session_id"]
    )
    feature_names = list(features.columns)

    training_rows = features[(split["split"] == "train").to_numpy(bool)]
    metadata = read_table_metadata(workspace.features_file)
    fitted_on = {
        "cohort": cohort,
        "part": "train",
        "rows": len(training_rows),
        "data_hash": compute_content_hash(training_rows.reset_index()),
        "engine": metadata["engine"],
        "synthetic": metadata["synthetic"],
    }
    limits = _load_reused_limits(workspace, cohort, feature_names, metadata["engine"])
    if limits is None:
        limits = Limits.fit_with_params(params, training_rows.to_numpy("float64"), feature_names)
        limits = replace(limits, fitted_on=fitted_on)
    save_limits(limits, workspace.get_limits_file(cohort))

    raw_values = features.to_numpy("float64")
    column_names = np.array(limits.columns)
    is_outlier = limits.get_outlier_directions(raw_values) != 0
    split["outliers"] = ["; ".join(column_names[row_mask]) for row_mask in is_outlier]

    schema = _load_cohort_schema(workspace, task)
    feature_columns = {}
    for utterance in utterances:
        for measure in params.measures:
            column = features_schema.columns[measure].model_copy(update={"dtype": "float64"})
            feature_columns[format_wide_column_name(measure, utterance)] = column
    schema = schema.with_columns(schema.columns | feature_columns)

    values_by_variant = {"raw": raw_values, "treated": limits.clip_raw_values(raw_values)}
    for variant, values in values_by_variant.items():
        write_table(
            split.join(pd.DataFrame(values, columns=features.columns)),
            workspace.get_cohort_table_file(cohort, variant),
            schema,
            synthetic=metadata["synthetic"],
        )


def _load_cohort_schema(workspace: Workspace, task: Task) -> TableSchema:
    """Return the schema `cohort`, with the target columns of `task` instead of `label`."""
    schema = workspace.load_schema("cohort")
    split_columns = workspace.load_schema(task.split_schema).columns
    columns: dict[str, ColumnSchema] = {}
    for name, column in schema.columns.items():
        if name == "label":
            columns |= {target: split_columns[target] for target in task.target_columns}
        else:
            columns[name] = column
    return schema.with_columns(columns)


def _load_reused_limits(
    workspace: Workspace, cohort: str, columns: list[str], engine: EngineInfo
) -> Limits | None:
    """Return the limits that `limits.reuse` selects for `cohort`, or None if there are none.

    Raise UsageError if they were fitted on other `columns`.
    """
    path = find_stored_limits_file(workspace, cohort)
    if path is None:
        return None
    limits = load_limits(path)
    if not limits.columns or not columns:  # the cohort was skipped then, or is skipped now
        return None
    require_same_pitch_range(limits.fitted_on, engine, path)
    if list(limits.columns) != columns:
        raise UsageError(
            f"{path} has limits for {', '.join(limits.columns)}, and the cohort now has "
            f"{', '.join(columns)}. Restore limits.measures and split.utterances, or set "
            "limits.reuse to null."
        )
    return replace(limits, action=workspace.params.limits.action)
