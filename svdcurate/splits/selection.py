"""The session selection that all tasks share: the set of utterances, and the excluded sessions.

The reason why a session is excluded is in the column `left_out`, which is null for the others.
"""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass

import pandas as pd

from svdcurate.corpora.visits import sort_sessions
from svdcurate.io.console import join_words
from svdcurate.splits.reasons import SessionExclusion
from svdcurate.workspace.params import SplitParams

_MIN_SIZE_RATIO = 0.9  # ratio of a preferred option's size to that of the largest


@dataclass(frozen=True)
class SessionSelection:
    """The candidate sessions of a cohort, with their exclusions for one set of utterances."""

    utterances: list[str]
    sessions: pd.DataFrame

    @property
    def name(self) -> str:
        """Return the utterances, separated by spaces."""
        return " ".join(self.utterances)

    @property
    def included(self) -> pd.DataFrame:
        """Return the sessions that are not excluded."""
        return self.sessions[self.sessions["left_out"].isna()]

    @property
    def speaker_count(self) -> int:
        """Return the number of speakers with an included session."""
        return self.included["speaker_id"].nunique()

    def list_corpora_without_utterances(self, corpora: Collection[str]) -> list[str]:
        """Return those of `corpora` in which no eligible session has all of the utterances."""
        return sorted(
            set(corpora).difference(list_corpora(select_eligible_sessions(self.sessions)))
        )


def join_subsets(sessions: pd.DataFrame, speaker_subsets: pd.DataFrame) -> pd.DataFrame:
    """Return `sessions` in order, with the `split` and any `person_id` of `speaker_subsets`."""
    columns = speaker_subsets.filter(["speaker_id", "split", "person_id"])
    return sort_sessions(sessions.merge(columns))


def select_eligible_sessions(sessions: pd.DataFrame) -> pd.DataFrame:
    """Return the sessions that were still included before balancing."""
    reasons = sessions["left_out"]
    return sessions[reasons.isna() | (reasons == SessionExclusion.UNMATCHED)]


def get_corpus_columns(sessions: pd.DataFrame) -> list[str]:
    """Return ["corpus"] if `sessions` are from pooled corpora, and otherwise an empty list."""
    return ["corpus"] if "corpus" in sessions else []


def list_corpora(sessions: pd.DataFrame) -> list[str]:
    """Return the sorted names of the corpora in `sessions`, or an empty list if not pooled."""
    return sorted(sessions["corpus"].unique()) if get_corpus_columns(sessions) else []


def select_sessions(
    apply_exclusions: Callable[[Sequence[str]], pd.DataFrame],
    is_viable: Callable[[pd.DataFrame], bool],
    params: SplitParams,
    utterance_sets: Sequence[Sequence[str]] | None,
    corpora: Collection[str],
) -> tuple[SessionSelection | None, list[SessionSelection]]:
    """Select the first viable set of utterances that keeps nearly the most speakers.

    Parameters
    ----------
    apply_exclusions : callable
        Returns the candidate sessions with `left_out`, given a set of utterances.
    is_viable : callable
        Returns whether the included sessions are enough to train on.
    utterance_sets : sequence, optional
        The cohort's sets in order of preference. The default is `params.utterances`, and if none
        of those is viable, each of `params.frame_utterances`: a corpus may have only phrases.
    corpora : collection of str
        The pooled corpora that must all have the set for it to be viable.

    Returns
    -------
    selected : Selection or None
        None if no set is viable.
    options : list of Selection
        The sets that `selected` was compared with, including itself, or else all that were tried.
    """
    tiers = [utterance_sets or params.utterances]
    if not utterance_sets:
        tiers.append([[utterance] for utterance in params.frame_utterances])
    rejected_options = []
    for tier in tiers:
        options = [
            SessionSelection(list(utterances), apply_exclusions(utterances)) for utterances in tier
        ]
        shared_options = select_shared_options(options, corpora)
        if viable_options := [option for option in shared_options if is_viable(option.included)]:
            return _choose_option(viable_options), options
        rejected_options += options
    return None, rejected_options


def _choose_option(options: Sequence[SessionSelection]) -> SessionSelection:
    """Return the first of `options` that includes the most corpora and nearly the most speakers."""
    corpus_counts = [len(list_corpora(option.included)) for option in options]
    sizes = {
        index: option.speaker_count
        for index, option in enumerate(options)
        if corpus_counts[index] == max(corpus_counts)
    }
    return options[choose_key_near_max_size(sizes)]


def select_shared_options(
    options: Sequence[SessionSelection], corpora: Collection[str]
) -> list[SessionSelection]:
    """Return the `options` whose utterances all of `corpora` have."""
    return [option for option in options if not option.list_corpora_without_utterances(corpora)]


def describe_unshared_utterances(
    options: Sequence[SessionSelection], corpora: Collection[str]
) -> str:
    """Return the reason to skip a cohort, with those of `corpora` that lack each of `options`."""
    descriptions = {}
    for option in options:
        incomplete_corpora = join_words(option.list_corpora_without_utterances(corpora))
        descriptions[option.name] = f"{option.name} is missing from {incomplete_corpora}"
    return f"the corpora share no set of utterances: {'; '.join(descriptions.values())}"


def choose_key_near_max_size[K](sizes: Mapping[K, int]) -> K:
    """Return the first key whose size is at least _MIN_SIZE_RATIO times the largest."""
    min_size = _MIN_SIZE_RATIO * max(sizes.values())
    return next(key for key, size in sizes.items() if size >= min_size)


def exclude_sessions(
    sessions: pd.DataFrame, mask: pd.Series, reason: SessionExclusion
) -> pd.DataFrame:
    """Set `left_out` to `reason` where `mask` is true. An earlier reason takes precedence."""
    reasons = sessions["left_out"]
    return sessions.assign(left_out=reasons.mask(reasons.isna() & mask, reason))


def exclude_incomplete_sessions(
    sessions: pd.DataFrame, recordings: pd.DataFrame, utterances: Sequence[str]
) -> pd.DataFrame:
    """Exclude the sessions that miss one of `utterances`, since that could reveal the target."""
    counts = recordings.loc[recordings["utterance"].isin(utterances), "session_id"].value_counts()
    is_complete = sessions["session_id"].isin(counts.index[counts == len(utterances)])
    return exclude_sessions(sessions, ~is_complete, SessionExclusion.MISSING_RECORDING)


def exclude_linked_speakers(sessions: pd.DataFrame) -> pd.DataFrame:
    """Keep only the first included speaker of each `person_id`, if `sessions` have that column.

    Speakers who are linked by identical recordings may be one person. If two were included, they
    could be in different folds, or in a training corpus and the held-out one.
    """
    if "person_id" not in sessions:
        return sessions
    included = sessions[sessions["left_out"].isna()]
    first_speaker_ids = included.drop_duplicates("person_id")["speaker_id"]
    is_other_speaker = ~sessions["speaker_id"].isin(first_speaker_ids)
    return exclude_sessions(sessions, is_other_speaker, SessionExclusion.LINKED_SPEAKER_USED)


def exclude_later_sessions(sessions: pd.DataFrame, params: SplitParams) -> pd.DataFrame:
    """Keep only each speaker's first included session, if `params.sessions` is "earliest"."""
    if params.sessions != "earliest":
        return sessions
    is_later = sessions["speaker_id"].where(sessions["left_out"].isna()).duplicated()
    return exclude_sessions(sessions, is_later, SessionExclusion.OTHER_SESSION_USED)
