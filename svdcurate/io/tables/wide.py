"""The wide table format: a row per session, and a column per measure and utterance."""

from collections.abc import Sequence

import pandas as pd


def format_wide_column_name(measure: str, utterance: str) -> str:
    """Return the name of the column for `measure` of `utterance`, such as hnr_db_a_n."""
    return f"{measure}_{utterance}"


def pivot_to_wide(
    table: pd.DataFrame, measures: Sequence[str], utterances: Sequence[str]
) -> pd.DataFrame:
    """Return `table` in wide format, indexed by sorted `session_id`. A missing recording is NaN."""
    session_ids = pd.Index(table["session_id"].unique(), name="session_id").sort_values()
    values = table.set_index("session_id")[list(measures)].astype("float64")
    blocks = []
    for utterance in utterances:
        is_utterance = (table["utterance"] == utterance).to_numpy()
        column_names = [format_wide_column_name(measure, utterance) for measure in measures]
        blocks.append(values[is_utterance].reindex(session_ids).set_axis(column_names, axis=1))
    return pd.concat(blocks, axis=1) if blocks else pd.DataFrame(index=session_ids)
