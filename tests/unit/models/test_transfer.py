"""Scoring of a model on another release: matched pairs, and the age_sex baseline."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

from svdcurate.models.transfer import score_transfer
from tests.support.helpers import DEFAULT_PARAMS

AGE_MODEL = SimpleNamespace(
    needed_facts=[],
    score=lambda rows: expit((rows.set_index("session_id")["age"].rename("score") - 45) / 10),
)


@pytest.fixture
def recordings():
    """Return 200 speakers, whose patients are 18 years older on average."""
    rng = np.random.default_rng(0)
    is_patient = np.arange(200) % 2 == 1
    columns = {
        "session_id": np.arange(200),
        "speaker_id": np.arange(200),
        "sex": rng.choice(["female", "male"], 200),
        "age": np.floor(rng.uniform(20, 58, 200) + 18 * is_patient),
        "healthy": ~is_patient,
    }
    return pd.DataFrame(columns).assign(pathology_groups="", repeat_session=False, singer=False)


def test_score_transfer_removes_age_confound(recordings):
    result = score_transfer(AGE_MODEL, recordings, [], 0, DEFAULT_PARAMS.split)
    assert result["unmatched"]["classes"]["auc"] > 0.8
    assert result["unmatched"]["age_sex"]["auc"] > 0.8
    assert result["classes"]["cases"] == result["classes"]["controls"] > 40
    assert result["age_sex"]["cases"] == result["classes"]["cases"]
    assert result["classes"]["auc"] == pytest.approx(0.5, abs=0.05)
    assert result["age_sex"]["auc"] == pytest.approx(0.5, abs=0.05)


def test_score_transfer_reports_no_matched_scores_without_pairs(recordings):
    recordings.loc[~recordings["healthy"], "age"] += 30
    result = score_transfer(AGE_MODEL, recordings, [], 0, DEFAULT_PARAMS.split)
    assert result["classes"] is None
    assert result["age_sex"] is None
    assert result["unmatched"]["age_sex"]["auc"] == 1


@pytest.mark.parametrize("columns", [{"singer": True}, {"age": 12.0}])
def test_score_transfer_excludes_singers_and_minors_from_pairs(recordings, columns):
    result = score_transfer(AGE_MODEL, recordings.assign(**columns), [], 0, DEFAULT_PARAMS.split)
    assert result["classes"] is None
