"""DVC's own commands restore, compare and reuse the outputs of a public or private workspace."""

import csv
import json
import re
import subprocess
from pathlib import Path

import pytest

from svdcurate.io import fingerprint
from svdcurate.io.files import read_json, write_json
from svdcurate.io.yaml import read_yaml
from svdcurate.pipeline.generated_files import RECORD_PATH
from svdcurate.pipeline.model_fingerprints import compute_training_fingerprint
from svdcurate.workspace.editing import edit_yaml
from svdcurate.workspace.git import run_git
from tests.support.dvc_workspaces import commit_all, run_dvc_command
from tests.support.helpers import (
    REPOSITORY_ROOT,
    copy_workspace,
    disable_figures,
    edit_params,
    get_executed_stages,
    read_output_table,
    run_cli,
)
from tests.support.private_study import append_corrections

pytestmark = [pytest.mark.usefixtures("in_process_pipeline"), pytest.mark.slow]

PERSIST_OUTPUTS_COMMIT = "9cde38f"  # format 3, with `persist` outputs and their records
UNCACHED_PREFIXES = ("index/", "measured/", "cured/exclusions")


@pytest.fixture
def workspace_root(request, tmp_path):
    """Return a writable copy of the workspace fixture that the test's parameter names."""
    return copy_workspace(request.getfixturevalue(request.param), tmp_path)


@pytest.fixture
def public_root(public_workspace, tmp_path):
    """Return a writable copy of the public workspace."""
    return copy_workspace(public_workspace, tmp_path)


@pytest.fixture
def private_root(private_workspace, tmp_path):
    """Return a writable copy of the private workspace."""
    return copy_workspace(private_workspace, tmp_path)


def run_repro(root, *arguments):
    with disable_figures():
        return run_cli("repro", *arguments, cwd=root)


def read_outputs(root):
    """Return the content of each file in data/, by its path there."""
    paths = filter(Path.is_file, (root / "data").rglob("*"))
    return {path.relative_to(root / "data").as_posix(): path.read_bytes() for path in paths}


def list_changed_outputs(root, expected_outputs):
    outputs = read_outputs(root)
    return {
        name
        for name in outputs | expected_outputs
        if outputs.get(name) != expected_outputs.get(name)
    }


def list_changed_stages(root):
    return set(json.loads(run_dvc_command(root, "status", "--json")))


def test_checkout_of_a_tag_restores_all_outputs_and_diffs_compare_revisions(private_root):
    root = private_root
    run_git(root, "tag", "first")
    first_outputs = read_outputs(root)
    with edit_params(root) as params:
        params["seed"] = 1
        params["limits"]["method"] = "sd"
        params["models"]["mlp"]["hidden"] = 3
    run_repro(root)
    commit_all(root, "Change the settings")
    assert list_changed_outputs(root, first_outputs) >= {
        "splits/pathological.parquet",
        "limits/pathological.json",
        "models/pathological/mlp/mlp.safetensors",
        "results/metrics.json",
        "results/plots/uar.json",
        "report/index.html",
    }

    params_diff = json.loads(run_dvc_command(root, "params", "diff", "first", "--deps", "--json"))
    assert params_diff["params.yaml"]["models.mlp.hidden"] == {"old": 8, "new": 3, "diff": -5}
    metrics_diff = json.loads(run_dvc_command(root, "metrics", "diff", "first", "--all", "--json"))
    old_uar = json.loads(first_outputs["results/metrics.json"])["pathological"]["mlp"]["uar"]
    assert list(metrics_diff) == ["data/results/headline.json"]
    assert metrics_diff["data/results/headline.json"]["pathological.mlp"]["old"] == old_uar
    plots = json.loads(run_dvc_command(root, "plots", "diff", "first", "HEAD", "--json"))
    assert "errors" not in plots
    plot_names = {name.removeprefix("data/results/plots/") for name in plots["data"]}
    assert plot_names >= {"uar.json", "roc/pathological-mlp.json"}
    for (plot,) in plots["data"].values():
        assert {point["rev"] for point in plot["content"]["data"]["values"]} == {"first", "HEAD"}

    run_git(root, "checkout", "first")
    run_dvc_command(root, "checkout")
    assert list_changed_outputs(root, first_outputs) == set()
    assert list_changed_stages(root) == {"fingerprint"}
    assert get_executed_stages(run_repro(root)) == set()


def test_checkout_before_an_exclusion_measures_and_trains_nothing(public_root):
    root = public_root
    run_git(root, "tag", "first")
    first_outputs = read_outputs(root)
    session_id = read_output_table(root, "splits/pathological")["session_id"][0]
    append_corrections(root, f"{session_id},a_n,exclude,,a cough")
    assert "The measurements are up to date" in run_repro(root).stderr
    commit_all(root, "Exclude a recording")
    assert "cured/features.parquet" in list_changed_outputs(root, first_outputs)

    run_git(root, "checkout", "first")
    run_dvc_command(root, "checkout")
    changed_names = list_changed_outputs(root, first_outputs)
    assert all(name.startswith(UNCACHED_PREFIXES) for name in changed_names)
    for command in (
        "query",
        "review",
        "experiment silva",
        "audit data/splits/pathological.parquet",
    ):
        error = run_cli(*command.split(), cwd=root, expected_status=2).stderr
        assert re.search(r"another version.*svdcurate repro", error), command
    run_cli("describe", "--cohort", "pathological", cwd=root)  # it reads only cached outputs
    result = run_repro(root)
    assert get_executed_stages(result) == {"cure"}
    assert "The measurements are up to date" in result.stderr
    assert list_changed_outputs(root, first_outputs) == set()
    run_cli("query", cwd=root)


def test_exp_apply_restores_all_outputs_and_exp_show_has_one_metric(public_root):
    root = public_root
    run_dvc_command(root, "exp", "run", "--name", "small", "-S", "models.mlp.hidden=4")
    small_outputs = read_outputs(root)
    run_dvc_command(root, "exp", "run", "--name", "sd", "-S", "limits.method=sd")
    assert "limits/pathological.json" in list_changed_outputs(root, small_outputs)

    run_dvc_command(root, "exp", "apply", "small")
    assert list_changed_outputs(root, small_outputs) == set()
    locked_params = read_yaml(root / "dvc.lock")["stages"]["baseline"]["params"]["params.yaml"]
    assert locked_params["models"]["mlp"]["hidden"] == 4
    assert get_executed_stages(run_repro(root)) == set()

    table = run_dvc_command(root, "exp", "show", "--csv")
    rows = {row["Experiment"]: row for row in csv.DictReader(table.splitlines())}
    uar = read_json(root / "data/results/metrics.json")["pathological"]["mlp"]["uar"]
    assert float(rows["small"]["pathological.mlp"]) == uar
    assert [name for name in rows["small"] if name.startswith("pathological")] == [
        "pathological.mlp"
    ]


def test_force_retrains_and_writes_identical_outputs_in_another_directory(public_root):
    expected_outputs = read_outputs(public_root)
    assert "Trained 2 models; 0 were" in run_repro(public_root, "--force").stderr
    assert list_changed_outputs(public_root, expected_outputs) == set()
    assert run_git(public_root, "status", "--porcelain") == ""


def test_model_with_dates_is_scored_but_not_stored(public_workspace):
    assert "date" in read_json(public_workspace / "data/results/metrics.json")["pathological"]
    stored_names = {path.stem for path in public_workspace.glob("data/models/*/*/*.safetensors")}
    assert stored_names == {"majority", "age_sex", "room", "mlp"}


def test_earlier_model_settings_train_nothing(private_root):
    for hidden, trained_count in [(3, 1), (8, 0)]:
        with edit_params(private_root) as params:
            params["models"]["mlp"]["hidden"] = hidden
            params["models"]["gmm"]["mixtures"] = 2  # unused, but a miss in DVC's run cache
        assert f"Trained {trained_count} model" in run_repro(private_root, "baseline").stderr


@pytest.mark.parametrize(
    ("workspace_root", "file_names", "trained_count"),
    [
        ("private_workspace", ["dsp/augmentation.py", "analysis/report/pages.py"], 0),
        ("public_workspace", ["models/networks.py"], 1),
    ],
    indirect=["workspace_root"],
)
def test_code_change_reruns_all_stages_and_retrains_only_affected_models(
    workspace_root, monkeypatch, request, file_names, trained_count
):
    edited_paths = {fingerprint.PACKAGE_ROOT / name for name in file_names}
    hash_file = fingerprint._hash_file

    def hash_edited_file(path):
        return hash_file(path) + b"comment" if path in edited_paths else hash_file(path)

    monkeypatch.setattr(fingerprint, "_hash_file", hash_edited_file)
    compute_training_fingerprint.cache_clear()
    request.addfinalizer(compute_training_fingerprint.cache_clear)
    result = run_repro(workspace_root, "baseline")
    assert get_executed_stages(result) == {"cure", "split", "baseline"}
    assert f"Trained {trained_count} model" in result.stderr


def test_repro_upgrades_persist_outputs_and_keeps_user_stages(private_root):
    root = private_root

    def read_old_file(name):
        command = ["git", "show", f"{PERSIST_OUTPUTS_COMMIT}:{name}"]
        result = subprocess.run(command, cwd=REPOSITORY_ROOT, capture_output=True)
        if result.returncode:
            pytest.skip(f"The commit {PERSIST_OUTPUTS_COMMIT} is missing from this clone")
        return result.stdout

    expected_stages = read_yaml(root / "dvc.yaml")["stages"]
    expected_stages["custom"] = {"cmd": "ls data/cured", "deps": ["data/cured"]}
    (root / "dvc.yaml").write_bytes(read_old_file("dvc.yaml"))
    with edit_yaml(root / "dvc.yaml") as pipeline:
        pipeline["stages"]["custom"] = expected_stages["custom"]
    old_record = json.loads(read_old_file(RECORD_PATH))
    record = read_json(root / RECORD_PATH)
    record["pipeline"] = old_record["pipeline"]
    record["files"]["dvc.yaml"] = old_record["files"]["dvc.yaml"]
    write_json(root / RECORD_PATH, record)
    obsolete_paths = [root / ".svdcurate/stamps/measured.json", root / "data/source.json"]
    for path in obsolete_paths:
        write_json(path, {})

    assert "custom" in get_executed_stages(run_repro(root, "custom"))
    assert read_yaml(root / "dvc.yaml")["stages"] == expected_stages
    assert not any(path.exists() for path in obsolete_paths)
    assert not list(root.glob("*.edited-*"))
