"""Takes, visits and users' columns in the tables of `describe` and in the methods section."""

from itertools import product

import numpy as np
import openpyxl
import pandas as pd
import pytest

from svdcurate.analysis.describe.api import save_description
from svdcurate.analysis.describe.formatting import format_markdown
from svdcurate.analysis.describe.tables import build_paper_tables
from svdcurate.analysis.report.citations import list_references
from svdcurate.analysis.report.measure_methods import describe_measures
from svdcurate.analysis.report.visit_methods import describe_visits

VISITS = ("pre", "post", "6 months")


def make_clinic(patient_count=12, healthy_count=0, visit_count=2, take_count=3):
    """Return a curated table whose mean HNR over three takes is speaker + 10 * visit + 3."""
    keys = product(range(patient_count + healthy_count), range(visit_count), range(take_count))
    speakers, visits, takes = np.array(list(keys)).T
    is_patient = speakers < patient_count
    columns = {
        "session_id": [f"ses_{9999 - index}" for index in range(len(speakers))],
        "speaker_id": [f"spk_{speaker}" for speaker in speakers],
        "visit": np.array(VISITS)[visits],
        "visit_index": pd.array(visits, "Int64"),
        "take_index": pd.array(takes, "Int64"),
        "repeat_session": visits + takes > 0,
        "age": 30.0 + speakers % 7,
        "healthy": pd.array(~is_patient, "boolean"),
        "ever_patient": is_patient,
        "pathologies_en": np.where(is_patient, "nodules", ""),
        "hnr_db": speakers + 10.0 * visits + np.array([0, 1, 8])[takes],
        "jitter_local_pct": 1.0 + speakers,
        "f1_hz": 700.0 + speakers,
        "vhi": np.where(takes == 1, 60.0 - 30 * visits + speakers, np.nan),
        "arm": np.where(speakers % 3 == 0, "surgery", "therapy"),
    }
    indicators = dict.fromkeys(["minor", "singer", "synthetic"], False)
    return pd.DataFrame(columns).assign(
        sex="female", utterance="a_n", duplicate_of=None, start_s=0.5, **indicators
    )


def get_visit_rows(tables, measure):
    rows = tables["visits"]
    return rows[(rows["measure"] == measure) & (rows["group"] == "patients")]


def test_clinic_without_controls_has_participants_and_visits(tmp_path):
    tables = build_paper_tables(make_clinic())
    participants = tables["participants"].set_index("characteristic")["patients"]
    assert participants["Speakers, n"] == "12"
    assert participants["vhi, mean (SD)"] == "65.5 (3.6)"
    assert participants["arm: surgery, n (%)"] == "4 (33%)"
    assert not participants.index.str.contains("start_s").any()
    assert get_visit_rows(tables, "hnr_db")[["visit", "n", "mean"]].to_numpy().tolist() == [
        ["pre", 12, 8.5],
        ["post", 12, 18.5],
    ]
    markdown = format_markdown(tables)
    assert "| group | utterance | measure | visit pre | visit post |" in markdown
    assert "| vhi | 65.5 (62.8 to 68.2), n=12 | 35.5 (32.8 to 38.2), n=12 |" in markdown
    assert "| arm: therapy | 8 (67%), n=12 | 8 (67%), n=12 |" in markdown
    save_description(tables, tmp_path / "tables.xlsx")
    assert "visits, unrounded" in openpyxl.load_workbook(tmp_path / "tables.xlsx").sheetnames


def test_comparison_and_norms_use_the_mean_of_the_first_visit():
    tables = build_paper_tables(make_clinic(healthy_count=7))
    comparison = tables["comparison"].set_index("measure")
    assert comparison["patients_median"].to_dict() == {
        "jitter_local_pct": 6.5,
        "hnr_db": 8.5,
        "f1_hz": 705.5,
        "vhi": 65.5,
    }
    assert set(comparison["healthy_n"]) == {7}
    norms = tables["norms"].query("age == 'all adults'").set_index("measure")
    assert norms["median"].to_dict() == {"jitter_local_pct": 16, "hnr_db": 18, "f1_hz": 715}


def test_patient_stays_in_group_after_recovery_and_small_cells_have_only_n():
    curated = make_clinic(visit_count=3)
    curated.loc[curated["visit"] == "post", "healthy"] = True
    is_unmeasured = (curated["visit"] == "6 months") & (curated["f1_hz"] > 703)
    curated.loc[is_unmeasured, "hnr_db"] = np.nan
    rows = get_visit_rows(build_paper_tables(curated), "hnr_db")
    assert rows["n"].tolist() == [12, 12, 4]
    assert rows["median"].isna().tolist() == [False, False, True]


def test_rating_in_the_row_of_another_utterance_counts_once():
    curated = make_clinic(healthy_count=7)
    phrases = curated[curated["take_index"] == 1].assign(utterance="phrase")
    tables = build_paper_tables(pd.concat([curated.assign(vhi=np.nan), phrases]))
    assert tables["comparison"].query("measure == 'vhi'")["patients_median"].tolist() == [65.5]
    assert get_visit_rows(tables, "vhi")["median"].tolist() == [65.5, 35.5]


def test_user_columns_named_label_and_rating_are_not_the_cohorts():
    curated = make_clinic().rename(columns={"arm": "label", "vhi": "rating"})
    first_takes = curated[~curated["repeat_session"]]
    split = first_takes[["session_id"]].assign(rating=np.arange(60.0, 72))
    tables = build_paper_tables(curated, split)
    assert "label: surgery, n (%)" in tables["participants"]["characteristic"].tolist()
    assert "rating" not in tables["comparison"]["measure"].tolist()
    assert set(tables["visits"]["group"]) == {"rated"}


def test_numeric_study_arm_is_counted():
    curated = make_clinic()
    curated["arm"] = curated["arm"].map({"surgery": 1.0, "therapy": 2.0})
    assert "| arm: 1, n (%) |  | 4 (33%) |" in format_markdown(build_paper_tables(curated))


def test_speakers_without_diagnoses_form_one_group():
    curated = make_clinic().assign(healthy=pd.NA, pathologies_en="").astype({"healthy": "boolean"})
    markdown = format_markdown(build_paper_tables(curated))
    assert "| Speakers, n | 12 |" in markdown
    assert "| all | a\\_n | HNR (dB) | 8.5 " in markdown


def test_pooled_corpora_keep_their_own_visit_labels():
    first = make_clinic().assign(corpus="first")
    second = make_clinic().assign(corpus="second", visit=None, vhi=np.nan)
    second[["speaker_id", "session_id"]] += "b"
    third = make_clinic(visit_count=1).assign(corpus="third")
    third[["speaker_id", "session_id"]] += "c"
    tables = build_paper_tables(pd.concat([first, second, third]).astype({"visit": "str"}))
    rows = get_visit_rows(tables, "hnr_db")
    assert rows["visit"].tolist() == ["pre", "post", "0", "1"]
    assert set(get_visit_rows(tables, "vhi")["corpus"]) == {"first"}
    assert "| corpus | group |" in format_markdown(tables)


def test_visit_table_requires_several_visits():
    assert "visits" not in build_paper_tables(make_clinic(visit_count=1))


def test_older_format_counts_first_session_of_each_speaker():
    curated = make_clinic(healthy_count=7).drop(columns=["visit", "visit_index", "take_index"])
    comparison = build_paper_tables(curated)["comparison"].set_index("measure")
    assert comparison.loc["hnr_db", ["patients_n", "patients_median"]].tolist() == [12, 5.5]


@pytest.mark.parametrize(
    ("options", "expected_terms"),
    [
        ({"visit_count": 1, "take_count": 1}, set()),
        ({"visit_count": 1}, {"mean of those takes", "between takes", "log scale: Local jitter"}),
        ({"take_count": 1}, {"between visits", "log scale: Local jitter", "RCI", "separate"}),
        (
            {"take_count": 1, "visit_count": 3, "healthy_count": 20},
            {"between visits", "log scale: Local jitter", "RCI", "attended", "mixed model"},
        ),
    ],
)
def test_methods_describe_only_the_possible_analyses(options, expected_terms):
    text = " ".join(describe_visits(make_clinic(**options)))
    terms = {"mean of those takes", "between takes", "between visits", "log scale: Local jitter"}
    terms |= {"RCI", "separate", "attended", "mixed model"}
    assert {term for term in terms if term in text} == expected_terms


def test_methods_cite_only_the_measures_that_have_values():
    curated = make_clinic().assign(gne=np.nan, avqi=3.0, avqi_vowel_s=3.0, avqi_voiced_s=2.0)
    references = list_references(" ".join(describe_measures(curated, "auto", "1.0")))
    first_authors = [reference.partition(",")[0] for reference in references]
    assert first_authors == ["Anderson", "Barsties v. Latoszek", "Barsties", "Boersma"]
