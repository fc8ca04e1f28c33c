"""The columns `visit`, `visit_index` and `take_index`."""

import logging
from functools import partial

import pandas as pd
import pytest

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.table import CORPUS
from svdcurate.corpora.visit_labels import sort_visit_labels, unify_visit_labels
from svdcurate.curation.corrections.parsing import Corrections
from svdcurate.curation.manifest import build_manifest
from svdcurate.curation.query import Query
from svdcurate.curation.visit_columns import add_visit_columns, get_visit_mask
from svdcurate.errors import TableError, UsageError
from svdcurate.features.session_indices import pair_phrases
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.unit.corpora.helpers import build_params, list_values, read_contents

CORPUS_INFO = CorpusInfo.from_corpus(CORPUS)
NO_CORRECTIONS = Corrections.read(TEMPLATE_DIRECTORY / "corrections.csv", "str")


def index_table(text, **source_params):
    """Return the manifest's row for each file of the table `text`, in the table's order."""
    contents = read_contents(text, build_params(**source_params))
    manifest = build_manifest(CORPUS, contents, NO_CORRECTIONS, synthetic=False)
    return manifest.recordings.merge(manifest.sessions[["session_id", "visit", "visit_index"]])


def test_takes_share_their_visit_and_follow_natural_file_order():
    rows = index_table("file,speaker,visit\ntake10,A,PRE\ntake9,A,pre\ntake1,A,post\ntake2,B,pre")
    assert rows["visit"].tolist() == ["PRE", "PRE", "post", "PRE"]
    assert rows["visit_index"].tolist() == [0, 0, 1, 0]
    assert rows["take_index"].tolist() == [1, 0, 0, 0]


@pytest.mark.parametrize(
    ("header", "takes", "expected"),
    [
        ("take", "3 2 1 3 1", [2, 1, 0, 2, 0]),
        ("Repetition", "c B a C A", [2, 1, 0, 2, 0]),
        ("trial", "three two one 3.0 01", [2, 1, 0, 2, 0]),
        ("run", "11 10 9 13 12", [2, 1, 0, 1, 0]),
        ("take", "3 2 n/a 2 n/a", [2, 1, 0, 1, 0]),
        ("take", "1E+01 2 1 n/a 1", [2, 1, 0, 1, 0]),
        ("trial", "x x x x x", [0, 1, 2, 0, 1]),
    ],
)
def test_a_take_column_orders_takes_and_changes_no_id(header, takes, expected):
    lines = ["file,speaker", "take0,A", "take1,A", "take2,A", "take3,B", "take4,B"]
    cells = [header, *takes.split()]
    rows = index_table("\n".join(map(",".join, zip(lines, cells, strict=True))))
    assert rows["take_index"].tolist() == expected
    assert rows["recording_id"].equals(index_table("\n".join(lines))["recording_id"])


def test_visit_columns_keep_the_ids_and_session_order_of_released_data():
    lines = ["file,speaker,visit", "take0,A,pre", "take1,A,pre", "take2,A,post", "take3,B,post"]
    take_lines = map(",".join, zip(lines, ["take", "2", "1", "1", "1"], strict=True))
    for text in ("\n".join(lines), "\n".join(take_lines)):
        contents = read_contents(text, build_params())
        manifest = build_manifest(
            CORPUS, contents, NO_CORRECTIONS, synthetic=False, pseudonymize="{}:{}".format
        )
        rows = manifest.recordings.merge(manifest.sessions[["session_id", "session_index"]])
        # The pseudonyms and the choice of a speaker's session for a split derive from these.
        assert rows[["speaker_id", "session_id", "session_index"]].to_numpy().tolist() == [
            ["speaker:A", "session:A|pre", 0],
            ["speaker:A", "session:A|pre||take1", 1],
            ["speaker:A", "session:A|post", 2],
            ["speaker:B", "session:B|post", 0],
        ]


def test_each_take_of_the_vowel_is_paired_with_that_of_the_phrase():
    rows = index_table(
        "file,speaker,visit,take,utterance\n"
        "take0,A,pre,1,a\ntake1,A,pre,2,a\ntake2,A,pre,2,phrase\ntake3,A,pre,1,phrase\n"
        "take4,A,post,2,a"
    )
    assert pair_phrases(rows).to_dict() == {0: 3, 1: 2}
    assert pair_phrases(rows.assign(take_index=pd.array([None] * 5, "Int64"))).to_dict() == {0: 2}
    assert pair_phrases(rows[rows["utterance"] == "a_n"]).empty
    assert pair_phrases(rows[rows["utterance"] == "phrase"]).empty


def test_takes_with_separate_session_ids_belong_to_one_visit():
    text = "file,speaker,session,visit,take\ntake0,A,x,pre,1\ntake1,A,y,pre,2\ntake2,A,z,post,1"
    rows = index_table(text, columns=["visit", "take"])
    assert rows["visit_index"].tolist() == [0, 0, 1]
    assert rows["take_index"].tolist() == [0, 1, 0]
    with pytest.raises(TableError, match="'pre' and 'pre' of speaker A"):
        index_table(text.replace(",take\n", ",other\n"))


def test_private_labels_are_null_and_logged_once(caplog):
    caplog.set_level(logging.INFO, "svdcurate")
    rows = index_table("file,speaker,visit\ntake0,A,2021-03-04\ntake1,A,2020-01-02")
    assert list_values(rows["visit"]) == [None, None]
    assert rows["visit_index"].tolist() == [1, 0]
    assert caplog.text.count("visit is null for 2 labels") == 1


@pytest.mark.parametrize(
    ("labels", "expected"),
    [
        (["Follow up", "follow-up", "follow-up"], ["follow-up"] * 3),
        (["ses-pre", "ses-01", "1", "1"], ["pre", "1", "1", "1"]),
        (["baseline_arm_1", "baseline_arm_2"], ["baseline"] * 2),
        (["day -1", "day 1", "1.5 y", "15 y"], ["day -1", "day 1", "1.5 y", "15 y"]),
    ],
)
def test_unify_visit_labels_merges_only_spellings(labels, expected):
    assert unify_visit_labels(pd.Series(labels)).tolist() == expected


def test_sort_visit_labels_does_not_guess():
    assert sort_visit_labels(["3 months", "pre", "6 weeks"]) == ["pre", "6 weeks", "3 months"]
    assert sort_visit_labels(["pre", "home"]) is None


@pytest.mark.parametrize(
    ("id_prefix", "ages", "expected"),
    [
        ("", [40, 40], [0, 1]),
        ("svd:", [40, 42, 41], [0, 2, 1]),
        ("", [40, 41, 41, 43], [0, None, None, 3]),
        ("", [40, None, 41], [0, None, None]),
        ("ses_", [None], [0]),
        ("ses_", [40, 42, 41], [0, 2, 1]),
        ("ses_", [40, 40, 41], [0, None, None]),
    ],
)
def test_an_older_table_gets_only_the_known_indices(id_prefix, ages, expected):
    features = pd.DataFrame({"speaker_id": "A", "age": pd.Series(ages, dtype="float64")})
    features["session_id"] = id_prefix + features.index.astype("str")
    features["repeat_session"] = features.index > 0
    features = add_visit_columns(features)
    assert list_values(features["visit_index"]) == expected
    assert features["visit"].isna().all()


def test_get_visit_mask_prefers_labels_to_indices():
    table = pd.DataFrame({"visit": ["pre", "post", None], "visit_index": [0, 1, 1]})
    assert get_visit_mask(table, "POST").tolist() == [False, True, False]
    assert get_visit_mask(table, "1").tolist() == [False, True, True]
    with pytest.raises(UsageError, match="post"):
        get_visit_mask(table, "psot")
    numbered_table = table.assign(visit=["1", "2", "2"])
    assert get_visit_mask(numbered_table, "1").tolist() == [True, False, False]
    assert get_visit_mask(numbered_table, 1).tolist() == [False, True, True]


def test_query_selects_a_visit_by_label_or_index():
    rows = index_table("file,speaker,visit\ntake0,A,pre\ntake1,A,post\ntake2,B,post")
    run_query = partial(Query.run, features=rows, corpus=CORPUS_INFO, labels_complete=True)
    assert run_query(Query(visit="Post"))["file"].tolist() == ["take1.wav", "take2.wav"]
    assert run_query(Query(visit=0))["file"].tolist() == ["take0.wav", "take2.wav"]
