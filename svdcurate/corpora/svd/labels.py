"""The 71 diagnosis labels of the SVD. Their English names and groups are model-labelled."""

import csv
import re
from functools import cache
from pathlib import Path

from svdcurate.corpora.labels import Label, LabelSet

_SINGER_LABELS = ("Gesangsstimme", "Sängerstimme")
_ALIASES = {"Rekurrensparese": ("paralysis",)}


def _load_labels() -> LabelSet:
    labels = []
    with Path(__file__).with_name("labels.csv").open(encoding="utf-8", newline="") as file:
        for row in csv.DictReader(file):
            name = row["german"]
            aliases = _ALIASES.get(name, ())
            is_singer = name in _SINGER_LABELS
            labels.append(Label(name, row["english"], row["group"], aliases, is_singer))
    return LabelSet(labels)


def _extract_ascii_letters(name: str) -> str:
    return re.sub("[^a-z]", "", name.lower())


LABELS = _load_labels()
# Decoding the table with the wrong encoding corrupts the umlauts, but not the ASCII letters.
_NAME_BY_ASCII_LETTERS = {
    _extract_ascii_letters(name): name for name in LABELS.by_name if not name.isascii()
}


@cache
def parse_labels(cell: str) -> frozenset[str]:
    """Return the label names in `cell`, in the SVD's spelling even if the umlauts are corrupt."""
    return frozenset(
        _NAME_BY_ASCII_LETTERS.get(_extract_ascii_letters(name), name)
        for name in LABELS.parse_cell(cell)
    )
