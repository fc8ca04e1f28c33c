"""Parsing of a speaker's sex and age, for all corpora."""

import numpy as np
import pandas as pd

SEX_BY_SPELLING = {
    **dict.fromkeys(["female", "f", "w", "weiblich", "woman"], "female"),
    **dict.fromkeys(["male", "m", "männlich", "man"], "male"),
}
UNSPECIFIED_SEX_SPELLINGS = dict.fromkeys(
    [
        "unknown", "u", "?", "other", "o", "diverse", "divers", "d", "x", "intersex", "non-binary",
        "nonbinary", "non binary", "unspecified", "undisclosed", "prefer not to say",
        "prefer not to answer",
    ]
)  # fmt: skip
LAST_TWO_DIGIT_YEAR = pd.Timestamp("2069")
MAX_AGE_YEARS = 120


def compute_age(recording_dates: pd.Series, birth_dates: pd.Series) -> pd.Series:
    """Return the ages in years, to two decimals. The integer part counts the birthdays passed."""
    is_before_birthday = _encode_month_and_day(recording_dates) < _encode_month_and_day(birth_dates)
    completed_years = recording_dates.dt.year - birth_dates.dt.year - is_before_birthday
    fractional_years = (recording_dates - birth_dates).dt.days / 365.25
    return np.clip(fractional_years, completed_years, completed_years + 0.99).round(2)


def _encode_month_and_day(dates: pd.Series) -> pd.Series:
    """Return numbers that order `dates` within the year, independently of leap days."""
    return dates.dt.month * 32 + dates.dt.day
