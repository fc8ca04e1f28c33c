"""The prose descriptions of splits."""

from svdcurate.splits.descriptions import describe_cohort_split
from tests.unit.splits.helpers import (
    build_session_split,
    make_recordings,
    make_sessions,
    make_split_params,
)


def test_describe_cohort_split_reports_age_gap_over_all_sessions():
    sessions = make_sessions(0).sort_values("recording_date")
    is_later_session = sessions["speaker_id"].duplicated()
    sessions.loc[is_later_session & (sessions["label"] == 1), "age"] += 10
    params = make_split_params(sessions="all")
    split = build_session_split(sessions, make_recordings(sessions), params)
    mean_ages = split.table.groupby("label")["age"].mean()
    mean_age_gap = mean_ages[1] - mean_ages[0]
    assert mean_age_gap > 2
    assert f"mean age differs by {mean_age_gap:+.2f}" in describe_cohort_split(split.summary)
