"""The columns `visit`, `visit_index` and `take_index` of a curated table."""

import pandas as pd

from svdcurate.corpora.info import CORPUS_SEPARATOR
from svdcurate.corpora.visit_labels import normalize_visit_label, unify_visit_labels
from svdcurate.corpora.visit_privacy import mask_private_labels
from svdcurate.errors import UsageError, format_unknown_value
from svdcurate.io.tables.cells import normalize_cells

VISIT_COLUMNS = ["visit", "visit_index", "take_index"]
# Only SVD has integer session ids, and each of its sessions is a visit.
_SVD_SESSION_PATTERN = rf"(?:.+{CORPUS_SEPARATOR})?\d+"


def add_visit_columns(features: pd.DataFrame) -> pd.DataFrame:
    """Return the curated table `features`, of any format, with VISIT_COLUMNS.

    An older table lacks them. Its indices count only the sessions that it has, and are null
    unless `age` and `repeat_session` determine them.
    """
    if all(name in features for name in VISIT_COLUMNS):
        return features
    visit_indices = features["session_id"].map(_infer_visit_indices(features)).astype("Int64")
    labels = pd.Series(None, features.index, "str")
    if "visit" in features:  # from `source.columns`
        labels = unify_visit_labels(normalize_cells(features["visit"]))
        labels = mask_private_labels(labels, features["speaker_id"])
    take_indices = pd.Series(0, features.index, "Int64").where(visit_indices.notna())
    is_svd = features["session_id"].astype("str").str.fullmatch(_SVD_SESSION_PATTERN)
    return features.assign(
        visit=labels, visit_index=visit_indices, take_index=take_indices.mask(is_svd, 0)
    )


def get_visit_mask(table: pd.DataFrame, name: str | int) -> pd.Series:
    """Return a mask of the rows whose `visit` is `name`, or else whose `visit_index` is.

    An int is always an index. Raise UsageError if no row of `table` matches.
    """
    labels = sorted(table["visit"].dropna().unique())
    if isinstance(name, str):
        key = normalize_visit_label(name)
        matching_labels = [label for label in labels if normalize_visit_label(label) == key]
        if matching_labels:
            return table["visit"].isin(matching_labels)
    indices = [str(index) for index in sorted(table["visit_index"].dropna().unique())]
    # If visits are labelled 1 and 2, the text "0" or "3" is a misspelt label, and not an index.
    if isinstance(name, str) and any(label.isdecimal() for label in labels):
        indices = []
    if str(name).strip() not in indices:
        raise UsageError(format_unknown_value("visit", str(name), [*labels, *indices]))
    return table["visit_index"].eq(int(name)).fillna(False).astype(bool)


def _infer_visit_indices(features: pd.DataFrame) -> pd.Series:
    """Return the visit index by session id, or NaN where the order is unknown."""
    columns = ["session_id", "speaker_id", "age", "repeat_session"]
    sessions = features[columns].drop_duplicates("session_id").set_index("session_id")
    speaker_ids = sessions["speaker_id"]
    is_repeat = sessions["repeat_session"].astype(bool)
    ages = sessions["age"].astype("float64")

    # SVD's first session is known, and only the later ones need ages.
    later_indices = _rank_distinct_values(ages[is_repeat], speaker_ids[is_repeat]) + 1
    svd_indices = later_indices.reindex(sessions.index).where(is_repeat, 0)
    # In another corpus, two sessions at one age may be takes of one visit.
    other_indices = _rank_distinct_values(ages, speaker_ids)
    is_ordered = other_indices.isna().groupby(speaker_ids).transform("sum") == 0
    other_indices = other_indices.where(is_ordered).mask(~is_ordered & ~is_repeat, 0)
    is_svd = sessions.index.astype("str").str.fullmatch(_SVD_SESSION_PATTERN)
    return svd_indices.where(is_svd, other_indices)


def _rank_distinct_values(values: pd.Series, groups: pd.Series) -> pd.Series:
    """Return the rank of each value in its group from 0, or NaN if a tie or a null hides it."""
    grouped_values = values.groupby(groups)
    group_sizes = grouped_values.transform("size")
    ranks = grouped_values.rank(method="min")
    is_known = ranks == grouped_values.rank(method="max")
    is_known &= grouped_values.transform("count") == group_sizes
    return (ranks - 1).where(is_known).mask(group_sizes == 1, 0)
