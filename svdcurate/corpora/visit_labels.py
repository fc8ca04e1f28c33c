"""The spelling of visit labels, and their order: pre < post, V2 < V10 and 6 weeks < 3 months."""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cache, lru_cache

import pandas as pd

_INTERVENTION = r"(?:op|treat|therap|test|surg|tx|inj|interv|train|load)[a-z]*"
# A phase is a closed interval on an ordinal time axis. Overlapping phases have no defined order.
type Phase = tuple[float, float]
_BEFORE: Phase = (0, 0)
_AFTER: Phase = (2, 2)
_ELAPSED: Phase = (2.5, 3)  # "3 months": the time since the intervention
_SCHEDULED: Phase = (0.5, 3)  # "week 6" or "V2": the intervention may still be under way
_PHASE_PATTERNS: dict[Phase, str] = {
    _BEFORE: rf"pr[eä](?:{_INTERVENTION})?|before|base ?line|initial|intake|vor(?:her)?",
    (1, 1): rf"mid(?:{_INTERVENTION})?|during",
    _AFTER: rf"post(?:{_INTERVENTION})?|after|nach(?:her)?",
    (2, 3): "final|end|last|discharge",
    (3, 3): "follow ?up|fu|(?:nach)?kontrolle",
}
_DAYS_BY_UNIT_PATTERN = {
    "min(?:ute[sn]?|s)?": 1 / 1440,
    "h|hrs?|hours?|stunden?": 1 / 24,
    "d|days?|tage?n?": 1,
    "w|wks?|weeks?|wochen?": 7,
    "m|mos?|mths?|months?|monate?n?": 365.25 / 12,
    "y|yrs?|years?|jahre?n?": 365.25,
}
_UNIT = rf"(?<![a-z])(?P<unit>{'|'.join(_DAYS_BY_UNIT_PATTERN)})(?![a-z])"
_AMOUNT = r"(?P<amount>(?:(?<!\S)-)?\d+(?:[.,]\d+)?)"
_AMOUNT_THEN_UNIT = re.compile(rf"{_AMOUNT}[-_ ]*{_UNIT}")
_UNIT_THEN_AMOUNT = re.compile(rf"{_UNIT}[-_ ]*?{_AMOUNT}")
_NUMBER_WORDS = (
    "one|first|1st|i", "two|second|2nd|ii", "three|third|3rd|iii", "four|fourth|4th|iv",
    "five|fifth|5th", "six|sixth|6th",
)  # fmt: skip
_DIGITS_BY_NUMBER_WORD = {
    re.compile(rf"(?<![^\W_])(?:{pattern})(?![^\W_])"): str(number)
    for number, pattern in enumerate(_NUMBER_WORDS, 1)
}
_VISIT_WORDS = {"v", "t", "visit", "session", "ses", "time", "timepoint", "termin"}
_YEAR_FIRST_DATE = re.compile(r"((?:19|20)\d\d)[-_./]?(0[1-9]|1[0-2])[-_./]?([0-3]\d)(?!\d)")
_REDCAP_ARM_SUFFIX = re.compile(r"(?i)_arm_\d+[a-z]?$| \(arm \d+:.*\)$")
_BIDS_PREFIX = re.compile("^ses-")
_IGNORED_SEPARATOR = re.compile(r"(?<!\d)[\s_.]+|[\s_.]+(?![\d\s_.])|-(?!\d)")
_DURATION = re.compile(
    rf"\d+(?:[-.,]\d+)?[-_ ]*{_UNIT}|{_UNIT.replace('?P<unit>', '?:')}[-_ ]*\d+(?:[.,]5)?"
)
# Unlike _INTERVENTION, which accepts any suffix, this matches no surname.
_INTERVENTION_WORD = (
    "op|operati(?:ve?|on)|treatment|therap(?:y|ie)|test|surg(?:ery|ical)|tx|injection|intervention"
    "|training|load(?:ing)?"
)
_PHASE_NAME = re.compile(
    "|".join(_PHASE_PATTERNS.values()).replace(_INTERVENTION, _INTERVENTION_WORD)
)
_OTHER_WORDS = (_INTERVENTION_WORD, "follow|up|base|line|retest|st|nd|rd|th")
_STANDARD_WORD = re.compile(
    "|".join([_PHASE_NAME.pattern, *_DAYS_BY_UNIT_PATTERN, *_VISIT_WORDS, *_OTHER_WORDS])
)
_MAX_CACHED_PAIRS = 2**16
_MAX_SERIAL_NUMBER = 9999  # a longer number may be a date with the day first


@dataclass(frozen=True)
class _ParsedLabel:
    """The components of a visit label that can determine its order."""

    words: tuple[str, ...]
    numbers: tuple[int, ...]  # without the amount of a duration
    phase: Phase | None
    days: float | None  # negative before the intervention
    date: tuple[str, ...] | None


def normalize_visit_label(label: str) -> str:
    """Return a key that is equal for the spellings of a label, such as Follow-up and follow up.

    It omits BIDS's prefix ses-, REDCap's arm and leading zeros.
    """
    text = unicodedata.normalize("NFKC", label).casefold().strip().replace("\N{MINUS SIGN}", "-")
    text = _BIDS_PREFIX.sub("", remove_arm_suffix(text))
    text = re.sub(r"^(\d+)[.,]0$", r"\1", text)
    text = re.sub(r"(?<![\d.,])0+(?=\d)", "", text)
    return _IGNORED_SEPARATOR.sub("", text)


def unify_visit_labels(labels: pd.Series) -> pd.Series:
    """Return `labels` with the most frequent spelling of each, or the last in alphabetical order.

    BIDS's prefix ses- is removed. So is REDCap's arm, unless all events are in the same arm.
    """
    counts = labels.value_counts().sort_index(ascending=False)
    distinct_labels = list(counts.sort_values(ascending=False, kind="stable").index)
    arms = {
        match[0].casefold()
        for label in distinct_labels
        if (match := _REDCAP_ARM_SUFFIX.search(label))
    }
    spelling_by_key: dict[str, str] = {}
    spelling_by_label = {}
    for label in distinct_labels:
        spelling = _BIDS_PREFIX.sub("", label)
        if len(arms) > 1 or spelling.endswith(")"):  # the name of an arm is free text
            spelling = remove_arm_suffix(spelling)
        key = normalize_visit_label(label)
        spelling_by_label[label] = spelling_by_key.setdefault(key, spelling)
    return labels.map(spelling_by_label).astype("str")


def sort_visit_labels(labels: Iterable[str]) -> list[str] | None:
    """Return the distinct `labels` in chronological order, or None if they do not determine it."""
    remaining_labels = list(dict.fromkeys(labels))
    sorted_labels = []
    while remaining_labels:
        first_labels = [
            label
            for label in remaining_labels
            if not any(is_earlier_label(other, label) for other in remaining_labels)
        ]
        if len(first_labels) != 1:
            return None
        sorted_labels.append(first_labels[0])
        remaining_labels.remove(first_labels[0])
    return sorted_labels


def is_phase_name(label: str) -> bool:
    """Return whether `label` is only the name of a phase, such as pre or follow-up."""
    return bool(_PHASE_NAME.fullmatch(normalize_visit_label(label)))


def has_only_standard_words(label: str) -> bool:
    """Return whether each word of `label` names a phase, a unit of time, a number or a visit."""
    return all(map(_STANDARD_WORD.fullmatch, _parse_label(label).words))


def remove_arm_suffix(label: str) -> str:
    """Return `label` without the arm that ends the name of a REDCap event."""
    return _REDCAP_ARM_SUFFIX.sub("", label)


def remove_duration(text: str) -> str:
    """Return the lower-case `text` without its first duration, such as 3 months or week 6."""
    return _DURATION.sub(" ", text, count=1)


def replace_number_words(text: str) -> str:
    """Return the lower-case `text` with digits in place of words such as two, 2nd and ii."""
    for pattern, digits in _DIGITS_BY_NUMBER_WORD.items():
        text = pattern.sub(digits, text)
    return text


@lru_cache(_MAX_CACHED_PAIRS)
def is_earlier_label(label: str, other_label: str) -> bool:
    """Return whether `label` unambiguously precedes `other_label`.

    False in both directions means that their order is unknown.
    """
    parsed_label = _parse_label(label)
    parsed_other_label = _parse_label(other_label)
    if (
        parsed_label.date
        and parsed_other_label.date
        and parsed_label.date != parsed_other_label.date
    ):
        return parsed_label.date < parsed_other_label.date
    if parsed_label.days is not None and parsed_other_label.days is not None:
        return parsed_label.days < parsed_other_label.days
    if (
        parsed_label.phase
        and parsed_other_label.phase
        and parsed_label.phase[1] < parsed_other_label.phase[0]
    ):
        # "pre 2" may follow "post 1", if there were two interventions.
        return not parsed_other_label.numbers or parsed_label.numbers <= parsed_other_label.numbers
    if parsed_label.days is not None or parsed_other_label.days is not None:
        if parsed_label.phase != parsed_other_label.phase:
            return False
        if parsed_label.phase == _BEFORE:
            return parsed_label.days is not None and parsed_label.days < 0
        return parsed_label.phase == _AFTER and parsed_label.days is None
    return parsed_label.words == parsed_other_label.words and _has_lower_number(
        parsed_label.numbers, parsed_other_label.numbers
    )


def _has_lower_number(numbers: tuple[int, ...], other_numbers: tuple[int, ...]) -> bool:
    """Return whether exactly one number differs, and is lower in `numbers`."""
    if not numbers:
        return len(other_numbers) == 1 and other_numbers[0] > 1  # "post" and "post 2"
    if len(numbers) != len(other_numbers):
        return False
    pairs = zip(numbers, other_numbers, strict=True)
    differing_pairs = [(number, other) for number, other in pairs if number != other]
    if len(differing_pairs) != 1:
        return False
    number, other_number = differing_pairs[0]
    return number < other_number <= _MAX_SERIAL_NUMBER


@cache
def _parse_label(label: str) -> _ParsedLabel:
    """Extract the words, numbers, phase, duration and date from `label`."""
    text = unicodedata.normalize("NFKC", label)
    text = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", text).casefold().replace("\N{MINUS SIGN}", "-")
    text = replace_number_words(remove_arm_suffix(text))
    date = _YEAR_FIRST_DATE.search(text)
    words = tuple(re.findall(r"[^\W\d_]+", text))
    numbers = tuple(map(int, re.findall(r"\d+", text)))
    phase = _find_phase(" ".join(words))
    days = None
    duration = _AMOUNT_THEN_UNIT.search(text) or _UNIT_THEN_AMOUNT.search(text)
    if duration and len(re.findall(_AMOUNT, text)) == 1:
        days = _convert_duration_to_days(duration["amount"], duration["unit"])
        numbers = ()
        if phase == _BEFORE:
            days = -abs(days)
        elif phase is None and days <= 0:
            phase = _BEFORE
        elif phase is None:
            phase = _ELAPSED if duration.re is _AMOUNT_THEN_UNIT else _SCHEDULED
    elif phase is None and len(numbers) == 1 and _VISIT_WORDS.issuperset(words):
        phase = _SCHEDULED if numbers[0] > 0 else _BEFORE
    return _ParsedLabel(words, numbers, phase, days, date.groups() if date else None)


def _find_phase(text: str) -> Phase | None:
    """Return the latest phase that `text` names. None if it names none, or contradictory ones."""
    phases = [
        phase
        for phase, pattern in _PHASE_PATTERNS.items()
        if re.search(rf"\b(?:{pattern})\b", text)
    ]
    if len(phases) > 1 and _BEFORE in phases:
        return None
    return max(phases, default=None)


def _convert_duration_to_days(amount: str, unit: str) -> float:
    days_per_unit = next(
        days for pattern, days in _DAYS_BY_UNIT_PATTERN.items() if re.fullmatch(pattern, unit)
    )
    return float(amount.replace(",", ".")) * days_per_unit
