"""Loading of a split from a table, a directory or several files."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path, PurePosixPath

import pandas as pd

from svdcurate.analysis.audit.assignments import Assignments, concat_assignments, normalize_table
from svdcurate.analysis.audit.discovery import SplitFiles, discover_files
from svdcurate.analysis.audit.documents import (
    DOCUMENT_SUFFIXES,
    MAX_LIST_BYTES,
    get_format_suffix,
    is_json_table,
)
from svdcurate.analysis.audit.identifiers import TextIdResolver
from svdcurate.analysis.audit.list_files import (
    make_audio_list,
    normalize_list_columns,
    read_list_file,
)
from svdcurate.analysis.audit.partitions import Partition, build_partitions
from svdcurate.analysis.audit.subset_names import find_common_subsets, has_subset_or_fold
from svdcurate.analysis.audit.tables import normalize_assignment_columns, read_split_table
from svdcurate.errors import SvdcurateError, TableError, UsageError
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.tables.reader import NoHeaderError

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Split:
    """A loaded split: the rows of its `Assignments`, their partitions, and a report per file."""

    rows: pd.DataFrame
    partitions: list[Partition]
    file_descriptions: dict[str, str] = field(default_factory=dict)
    skip_reasons: dict[str, str] = field(default_factory=dict)


def load_split(
    paths: Sequence[Path], sessions: pd.DataFrame, resolver: TextIdResolver | None
) -> Split:
    """Load the split in `paths`, for the corpus whose metadata is `sessions`.

    `resolver` is None if the corpus has integer ids.
    """
    if not paths:
        raise UsageError("`split` is empty. Pass a table, a directory or several files.")
    if len(paths) > 1 or not _is_table_candidate(paths[0]):
        return _load_list_files(paths, sessions, resolver)
    try:
        table = read_split_table(paths[0], has_text_ids=resolver is not None)
    except NoHeaderError:
        try:
            return _load_list_files(paths, sessions, resolver)
        except SvdcurateError as error:
            raise TableError(
                f"{paths[0]} has no header row with session_id or file, and split or fold. "
                f"Reading it as a list also failed: {error}"
            ) from error
    with table.collect_errors():
        assignments = normalize_table(normalize_assignment_columns(table), resolver)
    return Split(assignments.rows, build_partitions(assignments))


def _is_table_candidate(path: Path) -> bool:
    """Return False if `path` is a directory or a document that is not tabular."""
    suffix = get_format_suffix(path)
    if path.is_dir():
        return False
    if suffix != ".json" or path.suffix.lower() != suffix:
        return suffix not in DOCUMENT_SUFFIXES
    # The table reader reports a missing file, and has a higher size limit.
    return not path.is_file() or path.stat().st_size > MAX_LIST_BYTES or is_json_table(path)


def _load_list_files(
    paths: Sequence[Path], sessions: pd.DataFrame, resolver: TextIdResolver | None
) -> Split:
    files = discover_files(paths)
    if len(files.list_paths) == 1 and not files.audio_names and not files.explicit_names:
        [(name, path)] = files.list_paths.items()
        _log_skipped_files(files.skip_reasons)
        logger.info(f"{name}: read as the complete split.")
        split = load_split([path], sessions, resolver)
        descriptions = {name: "the whole split"}
        return replace(split, file_descriptions=descriptions, skip_reasons=files.skip_reasons)

    per_file, skip_reasons = _normalize_files(files, resolver)
    _log_skipped_files(skip_reasons)
    if not per_file:
        raise TableError(
            f"No file in {format_list(paths)} has a subset or fold. Use names such as train.txt, "
            "test.txt or fold_1.txt."
        )
    assignments = concat_assignments(per_file)
    if resolver is None:
        _validate_inferred_ids(assignments.rows, sessions)
    descriptions = _describe_files(assignments)
    for name, description in descriptions.items():
        logger.info(f"{name}: read as {description}.")
    return Split(assignments.rows, build_partitions(assignments), descriptions, skip_reasons)


def _normalize_files(
    files: SplitFiles, resolver: TextIdResolver | None
) -> tuple[list[Assignments], dict[str, str]]:
    """Return the assignments of each list and audio directory, and the skip reasons by name.

    An unusable file is skipped only if nothing indicates that it is part of the split.
    """
    has_text_ids = resolver is not None
    ignored_subsets = find_common_subsets([*files.list_paths, *files.audio_names])
    audio_by_directory: dict[str, list[str]] = {}
    for path in map(PurePosixPath, files.audio_names):
        audio_by_directory.setdefault(f"{path.parent}/", []).append(path.name)

    per_file = []
    skip_reasons = dict(files.skip_reasons)
    for name in [*files.list_paths, *audio_by_directory]:
        try:
            if name in files.list_paths:
                table = read_list_file(files.list_paths[name], has_text_ids=has_text_ids)
            else:
                table = make_audio_list(name, audio_by_directory[name])
            with table.collect_errors():
                table = normalize_list_columns(table, has_text_ids=has_text_ids)
                assignments = normalize_table(table, resolver, name, ignored_subsets)
        except SvdcurateError as error:
            if name in files.explicit_names or has_subset_or_fold(name):
                raise
            skip_reasons[name] = f"its name gives no part or fold, and: {error}"
            continue

        is_unassigned = assignments.rows["subset"].isna() & assignments.folds["fold"].isna()
        if not is_unassigned.any():
            per_file.append(assignments)
        elif not is_unassigned.all():
            raise TableError(
                f"{name}, row {is_unassigned.idxmax()} has no subset or fold. Add one."
            )
        elif name in files.explicit_names:
            raise TableError(
                f"{name} has no subset or fold. Add train, val, test or fold_1 to its name."
            )
        else:
            skip_reasons[name] = "neither its name nor its content gives a part or fold"
    return per_file, skip_reasons


def _validate_inferred_ids(rows: pd.DataFrame, sessions: pd.DataFrame) -> None:
    """Reject numbers without a column name if they fit row positions or speaker ids better."""
    inferred_rows = rows[rows["has_inferred_id"]]
    unknown_rows = inferred_rows[~inferred_rows["session_id"].isin(sessions["session_id"])]
    if unknown_rows.empty:
        return
    non_speaker_count = (~inferred_rows["session_id"].isin(sessions["speaker_id"])).sum()
    if (unknown_rows["session_id"] == 0).any():
        interpretation = "row positions"
    elif non_speaker_count < len(unknown_rows) / 2:
        interpretation = "speaker ids"
    else:
        return
    example = unknown_rows.sort_values("session_id").iloc[0]
    raise TableError(
        f"{example['source']}: {example['session_id']} is not a session id, and the numbers appear "
        f"to be {interpretation}. List sessions or recordings, or add a header row with session_id."
    )


def _describe_files(assignments: Assignments) -> dict[str, str]:
    """Return the subsets, folds and session count of each file, as `files_read` stores them."""
    descriptions = {}
    for source, rows in assignments.rows.join(assignments.folds).groupby("source"):
        groups = []
        if subsets := format_list(sorted(rows["subset"].dropna().unique())):
            groups.append(subsets)
        if folds := format_list(rows["fold"].dropna().unique()):
            groups.append(f"fold {folds}")
        details = pluralize(rows["session_id"].nunique(), "session")
        if rows["has_inferred_id"].any():
            details += ", read from numbers without a title"
        descriptions[str(source)] = f"{' in '.join(groups)} ({details})"
    return descriptions


def _log_skipped_files(skip_reasons: dict[str, str]) -> None:
    for name, reason in skip_reasons.items():
        logger.warning(f"{name}: skipped: {reason.rstrip('.')}.")
