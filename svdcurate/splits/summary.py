"""Statistics that show how comparable the classes of a cohort are."""

from collections.abc import Sequence

import pandas as pd

from svdcurate.splits.matching import to_fractional_years
from svdcurate.splits.summary_types import (
    ClassBalance,
    GroupStatistics,
    MemberStatistics,
    PairStatistics,
)


def describe_balance(sessions: pd.DataFrame, class_names: Sequence[str] = ()) -> ClassBalance:
    """Return the counts, sex, age and recording year of each class in `sessions`.

    Without `class_names`, the classes are "cases" and "controls".
    """
    name_by_label = dict(enumerate(class_names)) or {1: "cases", 0: "controls"}
    return {
        name: _describe_group(sessions[sessions["label"] == label])
        for label, name in name_by_label.items()
    }


def describe_shareable_balance(
    sessions: pd.DataFrame, class_names: Sequence[str] = ()
) -> ClassBalance:
    """Return `describe_balance` with `mean_age` truncated, and without `median_year`.

    In a subset with a single speaker, they would disclose that speaker's age and recording year.
    """
    balance = describe_balance(sessions, class_names)
    for statistics in balance.values():
        statistics.pop("median_year", None)
        if (mean_age := statistics.get("mean_age")) is not None:
            statistics["mean_age"] = int(mean_age)
    return balance


def describe_members(sessions: pd.DataFrame, class_names: Sequence[str] = ()) -> MemberStatistics:
    """Return the properties of the speakers in `sessions`, as observed and not as configured."""
    is_control = sessions["healthy"] if class_names else sessions["label"] == 0
    is_patient_control = sessions["ever_patient"] & is_control
    return MemberStatistics(
        youngest=_truncate_optional_value(sessions["age"].min()),
        singers=sessions.loc[sessions["singer"], "speaker_id"].nunique(),
        most_sessions=int(sessions["speaker_id"].value_counts().max()),
        controls_ever_patients=sessions.loc[is_patient_control, "speaker_id"].nunique(),
    )


def describe_pairs(sessions: pd.DataFrame) -> PairStatistics:
    """Return the differences between each case and its control, in their first `sessions`."""
    speakers = sessions.drop_duplicates("speaker_id").set_index("pair_id")
    speakers["year"] = to_fractional_years(speakers["recording_date"])
    cases = speakers[speakers["label"] == 1].sort_index()
    controls = speakers[speakers["label"] == 0].sort_index()
    age_gaps = cases["age"] - controls["age"]
    date_gaps = cases["year"] - controls["year"]
    mean_ages = sessions.groupby("label")["age"].mean()
    return PairStatistics(
        count=len(cases),
        of_one_sex=int((cases["sex"] == controls["sex"]).sum()),
        with_ages=int(age_gaps.count()),
        largest_age_gap=_round_optional_value(age_gaps.abs().max(), 2),
        mean_age_gap=_round_optional_value(age_gaps.mean(), 2),
        mean_age_gap_of_sessions=_round_optional_value(mean_ages[1] - mean_ages[0], 2),
        case_older_pct=_round_optional_value(100 * (age_gaps.dropna() > 0).mean(), 0),
        largest_date_gap=_round_optional_value(date_gaps.abs().max(skipna=False), 2),
    )


def describe_sets(sessions: pd.DataFrame) -> PairStatistics:
    """Return the differences within the sets of named classes, in their first `sessions`."""
    speakers = sessions.drop_duplicates("speaker_id")
    sets = speakers.assign(year=to_fractional_years(speakers["recording_date"])).groupby("pair_id")
    age_gaps = sets["age"].max() - sets["age"].min()
    date_gaps = sets["year"].max(skipna=False) - sets["year"].min(skipna=False)
    return PairStatistics(
        count=sets.ngroups,
        of_one_sex=int((sets["sex"].nunique() == 1).sum()),
        with_ages=int(age_gaps.count()),
        largest_age_gap=_round_optional_value(age_gaps.max(), 2),
        mean_age_gap=_compute_mean_age_range(speakers),
        mean_age_gap_of_sessions=_compute_mean_age_range(sessions),
        case_older_pct=None,
        largest_date_gap=_round_optional_value(date_gaps.max(skipna=False), 2),
    )


def _compute_mean_age_range(sessions: pd.DataFrame) -> float | None:
    mean_ages = sessions.groupby("label")["age"].mean()
    return _round_optional_value(mean_ages.max() - mean_ages.min(), 2)


def _describe_group(sessions: pd.DataFrame) -> GroupStatistics:
    if sessions.empty:
        return GroupStatistics(speakers=0, sessions=0)
    speakers = sessions.drop_duplicates("speaker_id")
    return GroupStatistics(
        speakers=len(speakers),
        sessions=len(sessions),
        female_pct=round(100 * float((speakers["sex"] == "female").mean()), 1),
        mean_age=_round_optional_value(speakers["age"].mean(), 1),
        median_year=_truncate_optional_value(
            to_fractional_years(speakers["recording_date"]).median()
        ),
    )


def _round_optional_value(value: float, digits: int) -> float | None:
    return None if pd.isna(value) else round(float(value), digits)


def _truncate_optional_value(value: float) -> int | None:
    return None if pd.isna(value) else int(value)
