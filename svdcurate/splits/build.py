"""Building the split of a classification cohort from its candidate sessions."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import pandas as pd

from svdcurate.io.console import join_words
from svdcurate.splits.balancing import balance_classes
from svdcurate.splits.folds import assign_folds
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
    join_subsets,
    list_corpora,
    select_eligible_sessions,
    select_sessions,
    select_shared_options,
)
from svdcurate.splits.summary import (
    describe_members,
    describe_pairs,
    describe_sets,
    describe_shareable_balance,
)
from svdcurate.splits.summary_types import ClassSummary, SplitSummary
from svdcurate.workspace.params import SplitParams

MIN_SPEAKERS_PER_CLASS = 5
MIN_TRAIN_SPEAKERS_PER_CLASS = 3
EXPLORATORY_THRESHOLD = 20  # a cohort with fewer speakers in a class is marked as exploratory
_COLUMNS = ["session_id", "speaker_id", "sex", "age", "label", "pair_id", "split"]


@dataclass(frozen=True)
class CohortSplit:
    """A cohort's split table and summary. The table is empty if `summary["skipped"]` is set."""

    table: pd.DataFrame
    summary: SplitSummary

    @classmethod
    def create_skipped(cls, reason: str) -> CohortSplit:
        """Return the empty split of a cohort that is skipped for `reason`."""
        return cls(pd.DataFrame(columns=_COLUMNS), {"skipped": reason})


def build_split(
    candidates: pd.DataFrame,
    recordings: pd.DataFrame,
    speaker_subsets: pd.DataFrame,
    params: SplitParams,
    seed: int,
    utterances: Sequence[Sequence[str]] | None = None,
    class_names: Sequence[str] = (),
) -> CohortSplit:
    """Balance the `candidates` within each subset, and assign them to folds.

    A session is included only if the usable `recordings` have every utterance of the selected set,
    so that a missing file cannot reveal the class. `utterances`, the cohort's candidate sets,
    overrides the sets in `params`. With `class_names`, `label` is an index into them, and the table
    also has `class_name`. Without, `label` is 1 for a case and 0 for a control.
    """
    class_count = len(class_names) or 2
    candidates = candidates[candidates["session_id"].isin(recordings["session_id"])]
    candidates = join_subsets(candidates, speaker_subsets)
    corpora = _list_required_corpora(candidates, class_count, params)

    def apply_exclusions(required_utterances: Sequence[str]) -> pd.DataFrame:
        sessions = exclude_incomplete_sessions(candidates, recordings, required_utterances)
        return _select_balanced_sessions(sessions, class_count, params, seed)

    is_viable = partial(has_enough_speakers, class_count=class_count)
    selection, options = select_sessions(apply_exclusions, is_viable, params, utterances, corpora)
    if selection is None:
        if shared_options := select_shared_options(options, corpora):
            preferred_options = shared_options[: len(utterances or params.utterances)]
            reason = _describe_shortage(preferred_options, class_names, params)
        else:
            reason = describe_unshared_utterances(options, corpora)
        return CohortSplit.create_skipped(reason)

    sessions = selection.sessions
    included_sessions = selection.included.astype({"pair_id": sessions["speaker_id"].dtype})
    table = included_sessions[_COLUMNS].join(
        assign_folds(included_sessions, params, seed), on="pair_id"
    )
    is_excluded = sessions["left_out"].notna()
    excluded_sessions = sessions.loc[is_excluded, ["session_id", "speaker_id", "label", "left_out"]]
    describe_classes = partial(describe_shareable_balance, class_names=class_names)
    describe_matches = describe_sets if class_names else describe_pairs
    summary: ClassSummary = {
        "skipped": None,
        "exploratory": min(_count_speakers(included_sessions, class_count)) < EXPLORATORY_THRESHOLD,
        "utterances": selection.utterances,
        "speakers_by_utterances": {option.name: option.speaker_count for option in options},
        "frame_utterance": _select_frame_utterance(
            included_sessions, recordings, class_count, params
        ),
        "balance": params.balance,
        "folds": table["fold_0"].nunique(),
        "repeats": params.repeats,
        "members": describe_members(included_sessions, class_names),
        "pairs": describe_matches(included_sessions) if params.balance == "matched" else None,
        "before_balancing": describe_classes(select_eligible_sessions(sessions)),
        "after_balancing": describe_classes(included_sessions),
        "parts": {
            subset: describe_classes(included_sessions[table["split"] == subset])
            for subset in SUBSETS
        },
        "left_out_counts": excluded_sessions["left_out"].value_counts().sort_index().to_dict(),
        "left_out": excluded_sessions.rename(columns={"left_out": "reason"}).to_dict("records"),
    }
    if class_names:
        summary["classes"] = list(class_names)
        table["class_name"] = table["label"].map(dict(enumerate(class_names)))
    if candidate_corpora := list_corpora(candidates):
        summary["corpora"] = {
            corpus: describe_classes(included_sessions[included_sessions["corpus"] == corpus])
            for corpus in candidate_corpora
        }
    return CohortSplit(table.sort_values("session_id", ignore_index=True), summary)


def select_complete_pairs(
    table: pd.DataFrame, recordings: pd.DataFrame, utterance: str
) -> pd.DataFrame:
    """Return the sessions of `table` that have `utterance`, if all speakers of their set do."""
    session_ids = recordings.loc[recordings["utterance"] == utterance, "session_id"]
    sessions = table[table["session_id"].isin(session_ids)]
    incomplete_pair_ids = table.loc[~table["speaker_id"].isin(sessions["speaker_id"]), "pair_id"]
    return sessions[~sessions["pair_id"].isin(incomplete_pair_ids)]


def has_enough_speakers(sessions: pd.DataFrame, class_count: int = 2) -> bool:
    """Return whether each class has the minimum number of speakers, overall and in train."""
    train_sessions = sessions[sessions["split"] == "train"]
    return (
        min(_count_speakers(sessions, class_count)) >= MIN_SPEAKERS_PER_CLASS
        and min(_count_speakers(train_sessions, class_count)) >= MIN_TRAIN_SPEAKERS_PER_CLASS
    )


def _list_required_corpora(
    candidates: pd.DataFrame, class_count: int, params: SplitParams
) -> list[str]:
    """Return the pooled corpora that can contribute: with balancing, those with every class."""
    eligible_sessions = select_eligible_sessions(candidates)
    corpora = list_corpora(eligible_sessions)
    if not corpora or params.balance == "none":
        return corpora
    if params.date_within_years is not None:
        eligible_sessions = eligible_sessions.dropna(subset="recording_date")
    class_counts = eligible_sessions.groupby("corpus")["label"].nunique()
    return list(class_counts.index[class_counts == class_count])


def _select_frame_utterance(
    sessions: pd.DataFrame, recordings: pd.DataFrame, class_count: int, params: SplitParams
) -> str | None:
    """Return the utterance for frame-level models, or None if too few speakers have any."""
    speaker_counts: dict[str, int] = {}
    for utterance in params.frame_utterances:
        complete_sessions = select_complete_pairs(sessions, recordings, utterance)
        has_all_corpora = list_corpora(complete_sessions) == list_corpora(sessions)
        if has_all_corpora and has_enough_speakers(complete_sessions, class_count):
            speaker_counts[utterance] = complete_sessions["speaker_id"].nunique()
    if not speaker_counts:
        return None
    return choose_key_near_max_size(speaker_counts)


def _select_balanced_sessions(
    sessions: pd.DataFrame, class_count: int, params: SplitParams, seed: int
) -> pd.DataFrame:
    """Return `sessions` with a `pair_id`, or else with their exclusion reason in `left_out`."""
    if params.date_within_years is not None:
        is_undated = sessions["recording_date"].isna()
        sessions = exclude_sessions(sessions, is_undated, SessionExclusion.MISSING_DATE)
    sessions = exclude_later_sessions(exclude_linked_speakers(sessions), params)
    speakers = sessions[sessions["left_out"].isna()].drop_duplicates("speaker_id")
    pair_ids = sessions["speaker_id"].map(balance_classes(speakers, class_count, params, seed))
    sessions = exclude_sessions(sessions, pair_ids.isna(), SessionExclusion.UNMATCHED)
    return sessions.assign(pair_id=pair_ids.astype(object))


def _count_speakers(sessions: pd.DataFrame, class_count: int) -> list[int]:
    """Return the number of speakers in each class, by class index."""
    counts = sessions.groupby("label")["speaker_id"].nunique()
    return [int(counts.get(label, 0)) for label in range(class_count)]


def _describe_shortage(
    options: Sequence[SessionSelection], class_names: Sequence[str], params: SplitParams
) -> str:
    """Return why the cohort is skipped, for the option that has the most eligible sessions."""
    class_count = len(class_names) or 2
    session_counts = {
        index: len(select_eligible_sessions(option.sessions))
        for index, option in enumerate(options)
    }
    selection = options[choose_key_near_max_size(session_counts)]
    included_sessions = selection.included
    min_class_size = min(_count_speakers(included_sessions, class_count))
    if min_class_size >= MIN_SPEAKERS_PER_CLASS:
        train_sessions = included_sessions[included_sessions["split"] == "train"]
        train_counts = _count_speakers(train_sessions, class_count)
        size = _format_class_sizes(train_counts, class_names) if class_names else min(train_counts)
        return (
            f"under {MIN_TRAIN_SPEAKERS_PER_CLASS} speakers of a class in train, which has {size}"
        )
    eligible_counts = _count_speakers(select_eligible_sessions(selection.sessions), class_count)
    return (
        f"under {MIN_SPEAKERS_PER_CLASS} speakers in a class: "
        f"{_format_class_sizes(eligible_counts, class_names)} have a diagnosis and usable "
        f"recordings, and balance '{params.balance}' leaves {min_class_size}"
    )


def _format_class_sizes(counts: Sequence[int], class_names: Sequence[str]) -> str:
    if not class_names:
        return f"{counts[1]} cases and {counts[0]} controls"
    sizes = zip(counts, class_names, strict=True)
    return join_words([f"{count} in {name}" for count, name in sizes])
