"""The precision of ages. Exact ages of a private corpus are stored only in the manifest."""

import numpy as np
import pandas as pd

from svdcurate.corpora.info import CorpusInfo
from svdcurate.io.tables.parquet import read_table
from svdcurate.workspace.paths import Workspace


def truncate_ages(table: pd.DataFrame) -> pd.DataFrame:
    """Return `table` with its column `age` in completed years."""
    return table.assign(age=np.floor(table["age"].astype("float64")))


def truncate_private_ages(table: pd.DataFrame, corpus: CorpusInfo) -> pd.DataFrame:
    """Return `table` with its ages in completed years, unless `corpus` is public."""
    return table if corpus.public else truncate_ages(table)


def restore_exact_ages(table: pd.DataFrame, workspace: Workspace) -> pd.DataFrame:
    """Return `table` with the manifest's age of each `session_id`."""
    sessions = read_table(workspace.sessions_file, ["session_id", "age"])
    exact_ages = table["session_id"].map(sessions.set_index("session_id")["age"]).astype("float64")
    return table.assign(age=exact_ages)
