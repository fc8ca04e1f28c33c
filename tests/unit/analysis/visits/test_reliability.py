import numpy as np
import pandas as pd
import pytest

import svdcurate
from tests.support.visit_tables import simulate_visits

DESIGN_COLUMNS = ["measure", "scale", "n_speakers", "icc", "icc_low", "icc_high", "sem", "mdc95"]


def get_row(table, measure="cpps_db", **options):
    return svdcurate.reliability(table, **options).set_index("measure").loc[measure]


@pytest.mark.slow
@pytest.mark.parametrize("visits", [("pre", "post"), ("V1", "V2", "V3")])
@pytest.mark.parametrize(
    ("measure", "transform"), [("cpps_db", np.positive), ("jitter_local_pct", np.log)]
)
def test_icc_equals_pingouin(visits, measure, transform, monkeypatch):
    import pingouin

    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    table = simulate_visits(15, visits, take_count=3).drop(index=[0, 1, 2, 7])
    table.loc[table["visit"] == visits[-1], measure] *= 1.1
    means = table.groupby(["speaker_id", "visit"], as_index=False)[measure].mean()
    means[measure] = transform(means[measure])
    expected = pingouin.intraclass_corr(means, "speaker_id", "visit", measure, nan_policy="omit")
    expected = expected.set_index("Type").loc["ICC(A,1)"]

    row = get_row(table.sample(frac=1, random_state=0), measure)

    assert (row["n_speakers"], row["n_repeats"]) == (14, len(visits))
    assert row["icc"] == pytest.approx(expected["ICC"], rel=1e-9)
    assert [row["icc_low"], row["icc_high"]] == pytest.approx(expected["CI95"], rel=1e-9)
    expected_sem = means[measure][means["speaker_id"] != "s00000"].std() * np.sqrt(1 - row["icc"])
    assert row["sem"] == pytest.approx(expected_sem)
    assert row["mdc95"] == pytest.approx(1.96 * np.sqrt(2) * expected_sem)


def test_sem_recovers_simulated_errors():
    table = simulate_visits(1000, take_count=3)
    result = svdcurate.reliability(table)
    assert list(result.columns[:8]) == DESIGN_COLUMNS
    assert list(result["scale"]) == ["linear", "log"]
    visit_sem = np.sqrt(1 + 0.25 / 3)
    assert list(result["sem"]) == pytest.approx([visit_sem, visit_sem / 5], rel=0.06)
    assert list(result["take_sd"]) == pytest.approx([0.5, 0.1], rel=0.05)
    assert result["mdc95_ratio"][1] == pytest.approx(np.exp(result["mdc95"][1]))
    assert get_row(table, between="takes")["sem"] == pytest.approx(0.5, rel=0.05)


@pytest.mark.parametrize(
    ("healthy_count", "speakers", "expected"),
    [(20, "auto", (20, "healthy")), (19, "auto", (30, "mixed")), (19, "healthy", (19, "healthy"))],
)
def test_default_prefers_healthy_speakers(healthy_count, speakers, expected, caplog):
    table = simulate_visits(30)
    table["diagnosis"] = np.where(table.index < 2 * healthy_count, "healthy", "polyp")
    table.loc[59, "diagnosis"] = "healthy"  # a cured patient

    row = get_row(table, speakers=speakers)

    assert (row["n_speakers"], row["speakers"]) == expected
    assert ("include real change" in caplog.text) == (expected[1] == "mixed")


def test_few_speakers_with_many_visits_do_not_displace_others(caplog):
    table = simulate_visits(20, range(9))
    table = table[(table["visit"] < 2) | (table["speaker_id"] == "s00019")].drop(index=0)
    assert get_row(table)[["n_speakers", "n_repeats"]].tolist() == [19, 2]
    assert "Omitted 1 speaker: 1 without repeated visits" in caplog.text


def test_speaker_who_missed_a_visit_does_not_mix_visits():
    table = simulate_visits(12, ["pre", "post", "follow-up"])
    table.loc[table["visit"] != "pre", "cpps_db"] += 5
    has_follow_up = table["speaker_id"].isin(["s00000", "s00001"])
    table = table[(table["visit"] != "follow-up") | has_follow_up].drop(index=[0, 3])
    expected = svdcurate.reliability(table[~has_follow_up[table.index]])
    pd.testing.assert_frame_equal(svdcurate.reliability(table), expected)


def test_visits_with_individual_labels_are_compared_in_order():
    table = simulate_visits(6)
    dated_table = table.assign(visit=pd.date_range("2020-01-01", periods=12).astype("str"))
    pd.testing.assert_frame_equal(svdcurate.reliability(dated_table), svdcurate.reliability(table))


def test_rating_copied_to_each_take_has_no_reliability_between_takes():
    table = simulate_visits(5, take_count=2).assign(vhi=np.arange(10).repeat(2))
    assert get_row(table, "vhi", between="takes")[["icc", "sem"]].isna().all()


def test_skewed_column_of_the_user_has_log_scale():
    table = simulate_visits(50)
    skewed_values = table.pop("jitter_local_pct")
    table = table.assign(
        threshold=skewed_values, effort=np.ceil(10 * skewed_values), level=table["cpps_db"]
    )
    scales = svdcurate.reliability(table).set_index("measure")["scale"]
    assert scales[["threshold", "effort", "level"]].tolist() == ["log", "linear", "linear"]


def test_zero_is_omitted_from_log_scale_and_counted(caplog):
    table = simulate_visits(10)
    table.loc[0, "jitter_local_pct"] = 0
    assert get_row(table, "jitter_local_pct")[["scale", "n_speakers"]].tolist() == ["log", 9]
    assert "1 of jitter_local_pct" in caplog.text
    table["jitter"] = table["cpps_db"] - 20
    assert get_row(table, "jitter")[["scale", "n_speakers"]].tolist() == ["linear", 10]


@pytest.mark.parametrize("between", ["visits", "takes"])
def test_table_without_repeats_is_rejected(between):
    with pytest.raises(svdcurate.UsageError, match=f"3 speakers with repeated {between}"):
        svdcurate.reliability(simulate_visits(5, ["pre"]), between=between)


def test_svd_repeat_sessions(sample):
    row = svdcurate.reliability(workspace=sample).set_index("measure").loc["cpps_db"]
    changes = svdcurate.change(workspace=sample, from_visit=0, to_visit=1)

    vowels = svdcurate.query(workspace=sample, vowel="a", pitch="normal")
    vowels = vowels[vowels["duplicate_of"].isna()]
    values = vowels.pivot(index="speaker_id", columns="visit_index", values="cpps_db")
    assert row["n_speakers"] == (values.count(axis=1) > 1).sum() > 50
    assert (row["utterance"], row["n_repeats"]) == ("a_n", 2)
    assert 0.3 < row["icc"] < 0.55  # nearly all are patients, whose voices changed
    differences = changes[changes["measure"] == "cpps_db"].set_index("speaker_id")["difference"]
    pd.testing.assert_series_equal(differences, (values[1] - values[0]).dropna(), check_names=False)
    assert changes["rci"].isna().all()
