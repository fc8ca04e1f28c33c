"""The order implied by visit labels."""

from itertools import combinations

import pytest

from svdcurate.corpora.visit_labels import is_earlier_label


@pytest.mark.parametrize(
    "labels",
    [
        ["pre", "mid", "post", "follow-up", "Follow-up 2"],
        ["Before therapy", "after therapy"],
        ["preOp", "POSTOP", "6 weeks post-op", "3 months", "1.5 years"],
        ["2 weeks before", "pre", "post"],
        ["baseline", "V2", "V10"],
        ["T0", "T1", "T2"],
        ["1", "02", "10"],
        ["first visit", "second visit", "third visit"],
        ["day -7", "week 0", "week-6", "Month 3"],
        ["prä", "nachher", "6 Wochen", "3 Monate"],
        ["P007_pre", "P007_post"],
        ["2019-12-30", "2020-01-02"],
    ],
    ids=str,
)
def test_is_earlier_label_orders_unambiguous_labels(labels):
    pairs = list(combinations(labels, 2))
    assert [pair for pair in pairs if not is_earlier_label(*pair)] == []
    assert [pair for pair in pairs if is_earlier_label(*reversed(pair))] == []


@pytest.mark.parametrize(
    ("label", "other_label"),
    [
        ("surgery", "consultation"),
        ("A", "B"),
        ("pressed", "posture"),
        ("pre 2", "post 1"),
        ("follow-up", "3 months"),
        ("03.04.2020", "01.05.2020"),
        ("03042020", "01052020"),
        ("a7f3", "a2f9"),
    ],
)
def test_is_earlier_label_leaves_other_labels_unordered(label, other_label):
    assert not is_earlier_label(label, other_label)
    assert not is_earlier_label(other_label, label)
