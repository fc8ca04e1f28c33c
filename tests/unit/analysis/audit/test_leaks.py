"""Auditing a split against a metadata table."""

import pandas as pd
import pytest

import svdcurate
from tests.support import clinic


@pytest.mark.parametrize("suffix", [".csv", ".csv.gz"])
def test_missing_diagnoses_do_not_turn_controls_into_cases(tmp_path, suffix):
    session_ids = range(90001, 90009)
    metadata = clinic.make_sessions(8).assign(
        AufnahmeID=session_ids,
        SprecherID=session_ids,
        AufnahmeTyp=["n"] * 2 + ["unknown"] * 4 + ["p"] * 2,
        Pathologien=[""] * 6 + ["Laryngitis"] * 2,
    )
    metadata.to_csv(tmp_path / "metadata.csv", index=False)
    split = pd.DataFrame(
        {"session_id": session_ids, "split": ["train", "test"] * 4, "label": list("xxxxxxyy")}
    )
    (tmp_path / "lists").mkdir()
    split.to_csv(tmp_path / "lists" / f"split{suffix}", index=False)
    result = svdcurate.audit(tmp_path / "lists", metadata=tmp_path / "metadata.csv")
    assert result["labels_against_metadata"] == 0
    assert [result["balance"][name]["speakers"] for name in ("controls", "cases")] == [2, 2]


def test_classes_of_disorders_do_not_contradict_the_metadata(tmp_path):
    metadata = clinic.make_sessions(6).assign(AufnahmeTyp="p", Pathologien="Laryngitis")
    metadata.to_csv(tmp_path / "metadata.csv", index=False)
    split = pd.DataFrame({"session_id": metadata["AufnahmeID"], "label": [0, 1, 2] * 2})
    split.assign(split=["train", "test"] * 3).to_csv(tmp_path / "split.csv", index=False)
    result = svdcurate.audit(tmp_path / "split.csv", metadata=tmp_path / "metadata.csv")
    assert result["labels_against_metadata"] == 0
