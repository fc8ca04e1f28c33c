"""Restoring svdcurate's edits after an editor saves an older copy of corrections.csv."""

import pytest

from svdcurate.curation.corrections.csv_file import lock_corrections, read_corrections
from svdcurate.workspace.git import commit_paths, run_git
from svdcurate.workspace.paths import Workspace
from tests.support.private_study import PrivateStudy, append_corrections, run_index

HEADER = "session_id,utterance,action,value,reason\n"
EXCLUSION = {"session_id": "1", "action": "exclude", "reason": "=noise"}
AGE = {"session_id": "2", "action": "age", "value": "40", "reason": "typo"}


@pytest.fixture
def workspace(tmp_path):
    (tmp_path / "corrections.csv").write_text(HEADER)
    return Workspace(tmp_path)


def save_edit(workspace, added=(), removed_action=None):
    with lock_corrections(workspace, "str") as file:
        rows = file.corrections.rows
        file.apply_changes(rows.index[rows["action"] == removed_action], added).save_over(file)
    return workspace.corrections_file.read_text()


def read_column(workspace, name):
    return read_corrections(workspace, "str").corrections.rows[name].tolist()


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_older_copy_keeps_its_edits_and_regains_newer_rows(workspace, encoding, caplog):
    older_text = save_edit(workspace, [AGE])
    save_edit(workspace, [EXCLUSION])
    edited_text = older_text.replace("2,,age,40,typo", "3,,exclude,,by hand")
    workspace.corrections_file.write_text(edited_text, encoding)
    assert read_column(workspace, "reason") == ["by hand", "=noise"]
    assert "1 row added, 0 removed" in caplog.text


def test_restored_row_can_be_deleted(workspace):
    current_text = save_edit(workspace, [AGE])
    workspace.corrections_file.write_text(HEADER)
    assert read_column(workspace, "action") == ["age"]
    assert workspace.corrections_file.read_text() == current_text
    workspace.corrections_file.write_text(current_text.replace("2,,age,40,typo\n", ""))
    assert read_column(workspace, "action") == []


def test_undo_restores_text_and_survives_older_copy(workspace):
    older_text = save_edit(workspace, [AGE])
    assert save_edit(workspace, removed_action="age") == HEADER
    workspace.corrections_file.write_text(older_text)
    assert read_column(workspace, "action") == []


@pytest.mark.slow
@pytest.mark.parametrize(("saved_age", "expected_age"), [("40", "41"), ("50", "50")])
def test_newer_value_wins_unless_older_copy_was_edited(workspace, saved_age, expected_age):
    older_text = save_edit(workspace, [AGE])
    save_edit(workspace, [AGE | {"value": "41"}], removed_action="age")
    workspace.corrections_file.write_text(older_text.replace(",40,", f",{saved_age},"))
    assert read_column(workspace, "value") == [expected_age]


def test_checkout_of_older_commit_restores_nothing(workspace):
    run_git(workspace.root, "init")
    commit_paths(workspace.root, "Initialize", ["corrections.csv"])
    save_edit(workspace, [AGE])
    commit_paths(workspace.root, "Correct an age", ["corrections.csv"])
    workspace.corrections_file.write_text(HEADER)
    assert read_column(workspace, "action") == ["age"]
    run_git(workspace.root, "checkout", "HEAD~")
    assert read_column(workspace, "action") == []


@pytest.mark.slow
def test_index_restores_overwritten_exclusion_of_colleague(tmp_path):
    study = PrivateStudy(tmp_path, 3)
    origin = study.create_workspace(tmp_path / "origin")
    append_corrections(origin, "take01.flac,,exclude,,noise")
    run_index(origin)
    clone = study.clone_workspace(origin, tmp_path / "clone")
    older_text = (clone / "corrections.csv").read_text()
    assert run_index(clone) == {"take01.flac"}
    (clone / "corrections.csv").write_text(older_text)
    assert run_index(clone) == {"take01.flac"}
