"""The table of `describe` that summarizes each group's measures at each visit."""

from collections.abc import Iterator, Sequence

import pandas as pd

from svdcurate.analysis.describe.columns import DescribedColumns
from svdcurate.analysis.describe.comparison import GROUP_COLUMN
from svdcurate.io.types import TableRow
from svdcurate.models.metrics.subgroups import MIN_GROUP_SPEAKERS

_COLUMNS = [
    *("group", "utterance", "measure", "title", "category", "visit"),
    *("n", "median", "q1", "q3", "mean", "sd", "count"),
]


def select_visits(recordings: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Return a row of `recordings` per visit and utterance of the speakers in `members`.

    GROUP_COLUMN is the speaker's first in `members`, whatever a later diagnosis. `visit` is
    an ordered categorical of the visits that at least MIN_GROUP_SPEAKERS speakers have. A corpus
    is omitted unless one of its speakers has two such visits.
    """
    labels = members.drop_duplicates("speaker_id").set_index("speaker_id")[GROUP_COLUMN]
    visits = recordings[recordings["speaker_id"].isin(labels.index)].dropna(subset="visit_index")
    visits[GROUP_COLUMN] = visits["speaker_id"].map(labels)
    visits["visit"] = visits["visit"].fillna(visits["visit_index"].astype("str"))
    visits = visits.drop_duplicates(["speaker_id", "visit", "utterance"])

    speaker_visits = visits.drop_duplicates(["speaker_id", "visit"])
    summary = speaker_visits.groupby("visit")["visit_index"].agg(["size", "mean"])
    summary = summary[summary["size"] >= MIN_GROUP_SPEAKERS]
    names = summary["mean"].sort_values(kind="stable").index
    visits = visits[visits["visit"].isin(names)]
    has_repeats = visits.groupby("speaker_id")["visit"].transform("nunique") > 1
    corpora = visits.reindex(columns=["corpus"])["corpus"]
    visits = visits[corpora.isin(corpora[has_repeats])]
    return visits.astype({"visit": pd.CategoricalDtype(names, ordered=True)})


def build_visit_table(
    visits: pd.DataFrame,
    utterances: Sequence[str],
    columns: DescribedColumns,
    group_names: Sequence[str],
) -> pd.DataFrame:
    """Return a row per group, utterance, measure and visit of the result of `select_visits`.

    `n` counts the speakers with a value. A user's column has no utterance, and a categorical one
    has a row per `category`, with its `count`.
    """
    rows = []
    for label, group_name in enumerate(group_names):
        group = visits[visits[GROUP_COLUMN] == label]
        for utterance in utterances:
            recordings = group[group["utterance"] == utterance]
            for name, title in columns.measures.items():
                key = {"group": group_name, "utterance": utterance, "measure": name, "title": title}
                rows += [key | row for row in _summarize_numbers(recordings, name)]
        speakers = group.drop_duplicates(["speaker_id", "visit"])
        for name in (*columns.ratings, *columns.categories):
            summarize = _summarize_numbers if name in columns.ratings else _count_categories
            key = {"group": group_name, "measure": name, "title": name}
            rows += [key | row for row in summarize(speakers, name)]
    table = pd.DataFrame(rows, columns=_COLUMNS)
    text_dtypes = dict.fromkeys(["utterance", "category"], "str")
    return table.astype({**text_dtypes, "visit": visits["visit"].dtype, "count": "Int64"})


def _summarize_numbers(speakers: pd.DataFrame, column: str) -> Iterator[TableRow]:
    """Yield each visit's `n` and, from MIN_GROUP_SPEAKERS, the statistics of `column`."""
    for visit, values in speakers[column].dropna().groupby(speakers["visit"]):
        row: TableRow = {"visit": visit, "n": len(values)}
        if len(values) >= MIN_GROUP_SPEAKERS:
            row["median"], row["q1"], row["q3"] = values.quantile([0.5, 0.25, 0.75])
            row["mean"] = values.mean()
            row["sd"] = values.std()
        yield row


def _count_categories(speakers: pd.DataFrame, column: str) -> Iterator[TableRow]:
    """Yield the `count` of each category of `column` at each visit."""
    counts = pd.crosstab(speakers[column], speakers["visit"])
    for category in counts.index:
        for visit, total in counts.sum().items():
            count = counts.loc[category, visit]
            yield {"category": category, "visit": visit, "n": total, "count": count}
