"""Converting corrections to columns of the manifest's table of recordings."""

import pandas as pd

from svdcurate.corpora.base import SPAN_COLUMNS
from svdcurate.corpora.task_names import parse_task_name
from svdcurate.curation.corrections.parsing import (
    Corrections,
    normalize_pitch_ranges,
    parse_intervals,
)
from svdcurate.io.audio.archive import TimeSpan, format_span_name
from svdcurate.reasons import ExclusionReason, format_reason

TRIM_COLUMNS = ["trim_start_s", "trim_end_s"]
_RECORDING_KEY_COLUMNS = ["session_id", "utterance"]
_WITHDRAWN_REASON = format_reason(ExclusionReason.WITHDRAWN, "the speaker has withdrawn")


def add_decision_columns(
    recordings: pd.DataFrame,
    corrections: Corrections,
    original_sessions: pd.DataFrame,
    corrected_sessions: pd.DataFrame,
) -> pd.DataFrame:
    """Return `recordings` with the effect of `corrections` on each row.

    Both session tables are needed, since a withdrawal applies to a speaker's original id and to
    their corrected id.
    """
    applied_corrections = corrections.join_recordings(recordings)

    def get_decisions(column: str, *actions: str) -> pd.Series:
        """Return `column` of each recording's correction with one of `actions`.

        A correction of the recording takes precedence over one of its session.
        """
        has_action = applied_corrections["action"].isin(actions)
        values = applied_corrections.loc[has_action, column].astype("str")
        return values[~values.index.duplicated(keep="last")].reindex(recordings.index)

    withdrawn_ids = _find_withdrawn_sessions(corrections, original_sessions, corrected_sessions)
    reasons = format_reason(ExclusionReason.EXCLUDED_BY_USER, get_decisions("reason", "exclude"))
    reasons = reasons.mask(recordings["session_id"].isin(withdrawn_ids), _WITHDRAWN_REASON)
    trims = parse_intervals(get_decisions("value", "trim")).set_axis(TRIM_COLUMNS, axis=1)
    action_lists = applied_corrections.groupby("recording")["action"].agg(_join_actions)
    table = recordings.assign(
        **trims,
        swap=get_decisions("action", "swap", "noswap"),
        keep=get_decisions("action", "keep").notna(),
        exclusion=reasons,
        pitch_range=normalize_pitch_ranges(get_decisions("value", "pitch_range")),
        listed_utterance=recordings["utterance"],
        decisions=action_lists.astype("str"),
    )
    if trims.notna().any(axis=None):
        # A release needs the span columns to locate trimmed audio in the source.
        table = table.reindex(columns=table.columns.union(list(SPAN_COLUMNS), sort=False))
    new_utterances = get_decisions("value", "utterance").map(parse_task_name, na_action="ignore")
    return _rename_utterances(table, new_utterances.astype("str"))


def get_withdrawn_mask(recordings: pd.DataFrame) -> pd.Series:
    """Return a mask of the rows of `recordings` whose speaker has withdrawn."""
    return recordings["exclusion"].isin([_WITHDRAWN_REASON])


def apply_trims(recordings: pd.DataFrame) -> pd.DataFrame:
    """Return `recordings` with `file`, `egg_file` and the span columns set to the trim span."""
    table = recordings.copy()
    for column in ("file", "egg_file"):
        trimmed_rows = recordings[[column, *TRIM_COLUMNS]].dropna()
        span_names = [
            format_span_name(file, TimeSpan(start_s, end_s))
            for file, start_s, end_s in trimmed_rows.to_numpy()
        ]
        table.loc[trimmed_rows.index, column] = pd.Series(span_names, trimmed_rows.index, "str")
    for span_column, trim_column in zip(SPAN_COLUMNS, TRIM_COLUMNS, strict=True):
        if span_column in table:
            table[span_column] = table[trim_column].fillna(table[span_column])
    return table


def append_trimmed_rows(recordings: pd.DataFrame) -> pd.DataFrame:
    """Return `recordings` with an additional row for each trimmed span.

    The untrimmed audio is measured too, because it is used to detect EGG signals and duplicates.
    """
    trimmed_rows = apply_trims(recordings.dropna(subset=TRIM_COLUMNS))
    return pd.concat([recordings, trimmed_rows], ignore_index=True)


def _find_withdrawn_sessions(corrections: Corrections, *session_tables: pd.DataFrame) -> pd.Series:
    """Return the ids of the withdrawn sessions, and of their speakers' other sessions."""
    withdrawn_ids = corrections.rows.loc[corrections.rows["action"] == "withdraw", "session_id"]
    session_ids = [withdrawn_ids]
    for sessions in session_tables:
        speaker_ids = sessions.loc[sessions["session_id"].isin(withdrawn_ids), "speaker_id"]
        session_ids.append(sessions.loc[sessions["speaker_id"].isin(speaker_ids), "session_id"])
    return pd.concat(session_ids)


def _join_actions(actions: pd.Series) -> str:
    return ", ".join(sorted(set(actions)))


def _rename_utterances(recordings: pd.DataFrame, new_utterances: pd.Series) -> pd.DataFrame:
    """Give each recording its value in `new_utterances`, unless that value is null.

    If an included recording of the same session has that utterance, the recording to be renamed is
    excluded instead. If an excluded one has it, that one is marked `is_replaced`.
    """
    old_utterances = recordings["utterance"]
    is_included = recordings["fault"].isna() & recordings["exclusion"].isna()
    is_requested = is_included & new_utterances.notna() & (new_utterances != old_utterances)
    proposed = recordings.assign(utterance=old_utterances.mask(is_requested, new_utterances))
    has_conflict = proposed[is_included].duplicated(_RECORDING_KEY_COLUMNS, keep=False)
    has_conflict = has_conflict.reindex(proposed.index, fill_value=False)
    is_rejected = is_requested & has_conflict
    is_renamed = is_requested & ~has_conflict
    conflict_details = (
        "it is really " + new_utterances + ", and the session has such a take; "
        "exclude or rename that one to use this one"
    )
    table = recordings.assign(
        utterance=old_utterances.mask(is_renamed, new_utterances),
        exclusion=recordings["exclusion"].mask(
            is_rejected, format_reason(ExclusionReason.EXCLUDED_BY_USER, conflict_details)
        ),
    )
    recording_keys = pd.MultiIndex.from_frame(table[_RECORDING_KEY_COLUMNS])
    is_replaced = recording_keys.isin(recording_keys[is_renamed]) & ~is_renamed
    return table.assign(
        fault=table["fault"].fillna(table["exclusion"].where(is_replaced)),
        recording_id=table["recording_id"].mask(is_renamed | is_replaced),
        is_replaced=is_replaced,
    )
