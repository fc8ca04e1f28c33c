"""Tests of `tested_on`, which scores a workspace's models on other releases."""

import json
import shutil
from dataclasses import replace

import pandas as pd
import pytest
from scipy.stats import spearmanr
from sklearn.metrics import roc_auc_score

import svdcurate
from svdcurate.errors import SvdcurateError
from svdcurate.models.stored_model import Model
from svdcurate.models.transfer import (
    find_training_speaker_rows,
    score_transfer,
    select_overall_ratings,
)
from svdcurate.workspace.local_paths import move_paths_to_local_file
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    DEFAULT_PARAMS,
    copy_workspace,
    edit_params,
    read_output_table,
    run_stages,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

SHARED_SPEAKER_COUNT = 6
ID_OFFSET = 100  # added to the session and speaker ids of the external corpus


@pytest.fixture(scope="module")
def training_root(tmp_path_factory):
    """Return a workspace that is tested on a release with six of its speakers under other ids."""
    directory = tmp_path_factory.mktemp("transfer")
    training_sessions = clinic.make_sessions(24)
    external_sessions = clinic.make_sessions(20)
    external_sessions[["AufnahmeID", "SprecherID"]] += ID_OFFSET
    training_audio = directory / "training-audio"
    external_audio = directory / "external-audio"
    clinic.write_corpus(training_audio, training_sessions)
    clinic.write_corpus(external_audio, external_sessions)
    for session_id in training_sessions["AufnahmeID"][:SHARED_SPEAKER_COUNT]:
        shutil.copy(
            training_audio / f"{session_id}-a_n.wav",
            external_audio / f"{session_id + ID_OFFSET}-a_n.wav",
        )

    other_root = clinic.create_workspace(directory / "other", external_audio, cohorts=["spasmodic"])
    external_release = clinic.create_local_release(other_root, directory / "other.release")
    shutil.make_archive(directory / "packed", "zip", external_release)

    root = clinic.create_workspace(
        directory / "training", training_audio, models=["blind", "gmm", "reference"]
    )
    with edit_params(root) as params:
        params["split"]["balance"] = "none"
        params["models"]["gmm"]["mixtures"] = 2
        params["tested_on"] = {"far": str(directory / "other.release"), "zipped": "../packed.zip"}
    clinic.create_local_release(root, directory / "training.release")
    return root


@pytest.mark.slow
def test_tested_on_scores_only_speakers_outside_the_training_data(training_root):
    release_directory = training_root.with_suffix(".release")
    results = json.loads((release_directory / "tested_on.json").read_text(encoding="utf-8"))
    assert results["releases"]["far"] == results["releases"]["zipped"]
    cohort_result = results["releases"]["far"]["cohorts"]["pathological"]

    split = read_output_table(training_root, "splits/pathological")
    is_shared = split["session_id"] < clinic.FIRST_SESSION_ID + SHARED_SPEAKER_COUNT
    overlap = split[is_shared & (split["split"] != "test")]
    assert cohort_result["left_out_as_trained_on"]["speakers"] == len(overlap) > 0

    features = svdcurate.load(training_root.with_name("other.release")).features
    features = features[~features["session_id"].isin(overlap["session_id"] + ID_OFFSET)]
    scores = svdcurate.load(release_directory).model("pathological").score(features)
    expected_auc = roc_auc_score(~features["healthy"].astype(bool), scores[features["session_id"]])
    actual_auc = cohort_result["models"]["reference"]["unmatched"]["classes"]["auc"]
    assert actual_auc == pytest.approx(expected_auc, abs=1e-4)
    assert cohort_result["unavailable"] == {"gmm": "It needs frames, which no release holds."}

    report = (release_directory / "report.html").read_text(encoding="utf-8")
    assert "Tested on far" in report
    assert "age_sex, AUC" in report
    methods = svdcurate.methods(release=release_directory)
    assert "matched in pairs by sex and by age" in methods
    assert "CPPS follows Praat 6.1.38" in methods
    assert "other.release" not in (release_directory / "params.yaml").read_text(encoding="utf-8")


@pytest.mark.slow
def test_score_transfer_counts_each_speaker_once_and_names_a_missing_utterance(training_root):
    model = Model.load(training_root / "data/models/pathological/reference/reference.safetensors")
    features = read_output_table(training_root, "cured/features")
    features = features.assign(grade=-features["hnr_db"].round())
    repeats = features.assign(
        session_id=features["session_id"] - 1000, repeat_session=True, grade=0.0
    )
    all_features = pd.concat([repeats, features], ignore_index=True)
    result = score_transfer(model, all_features, ["grade"], 0, DEFAULT_PARAMS.split)

    scores = model.score(features)[features["session_id"]]
    expected_rho = spearmanr(scores, features["grade"]).statistic
    assert result["ratings"]["grade"]["rho"] == pytest.approx(expected_rho, abs=1e-4)
    assert result["unmatched"]["classes"]["cases"] == 12
    assert result["unmatched"]["classes"]["controls"] == 12
    phrase_model = replace(model, utterances=("phrase",))
    with pytest.raises(SvdcurateError, match="phrase"):
        score_transfer(phrase_model, features, [], 0, DEFAULT_PARAMS.split)


@pytest.mark.parametrize(
    ("ratings", "expected"),
    [
        (["cape_v_severity", "cape_v_strain"], ["cape_v_severity"]),
        (["vhi", "rsi"], ["vhi", "rsi"]),
    ],
)
def test_select_overall_ratings_prefers_overall_severity(ratings, expected):
    assert select_overall_ratings(ratings) == expected


@pytest.mark.parametrize(
    ("shares_ids", "expected"),
    [(True, [True, True, True, False]), (False, [False, True, True, False])],
)
def test_find_training_speaker_rows_matches_ids_only_within_a_corpus(shares_ids, expected):
    rows = pd.DataFrame(
        {"speaker_id": [1, 2, 2, 3], "session_id": [1, 2, 3, 4], "audio_hash": list("abcd")}
    )
    training_rows = pd.DataFrame({"speaker_id": [1], "session_id": [9], "audio_hash": ["b"]})
    mask = find_training_speaker_rows(rows, training_rows, shares_ids=shares_ids)
    assert mask.tolist() == expected


@pytest.mark.slow
def test_baseline_fingerprint_depends_on_release_content_and_not_on_path(training_root, tmp_path):
    root = copy_workspace(training_root, tmp_path)
    external_release = training_root.with_name("other.release")

    def compute_fingerprint(release_path):
        with edit_params(root) as params:
            params["tested_on"] = {"far": str(release_path)}
        run_stages(root, "fingerprint")
        return (root / "data/fingerprints/baseline").read_text()

    fingerprint = compute_fingerprint(external_release)
    assert compute_fingerprint(shutil.copytree(external_release, tmp_path / "moved")) == fingerprint
    assert compute_fingerprint(training_root.with_suffix(".release")) != fingerprint
    with pytest.raises(SvdcurateError, match=r"tested_on\.far: .*lost is not a release"):
        compute_fingerprint("lost")
    move_paths_to_local_file(root, ())
    assert "lost" not in (root / "params.yaml").read_text(encoding="utf-8")
    assert Workspace(root).params.tested_on == {"far": "lost"}
