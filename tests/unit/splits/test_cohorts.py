"""Selection of a cohort's cases and controls."""

import pandas as pd

from svdcurate.corpora.svd.labels import LABELS
from svdcurate.splits.cohorts import select_cohort_candidates
from svdcurate.workspace.params import CohortParams
from tests.support.helpers import DEFAULT_PARAMS


def test_select_cohort_candidates_uses_against_labels_as_controls():
    labels = ["Rekurrensparese", "Stimmlippenpolyp", "Cyste", "", "Laryngitis"]
    labels += ["Rekurrensparese", "Cyste"]  # two sessions of one speaker
    sessions = pd.DataFrame({"pathologies": labels, "speaker_id": [1, 2, 3, 4, 5, 6, 6]}).assign(
        session_id=range(7), sex="male", age=40, recording_date="2000-01-01", diagnosis=""
    )
    sessions["session_index"] = sessions.groupby("speaker_id").cumcount()
    sessions["healthy"] = sessions["pathologies"] == ""
    cohort = CohortParams(labels=["paralysis"], against=["vocal fold polyp", "cyst"])

    candidates = select_cohort_candidates(sessions, LABELS, cohort, DEFAULT_PARAMS.split)

    included_sessions = candidates[candidates["left_out"].isna()]
    assert included_sessions.set_index("speaker_id")["label"].to_dict() == {1: 1, 2: 0, 3: 0}
    assert set(candidates["left_out"].dropna()) == {"has labels of both groups"}
