import json

import numpy as np
import pandas as pd
import pytest

import svdcurate
from tests.support import clinic
from tests.support.helpers import read_output_table, run_cli


def test_audit_detects_leak_in_session_split_but_not_in_pipeline_split(demo, tmp_path):
    sessions = read_output_table(demo, "cured/features").query(
        "pathologies == 'Spasmodische Dysphonie' and sex == 'female'"
    )
    session_ids = sessions[["session_id"]].drop_duplicates()
    session_ids.assign(split=np.resize(["train", "train", "test"], len(session_ids))).to_csv(
        tmp_path / "s.csv"
    )
    cli_result = run_cli(
        "audit", tmp_path / "s.csv", "-o", tmp_path / "a.json", cwd=demo, expected_status=1
    )
    assert "LEAK" in cli_result.stdout
    leaked_speakers = json.loads((tmp_path / "a.json").read_text())["partitions"]["split"][
        "speakers_on_several_sides"
    ]
    assert set(sessions["speaker_id"].value_counts().index[:2]) <= set(leaked_speakers)
    result = svdcurate.audit(demo / "data/splits/pathological.parquet", workspace=demo)
    assert (result["leak"], len(result["partitions"])) == (False, 3)  # split and 2 CV repeats


def test_audit_reports_duplicates_bad_recordings_and_labels_from_file_names(demo, tmp_path):
    (tmp_path / "s.csv").write_text(
        "Path;Set;Class\nC:\\svd\\90012-a_n.wav;Training;well\n90012-a_h.wav;TEST;well\n"
        "90018-a_n.wav;train;well\n90088-a_n.wav;train;sick\n90071-a_n.wav;test;sick\n"
    )
    result = svdcurate.audit(tmp_path / "s.csv", workspace=demo)
    assert result["partitions"]["split"]["identical_takes_on_several_sides"] == [
        ["90012-a_h", "90012-a_n"]
    ]
    assert list(result["known_bad_recordings"]) == ["90018-a_n"]  # 90088: only /i/ is excluded
    assert [result["balance"][name]["speakers"] for name in ("controls", "cases")] == [2, 2]


def test_audit_reports_errata_without_workspace(tmp_path):
    sessions = clinic.make_sessions(4).assign(
        AufnahmeID=[1, 2, 139, 980], SprecherID=[1, 2, 1318, 760]
    )
    metadata = tmp_path / "summary.csv"
    sessions.to_csv(metadata, index=False)
    (tmp_path / "s.csv").write_text(
        "file,split\n1-a_n.wav,test\n139-a_n.wav,train\n980-a_n.wav,train\n"
    )
    result = svdcurate.audit(tmp_path / "s.csv", metadata=metadata, workspace=tmp_path)
    assert list(result["known_bad_recordings"]) == ["139-a_n"]


def audit_speaker_folds(metadata, directory, per_fold=False):
    """Audit 3 speaker-disjoint folds. With `per_fold`, each fold lists all sessions."""
    rows = pd.read_csv(metadata).assign(fold=lambda sessions: sessions["SprecherID"] % 3)
    if per_fold:
        rows = pd.concat(
            rows.assign(split=np.where(rows["fold"] == fold, "test", "train"), fold=fold)
            for fold in range(3)
        )
    rows.to_csv(directory / "s.csv")
    result = svdcurate.audit(directory / "s.csv", metadata=metadata, workspace=directory)
    assert not result["leak"]
    return result["partitions"].values()


@pytest.mark.slow
@pytest.mark.parametrize("per_fold", [False, True])
@pytest.mark.parametrize(("confounded", "independent"), [("age", "date"), ("date", "age")])
def test_audit_detects_confounding_covariate(tmp_path, per_fold, confounded, independent):
    sessions = clinic.make_sessions(300)
    dates = sessions[["AufnahmeDatum", "Geburtsdatum"]].apply(pd.to_datetime)
    shift = pd.to_timedelta(3650 * (sessions["AufnahmeTyp"] == "p"), "D")
    if confounded == "date":
        dates = dates.add(shift, axis=0)
    else:
        dates["Geburtsdatum"] -= shift
    metadata = tmp_path / "summary.csv"
    sessions.assign(**dates).to_csv(metadata, index=False)
    for partition in audit_speaker_folds(metadata, tmp_path, per_fold):
        assert partition[f"uar_of_{confounded}_alone"] > 0.95
        # The tolerance is 3 standard errors of one fold's UAR.
        assert partition[f"uar_of_{independent}_alone"] == pytest.approx(0.5, abs=0.15)
    assert "--metadata" in run_cli("audit", "s.csv", cwd=tmp_path, expected_status=2).stderr


def test_audit_detects_age_and_date_confounds_in_unmatched_svd(shared, tmp_path):
    (partition,) = audit_speaker_folds(shared / "svd/summary.csv", tmp_path)
    # Independent estimates of the UAR are 0.81 for age and 0.77 for the recording date.
    assert partition["uar_of_age_alone"] == pytest.approx(0.8, abs=0.06)
    assert partition["uar_of_date_alone"] > 0.7


def test_audit_ignores_row_number_column_and_accepts_test_rows_without_fold(demo, tmp_path):
    sessions = read_output_table(demo, "index/sessions")
    first_session, second_session = sessions.loc[
        sessions["speaker_id"] == sessions["speaker_id"].mode()[0], "session_id"
    ][:2]
    (tmp_path / "s.csv").write_text(
        f"id,session,split,fold\n1,{first_session},train,0\n2,90001,train,1\n3,{second_session},test,\n"
    )
    assert svdcurate.audit(tmp_path / "s.csv", workspace=demo)["leak"]
