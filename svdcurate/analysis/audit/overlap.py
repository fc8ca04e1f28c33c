"""Counts of the test speakers and sessions that also occur in the training data."""

import pandas as pd

from svdcurate.analysis.audit.partitions import Partition
from svdcurate.analysis.audit.result import OverlapCounts
from svdcurate.analysis.audit.subset_names import STANDARD_SUBSETS


def count_overlap(rows: pd.DataFrame, partition: Partition) -> list[OverlapCounts]:
    """Return the counts of each train/test split in `partition`.

    A partition into folds has one per fold, with that fold as the test subset.
    """
    names = set(partition.subsets)
    if "train" in names and names & {"val", "test"}:
        return [_count_split_overlap(rows, partition)]
    if names.intersection(STANDARD_SUBSETS):
        return []
    counts = []
    for fold in sorted(names, key=lambda name: (len(name), name)):  # numeric order
        subsets = (partition.subsets == fold).map({True: "test", False: "train"})
        counts.append(_count_split_overlap(rows, Partition(partition.name, subsets, fold)))
    return counts


def _count_split_overlap(rows: pd.DataFrame, partition: Partition) -> OverlapCounts:
    rows = rows.loc[partition.subsets.index, ["session_id", "speaker_id"]]

    def collect_ids(column: str, subset: str) -> set[object]:
        return set(rows.loc[partition.subsets == subset, column].dropna().unique())

    train_sessions = collect_ids("session_id", "train")
    test_sessions = collect_ids("session_id", "test")
    test_speakers = collect_ids("speaker_id", "test")
    return OverlapCounts(
        partition=partition.name,
        fold=partition.fold,
        sessions_train=len(train_sessions),
        sessions_val=len(collect_ids("session_id", "val")),
        sessions_test=len(test_sessions),
        speakers_test=len(test_speakers),
        test_speakers_in_train=len(test_speakers & collect_ids("speaker_id", "train")),
        test_sessions_in_train=len(test_sessions & train_sessions),
    )
