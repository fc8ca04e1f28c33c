"""The reasons for which a session of a cohort is excluded from its split."""

from enum import StrEnum


class SessionExclusion(StrEnum):
    """The values of the column `left_out`."""

    PATIENT_IN_OTHER_SESSION = "a patient in another session"
    IN_BOTH_CLASSES = "has labels of both groups"
    IN_SEVERAL_CLASSES = "fits two classes"
    SINGER = "singer"
    UNDER_MIN_AGE = "under the minimum age"
    MISSING_RECORDING = "lacks a usable take"
    MISSING_DATE = "no date to match by"
    MISSING_RATING = "has no rating"
    OTHER_SESSION_USED = "another session of the speaker is used"
    LINKED_SPEAKER_USED = "a speaker with an identical recording is used"
    UNMATCHED = "no partner in balancing"
