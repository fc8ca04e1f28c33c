"""A binary, a multiclass and a rating cohort, from the split to a release."""

import json
from dataclasses import replace

import pandas as pd
import pytest

import svdcurate
from svdcurate.corpora.labels import LabelSet
from svdcurate.io.tables.parquet import read_table
from svdcurate.models.external_cohort import build_external_inputs, score_external_cohort
from svdcurate.models.target import Target
from svdcurate.pipeline.run_summary import format_run_summary
from svdcurate.releases.release import Release
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    edit_params,
    pop_log_text,
    read_output_table,
    run_stages,
)
from tests.support.task_workspace import CLASS_NAMES

SCORE_COLUMNS = [f"score_{name}" for name in CLASS_NAMES]
TARGETS = {
    "pathological": Target(),
    "diagnosis": Target("multiclass", tuple(CLASS_NAMES)),
    "severity": Target("rating", rating="grade"),
}


@pytest.fixture
def release_directory(task_workspace):
    return task_workspace / "releases/1.0.0"


def load_reference_model(release_directory, cohort):
    return svdcurate.Model.load(release_directory / "models" / cohort / "reference.safetensors")


def test_release_is_valid_and_stores_each_cohorts_target(release_directory):
    assert svdcurate.verify(release_directory) == []
    assert not svdcurate.diff(release_directory, release_directory)["metrics"]
    release = Release.open(release_directory)
    for cohort, target in TARGETS.items():
        assert release.get_target(cohort) == target
        assert load_reference_model(release_directory, cohort).target == target


def test_metrics_and_headline_have_each_tasks_keys(task_workspace):
    workspace = Workspace(task_workspace)
    metrics = json.loads(workspace.metrics_file.read_text())
    diagnosis = metrics["diagnosis"]["reference"]
    class_sizes = read_output_table(task_workspace, "splits/diagnosis")["class_name"].value_counts()
    assert list(diagnosis["recall"]) == CLASS_NAMES
    for name, counts in diagnosis["confusion"].items():
        assert sum(counts.values()) == class_sizes[name]
        assert counts[name] / class_sizes[name] == pytest.approx(
            diagnosis["recall"][name], abs=1e-4
        )
    assert diagnosis["uar"] > 0.65
    assert metrics["diagnosis"]["majority"]["uar"] == pytest.approx(1 / 3, abs=1e-4)

    severity = metrics["severity"]["reference"]
    assert min(severity["r2"], severity["rho"], severity["site_left_out_r2"]) > 0.8
    assert severity["mae"] < 0.3
    assert metrics["severity"]["site"]["r2"] < 0.1
    assert "held_out_corpus" not in severity
    assert json.loads(workspace.headline_file.read_text()) == {
        "pathological": {"reference": metrics["pathological"]["reference"]["uar"]},
        "diagnosis": {"reference": diagnosis["uar"]},
        "severity": {"reference": severity["r2"]},
    }
    summary = format_run_summary(workspace)
    assert "with a site left out R²" in summary
    assert "chance is 0.33 with 3 classes" in summary
    assert "How well can grade be heard?" in workspace.report_file.read_text(encoding="utf-8")


def test_stored_models_reproduce_the_released_test_predictions(release_directory):
    features = read_table(release_directory / "features.parquet")

    def read_test_predictions(name):
        table = read_table(release_directory / f"{name}.parquet")
        rows = table.query("model == 'reference' and scheme == 'test'").set_index("session_id")
        assert len(rows)
        return rows

    expected_classes = read_test_predictions("predictions/diagnosis")[
        ["prediction", *SCORE_COLUMNS]
    ]
    classes = load_reference_model(release_directory, "diagnosis").predict(features)
    pd.testing.assert_frame_equal(classes.loc[expected_classes.index], expected_classes)

    expected_ratings = read_test_predictions("ratings/severity")["prediction"].rename("score")
    ratings = load_reference_model(release_directory, "severity").predict(features)
    pd.testing.assert_series_equal(ratings[expected_ratings.index], expected_ratings)


def test_private_outputs_have_no_continuous_score_of_date_or_site(task_workspace):
    class_paths = [
        "data/models/diagnosis/blind/predictions.parquet",
        "releases/1.0.0/predictions/diagnosis.parquet",
    ]
    for path in class_paths:
        rows = read_table(task_workspace / path).set_index("model").loc[["date", "site"]]
        assert rows[SCORE_COLUMNS].isin([0, 1]).all(axis=None)
        assert rows[SCORE_COLUMNS].idxmax(axis=1).tolist() == list("score_" + rows["prediction"])
    rating_paths = [
        "data/models/severity/blind/predictions.parquet",
        "data/results/ratings/severity.parquet",
        "releases/1.0.0/ratings/severity.parquet",
    ]
    for path in rating_paths:
        model_names = set(read_table(task_workspace / path)["model"])
        assert "age_sex" in model_names
        assert model_names.isdisjoint({"date", "site"})


def test_cohort_tables_have_the_target_columns(task_workspace):
    diagnosis = read_output_table(task_workspace, "cohorts/diagnosis/treated")
    assert diagnosis["class_name"].tolist() == [CLASS_NAMES[label] for label in diagnosis["label"]]
    severity = read_output_table(task_workspace, "cohorts/severity/raw")
    assert severity["rating"].equals(read_output_table(task_workspace, "splits/severity")["rating"])


def test_unchanged_models_of_every_task_are_restored(task_workspace, tmp_path, caplog):
    root = copy_workspace(task_workspace, tmp_path)
    pop_log_text(caplog)
    run_stages(root, "baseline", "metrics")
    assert "Trained 0 models; 6 were up to date" in pop_log_text(caplog)
    expected_metrics = Workspace(task_workspace).metrics_file.read_text()
    assert Workspace(root).metrics_file.read_text() == expected_metrics


def test_tested_on_scores_classes_and_ratings_of_new_speakers(task_workspace, tmp_path):
    root = copy_workspace(task_workspace, tmp_path)
    with edit_params(root) as params:
        params["tested_on"] = {"own": "releases/1.0.0"}
    run_stages(root, "tested_on")
    cohorts = json.loads(Workspace(root).tested_on_file.read_text())["releases"]["own"]["cohorts"]
    scores = json.loads(Workspace(root).rating_scores_file.read_text())["cohorts"]
    # Every speaker is rated, so only those of the test subset were not trained on.
    expected_metrics = scores["severity"]["models"]["reference"]["test"]
    metrics = cohorts["severity"]["target_metrics"]["reference"]
    assert metrics == {name: expected_metrics[name] for name in metrics}
    assert "under 5 speakers in a class" in cohorts["diagnosis"]["unavailable"]["reference"]


def test_external_cohort_has_the_classes_under_other_label_names(release_directory):
    release = Release.open(release_directory)
    features = read_table(release_directory / "features.parquet").assign(age=40.0)
    local_labels = release.corpus.labels
    labels = [label._replace(name=f"x{name}") for name, label in local_labels.by_name.items()]
    features["pathologies"] = features["pathologies"].replace(r"^(?=.)", "x", regex=True)
    inputs = build_external_inputs(
        features,
        replace(release.corpus, labels=LabelSet(labels)),
        local_labels,
        Workspace(release_directory.parents[1]).params,
        "diagnosis",
        labels_complete=True,
    )
    metrics = score_external_cohort(load_reference_model(release_directory, "diagnosis"), inputs)
    assert metrics["class_speakers"] == dict.fromkeys(CLASS_NAMES, 24)
    assert metrics["uar"] > 0.65


def test_skipped_cohorts_and_unsupported_models_are_released_with_reasons(task_workspace, tmp_path):
    root = copy_workspace(task_workspace, tmp_path)
    with edit_params(root) as params:
        params["cohorts"]["diagnosis"]["utterances"] = ["u_h"]
        params["run"].update(cohorts=["diagnosis", "severity"], models=["gmm"])
    release_directory = clinic.create_local_release(root, tmp_path / "release")
    cohorts = json.loads((release_directory / "ratings/scores.json").read_text())["cohorts"]
    assert cohorts["severity"]["unavailable"] == {"gmm": "it does not predict a rating"}
    assert json.loads((release_directory / "splits/diagnosis.json").read_text())["skipped"]
