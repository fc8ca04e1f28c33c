"""Assignment of speakers to train, val and test across releases."""

import pandas as pd
import pytest

from svdcurate.splits.released_assignment import SplitAssignment, SplitAssignmentRow
from tests.unit.splits.helpers import assign_session_subsets, make_sessions


def make_released_assignment(sessions, speaker_subsets):
    """Return the assignment that a release of `sessions` would store, after a JSON round trip."""
    table = sessions.merge(speaker_subsets.table)[["session_id", "speaker_id", "split"]]
    rows = [
        SplitAssignmentRow(session_id, speaker_id, subset, [str(session_id)])
        for session_id, speaker_id, subset in table.to_numpy().tolist()
    ]
    assignment = SplitAssignment("1.0.0", "svd", {}, rows)
    return SplitAssignment.from_json(assignment.to_json(), "a test")


def test_assign_subsets_preserves_released_speakers_and_restores_fractions():
    sessions = make_sessions(0, 400)
    released_sessions = sessions[sessions["speaker_id"] < 240]
    original_subsets = assign_session_subsets(released_sessions)
    released_assignment = make_released_assignment(released_sessions, original_subsets)

    new_subsets = assign_session_subsets(
        sessions, seed=1, released_assignments=[released_assignment]
    )

    pd.testing.assert_frame_equal(new_subsets.table.head(240), original_subsets.table)
    assert new_subsets.summary["speakers"] == pytest.approx(
        {"train": 280, "val": 60, "test": 60}, abs=4
    )
    assert new_subsets.summary["kept"] == 240
    assert new_subsets.summary["drawn"] == 160
    assert not assign_session_subsets(released_sessions, seed=1).table.equals(
        original_subsets.table
    )


@pytest.mark.parametrize("scenario", ["merged", "merged and renumbered", "same samples"])
def test_assign_subsets_prefers_test_for_merged_speakers(scenario):
    sessions = make_sessions(0).drop_duplicates("speaker_id").set_index("speaker_id", drop=False)
    sessions = sessions.rename_axis(None).assign(audio_hash=sessions["session_id"].map(str))
    original_subsets = assign_session_subsets(sessions)
    released_assignment = make_released_assignment(sessions, original_subsets)
    subsets = original_subsets.table.set_index("speaker_id")["split"]
    test_speaker_id = subsets.index[subsets == "test"][0]
    train_speaker_id = subsets.index[subsets == "train"][0]
    if scenario == "same samples":
        sessions.loc[train_speaker_id, "audio_hash"] = sessions.loc[test_speaker_id, "audio_hash"]
    else:
        sessions.loc[test_speaker_id, "speaker_id"] = train_speaker_id
    if scenario == "merged and renumbered":
        sessions.loc[test_speaker_id, "session_id"] = 9999

    new_subsets = assign_session_subsets(sessions, released_assignments=[released_assignment])

    assert new_subsets.table.set_index("speaker_id")["split"][train_speaker_id] == "test"
    assert new_subsets.summary["moved"] == {"val": 0, "test": 1}
