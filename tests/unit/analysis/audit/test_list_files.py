import csv
import json

import pytest

import svdcurate
from svdcurate.analysis.audit.documents import MAX_LIST_BYTES
from tests.support import clinic

TRAIN = "5001\n5002\n5003\n"
TEST = "5004\n5005\n"
COUNT_KEYS = ["sessions_train", "sessions_val", "sessions_test", "test_speakers_in_train"]
LEAK = (3, 0, 2, 1)
NO_LEAK = (3, 0, 2, 0)
TRAIN_2 = "5001\n5004\n5005\n"
TEST_2 = "5002\n5003\n"


def format_lines(ids, template):
    return "".join(template.replace("ID", session_id) + "\n" for session_id in ids.split())


def make_files(template, suffix):
    return {
        f"tr{suffix}": format_lines(TRAIN, template),
        f"eval{suffix}": format_lines(TEST, template),
    }


@pytest.fixture
def run_audit(tmp_path):
    """Return a function that writes and audits a split. Sessions 5001 and 5005 share a speaker."""
    sessions = clinic.make_sessions(8)
    sessions.loc[4, "SprecherID"] = clinic.FIRST_SPEAKER_ID
    sessions.to_csv(tmp_path / "m.csv", index=False)

    def audit_written_files(files, *input_names):
        for name, content in files.items():
            (tmp_path / "test" / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / "test" / name).write_text(content)
        paths = [tmp_path / "test" / name for name in input_names or [""]]
        return svdcurate.audit(*paths, metadata=tmp_path / "m.csv", workspace=tmp_path)

    return audit_written_files


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "expected"),
    [
        (make_files("ID;n;7001", ".lst"), [LEAK]),
        (make_files("C:\\my data\\17\\ID-a_n.wav 1", ".txt"), [LEAK]),
        (make_files("audio/ID.wav", ".txt"), [LEAK]),
        (make_files('{"audio_filepath": "x/ID-a_n.wav", "speaker": "9"}', ".json"), [LEAK]),
        (make_files("kID:\n  speaker_id: 3\n  takes: [x/ID-a_n.wav]", ".yml"), [LEAK]),
        (make_files("ID-a_n sox x/ID-a_n.wav - |", "/wav.scp") | {"tr/spk2gender": "7004 f"},
         [LEAK]),
        ({"train.csv": "session\n" + TRAIN, "test_a.txt": "5004", "test_b.txt": "5005"}, [LEAK]),
        ({"train/5001-a_n.wav": "", "test/5005-a_n.wav": ""}, [(1, 0, 1, 1)]),
        ({"s.json": json.dumps({"train": TRAIN.split(), "test": TEST.split()})}, [LEAK]),
        ({"train.txt": TRAIN, "eval.txt": "5006", "test.txt": TEST}, [(3, 1, 2, 1)]),
        ({"s.csv": "session,cv_fold\n5001,0\n5005,1", "README.md": ""}, [(1, 0, 1, 1)] * 2),
        ({"train.txt": "Our split\n\n" + TRAIN, "test.txt": "# ids\n" + TEST}, [LEAK]),
        ({"fold_2.txt": TEST, "fold10.txt": TRAIN}, [LEAK, (2, 0, 3, 1)]),
        ({"cv1/train": TRAIN, "cv1/test": TEST, "cv2/train": TRAIN_2, "cv2/test": TEST_2},
         [LEAK, NO_LEAK]),
        ({"train_1": TRAIN, "test_1": TEST, "train_2": TRAIN_2, "test_2": TEST_2},
         [LEAK, NO_LEAK]),
        ({"s.yaml": "- {train: [5001], test: [5005]}\n- {train: [5005], test: [5002]}"},
         [(1, 0, 1, 1), (1, 0, 1, 0)]),
    ],
)  # fmt: skip
def test_audit_reads_published_layout(run_audit, files, expected):
    fold_counts = run_audit(files)["counts"]
    assert [tuple(counts[key] for key in COUNT_KEYS) for counts in fold_counts] == expected


@pytest.mark.slow
def test_audit_reports_read_and_skipped_files(run_audit):
    files = {"train.txt": TRAIN, "test.txt": TEST, "all.txt": TRAIN + TEST, "train.py": ""}
    result = run_audit(files)
    assert result["files_read"]["test.txt"].startswith("test (2 sessions")
    assert set(result["files_passed_over"]) == {"all.txt", "train.py"}
    assert run_audit(files, "train.txt", "test.txt")["counts"] == result["counts"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("files", "expected_message"),
    [
        ({"train_val.txt": TRAIN, "test.txt": TEST}, "both train and val"),
        ({"train.txt": TRAIN, "test.txt": ""}, "lists no sessions"),
        ({"train.txt": "7001\n7002", "test.txt": "7003"}, "appear to be speaker ids"),
        ({"train.txt": "0\n5001", "test.txt": TEST}, "positions"),
        ({"cv1/train": TRAIN, "cv1/test": TEST, "cv2/train": TRAIN}, "fold 2 has no test"),
        ({"a/train": TRAIN, "a/test": TEST, "b/train": TEST, "b/test": TRAIN}, "or several"),
        ({"train.txt": TRAIN + "oops", "test.txt": TEST}, "row 4"),
        ({"train.txt": TRAIN + "#N/A", "test.txt": TEST}, "row 4 starts with '#N/A'"),
        ({"train.txt": "5001,n\n,5002", "test.txt": TEST}, "row 2 starts with ''"),
        (
            {"train.yml": "a: {f: [5001-a_n]}\nb: {f: []}", "test.txt": TEST},
            "entry b has no session id",
        ),
        ({"train.yml": "&a [*a]", "test.txt": TEST}, "aliases"),
    ],
)
def test_audit_rejects_ambiguous_or_malformed_layout(run_audit, files, expected_message):
    with pytest.raises(svdcurate.SvdcurateError, match=expected_message):
        run_audit(files)


def test_audit_rejects_list_over_size_limit(run_audit):
    with pytest.raises(svdcurate.SvdcurateError, match="over 20 MB"):
        run_audit({"train.yml": " " * (MAX_LIST_BYTES + 1), "test.txt": TEST})


def test_audit_counts_match_reference_for_published_splits(shared, tmp_path):
    with (shared / "splits/truth.csv").open() as file:
        expected = list(csv.DictReader(file))
    actual = []
    for name in dict.fromkeys(row["folder"] for row in expected):
        result = svdcurate.audit(
            shared / "splits" / name, metadata=shared / "svd/summary.csv", workspace=tmp_path
        )
        for counts in result["counts"]:
            row = counts | {"folder": name}
            actual.append({key: "" if row[key] is None else str(row[key]) for key in expected[0]})
    assert actual == expected
