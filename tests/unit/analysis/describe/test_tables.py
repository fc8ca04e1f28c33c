"""The tables of `describe`, and their export."""

import numpy as np
import openpyxl
import pandas as pd
import pytest
from scipy import stats

from svdcurate.analysis.describe.api import save_description
from svdcurate.analysis.describe.comparison import _adjust_holm
from svdcurate.analysis.describe.formatting import format_markdown
from svdcurate.analysis.describe.tables import build_paper_tables
from svdcurate.curation.outliers.screening import ScreeningGroup, ScreeningLimits
from tests.support.helpers import DEFAULT_PARAMS

SPEAKER_COUNT = 400
RESIDUAL_DF = SPEAKER_COUNT - 4  # group, intercept, age and sex


@pytest.fixture
def curated():
    """Return speakers whose jitter depends only on age. Patients are older, with 1 SD lower HNR."""
    rng = np.random.default_rng(0)
    is_patient = np.arange(SPEAKER_COUNT) % 2 == 1
    age = np.floor(rng.uniform(20, 50, SPEAKER_COUNT) + 20 * is_patient)
    columns = {
        "session_id": np.arange(SPEAKER_COUNT),
        "speaker_id": np.arange(SPEAKER_COUNT),
        "sex": rng.choice(["female", "male"], SPEAKER_COUNT),
        "age": age,
        "healthy": pd.array(~is_patient, "boolean"),
        "ever_patient": is_patient,
        "pathologies_en": np.where(is_patient, "=laryngitis|x", ""),
        "jitter_local_pct": np.exp(age / 30 + rng.normal(0, 0.3, SPEAKER_COUNT)),
        "hnr_db": rng.normal(22, 3, SPEAKER_COUNT) - 3 * is_patient,
    }
    indicators = dict.fromkeys(["minor", "singer", "repeat_session", "synthetic"], False)
    return pd.DataFrame(columns).assign(
        utterance="a_n", vowel="a", pitch="normal", duplicate_of=None, **indicators
    )


def compute_hedges_g(design, values):
    coefficients, (squared_error,), *_ = np.linalg.lstsq(design, values)
    cohens_d = coefficients[0] / np.sqrt(squared_error / RESIDUAL_DF)
    return cohens_d * (1 - 3 / (4 * RESIDUAL_DF - 1))


def compute_rank_p_value(design, values):
    """Return the HC3 p-value of the first coefficient, for the normal scores of `values`."""
    normal_scores = stats.norm.ppf((values.rank().to_numpy() - 0.5) / SPEAKER_COUNT)
    inverse_gram = np.linalg.inv(design.T @ design)
    coefficients = inverse_gram @ design.T @ normal_scores
    residuals = normal_scores - design @ coefficients
    leverage = np.einsum("ij,jk,ik->i", design, inverse_gram, design)
    influence = (design @ inverse_gram)[:, 0] * residuals / (1 - leverage)
    standard_error = np.sqrt((influence**2).sum())
    return 2 * stats.t.sf(abs(coefficients[0] / standard_error), RESIDUAL_DF)


def test_comparison_table_matches_independent_calculation(curated):
    comparison = build_paper_tables(curated)["comparison"].set_index("measure")
    is_patient = ~curated["healthy"].to_numpy(bool)
    design = np.c_[is_patient, np.ones(SPEAKER_COUNT), curated["age"], curated["sex"] == "male"]
    for name, row in comparison.iterrows():
        values = np.log(curated[name]) if name == "jitter_local_pct" else curated[name]
        assert row["effect"] == pytest.approx(compute_hedges_g(design, values))
        quartiles = row[["patients_median", "patients_q1", "patients_q3"]].tolist()
        assert quartiles == pytest.approx(np.percentile(curated[name][is_patient], [50, 25, 75]))

    expected_p_holm = {
        "hnr_db": 2 * compute_rank_p_value(design, curated["hnr_db"]),
        "jitter_local_pct": compute_rank_p_value(design, curated["jitter_local_pct"]),
    }
    assert comparison["p_holm"].to_dict() == pytest.approx(expected_p_holm)
    hnr_row = comparison.loc["hnr_db"]
    assert hnr_row["effect_low"] < -1 < hnr_row["effect_high"]
    jitter_row = comparison.loc["jitter_local_pct"]
    assert jitter_row["effect_low"] < 0 < jitter_row["effect_high"]


def test_each_of_three_classes_is_compared_with_the_first(curated):
    labels = np.where(curated["healthy"], curated.index % 4, 1)
    class_names = np.array(["healthy", "paralysis", "synthetic"])[labels]
    split = curated[["session_id"]].assign(label=labels, class_name=class_names)
    tables = build_paper_tables(curated, split)
    assert tables["participants"].iloc[0].tolist() == ["Speakers, n", "100", "200", "100"]
    binary_split = split.loc[labels < 2, ["session_id", "label"]]
    expected = build_paper_tables(curated, binary_split)["comparison"].set_index("measure")
    actual = tables["comparison"].set_index("measure")
    assert actual["paralysis_effect"].to_dict() == expected["effect"].to_dict()
    hnr_row = actual.loc["hnr_db"]
    assert hnr_row["paralysis_p_holm"] == 4 * hnr_row["paralysis_p"]
    assert hnr_row["class synthetic_effect_low"] < 0 < hnr_row["class synthetic_effect_high"]
    markdown = format_markdown(tables)
    assert "| paralysis, effect | paralysis, p | class synthetic, effect |" in markdown
    assert "SYNTHETIC" not in markdown


def test_rating_is_correlated_with_each_measure(curated):
    ratings = (30 - curated["hnr_db"] + curated["age"] / 5).round()
    tables = build_paper_tables(curated, curated[["session_id"]].assign(rating=ratings))
    for row in tables["comparison"].itertuples():
        assert row.rho == pytest.approx(ratings.corr(curated[row.measure], method="spearman"))
        assert row.rho - 0.15 < row.rho_low < row.rho < row.rho_high < row.rho + 0.15
    markdown = format_markdown(tables)
    assert f"| Rating, median (IQR) | {ratings.median():g} (" in markdown
    assert "| rho | p |" in markdown


def test_pooled_corpora_are_described_separately(curated):
    corpora = np.repeat(["svd", "voiced", "tiny"], [300, 98, 2])
    pooled = curated.assign(corpus=corpora, hnr_db=curated["hnr_db"] + 50 * (corpora == "voiced"))
    tables = build_paper_tables(pooled)
    for name, expected in build_paper_tables(curated[:300]).items():
        actual = tables[name].query("corpus == 'svd'").reset_index(drop=True)
        columns = expected.columns.drop("p_holm", errors="ignore")
        pd.testing.assert_frame_equal(actual[columns], expected[columns])
    assert set(tables["comparison"]["corpus"]) == {"svd", "voiced"}
    assert format_markdown(tables).count("| corpus |") == 3


def test_comparison_table_includes_avqi_and_abi_titles(curated):
    table_with_indices = curated.assign(avqi=curated["hnr_db"], abi=curated["hnr_db"])
    assert {"AVQI", "ABI"} <= set(build_paper_tables(table_with_indices)["comparison"]["title"])


def test_norms_exclude_minors_patients_and_repeat_sessions(curated):
    outliers = curated[curated["healthy"]].head(60)
    outliers = outliers.assign(hnr_db=-9.0, session_id=outliers.index + SPEAKER_COUNT)
    ineligible_tables = [
        outliers[:20].assign(repeat_session=True),
        outliers[20:40].assign(speaker_id=range(500, 520), minor=True, age=15),
        outliers[40:].assign(speaker_id=range(600, 620), ever_patient=True),
    ]
    extended_table = pd.concat([curated, *ineligible_tables], ignore_index=True)
    norms = build_paper_tables(extended_table)["norms"]
    pd.testing.assert_frame_equal(norms, build_paper_tables(curated)["norms"])
    assert norms.query("age == 'all adults' and measure == 'hnr_db'")["n"].sum() == 200

    params = DEFAULT_PARAMS.screening.model_copy(update={"measures": {"hnr_db": "none"}})
    fence = ScreeningLimits.fit(extended_table, params, {}).groups[ScreeningGroup()]["hnr_db"]
    assert fence.healthy_n == 200
    assert fence.healthy_low > 10


def test_save_description_escapes_text_and_labels_synthetic_data(curated, tmp_path):
    tables = build_paper_tables(curated.assign(synthetic=True))
    for suffix in ("md", "csv", "xlsx"):
        save_description(tables, tmp_path / f"t.{suffix}")
    markdown = (tmp_path / "t.md").read_text()
    assert "SYNTHETIC" in markdown
    assert "| Speakers, n | 200 | 200 |" in markdown
    assert "laryngitis|x" not in markdown
    assert set(pd.read_csv(tmp_path / "t.csv")["table"]) == {"participants", "comparison", "norms"}
    assert "SYNTHETIC" in openpyxl.load_workbook(tmp_path / "t.xlsx")["captions"]["B2"].value


@pytest.mark.slow
def test_adjust_holm_matches_statsmodels():
    from statsmodels.stats.multitest import multipletests

    p_values = pd.Series([0.04, 0.001, 0.6, 0.04, 0.011, 0.01, 0.9])
    expected = multipletests(p_values, method="holm")[1]
    assert _adjust_holm(p_values)[p_values.index].tolist() == pytest.approx(expected)
