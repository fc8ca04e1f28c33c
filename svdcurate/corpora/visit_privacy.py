"""Deciding which visit labels may be released. Any other label could be a date or an id."""

import re
from collections.abc import Set

import pandas as pd

from svdcurate.corpora.visit_labels import (
    has_only_standard_words,
    is_phase_name,
    remove_arm_suffix,
    remove_duration,
)

_MIN_SPEAKER_COUNT = 3
_MIN_SPEAKER_FRACTION = 0.1  # for a label with an unknown word, which may be a common surname
_MIN_ID_LENGTH = 3
_MAX_LABEL_LENGTH = 40
_MAX_WORD_COUNT = 5
_MAX_NUMBER_DIGITS = 2
_WORD_PATTERN = re.compile(r"[^\W\d_]+")
_LABEL_PATTERN = re.compile(r"[^\W_][\w +\-−–.,/()#&<>]*|[-−+<>]\d[\w .,]*")
# Months in English, German, French, Spanish, Portuguese, Italian and Dutch.
_MONTH_PATTERN = re.compile(
    r"jan(?:uar[yi]?|vier|v|eiro)?|jän(?:ner)?|ene(?:ro)?|gen(?:naio)?"
    r"|feb(?:ruar[yi]?|rero|braio)?|f[eé]v(?:rier|r|ereiro)?|mar(?:ch|s|zo|ço)?|m(?:ä|ae)rz?|mrz"
    r"|maart|apr(?:ile?)?|a[vb]r(?:il)?|ma[yi]o?|mag(?:gio)?|mei|jun(?:e|io?|ho)?|juin|giu(?:gno)?"
    r"|jul(?:y|io?|ho)?|juil(?:let)?|lug(?:lio)?|aug(?:ust(?:us)?)?|ao[uû]t|agosto"
    r"|sept?(?:ember|embre|iembre)?|sett?embr[eo]|o[ck]t(?:ober|obre|ubre)?|ottobre|outubro"
    r"|nov(?:ember|embr[eo]|iembre)?|d[eéi][cz](?:ember|embr[eo]|iembre)?"
)
# With a number, these are a date, as in "spring 21".
_SEASON_PATTERN = re.compile(r"spring|summer|autumn|fall|winter|frühjahr|sommer|herbst|q|kw|cw")


def mask_private_labels(labels: pd.Series, speaker_ids: pd.Series) -> pd.Series:
    """Return `labels`, which have one spelling each, with null in place of the private ones.

    A label is private if it may be a date or an id, contains one of `speaker_ids`, or is shared
    by few speakers. The name of a phase, such as pre, is never private.
    """
    speaker_counts = speaker_ids.groupby(labels).nunique()
    labelled_speaker_count = speaker_ids[labels.notna()].nunique()
    min_standard_count = min(_MIN_SPEAKER_COUNT, labelled_speaker_count)
    min_other_count = max(_MIN_SPEAKER_COUNT, _MIN_SPEAKER_FRACTION * labelled_speaker_count)
    id_keys = {_join_tokens(str(speaker_id)) for speaker_id in speaker_ids.dropna().unique()}
    public_labels = []
    for label, speaker_count in zip(speaker_counts.index, speaker_counts, strict=True):
        if is_phase_name(label):
            public_labels.append(label)
        elif speaker_count < min_standard_count or may_be_date_or_id(label):
            continue
        elif has_only_standard_words(label) or (
            speaker_count >= min_other_count and not _contains_id(label, id_keys)
        ):
            public_labels.append(label)
    return labels.where(labels.isin(public_labels))


def may_be_date_or_id(label: str) -> bool:
    """Return whether `label` has the form of a date, an id or free text."""
    text = remove_arm_suffix(label)
    words = _WORD_PATTERN.findall(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
    is_too_long = len(text) > _MAX_LABEL_LENGTH or len(words) > _MAX_WORD_COUNT
    if is_too_long or not _LABEL_PATTERN.fullmatch(text):
        return True
    if any(map(_MONTH_PATTERN.fullmatch, words)) or re.search(r"\d{4}", text):
        return True
    numbers = re.findall(r"\d+", remove_duration(text.casefold()))
    if numbers and any(map(_SEASON_PATTERN.fullmatch, words)):
        return True
    return len(numbers) > 1 or any(len(number) > _MAX_NUMBER_DIGITS for number in numbers)


def _contains_id(label: str, id_keys: Set[str]) -> bool:
    """Return whether consecutive words and numbers of `label` form one of `id_keys`."""
    tokens = _split_tokens(label)
    for start in range(len(tokens)):
        for stop in range(start + 1, len(tokens) + 1):
            key = "".join(tokens[start:stop])
            is_distinctive = len(key) >= _MIN_ID_LENGTH or not (key.isdigit() or key.isalpha())
            if is_distinctive and key in id_keys:
                return True
    return False


def _join_tokens(text: str) -> str:
    return "".join(_split_tokens(text))


def _split_tokens(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold())
