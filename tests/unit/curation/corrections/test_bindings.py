"""Corrections and withdrawals stay bound to their audio when names and ids change."""

import copy
import io
import shutil

import pandas as pd
import pytest
import soundfile

import svdcurate
from svdcurate import SvdcurateError
from svdcurate.ui.review.decisions import CorrectionsChange
from svdcurate.ui.review.session import ReviewSession
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import make_vowel, read_output_table, run_cli, run_stages
from tests.support.private_study import (
    PrivateStudy,
    append_corrections,
    require_releasable,
    run_git_with_identity,
    run_index,
)

pytestmark = pytest.mark.usefixtures("in_process_pipeline")

WITHDRAWAL = "007,,withdraw,,by letter"
EXCLUSION = "take03.flac,,exclude,,coughed"
CORRECTIONS_HEADER = "session_id,utterance,action,value,reason\n"


@pytest.fixture(scope="module")
def initial_study(tmp_path_factory):
    """Return a study with WITHDRAWAL and EXCLUSION applied, and a backup of its files."""
    directory = tmp_path_factory.mktemp("study")
    study = PrivateStudy(directory, 8)
    root = study.create_workspace(directory / "ws")
    append_corrections(root, WITHDRAWAL, EXCLUSION)
    assert run_index(root) == {"take03.flac", "take07.flac"}
    return study, shutil.copytree(directory, tmp_path_factory.mktemp("backup") / "study")


@pytest.fixture
def study(initial_study):
    """Restore the initial study at its original path, which is faster than creating another."""
    original, backup = initial_study
    shutil.rmtree(original.audio.parent)
    shutil.copytree(backup, original.audio.parent)
    return copy.deepcopy(original)


@pytest.fixture
def workspace(study):
    return study.audio.parent / "ws"


def open_review_session(root, file):
    """Return a review session, and the key of `file` in it."""
    run_stages(root, "measure", "cure")
    review_session = ReviewSession(Workspace(root), blind=True)
    recordings = review_session.get_snapshot().recordings
    return review_session, recordings.index[recordings["file"] == file][0]


@pytest.mark.slow
def test_corrections_follow_reformatted_ids_and_reencoded_files(study, workspace):
    append_corrections(workspace, "002,,age,77,typo", "005,,speaker_id,004,one person")
    run_index(workspace)
    study.change_ids(str)
    study.rename_files(lambda recording: f"{recording.person}.wav")
    study.add_recording(7, "later.wav", visit="2")
    assert run_index(workspace) == {"3.wav", "7.wav", "later.wav"}
    require_releasable(workspace)
    recordings = read_output_table(workspace, "index/recordings").set_index("file")
    assert recordings.loc["2.wav", "age"] == 77
    assert recordings.loc["5.wav", "speaker_id"] == recordings.loc["4.wav", "speaker_id"]
    (study.audio / "7.wav").unlink()
    assert "later.wav" in run_index(workspace)
    require_releasable(workspace)


@pytest.mark.slow
def test_withdrawal_blocks_release_when_its_id_is_reassigned_to_another_speaker(study, workspace):
    study.change_ids(lambda number: f"{number - 1:03}")
    assert "take07.flac" in run_index(workspace)
    with pytest.raises(SvdcurateError, match=r"cannot tell whether .* covers speaker 007"):
        require_releasable(workspace)
    for options in ({"speaker": "007"}, {"deleted": True}, {}):
        with pytest.raises(SvdcurateError, match="audio is in the source, as speaker 006"):
            svdcurate.resolve("007", **options, yes=True, workspace=workspace)
    run_cli("resolve", "007", "--speaker", "006", "--yes", cwd=workspace)
    assert run_index(workspace) == {"take03.flac", "take07.flac"}
    require_releasable(workspace)
    append_corrections(workspace, "007,,withdraw,,by phone")
    assert run_index(workspace) == {"take03.flac", "take07.flac", "take08.flac"}


@pytest.mark.slow
def test_resolve_deleted_unblocks_release_and_keeps_the_withdrawal(study, workspace, tmp_path):
    shutil.copyfile(study.audio / "take07.flac", tmp_path / "backup.flac")
    study.delete_speaker(7)
    run_index(workspace)
    with pytest.raises(SvdcurateError, match=r"matches no speaker.*resolve '007' --deleted"):
        require_releasable(workspace)
    svdcurate.resolve("007", deleted=True, yes=True, workspace=workspace)
    run_index(workspace)
    require_releasable(workspace)
    study.speaker_ids[7] = "099"
    study.add_recording(7, "restored.flac")
    shutil.copyfile(tmp_path / "backup.flac", study.audio / "restored.flac")
    assert "restored.flac" in run_index(workspace)


@pytest.mark.slow
def test_withdrawal_of_unknown_id_raises_until_resolved(study, workspace):
    append_corrections(workspace, "070,,withdraw,,by letter")
    with pytest.raises(SvdcurateError, match=r"'070'\. No such session"):
        run_index(workspace)
    svdcurate.resolve("070", deleted=True, yes=True, workspace=workspace)
    run_index(workspace)
    require_releasable(workspace)
    study.speaker_ids[9] = "70"
    study.add_recording(9, "late.flac")
    assert "late.flac" in run_index(workspace)


@pytest.mark.slow
def test_converted_audio_blocks_release_until_resolved(study, workspace):
    for path in study.audio.iterdir():
        samples, sample_rate = soundfile.read(path)
        soundfile.write(path, samples / 2, sample_rate)
    assert "take07.flac" in run_index(workspace)
    with pytest.raises(SvdcurateError, match=r"(?s)007, withdraw.*take03\.flac, exclude"):
        require_releasable(workspace)
    svdcurate.resolve(yes=True, workspace=workspace)
    assert run_index(workspace) == {"take03.flac", "take07.flac"}
    require_releasable(workspace)


@pytest.mark.slow
def test_exclusion_blocks_release_when_converted_file_has_another_suffix(study, workspace):
    study.recordings[2].file = "take03.wav"
    samples, sample_rate = soundfile.read(study.audio / "take03.flac")
    soundfile.write(study.audio / "take03.wav", samples / 2, sample_rate)
    (study.audio / "take03.flac").unlink()
    study.write_metadata()
    run_index(workspace)
    with pytest.raises(SvdcurateError, match=r"take03\.flac, exclude.*take03\.wav"):
        require_releasable(workspace)
    svdcurate.resolve(yes=True, workspace=workspace)
    assert run_index(workspace) == {"take03.wav", "take07.flac"}
    require_releasable(workspace)


@pytest.mark.slow
def test_new_withdrawal_excludes_copied_audio_and_similar_ids(study, workspace):
    shutil.copyfile(study.audio / "take01.flac", study.audio / "take02.flac")
    study.speaker_ids[4] = "1"
    study.write_metadata()
    append_corrections(workspace, "001,,withdraw,,by phone")
    expected = {"take01.flac", "take03.flac", "take07.flac"}
    assert run_index(workspace) == expected | {"take02.flac", "take04.flac"}
    with pytest.raises(SvdcurateError, match="cannot tell whether"):
        require_releasable(workspace)
    svdcurate.resolve("001", speaker="001", yes=True, workspace=workspace)
    assert run_index(workspace) == expected
    require_releasable(workspace)


@pytest.mark.slow
def test_withdrawal_of_session_without_metadata_does_not_block_release(root, audio):
    soundfile.write(audio / "7777-a_n.wav", make_vowel(150), 25_000)
    append_corrections(root, "7777,,withdraw,,by letter")
    assert run_index(root) == run_index(root) == {"7777-a_n.wav"}
    require_releasable(root)


@pytest.mark.slow
def test_review_exclusion_does_not_apply_to_retake(study, workspace):
    def exclude_in_review(file):
        review_session, key = open_review_session(workspace, file)
        review_session.apply_change(
            key, lambda decisions: decisions.build_change(key, {"exclude": ""}, "noise")
        )

    exclude_in_review("take05.flac")
    study.add_recording(5, "r.flac")  # before the index step has bound the row
    assert run_index(workspace) == {"take03.flac", "take05.flac", "take07.flac"}
    review_session, key = open_review_session(workspace, "r.flac")
    assert review_session.get_decisions().get_corrections(key).empty
    exclude_in_review("r.flac")
    assert run_index(workspace) == {"take03.flac", "take05.flac", "take07.flac", "r.flac"}


@pytest.mark.slow
@pytest.mark.parametrize("row", ["005,,exclude,,noise", "005,a_n,exclude,,noise"])
def test_manual_exclusion_does_not_apply_to_retake(study, workspace, row):
    append_corrections(workspace, row)
    run_index(workspace)
    study.add_recording(5, "r.flac")
    path = workspace / "corrections.csv"
    path.write_text(path.read_text().replace(row, f"{row} of a door"))
    assert run_index(workspace) == {"take03.flac", "take05.flac", "take07.flac"}
    require_releasable(workspace)


@pytest.mark.slow
def test_review_cannot_remove_a_withdrawal(workspace):
    review_session, key = open_review_session(workspace, "take07.flac")
    decisions = review_session.get_decisions()
    (number,) = decisions.get_corrections(key)["row"]
    for change in (
        decisions.build_removal(key, decisions.compute_row_id(number)),
        CorrectionsChange(remove=[decisions.file.get_cells(number)], add=[]),
    ):
        with pytest.raises(SvdcurateError, match="svdcurate reinstate"):
            review_session.apply_change(key, lambda _, change=change: change)
    assert WITHDRAWAL in (workspace / "corrections.csv").read_text()


@pytest.mark.slow
def test_only_a_confirmed_reinstate_revokes_withdrawal(study, workspace, tmp_path, monkeypatch):
    clone = study.clone_workspace(workspace, tmp_path / "clone")
    assert "take07.flac" in run_index(clone)
    (workspace / "corrections.csv").write_text(CORRECTIONS_HEADER)
    assert run_index(workspace) == {"take07.flac"}
    assert WITHDRAWAL in (workspace / "corrections.csv").read_text()
    monkeypatch.setattr("sys.stdin", io.StringIO(""))
    assert "Not confirmed" in run_cli("reinstate", "007", cwd=workspace, expected_status=2).stderr
    assert run_index(workspace) == {"take07.flac"}
    monkeypatch.setattr("sys.stdin", io.StringIO("y\n"))
    run_cli("reinstate", "007", cwd=workspace)
    assert run_index(workspace) == set()
    run_git_with_identity(clone, "fetch")
    assert run_index(clone) == {"take03.flac"}


@pytest.mark.slow
def test_public_withdrawal_survives_checkout_and_changed_ids(root, audio):
    run_git_with_identity(root, "commit", "--all", "--message", "Set the source")
    run_git_with_identity(root, "branch", "before")
    append_corrections(root, "5001,,withdraw,,by letter")
    run_index(root)
    run_git_with_identity(root, "checkout", "--force", "before")
    (audio / "5001-a_n.wav").rename(audio / "6001-a_n.wav")
    sessions = clinic.make_sessions(2)
    sessions.loc[0, ["AufnahmeID", "SprecherID"]] = [6001, 8001]
    clinic.write_corpus(audio, sessions)
    assert run_index(root) == {"6001-a_n.wav"}
    assert run_git_with_identity(root, "ls-tree", "HEAD", "sealed/")


@pytest.mark.slow
def test_exclusion_of_a_duplicate_keeps_the_original(root, audio):
    shutil.copyfile(audio / "5001-a_n.wav", audio / "5002-a_n.wav")
    append_corrections(root, "5002,a_n,exclude,,a copy")
    assert run_index(root) == run_index(root) == {"5002-a_n.wav"}
    (audio / "5002-a_n.wav").unlink()
    assert run_index(root) == set()


@pytest.mark.slow
def test_session_exclusion_covers_added_utterances_but_not_overwritten_files(root, audio):
    append_corrections(root, "5001,,exclude,,wrong microphone")
    run_index(root)
    soundfile.write(audio / "5001-i_n.wav", make_vowel(150), 25_000)
    assert run_index(root) == {"5001-a_n.wav", "5001-i_n.wav"}
    soundfile.write(audio / "5001-a_n.wav", make_vowel(160), 25_000)
    assert run_index(root) == {"5001-i_n.wav"}


def test_format2_corrections_are_bound_on_upgrade(format2_private, tmp_path):
    root = format2_private.copy(tmp_path)
    audio = shutil.copytree(format2_private.audio, tmp_path / "audio")
    visits = pd.read_csv(format2_private.metadata, dtype=str)
    visits.to_csv(tmp_path / "visits.csv", index=False)
    (root / "corrections.csv").unlink()  # so that only the sealed records have the rows
    svdcurate.init(root, source=audio, metadata=tmp_path / "visits.csv")
    assert run_index(root) == {"take03.flac", "take07.flac"}
    for file in visits["file"]:
        (audio / file).rename(audio / f"new-{file}")
    visits = visits.assign(file="new-" + visits["file"], speaker_id=visits["speaker_id"].map(int))
    visits.to_csv(tmp_path / "visits.csv", index=False)
    assert run_index(root) == {"new-take03.flac", "new-take07.flac"}
    recordings = read_output_table(root, "index/recordings").set_index("file")
    assert recordings.loc["new-take12.flac", "age"] == 55
    require_releasable(root)
