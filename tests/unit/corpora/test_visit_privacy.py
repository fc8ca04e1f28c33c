"""The visit labels that may be released."""

import pandas as pd
import pytest

from svdcurate.corpora.info import CorpusInfo
from svdcurate.corpora.table import CORPUS
from svdcurate.corpora.visit_privacy import mask_private_labels
from svdcurate.releases.privacy import _find_private_data


def is_public(label, *, speaker_count, total_count=12):
    speaker_ids = pd.Series(["anna", *(f"P{number:02}" for number in range(1, total_count))])
    labels = pd.Series([label] * speaker_count + ["pre"] * (total_count - speaker_count))
    return bool(mask_private_labels(labels, speaker_ids).notna().iloc[0])


@pytest.mark.parametrize(
    "label",
    [
        "3 months", "1.5 years", "6-12 weeks", "day 180", "T1", "V2", "01", "2nd visit", "DBS on",
        "week_6_arm_1", "visit_2_arm_1", "post 2", "Messung 1", "6mo post-op", "day -1", "术后",
    ],
)  # fmt: skip
def test_a_shared_label_is_public(label):
    assert is_public(label, speaker_count=12)


@pytest.mark.parametrize(
    "label",
    [
        "2021-03-04", "04.03.21", "3/4", "20210304", "210304", "44259", "2021", "March", "4 Mar",
        "Mar21", "4. März", "4 janvier", "3月4日", "spring 21", "Q1 21", "pre 04-03", "preMarch",
        "ACC00123", "A123", "P03 pre", "anna_post", "annaPost", "a@b.org", "=1+1", "d 210304",
    ],
)  # fmt: skip
def test_a_date_or_an_id_is_private_even_if_shared(label):
    assert not is_public(label, speaker_count=12)


@pytest.mark.parametrize(
    ("label", "speaker_count", "expected"),
    [
        ("Follow-up", 1, True),
        ("post-op", 1, True),
        ("pre Oppenheimer", 1, False),
        ("day 437", 2, False),
        ("12 months", 3, True),
        ("Smith", 9, False),
        ("evening", 10, True),
    ],
)
def test_a_rare_label_is_private_unless_it_names_a_phase(label, speaker_count, expected):
    assert is_public(label, speaker_count=speaker_count, total_count=100) == expected


@pytest.mark.parametrize(
    ("label", "expected"), [("pre", None), ("4 Mar", "a date or an id in visit")]
)
def test_release_validation_finds_a_date_in_visit(label, expected):
    table = pd.DataFrame({"visit": [label], "visit_index": [0]})
    assert _find_private_data(table, CorpusInfo.from_corpus(CORPUS), exact_ages=False) == expected
