"""Filters and output shapes of `query`."""

import io

import pandas as pd
import pytest

import svdcurate
from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.registry import CORPORA
from svdcurate.curation.query import Query
from tests.support.helpers import read_output_table, run_cli


def test_query_accepts_german_or_english_in_any_letter_case(demo):
    features = read_output_table(demo, "cured/features")
    expected = features[
        features["pathologies"].str.contains("Rekurrensparese")
        & (features["sex"] == "female")
        & (features["utterance"] == "a_n")
        & (features["age"] >= 40)
        & (features["age"] < 71)
    ]["recording_id"].tolist()
    assert len(expected) > 1
    options = ["--sex", "W", "--vowel", "a", "--pitch", "Normal", "--age", "40:70"]
    csv_text = run_cli("query", "--pathology", "Vocal Fold Paralysis", *options, cwd=demo).stdout
    assert pd.read_csv(io.StringIO(csv_text))["recording_id"].tolist() == expected
    rows = svdcurate.query(
        workspace=demo, pathology="rekurrensparese", sex="f", vowel="a", pitch="n", age=(40, 70)
    )
    assert rows["recording_id"].tolist() == expected


def test_query_filters_by_single_label_and_group_and_counts_sessions(demo):
    single_label_rows = svdcurate.query(
        workspace=demo, pathology="dysphonia", sole=True, vowel="a", pitch="normal"
    )
    # 20 adults, one minor and one repeat session. A further session also has Parkinson's disease.
    assert (len(single_label_rows), set(single_label_rows["pathologies"])) == (22, {"Dysphonie"})
    counts = svdcurate.query(workspace=demo, vowel="a", pitch="normal", shape="counts")
    counts = counts.set_index("pathology")
    # Of 72 healthy sessions, two have no usable /a/.
    assert counts.loc[["healthy", "Dysphonie"], "sole_sessions"].tolist() == [70, 22]
    assert counts.loc["Dysphonie", "sessions"] == 23
    group_rows = svdcurate.query(workspace=demo, pathology="neurological")
    assert {"Rekurrensparese", "Dysphonie, Morbus Parkinson"} <= set(group_rows["pathologies"])
    assert group_rows["pathology_groups"].str.contains("neurological").all()


def test_wide_table_has_27_measure_columns_and_omits_duplicates(demo):
    wide_table = svdcurate.query(workspace=demo, shape="wide").set_index("session_id")
    assert wide_table.filter(regex="_[aiu]_[lnh]$").shape[1] == 27
    features = read_output_table(demo, "cured/features").set_index("recording_id")
    assert wide_table.loc[90001, "hnr_db_i_h"] == features.loc["90001-i_h", "hnr_db"]
    assert wide_table.loc[90012, ["hnr_db_a_h", "hnr_db_a_n"]].isna().tolist() == [True, False]


@pytest.mark.parametrize(
    ("filters", "expected_message"),
    [
        ({"pathology": "laringitis"}, "mean '[Ll]aryngitis'"),
        ({"vowel": "y"}, "Valid: a, e, i, o, u"),
        ({"age": "70:40"}, "40:70"),
    ],
)
def test_invalid_filter_value_raises_with_suggestion(demo, filters, expected_message):
    with pytest.raises(svdcurate.SvdcurateError, match=expected_message):
        svdcurate.query(workspace=demo, **filters)


@pytest.mark.parametrize(
    ("filters", "expected_utterances"),
    [
        ({}, ["a_n", "i_n"]),
        ({"vowel": "a,phrase"}, ["a_n", "phrase"]),
        ({"vowel": "a,phrase", "pitch": "normal"}, ["a_n", "phrase"]),
        ({"vowel": "a", "pitch": "normal,low-high-low"}, ["a_n", "a_lhl"]),
    ],
)
def test_wide_table_includes_every_requested_utterance(filters, expected_utterances):
    features = pd.DataFrame(
        {
            "utterance": ["a_n", "i_n", "a_lhl", "phrase"],
            "vowel": ["a", "i", "a", None],
            "pitch": ["normal", "normal", "low-high-low", None],
            "audio_hash": list("abcd"),
            "session_id": 1,
            "speaker_id": 1,
            "sex": "male",
            "age": 40,
            "healthy": True,
            "pathologies": "",
            "hnr_db": 20.0,
            "pathologies_en": "",
            "minor": False,
            "singer": False,
            "repeat_session": False,
            "synthetic": True,
            "duplicate_of": None,
        }
    )
    corpus = CorpusInfo.from_corpus(CORPORA.load("svd"))
    wide_table = Query(shape="wide", measures="hnr_db", **filters).run(
        features, corpus, labels_complete=True
    )
    assert list(wide_table.filter(like="hnr_db")) == [
        f"hnr_db_{name}" for name in expected_utterances
    ]
