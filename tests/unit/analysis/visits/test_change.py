import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.analysis.visits import mixed_model
from svdcurate.io.tables.export import export_table
from svdcurate.ui.cli.overwriting import record_output
from tests.support.helpers import run_cli
from tests.support.visit_tables import simulate_visits

DESIGN_COLUMNS = ["speaker_id", "measure", "before", "after", "difference", "rci", "reliable"]
ERRORS = pd.DataFrame({"measure": ["CPPS", "jitter_local_pct", "f0_median_hz"], "sem": [1, 0.2, 5]})
ERRORS["scale"] = ["linear", "log", "linear"]


def compute_change(table, **options):
    return svdcurate.change(table, from_visit="pre", to_visit="post", **options)


def test_known_changes(caplog):
    table = pd.DataFrame(
        [
            ("a", "pre", 9, 2, 200),
            ("a", "pre", 11, 2, 200),
            ("a", "Post ", 14, 0.5, 180),
            ("b", "post", 9, 1.1, 101),
            ("b", "pre", 12, 1, 100),
            ("c", "pre", 12, 1, 100),
        ],
        columns=["speaker_id", "visit", "cpps_db", "jitter_local_pct", "f0_median_hz"],
    )
    result = compute_change(table, reliability=ERRORS)
    assert list(result.columns[:7]) == DESIGN_COLUMNS
    assert list(result["difference"]) == pytest.approx([4, -1.5, -20, -3, 0.1, 1])
    scaled_changes = np.array([4, np.log(0.25) / 0.2, -4, -3, np.log(1.1) / 0.2, 0.2])
    assert list(result["rci"]) == pytest.approx(scaled_changes / np.sqrt(2))
    assert list(result["outcome"]) == ["better", "better", "decreased", "worse", *["unchanged"] * 2]
    assert "1 without the visit" in caplog.text
    groups = compute_change(table, reliability=ERRORS, shape="groups")
    counts = groups[["n_better", "n_unchanged", "n_worse", "n_decreased"]].fillna(-1)
    assert counts.to_numpy().tolist() == [[1, 0, 1, -1], [1, 1, 0, -1], [-1, 1, -1, 1]]


@pytest.mark.slow
@pytest.mark.parametrize("take_count", [1, 3])
def test_false_positive_rate_without_true_change(take_count):
    retest = simulate_visits(4000, take_count=3, take_sd=1.5, seed=1).assign(healthy=True)
    patients = simulate_visits(4000, take_count=take_count, take_sd=1.5, seed=2)
    result = compute_change(patients, reliability=svdcurate.reliability(retest))
    assert result.groupby("measure")["reliable"].mean().between(0.04, 0.06).all()


@pytest.mark.parametrize("healthy_count", [19, 20])
def test_default_error_needs_enough_healthy_speakers(healthy_count, caplog):
    table = simulate_visits(60, take_count=2)
    is_healthy = table.index < 4 * healthy_count
    table["diagnosis"] = np.where(is_healthy, "healthy", "nodules")
    result = compute_change(table)
    if healthy_count < 20:
        assert result[["rci", "reliable"]].isna().all(axis=None)
        assert "--reliability FILE" in caplog.text
    else:
        expected = compute_change(table, reliability=svdcurate.reliability(table[is_healthy]))
        assert result["rci"].notna().all()
        pd.testing.assert_frame_equal(result, expected)


@pytest.mark.parametrize("suffix", [".csv", ".xlsx", ".json", ".parquet"])
def test_reliability_file_round_trips_with_its_caveat(suffix, tmp_path, caplog):
    table = simulate_visits(6, take_count=2)
    errors = svdcurate.reliability(table, between="takes")
    path = tmp_path / f"errors{suffix}"
    export_table(errors, path)
    caplog.clear()
    result = compute_change(table, reliability=path)
    assert "calls too many changes reliable" in caplog.text
    assert list(result["sem"][:2]) == pytest.approx(errors["sem"])
    assert list(result["scale"][:2]) == ["linear", "log"]
    assert result["sem_source"].str.startswith("takes of").all()


@pytest.mark.parametrize(
    ("errors", "message"),
    [
        (ERRORS.assign(measure="nhr"), "none of the measures"),
        (ERRORS.assign(measure="cpps_db"), "one row per measure"),
        (ERRORS.assign(sem=-1), "non-negative"),
        (ERRORS.assign(utterance="phrase"), "--utterance"),
        (ERRORS.drop(columns="sem"), "no column sem"),
    ],
)
def test_invalid_reliability_table_is_rejected(errors, message):
    with pytest.raises(svdcurate.TableError, match=message):
        compute_change(simulate_visits(3).assign(utterance="a"), reliability=errors)


@pytest.mark.slow
def test_group_statistics_equal_pingouin(monkeypatch):
    import pingouin

    monkeypatch.setitem(pingouin.options, "round.column.CI95", None)
    table = simulate_visits(16).assign(arm=np.repeat([1, 2], 16))
    table.loc[table["visit"] == "post", "cpps_db"] += 1
    groups = compute_change(table, by="arm", shape="groups")
    assert len(groups) == 4
    for row in groups.itertuples():
        rows = table[table["arm"] == int(row.group)]
        values = rows.pivot(index="speaker_id", columns="visit", values=row.measure)
        limits = [row.difference_low, row.difference_high]
        if row.scale == "log":
            values = np.log(values)
            limits = np.log([row.ratio_low, row.ratio_high])
        expected = pingouin.ttest(values["post"], values["pre"], paired=True).iloc[0]
        effect = pingouin.compute_effsize(values["post"], values["pre"], True, "hedges")
        assert [row.t, row.p, row.effect] == pytest.approx([*expected[["T", "p_val"]], effect])
        assert limits == pytest.approx(expected["CI95"])
    assert list(groups["p_holm"]) == pytest.approx(
        pingouin.multicomp(groups["p"], method="holm")[1]
    )


@pytest.mark.slow
@pytest.mark.parametrize("solver", ["statsmodels", "profile likelihood"])
def test_mixed_model_equals_statsmodels(solver, monkeypatch):
    from statsmodels.regression.mixed_linear_model import MixedLM

    if solver != "statsmodels":
        monkeypatch.setattr(mixed_model, "fit_with_statsmodels", lambda values: None)
    table = simulate_visits(20, ["post", "pre", "6 months"]).drop(index=[1, 5, 9, 12])
    formula = "cpps_db ~ C(visit, levels=['pre', 'post', '6 months'])"
    expected = MixedLM.from_formula(formula, table, groups="speaker_id").fit()

    model = compute_change(table.drop(columns="jitter_local_pct"), shape="model")

    assert list(model["visit"]) == ["post", "6 months"]
    assert set(model["solver"]) == {solver}
    assert list(model["estimate"]) == pytest.approx(expected.fe_params.iloc[1:], abs=1e-4)
    assert list(model["se"]) == pytest.approx(expected.bse_fe.iloc[1:], rel=1e-3)


@pytest.mark.slow
def test_cli_writes_all_tables(tmp_path):
    table = simulate_visits(6, ["pre", "post", "follow-up"]).assign(synthetic=True, height=170)
    table.to_csv(tmp_path / "visits.csv", index=False)
    run_cli("reliability", "visits.csv", "-o", "errors.csv", cwd=tmp_path)
    arguments = ["change", "visits.csv", "--from=pre", "--to=post", "--reliability=errors.csv"]
    output = run_cli(*arguments, "-o", "change.csv", cwd=tmp_path).stdout
    run_cli(*arguments, "-o", "change.xlsx", cwd=tmp_path)

    assert "SYNTHETIC" in output
    assert "| all | CPPS (dB) | 6 |" in output
    sheets = pd.read_excel(tmp_path / "change.xlsx", sheet_name=None, engine="openpyxl")
    for file_name, sheet_name, row_count in [
        ("change.csv", "speakers", 18),
        ("change-groups.csv", "groups, unrounded", 3),
        ("change-model.csv", "model, unrounded", 4),
    ]:
        rows = pd.read_csv(tmp_path / file_name)
        assert rows["synthetic"].tolist() == [True] * row_count
        assert rows["measure"].equals(sheets[sheet_name]["measure"])


def test_skewed_measure_without_scale_is_linear_and_reported(caplog):
    result = compute_change(simulate_visits(2), reliability=ERRORS.drop(columns="scale"))
    assert set(result["scale"]) == {"linear"}
    assert "no scale for jitter_local_pct," in caplog.text


def test_index_that_combines_labels_is_reported(caplog):
    table = simulate_visits(4, ["pre", "post", "follow-up"]).drop(index=0)
    table["visit_index"] = table.groupby("speaker_id").cumcount()
    svdcurate.change(table, from_visit=0, to_visit=1)
    assert "'index 0' combines post" in caplog.text


def test_cli_removes_only_its_own_stale_model(tmp_path):
    simulate_visits(3).to_csv(tmp_path / "visits.csv", index=False)
    arguments = ["change", "visits.csv", "--from=pre", "--to=post", "-o", "change.csv"]
    model_path = tmp_path / "change-model.csv"
    model_path.write_text("a user's file")
    run_cli(*arguments, cwd=tmp_path)
    assert model_path.exists()
    record_output(model_path)
    run_cli(*arguments, cwd=tmp_path)
    assert not model_path.exists()
