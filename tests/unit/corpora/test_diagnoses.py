"""Missing and unknown labels in the column `diagnosis`."""

import re
from dataclasses import replace

import pandas as pd
import pytest

from svdcurate.corpora.diagnoses import build_declared_labels, read_diagnoses
from svdcurate.errors import TableError, UsageError
from svdcurate.io.tables.user_table import UserTable
from svdcurate.workspace.params_file import load_params
from svdcurate.workspace.templates import TEMPLATE_DIRECTORY
from tests.unit.corpora.helpers import build_params, list_values

UNUSUAL_LABELS = [
    "0", "1", "007", "0.1", "+", "++", "*", "no", "true", "PD+", "PD-", "functional",
    "unknown label", 'a "b" \\c', "x: y #z", "[q] {r} ${s}", "it's", "two\nlines", "tab\there",
    "Ödém 🙂", "zero\u200bwidth\u2028break", "声帯",
]  # fmt: skip


def make_table(cells):
    rows = range(2, len(cells) + 2)
    return UserTable(pd.DataFrame({"diagnosis": cells}, rows, dtype="str"), "visits.csv")


def parse_diagnoses(table, params):
    return read_diagnoses(table, build_declared_labels(params), params.source)


def get_error_message(table, params):
    with pytest.raises(TableError) as error:
        parse_diagnoses(table, params)
    return str(error.value)


def paste_line(message, line_start, tmp_path):
    """Return the template's params after replacing a line with the one that `message` suggests."""
    line = next(line for line in message.split("\n") if line.startswith(f"  {line_start}"))
    key = line_start.partition(":")[0]
    template = (TEMPLATE_DIRECTORY / "params.yaml").read_text()
    path = tmp_path / "params.yaml"
    path.write_text(re.sub(f"(?m)^  {key}:.*", lambda match: line, template, count=1))
    return load_params(path)


def test_missing_labels_are_neither_case_nor_control():
    cells = ["unknown", "Not recorded", "k. A.", ".", "?", "-99", "999", None, "unknown; ?"]
    diagnoses = parse_diagnoses(make_table([*cells, "polyp, unknown", "normal"]), build_params())
    assert list_values(diagnoses["healthy"]) == [None] * len(cells) + [False, True]
    assert list_values(diagnoses["pathologies"])[-3:] == [None, "vocal fold polyp", ""]


def test_unknown_labels_are_listed_with_counts_and_first_rows():
    table = make_table(["healthy", "1", "0", "1", "polyp; left"])
    message = get_error_message(table, build_params(healthy=["well"]))
    assert "visits.csv: diagnosis has 3 unknown labels" in message
    assert '"1": 2 rows, first in row 3\n  "0": 1 row, first in row 4\n  "left": 1 row' in message
    assert '  healthy: ["well", "1", "0", "left"]' in message
    assert "committed to git" in message


@pytest.mark.parametrize(
    ("line_start", "expected"),
    [
        ("labels:", False),
        ("healthy:", True),
        ("missing:", None),
        ("other_labels: disorder", False),
        ("other_labels: missing", None),
    ],
)
def test_suggested_line_declares_all_labels_when_pasted(tmp_path, line_start, expected):
    table = make_table(UNUSUAL_LABELS)
    message = get_error_message(table, build_params())
    assert f"{len(UNUSUAL_LABELS)} unknown labels" in message
    diagnoses = parse_diagnoses(table, paste_line(message, line_start, tmp_path))
    assert list_values(diagnoses["healthy"]) == [expected] * len(UNUSUAL_LABELS)
    if expected is False:
        assert diagnoses["pathologies"].is_unique


def test_unquoted_numeric_code_matches_its_spreadsheet_spelling(tmp_path):
    params = paste_line("  healthy: [0]", "healthy:", tmp_path)
    assert parse_diagnoses(make_table(["0", "0.0"]), params)["healthy"].tolist() == [True, True]


def test_label_in_two_lists_is_rejected():
    with pytest.raises(UsageError, match=r"'0' is in source\.labels and source\.healthy"):
        build_declared_labels(build_params(labels=["0", "1"], healthy=["0"]))


def test_free_text_is_not_suggested_for_params():
    table = make_table([f"seen by Dr Quill in room {index}" for index in range(300)])
    message = get_error_message(table, build_params())
    assert "300 unknown labels" in message
    assert "other_labels: disorder" in message
    assert "labels: [" not in message


def test_healthy_label_with_ignored_text_is_not_a_control():
    table = make_table(["normal, but hoarse", "polyp, left"])
    diagnoses = parse_diagnoses(table, build_params(other_labels="missing"))
    assert list_values(diagnoses["pathologies"]) == [None, "vocal fold polyp"]


@pytest.mark.parametrize(
    ("label", "encoding", "has_hint"),
    [("unauffŠllig", "Windows-1252", True), ("odd", "Windows-1252", False), ("Š", "UTF-8", False)],
)
def test_non_ascii_label_names_a_legacy_encoding(label, encoding, has_hint):
    message = get_error_message(replace(make_table([label]), encoding=encoding), build_params())
    assert (encoding in message) == has_hint
    assert ("save the table as UTF-8" in message) == has_hint
