"""Workspaces whose source is several releases."""

import json
import shutil

import pandas as pd
import pytest
import yaml

import svdcurate
from svdcurate.errors import SourceError, UsageError
from svdcurate.io.tables.parquet import read_table, write_table
from svdcurate.io.tables.schema import load_schema
from svdcurate.releases.manifest import read_manifest
from svdcurate.releases.release import Release
from svdcurate.releases.zenodo.metadata import build_legacy_metadata
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import (
    copy_workspace,
    edit_params,
    read_output_table,
    run_cli,
    run_stages,
)
from tests.support.in_process import use_in_process_pipeline
from tests.support.private_study import append_corrections
from tests.support.release_copies import copy_release

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("in_process_pipeline")]

SPEAKER_COUNT = 32
SHARED_RECORDING_COUNT = 8  # the clinic has copies of this many public recordings
SPLIT_STEPS = ("import_release", "parts", "split pathological")


def make_sessions(id_offset):
    sessions = clinic.make_sessions(SPEAKER_COUNT, seed=id_offset)
    sessions[["AufnahmeID", "SprecherID"]] += id_offset
    return sessions


def create_public_release(directory, id_offset, licence):
    audio = clinic.write_corpus(directory / "audio", make_sessions(id_offset))
    root = clinic.create_workspace(directory / "ws", audio)
    with edit_params(root) as params:
        params["release"].update(title=f"Study {id_offset}", licence=licence)
    return clinic.create_local_release(root)


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    return create_public_release(tmp_path_factory.mktemp("first"), 0, "CC-BY-4.0")


@pytest.fixture(scope="module")
def second(tmp_path_factory):
    """Return a release of other speakers of the corpus svd."""
    return create_public_release(tmp_path_factory.mktemp("second"), 100, "CC-BY-NC-4.0")


@pytest.fixture(scope="module")
@use_in_process_pipeline()
def private(tmp_path_factory):
    """Return a clinic's release, with sites, a rating, its own label and other `split.shares`."""
    directory = tmp_path_factory.mktemp("private")
    sessions = make_sessions(SPEAKER_COUNT - SHARED_RECORDING_COUNT)
    audio = clinic.write_corpus(directory / "audio", sessions)
    (audio / "summary.csv").unlink()
    metadata = {
        "file": sessions["AufnahmeID"].astype("str") + "-a_n.wav",
        "speaker_id": sessions["SprecherID"],
        "utterance": "a",
        "sex": sessions["Geschlecht"].replace("w", "f"),
        "age": 92 - sessions.index % 3,
        "diagnosis": ["healthy", "UVFP", "healthy", "ictus"] * (SPEAKER_COUNT // 4),
        "site": ["North", "South"] * (SPEAKER_COUNT // 2),
        "severity": sessions.index * 2.5,
    }
    pd.DataFrame(metadata).to_csv(directory / "visits.csv", index=False)
    root = svdcurate.init(directory / "ws", source=audio, metadata=directory / "visits.csv")
    with edit_params(root) as params:
        params["source"].update(columns=["severity"], labels=["ictus"])
        params["run"]["models"] = ["blind"]
        shares = {"train": 0.4, "val": 0.2, "test": 0.4}
        params["split"].update(repeats=1, folds=3, shares=shares)
    return clinic.create_local_release(root, directory / "secret ward")


@pytest.fixture(scope="module")
@use_in_process_pipeline()
def public_pool(first, second, tmp_path_factory):
    """Return a read-only workspace with the corpora east and west, and the version 1.0.0."""
    root = tmp_path_factory.mktemp("public_pool") / "ws"
    run_cli("init", root, "--source", f"east={first}", "--source", f"west={second}")
    with edit_params(root) as params:
        params["run"]["models"] = ["blind", "reference"]
    clinic.create_local_release(root)
    return root


@pytest.fixture(scope="module")
@use_in_process_pipeline()
def private_pool(public_pool, private, tmp_path_factory):
    """Return a read-only workspace that pools the release of `public_pool` with `private`."""
    sources = [public_pool / "releases/1.0.0", private]
    root = svdcurate.init(tmp_path_factory.mktemp("private_pool") / "ws", source=sources)
    with edit_params(root) as params:
        params["run"]["models"] = ["blind"]
    clinic.create_local_release(root)
    return root


def read_features(release):
    return pd.read_parquet(release / "features.parquet")


def test_ids_have_one_prefix_and_speakers_keep_their_subsets(first, second, private, private_pool):
    features = read_features(private_pool / "releases/1.0.0").set_index("speaker_id")
    sessions = read_output_table(private_pool, "index/sessions")
    assert sessions["corpus"].value_counts().to_dict() == dict.fromkeys(
        ["east", "west", "table"], SPEAKER_COUNT
    )
    for name, release in {"east": first, "west": second, "table": private}.items():
        source_rows = read_features(release)
        rows = features.loc[f"{name}:" + source_rows["speaker_id"].astype("str")]
        assert set(rows["corpus"]) == {name}
        is_unique = rows["duplicate_of"].isna().to_numpy()
        assert rows["split"][is_unique].tolist() == source_rows["split"][is_unique].tolist()
        assert rows["hnr_db"].tolist() == source_rows["hnr_db"].tolist()


def test_identical_recordings_are_duplicates_in_one_subset(first, private, private_pool):
    release = private_pool / "releases/1.0.0"
    features = read_features(release)
    duplicates = features.dropna(subset="duplicate_of")
    source_subsets = pd.concat(map(read_features, (first, private))).groupby("audio_hash")["split"]
    assert (source_subsets.nunique() > 1).any()
    assert duplicates["audio_hash"].nunique() >= SHARED_RECORDING_COUNT
    for audio_hash, rows in duplicates.groupby("audio_hash"):
        expected = max(source_subsets.get_group(audio_hash), key=["train", "val", "test"].index)
        assert rows["split"].tolist() == [expected, expected]
        assert rows["duplicate_of"].tolist() == rows["recording_id"].tolist()[::-1]
    split_path = release / "splits/pathological.csv"
    assert set(pd.read_csv(split_path)["speaker_id"]).isdisjoint(duplicates["speaker_id"])
    assert not svdcurate.audit(split_path, workspace=private_pool)["leak"]


def test_labels_sites_and_columns_are_merged(private_pool):
    for spelling in ("Rekurrensparese", "UVFP", "neurological"):
        rows = svdcurate.query(workspace=private_pool, pathology=spelling)
        assert set(rows["pathologies"]) == {"vocal fold paralysis"}
        assert set(rows["corpus"]) == {"east", "west", "table"}
    assert set(svdcurate.query(workspace=private_pool, pathology="ictus")["corpus"]) == {"table"}
    public_rows = svdcurate.query(workspace=private_pool, corpus=["east", "west"])
    assert public_rows["severity"].isna().all()
    assert set(public_rows["site"]) == {"east", "west"}
    private_rows = svdcurate.query(workspace=private_pool, corpus="table")
    assert private_rows["severity"].max() == 2.5 * (SPEAKER_COUNT - 1)
    assert private_rows["site"].str.startswith("table:site_").all()


def test_release_credits_each_source_with_its_licence(first, second, public_pool):
    release = Release.open(public_pool / "releases/1.0.0")
    assert release.manifest["licence"] == "CC-BY-4.0 AND CC-BY-NC-4.0"
    zenodo_metadata = build_legacy_metadata(release, ["The lab"])
    assert zenodo_metadata["license"] == "other-nc"
    texts = {
        name: (release.directory / name).read_text(encoding="utf-8")
        for name in ("manifest.json", "README.md", "croissant.json", "methods.json")
    }
    for text in (*texts.values(), json.dumps(zenodo_metadata)):
        for manifest in map(read_manifest, (first, second)):
            assert manifest["sha256"] in text
            assert manifest["licence"] in text
    card_header = yaml.safe_load(texts["README.md"].split("---")[1])
    assert card_header["license"] == ["cc-by-4.0", "cc-by-nc-4.0"]


def test_pool_with_a_private_source_is_private(private, private_pool, tmp_path):
    release = Release.open(private_pool / "releases/1.0.0")
    assert (release.corpus.public, release.manifest["licence"]) == (False, None)
    assert len(release.corpus.sources) == 4
    assert "push: true" not in (private_pool / "dvc.yaml").read_text(encoding="utf-8")
    assert "secret ward" not in run_git(private_pool, "log", "--all", "--patch")
    clone = tmp_path / "clone"
    run_git(private_pool, "clone", "--quiet", str(private_pool), str(clone))
    with pytest.raises(SourceError, match="--source pooled=RELEASE --source table=RELEASE"):
        run_stages(clone, "import_release")


def test_correction_applies_to_one_corpus(private_pool, tmp_path):
    root = copy_workspace(private_pool, tmp_path)
    private_id = svdcurate.query(workspace=root, corpus="table")["speaker_id"].iloc[-1]
    append_corrections(root, "west:5102,a_n,exclude,,coughed", f"{private_id},,sex,male,typo")
    run_stages(root, "fingerprint", *SPLIT_STEPS)
    assert read_output_table(root, "cured/exclusions")["recording_id"].tolist() == ["west:5102-a_n"]
    features = read_output_table(root, "cured/features").set_index("speaker_id")
    assert "metadata corrected" in features.loc[private_id, "flags"]


def test_no_copy_refers_to_a_withdrawn_speaker(private_pool, tmp_path):
    root = copy_workspace(private_pool, tmp_path)
    copies = svdcurate.query(workspace=root, corpus="table").dropna(subset="duplicate_of")
    withdrawn_id = copies["session_id"].iloc[0]
    append_corrections(root, f"{withdrawn_id},,withdraw,,by letter")
    run_stages(root, "fingerprint", "import_release")
    features = read_output_table(root, "cured/features")
    assert withdrawn_id not in features.to_csv()
    assert features["duplicate_of"].count() == 2 * (len(copies) - 1)


def test_commands_work_on_a_pooled_release(first, public_pool, private_pool):
    release = public_pool / "releases/1.0.0"
    recording = first.parents[2] / "audio/5002-a_n.wav"
    for arguments in (
        ["check", recording, "--release", release],
        ["predict", recording, "--release", release, "--cohort", "pathological"],
        ["query", "--release", release, "--corpus", "west", "--wide"],
        ["diff", release, private_pool / "releases/1.0.0"],
        ["diff", first, release],
    ):
        assert run_cli(*arguments, cwd=public_pool).stdout


def test_pooled_release_alone_keeps_its_split(public_pool, tmp_path):
    release = public_pool / "releases/1.0.0"
    run_stages(svdcurate.init(tmp_path, source=[release]), *SPLIT_STEPS)
    pd.testing.assert_frame_equal(
        read_output_table(tmp_path, "splits/pathological"),
        pd.read_parquet(release / "splits/pathological.parquet"),
    )
    assert set(read_output_table(tmp_path, "index/sessions")["corpus"]) == {"east", "west"}


def test_default_names_depend_on_neither_order_nor_path(first, second, tmp_path):
    study = tmp_path / "study"
    copies = [shutil.copytree(source, study / source.parts[-4]) for source in (second, first)]
    root = svdcurate.init(tmp_path / "ws", source=[first, second])
    names = list(Workspace(root).params.source.location)
    assert len(set(names)) == 2
    svdcurate.init(study / "ws", source=copies)
    moved_root = study.rename(tmp_path / "moved") / "ws"
    run_stages(moved_root, "fingerprint")
    assert Workspace(moved_root).params.source.location == {
        name: str(tmp_path / "moved" / copy.name)
        for name, copy in zip(reversed(names), copies, strict=True)
    }


def test_synthetic_source_marks_the_pool_and_keeps_the_real_credit(first, second, tmp_path):
    synthetic = copy_release(second, tmp_path / "synthetic", manifest={"synthetic": True})
    root = svdcurate.init(tmp_path / "ws", source=[first, synthetic])
    release = clinic.create_local_release(root)
    assert read_manifest(release)["synthetic"]
    card = (release / "README.md").read_text(encoding="utf-8")
    assert "Partly SYNTHETIC" in card
    assert "recordings and diagnoses that you must credit" in card


def test_same_dataset_is_rejected(first, public_pool, tmp_path):
    later = copy_release(first, tmp_path / "later", manifest={"version": "2.0.0"})
    for other in (first, later, f"later={later}", public_pool / "releases/1.0.0"):
        with pytest.raises(UsageError, match="the same release, or versions of one dataset"):
            svdcurate.init(tmp_path / "ws", source=[first, other])
    assert not (tmp_path / "ws").exists()


def test_other_measurement_is_rejected(first, second, tmp_path):
    manifest = read_manifest(second)
    changes = {
        "auto and 75:600": {"engine": manifest["engine"] | {"pitch_range": "75:600"}},
        r"hnr_db \([\d.]+ and 1\)": {"engine_probe": manifest["engine_probe"] | {"hnr_db": 1.0}},
    }
    for index, (message, values) in enumerate(changes.items()):
        other = copy_release(second, tmp_path / str(index), manifest=values)
        with pytest.raises(UsageError, match=f"Study 0.*Study 100.*{message}"):
            svdcurate.init(tmp_path / "ws", source=[first, other])


def test_corpora_without_a_shared_utterance_are_rejected(first, second, tmp_path):
    edited = shutil.copytree(second, tmp_path / "edited")
    path = edited / "features.parquet"
    table = read_table(path).assign(utterance="i_n")
    write_table(table, path, load_schema("features", edited / "schemas"))
    other = copy_release(edited, tmp_path / "other")
    with pytest.raises(UsageError, match=r"(?s)share no utterance.*Study 0.*a_n.*Study 100.*i_n"):
        svdcurate.init(tmp_path / "ws", source=[first, other])


@pytest.mark.parametrize(
    ("template", "message"), [("demo", "Only releases can be"), ("A:1={}", "valid corpus name")]
)
def test_invalid_source_is_rejected(first, second, tmp_path, template, message):
    with pytest.raises(UsageError, match=message):
        svdcurate.init(tmp_path / "ws", source=[first, template.format(second)])
