"""End-to-end tests of `init` and `repro`: their results, incremental reruns and exit statuses."""

import json
import shutil
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from svdcurate.pipeline.output_store import purge_stored_outputs
from svdcurate.pipeline.runner import run_stage
from svdcurate.pipeline.stages import baseline
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_package,
    copy_workspace,
    edit_params,
    get_executed_stages,
    pop_log_text,
    read_output_table,
    run_cli,
    run_cli_subprocess,
    run_stages,
)
from tests.support.requirements import CHANCE_LEVEL

pytestmark = pytest.mark.usefixtures("in_process_pipeline")


def test_repro_summary_lists_outputs_and_marks_the_demo_as_synthetic(demo):
    progress, _, summary = (demo / "repro.log").read_text().partition("Built in")
    assert "Running stage 'cure'" in progress
    assert "dvc push" not in progress
    for fragment in ("features.parquet", "SYNTHETIC", "--source", "skipped: under 5 speakers"):
        assert fragment in summary
    assert read_output_table(demo, "cured/features")["synthetic"].all()
    assert "analytics = false" in (demo / ".dvc" / "config").read_text()


def test_demo_mlp_outperforms_the_age_baseline_and_small_cohorts_are_skipped(demo):
    metrics = json.loads((demo / "data/results/metrics.json").read_text())
    assert list(metrics) == ["pathological"]
    baseline_scores = metrics["pathological"]["age_sex"]
    mlp_scores = metrics["pathological"]["mlp"]
    assert baseline_scores["uar_low"] <= CHANCE_LEVEL
    assert baseline_scores["uar"] < 0.6 < mlp_scores["uar"]  # a difference that is easy to see
    assert mlp_scores["uar_low"] > max(CHANCE_LEVEL, baseline_scores["uar"])
    assert mlp_scores["uar"] < 0.95  # a nearly perfect score would misrepresent real data
    assert mlp_scores["synthetic"]


def test_limits_are_fitted_on_training_rows_and_clip_only_the_treated_table(demo):
    limits = json.loads((demo / "data/limits/pathological.json").read_text())
    raw_table = read_output_table(demo, "cohorts/pathological/raw")
    treated_table = read_output_table(demo, "cohorts/pathological/treated")
    column = "jitter_local_pct_a_n"
    training_values = raw_table.loc[raw_table["split"] == "train", column].dropna()
    q1, q3 = np.quantile(training_values, [0.25, 0.75], method="hazen")
    upper_limit = limits["columns"][column]["upper"]
    assert upper_limit == pytest.approx(q3 + 1.5 * (q3 - q1))
    assert raw_table[column].max() > upper_limit
    pd.testing.assert_series_equal(treated_table[column], raw_table[column].clip(upper=upper_limit))


def test_repro_reruns_only_stages_whose_inputs_changed(demo, tmp_path):
    root = copy_workspace(demo, tmp_path)
    assert get_executed_stages(run_cli("repro", cwd=root)) == set()
    with edit_params(root) as params:
        params["limits"]["method"] = "sd"
    assert get_executed_stages(run_cli("repro", "split", cwd=root)) == {"split"}


@pytest.mark.slow
def test_repro_recompiles_and_remeasures_after_a_dsp_change(root, tmp_path):
    run_cli("repro", "cure", cwd=root)
    old_jitter_pct = read_output_table(root, "cured/features")["jitter_local_pct"]
    package_directory, env = copy_package(tmp_path / "edited")
    with (package_directory / "dsp/perturbation/jitter_shimmer.py").open("a") as source_file:
        source_file.write("PERIOD_FACTOR = 1.005\n")
    assert "Measured 2 files" in run_cli("repro", "cure", cwd=root, env=env).stderr
    new_jitter_pct = read_output_table(root, "cured/features")["jitter_local_pct"]
    assert new_jitter_pct.mean() < 0.8 * old_jitter_pct.mean()


@pytest.mark.slow
def test_baseline_retrains_only_models_whose_inputs_changed(tmp_path, caplog):
    audio_directory = clinic.write_corpus(tmp_path / "audio", clinic.make_sessions(80))
    root = clinic.create_workspace(
        tmp_path / "ws", audio_directory, cohorts=["laryngitis", "paralysis"]
    )

    def run_and_get_log():
        caplog.clear()
        for stage in ("cure", "split", "baseline"):
            run_stage(Workspace(root), stage)
        return pop_log_text(caplog)

    assert "Trained 2 models" in run_and_get_log()

    cases = read_output_table(root, "splits/laryngitis").query("label == 1")
    session_id = cases["session_id"].iloc[0]
    with (root / "corrections.csv").open("a") as corrections_file:
        corrections_file.write(f"{session_id},a_n,exclude,,a cough\n")
    log = run_and_get_log()
    assert "Trained 1 model; 1 were up to date" in log
    assert "measurements are up to date" in log

    model_path = root / "data/models/paralysis/blind/age_sex.safetensors"
    expected_content = model_path.read_bytes()
    model_path.write_text("corrupt")
    clinic.write_corrections(root)
    assert "Trained 0 models; 2 were up to date" in run_and_get_log()
    assert model_path.read_bytes() == expected_content


def test_baseline_predictions_are_equal_with_and_without_workers(demo, tmp_path, monkeypatch):
    monkeypatch.setattr(baseline, "_MIN_ROWS_FOR_WORKERS", 0)
    root = copy_workspace(demo, tmp_path)
    shutil.rmtree(root / "data/models")
    purge_stored_outputs(Workspace(root))
    with edit_params(root) as params:
        params["run"]["models"] = ["blind", "reference"]
        params["workers"]["jobs"] = 2
    run_stages(root, "baseline")
    for model_name in ("blind", "reference"):
        table_name = f"models/pathological/{model_name}/predictions"
        actual = read_output_table(root, table_name)
        expected = read_output_table(demo, table_name)
        pd.testing.assert_frame_equal(actual, expected)


@pytest.mark.slow
def test_init_preserves_user_edits(tmp_path):
    (tmp_path / ".gitignore").write_text("user-pattern\n")
    run_cli("init", tmp_path)
    with edit_params(tmp_path) as params:
        params["seed"] = 7
    (tmp_path / "audio").mkdir()
    run_cli("init", tmp_path, "--source", tmp_path / "audio")
    params_text = (tmp_path / "params.yaml").read_text()
    assert "seed: 7" in params_text
    assert "location: audio " in params_text
    assert "# boxplot, sd or none" in params_text
    assert (tmp_path / ".gitignore").read_text().startswith("user-pattern\n")


def test_repro_exits_with_status_2_outside_a_workspace(tmp_path):
    result = run_cli_subprocess("repro", cwd=tmp_path, expected_status=2)
    assert "svdcurate init" in result.stderr


def test_init_exits_with_status_2_for_a_missing_source_or_another_dvc_project(tmp_path):
    result = run_cli("init", tmp_path, "--source", "nonexistent", expected_status=2)
    assert "nonexistent" in result.stderr
    (tmp_path / "dvc.yaml").write_text("stages: {}\n")
    result = run_cli("init", tmp_path, expected_status=2)
    assert "another project" in result.stderr


def test_importing_the_cli_loads_no_large_dependency():
    script = (
        "import sys, svdcurate, svdcurate.ui.cli;"
        "print({'pandas', 'numpy', 'numba', 'sklearn', 'torch', 'dvc'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"


@pytest.mark.slow
def test_fingerprint_stage_loads_no_large_dependency(tmp_path):
    """This stage runs on every `repro`."""
    audio_directory = clinic.write_corpus(tmp_path / "in", clinic.make_sessions(2))
    root = clinic.create_workspace(tmp_path / "ws", audio_directory)
    script = (
        "import sys; from svdcurate.pipeline.runner import Workspace, run_stage;"
        "run_stage(Workspace.find(), 'fingerprint');"
        "print({'pandas', 'numpy', 'numba', 'sklearn', 'torch'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], cwd=root).strip() == b"set()"
