"""Formatting of an audit's result for the terminal."""

from collections.abc import Sequence

from svdcurate.analysis.audit.result import AuditResult, OverlapCounts, PartitionResult
from svdcurate.splits.summary_types import GroupStatistics

_MAX_DISPLAYED_FOLDS = 10
_MAX_DISPLAYED_ITEMS = 6


def format_audit(result: AuditResult) -> str:
    """Return a multi-line summary of `result`. Its last line states whether there is a leak."""
    lines = []
    for name, partition in result["partitions"].items():
        fold_counts = [counts for counts in result["counts"] if counts["partition"] == name]
        lines += _format_partition(name, partition, fold_counts)
    for class_name in ("cases", "controls"):
        statistics = result["balance"][class_name]
        if statistics["speakers"]:
            lines.append(_format_class_statistics(class_name, statistics))
    lines.append(f"known bad recordings: {_format_items(list(result['known_bad_recordings']))}")

    unknown_sessions = result["sessions_without_metadata"]
    if unknown_sessions:
        lines.append(f"sessions without metadata: {_format_items(unknown_sessions)}")
    if mismatch_count := result["labels_against_metadata"]:
        lines.append(f"rows whose label contradicts the metadata: {mismatch_count:,}")
    if result["synthetic"]:
        lines.append("This data is SYNTHETIC.")
    if result["leak"]:
        lines.append("LEAK: scores on this split are inflated. Split by speaker.")
    elif unknown_sessions:
        lines.append("No leak found among the sessions with metadata.")
    else:
        lines.append("No leak found.")
    return "\n".join(lines)


def _format_partition(
    name: str, partition: PartitionResult, fold_counts: Sequence[OverlapCounts]
) -> list[str]:
    details = [_format_counts(counts) for counts in fold_counts[:_MAX_DISPLAYED_FOLDS]]
    speakers = partition["speakers_on_several_sides"]
    details.append(f"speakers in multiple subsets: {_format_items(speakers)}")
    if sessions := partition["sessions_on_several_sides"]:
        details.append(f"sessions in multiple subsets: {_format_items(sessions)}")

    duplicates = partition["identical_takes_on_several_sides"]
    if duplicates is None:
        duplicates_text = "not checked; requires a workspace with the feature table"
    else:
        duplicates_text = _format_items([" = ".join(group) for group in duplicates])
    details.append(f"identical recordings in multiple subsets: {duplicates_text}")

    uars = {"age": partition["uar_of_age_alone"], "date": partition["uar_of_date_alone"]}
    scores = [f"{covariate} {uar:.2f}" for covariate, uar in uars.items() if uar is not None]
    if scores:
        details.append(f"UAR without audio: {', '.join(scores)}")
    sizes = ", ".join(f"{subset}: {count:,}" for subset, count in partition["sides"].items())
    return [f"{name} ({sizes})", *(f"  {line}" for line in details)]


def _format_counts(counts: OverlapCounts) -> str:
    prefix = "" if counts["fold"] is None else f"fold {counts['fold']}: "
    return (
        f"{prefix}sessions: train {counts['sessions_train']:,}, val {counts['sessions_val']:,}, "
        f"test {counts['sessions_test']:,}; also in train: {counts['test_speakers_in_train']:,} of "
        f"{counts['speakers_test']:,} test speakers, "
        f"{counts['test_sessions_in_train']:,} test sessions"
    )


def _format_class_statistics(class_name: str, statistics: GroupStatistics) -> str:
    line = f"{class_name}: {statistics['speakers']:,} speakers"
    line += f", {statistics['female_pct']:.0f}% women"
    if statistics["mean_age"] is not None:
        line += f", mean age {statistics['mean_age']:.0f}"
    if statistics["median_year"] is not None:
        line += f", median recording year {statistics['median_year']}"
    return line


def _format_items(items: Sequence[object]) -> str:
    """Return the number of `items`, followed by the first _MAX_DISPLAYED_ITEMS of them."""
    if not items:
        return "none"
    displayed_items = [str(item) for item in items[:_MAX_DISPLAYED_ITEMS]]
    if len(items) > _MAX_DISPLAYED_ITEMS:
        displayed_items.append("…")
    return f"{len(items):,} ({', '.join(displayed_items)})"
