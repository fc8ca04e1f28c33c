"""Extraction and caching of embeddings in a workspace, and the location of its encoder."""

import json
import sqlite3
import subprocess
from contextlib import closing
from importlib.metadata import PackageNotFoundError

import numpy as np
import pytest

from svdcurate.errors import SvdcurateError
from svdcurate.io.cache import open_cache
from svdcurate.io.yaml import read_yaml
from svdcurate.models.base import RecordingTables, get_estimator
from svdcurate.models.embeddings import encoder_source
from svdcurate.models.embeddings.extraction import extract_embeddings
from svdcurate.pipeline.training_jobs import WorkspaceTables, attach_embeddings
from svdcurate.releases.build import build_release
from svdcurate.workspace.local_paths import move_paths_to_local_file
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    disable_figures,
    edit_params,
    pop_log_text,
    read_output_table,
    run_stages,
)
from tests.unit.models.embeddings.helpers import save_tiny_encoder


@pytest.fixture(scope="module")
def base_root(tmp_path_factory):
    """Return a workspace with a tiny encoder and a cohort of phrases, run up to its split."""
    directory = tmp_path_factory.mktemp("embedding")
    source = clinic.write_corpus(directory / "source", clinic.make_sessions(32))
    for path in list(source.glob("*.wav")):
        path.rename(str(path).replace("a_n", "phrase"))
    root = clinic.create_workspace(directory / "root", source, models=["embedding"])
    save_tiny_encoder(root / "my encoder")
    with edit_params(root) as params:
        params["models"]["embedding"].update(model="my encoder", layers=2)
        params["cohorts"]["pathological"] = {"utterances": ["phrase"]}
    run_stages(root, "source", "index", "measure", "cure", "parts", "split pathological")
    return root


@pytest.fixture
def root(base_root, tmp_path):
    """Return a copy of `base_root` that a test may modify."""
    return copy_workspace(base_root, tmp_path)


@pytest.mark.slow
def test_embeddings_are_cached_pruned_and_never_released(root, tmp_path, caplog):
    def run_baseline_and_get_log():
        caplog.clear()
        run_stages(root, "baseline")
        return pop_log_text(caplog)

    assert "Encoded" in run_baseline_and_get_log()
    with edit_params(root) as params:
        params["models"]["embedding"]["layers"] = 1
    assert run_baseline_and_get_log().startswith("Trained 1 model")
    cache_file = Workspace(root).cache_file
    with closing(sqlite3.connect(cache_file)) as connection, connection:
        connection.execute(
            "UPDATE entries SET value = 'corrupt' "
            "WHERE rowid = (SELECT min(rowid) FROM entries WHERE namespace = 'embeddings')"
        )
    with edit_params(root) as params:
        params["models"]["embedding"]["layers"] = 2
    assert "Encoded 1 recording." in run_baseline_and_get_log()
    save_tiny_encoder(root / "my encoder", seed=1)
    assert "Encoded" in run_baseline_and_get_log()

    with disable_figures():
        run_stages(root, "limits pathological", "screening_limits", "metrics", "report")
    release_directory = tmp_path / "release"
    build_release(Workspace(root), "1.0.0", release_directory)
    scores = json.loads((release_directory / "scores.json").read_text())["cohorts"]["pathological"]
    assert scores["models"]["embedding"]["utterances"] == ["phrase"]
    assert not list(release_directory.rglob("*.safetensors"))
    assert "my encoder" not in (release_directory / "params.yaml").read_text()
    status = subprocess.check_output(["git", "status", "--porcelain", "-uall"], cwd=root, text=True)
    assert cache_file.name not in status

    with open_cache(cache_file, "embeddings") as cache:
        cache.put("withdrawn encoder", b"embedding of a withdrawn recording")
    assert "1 were up to date" in run_baseline_and_get_log()
    assert b"withdrawn" not in cache_file.read_bytes()


@pytest.mark.slow
def test_baseline_logs_unreadable_recording_and_drops_only_its_pair(base_root, root, caplog):
    split = read_output_table(base_root, "splits/pathological")
    path = base_root.parent / "source" / f"{split['session_id'][0]}-phrase.wav"
    original_content = path.read_bytes()
    path.write_bytes(b"")
    try:
        run_stages(root, "baseline")
    finally:
        path.write_bytes(original_content)
    assert f"{path.name} has no embedding: empty" in pop_log_text(caplog)
    predictions = read_output_table(root, "models/pathological/embedding/predictions")
    assert (predictions["scheme"] == "folds").sum() == len(split) - 2


@pytest.mark.slow
def test_feature_and_frame_models_use_the_cohorts_utterance(root):
    with edit_params(root) as params:
        params["run"]["models"] = ["reference", "svm"]
    run_stages(root, "baseline", "metrics")
    cohorts = json.loads(Workspace(root).details_file.read_text())["cohorts"]
    scores_by_model = cohorts["pathological"]["models"]
    assert [scores["utterances"] for scores in scores_by_model.values()] == [["phrase"]] * 2


@pytest.mark.slow
def test_embedding_regressor_has_one_input_per_layer_aligned_by_session(root):
    workspace = Workspace(root)
    features = read_output_table(root, "cured/features").set_index("session_id")
    embeddings = extract_embeddings(workspace, features["audio_hash"])
    job = WorkspaceTables(workspace).build_job("pathological", "embedding")
    job = attach_embeddings(job, workspace)
    estimator = get_estimator("embedding", "rating")
    instances = estimator.build_instances(RecordingTables(job.table[::-1]), job.utterances)
    assert job.utterances == ["phrase"]
    assert instances.columns == ["layer 1", "layer 2"]
    second_layers = dict(zip(instances.session_ids, instances.x[:, 1], strict=True))
    for session_id, audio_hash in features["audio_hash"][job.split["session_id"]].items():
        np.testing.assert_array_equal(second_layers[session_id], embeddings[audio_hash][1])


@pytest.mark.slow
def test_resolve_encoder_directory_finds_path_moved_out_of_params(root):
    move_paths_to_local_file(root, ())
    params = read_yaml(root / "params.yaml")
    assert params["models"]["embedding"]["model"] == "(local)"
    assert encoder_source.resolve_encoder_directory(Workspace(root)) == root / "my encoder"


@pytest.mark.slow
def test_fingerprint_stage_rejects_unpinned_model_and_missing_extra(root, monkeypatch):
    with edit_params(root) as params:
        params["models"]["embedding"]["model"] = "facebook/wav2vec2-base-960h"
    with pytest.raises(SvdcurateError, match="OWNER/NAME@COMMIT"):
        run_stages(root, "fingerprint")

    def raise_package_not_found(name):
        raise PackageNotFoundError(name)

    monkeypatch.setattr(encoder_source, "version", raise_package_not_found)
    with pytest.raises(SvdcurateError, match=r"svdcurate\[embedding\]"):
        run_stages(root, "fingerprint")
