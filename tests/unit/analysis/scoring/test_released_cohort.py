"""`score`, `table`, `cv`, `audio` and `predict` of a release, which is built once for all."""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import soundfile
import soxr
from sklearn.metrics import balanced_accuracy_score, roc_auc_score

import svdcurate
from svdcurate import SvdcurateError
from svdcurate.models.metrics.classification import METRICS
from svdcurate.pipeline.init import init_workspace
from svdcurate.releases.manifest import write_manifest
from svdcurate.releases.predictions import get_decision_only_models
from svdcurate.releases.release import Release
from tests.support import clinic
from tests.support.helpers import edit_params, make_vowel, run_cli

COHORT = "pathological"


@pytest.fixture(scope="module")
def release_workspace(tmp_path_factory):
    """Return a workspace with version 1.0.0 and data.zip. Its source is ../audio."""
    directory = tmp_path_factory.mktemp("scoring")
    audio = clinic.write_corpus(directory / "audio", clinic.make_sessions(48))
    root = clinic.create_workspace(directory / "ws", audio, models=("blind", "reference", "gmm"))
    with edit_params(root) as params:
        params["split"]["repeats"] = 2
        params["workers"]["jobs"] = 1
        params["models"]["gmm"].update(mixtures=2, coefficients=13)
    clinic.create_local_release(root)
    shutil.make_archive(root / "data", "zip", audio)
    return root


@pytest.fixture(scope="module")
def audio_directory(release_workspace):
    return release_workspace.parent / "audio"


@pytest.fixture(scope="module")
def dataset(release_workspace):
    return svdcurate.load(release_workspace / "releases" / "1.0.0")


@pytest.mark.slow
def test_score_reproduces_released_metrics_from_released_predictions(dataset):
    assert svdcurate.verify(dataset.path) == []
    details = json.loads((dataset.path / "scores.json").read_text())["cohorts"][COHORT]["models"]
    assert {"reference", "date", "gmm"} <= set(details)
    majority_uar = dataset.metrics[COHORT]["majority"]["uar"]
    for model, expected in dataset.metrics[COHORT].items():
        result = dataset.score(COHORT, dataset.predictions(COHORT, model))
        for key in (*METRICS, "uar_low", "uar_high", "exploratory", "synthetic"):
            assert result[key] == expected[key]
        self_comparison = result["against"][model]
        assert self_comparison["low"] < self_comparison["difference"] == 0 < self_comparison["high"]
        difference = result["against"]["majority"]["difference"]
        assert difference == pytest.approx(expected["uar"] - majority_uar, abs=2e-4)

        test_result = dataset.score(COHORT, dataset.predictions(COHORT, model, "test"))
        assert test_result["scheme"] == "test"
        assert test_result["auc"] == details[model]["test"]["auc"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("transform", "expected_threshold"),
    [(lambda margins: margins, 0), (lambda margins: 1 / (1 + np.exp(-margins)), 0.5)],
    ids=["margins", "probabilities"],
)
def test_score_infers_threshold_from_score_range(dataset, transform, expected_threshold):
    x, y = dataset.table(COHORT)
    margins = x["hnr_db_a_n"].median() - x["hnr_db_a_n"]
    result = dataset.score(COHORT, transform(margins))
    assert result["threshold"] == expected_threshold
    assert result["repeats"] == [0]
    assert result["uar"] == round(balanced_accuracy_score(y, margins > 0), 4)


@pytest.mark.slow
def test_score_uses_prediction_column_for_decisions(dataset):
    x, y = dataset.table(COHORT)
    margins = x["hnr_db_a_n"].median() - x["hnr_db_a_n"]
    result = dataset.score(COHORT, pd.DataFrame({"score": margins, "prediction": y == 1}))
    assert result["uar"] == 1
    assert result["auc"] == round(roc_auc_score(y, margins), 4)
    assert result["against"]["majority"]["low"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("corrupt", "expected_message"),
    [
        (lambda rows: rows.iloc[1:], "is missing 1 session of pathological in repeat 0"),
        (lambda rows: rows.drop(columns="repeat"), "A previous row has the same session_id"),
        (lambda rows: rows.assign(session_id=rows["session_id"] + 900), "no such session"),
        (lambda rows: rows.assign(score=rows["score"].shift()), "row 1: score is empty"),
        (lambda rows: rows.assign(repeat=rows["repeat"] + 1), "repeat is '2'"),
        (lambda rows: rows.assign(prediction=2), "prediction is '2'"),
        (lambda rows: rows["score"].to_numpy(), "has no session ids"),
    ],
)
def test_score_rejects_invalid_predictions(dataset, corrupt, expected_message):
    with pytest.raises(SvdcurateError, match=expected_message):
        dataset.score(COHORT, corrupt(dataset.predictions(COHORT)))


@pytest.mark.slow
def test_score_command_reads_csv_with_decimal_commas(dataset, tmp_path):
    input_path = tmp_path / "predictions.csv"
    output_path = tmp_path / "scores.json"
    dataset.predictions(COHORT).to_csv(input_path, sep=";", decimal=",")
    result = run_cli(
        "score", input_path, "--release", dataset.path, "--cohort", COHORT, "-o", output_path
    )
    assert "out-of-fold" in result.stdout
    assert json.loads(output_path.read_text())["uar"] == dataset.metrics[COHORT]["reference"]["uar"]


@pytest.mark.slow
def test_score_omits_comparison_if_release_has_no_predictions(dataset, tmp_path):
    old_release = shutil.copytree(dataset.path, tmp_path / "old")
    shutil.rmtree(old_release / "predictions")
    metadata = {
        key: value for key, value in dataset.manifest.items() if key not in ("files", "sha256")
    }
    write_manifest(old_release, metadata)
    _, labels = dataset.table(COHORT)
    result = svdcurate.score(labels, release=old_release, cohort=COHORT)
    assert result["uar"] == 1
    assert result["against"] == {}
    assert "nothing to compare with" in result["notes"][-1]


@pytest.mark.slow
def test_only_private_corpus_has_decision_only_models(dataset):
    corpus = Release.open(dataset.path).corpus
    assert get_decision_only_models(corpus) == set()
    assert get_decision_only_models(replace(corpus, public=False)) == {"date", "site", "corpus"}


@pytest.mark.slow
def test_table_follows_split_order_and_has_only_voice_features(dataset):
    x, y = dataset.table(COHORT)
    split = dataset.split(COHORT)
    assert x.index.tolist() == split["session_id"].tolist()
    assert y.tolist() == split["label"].tolist()
    assert np.isfinite(x.to_numpy()).all()
    assert not x.filter(regex="^(age|duration|level|n_|room|egg|mfcc_energy_mean)").size


@pytest.mark.slow
def test_cv_returns_folds_of_split(dataset):
    x, _ = dataset.table(COHORT)
    fold_ids = dataset.split(COHORT)["fold_1"]
    for fold_id, (train_indices, test_indices) in enumerate(dataset.cv(COHORT, repeat=1)):
        assert set(fold_ids.iloc[test_indices]) == {fold_id}
        assert len(train_indices) + len(test_indices) == len(x)


@pytest.mark.slow
def test_audio_finds_recordings_by_hash_and_reports_unmatched(dataset, audio_directory, tmp_path):
    corpus_copy = shutil.copytree(audio_directory, tmp_path / "copy")
    first_id, second_id = dataset.split(COHORT)["session_id"][:2]
    first_path = corpus_copy / f"{first_id}-a_n.wav"
    second_path = corpus_copy / f"{second_id}-a_n.wav"
    samples, sample_rate = soundfile.read(first_path, dtype="float32")
    egg_path = shutil.copy(first_path, first_path.with_stem(f"{first_path.stem}-egg"))
    soundfile.write(first_path, samples / 2, sample_rate)
    renamed_path = second_path.rename(corpus_copy / "renamed.wav")

    clips = pickle.loads(pickle.dumps(dataset.audio(COHORT, corpus_copy)))
    assert np.array_equal(clips[0].samples, samples)
    assert len(dataset.audio(COHORT, corpus_copy, rate=8000)[0].samples) == len(samples) // 2

    egg_path.unlink()
    renamed_path.unlink()
    expected_message = f"Different.*{first_path.name}.*Missing: {second_path.stem}"
    with pytest.raises(SvdcurateError, match=expected_message):
        dataset.audio(COHORT, corpus_copy)


@pytest.mark.slow
def test_audio_from_zip_supports_dataloader_workers(release_workspace, dataset):
    from torch.utils.data import DataLoader

    clips = dataset.audio(COHORT, release_workspace / "data.zip", duration_s=0.5)
    batches = list(DataLoader(clips, batch_size=4, num_workers=2))
    assert batches[0].samples.shape == (4, 8000)
    _, labels = dataset.table(COHORT)
    assert np.concatenate([batch.label for batch in batches]).tolist() == labels.tolist()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["reference", "gmm"])
def test_predict_returns_score_or_reason_for_each_file(dataset, audio_directory, tmp_path, model):
    released_path = audio_directory / "5001-a_n.wav"
    samples, sample_rate = soundfile.read(released_path)
    shutil.copy(released_path, tmp_path)
    soundfile.write(tmp_path / "phone-a_n.wav", soxr.resample(samples, sample_rate, 8000), 8000)
    soundfile.write(tmp_path / "uncut-a_n.wav", np.pad(make_vowel(duration_s=2), 20_000), 25_000)
    soundfile.write(tmp_path / "high-a_h.wav", make_vowel(), 25_000)
    (tmp_path / "broken-a_n.wav").write_bytes(b"")

    rows = dataset.predict(tmp_path, model=model, sex="female", jobs=1)
    rows.index = rows["file"].str.extract(r"(\w+)-a_.\.wav")[0]
    frames = svdcurate.frames(released_path, jobs=1)
    expected_scores = dataset.model(COHORT, model).score(dataset.features[:1], frames)
    assert rows.loc["5001", "score"] == pytest.approx(expected_scores[5001])
    assert set(rows.index[rows["score"].isna()]) == {"broken", "high"}
    assert rows["prediction"].isna().equals(rows["score"].isna())
    assert "8 kHz" in rows.loc["phone", "notes"]
    assert "empty" in rows.loc["broken", "notes"]
    assert "saw only a_n" in rows.loc["high", "notes"]


@pytest.mark.slow
def test_predict_scores_egg_file_name_only_if_released_as_voice(dataset, audio_directory, tmp_path):
    soundfile.write(tmp_path / "1-a_n.wav", make_vowel(), 25_000)
    soundfile.write(tmp_path / "2-a_n-egg.wav", make_vowel(), 25_000)
    shutil.copyfile(audio_directory / "5001-a_n.wav", tmp_path / "3-a_n-egg.wav")
    rows = dataset.predict(tmp_path, jobs=1)
    assert rows["score"].notna().tolist() == [True, False, True]
    assert "named as an EGG" in rows["notes"][1]


@pytest.mark.slow
def test_predict_scores_feature_table_like_audio_and_notes_missing_groups(dataset, tmp_path):
    audio_path = tmp_path / "new-a_n.wav"
    complete_path = tmp_path / "complete.parquet"
    partial_path = tmp_path / "partial.parquet"
    soundfile.write(audio_path, make_vowel(), 25_000)
    svdcurate.measure(audio_path, features="all").to_parquet(complete_path)
    svdcurate.measure(audio_path, features="voice,cpps").to_parquet(partial_path)
    rows = dataset.predict([audio_path, complete_path, partial_path])
    assert rows["score"][0] == pytest.approx(rows["score"][1])
    assert rows["notes"].str.contains("scored without gne").tolist() == [False, False, True]


def write_two_utterance_corpus(audio_directory, metadata_path):
    """Write 24 files, each with a span of /a/ at normal pitch and one at high pitch."""
    audio_directory.mkdir()
    lines = ["file,speaker_id,sex,age,diagnosis,utterance,start_s,end_s"]
    for index in range(24):
        vowels = [
            make_vowel(f0_hz + index, sample_rate=16_000, duration_s=0.4, seed=index)
            for f0_hz in (180, 250)
        ]
        soundfile.write(audio_directory / f"Name{index}.wav", np.concatenate(vowels), 16_000)
        diagnosis = "polyp" if index % 2 else "healthy"
        session_fields = f"Name{index}.wav,MRN{index:03},f,40,{diagnosis}"
        lines += [f"{session_fields},a_n,0,0.4", f"{session_fields},a_h,0.4,"]
    metadata_path.write_text("\n".join(lines))


@pytest.mark.slow
def test_private_release_of_spans_supports_audio_score_and_predict(tmp_path):
    audio_directory = tmp_path / "audio"
    metadata_path = tmp_path / "visits.csv"
    root = tmp_path / "ws"
    write_two_utterance_corpus(audio_directory, metadata_path)
    init_workspace(root, source=str(audio_directory), metadata=metadata_path)
    with edit_params(root) as params:
        params["run"].update(cohorts=[COHORT], models=["mlp"])
        params["split"].update(repeats=1, folds=3, utterances=[["a_n", "a_h"]])
        params["models"]["mlp"].update(hidden=2, restarts=1, epochs=2)
    dataset = svdcurate.load(clinic.create_local_release(root))

    clips = dataset.audio(COHORT, audio_directory)
    assert [len(clip.samples) for clip in clips] == [6400] * 48
    result = dataset.score(COHORT, dataset.predictions(COHORT, "mlp"))
    assert result["auc"] == dataset.metrics[COHORT]["mlp"]["auc"]

    new_directory = tmp_path / "new"
    new_directory.mkdir()
    for session_name, clip in zip(("1", "1", "2", "x"), clips, strict=False):
        path = new_directory / f"{session_name}-{clip.utterance}.wav"
        soundfile.write(path, clip.samples * 0.9, 16_000)
    rows = dataset.predict(new_directory, model="mlp", sex="f", jobs=1)
    assert rows["score"].notna().tolist() == [True, True, False, False]
    assert "2 has no usable" in rows["notes"][2]
    assert "give each file's session_id" in rows["notes"][3]
