"""Detection of leaks, label mismatches and known bad recordings in a loaded split."""

from dataclasses import dataclass
from typing import Any

import pandas as pd

from svdcurate.analysis.audit.confounds import score_confounds
from svdcurate.analysis.audit.loader import Split
from svdcurate.analysis.audit.overlap import count_overlap
from svdcurate.analysis.audit.result import AuditResult, PartitionResult
from svdcurate.errors import TableError
from svdcurate.splits.summary import describe_balance

_SESSION_COLUMNS = ["speaker_id", "sex", "age", "healthy", "recording_date"]


@dataclass(frozen=True)
class CorpusMetadata:
    """The tables that a split is checked against.

    Only a workspace provides `recordings`, which has `audio_hash`, and `exclusions`.
    """

    sessions: pd.DataFrame
    recordings: pd.DataFrame | None = None
    exclusions: pd.DataFrame | None = None
    errata: pd.DataFrame | None = None
    is_synthetic: bool = False


def audit_split(split: Split, metadata: CorpusMetadata) -> AuditResult:
    """Check each partition of `split` for leaks and confounds."""
    sessions = metadata.sessions.set_index("session_id")[_SESSION_COLUMNS]
    rows = split.rows[["session_id", "utterance", "label"]].join(sessions, on="session_id")
    has_metadata = rows["speaker_id"].notna()
    unknown_sessions = rows.loc[~has_metadata, "session_id"]
    if has_metadata.mean() < 0.5:
        raise TableError(
            f"{len(unknown_sessions):,} of {len(rows):,} rows have a session id that is not in the "
            f"metadata, such as {unknown_sessions.iloc[0]}. Use session ids, not speaker ids, and "
            "pass the complete metadata table."
        )

    # Rows without a diagnosis are checked for leaks, but not for confounds.
    labeled_rows = rows[has_metadata]
    labeled_rows = labeled_rows.assign(label=_infer_case_mask(labeled_rows).astype(int))
    labeled_rows = labeled_rows.dropna(subset="healthy")
    is_mislabeled = labeled_rows["label"] == labeled_rows["healthy"].astype(int)
    # A split without healthy speakers compares disorders, so its controls are patients.
    is_mislabeled &= labeled_rows["healthy"].any()
    recordings = None
    if metadata.recordings is not None:
        recordings = _match_recordings(rows, metadata.recordings)

    partitions = {}
    counts = []
    for partition in split.partitions:
        partitions[partition.name] = _audit_partition(
            partition.subsets, rows, labeled_rows, recordings
        )
        counts += count_overlap(rows, partition)
    return AuditResult(
        leak=any(map(_has_leak, partitions.values())),
        synthetic=metadata.is_synthetic,
        rows=len(rows),
        sessions_without_metadata=sorted(unknown_sessions.unique().tolist()),
        labels_against_metadata=int(is_mislabeled.sum()),
        known_bad_recordings=_find_bad_recordings(rows, metadata),
        balance=describe_balance(labeled_rows.drop_duplicates("session_id")),
        partitions=partitions,
        counts=counts,
        files_read=split.file_descriptions,
        files_passed_over=split.skip_reasons,
    )


def _audit_partition(
    subsets: pd.Series,
    rows: pd.DataFrame,
    labeled_rows: pd.DataFrame,
    recordings: pd.DataFrame | None,
) -> PartitionResult:
    duplicates = None if recordings is None else _find_leaked_duplicates(recordings, subsets)
    uar_by_covariate = score_confounds(labeled_rows.join(subsets.rename("subset"), how="inner"))
    return PartitionResult(
        sides=subsets.value_counts().sort_index().to_dict(),
        speakers_on_several_sides=_find_leaked_values(rows, "speaker_id", subsets),
        sessions_on_several_sides=_find_leaked_values(rows, "session_id", subsets),
        identical_takes_on_several_sides=duplicates,
        uar_of_age_alone=uar_by_covariate["age"],
        uar_of_date_alone=uar_by_covariate["date"],
    )


def _has_leak(partition: PartitionResult) -> bool:
    return bool(
        partition["speakers_on_several_sides"]
        or partition["sessions_on_several_sides"]
        or partition["identical_takes_on_several_sides"]
    )


def _infer_case_mask(rows: pd.DataFrame) -> pd.Series:
    """Return a mask of the cases, from the split's `label` if it has one, or else from `healthy`.

    Labels are arbitrary text. A label denotes controls if most of its diagnosed rows are healthy.
    """
    is_healthy = rows["healthy"].fillna(False).astype(bool)
    labels = rows["label"].str.casefold()
    if labels.nunique() < 2:
        return ~is_healthy
    if is_healthy.any():
        # The mean skips the rows without a diagnosis.
        healthy_fraction = labels.map(rows["healthy"].astype("float64").groupby(labels).mean())
        is_control = healthy_fraction > 0.5
    else:  # The split compares pathologies, so the choice of the control class is arbitrary.
        is_control = labels == labels.min()
    return (~is_control).where(labels.notna(), ~is_healthy)


def _match_recordings(rows: pd.DataFrame, recordings: pd.DataFrame) -> pd.DataFrame:
    """Return the `recordings` of each row, indexed like `rows`.

    A row without an `utterance` matches all recordings of its session.
    """
    keys = rows[["session_id", "utterance"]].reset_index(names="row")
    pairs = keys.merge(recordings, on="session_id", suffixes=("_in_split", ""))
    is_match = pairs["utterance_in_split"].isna() | (
        pairs["utterance_in_split"] == pairs["utterance"]
    )
    return pairs[is_match].set_index("row")


def _find_leaked_values(rows: pd.DataFrame, column: str, subsets: pd.Series) -> list[Any]:
    """Return the sorted values of `column` that occur in multiple `subsets`."""
    subset_counts = rows.join(subsets.rename("subset")).groupby(column)["subset"].nunique()
    return subset_counts.index[subset_counts > 1].tolist()


def _find_leaked_duplicates(recordings: pd.DataFrame, subsets: pd.Series) -> list[list[str]]:
    """Return the recording ids of each `audio_hash` that occurs in multiple `subsets`."""
    leaked_hashes = _find_leaked_values(recordings, "audio_hash", subsets)
    leaked_recordings = recordings[recordings["audio_hash"].isin(leaked_hashes)]
    return sorted(
        sorted(set(ids)) for _, ids in leaked_recordings.groupby("audio_hash")["recording_id"]
    )


def _find_bad_recordings(rows: pd.DataFrame, metadata: CorpusMetadata) -> dict[str, str]:
    """Return the reason, by recording id, for each recording in the exclusions or errata."""
    tables = []
    if metadata.exclusions is not None:
        tables.append(metadata.exclusions)
    if metadata.errata is not None:
        errata = metadata.errata
        recording_ids = errata["session_id"].astype("str") + "-" + errata["utterance"]
        tables.append(errata.assign(recording_id=recording_ids, reason=errata["erratum_reason"]))
    if not tables:
        return {}
    bad_recordings = pd.concat(tables)[["recording_id", "session_id", "utterance", "reason"]]
    matches = _match_recordings(rows, bad_recordings).sort_values("recording_id", kind="stable")
    return dict(zip(matches["recording_id"], matches["reason"], strict=True))
