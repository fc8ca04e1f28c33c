"""Parsing of a user's predictions, and their validation against a cohort's sessions."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from svdcurate.analysis.scoring.cohort import ReleasedCohort
from svdcurate.analysis.scoring.scorers import Scorer
from svdcurate.corpora.table_rows import COLUMNS
from svdcurate.errors import TableError, UsageError
from svdcurate.io.audio.discovery import StrPath
from svdcurate.io.console import format_list, pluralize
from svdcurate.io.tables.reader import parse_user_table, read_user_table
from svdcurate.io.tables.user_table import UserTable
from svdcurate.models.folds import CROSS_VALIDATION, HELD_OUT_CORPUS, HOLDOUT

type PredictionsLike = pd.Series | pd.DataFrame | StrPath

_KEY_ALIASES = {"session_id": COLUMNS["session_id"], "repeat": ()}
_SCHEMES = (CROSS_VALIDATION, HOLDOUT, HELD_OUT_CORPUS)


@dataclass(frozen=True)
class ParsedPredictions:
    """Validated predictions for a cohort."""

    rows: pd.DataFrame  # `session_id`, `repeat` and the columns of `Scorer.parse_values`
    scheme: str  # one of _SCHEMES
    description: str  # a sentence on how the predictions were interpreted


def read_predictions(predictions: PredictionsLike, scorer: Scorer) -> ParsedPredictions:
    """Parse `predictions`, and raise TableError unless they cover the cohort of `scorer`."""
    cohort = scorer.cohort
    table = _to_user_table(predictions, scorer)
    table.require_columns("session_id")
    if table.cells.empty:
        raise TableError(f"{table.name} has no rows. Provide one row per session.")
    with table.collect_errors():
        rows = _parse_rows(table, scorer)
        is_corpus_held_out = _parse_scheme(table) == HELD_OUT_CORPUS
    test_session_ids = cohort.split.loc[cohort.split["split"] == "test", "session_id"]
    scheme = CROSS_VALIDATION
    if is_corpus_held_out:
        scheme = HELD_OUT_CORPUS
    elif rows["session_id"].isin(test_session_ids).all():
        scheme = HOLDOUT
    _validate_repeats(table, rows["repeat"], cohort.repeats if scheme == CROSS_VALIDATION else [0])
    return ParsedPredictions(rows, scheme, _validate_coverage(table.name, rows, cohort, scheme))


def _parse_scheme(table: UserTable) -> str | None:
    """Return the value of the column `scheme`, or None without it. Reject a mix of values."""
    if "scheme" not in table.cells:
        return None
    schemes = table.parse_choices("scheme", {scheme: scheme for scheme in _SCHEMES}).fillna("")
    is_different = schemes != schemes.iloc[0]
    table.reject_rows(is_different, "scheme", "All rows must have the same scheme.")
    return schemes.iloc[0]


def _parse_rows(table: UserTable, scorer: Scorer) -> pd.DataFrame:
    """Return the columns of `ParsedPredictions.rows`, and reject each invalid cell."""
    rows = scorer.parse_values(table)
    rows["session_id"] = _parse_session_ids(table, scorer.cohort)
    rows["repeat"] = table.parse_identifiers("repeat") if "repeat" in table.cells else 0
    table.reject_rows(
        rows.duplicated(["repeat", "session_id"]) & rows["repeat"].notna(),
        "session_id",
        "A previous row has the same session_id. Provide one score per session, such as the mean "
        "of its recordings, and identify cross-validation repeats with a column repeat.",
    )
    return rows


def _to_user_table(predictions: PredictionsLike, scorer: Scorer) -> UserTable:
    """Read `predictions` from a path, or convert them so that they are parsed like a file."""
    aliases = {**_KEY_ALIASES, **scorer.column_aliases}
    if "corpus" in scorer.cohort.split:
        aliases["scheme"] = ()
    if isinstance(predictions, pd.Series):
        predictions = predictions.to_frame(scorer.series_column)
        if predictions.index.nlevels == 1:
            predictions = predictions.rename_axis("session_id")
    if isinstance(predictions, pd.DataFrame):
        index_levels = [
            name for name in predictions.index.names if name is not None and name not in predictions
        ]
        if index_levels:
            predictions = predictions.reset_index(index_levels)
        content = predictions.rename(columns=str).astype("str").to_parquet(index=False)
        return parse_user_table(content, "The table of predictions", aliases)
    if isinstance(predictions, np.ndarray | list | tuple):
        raise UsageError(
            f"predictions is of type {type(predictions).__name__}, which has no session ids. "
            "Pass pd.Series(scores, X.index)."
        )
    return read_user_table(Path(predictions).expanduser(), aliases)


def _parse_session_ids(table: UserTable, cohort: ReleasedCohort) -> pd.Series:
    """Return the column `session_id` with the dtype and the letter case that `cohort` uses."""
    valid_ids = cohort.split["session_id"]
    if valid_ids.dtype.kind == "i":
        session_ids = table.parse_identifiers("session_id")
    else:
        id_by_casefolded = dict(zip(valid_ids.str.casefold(), valid_ids, strict=True))
        raw_ids = table.cells["session_id"]
        session_ids = raw_ids.where(
            raw_ids.isin(valid_ids), raw_ids.str.casefold().map(id_by_casefolded)
        )
    is_unknown = ~session_ids.isin(valid_ids)
    table.reject_rows(
        is_unknown,
        "session_id",
        f"The cohort {cohort.name} of version {cohort.release.version} has no such session "
        f"({pluralize(is_unknown.sum(), 'row')} in total). "
        f"Use the session ids in splits/{cohort.name}.csv.",
    )
    return session_ids if is_unknown.any() else session_ids.astype(valid_ids.dtype)


def _validate_repeats(table: UserTable, repeats: pd.Series, valid_repeats: list[int]) -> None:
    """Raise TableError unless `repeats` contains one of `valid_repeats`, or all of them."""
    table.reject_rows(
        ~repeats.isin(valid_repeats),
        "repeat",
        f"Valid for these sessions: {format_list(valid_repeats)}.",
    )
    if 1 < repeats.nunique() < len(valid_repeats):
        missing_repeats = sorted(set(valid_repeats) - set(repeats))
        raise TableError(
            f"{table.name} is missing repeat {format_list(missing_repeats)}. "
            "Provide one repeat, or all of them."
        )


def _validate_coverage(
    table_name: str, rows: pd.DataFrame, cohort: ReleasedCohort, scheme: str
) -> str:
    """Return a sentence on the sessions that `rows` cover, or raise TableError if any is missing.

    Each repeat must cover either all sessions of `cohort`, or those that the frame-level models
    use. For the `scheme` "test", only the test subset counts.
    """
    splits_by_qualifier = {"": cohort.split}
    if utterance := cohort.frame_utterance:
        splits_by_qualifier[f" with {utterance}"] = cohort.select_complete_sessions(utterance)
    if scheme == HOLDOUT:
        splits_by_qualifier = {
            qualifier: split[split["split"] == "test"]
            for qualifier, split in splits_by_qualifier.items()
        }
    ids_by_repeat = {repeat: set(ids) for repeat, ids in rows.groupby("repeat")["session_id"]}

    for qualifier, split in splits_by_qualifier.items():
        expected_ids = set(split["session_id"])
        if all(ids == expected_ids for ids in ids_by_repeat.values()):
            sessions = pluralize(len(split), "session") + qualifier
            if scheme == HOLDOUT:
                return f"Taken as predictions for the test part: {sessions}."
            if scheme == HELD_OUT_CORPUS:
                return f"Taken as predictions of models trained on the other corpora: {sessions}."
            repeats = format_list(ids_by_repeat)
            return f"Taken as out-of-fold predictions: {sessions}, repeat {repeats}."

    smallest_repeat = min(ids_by_repeat, key=lambda repeat: len(ids_by_repeat[repeat]))
    all_ids = set(splits_by_qualifier[""]["session_id"])
    missing_ids = sorted(all_ids - ids_by_repeat[smallest_repeat])
    scope = cohort.name
    if scheme == HOLDOUT:
        scope = f"the test subset of {scope}"
    if len(ids_by_repeat) > 1:
        scope += f" in repeat {smallest_repeat}"
    raise TableError(
        f"{table_name} is missing {pluralize(len(missing_ids), 'session')} of {scope}: "
        f"{format_list(missing_ids)}. Score every session out of fold, or only the test subset."
    )
