"""The session ids of `predict`, and `Model.predict` and `Model.score` on a user's table."""

import numpy as np
import pandas as pd
import pytest

from svdcurate import Model, SvdcurateError
from svdcurate.analysis.scoring.predict import _resolve_session_ids
from svdcurate.models.base import FittedModel
from tests.support.helpers import pop_log_text

# This model predicts 1 for men and 0 for women.
ARRAYS = {"mean": np.zeros(3), "spread": np.ones(3), "slopes": np.array([0, 4, 0]), "bias": -2}
MODEL = Model("age_sex", ("a_n",), FittedModel(ARRAYS), synthetic=True)
ROWS = pd.DataFrame(
    {"session_id": [1, 2], "utterance": "a_n", "age": 40, "sex": ["female", "male"]}
)


def test_resolve_session_ids_qualifies_shared_id_with_speaker():
    rows = pd.DataFrame({"file": ["x.wav", "y.wav"], "session_id": "pre", "Speaker": ["P1", "P2"]})
    assert _resolve_session_ids(rows).tolist() == ["P1|pre", "P2|pre"]


def test_model_predict_accepts_sex_aliases_and_string_ids():
    rows = ROWS.assign(sex=["F", " M"], session_id=["p1", "p2"]).set_index("session_id")
    assert MODEL.predict(rows).to_dict() == {"p1": 0, "p2": 1}


@pytest.mark.parametrize("columns", [{"utterance": ["i_n", "a_n"]}, {"age": [None, 40]}], ids=str)
def test_model_predict_returns_null_and_warns_for_unscorable_session(columns, caplog):
    assert MODEL.predict(ROWS.assign(**columns)).to_dict() == {1: None, 2: 1}
    assert "No score for 1 session" in pop_log_text(caplog)


@pytest.mark.parametrize(
    ("rows", "expected_message"),
    [
        (ROWS.assign(sex=["f", "2"]), "session 2 has '2'"),
        (ROWS.assign(sex=[None, "m"]), "sex, and session 1"),
        (ROWS.drop(columns="sex"), "requires the column 'sex'"),
        (ROWS.assign(session_id=1), "two rows of a_n"),
        (ROWS.assign(session_id=[1, None]), "session_id with no missing"),
        (ROWS.assign(age="old"), "needs numbers"),
    ],
)
def test_model_score_rejects_invalid_table(rows, expected_message):
    with pytest.raises(SvdcurateError, match=expected_message):
        MODEL.score(rows)
