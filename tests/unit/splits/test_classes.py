"""The settings and the candidate sessions of a cohort that has `classes`."""

import pandas as pd
import pytest
from pydantic import ValidationError

from svdcurate.corpora.diagnoses import build_declared_labels
from svdcurate.corpora.svd.labels import LABELS
from svdcurate.errors import UsageError
from svdcurate.splits.classes import select_class_candidates
from svdcurate.workspace.params import CohortParams
from tests.support.helpers import DEFAULT_PARAMS

CLASSES = {"healthy": "healthy", "paralysis": ["paralysis"], "lesion": ["structural"]}
SESSIONS = [
    (1, ""),
    (2, "Rekurrensparese"),
    (3, "Cyste"),
    (4, "Cyste, Rekurrensparese"),
    (5, "Rekurrensparese"),
    (5, ""),
    (6, ""),
    (6, "Laryngitis"),
    (7, "Cyste, Laryngitis"),
]


def select_candidates(classes, **settings):
    sessions = pd.DataFrame(SESSIONS, columns=["speaker_id", "pathologies"])
    sessions = sessions.assign(
        session_id=sessions.index,
        session_index=sessions.groupby("speaker_id").cumcount(),
        healthy=sessions["pathologies"] == "",
        sex="male",
        age=40,
        recording_date="2000-01-01",
    )
    cohort = CohortParams(classes=classes, **settings)
    return select_class_candidates(sessions, LABELS, cohort, DEFAULT_PARAMS.split, "cohorts.x")


@pytest.mark.parametrize(
    ("sole", "expected_labels"), [(False, {1: 0, 2: 1, 3: 2, 7: 2}), (True, {1: 0, 2: 1, 3: 2})]
)
def test_select_class_candidates_excludes_speakers_who_fit_two_classes(sole, expected_labels):
    candidates = select_candidates(CLASSES, sole=sole).set_index("speaker_id")
    assert candidates.loc[candidates["left_out"].isna(), "label"].to_dict() == expected_labels
    assert list(candidates["left_out"].dropna().items()) == [
        (4, "fits two classes"),
        (5, "fits two classes"),
        (5, "fits two classes"),
        (6, "a patient in another session"),
    ]


@pytest.mark.parametrize(
    ("classes", "message"),
    [
        ({"a": "paralysis", "b": "Rekurrensparese"}, r"a \(paralysis\) and b .*Rekurrensparese\."),
        ({"a": "cyst", "b": "structural"}, r"a \(cyst\) and b \(structural\) overlap.* Cyste\."),
        ({"a": "healthy", "b": ["cyst", "Healthy"]}, "both include healthy"),
        ({"a": "healthy", "b": "Laryngitiss"}, "cohorts.x.classes.b: Unknown .*'Laryngitiss'"),
    ],
)
def test_select_class_candidates_rejects_overlapping_and_unknown_labels(classes, message):
    with pytest.raises(UsageError, match=message):
        select_candidates(classes)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classes": {}}, "has none"),
        ({"classes": {"ill": "cyst"}}, "has only ill"),
        ({"classes": {"a": "healthy", "b": []}}, "class b is empty"),
        ({"classes": {"a": "healthy", "b": None}}, "class b is empty"),
        ({"classes": {"a": "healthy", "=b": "cyst"}}, "'=b' is not a valid class name"),
        ({"classes": {"a b": "healthy", "A_b": "cyst"}}, "'a b' and 'A_b' differ only"),
        ({"classes": CLASSES, "labels": ["cyst"]}, "Remove labels, or classes"),
        ({"classes": CLASSES, "against": ["cyst"]}, "Remove against, or classes"),
        ({"classes": CLASSES, "rating": "grade"}, "Remove classes, or rating"),
    ],
)
def test_cohort_params_rejects_invalid_classes(settings, message):
    with pytest.raises(ValidationError, match=message):
        CohortParams(**settings)


def test_build_declared_labels_includes_the_labels_of_classes():
    cohort = CohortParams(classes={"a": "healthy", "b": "type 7", "c": "structural"})
    labels = build_declared_labels(DEFAULT_PARAMS.model_copy(update={"cohorts": {"x": cohort}}))
    assert labels.find_name("Type 7") == "type 7"
    assert labels.find_name("healthy") is None
    assert labels.find_name("structural") is None
