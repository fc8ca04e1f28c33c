"""The published errata of the SVD.

A session id alone does not identify a file of the SVD, since any collection may number its sessions
from 1. Each erratum therefore also has the speaker id, the month and, if known, the duration.
"""

from pathlib import Path

import pandas as pd

_RENAMED_COLUMNS = {
    "fault": "erratum",
    "reason": "erratum_reason",
    "duration_s": "erratum_duration_s",
}


def load_errata(sessions: pd.DataFrame) -> pd.DataFrame:
    """Return the errata that apply to `sessions`, with one row per utterance.

    Two of speaker id, month and duration must match, so most errata still apply to a table with
    shifted dates or renumbered speakers. The duration is checked later, during curation.
    """
    errata = pd.read_csv(Path(__file__).with_name("errata.csv"))
    errata["utterance"] = errata.pop("utterances").str.split()
    errata = errata.explode("utterance").merge(sessions, on="session_id", suffixes=("", "_actual"))
    matches_speaker = errata["speaker_id"] == errata["speaker_id_actual"]
    matches_month = errata["recording_date"].str[: len("YYYY-MM")] == errata["month"]
    matches_both = matches_speaker & matches_month
    matches_either = matches_speaker | matches_month
    is_applicable = matches_both | (matches_either & errata["duration_s"].notna())
    columns = ["session_id", "utterance", *_RENAMED_COLUMNS]
    return errata.loc[is_applicable, columns].rename(columns=_RENAMED_COLUMNS)
