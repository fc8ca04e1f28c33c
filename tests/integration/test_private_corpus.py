"""Tests of a private corpus: its metadata table, pseudonyms, corrections and releases."""

import shutil
import subprocess
from contextlib import nullcontext

import pandas as pd
import pytest
import soundfile

from svdcurate.analysis.audit.api import audit
from svdcurate.corpora.base import CorpusSource
from svdcurate.corpora.columns import read_extra_columns
from svdcurate.corpora.table import CORPUS
from svdcurate.errors import SvdcurateError
from svdcurate.io.audio.archive import FileEntry
from svdcurate.io.tables.user_table import UserTable
from svdcurate.pipeline import release as release_module
from svdcurate.pipeline.init import init_workspace
from svdcurate.workspace.git import run_git
from svdcurate.workspace.paths import Workspace
from tests.support.helpers import (
    DEFAULT_PARAMS,
    disable_figures,
    edit_params,
    make_vowel,
    pop_log_text,
    read_output_table,
    run_stages,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

INDEX_STAGES = ("fingerprint", "source", "index")
STAGES_AFTER_INDEX = (
    "measure",
    "cure",
    "parts",
    "split pathological",
    "limits pathological",
    "screening_limits",
    "baseline pathological blind",
    "metrics",
    "redact_scores",
    "report",
)


def read_table_corpus(tmp_path, metadata_text, file_names, **source_params):
    """Read a corpus that has the audio files `file_names` and the CSV table `metadata_text`."""
    metadata_path = tmp_path / "visits.csv"
    metadata_path.write_text(metadata_text)
    source = DEFAULT_PARAMS.source.model_copy(update=source_params)
    params = DEFAULT_PARAMS.model_copy(update={"source": source})
    entries = [FileEntry(name, name, None, 1, "") for name in file_names]
    return CORPUS.read_source(CorpusSource(entries, metadata_path, params))


def test_read_source_normalizes_headers_paths_labels_and_numbers(tmp_path):
    corpus = read_table_corpus(
        tmp_path,
        "File;Speaker ID;visit;utterance;diagnosis;start_s;end_s;Grade\n"
        "C:\\clinic\\X\\ONE.WAV;007;1;/a/;Polyp, MTD;;;1,5\n"
        "one again;007;1;a normal;;;;2\n"
        "two;7.0;1;sentence;gesund;0,5;2;\n"
        "lost.wav;8;1;vowel;;;;\n",
        ["x/one.wav", "x/one-egg.wav", "one again.wav", "two.flac", "stray.wav"],
        columns=["grade"],
    )
    recordings = corpus.recordings.set_index("file")
    sessions = corpus.sessions.set_index("session_id")
    assert recordings.loc["x/one.wav", ["egg_file", "grade"]].tolist() == ["x/one-egg.wav", 1.5]
    segment = recordings.loc["two.flac#t=0.5,2"]
    assert segment[["session_id", "utterance"]].tolist() == ["7|1", "phrase"]
    assert segment[["start_s", "end_s"]].tolist() == [0.5, 2]
    exclusion_reasons = recordings["fault"].dropna().str.partition(":")[0]
    assert exclusion_reasons.tolist() == ["no file", "no metadata"]
    repeat_session = sessions.loc[recordings.loc["one again.wav", "session_id"]]
    assert repeat_session.name != "007|1"
    assert repeat_session["pathologies"] == "muscle tension dysphonia, vocal fold polyp"
    assert sessions.loc[["007|1", "7|1", "8|1"], "healthy"].tolist() == [False, True, pd.NA]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("column", "first_value", "second_value", "expected_message"),
    [
        ("sex", "f", "m", "row 3: sex is 'm'. Row 2 has a different value"),
        ("extra", "1", "3.4.2020", "date in row 3"),
        ("extra", "mild", "came with her son from Bonn", "free text in row 3"),
        ("extra", "4711234", "4711235", "id or a date in row 2"),
    ],
)
def test_read_source_reports_the_row_of_an_invalid_cell(
    tmp_path, column, first_value, second_value, expected_message
):
    text = f"file,speaker_id,{column}\nb,P1,{first_value}\nc,P1,{second_value}\n"
    extra_columns = ["extra"] if column == "extra" else []
    with pytest.raises(SvdcurateError, match=expected_message):
        read_table_corpus(tmp_path, text, ["b.wav", "c.wav"], columns=extra_columns)


def test_read_source_parses_ah_as_normal_pitch_and_a_h_as_high_pitch(tmp_path):
    text = "file,speaker_id,utterance\nb,P1,Sustained ah\nc,P1,a_h\n"
    corpus = read_table_corpus(tmp_path, text, ["b.wav", "c.wav"])
    assert corpus.recordings["utterance"].tolist() == ["a_n", "a_h"]


def test_read_source_rejects_a_file_name_that_matches_two_files(tmp_path):
    with pytest.raises(SvdcurateError, match=r"matches x/a\.wav, y/a\.wav"):
        read_table_corpus(tmp_path, "file,speaker_id\na.wav,P1\n", ["x/a.wav", "y/a.wav"])


@pytest.mark.parametrize(
    ("column_name", "values"),
    [
        ("patient", ["4711.0", "4712.0"]),
        ("seen", ["3 March 2019", "3 March 2019"]),
        ("age_at_visit", ["97.34", "41.2"]),
    ],
)
def test_read_extra_columns_rejects_reformatted_ids_dates_and_ages(column_name, values):
    table = UserTable(pd.DataFrame(index=[0, 1]), "visits.csv", pd.DataFrame({column_name: values}))
    with pytest.raises(SvdcurateError, match=f"the column {column_name}"):
        read_extra_columns(table, [column_name], pd.Series(["4711", "4712"]))


@pytest.fixture
def init_private_workspace(tmp_path):
    """Write a corpus with identifying metadata, and return a function that initialises a root."""
    audio_directory = tmp_path / "ward-nine"
    audio_directory.mkdir()
    rows = ["file;speaker_id;date;sex;age;diagnosis;remarks"]
    for index in range(22):  # the last two are second visits
        samples = make_vowel(180 + index, sample_rate=16_000, duration_s=0.4, seed=index)
        soundfile.write(audio_directory / f"Surname{index}.wav", samples, 16_000)
        speaker_id = f"MRN{index % 20:03}"
        date = f"{index + 1}.03.2019"
        diagnosis = "seen by Dr Quill" if index == 1 else ("healthy", "nodules")[index % 2]
        age = 97 if index == 2 else 40
        rows.append(f"Surname{index};{speaker_id};{date};f;{age};{diagnosis};has a parrot")
    metadata_path = tmp_path / "visit-list.csv"
    metadata_path.write_text("\n".join(rows))

    def init_root(root):
        init_workspace(root, source=str(audio_directory), metadata=metadata_path)
        with edit_params(root) as params:
            params["source"]["other_labels"] = "disorder"
        return root

    return init_root


def append_correction(root, row):
    with (root / "corrections.csv").open("a") as file:
        file.write(f"{row}\n")


def read_all_bytes(directory):
    return b"".join(path.read_bytes() for path in directory.rglob("*") if path.is_file())


@pytest.mark.slow
def test_clones_share_pseudonyms_and_corrections_and_retain_withdrawals(
    init_private_workspace, tmp_path
):
    origin = tmp_path / "origin"
    init_workspace(origin, source=None, metadata=None)
    assert Workspace(init_private_workspace(origin)).params.run.cohorts == ["pathological"]
    assert not run_git(origin, "ls-files", "corrections.csv")
    run_git(origin, "-c", "user.name=A", "-c", "user.email=a@b", "commit", "-am", "Switch")
    run_git(origin, "tag", "before")
    append_correction(origin, "Surname0.wav,,withdraw,,by letter")
    append_correction(origin, "MRN003,,age,55,typo")
    run_stages(origin, *INDEX_STAGES)
    origin_ids = read_output_table(origin, "index/sessions").set_index("given_id")["session_id"]

    clone = tmp_path / "clone"
    run_git(tmp_path, "clone", str(origin), str(clone))
    with pytest.raises(SvdcurateError, match="--key FILE"):
        run_stages(clone, *INDEX_STAGES)
    shutil.copy(origin / ".svdcurate/key.json", clone / ".svdcurate")
    with pytest.raises(SvdcurateError, match="--source DIRECTORY --metadata"):
        run_stages(clone, *INDEX_STAGES)

    # Remove the recording that the withdrawal names, and check out a commit from before it.
    (tmp_path / "ward-nine/Surname0.wav").unlink()
    metadata_path = tmp_path / "visit-list.csv"
    metadata_text = metadata_path.read_text()
    metadata_path.write_text(metadata_text.replace("Surname0;MRN000;1.03", "Surname99;MRN099;1.03"))
    run_git(clone, "checkout", "before")
    run_stages(init_private_workspace(clone), *INDEX_STAGES)
    sessions = read_output_table(clone, "index/sessions").set_index("given_id")
    expected_ids = origin_ids[origin_ids.index != "MRN000|2019-03-01"].to_dict()
    assert sessions["session_id"].drop("MRN099|2019-03-01").to_dict() == expected_ids
    assert sessions.loc["MRN003|2019-03-04", "age"] == 55
    excluded = read_output_table(clone, "index/recordings").dropna(subset="exclusion")
    assert excluded["file"].tolist() == ["Surname20.wav"]

    # Deleting all rows removes the age correction, but not the withdrawal.
    (origin / "corrections.csv").write_text("session_id,action,reason\n")
    run_stages(origin, *INDEX_STAGES)
    run_git(clone, "fetch")
    run_stages(clone, *INDEX_STAGES)
    merged_corrections = (clone / "corrections.csv").read_text()
    assert "by letter" in merged_corrections
    assert "MRN003" not in merged_corrections


@pytest.mark.slow
def test_releases_and_commits_contain_no_private_data(
    init_private_workspace, tmp_path, monkeypatch, caplog
):
    root = init_private_workspace(tmp_path / "study")
    remote = tmp_path / "remote"
    # The stages run without DVC, which would therefore report them as stale.
    monkeypatch.setattr(release_module, "_require_up_to_date_pipeline", lambda workspace: None)
    with edit_params(root) as params:
        params["run"]["models"] = ["blind"]
        params["split"].update(repeats=1, folds=3)
    # The last release includes its figures, so that they are searched too.
    releases = [
        ("1.0.0", "MRN005,,exclude,,was drunk", disable_figures),
        ("1.1.0", "MRN004,,withdraw,,sued", nullcontext),
    ]
    for version, correction, figure_context in releases:
        append_correction(root, correction)
        with figure_context():
            run_stages(root, *INDEX_STAGES, *STAGES_AFTER_INDEX)
        release_module.create_release(Workspace(root), version, str(remote))
    sessions = read_output_table(root, "index/sessions")
    withdrawn_pseudonym = sessions.set_index("given_speaker_id").loc["MRN004", "speaker_id"]
    assert f"MRN004 ({withdrawn_pseudonym}): 1.0.0\n" in pop_log_text(caplog)
    release_module.publish_to_remote(Workspace(root), "1.1.0", None)

    assert withdrawn_pseudonym.encode() not in read_all_bytes(root / "releases/1.1.0")
    assert pd.read_parquet(root / "releases/1.1.0/features.parquet")["age"].max() == 90
    shared_bytes = subprocess.check_output(
        ["git", "cat-file", "--batch-all-objects", "--batch"], cwd=root
    )
    for directory in (root / "releases", remote, root / "data/report"):
        shared_bytes += read_all_bytes(directory)
    private_strings = [
        "MRN00",
        "Surname",
        "2019-03",
        "Dr Quill",
        "a parrot",
        "was drunk",
        "visit-list",
        str(tmp_path),
    ]
    assert [string for string in private_strings if string.encode() in shared_bytes] == []

    # `audit` accepts file names, pseudonyms and original ids, and reports pseudonyms.
    session = sessions.query("given_speaker_id == 'MRN001'").iloc[0]
    split_path = tmp_path / "split.csv"
    split_path.write_text(
        f"id,split\nsurname21,test\n{session['session_id']},train\nMRN002|2019-03-03,train"
    )
    partition = audit(split_path, workspace=root)["partitions"]["split"]
    assert partition["speakers_on_several_sides"] == [session["speaker_id"]]
