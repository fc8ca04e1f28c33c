"""The order of the takes, which are the repeated recordings of one utterance in one visit."""

import logging
import re

import pandas as pd

from svdcurate.corpora.visit_labels import replace_number_words
from svdcurate.io.console import pluralize

logger = logging.getLogger(__name__)

TAKE_COLUMN = {
    "take": (
        "take_number", "take_no", "take_nr", "take_id", "take_index", "repetition",
        "repetition_number", "rep", "trial", "trial_number", "run", "attempt", "Wiederholung",
        "Durchgang",
    ),
}  # fmt: skip
_NUMBER_WIDTH = 20
_FIRST_TAKE_PATTERN = r"(?i)\D*0*[01](?:[.,]0+)?|a"


def rank_takes(
    group_keys: pd.DataFrame, take_labels: pd.Series, files: pd.Series | None = None
) -> pd.Series:
    """Return the index of each row's take among the rows with the same `group_keys`, from 0.

    Rows are in the natural order of `take_labels`, then in that of `files`, and then in their given
    order. A null label is first, unless its group has a label such as 1 or a. If the groups use one
    set of labels, a label has the same index in all of them, so a missing take leaves a gap.
    """
    group_ids = group_keys.groupby(list(group_keys), dropna=False, sort=False).ngroup()
    take_labels = take_labels.astype("str").str.normalize("NFKC")
    has_first_take = (
        take_labels.str.fullmatch(_FIRST_TAKE_PATTERN).groupby(group_ids).transform("any")
    )
    takes = pd.DataFrame(
        {
            "group": group_ids,
            "is_last": take_labels.isna() & has_first_take,
            "label": _rank_take_labels(take_labels),
        }
    )
    if files is not None:
        stems = files.str.replace(r"^.*/|\.\w+(?=#t=|$)", "", regex=True)
        takes = takes.assign(stem=_rank_naturally(stems), path=_rank_naturally(files))
    sorted_takes = takes.sort_values(list(takes), na_position="first", kind="stable")
    positions = sorted_takes.groupby("group").cumcount().reindex(takes.index)

    is_repeated = takes.duplicated(["group", "label"]) & takes["label"].notna()
    if is_repeated.any():
        logger.warning(
            f"take repeats within a visit in {pluralize(int(is_repeated.sum()), 'row')}. "
            "Each counts as a separate take."
        )
    # Otherwise the labels are serial numbers that continue across visits or utterances.
    has_shared_labels = takes["label"].max() <= positions.max()
    is_irregular = (is_repeated | takes["label"].isna()).groupby(group_ids).transform("any")
    uses_label = ~is_irregular & has_shared_labels
    return positions.mask(uses_label, takes["label"]).astype("Int64")


def _rank_take_labels(take_labels: pd.Series) -> pd.Series:
    """Return the dense rank of each label, by its number if every label has exactly one."""
    labels = take_labels.str.casefold().str.replace(r"[.,]0+$", "", regex=True)
    values = pd.to_numeric(labels, errors="coerce")
    if values.count() == labels.count():
        return values.rank(method="dense") - 1
    number_by_label = {}
    for label in labels.dropna().unique():
        numbers = re.findall(r"\d+", replace_number_words(label))
        if len(numbers) != 1:
            return _rank_naturally(labels)
        number_by_label[label] = label if re.fullmatch(r"\d+[a-z]", label) else numbers[0]
    return _rank_naturally(labels.map(number_by_label))


def _rank_naturally(texts: pd.Series) -> pd.Series:
    """Return the dense rank of each of `texts` from 0, with a2 before a10. Null stays null."""
    key_by_text = {
        text: re.sub(r"\d+", lambda number: number[0].zfill(_NUMBER_WIDTH), text.casefold())
        for text in texts.dropna().unique()
    }
    rank_by_key = {key: rank for rank, key in enumerate(sorted(set(key_by_text.values())))}
    return texts.map(key_by_text).map(rank_by_key).astype("float64")
