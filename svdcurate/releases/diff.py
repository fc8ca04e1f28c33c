"""Comparison of two releases."""

from collections.abc import Iterator
from operator import itemgetter
from pathlib import Path
from typing import TypedDict

import numpy as np
import pandas as pd

from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.curation.outliers.storage import load_limits
from svdcurate.curation.privacy.pseudonyms import SITE_CODE_PATTERN
from svdcurate.errors import wrap_os_errors
from svdcurate.io.files import read_json
from svdcurate.io.tables.parquet import read_table
from svdcurate.releases.assignments import extract_split_assignment
from svdcurate.releases.release import Release
from svdcurate.splits.assignment import find_released_subsets
from svdcurate.splits.released_assignment import SUBSETS

_MAX_LINES = 8


class RecordingChanges(TypedDict):
    """The differences between the feature tables of two releases."""

    added: list[str]  # recording ids
    removed: list[str]
    changed: list[str]
    changed_by_column: dict[str, int]  # number of changed recordings, for each column with any
    columns_added: list[str]
    columns_removed: list[str]


class SpeakerMove(TypedDict):
    """A speaker whose subset differs between two releases."""

    speaker_id: int | str
    old: str  # a subset, or several joined by " and "
    new: str


class SplitChanges(TypedDict):
    """The numbers of speakers by which a cohort's split differs between two releases."""

    speakers_added: int
    speakers_removed: int
    speakers_in_another_part: int


class ValueChange(TypedDict):
    """A limit or a metric that differs between two releases."""

    name: str
    old: float | None  # None if that release does not have it
    new: float | None


class ReleaseDiff(TypedDict):
    """The result of `diff`."""

    old: str  # version
    new: str
    synthetic: bool  # whether either release is synthetic
    recordings: RecordingChanges
    moves: list[SpeakerMove]
    splits: dict[str, SplitChanges]  # for each cohort that both releases have
    limits: list[ValueChange]
    metrics: list[ValueChange]


@wrap_os_errors()
def diff(old: str | Path, new: str | Path) -> ReleaseDiff:
    """Compare two releases: recordings, splits, limits and scores.

    Parameters
    ----------
    old, new : str or path
        Each a release's directory or zip, or its version in the current workspace.

    Returns
    -------
    dict
        `recordings` has the ids `added`, `removed` and `changed`, and the columns that differ.
        `moves` lists the speakers whose subset changed, and `splits` counts speakers by cohort.
        `limits` and `metrics` list each change as `name`, `old` and `new`. Also the versions `old`
        and `new`, and `synthetic`.

    Raises
    ------
    ReleaseError
        If either is missing or damaged.

    Examples
    --------
    >>> svdcurate.diff("releases/1.0.0", "releases/1.0.0")["recordings"]["changed"]
    []
    """
    old_release = Release.open(old)
    new_release = Release.open(new)
    return ReleaseDiff(
        old=old_release.version,
        new=new_release.version,
        synthetic=old_release.manifest["synthetic"] or new_release.manifest["synthetic"],
        recordings=_compare_recordings(
            read_table(old_release.directory / "features.parquet"),
            read_table(new_release.directory / "features.parquet"),
        ),
        moves=_find_moves(old_release, new_release),
        splits={
            cohort: _compare_splits(old_release, new_release, cohort)
            for cohort in new_release.manifest["cohorts"]
            if cohort in old_release.manifest["cohorts"]
        },
        limits=_compare_values(_read_limits(old_release), _read_limits(new_release)),
        metrics=_compare_values(_read_metrics(old_release), _read_metrics(new_release)),
    )


def _compare_recordings(old: pd.DataFrame, new: pd.DataFrame) -> RecordingChanges:
    old = old.set_index("recording_id")
    new = new.set_index("recording_id")
    old_rows, new_rows = old.align(new, join="inner")
    if "site" in old and "site" in new:
        old_rows["site"] = _translate_sites(old_rows["site"], new_rows["site"])
    is_changed = pd.DataFrame(
        {column: _find_changed_values(old_rows[column], new_rows[column]) for column in old_rows}
    )
    change_counts = is_changed.sum()
    return {
        "added": new.index.difference(old.index).tolist(),
        "removed": old.index.difference(new.index).tolist(),
        "changed": is_changed.index[is_changed.any(axis=1)].tolist(),
        "changed_by_column": change_counts[change_counts > 0].to_dict(),
        "columns_added": new.columns.difference(old.columns).tolist(),
        "columns_removed": old.columns.difference(new.columns).tolist(),
    }


def _translate_sites(before: pd.Series, after: pd.Series) -> pd.Series:
    """Return `before` in the terms of `after`, if one has site names and the other has codes.

    Format 2 released names. Without the key, names and codes are paired one to one, those that
    share the most recordings first.
    """
    if _has_site_codes(before) == _has_site_codes(after):
        return before
    pair_counts = pd.DataFrame({"before": before, "after": after}).value_counts()
    translation: dict[str, str] = {}
    for site_before, site_after in pair_counts.index.tolist():
        if site_before not in translation and site_after not in translation.values():
            translation[site_before] = site_after
    return before.map(translation).astype("str").fillna(before)


def _has_site_codes(sites: pd.Series) -> bool:
    return bool(sites.dropna().str.fullmatch(SITE_CODE_PATTERN).all())


def _find_changed_values(before: pd.Series, after: pd.Series) -> pd.Series:
    """Return a mask of the values that differ. Two nulls are equal."""
    if before.dtype == after.dtype == "float64":
        # The tolerance covers rounding differences between CPUs.
        is_close = np.isclose(before, after, rtol=1e-5, atol=1e-6, equal_nan=True)
        return pd.Series(~is_close, before.index)
    is_equal = (before == after).fillna(False) | (before.isna() & after.isna())
    return ~is_equal.astype(bool)


def _find_moves(old: Release, new: Release) -> list[SpeakerMove]:
    """Return the speakers of `new` who were in another subset in `old`, under any id or cohort."""
    columns = ["session_id", "speaker_id", "audio_hash"]
    recordings = read_table(new.directory / "features.parquet", columns)
    assignments = [extract_split_assignment(old), extract_split_assignment(new)]
    released_subsets = find_released_subsets(
        assignments, sessions=recordings, recordings=recordings
    )
    moves = []
    for speaker_id, rows in released_subsets.groupby("speaker_id"):
        old_subsets = _join_subsets(rows.loc[rows["release_index"] == 0, "split"])
        new_subsets = _join_subsets(rows.loc[rows["release_index"] == 1, "split"])
        if old_subsets and new_subsets and old_subsets != new_subsets:
            moves.append(SpeakerMove(speaker_id=speaker_id, old=old_subsets, new=new_subsets))
    return moves


def _join_subsets(subsets: pd.Series) -> str:
    return " and ".join(sorted(set(subsets), key=SUBSETS.index))


def _compare_splits(old: Release, new: Release, cohort: str) -> SplitChanges:
    old_subsets = _read_speaker_subsets(old, cohort)
    new_subsets = _read_speaker_subsets(new, cohort)
    common_speakers = old_subsets.keys() & new_subsets.keys()
    return SplitChanges(
        speakers_added=len(new_subsets) - len(common_speakers),
        speakers_removed=len(old_subsets) - len(common_speakers),
        speakers_in_another_part=sum(
            old_subsets[speaker_id] != new_subsets[speaker_id] for speaker_id in common_speakers
        ),
    )


def _read_speaker_subsets(release: Release, cohort: str) -> dict[int | str, str]:
    """Return the subset of each speaker of `cohort`, by speaker id."""
    split = read_table(release.directory / "splits" / f"{cohort}.parquet")
    return split.groupby("speaker_id")["split"].first().to_dict()


def _read_metrics(release: Release) -> dict[str, float]:
    """Return the main metrics of `release`, by "COHORT MODEL METRIC"."""
    return {
        f"{cohort} {model} {metric}": scores[metric]
        for cohort, models in read_json(release.directory / "metrics.json").items()
        for model, scores in models.items()
        for metric in ("uar", "auc", "r2", "rho")
        if scores.get(metric) is not None
    }


def _read_limits(release: Release) -> dict[str, float]:
    """Return the finite outlier and screening limits of `release`, by a descriptive name."""
    limits_directory = release.directory / "limits"
    intervals = {}
    for cohort in release.manifest["cohorts"]:
        limits = load_limits(limits_directory / f"{cohort}.json")
        rows = zip(limits.columns, limits.raw_lower, limits.raw_upper, strict=True)
        for column, lower, upper in rows:
            intervals[f"{cohort} {column}"] = (lower, upper)
    screening_limits = ScreeningLimits.load(limits_directory / "screening.json")
    for group, fences in screening_limits.groups.items():
        for column, fence in fences.items():
            interval = (fence.limits.raw_lower[0], fence.limits.raw_upper[0])
            intervals[f"screening {column} for {group},"] = interval
    values = {}
    for name, (lower, upper) in intervals.items():
        if np.isfinite(lower):
            values[f"{name} lower"] = float(lower)
        if np.isfinite(upper):
            values[f"{name} upper"] = float(upper)
    return values


def _compare_values(old: dict[str, float], new: dict[str, float]) -> list[ValueChange]:
    return [
        ValueChange(name=name, old=old.get(name), new=new.get(name))
        for name in old | new
        if old.get(name) != new.get(name)
    ]


def format_diff(changes: ReleaseDiff) -> str:
    """Format the result of `diff` for the terminal."""
    title = f"From {changes['old']} to {changes['new']}"
    if changes["synthetic"]:
        title += " (SYNTHETIC)"
    lines = [
        title,
        *_format_recordings(changes["recordings"]),
        *_format_moves(changes["moves"]),
        *_format_splits(changes["splits"]),
        *_format_limits(changes["limits"]),
        *_format_metrics(changes["metrics"]),
    ]
    return "\n".join(lines)


def _format_recordings(changes: RecordingChanges) -> Iterator[str]:
    yield (
        f"Recordings: {len(changes['added']):,} added, {len(changes['removed']):,} removed, "
        f"{len(changes['changed']):,} changed"
    )
    for column, count in list(changes["changed_by_column"].items())[:_MAX_LINES]:
        yield f"  {column}: {count:,} changed"
    if changes["columns_added"]:
        yield f"  columns added: {', '.join(changes['columns_added'])}"
    if changes["columns_removed"]:
        yield f"  columns removed: {', '.join(changes['columns_removed'])}"


def _format_moves(moves: list[SpeakerMove]) -> Iterator[str]:
    ids_by_direction: dict[str, list[str]] = {}
    for move in moves:
        direction = f"{move['old']} -> {move['new']}"
        ids_by_direction.setdefault(direction, []).append(str(move["speaker_id"]))
    yield f"Speakers in another subset: {len(moves):,}"
    for direction, speaker_ids in ids_by_direction.items():
        yield f"  {direction}: {', '.join(speaker_ids)}"


def _format_splits(splits: dict[str, SplitChanges]) -> Iterator[str]:
    yield "Speakers in the cohorts:"
    for cohort, counts in splits.items():
        yield (
            f"  {cohort}: {counts['speakers_added']} added, {counts['speakers_removed']} removed, "
            f"{counts['speakers_in_another_part']} in another subset"
        )


def _format_limits(changes: list[ValueChange]) -> Iterator[str]:
    """Yield the counts of changed limits, then those with the largest relative change."""
    ranked_changes: list[tuple[float, ValueChange]] = []
    for change in changes:
        old = change["old"]
        new = change["new"]
        if old is not None and new is not None:
            relative_change = abs(new - old) / (abs(new) + abs(old))
            ranked_changes.append((relative_change, change))
    ranked_changes.sort(key=itemgetter(0), reverse=True)
    other_count = len(changes) - len(ranked_changes)
    yield f"Limits: {len(ranked_changes):,} changed, {other_count:,} added or removed"
    for _, change in ranked_changes[:_MAX_LINES]:
        yield _format_change(change)
    if len(ranked_changes) > _MAX_LINES:
        yield f"  and {len(ranked_changes) - _MAX_LINES:,} more; -o FILE.json lists all"


def _format_metrics(changes: list[ValueChange]) -> Iterator[str]:
    yield "Metrics:" if changes else "Metrics: unchanged"
    for change in changes:
        if change["name"].endswith("uar"):
            yield _format_change(change)


def _format_change(change: ValueChange) -> str:
    return f"  {change['name']}: {_format_value(change['old'])} -> {_format_value(change['new'])}"


def _format_value(value: float | None) -> str:
    return "none" if value is None else f"{value:.3g}"
