"""Grouping of normalized assignments into the partitions that are checked for leaks."""

from typing import NamedTuple

import pandas as pd

from svdcurate.analysis.audit.assignments import Assignments
from svdcurate.errors import TableError


class Partition(NamedTuple):
    """A division of rows into subsets that should share no speaker.

    `subsets` has the subset or fold name of each row in the partition, by row index. `fold` is set
    if the partition is the train/test split of one fold.
    """

    name: str
    subsets: pd.Series
    fold: str | None = None


def build_partitions(assignments: Assignments) -> list[Partition]:
    """Return the partitions of a split that have at least two subsets.

    If each fold has its own subsets, there is one partition per fold. Otherwise, the subsets are
    one partition, and each cross-validation scheme is another.
    """
    rows = assignments.rows
    has_subsets_per_fold = _has_subsets_per_fold(assignments)
    _validate_subsets_in_folds(assignments, required=has_subsets_per_fold)
    if has_subsets_per_fold:
        partitions = _partition_each_fold(assignments)
    else:
        _validate_sheets(rows)
        # If some rows are held out, the rows that have only a fold are the training data.
        partitions = [Partition("split", rows["subset"].fillna("train"))]
        partitions += [Partition(name, folds.dropna()) for name, folds in assignments.folds.items()]

    partitions = [partition for partition in partitions if partition.subsets.nunique() > 1]
    if not partitions:
        raise TableError(
            f"{rows['source'].iloc[0]}: all rows of the split are in the same subset or fold. "
            "Pass the complete split."
        )
    return partitions


def _count_groups_per_recording(rows: pd.DataFrame, groups: pd.Series) -> pd.Series:
    """Return the number of distinct `groups` of each recording that has any."""
    grouped_rows = rows.assign(group=groups).dropna(subset="group")
    return grouped_rows.groupby(["session_id", "utterance"], dropna=False)["group"].nunique()


def _is_repeated_in_all_groups(rows: pd.DataFrame, groups: pd.Series) -> bool:
    """Return whether there are multiple `groups`, and most recordings occur in all of them."""
    group_count = groups.nunique()
    if group_count < 2:
        return False
    return (_count_groups_per_recording(rows, groups) == group_count).mean() > 0.5


def _has_subsets_per_fold(assignments: Assignments) -> bool:
    """Return whether each fold is a train/test split, as opposed to one group of rows."""
    rows = assignments.rows
    if len(assignments.folds.columns) != 1:
        return False
    folds = assignments.folds.iloc[:, 0]
    if assignments.is_single_table:
        return rows["subset"].notna().all() and _is_repeated_in_all_groups(rows, folds)
    if (_count_groups_per_recording(rows, folds) > 1).mean() > 0.5:
        return True
    subset_counts = rows["subset"].groupby(folds.mask(rows["has_fold_cell"])).nunique()
    return (subset_counts > 1).any()


def _validate_subsets_in_folds(assignments: Assignments, *, required: bool) -> None:
    """Reject rows with a fold but no subset, if subsets are `required` or other folds have them."""
    rows = assignments.rows[assignments.folds.notna().any(axis=1)]
    has_subset = rows["subset"].notna()
    if has_subset.all():
        return
    source = rows.loc[~has_subset, "source"].iloc[0]
    if required:
        raise TableError(
            f"{source} has a fold but no subset, although the folds have subsets or list the same "
            "recordings. Add train or test to its name."
        )
    if has_subset.any():
        other_source = rows.loc[has_subset, "source"].iloc[0]
        raise TableError(
            f"{source} has a fold but no subset, unlike {other_source}. Name them consistently."
        )


def _validate_sheets(rows: pd.DataFrame) -> None:
    """Reject a workbook whose sheets repeat the same recordings."""
    if _is_repeated_in_all_groups(rows, rows["sheet"]):
        raise TableError(
            f"The sheets of {rows['source'].iloc[0]} list the same sessions, so they may be one "
            "split or several. Number them in a column `fold`, or audit each as a separate file."
        )


def _partition_each_fold(assignments: Assignments) -> list[Partition]:
    """Return the train/test split of each fold. Rows without a fold belong to every partition."""
    rows = assignments.rows
    folds = assignments.folds.iloc[:, 0]
    shared_subsets = rows.loc[folds.isna(), "subset"]
    partitions = [
        Partition(f"split in fold {fold}", pd.concat([subsets, shared_subsets]), fold)
        for fold, subsets in rows["subset"].groupby(folds)
    ]
    if assignments.is_single_table:
        return partitions

    partitions.sort(key=lambda partition: int(partition.fold or 0))
    expected_subsets = set(rows["subset"])
    for partition in partitions:
        missing_subsets = sorted(expected_subsets - set(partition.subsets))
        if missing_subsets or len(expected_subsets) < 2:
            missing_description = " or ".join(missing_subsets) or "second"
            source = rows.loc[partition.subsets.index[0], "source"]
            raise TableError(
                f"{source}: fold {partition.fold} has no {missing_description} subset. "
                "Pass the complete split."
            )
    return partitions
