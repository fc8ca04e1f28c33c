"""Translating the labels of pooled corpora to the common English names and groups."""

from collections.abc import Iterable

import pandas as pd

from svdcurate.corpora.diagnoses import LABELS
from svdcurate.corpora.labels import LabelSet, get_label_key, join_labels, split_labels


def merge_label_sets(label_sets: Iterable[LabelSet]) -> LabelSet:
    """Return the common labels, and each other label of `label_sets`.

    Every spelling in `label_sets` is the name or an alias of one of the returned labels.
    """
    labels_by_key = {get_label_key(name): label for name, label in LABELS.by_name.items()}
    for label_set in label_sets:
        for label in label_set.by_name.values():
            name = LABELS.find_name(label.english) or label.english
            key = get_label_key(name)
            merged_label = labels_by_key.get(key, label._replace(name=name, aliases=()))
            spellings = (*merged_label.aliases, label.name, label.english, *label.aliases)
            aliases = [
                spelling
                for spelling in dict.fromkeys(spellings)
                if spelling != merged_label.name and LABELS.find_name(spelling) in (None, name)
            ]
            labels_by_key[key] = merged_label._replace(aliases=tuple(aliases))
    return LabelSet(labels_by_key.values())


def translate_labels(cells: pd.Series, source_labels: LabelSet, labels: LabelSet) -> pd.Series:
    """Return the `pathologies` cells of a corpus with `source_labels`, in the names of `labels`."""
    translations = {}
    for cell in cells.unique():
        english_names = [source_labels.get_label(name).english for name in split_labels(cell)]
        translations[cell] = join_labels({labels.find_name(name) or name for name in english_names})
    return cells.map(translations).astype("str")
