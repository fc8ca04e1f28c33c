"""The adjusted effect size, compared with statsmodels."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

from svdcurate.analysis.describe.effect_size import estimate_effect


def make_speakers(speaker_count):
    rng = np.random.default_rng(speaker_count)
    label = np.arange(speaker_count) % 2
    age = rng.uniform(20, 70, speaker_count)
    sex = rng.choice(["female", "male"], speaker_count)
    value = np.round(rng.normal(label + age / 30, 1 + label), 1)  # rounding creates ties
    return pd.DataFrame({"label": label, "age": age, "sex": sex, "value": value})


@pytest.mark.slow
@pytest.mark.parametrize("speaker_count", [10, 300])
def test_estimate_effect_matches_statsmodels(speaker_count):
    from statsmodels.regression.linear_model import OLS

    rows = make_speakers(speaker_count)
    normal_scores = stats.norm.ppf((stats.rankdata(rows["value"]) - 0.5) / speaker_count)
    design = np.c_[rows["label"], np.ones(speaker_count), rows["age"], rows["sex"] == "male"]
    rank_fit = OLS(normal_scores, design).fit(cov_type="HC3", use_t=True)
    fit = OLS(rows["value"].to_numpy(), design).fit()
    hedges_g = fit.params[0] / np.sqrt(fit.scale) * (1 - 3 / (4 * fit.df_resid - 1))
    # Negative values rule out the log scale.
    result = estimate_effect(rows.assign(value=rows["value"] - 100), "value")
    assert [result["effect"], result["p"]] == pytest.approx([hedges_g, rank_fit.pvalues[0]])


def test_estimate_effect_has_finite_interval_with_one_male_speaker():
    result = estimate_effect(make_speakers(40).assign(sex=["male"] + ["female"] * 39), "value")
    assert result["effect"] - 2 < result["effect_low"] < result["effect"] < result["effect_high"]
