"""Built-in and users' estimators on a cohort of each task."""

import json

import pytest

from svdcurate.workspace.paths import Workspace
from tests.support.helpers import copy_workspace, edit_params, run_stages


@pytest.mark.slow
def test_estimator_is_scored_on_its_targets_and_unavailable_on_others(task_workspace, tmp_path):
    root = copy_workspace(task_workspace, tmp_path)
    with edit_params(root) as params:
        params["models"]["estimators"] = {
            "classifier": {"class": "sklearn.svm.LinearSVC"},
            "regressor": {"class": "sklearn.linear_model.Ridge"},
        }
        params["models"]["mlp"]["restarts"] = 2
        params["run"]["models"] = ["classifier", "regressor", "mlp"]
    run_stages(root, "baseline", "metrics")
    workspace = Workspace(root)
    metrics = json.loads(workspace.metrics_file.read_text())
    assert metrics["diagnosis"]["classifier"]["uar"] > 0.6
    assert metrics["diagnosis"]["mlp"]["uar"] > 0.6
    assert metrics["severity"]["regressor"]["r2"] > 0.7
    assert metrics["severity"]["mlp"]["site_left_out_r2"] > 0.7
    class_scores = json.loads(workspace.details_file.read_text())["cohorts"]["diagnosis"]
    rating_scores = json.loads(workspace.rating_scores_file.read_text())["cohorts"]["severity"]
    assert list(class_scores["unavailable"]) == ["regressor"]
    assert list(rating_scores["unavailable"]) == ["classifier"]
