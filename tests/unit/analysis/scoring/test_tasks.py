"""`table`, `cv`, `audio`, `predict` and `score` for several classes, a rating and no cohort."""

import json

import numpy as np
import pandas as pd
import pytest
import soundfile
from scipy.stats import spearmanr
from sklearn import metrics
from sklearn.linear_model import Ridge
from sklearn.model_selection import cross_val_predict
from sklearn.naive_bayes import GaussianNB

import svdcurate
from svdcurate import SvdcurateError
from svdcurate.analysis.scoring.audio import load_cohort_audio
from svdcurate.analysis.scoring.cohort import ReleasedCohort, select_default_cohort
from svdcurate.analysis.scoring.score import format_score_summary, score_cohort_predictions
from svdcurate.releases.release import Release
from tests.support.helpers import make_vowel, run_cli
from tests.support.task_workspace import CLASS_NAMES

pytestmark = pytest.mark.slow

SCORE_COLUMNS = [f"score_{name}" for name in CLASS_NAMES]


@pytest.fixture(scope="module")
def dataset(task_workspace):
    return svdcurate.load(task_workspace / "releases/1.0.0")


@pytest.fixture(scope="module")
def audio_directory(task_workspace):
    return task_workspace.parent / "audio"


@pytest.fixture(scope="module")
def clips(dataset, audio_directory):
    return dataset.audio("diagnosis", audio_directory, duration_s=0.1)


@pytest.fixture
def pooled_cohort(dataset):
    """Return the cohort `diagnosis` as if its sexes were the corpora "female" and "male"."""
    cohort = ReleasedCohort(Release.open(dataset.path), "diagnosis")
    cohort.features = dataset.features.assign(corpus=dataset.features["sex"])
    return cohort


def test_score_of_class_names_matches_scikit_learn(dataset):
    x, y = dataset.table("diagnosis")
    names = cross_val_predict(GaussianNB(), x[["hnr_db_a_n"]], y, cv=dataset.cv("diagnosis"))
    names[:7] = "paralysis"
    result = dataset.score("diagnosis", pd.Series(names, x.index).str.upper())

    expected_confusion = metrics.confusion_matrix(y, names, labels=CLASS_NAMES).tolist()
    assert [list(row.values()) for row in result["confusion"].values()] == expected_confusion
    expected_recalls = metrics.recall_score(y, names, labels=CLASS_NAMES, average=None)
    assert list(result["recall"].values()) == pytest.approx(expected_recalls, abs=1e-4)
    assert result["auc"] is None
    comparison = result["against"]["reference"]
    expected_difference = expected_recalls.mean() - dataset.metrics["diagnosis"]["reference"]["uar"]
    assert comparison["difference"] == pytest.approx(expected_difference, abs=2e-4)
    assert comparison["low"] < comparison["difference"] < comparison["high"]


def test_score_of_ratings_matches_scikit_learn(dataset):
    x, y = dataset.table("severity")
    ratings = cross_val_predict(Ridge(), x[["hnr_db_a_n"]], y, cv=dataset.cv("severity"))
    result = dataset.score("severity", pd.DataFrame({"prediction": ratings}, x.index))

    assert result["r2"] == pytest.approx(metrics.r2_score(y, ratings), abs=1e-4)
    assert result["rho"] == pytest.approx(spearmanr(y, ratings).statistic, abs=1e-4)
    assert result["mae"] == pytest.approx(metrics.mean_absolute_error(y, ratings), abs=1e-4)
    baseline = dataset.metrics["severity"]["age_sex"]
    comparison = result["against"]["age_sex"]
    assert comparison["difference"] == pytest.approx(result["r2"] - baseline["r2"], abs=2e-4)
    expected_mae_difference = result["mae"] - baseline["mae"]
    assert comparison["mae"]["difference"] == pytest.approx(expected_mae_difference, abs=2e-4)
    assert comparison["mae"]["high"] < 0 < comparison["low"]


@pytest.mark.parametrize(
    ("cohort", "columns", "keys"),
    [
        ("diagnosis", ["prediction", *SCORE_COLUMNS], ["uar_low", "auc", "recall", "confusion"]),
        ("diagnosis", SCORE_COLUMNS, ["uar_low", "auc", "recall", "confusion"]),
        ("severity", ["score"], ["r2", "r2_low", "rho", "mae"]),
    ],
)
def test_score_command_reproduces_released_metrics(dataset, tmp_path, cohort, columns, keys):
    input_path = tmp_path / "predictions.csv"
    output_path = tmp_path / "scores.json"
    dataset.predictions(cohort)[["session_id", *columns]].to_csv(input_path, index=False)
    run_cli("score", input_path, "--release", dataset.path, "--cohort", cohort, "-o", output_path)
    result = json.loads(output_path.read_text())
    for key in keys:
        assert result[key] == dataset.metrics[cohort]["reference"][key]
    assert result["against"]["reference"]["difference"] == 0
    assert dataset.score(cohort, dataset.predictions(cohort, scheme="test"))["scheme"] == "test"


@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (lambda rows: rows.assign(prediction=1), "Valid: healthy, paralysis, laryngitis"),
        (lambda rows: rows.assign(prediction=rows["prediction"].shift()), "prediction is empty"),
        (lambda rows: rows.drop(columns="score_paralysis"), "no column score_paralysis"),
        (lambda rows: rows[["session_id"]].assign(score=1), "has no column prediction"),
        (lambda rows: rows.iloc[1:], "is missing 1 session"),
        (lambda rows: rows.assign(prediction="x", score_healthy="y"), "(?s)'y'.*'x'|'x'.*'y'"),
    ],
)
def test_score_rejects_invalid_class_predictions(dataset, corrupt, expected_message):
    with pytest.raises(SvdcurateError, match=expected_message):
        dataset.score("diagnosis", corrupt(dataset.predictions("diagnosis")))


def test_score_notes_swapped_score_columns(dataset):
    predictions = dataset.predictions("diagnosis")
    assert "another class" not in " ".join(dataset.score("diagnosis", predictions)["notes"])
    predictions[SCORE_COLUMNS] = predictions[SCORE_COLUMNS[::-1]].to_numpy()
    assert "another class" in " ".join(dataset.score("diagnosis", predictions)["notes"])


def test_score_reports_held_out_corpus_only_for_that_scheme(dataset, pooled_cohort):
    split = pooled_cohort.split
    names = split["class_name"].where(split["corpus"] == "female", "healthy")
    predictions = pd.DataFrame({"session_id": split["session_id"], "prediction": names})
    assert score_cohort_predictions(pooled_cohort, predictions)["held_out_corpus"] is None

    result = score_cohort_predictions(pooled_cohort, predictions.assign(scheme="held_out_corpus"))
    uars = {corpus: scores["uar"] for corpus, scores in result["held_out_corpus"].items()}
    assert uars == {"female": 1, "male": 0.3333}
    assert "Held out, male" in format_score_summary(result)


def test_cv_of_all_sessions_separates_speakers_and_never_trains_on_test_subset(dataset):
    x, y = dataset.table()
    sessions = dataset.features.set_index("session_id").loc[x.index]
    assert len(x) == dataset.features["session_id"].nunique()
    assert y.tolist() == (~sessions["healthy"]).astype(int).tolist()

    folds = dataset.cv()
    for train_indices, test_indices in folds:
        train_sessions = sessions.iloc[train_indices]
        assert set(train_sessions["split"]) == {"train", "val"}
        assert set(train_sessions["speaker_id"]).isdisjoint(
            sessions["speaker_id"].iloc[test_indices]
        )
        assert set(y.iloc[test_indices]) == {0, 1}
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(x)))
    assert folds[-1][1].tolist() == np.flatnonzero(sessions["split"] == "test").tolist()


@pytest.mark.parametrize("cohort", [None, "severity"])
def test_audio_has_the_targets_of_table(dataset, audio_directory, cohort):
    _, y = dataset.table(cohort)
    labels = {clip.session_id: clip.label for clip in dataset.audio(cohort, audio_directory)}
    assert labels == y.to_dict()


@pytest.mark.parametrize("convert", [list, tuple, np.array, pd.Series])
def test_audio_accepts_indices_and_masks(clips, convert):
    expected_ids = [clips[1].session_id, clips[-1].session_id]
    mask = clips.rows["session_id"].isin(expected_ids)
    for selection in (clips[convert([1, -1])], clips[convert(mask)]):
        assert [clip.session_id for clip in selection] == expected_ids
        assert np.array_equal(selection[np.int64(0)].samples, clips[1].samples)
    assert len(clips[[]]) == 0
    with pytest.raises(IndexError):
        clips[convert([True, False])]


def test_dataloader_collates_integer_and_text_ids(clips):
    from torch.utils.data import ConcatDataset, DataLoader

    integer_clips = clips[:3]
    integer_clips.rows["session_id"] = [7, 8, 9]
    batches = list(DataLoader(ConcatDataset([integer_clips, clips[:1]]), batch_size=2))
    assert batches[0].session_id.tolist() == [7, 8]
    assert batches[1].session_id == (9, clips[0].session_id)
    assert batches[1].samples.shape == (2, 1600)
    assert CLASS_NAMES[batches[1].label[1]] == clips.rows["class_name"][0]


def test_audio_accepts_a_source_per_corpus(pooled_cohort, audio_directory, clips):
    options = {"split": None, "rate": None, "utterance": None, "duration_s": None}
    files = clips.rows.groupby("sex")["file"].agg(list).to_dict()
    assert (
        load_cohort_audio(pooled_cohort, files, **options).rows["file"].equals(clips.rows["file"])
    )
    with pytest.raises(SvdcurateError, match="no path for the corpus male"):
        load_cohort_audio(pooled_cohort, {"female": audio_directory}, **options)


@pytest.mark.parametrize(
    ("cohort", "columns"), [("diagnosis", ["prediction", *SCORE_COLUMNS]), ("severity", ["score"])]
)
def test_predict_matches_model_and_keeps_unreadable_file(dataset, clips, tmp_path, cohort, columns):
    (tmp_path / "empty.wav").write_bytes(b"")
    output_path = tmp_path / "scores.parquet"
    options = ["--cohort", cohort, "--vowel", "a", "--jobs", "1", "-o", output_path]
    paths = [clips.rows["file"][0], tmp_path / "empty.wav"]
    run_cli("predict", *paths, "--release", dataset.path, *options, expected_status=1)

    rows = pd.read_parquet(output_path).set_index("file").loc[list(map(str, paths))]
    assert list(rows)[: len(columns) + 1] == [*columns, "notes"]
    expected = pd.DataFrame(dataset.model(cohort).predict(dataset.features))
    expected_values = expected.loc[clips[0].session_id].tolist()
    assert rows[columns].iloc[0].tolist() == pytest.approx(expected_values, abs=0.02)
    assert rows[columns].iloc[1].isna().all()
    assert "empty" in rows["notes"].iloc[1]


def test_predict_returns_null_class_if_no_file_is_scorable(dataset, tmp_path):
    soundfile.write(tmp_path / "1-a_h.wav", make_vowel(), 25_000)
    rows = dataset.predict(tmp_path, cohort="diagnosis", jobs=1)
    assert rows["prediction"].isna().all()


def test_default_cohort_is_pathological_or_the_only_one(dataset):
    def select_cohort(cohorts, rated_cohorts):
        manifest = dataset.manifest | {"cohorts": cohorts, "rated_cohorts": rated_cohorts}
        return select_default_cohort(Release(dataset.path, manifest))

    assert select_cohort(["diagnosis", "pathological"], []) == "pathological"
    assert select_cohort([], ["severity"]) == "severity"
    with pytest.raises(SvdcurateError, match="several cohorts: diagnosis, severity"):
        select_cohort(["diagnosis"], ["severity"])


def test_notebook_view_counts_each_class(dataset):
    size = len(dataset.split("diagnosis")) // len(CLASS_NAMES)
    assert f"{size} healthy, {size} paralysis, {size} laryngitis" in dataset._repr_html_()


@pytest.mark.parametrize("cohort", ["diagnosis", "severity"])
def test_audit_accepts_released_split(dataset, task_workspace, cohort):
    result = svdcurate.audit(dataset.path / f"splits/{cohort}.csv", workspace=task_workspace)
    assert not result["leak"]
    assert result["rows"] == len(dataset.split(cohort))
    assert result["sessions_without_metadata"] == []
    assert result["labels_against_metadata"] == 0
