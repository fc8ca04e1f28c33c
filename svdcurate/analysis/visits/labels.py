"""The order of the visit labels in a column, and the detection of misspelt ones."""

import re
from difflib import SequenceMatcher

import pandas as pd

from svdcurate.corpora.visit_labels import (
    is_earlier_label,
    normalize_visit_label,
    sort_visit_labels,
)

_MAX_COMPARED_LABELS = 100  # more labels are dates or ids, which are not compared in pairs
_MIN_FREQUENCY_RATIO = 3  # a label is this many times as frequent as its misspelling, or more
_MIN_WORD_LENGTH = 3


def rank_labels(labels: pd.Series) -> pd.Series:
    """Return the chronological rank of each of `labels`.

    If the labels do not determine their order, it is that of their first occurrence.
    """
    names = list(labels.unique())
    if len(names) <= _MAX_COMPARED_LABELS:
        names = sort_visit_labels(names) or names
    return labels.map({name: rank for rank, name in enumerate(names)})


def find_misspelt_labels(labels: pd.Series) -> dict[str, str]:
    """Return the rare ones of `labels` that are one edit from a frequent one, with that label."""
    counts = labels.value_counts()
    if len(counts) > _MAX_COMPARED_LABELS:
        return {}
    corrections: dict[str, str] = {}
    for label, count in counts.items():
        for frequent_label in counts.index[counts >= _MIN_FREQUENCY_RATIO * count]:
            if _is_misspelling(label, frequent_label):
                corrections.setdefault(label, frequent_label)
    return corrections


def find_isolated_labels(labels: pd.Series, speaker_ids: pd.Series) -> list[str]:
    """Return the `labels` that only one speaker has, if another is shared by several speakers."""
    speaker_counts = speaker_ids.groupby(labels).nunique()
    if not len(speaker_counts) or speaker_counts.max() < _MIN_FREQUENCY_RATIO:
        return []
    return list(speaker_counts.index[speaker_counts == 1])


def _is_misspelling(label: str, other_label: str) -> bool:
    """Return whether one letter is added, omitted, replaced or moved in a word of `other_label`."""
    if is_earlier_label(label, other_label) or is_earlier_label(other_label, label):
        return False
    if re.findall(r"\d+", label) != re.findall(r"\d+", other_label):
        return False
    words = set(re.findall(r"[^\W\d_]+", label.casefold()))
    other_words = set(re.findall(r"[^\W\d_]+", other_label.casefold()))
    if max(map(len, other_words - words), default=0) < _MIN_WORD_LENGTH:  # "visit A", "visit B"
        return False
    key = normalize_visit_label(label)
    other_key = normalize_visit_label(other_label)
    blocks = SequenceMatcher(None, key, other_key).get_matching_blocks()
    return sum(block.size for block in blocks) >= max(len(key), len(other_key)) - 1
