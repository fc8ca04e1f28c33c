"""The encoding of sex, and the detection of uninformative covariates."""

import pandas as pd
import pytest

from svdcurate.models.base import (
    describe_uninformative_covariates,
    encode_sex,
    get_estimator,
)
from tests.unit.models.helpers import make_confounded_cohort


def test_encode_sex_maps_missing_value_to_midpoint():
    assert encode_sex(pd.Series(["female", None, "male"])).tolist() == [0, 0.5, 1]


@pytest.mark.parametrize(
    ("model_name", "expected_reason"),
    [
        ("age_sex", None),
        ("date", "no recording date is known"),
        ("corpus", "there is only one corpus"),
        ("site", "the site is the same wherever it is known"),
    ],
)
def test_describe_uninformative_covariates_reports_null_or_constant_columns(
    model_name, expected_reason
):
    sessions = make_confounded_cohort().assign(age=None, recording_date=None, site="A")
    assert describe_uninformative_covariates(get_estimator(model_name), sessions) == expected_reason
