"""The command `experiment`, for both papers."""

import pandas as pd

from tests.support.helpers import copy_workspace, edit_params, read_output_table, run_cli
from tests.support.requirements import MAX_CONFOUND_BASELINE_UAR


def copy_workspace_with_one_repeat(source_root, directory, **split_params):
    root = copy_workspace(source_root, directory)
    with edit_params(root) as params:
        params["split"].update(repeats=1, **split_params)
    return root


def test_silva_paper_protocol_scores_above_default_protocol(demo, tmp_path):
    root = copy_workspace_with_one_repeat(demo, tmp_path, folds=3)
    result = run_cli("experiment", "silva", cwd=root)
    assert "SYNTHETIC" in result.stderr
    assert "REDUCED" not in result.stderr
    grid = read_output_table(root, "experiments/silva")
    grid = grid.set_index(["network", "cohort", "treatment"])
    assert len(grid) == 54
    assert grid.loc[("mlp", "laryngitis", "SD1"), "published"] == 0.89
    paper_score = grid["paper_protocol_optimistic"].mean()
    default_score = grid["default_protocol"].mean()
    assert paper_score > default_score > MAX_CONFOUND_BASELINE_UAR


def test_amara_runs_full_grid_on_synthetic_corpus(demo, tmp_path):
    root = copy_workspace_with_one_repeat(demo, tmp_path, folds=3)
    assert "REDUCED" not in run_cli("experiment", "amara", cwd=root).stderr
    grid = pd.read_csv(root / "data/experiments/amara.csv")
    # 2 cohorts, 2 protocols, 18 GMM and 9 SVM settings, and 2 published rows.
    assert len(grid) == 2 * 2 * (18 + 9) + 2
    assert set(grid["utterances"]) == {"phrase"}


def test_amara_session_split_inflates_accuracy_on_real_sample(sample, tmp_path):
    root = copy_workspace_with_one_repeat(sample, tmp_path)
    assert "spasmodic: a_n, a REDUCED INPUT" in run_cli("experiment", "amara", cwd=root).stderr
    grid = pd.read_csv(root / "data/experiments/amara.csv")
    assert set(grid.loc[grid["cohort"] == "laryngitis", "utterances"]) == {"phrase"}
    accuracy = grid[grid["cohort"] == "spasmodic"].groupby("figure")["files_right"].mean()
    # With nine pairs, a smaller difference would amount to only one or two files.
    assert accuracy["paper_protocol_optimistic"] > accuracy["default_protocol"] + 0.15
