"""AVQI and ABI of the takes in speakers' profiles."""

from collections.abc import Mapping

import pandas as pd

from svdcurate.analysis.indices.api import score_sessions
from svdcurate.analysis.indices.pairing import SessionFiles
from svdcurate.analysis.visits.measures import INDEX_MEASURES
from svdcurate.io.audio.archive import FileEntry
from svdcurate.utterances import DEFAULT_UTTERANCE, PHRASE


def score_takes(rows: pd.DataFrame, entries: Mapping[int, FileEntry], jobs: int) -> pd.DataFrame:
    """Return `avqi`, `abi` and `note` for each of `rows` that is a usable recording of /a/.

    `rows` has `name`, `visit_index`, `take`, `utterance` and `is_usable`. A take is paired with
    the speech of the same take, or else with the visit's first, or else with any in its own file.
    """
    recordings = rows[rows.index.isin(list(entries)) & rows["is_usable"]]
    sessions = {}
    for _, members in recordings.groupby(["name", "visit_index"]):
        speech_labels = members.loc[members["utterance"] == PHRASE, "take"]
        for row in members.index[members["utterance"] == DEFAULT_UTTERANCE]:
            session = SessionFiles(entries[row].name, [(DEFAULT_UTTERANCE, entries[row])])
            if not speech_labels.empty:
                is_same_take = speech_labels == members["take"][row]
                session.recordings.append((PHRASE, entries[int(is_same_take.idxmax())]))
            sessions[row] = session
    scores = score_sessions(list(sessions.values()), whole=False, jobs=jobs)
    scores = scores.set_axis(pd.Index(list(sessions), dtype="int64"))
    notes = scores["reason"].fillna(scores["notes"]).where(scores["speech_file"].notna())
    return scores[list(INDEX_MEASURES)].assign(note=notes)
