"""The reasons for which a recording is unusable or excluded.

A reason is a member of a StrEnum whose value is the stored text. Tables store it with a detail, as
"reason: detail".
"""

from enum import StrEnum

lazy import pandas as pd


class AudioReason(StrEnum):
    """The reason that a recording cannot be decoded or measured."""

    MISSING = "missing"
    EMPTY = "empty"
    UNREADABLE = "unreadable"
    TRUNCATED = "truncated"
    UNSUPPORTED = "unsupported"
    OUTSIDE_FILE = "outside the file"
    TOO_SHORT = "too short"
    TOO_LONG = "too long"
    NOT_FINITE = "not finite"
    SILENT = "silent"
    NO_SPEECH = "no speech"
    NO_SUCH_VOWEL = "no such vowel"
    # Only AVQI and ABI have these requirements.
    RATE_TOO_LOW = "rate too low"
    VOWEL_TOO_SHORT = "too little vowel"
    VOWEL_TOO_LONG = "too much vowel"
    SPEECH_TOO_SHORT = "too little speech"
    SPEECH_TOO_LONG = "too much speech"
    VOICED_SPEECH_TOO_SHORT = "too little voiced speech"
    TOO_FEW_PERIODS = "too few glottal periods"


class ExclusionReason(StrEnum):
    """The reason that a recording is excluded from the curated table, if not an AudioReason."""

    INVALID_NAME = "name not understood"
    NO_FILE = "no file"
    NO_METADATA = "no metadata"
    NO_UTTERANCE = "no utterance found"
    OTHER_TASK = "neither vowel nor speech"
    MULTIPLE_RECORDINGS = "several recordings of one take"
    EGG_SIGNAL = "EGG instead of voice"
    ERRATUM = "listed in the errata"
    EXCLUDED_BY_USER = "excluded by the user"
    WITHDRAWN = "withdrawn"


def format_reason[Detail: (str, pd.Series)](reason: StrEnum, detail: Detail) -> Detail:
    """Return "reason: detail", for one detail or for a column. A null detail gives null."""
    return f"{reason}: " + detail


def parse_reasons(texts: pd.Series) -> pd.DataFrame:
    """Split `texts` into the columns `reason` and `detail`. Without a colon, `detail` is null."""
    return texts.str.extract(r"(?s)^(?P<reason>[^:]*)(?:: ?(?P<detail>.*))?")
