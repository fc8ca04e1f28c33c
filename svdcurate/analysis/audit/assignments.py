"""Normalization of every split layout to one `(id, subset, fold)` per row."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cache
from itertools import combinations

import pandas as pd

from svdcurate.analysis.audit.discovery import LIST_SUFFIXES
from svdcurate.analysis.audit.identifiers import TextIdResolver, resolve_integer_ids
from svdcurate.analysis.audit.subset_names import ParsedName, parse_subsets_and_folds
from svdcurate.analysis.audit.tables import get_fold_columns
from svdcurate.errors import TableError
from svdcurate.io.tables.reader import SHEET_COLUMN
from svdcurate.io.tables.user_table import UserTable

_LIST_SUFFIX_PATTERN = re.compile(
    f"({'|'.join(map(re.escape, LIST_SUFFIXES))})(\\.gz)?$", re.IGNORECASE
)
_KALDI_CV_PATTERN = re.compile(r"(^|/)cv(?=\.\w+$|/(wav\.scp|utt2spk|segments)$)")


@dataclass(frozen=True)
class Assignments:
    """The rows of a split, in a form that is independent of its layout.

    Attributes
    ----------
    rows : DataFrame
        `session_id`, `utterance`, `label` and `subset`, of which the last three are nullable.
        Provenance is in `source` (the file), `sheet`, `variant` (the other tokens of the file name
        and keys), `has_inferred_id` and `has_fold_cell` (the fold is not only from a name).
    folds : DataFrame
        The nullable fold of each row, with a column for each cross-validation scheme. Only a
        single table can have several columns, or one that is not named `fold`.
    is_single_table : bool
        Whether the split is one table. No file can then be missing, and folds may be any text.
    """

    rows: pd.DataFrame
    folds: pd.DataFrame
    is_single_table: bool


def normalize_table(
    table: UserTable,
    resolver: TextIdResolver | None,
    file_name: str | None = None,
    ignored_subsets: Collection[str] = (),
) -> Assignments:
    """Resolve the id, subset and fold of each row of `table`.

    Subsets and folds come from the columns, the document keys and `file_name`, which is None for a
    table that defines a complete split. `ignored_subsets` are not read from `file_name`. Ids are
    integers if `resolver` is None.
    """
    source = file_name or table.name
    columns = ["label", "split", "fold", "key_path", "inferred_id"]
    cells = table.cells.reindex(columns=columns).astype("str")
    has_inferred_id = cells["inferred_id"].notna()
    if has_inferred_id.any() and re.search("speaker|sprecher|spk", source.casefold()):
        raise TableError(f"{source} appears to list speakers. List sessions or recordings instead.")

    parsed_name = _parse_file_name(file_name or "", ignored_subsets)

    @cache
    def resolve_row(key_path: str, subset: str, fold: str) -> tuple[str | None, str | None, str]:
        return _merge_assignments(source, parsed_name, key_path, subset, fold)

    row_values = cells[["key_path", "split", "fold"]].fillna("").to_numpy()
    resolved_rows = pd.DataFrame(
        [resolve_row(*values) for values in row_values],
        index=cells.index,
        columns=["subset", "fold", "variant"],
        dtype="str",
    )
    ids = resolver.resolve_ids(table) if resolver else resolve_integer_ids(table)
    rows = ids.assign(
        label=cells["label"],
        subset=resolved_rows["subset"],
        source=source,
        sheet=table.extra_columns.get(SHEET_COLUMN),
        variant=resolved_rows["variant"],
        has_inferred_id=has_inferred_id,
        has_fold_cell=cells["fold"].notna(),
    )
    if file_name is None:
        return Assignments(rows, table.cells[get_fold_columns(table)], is_single_table=True)
    return Assignments(rows, resolved_rows[["fold"]], is_single_table=False)


def concat_assignments(per_file: Sequence[Assignments]) -> Assignments:
    """Concatenate the assignments of list files, and resolve cross-file dependencies."""
    rows = pd.concat([assignments.rows for assignments in per_file], ignore_index=True)
    folds = pd.concat([assignments.folds for assignments in per_file], ignore_index=True)
    rows["subset"] = _resolve_eval_subset(rows)
    return _resolve_variants(Assignments(rows, folds, is_single_table=False))


def _parse_file_name(file_name: str, ignored_subsets: Collection[str]) -> ParsedName:
    """Parse `file_name` without its suffix. A file or Kaldi directory named cv means val."""
    stem = _LIST_SUFFIX_PATTERN.sub("", _KALDI_CV_PATTERN.sub(r"\1val", file_name))
    return parse_subsets_and_folds(stem, ignored_subsets)


def _merge_assignments(
    source: str, parsed_name: ParsedName, key_path: str, subset_cell: str, fold_cell: str
) -> tuple[str | None, str | None, str]:
    """Return a row's subset, fold and variant, from its file name, parent keys and cells."""
    parsed_keys = parse_subsets_and_folds(key_path)
    subsets = {*parsed_keys.subsets, subset_cell} - {""}
    # In a file such as train_test.json, the content distinguishes the subsets.
    if len(parsed_name.subsets) < 2 or not subsets:
        subsets |= parsed_name.subsets
    if subsets in ({"eval", "test"}, {"eval", "val"}):
        subsets.remove("eval")
    folds = {*parsed_name.folds, *parsed_keys.folds, fold_cell} - {""}
    for names in (subsets, {f"fold {fold}" for fold in folds}):
        if len(names) > 1:
            raise TableError(
                f"{source} assigns rows to both {' and '.join(sorted(names))}. Rename or remove it."
            )
    variant = parsed_name.variant + parsed_keys.variant
    return next(iter(subsets), None), next(iter(folds), None), variant


def _resolve_eval_subset(rows: pd.DataFrame) -> pd.Series:
    """Return `subset` with eval replaced by val if there is a test subset, and by test if not."""
    subsets = set(rows["subset"])
    if {"val", "eval", "test"} <= subsets:
        source = rows.loc[rows["subset"] == "eval", "source"].iloc[0]
        raise TableError(
            f"{source}: eval is ambiguous, because the split also has val and test subsets. "
            "Rename or remove it."
        )
    return rows["subset"].replace("eval", "val" if "test" in subsets else "test")


def _resolve_variants(assignments: Assignments) -> Assignments:
    """Convert numbered variants to folds if they assign the same sessions differently.

    Variants such as train_healthy and train_ill form one subset. Merging variants that conflict,
    such as train_1, test_1, train_2 and test_2, would report a false leak.
    """
    rows = assignments.rows
    if rows["variant"].nunique() < 2:
        return assignments
    folds = assignments.folds["fold"]
    groups = rows["subset"].fillna("") + folds.fillna("")
    splits_by_variant = {
        str(variant): variant_groups.groupby(rows["session_id"]).agg(frozenset).to_dict()
        for variant, variant_groups in groups.groupby(rows["variant"])
        if variant_groups.nunique() > 1
    }
    for first, second in combinations(splits_by_variant, 2):
        if not _has_conflict(splits_by_variant[first], splits_by_variant[second]):
            continue
        fold_by_variant = _parse_variant_numbers(rows["variant"].unique(), splits_by_variant)
        if fold_by_variant and folds.isna().all():
            folds = rows["variant"].map(fold_by_variant).astype("str")
            return replace(assignments, folds=folds.to_frame("fold"))
        sources = rows.groupby("variant")["source"].first()
        raise TableError(
            f"{sources[first]} and {sources[second]} belong to file sets that assign the same "
            "sessions differently, so they may be one split or several. Audit each set separately."
        )
    return assignments


def _has_conflict(first: dict[object, object], second: dict[object, object]) -> bool:
    """Return whether two splits, by session id, share most sessions and differ on any of them."""
    shared_sessions = first.keys() & second.keys()
    if len(shared_sessions) <= min(len(first), len(second)) / 2:
        return False
    return any(first[session_id] != second[session_id] for session_id in shared_sessions)


def _parse_variant_numbers(
    variants: Collection[str], split_variants: Collection[str]
) -> dict[str, str]:
    """Return the fold number of each of `variants` that has one.

    The result is empty unless the `split_variants`, which each have multiple subsets, differ in
    exactly one number.
    """
    if len({re.sub(r"\d+", "", variant) for variant in split_variants}) > 1:
        return {}
    numbers = {variant: set(re.findall(r"\d+", variant)) for variant in variants}
    shared_numbers = set.intersection(*(numbers[variant] for variant in split_variants))
    distinct_numbers = {variant: numbers[variant] - shared_numbers for variant in variants}
    if any(len(distinct_numbers[variant]) != 1 for variant in split_variants):
        return {}
    return {
        variant: str(int(min(values))) for variant, values in distinct_numbers.items() if values
    }
