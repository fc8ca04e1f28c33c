"""The order of a speaker's visits."""

import pandas as pd
import pytest
import soundfile

from svdcurate import TableError
from svdcurate.corpora.visits import rank_visits
from svdcurate.pipeline.init import init_workspace
from tests.support.helpers import edit_params, make_vowel, read_output_table, run_stages


def make_sessions(labels, **columns):
    ids = {"session_id": labels, "given_id": labels, "visit_label": labels, "speaker_id": "P1"}
    return pd.DataFrame(ids | columns)


@pytest.mark.parametrize(
    ("labels", "columns", "expected"),
    [
        (["pre", "post"], {"recording_date": ["2021-01-01", "2020-01-01"]}, [1, 0]),
        (["post", "pre"], {"recording_date": ["2020-01-01", "2020-01-01"]}, [1, 0]),
        (["post", "pre"], {"recording_date": ["2020-01-01", None]}, [1, 0]),
        (["y", "x"], {"recording_date": ["2020-01-01", "2020-01-01"]}, [1, 0]),
        (["V1", "V2"], {"age": [41, 40]}, [1, 0]),
        (["post", "x", "pre"], {"age": [40, 42, 40]}, [1, 2, 0]),
        (["x", "y"], {"visit_order": [2, 1]}, [1, 0]),
        (["pre", "post", "pre"], {}, [0, 1, 0]),
    ],
)
def test_rank_visits_applies_keys_by_priority(labels, columns, expected):
    assert rank_visits(make_sessions(labels, **columns)).tolist() == expected


@pytest.mark.parametrize(
    ("labels", "ages"), [(["x", "y"], [40, 40]), (["V1", "V2", "V3"], [41, None, 40])]
)
def test_rank_visits_rejects_unknown_or_contradictory_order(labels, ages):
    with pytest.raises(TableError, match=r"speaker P1.*visit_order"):
        rank_visits(make_sessions(labels, age=ages))


def create_workspace(directory, visits):
    """Create a private workspace with a vowel for each row of `visits`."""
    source = directory / "audio"
    source.mkdir()
    visits["file"] = [f"recording{index:02}.wav" for index in visits.index]
    for seed, name in enumerate(visits["file"]):
        soundfile.write(
            source / name, make_vowel(200, sample_rate=16_000, duration_s=0.4, seed=seed), 16_000
        )
    visits.to_csv(directory / "visits.csv", index=False)
    init_workspace(directory / "ws", source=str(source), metadata=directory / "visits.csv")
    return directory / "ws"


@pytest.mark.slow
def test_pipeline_uses_first_visit_without_dates(tmp_path):
    speakers = pd.DataFrame(
        {"speaker_id": [f"P{number}" for number in range(12)], "sex": "f", "age": 40}
    )
    speakers["diagnosis"] = ["healthy", "polyp"] * 6
    visits = speakers.merge(pd.DataFrame({"Visit": ["post", "pre", "pre"]}), how="cross")
    root = create_workspace(tmp_path, visits)
    with edit_params(root) as params:
        params["split"].update(balance="none")
    run_stages(root, "fingerprint", "source", "index", "measure", "cure", "parts")
    run_stages(root, "split pathological")
    recordings = read_output_table(root, "index/recordings").set_index("file")
    expected = set(recordings.loc[visits["file"][1::3], "session_id"])
    features = read_output_table(root, "cured/features")
    assert set(features.loc[~features["repeat_session"], "session_id"]) == expected
    assert set(read_output_table(root, "splits/pathological")["session_id"]) == expected


@pytest.mark.slow
@pytest.mark.parametrize(
    "added_column",
    [{"visit_order": [2, 1]}, {"date": ["2020-02-01", "2020-01-01"]}, {"visit": ["post", "pre"]}],
    ids=str,
)
def test_index_orders_visits_once_column_is_added(tmp_path, added_column):
    visits = pd.DataFrame({"speaker_id": "P1", "session_id": ["clinic", "home"]})
    root = create_workspace(tmp_path, visits)
    with pytest.raises(TableError, match="'clinic' and 'home' of speaker P1"):
        run_stages(root, "fingerprint", "source", "index")
    visits.assign(**added_column).to_csv(tmp_path / "visits.csv", index=False)
    run_stages(root, "fingerprint", "source", "index")
    sessions = read_output_table(root, "index/sessions").sort_values("session_index")
    assert sessions["given_id"].tolist() == ["home", "clinic"]


@pytest.mark.slow
@pytest.mark.parametrize("columns", [{}, {"date": "2020-01-01"}, {"session_id": "1"}], ids=str)
def test_index_separates_visits_that_differ_only_in_timepoint(tmp_path, columns):
    visits = pd.DataFrame({"speaker_id": "P1", "Timepoint": ["post", "pre"], **columns})
    root = create_workspace(tmp_path, visits)
    run_stages(root, "index")
    recordings = read_output_table(root, "index/recordings")[["file", "session_id"]]
    ordered_recordings = recordings.merge(read_output_table(root, "index/sessions")).sort_values(
        "session_index"
    )
    assert ordered_recordings["file"].tolist() == ["recording01.wav", "recording00.wav"]
