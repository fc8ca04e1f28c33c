import pandas as pd
import pytest

import svdcurate
from svdcurate.analysis.visits.data import select_main_utterance
from svdcurate.analysis.visits.labels import find_misspelt_labels
from svdcurate.analysis.visits.loading import load_visit_data, read_curated_visits
from tests.support.visit_tables import simulate_visits


def test_only_measures_are_selected(tmp_path):
    path = tmp_path / "visits.csv"
    path.write_text(
        "Patient;Timepoint;Trial;Age;Record No. ID;Jitter (%);VHI-10;mfcc_1_mean;duration_s;Note\n"
        "007;pre;1;40;1;0,5;30;1,5;2,5;hoarse\n"
        "007;post;1;41;2;0,25;-99;1,5;2,5;\n"
    )
    data = load_visit_data(path)
    assert list(data.measures) == ["jitter_local_pct", "VHI-10"]
    assert data.measures["VHI-10"].improvement == "decrease"
    assert data.visits["jitter_local_pct"].tolist() == [0.5, 0.25]
    assert data.visits["VHI-10"].isna().tolist() == [False, True]
    assert set(data.visits["speaker_id"]) == {"007"}


@pytest.mark.parametrize(
    "columns",
    [
        {"task": ["/a/", "Rainbow", "reading"]},
        {"file": ["p1_a_n.wav", "p1_phrase.wav", "p1_phrase_2.wav"]},
        {"vowel": ["a", "phrase", "phrase"], "pitch": ["normal", None, None]},
    ],
)
def test_utterances_are_not_averaged_together(columns):
    table = pd.DataFrame({"speaker_id": 1, "visit": "pre", "cpps_db": [15, 8, 9]} | columns)
    assert load_visit_data(table).visits["cpps_db"].tolist() == [15]
    assert load_visit_data(table, utterance="speech").visits["cpps_db"].tolist() == [8.5]


def test_output_of_indices_has_only_indices_as_measures():
    table = pd.DataFrame(
        {"speaker_id": "p1", "visit": ["post", "pre"], "avqi": [2, 5], "avqi_hnr_db": 9}
    )
    result = svdcurate.change(table, from_visit="pre", to_visit="post")
    assert result[["speaker_id", "measure", "difference"]].to_numpy().tolist() == [
        ["p1", "avqi", -3]
    ]


@pytest.mark.parametrize("dropped_columns", [[], ["take"]])
def test_copied_row_counts_once(dropped_columns):
    table = simulate_visits(2, take_count=2).drop(columns=dropped_columns)
    data = load_visit_data(pd.concat([table, table.head(1)]))
    pd.testing.assert_frame_equal(data.visits, load_visit_data(table).visits)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("visit", "psot", "Correct it to 'post'"),
        ("visit", None, "Fill it in"),
        ("take", 1, "other values for this speaker, visit and take"),
        ("cpps_db", "12 or 13", "Write a number"),
    ],
)
def test_invalid_cell_is_rejected(column, value, message):
    table = simulate_visits(4, take_count=2).astype(object)
    table.loc[3, column] = value
    with pytest.raises(svdcurate.TableError, match=message):
        load_visit_data(table)


@pytest.mark.parametrize(
    ("label", "rare_label"),
    [("test", "retest"), ("visit A", "visit B"), ("V1", "V2"), ("post", "post2"), ("on", "off")],
)
def test_rare_visit_is_not_misspelling(label, rare_label):
    assert not find_misspelt_labels(pd.Series([label] * 9 + [rare_label]))


def test_misspelt_option_suggests_visit():
    with pytest.raises(svdcurate.UsageError, match="Did you mean 'post'"):
        svdcurate.change(simulate_visits(2), from_visit="pre", to_visit="psot")


def test_number_in_label_is_not_read_as_index():
    with pytest.raises(svdcurate.UsageError, match="or the label 'V1'"):
        svdcurate.change(simulate_visits(2, ["V1", "V2", "V3"]), from_visit=1, to_visit=2)


def test_visit_of_one_speaker_is_reported(caplog):
    table = simulate_visits(4)
    table.loc[0, "visit"] = "pre-op"
    load_visit_data(table)
    assert "Only one speaker has each of these visits: pre-op." in caplog.text


def test_curated_table_has_clinical_and_user_measures():
    curated = simulate_visits(2).assign(
        session_id=range(4),
        visit_index=[0, 1, 0, 1],
        take_index=0,
        utterance="a_n",
        healthy=pd.array([True, True, False, True], "boolean"),
        duplicate_of=None,
        mfcc_1_mean=1.0,
        vhi=[1.0, 2, 3, 4],
        dose=[1.0, 1, 2, 2],
    )
    data = read_curated_visits(curated, ["vhi", "dose"], by="Dose")
    assert set(data.measures) == {"cpps_db", "jitter_local_pct", "vhi"}
    assert data.visits["healthy"].tolist() == [True, True, False, False]
    assert data.visits["group"].tolist() == ["1", "1", "2", "2"]


def test_exported_table_may_have_visits_without_a_label():
    table = simulate_visits(3, ["pre", "post", "home"]).assign(visit_index=[0, 1, 2] * 3)
    table["visit"] = table["visit"].mask(table["visit"] == "home")
    assert load_visit_data(table).visits["visit"].tolist() == ["pre", "post", "index 2"] * 3


@pytest.mark.parametrize(
    ("counts", "expected"),
    [
        ({"a_n": 1, "i_n": 2, "phrase": 6}, "a_n"),
        ({"a_n": 1, "i_n": 3}, "i_n"),
        ({"a_n": 1, "phrase": 11}, "phrase"),
        ({"phrase": 1}, "phrase"),
    ],
)
def test_main_utterance_is_a_vowel_unless_vowels_are_rare(counts, expected):
    assert select_main_utterance(pd.Series(list(counts)).repeat(list(counts.values()))) == expected
