"""Parsing of subset names and fold numbers in file names, directory names and document keys."""

import re
from collections.abc import Collection
from typing import NamedTuple

STANDARD_SUBSETS = ("train", "val", "test")

# "eval" means val if the split has a test subset, and test otherwise. It is resolved after all
# files are read.
_SUBSET_PATTERNS = {
    "train": re.compile("tr|trn|train|training"),
    "val": re.compile("dev|devel|develop|development|dt|val|valid|validate|validation"),
    "test": re.compile("te|tt|et|tst|test|testing|holdout|heldout"),
    "eval": re.compile("eval|evaluation"),
}
_FOLD_PATTERN = re.compile(r"\b(?:k?fold|cv|split) (\d+)\b(?! folds?\b)")


class ParsedName(NamedTuple):
    """The subsets and fold numbers in a name. `variant` is its remaining tokens."""

    subsets: frozenset[str]
    folds: frozenset[str]
    variant: str


def tokenize_name(name: str) -> list[str]:
    """Split `name` into lowercase words and numbers, at punctuation and camelCase boundaries."""
    separated_name = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return re.findall(r"[^\W\d_]+|\d+", separated_name.casefold())


def parse_subset(value: object) -> str | None:
    """Return the subset if all of `value` is a subset name, such as "Dev" or "testset"."""
    token = re.sub("(set|list|data|files|ids)$", "", str(value).strip().casefold())
    for subset, pattern in _SUBSET_PATTERNS.items():
        if pattern.fullmatch(token):
            return subset
    return None


def parse_subsets_and_folds(name: str, ignored_subsets: Collection[str] = ()) -> ParsedName:
    """Extract the subsets and fold numbers from `name`, omitting `ignored_subsets`."""
    text = " ".join(tokenize_name(name))
    folds = frozenset(str(int(number)) for number in _FOLD_PATTERN.findall(text))
    subsets = set()
    other_tokens = []
    for token in dict.fromkeys(_FOLD_PATTERN.sub("", text).split()):
        subset = parse_subset(token)
        if subset is None:
            other_tokens.append(token)
        elif subset not in ignored_subsets:
            subsets.add(subset)
    return ParsedName(frozenset(subsets), folds, " ".join(other_tokens))


def has_subset_or_fold(name: object) -> bool:
    """Return whether `name` contains a subset name or a fold number."""
    parsed_name = parse_subsets_and_folds(str(name))
    return bool(parsed_name.subsets or parsed_name.folds)


def find_common_subsets(names: Collection[str]) -> frozenset[str]:
    """Return the subset names that distinguish none of `names`, as in eval_train and eval_test."""
    subsets_per_name = [parse_subsets_and_folds(name).subsets for name in names]
    if all(len(subsets) < 2 for subsets in subsets_per_name):
        return frozenset()
    return frozenset.intersection(*filter(None, subsets_per_name))
