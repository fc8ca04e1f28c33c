"""The split assignment of one release. It is tracked in git, and constrains all later releases."""

import json
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from svdcurate.errors import ReleaseError
from svdcurate.io.files import FORMAT_VERSION, validate_format_version

SUBSETS = ("train", "val", "test")  # in order of increasing precedence
_RECORDING_KEY_LENGTH = 16


class SplitAssignmentRow(NamedTuple):
    """The subset of one released session."""

    session_id: int | str
    speaker_id: int | str
    split: str
    recording_keys: list[str]  # identify the session if its id changes


@dataclass(frozen=True)
class SplitAssignment:
    """The content of releases/VERSION.parts.json. The field names are its JSON keys."""

    version: str
    corpus: str  # from `get_corpus_key`
    shares: dict[str, float]  # the value of `split.shares`
    rows: list[SplitAssignmentRow]  # a format-1 release may have several for one session

    @classmethod
    def from_json(cls, text: str, origin: object) -> Self:
        """Parse `text`. Raise ReleaseError, which names `origin`, if it is invalid."""
        try:
            content: dict[str, Any] = json.loads(text)
            validate_format_version(content, origin)
            rows = [SplitAssignmentRow(*row) for row in content["rows"]]
            for row in rows:
                if row.split not in SUBSETS:
                    raise ValueError(f"unknown subset {row.split!r}")
            return cls(content["version"], content["corpus"], content["shares"], rows)
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise ReleaseError(
                f"{origin} is corrupt ({error}). Restore it from git: later splits depend on it."
            ) from error

    def to_json(self) -> str:
        """Serialize the assignment as JSON, with one row per line."""
        header = json.dumps({"format": FORMAT_VERSION, **vars(self), "rows": []})
        rows = ",\n".join(json.dumps(row) for row in self.rows)
        return f"{header.removesuffix(']}')}\n{rows}\n]}}\n"


def get_recording_key(audio_hash: str) -> str:
    """Return the prefix of `audio_hash` that identifies a recording in a split assignment."""
    return audio_hash[:_RECORDING_KEY_LENGTH]
