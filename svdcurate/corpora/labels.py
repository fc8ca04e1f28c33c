"""Diagnosis labels. Each corpus declares its labels, and only those appear in a release."""

import re
import unicodedata
from collections.abc import Iterable
from typing import NamedTuple

lazy import pandas as pd

from svdcurate.errors import UsageError, format_unknown_value

HEALTHY = "healthy"
UNKNOWN_LABEL = "unknown label"  # replaces any undeclared text, which may identify a person
NOT_A_VOICE_DISORDER = "not a voice disorder"
# The numbers that statistics packages conventionally use for a missing value: -9, -99, 999 ...
MISSING_CODE_PATTERN = r"(?:[-−](?:1|7+|8+|9+)|7{3,}|8{3,}|9{3,}|9+9[78])(?:[.,]0+)?"
_PLACEHOLDER_CHARACTERS = " ?.,;–—-"
# Keys of `normalize_label`. "No diagnosis" is not among them, because it may mean healthy.
_MISSING_KEYS = frozenset({
    "unknown", "unk", "notknown", "missing", "na", "nan", "null", "nodata", "notavailable",
    "notapplicable", "notrecorded", "notreported", "notspecified", "notassessed", "notexamined",
    "pending", "tbd", "refused", "declined", "dontknow", "donotknow", "notstated",
    "unbekannt", "fehlt", "ka", "keineangabe",
})  # fmt: skip
_UMLAUT_TRANSLITERATION = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


class Label(NamedTuple):
    """One diagnosis. The field names are keys in corpus.json."""

    name: str  # the corpus's spelling
    english: str
    group: str = "unspecified"
    aliases: tuple[str, ...] = ()
    singer: bool = False  # whether the label marks a singer


class LabelSet:
    """The labels of a corpus, with lookup by name, English name or alias."""

    def __init__(self, labels: Iterable[Label]) -> None:
        self.by_name = {label.name: label for label in labels}
        self._name_by_key = {
            get_label_key(spelling): label.name
            for label in self.by_name.values()
            for spelling in (*label.aliases, label.english, label.name)
        }

    @property
    def groups(self) -> list[str]:
        """Return the sorted names of the labels' groups."""
        return sorted({label.group for label in self.by_name.values()})

    def find_name(self, spelling: str) -> str | None:
        """Return the name of the label that matches `spelling`, or None if none does."""
        return self._name_by_key.get(get_label_key(spelling))

    def resolve_name(self, spelling: str, extra_names: Iterable[str] = ()) -> str:
        """Return the one of `extra_names`, or else the label name, that matches `spelling`.

        Raise UsageError if there is none.
        """
        extra_name_by_key = {normalize_label(name): name for name in extra_names}
        name = extra_name_by_key.get(normalize_label(spelling)) or self.find_name(spelling)
        if name is None:
            valid_names = list(extra_name_by_key.values())
            for label in self.by_name.values():
                valid_names += [label.name, label.english]
            raise UsageError(format_unknown_value("pathology", spelling, valid_names))
        return name

    def parse_cell(self, cell: str) -> frozenset[str]:
        """Return the label names in a user-supplied `cell`. Unknown text is returned unchanged."""
        return frozenset(self.find_name(spelling) or spelling for spelling in split_cell(cell))

    def get_label(self, name: str) -> Label:
        """Return the label `name`. An unknown name gives a voice disorder of unspecified group."""
        return self.by_name.get(name) or Label(name, name)

    def is_known(self, name: str) -> bool:
        """Return whether `name` is a declared label or UNKNOWN_LABEL."""
        return name in self.by_name or name == UNKNOWN_LABEL

    def expand_label_groups(self, names: Iterable[str]) -> set[str]:
        """Return the label `names` together with the names of their groups."""
        expanded_names = set()
        for name in names:
            expanded_names.add(name)
            expanded_names.add(self.get_label(name).group)
        return expanded_names


def normalize_label(name: str) -> str:
    """Return a lookup key for `name` that ignores case, punctuation and the spelling of umlauts."""
    casefolded_name = unicodedata.normalize("NFKC", name).casefold()
    return re.sub(r"[\W_]+", "", casefolded_name.translate(_UMLAUT_TRANSLITERATION))


def get_label_key(name: str) -> str:
    """Return `normalize_label(name)`, but keep the punctuation that distinguishes codes.

    Thus PD+ differs from PD-, and 1 differs from -1 and from 0.1, but not from 1.0.
    """
    text = unicodedata.normalize("NFKC", name).strip()
    if not any(map(str.isalpha, text)):
        return re.sub(r"(?<=\d)\.0+$", "", text)
    trailing_signs = text.removeprefix(text.rstrip("+-"))
    return normalize_label(text) + trailing_signs


def split_cell(cell: str) -> list[str]:
    """Return the spellings that commas and semicolons separate in a user-supplied `cell`."""
    spellings = [spelling.strip() for spelling in re.split("[,;]", cell)]
    return [spelling for spelling in spellings if spelling]


def is_missing_label(spelling: str) -> bool:
    """Return whether `spelling` means that a value, such as a diagnosis, is not known."""
    if not spelling.strip(_PLACEHOLDER_CHARACTERS) or re.fullmatch(MISSING_CODE_PATTERN, spelling):
        return True
    return normalize_label(spelling) in _MISSING_KEYS


def mask_missing_labels(cells: pd.Series) -> pd.Series:
    """Return `cells` with null for each value that satisfies `is_missing_label`."""
    missing_values = list(filter(is_missing_label, cells.dropna().unique().tolist()))
    return cells.mask(cells.isin(missing_values))


def split_labels(text: str) -> frozenset[str]:
    """Return the label names in a `pathologies` cell that `join_labels` wrote."""
    return frozenset(filter(None, text.split(", ")))


def join_labels(names: Iterable[str]) -> str:
    """Return the `pathologies` cell for the label `names`."""
    return ", ".join(sorted(names))
