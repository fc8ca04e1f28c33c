"""The split of a cohort whose target is a rating. It needs neither matching nor diagnoses."""

from collections.abc import Mapping, Sequence

import numpy as np
import pandas as pd

from svdcurate.errors import UsageError
from svdcurate.io.tables.column_names import normalize_column_name
from svdcurate.io.tables.schema import ColumnSchema
from svdcurate.splits.build import EXPLORATORY_THRESHOLD, MIN_SPEAKERS_PER_CLASS, CohortSplit
from svdcurate.splits.reasons import SessionExclusion
from svdcurate.splits.released_assignment import SUBSETS
from svdcurate.splits.selection import (
    SessionSelection,
    choose_key_near_max_size,
    describe_unshared_utterances,
    exclude_incomplete_sessions,
    exclude_later_sessions,
    exclude_linked_speakers,
    exclude_sessions,
    get_corpus_columns,
    join_subsets,
    list_corpora,
    select_sessions,
    select_shared_options,
)
from svdcurate.splits.summary_types import RatingSummary
from svdcurate.workspace.params import CohortParams, SplitParams

MIN_RATED_SPEAKERS = 2 * MIN_SPEAKERS_PER_CLASS  # the size of the smallest two-class cohort
_COLUMNS = ["session_id", "speaker_id", "sex", "age", "rating", "split"]


def list_rating_columns(columns: Mapping[str, ColumnSchema]) -> list[str]:
    """Return the names of the numeric columns among a corpus's extra `columns`."""
    return [name for name, schema in columns.items() if schema.dtype in ("float64", "Int64")]


def resolve_rating_column(name: str, columns: Mapping[str, ColumnSchema], params_key: str) -> str:
    """Return the one of the extra `columns` that matches `name`, ignoring case and punctuation.

    Raise UsageError, which names `params_key`, if it is missing or not numeric.
    """
    rating_columns = list_rating_columns(columns)
    normalized_name = normalize_column_name(name)
    matches = [column for column in columns if normalize_column_name(column) == normalized_name]
    if not matches:
        message = f"'{name}' is not a metadata column of the dataset. Add it to source.columns"
    elif matches[0] not in rating_columns:
        message = (
            f"The column {matches[0]} contains text, but a rating must be numeric. Make each of "
            "its cells a number or empty"
        )
    else:
        return matches[0]
    if rating_columns:
        message += f", or use one of {', '.join(rating_columns)}"
    raise UsageError(f"{params_key}: {message}.")


def build_rating_split(
    sessions: pd.DataFrame,
    recordings: pd.DataFrame,
    speaker_subsets: pd.DataFrame,
    cohort: CohortParams,
    params: SplitParams,
    seed: int,
) -> CohortSplit:
    """Select the rated `sessions` of `cohort`, and assign their speakers to folds.

    `recordings` has the columns `session_id`, `utterance` and `rating`.
    """
    sessions = sessions[sessions["session_id"].isin(recordings["session_id"])]
    if cohort.sex:
        sessions = sessions[sessions["sex"] == cohort.sex]
    sessions = join_subsets(sessions, speaker_subsets)
    rated_session_ids = recordings.dropna(subset="rating")["session_id"]
    corpora = list_corpora(sessions[sessions["session_id"].isin(rated_session_ids)])

    def apply_exclusions(utterances: Sequence[str]) -> pd.DataFrame:
        return _apply_exclusions(sessions, recordings, utterances, params)

    selection, options = select_sessions(
        apply_exclusions, _has_enough_rated_speakers, params, cohort.utterances, corpora
    )
    if selection is None:
        if shared_options := select_shared_options(options, corpora):
            reason = _describe_shortage(shared_options)
        else:
            reason = describe_unshared_utterances(options, corpora)
        return CohortSplit(options[0].sessions[_COLUMNS][:0], {"skipped": reason})
    included_sessions = selection.included[_COLUMNS]
    if included_sessions["rating"].nunique() == 1:
        return CohortSplit(included_sessions[:0], {"skipped": "everyone has the same rating"})

    table = included_sessions.join(
        _assign_rating_folds(selection.included, params, seed), on="speaker_id"
    )
    speakers = included_sessions.drop_duplicates("speaker_id")
    summary: RatingSummary = {
        "skipped": None,
        "exploratory": len(speakers) < 2 * EXPLORATORY_THRESHOLD,
        "utterances": selection.utterances,
        "speakers": len(speakers),
        "sessions": len(included_sessions),
        "speakers_by_part": {
            subset: int((speakers["split"] == subset).sum()) for subset in SUBSETS
        },
        "folds": table["fold_0"].nunique(),
        "repeats": params.repeats,
        "left_out_counts": selection.sessions["left_out"].value_counts().sort_index().to_dict(),
    }
    if corpora:
        speaker_counts_by_corpus = selection.included.groupby("corpus")["speaker_id"].nunique()
        summary["speakers_by_corpus"] = speaker_counts_by_corpus.to_dict()
    return CohortSplit(table.sort_values("session_id", ignore_index=True), summary)


def _describe_shortage(options: Sequence[SessionSelection]) -> str:
    speaker_counts = {option.name: option.speaker_count for option in options}
    option_name = choose_key_near_max_size(speaker_counts)
    return (
        f"under {MIN_RATED_SPEAKERS} speakers: {speaker_counts[option_name]} have the rating "
        f"and {option_name}"
    )


def _has_enough_rated_speakers(sessions: pd.DataFrame) -> bool:
    return sessions["speaker_id"].nunique() >= MIN_RATED_SPEAKERS


def _apply_exclusions(
    sessions: pd.DataFrame, recordings: pd.DataFrame, utterances: Sequence[str], params: SplitParams
) -> pd.DataFrame:
    """Return `sessions` with their `rating`, and their exclusion reason in `left_out`.

    The rating is the mean over the recordings of `utterances`. If none of those is rated, it is
    the mean over the session's other recordings.
    """
    selected_recordings = recordings[recordings["utterance"].isin(utterances)]
    selected_means = sessions["session_id"].map(
        selected_recordings.groupby("session_id")["rating"].mean()
    )
    overall_means = sessions["session_id"].map(recordings.groupby("session_id")["rating"].mean())
    sessions = sessions.assign(
        rating=selected_means.astype("float64").fillna(overall_means),
        left_out=pd.Series(None, sessions.index, dtype="str"),
    )
    sessions = exclude_sessions(
        sessions, sessions["rating"].isna(), SessionExclusion.MISSING_RATING
    )
    sessions = exclude_incomplete_sessions(sessions, recordings, utterances)
    return exclude_later_sessions(exclude_linked_speakers(sessions), params)


def _assign_rating_folds(sessions: pd.DataFrame, params: SplitParams, seed: int) -> pd.DataFrame:
    """Return the columns `fold_0`, `fold_1`, … by `speaker_id`, stratified by rating.

    The speakers are sorted by corpus and rating into strata that give one speaker to each fold.
    """
    groups = sessions.groupby("speaker_id")
    ratings = groups["rating"].mean()
    corpora = [groups[column].first().to_numpy(str) for column in get_corpus_columns(sessions)]
    fold_count = min(params.folds, len(ratings))
    folds = {}
    for repeat in range(params.repeats):
        rng = np.random.default_rng([seed, repeat])
        tie_breakers, shuffle_keys = rng.random((2, len(ratings)))
        order = np.lexsort((tie_breakers, ratings.to_numpy(), *corpora))
        strata = np.argsort(order) // fold_count
        folds[f"fold_{repeat}"] = np.argsort(np.lexsort((shuffle_keys, strata))) % fold_count
    return pd.DataFrame(folds, ratings.index)
