"""Editing corrections.csv without changing the user's other text."""

import codecs
import stat

import pytest

from svdcurate import SvdcurateError
from svdcurate.curation.corrections.csv_file import CorrectionsFile

ROW_WITHOUT_REASON = {"session_id": "7", "utterance": "a_n", "action": "trim", "value": "0.1 to 1"}


def read_snapshot(path):
    return CorrectionsFile(path, path.read_bytes(), "Int64")


@pytest.mark.slow
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize("separator", [",", ";", "\t"])
def test_with_changes_preserves_all_other_text(tmp_path, encoding, separator):
    text = (
        "Our corrections\r\nReason|Session ID|Action|Who\r\n# geprüft\r\n\r\n"
        '"two\nlines"|5|exclude|Ö\r\nold|6|keep\r\n# the end'
    ).replace("|", separator)
    path = tmp_path / "corrections.csv"
    path.write_bytes(text.encode(encoding))
    path.chmod(0o600)
    original = read_snapshot(path)
    assert original.get_cells(5)["Who"] == "Ö"

    original.apply_changes([6], [ROW_WITHOUT_REASON | {"reason": '=1+1, "ā"'}]).save_over(original)

    assert read_snapshot(path).corrections.rows["reason"].tolist() == ["two\nlines", '=1+1, "ā"']
    old_row = separator.join(["old", "6", "keep"])
    new_row = separator.join(['"\'=1+1, ""ā"""', "7", "trim", "", "a_n", "0.1 to 1"])
    expected_text = text.replace("Who", separator.join(["Who", "utterance", "value"]))
    expected_text = expected_text.replace(old_row, new_row) + "\r\n"
    assert path.read_bytes().decode("utf-8-sig") == expected_text
    assert path.read_bytes().startswith(codecs.BOM_UTF8) == (encoding != "utf-8")
    assert stat.S_IMODE(path.stat().st_mode) == 0o600


def test_save_over_rejects_invalid_row_and_concurrent_modification(tmp_path):
    path = tmp_path / "corrections.csv"
    path.write_text("session_id,action,reason\n")
    snapshot = read_snapshot(path)
    with pytest.raises(SvdcurateError, match="Give a reason"):
        snapshot.apply_changes([], [ROW_WITHOUT_REASON]).save_over(snapshot)

    newer_text = "session_id,action,reason\n5,exclude,by hand\n"
    path.write_text(newer_text)
    with pytest.raises(SvdcurateError, match="modified by another program"):
        snapshot.apply_changes([], [ROW_WITHOUT_REASON | {"reason": "a cough"}]).save_over(snapshot)
    assert path.read_text() == newer_text
    assert list(tmp_path.iterdir()) == [path]
