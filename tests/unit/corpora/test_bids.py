"""Detecting and reading BIDS datasets."""

import json
import shutil

import pytest
import soundfile

from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.registry import CORPORA
from svdcurate.corpora.source import compute_path_state
from svdcurate.errors import SourceError, TableError
from svdcurate.io.audio.archive import list_entries
from svdcurate.pipeline.corpus_selection import select_corpus
from svdcurate.workspace.editing import read_editable_yaml
from svdcurate.workspace.params import Params
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.support.helpers import make_vowel, read_output_table, run_cli, run_stages

FIRST_VOWEL = "sub-01/ses-pre/beh/sub-01_ses-pre_task-vowelA_run-01_audio.wav"
SECOND_VOWEL = "sub-01/ses-pre/beh/sub-01_ses-pre_task-vowelA_run-02_audio.wav"
DDK = "sub-01/ses-pre/beh/sub-01_ses-pre_task-ddk_audio.wav"
SPEECH = "sub-01/ses-post/beh/sub-01_ses-post_task-rainbowpassage_audio.wav"
SESSIONLESS_VOWEL = "sub-02/beh/sub-02_task-sustainedi_audio.wav"
UNLISTED_VOWEL = "sub-03/beh/sub-03_task-sustaineda_audio.wav"
DERIVATIVE = "derivatives/denoised/sub-02/beh/sub-02_task-sustainedi_audio.wav"
RECORDINGS = (FIRST_VOWEL, SECOND_VOWEL, DDK, SPEECH, SESSIONLESS_VOWEL, UNLISTED_VOWEL, DERIVATIVE)
FILES = dict.fromkeys(RECORDINGS, "") | {
    "dataset_description.json": '{"Name": "Voices", "BIDSVersion": "1.10.0"}',
    "derivatives/denoised/dataset_description.json": "{}",
    "participants.tsv": "participant_id age sex group\nsub-01 40 1 VFP\nsub-02 89+ M control\n",
    "participants.json": json.dumps(
        {
            "sex": {"Levels": {"1": {"Description": "Female"}}},
            "group": {"Levels": {"VFP": "polyp", "control": "recruited among the staff"}},
        }
    ),
    "sub-01/sub-01_sessions.tsv": (
        "session_id acq_time age\nses-pre n/a n/a\nses-post 1901-03-04T10:00:00Z 41\n"
    ),
    "sub-01/ses-pre/sub-01_ses-pre_scans.tsv": (
        "filename acq_time\n"
        "beh/sub-01_ses-pre_task-vowelA_run-1_audio.wav 1900-01-01T23:59:00\n"
        "beh/sub-01_ses-pre_task-vowelA_run-2_audio.wav 1900-01-02T00:01:00\n"
    ),
    "phenotype/vhi.tsv": "participant_id vhi date\nsub-01 31 2020-01-01\nsub-02 n/a n/a\n",
}


def write_dataset(directory, overrides=None):
    for name, text in (FILES | (overrides or {})).items():
        path = directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text.replace(" ", "\t") if name.endswith(".tsv") else text)
    return directory


def read_dataset(directory, metadata=None, **source_params):
    """Return the contents, and the recordings by file with their sessions' columns."""
    template = read_editable_yaml(TEMPLATE_DIRECTORY / "params.yaml")
    template["source"].update(source_params)
    params = Params.model_validate(template)
    source = CorpusSource(list_entries(directory), metadata, params)
    contents = CORPORA.load("bids").read_source(source)
    rows = contents.recordings.merge(contents.sessions, on="session_id", how="left")
    return contents, rows.set_index("file")


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    return read_dataset(write_dataset(tmp_path_factory.mktemp("bids")), columns=["vhi"])


@pytest.mark.slow
def test_participant_values_are_decoded_with_levels(dataset):
    _, rows = dataset
    columns = ["speaker_id", "utterance", "sex", "age", "healthy", "pathologies"]
    expected_patient = ["sub-01", "a_n", "female", 40, False, "vocal fold polyp"]
    assert rows.loc[FIRST_VOWEL, columns].tolist() == expected_patient
    assert rows.loc[SESSIONLESS_VOWEL, columns].tolist() == ["sub-02", "i_n", "male", 89, True, ""]
    assert rows.loc[FIRST_VOWEL, "vhi"] == 31


@pytest.mark.slow
def test_session_values_override_participant_values(dataset):
    _, rows = dataset
    columns = ["utterance", "age", "recording_date"]
    assert rows.loc[SPEECH, columns].tolist() == ["phrase", 41, "1901-03-04"]


@pytest.mark.slow
def test_runs_are_takes_of_one_visit_with_its_first_date(dataset):
    _, rows = dataset
    runs = rows.loc[[FIRST_VOWEL, SECOND_VOWEL]]
    assert runs["given_id"].tolist() == ["ses-pre", "ses-pre"]
    assert runs["recording_date"].tolist() == ["1900-01-01", "1900-01-01"]


@pytest.mark.slow
def test_every_audio_file_is_read_excluded_or_skipped(dataset):
    contents, rows = dataset
    assert set(rows.index) == set(RECORDINGS) - {DERIVATIVE}
    assert "derivatives/" in contents.skipped[DERIVATIVE]
    assert rows["fault"].dropna().index.tolist() == [DDK]
    assert rows.loc[DDK, "fault"].startswith("neither vowel nor speech")
    assert rows.loc[UNLISTED_VOWEL, ["sex", "healthy"]].isna().all()


@pytest.mark.slow
def test_invalid_cells_are_reported_together_with_their_files(tmp_path):
    overrides = {
        "participants.tsv": "participant_id sex\nsub-01 F\nsub-02 left\n",
        "sub-01/sub-01_sessions.tsv": "session_id age\nses-pre old\n",
    }
    with pytest.raises(TableError) as error:
        read_dataset(write_dataset(tmp_path, overrides))
    assert "row 3 of participants.tsv: sex is 'left'" in str(error.value)
    assert "row 2 of sub-01/sub-01_sessions.tsv: age is 'old'" in str(error.value)


@pytest.mark.slow
def test_metadata_overrides_dataset_and_age_units_are_converted(tmp_path):
    overrides = {
        "participants.tsv": "participant_id age sex\nsub-01 480 F\nsub-02 606 F\n",
        "participants.json": '{"age": {"Units": "month"}}',
        "sub-01/sub-01_sessions.tsv": "session_id\nses-pre\nses-post\n",
    }
    metadata = tmp_path / "clinic.csv"
    metadata.write_text("subject,sex,diagnosis\n02,m,cyst\n")
    source = write_dataset(tmp_path / "source", overrides)
    _, rows = read_dataset(source, metadata)
    expected_values = ["male", 50.5, "cyst"]
    assert rows.loc[SESSIONLESS_VOWEL, ["sex", "age", "pathologies"]].tolist() == expected_values
    assert select_corpus(source, metadata, None, []).name == "bids"


def test_several_datasets_are_refused(tmp_path):
    write_dataset(tmp_path / "first")
    write_dataset(tmp_path / "second")
    with pytest.raises(SourceError, match="2 BIDS datasets"):
        read_dataset(tmp_path)


def test_dataset_is_detected_in_subdirectory_and_zip_and_is_private(tmp_path):
    # This name also has the form of an SVD file name.
    write_dataset(tmp_path / "download/dataset", {"sub-04/beh/sub-04_task-phrase.wav": ""})
    shutil.make_archive(str(tmp_path / "download"), "zip", tmp_path / "download")
    for name in ("download", "download/dataset", "download.zip"):
        corpus = select_corpus(tmp_path / name, None, CORPORA.load("svd"), [])
        assert (corpus.name, corpus.public) == ("bids", False)


def test_table_corpus_is_kept_or_selected_by_table_of_files(tmp_path):
    source = write_dataset(tmp_path / "source")
    table_corpus = CORPORA.load("table")
    assert select_corpus(source, None, table_corpus, []) is table_corpus
    metadata = tmp_path / "files.csv"
    metadata.write_text(f"file,speaker_id\n{SPEECH},1\n")
    assert select_corpus(source, metadata, None, []) is table_corpus


def test_source_state_depends_on_participants_sidecar(tmp_path):
    state = compute_path_state(write_dataset(tmp_path))
    (tmp_path / "participants.json").write_text("{}")
    assert compute_path_state(tmp_path) != state


@pytest.mark.slow
def test_unnamed_vowels_are_identified_from_audio_and_ids_stay_private(tmp_path):
    source = tmp_path / "source"
    directory = source / "sub-smith/beh"
    directory.mkdir(parents=True)
    (source / "dataset_description.json").write_text("{}")
    (source / "participants.tsv").write_text("participant_id\tgroup\nsub-smith\tcontrol\n")
    for run, vowel in enumerate("uia", 1):
        path = directory / f"sub-smith_task-sustained_run-{run}_audio.wav"
        soundfile.write(path, make_vowel(vowel=vowel, seed=run), 25_000)
    root = tmp_path / "workspace"
    run_cli("init", root, "--source", source)
    run_stages(root, "source", "index", "measure", "cure")
    features = read_output_table(root, "cured/features")
    assert sorted(features["utterance"]) == ["a_n", "i_n", "u_n"]
    assert features["session_id"].nunique() == 1
    assert features["healthy"].all()
    assert "smith" not in features.to_csv()


@pytest.mark.slow
def test_unknown_group_stops_unless_it_is_an_extra_column(tmp_path):
    participants = "participant_id group\nsub-01 1\nsub-02 2\n"
    write_dataset(tmp_path, {"participants.tsv": participants})
    with pytest.raises(TableError, match=r"source\.labels|labels:"):
        read_dataset(tmp_path)
    _, rows = read_dataset(tmp_path, columns=["group"])
    assert rows["healthy"].isna().all()


def write_subjects(directory, sessions_bodies):
    """Write a dataset in which each subject has one of `sessions_bodies` in its sessions file."""
    files = {}
    for index, body in enumerate(sessions_bodies):
        files[f"sub-x{index}/ses-1/beh/sub-x{index}_ses-1_task-vowelA_audio.wav"] = ""
        files[f"sub-x{index}/sub-x{index}_sessions.tsv"] = f"session_id age\n{body}"
    return write_dataset(directory, files)


def test_files_with_one_header_keep_their_subjects(tmp_path):
    _, rows = read_dataset(write_subjects(tmp_path, ["ses-1 20", "", "\nses-1 22\r\n"]))
    ages = rows.set_index("speaker_id")["age"]
    assert ages[["sub-x0", "sub-x1", "sub-x2"]].fillna(-1).tolist() == [20, -1, 22]


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("\nses-1 old\n", "row 3 of sub-x1/sub-x1_sessions.tsv: age is 'old'"),
        ("ses-1 20 21\n", "sub-x1/sub-x1_sessions.tsv, row 2 has more cells"),
    ],
)
def test_error_in_files_with_one_header_names_its_file(tmp_path, body, message):
    with pytest.raises(TableError, match=message):
        read_dataset(write_subjects(tmp_path, ["ses-1 20\n", body]))
