import tracemalloc

import numpy as np
import pytest

import svdcurate
from svdcurate.models.base import TrainingConfig, TrainingSet
from svdcurate.models.estimators.blind import DATE
from tests.support import clinic
from tests.support.helpers import make_workbook_bytes

HEADER = ["session_id", "split"]


@pytest.fixture
def run_audit(tmp_path):
    """Return a function that writes and audits a split. Sessions 5001 and 5005 share a speaker."""
    sessions = clinic.make_sessions(8)
    sessions.loc[4, "SprecherID"] = clinic.FIRST_SPEAKER_ID
    sessions.to_csv(tmp_path / "m.csv", index=False)

    def audit_written_table(content):
        (tmp_path / "s").write_bytes(content.encode() if isinstance(content, str) else content)
        return svdcurate.audit(tmp_path / "s", metadata=tmp_path / "m.csv", workspace=tmp_path)

    return audit_written_table


@pytest.mark.slow
@pytest.mark.parametrize(
    "content",
    [
        "id,recording_id,split\n5002,5001,train\n5003,5005,test\n",
        "session_id,file,split\n5001,5002-a_n.wav,train\n5005,5003-a_n.wav,test\n",
        "id,split\n5001-a_n,train\n5005-a_n,test\n",
        "session_id,split,CV fold\n5001,train,0\n5005,train,1\n5002,test,\n",
        "session_id,split,rerun\n5001,train,train\n5005,train,test\n5002,test,test\n",
        "session_id,split\n5002,train\n5001,eval\n5005,test\n",
        "session_id,split\n5002,train\n5003,dev\n5001,Evaluation\n5005,test\n",
        make_workbook_bytes({"A": [HEADER, [5002, "train"], [5003, "test"]],
                  "B": [HEADER, [5001, "train"], [5005, "test"]]}),
    ],
    ids=["row numbers", "numbered files", "names as ids", "folds", "a second split",
         "eval and test", "val, eval and test", "two sheets"],
)  # fmt: skip
def test_audit_detects_leak_in_table(run_audit, content):
    partitions = run_audit(content)["partitions"].values()
    leaked_speakers = [
        speaker for partition in partitions for speaker in partition["speakers_on_several_sides"]
    ]
    assert leaked_speakers == [7001]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("content", "expected_message"),
    [
        ("id,split\n5001,train\n5002,test\n", "name that column session_id"),
        ("session_id,split,my_folds\n5001,train,0\n5002,test,1\n", "my_folds may contain subsets"),
        ("session_id,fold\n5001,0\n5002,1\n5005,l0\n", "row 4: fold is 'l0'"),
        (
            make_workbook_bytes({name: [HEADER, [5001, "train"], [5002, "test"]] for name in "AB"}),
            "column `fold`",
        ),
    ],
    ids=["id", "folds", "typo", "sheets"],
)
def test_audit_rejects_ambiguous_table(run_audit, content, expected_message):
    with pytest.raises(svdcurate.SvdcurateError, match=expected_message):
        run_audit(content)


@pytest.mark.slow
def test_date_estimator_does_not_allocate_full_kernel_matrix():
    rows = np.arange(22_250)
    x = 1998 + rows[:, None] / 5000
    y = (rows > 9000).astype(int)
    tracemalloc.start()
    (fitted,) = DATE.fit([TrainingSet(x, y, rows < 0, rows, ["year"])], TrainingConfig())
    is_correct = (DATE.score(fitted, x) > 0.5) == y
    peak_bytes = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert is_correct.mean() > 0.99
    assert peak_bytes < 500e6  # The full matrix would take 4 GB.
