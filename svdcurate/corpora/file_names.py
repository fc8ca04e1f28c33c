"""Parsing of the session, the utterance and the EGG marker in a file name."""

import re
from typing import NamedTuple

from svdcurate.utterances import find_named_utterance

# The aliases of the column session_id that imply no speaker, unlike `visit`.
SESSION_COLUMN_ALIASES = ("AufnahmeID", "session")
_NUMBER_PATTERN = re.compile(r"(?<![0-9])[0-9]{1,9}(?![0-9]|k)")  # 16k is a sample rate
_EGG_PATTERN = re.compile(r"(?<![a-z])egg(?![a-z])")
_MAX_REPETITION_DIGITS = 2


class ParsedFileName(NamedTuple):
    """The fields in a file name. A field that is absent or ambiguous is None."""

    session_id: int | None
    utterance: str | None
    is_egg: bool


def parse_file_name(path: str) -> ParsedFileName:
    """Parse a name such as `1-a_n.nsp` or `1-a_n-egg.wav`, or a renamed `1_healthy_a_n.WAV`.

    A number in a directory name is ignored, since it may be a speaker id or a session id.
    """
    directory, _, name = path.lower().rpartition("/")
    has_egg_marker = "egg" in name and bool(_EGG_PATTERN.search(name))
    is_egg = has_egg_marker or f"/{directory}".endswith("/egg")
    match = find_named_utterance(name)
    if match is None:
        return ParsedFileName(None, None, is_egg)
    utterance, start_index = match
    return ParsedFileName(_parse_session_id(name[:start_index]), utterance, is_egg)


def _parse_session_id(prefix: str) -> int | None:
    """Return the session id in the `prefix` before the utterance, or None if it is ambiguous."""
    numbers = _NUMBER_PATTERN.findall(prefix)
    if not numbers:
        return None
    last_number = numbers[-1]
    if len(set(numbers)) == 1:
        return int(last_number)
    # Of several numbers, the last is the session id only if a hyphen joins it to the utterance, as
    # in the SVD's file names, and it is too long to be a repetition number.
    if prefix.endswith(f"{last_number}-") and len(last_number) > _MAX_REPETITION_DIGITS:
        return int(last_number)
    return None
