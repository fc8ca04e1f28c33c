"""The flags that decoding adds to a recording."""

from enum import StrEnum


class DecodingFlag(StrEnum):
    """A warning about a file that was decoded successfully."""

    LOSSY = "lossy compression"
    HEADER_REPAIRED = "header repaired"
    CHANNELS_DIFFER = "channels differ, number {} was measured"
