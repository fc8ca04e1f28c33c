"""Redact source ids, file names and paths in a blind review, because each may reveal the class."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache

import pandas as pd

from svdcurate.io.audio.file_names import get_normalized_stem

REDACTED = "…"
_MIN_STEM_LENGTH = 3  # a shorter stem, as in a.wav, would match ordinary words
# A cell value as the error messages of UserTable quote it.
_QUOTED_CELL = re.compile(r"(?s)\b(session_id|value) is '.*?'\. ")
_FILE_NAME_SUFFIX = r"(?:#t=[^#]*| \(row \d+\))$"  # an interval, or the row of a missing file


class Redactor:
    """Removes `ids`, `files` and `paths` from text. With none of them, it changes nothing."""

    def __init__(
        self, ids: Iterable[str] = (), files: Iterable[str] = (), paths: Iterable[str] = ()
    ) -> None:
        terms = {*ids, *paths}
        for file in files:
            path = re.sub(_FILE_NAME_SUFFIX, "", file)
            name = path.rpartition("/")[2]
            terms |= {file, path, name}
            stem = get_normalized_stem(name)
            if len(stem) >= _MIN_STEM_LENGTH:
                terms.add(stem)
        self._terms = sorted({term.lower() for term in terms if term}, key=len, reverse=True)
        self._find_terms = cache(self._find_terms_uncached)

    def redact_text(self, text: str) -> str:
        """Return `text`, such as a reason that a user typed, without any of the terms."""
        return _replace_terms(text, self._find_terms(text))

    def redact_error(self, message: str) -> str:
        """Return an error `message` without the terms and without quoted cell values.

        Numbers, such as row numbers, are retained even if they equal an id.
        """
        if not self._terms:
            return message
        message = _QUOTED_CELL.sub(rf"\1 is '{REDACTED}'. ", message)
        terms = [term for term in self._find_terms(message) if not term.isdecimal()]
        return _replace_terms(message, terms)

    def _find_terms_uncached(self, text: str) -> list[str]:
        lowercase_text = text.lower()
        return [term for term in self._terms if term in lowercase_text]


def _replace_terms(text: str, terms: list[str]) -> str:
    """Replace each of `terms` that is not part of a longer word or of a decimal number."""
    if not terms:
        return text
    alternatives = "|".join(map(re.escape, terms))
    return re.sub(rf"(?i)(?<![^\W_])(?<!\d\.)(?:{alternatives})(?![^\W_]|\.\d)", REDACTED, text)


def compute_opaque_keys(names: pd.Series) -> pd.Series:
    """Return a stable hash of each of `names`, which hides the name. Nulls remain null."""
    keys = [
        hashlib.blake2s(name.encode(), digest_size=8).hexdigest()
        for name in names.fillna("").tolist()
    ]
    return pd.Series(keys, names.index, "str").where(names.notna())
