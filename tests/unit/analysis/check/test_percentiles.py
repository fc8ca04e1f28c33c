"""The percentiles of checked values among healthy speakers."""

import numpy as np
import pandas as pd
import pytest
from scipy.stats import percentileofscore

from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.analysis.check.percentiles import compare_with_norms
from svdcurate.analysis.check.verdicts import format_check_summary, run_check
from tests.support.norms import make_reference, make_reference_features

FEATURES = make_reference_features()
DEFAULT_CELLS = {"vowel": "a", "sex": "female", "age": 50, "hnr_db": 23.0, "f0_median_hz": 195.0}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return make_reference(FEATURES, tmp_path_factory.mktemp("reference"))


def check_rows(reference, directory, *rows, age=None):
    path = directory / "measures.csv"
    pd.DataFrame([DEFAULT_CELLS | row for row in rows]).to_csv(path, index=False)
    return compare_with_norms(run_check(reference, path, MetadataHints()), reference, age).check


def test_percentiles_equal_scipy_on_first_visits_in_the_age_window(reference, tmp_path):
    expected_windows = {50: (45, 55), 50.9: (45, 55), 20: (18, 30), 88: (68, 108), 120: None}
    table = check_rows(reference, tmp_path, *({"age": age} for age in expected_windows)).table
    healthy = FEATURES.query("healthy and visit_index == 0")
    for row, window in zip(table.to_dict("records"), expected_windows.values(), strict=True):
        members = healthy[healthy["age"].between(*window)] if window else healthy
        for name in ("hnr_db", "f0_median_hz"):
            expected = percentileofscore(members[name], row[name], kind="mean")
            assert row[f"{name}_percentile"] == pytest.approx(expected)
        age_text = f"aged {window[0]} to {window[1]}" if window else "too few are near age 120"
        assert row["percentile_group"].startswith(f"{len(members)} healthy speakers: /a/ at normal")
        assert row["percentile_group"].endswith(age_text)


def test_percentile_group_states_each_fallback_and_each_reason_for_null(reference, tmp_path):
    cases = [
        ({"age": None}, "age is unknown", [True, True]),
        ({"age": "fifty"}, "age is unknown", [True, True]),
        ({"sex": None}, "both sexes", [True, False]),
        ({"sex": "male"}, "fewer than 20", [False, False]),
        ({"pitch": "high"}, "fewer than 20", [False, False]),
        ({"vowel": None}, "vowel is unknown", [False, False]),
        ({"age": 12}, "minor", [False, False]),
        ({"f0_median_hz": -5}, "unusable", [False, False]),
        ({"file": "1-a_n-egg.wav"}, "EGG", [False, False]),
        ({"pitch_floor_hz": 75, "pitch_ceiling_hz": 600}, "unreliable", [True, True]),
        ({"hnr_db": None}, "aged 45 to 55", [False, True]),
    ]
    table = check_rows(reference, tmp_path, *(cells for cells, _, _ in cases)).table
    has_values = table[["hnr_db_percentile", "f0_median_hz_percentile"]].notna()
    for index, (_, expected_text, expected_values) in enumerate(cases):
        assert expected_text in table["percentile_group"][index]
        assert has_values.loc[index].tolist() == expected_values


def test_disordered_voice_is_ok_and_below_all_healthy_speakers(reference, tmp_path):
    table = check_rows(reference, tmp_path, {"hnr_db": 14}).table
    assert table.loc[0, ["status", "hnr_db_percentile"]].tolist() == ["ok", 0]
    assert "does not mean healthy" in format_check_summary(table, reference)


def test_age_argument_overrides_the_table_and_old_percentiles_are_renamed(reference, tmp_path):
    result = check_rows(reference, tmp_path, {"hnr_db_percentile": 101}, age=30)
    assert result.table["percentile_group"][0].endswith("aged 25 to 35")
    assert float(result.table["hnr_db_percentile_given"][0]) == 101
    assert list(result.clipped_table) == list(result.table)


def test_bids_names_give_speaker_visit_and_take(reference, tmp_path):
    rows = [{"file": "sub-07_ses-pre_task-a_run-2_audio.wav"}, {"file": "other.wav"}]
    ids = check_rows(reference, tmp_path, *rows).table[["speaker_id", "visit", "take"]]
    assert ids.loc[0].tolist() == ["sub-07", "pre", "2"]
    assert ids.loc[1].isna().all()


def test_reference_without_the_columns_of_later_formats_gives_the_same_result(reference, tmp_path):
    old_features = FEATURES.drop(columns=["visit", "visit_index", "take_index", "ever_patient"])
    tables = [
        check_rows(dataset, tmp_path, {}).table
        for dataset in (reference, make_reference(old_features, tmp_path))
    ]
    assert np.isfinite(tables[0]["hnr_db_percentile"][0])
    pd.testing.assert_frame_equal(*tables)
