"""Matching the rows of a metadata table to file paths."""

import pandas as pd
import pytest

from svdcurate import SvdcurateError
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.errors import StorageError, wrap_os_errors
from svdcurate.io.audio.archive import FileEntry
from tests.support.helpers import pop_log_text

FILES = pd.Series(["new/p01/voice.wav", "new/p02/voice.wav", "p03/voice.wav"])


def make_hints(directory, metadata_csv):
    path = directory / "metadata.csv"
    path.write_text(metadata_csv)
    return MetadataHints(metadata=path)


def test_resolve_metadata_matches_trailing_subpaths_and_logs_unlisted_file(tmp_path, caplog):
    hints = make_hints(tmp_path, "file,sex\np01/voice.wav,f\nD:\\x\\p03\\voice.wav,m\n")
    assert hints.resolve_metadata(FILES)["sex"].fillna("").tolist() == ["female", "", "male"]
    assert "new/p02/voice.wav" in pop_log_text(caplog)


def test_resolve_metadata_ignores_row_of_another_directory(tmp_path, monkeypatch):
    hints = make_hints(tmp_path, "file,sex\np01/voice.wav,f\n")
    (tmp_path / "p02").mkdir()
    (tmp_path / "p02/voice.wav").touch()
    monkeypatch.chdir(tmp_path / "p02")
    with pytest.raises(SvdcurateError, match="no row for any"):
        hints.resolve_metadata(pd.Series(["voice.wav"]))


def test_resolve_metadata_rejects_row_that_matches_several_files(tmp_path):
    hints = make_hints(tmp_path, "file,sex\nvoice.wav,f\n")
    with pytest.raises(SvdcurateError, match="matches several files"):
        hints.resolve_metadata(FILES)


STUDY_CSV = """Dateiname,Patient,Visit,Task,Gender,birth_date,start_s,end_s
,P1,enrolment,,f,1970-02-21,,
take01,P1,pre,a,,,0.5,1.5
take01,P1,pre,/i/ high,,,2,
take02_u,P1,post,sustained vowel,,,,
take03,P2,pre,Rainbow-Passage,m,,,
"""


def test_study_table_gives_spans_tasks_and_speaker_level_sex(tmp_path):
    hints = make_hints(tmp_path, STUDY_CSV)
    names = ["new/take01.wav", "new/take02_u.flac", "new/take03.wav"]
    entries = hints.split_entries([FileEntry(name, name, None, 1, "") for name in names])
    assert [entry.span for entry in entries] == [(0.5, 1.5), (2, None), None, None]
    rows = hints.resolve_metadata(pd.Series([entry.name for entry in entries])).fillna("")
    assert rows[["vowel", "pitch", "sex", "Visit"]].to_numpy().tolist() == [
        ["a", "normal", "female", "pre"],
        ["i", "high", "female", "pre"],
        ["u", "normal", "female", "post"],
        ["phrase", "", "male", "pre"],
    ]


def test_resolve_metadata_joins_bids_names_to_participants(tmp_path):
    hints = make_hints(tmp_path, "participant_id,sex\nsub-01,m\nsub-02,f\n")
    files = pd.Series(["sub-02_ses-1_task-vowelA.wav", "sub-01_ses-1_task-vowelI.wav"])
    rows = hints.resolve_metadata(files)
    assert rows[["vowel", "sex"]].to_numpy().tolist() == [["a", "female"], ["i", "male"]]


def test_memory_error_becomes_storage_error(tmp_path, monkeypatch):
    def raise_memory_error(*args, **kwargs):
        raise MemoryError

    monkeypatch.setattr("svdcurate.analysis.check.metadata.read_user_table", raise_memory_error)
    with pytest.raises(StorageError, match="Out of memory"), wrap_os_errors():
        make_hints(tmp_path, STUDY_CSV).resolve_metadata(FILES)
