"""The speakers' profiles on the page of `check`."""

import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.analysis.check.percentiles import compare_with_norms
from svdcurate.analysis.check.profile_errors import load_profile_errors
from svdcurate.analysis.check.profiles import build_profiles
from svdcurate.analysis.check.verdicts import run_check
from svdcurate.analysis.report.profile_sheet import build_sheet, compute_band
from svdcurate.analysis.visits.measurement_error import ErrorEstimates
from tests.support.norms import make_reference, make_reference_features

FEATURES = make_reference_features()
COURSE = {
    "patient": "p1",
    "visit": ["post", "post", "pre", "pre", "pre"],
    "hnr_db": [22, 24, 13, 15, 999],
    "jitter_local_pct": [0.4, 0.6, 1.0, 3.0, -1],
}


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return make_reference(FEATURES, tmp_path_factory.mktemp("reference"))


def build_table_profiles(reference, directory, columns):
    path = directory / "measures.csv"
    pd.DataFrame(columns).to_csv(path, index=False)
    result = run_check(reference, path, MetadataHints(vowel="a", sex="female"))
    return build_profiles(compare_with_norms(result, reference))


def test_profile_orders_visits_and_averages_usable_takes(reference, tmp_path):
    [profile], _ = build_table_profiles(reference, tmp_path, COURSE)
    assert [(visit.label, visit.take_count) for visit in profile.visits] == [
        ("pre", 2),
        ("post", 2),
    ]
    assert profile.data.visits["hnr_db"].tolist() == [14, 23]
    assert "Omitted: 1 recording (unusable or EGG)" in profile.notes


def test_profile_reports_an_unknown_order_of_visits(reference, tmp_path):
    columns = {"patient": "p1", "visit": ["red", "blue"], "hnr_db": [20, 22]}
    [profile], _ = build_table_profiles(reference, tmp_path, columns)
    assert [visit.label for visit in profile.visits] == ["red", "blue"]
    assert any("order of the visits is unknown" in note for note in profile.notes)


def test_rows_without_a_speaker_are_not_averaged(reference, tmp_path, monkeypatch):
    monkeypatch.setattr("svdcurate.analysis.check.profiles.MAX_PROFILES", 2)
    columns = {"file": "x.wav", "session_id": "pre", "hnr_db": [20, 22, 24]}
    profiles, speaker_count = build_table_profiles(reference, tmp_path, columns)
    assert [profile.data.visits["hnr_db"].tolist() for profile in profiles] == [[20], [22]]
    assert speaker_count == 3


def test_rows_of_one_session_share_a_profile(reference, tmp_path):
    columns = {"session_id": "s1", "pitch": ["high", "normal"], "hnr_db": [20, 22]}
    [profile], _ = build_table_profiles(reference, tmp_path, columns)
    assert profile.name == "Session s1"
    assert profile.data.visits["hnr_db"].tolist() == [22]
    assert "Not shown: 1 recording of other utterances" in profile.notes


@pytest.mark.slow
def test_sheet_counts_only_deviations_on_the_worse_side(reference, tmp_path):
    columns = {"hnr_db": [10, 40], "jitter_local_pct": [3, 0.05], "f0_median_hz": [120, 300]}
    profiles, _ = build_table_profiles(reference, tmp_path, columns)
    sheets = [build_sheet(profile, ErrorEstimates({}, []), []) for profile in profiles]
    assert [(sheet.outside_count, sheet.compared_count) for sheet in sheets] == [(3, 3), (1, 3)]


def test_unusable_rows_have_no_profile(reference, tmp_path):
    assert build_table_profiles(reference, tmp_path, {"jitter_local_pct": [-1]}) == ([], 0)


@pytest.mark.real_data
def test_profile_has_the_indices_of_its_vowel_and_speech(reference, shared):
    paths = [next(shared.glob(f"svd/**/1-{name}.flac")) for name in ("a_n", "phrase")]
    result = run_check(reference, paths, MetadataHints(), jobs=1)
    [profile], _ = build_profiles(compare_with_norms(result, reference), jobs=1)
    expected = svdcurate.indices(paths, jobs=1)[["avqi", "abi"]].dropna()
    pd.testing.assert_frame_equal(profile.data.visits[["avqi", "abi"]], expected)


def test_band_from_a_reliability_table_is_a_ratio_on_the_log_scale(reference, tmp_path):
    path = tmp_path / "reliability.csv"
    path.write_text(f"measure,scale,mdc95\nhnr_db,linear,3\njitter_local_pct,log,{np.log(2)}\n")
    [profile], _ = build_table_profiles(reference, tmp_path, COURSE)
    [errors] = load_profile_errors([profile], reference, path)
    for name, expected in {"hnr_db": [11, 17], "jitter_local_pct": [1, 4]}.items():
        data = profile.data
        low, high = compute_band(data.visits[name], data.take_counts[name], errors.by_measure[name])
        assert [low[1], high[1]] == pytest.approx(expected)


@pytest.mark.slow
def test_default_band_needs_20_healthy_speakers_with_two_visits(reference, tmp_path):
    profiles, _ = build_table_profiles(reference, tmp_path, COURSE)
    [errors] = load_profile_errors(profiles, reference, None)
    assert errors.by_measure["cpps_db"].sem == pytest.approx(0.3, rel=0.2)

    features = FEATURES.query("visit_index == 0 or speaker_id > 100")
    [errors] = load_profile_errors(profiles, make_reference(features, tmp_path), None)
    assert errors.by_measure == {}
    assert "--reliability FILE" in errors.notes[0]
