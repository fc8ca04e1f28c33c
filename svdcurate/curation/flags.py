"""The flags that curation adds to a recording."""

from enum import StrEnum


class CurationFlag(StrEnum):
    """A condition that curation detected in a recording, or a change that it applied."""

    EGG_SWAPPED = "voice taken from the EGG file"
    REPORTED_CORRUPT = "called corrupted by others"
    VOWEL_MISMATCH = "sounds like {}"
    DUPLICATE = "same samples as {}"
    KEPT_BY_USER = "kept by the user"
    TRIMMED_BY_USER = "trimmed by the user"
    PITCH_RANGE_SET_BY_USER = "pitch range set by the user"
    UTTERANCE_CORRECTED = "utterance corrected by the user"
    METADATA_CORRECTED = "metadata corrected by the user"
