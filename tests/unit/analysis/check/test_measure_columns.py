"""The columns that `run_check` compares, and the healthy range that it reports."""

import json
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from svdcurate.analysis.check.metadata import MetadataHints
from svdcurate.analysis.check.reference import ReferenceDataset
from svdcurate.analysis.check.verdicts import run_check
from svdcurate.curation.outliers.screening import ScreeningLimits
from svdcurate.features.schemas import get_builtin_schema
from tests.support.helpers import DEFAULT_PARAMS


@pytest.fixture(scope="module")
def limits():
    """Fit limits on 40 healthy women, at 340 to 380 Hz when high and 180 to 220 Hz when normal."""
    offsets = np.linspace(-1, 1, 40)
    normal = pd.DataFrame(
        {
            "speaker_id": range(40),
            "f0_median_hz": 200 + 20 * offsets,
            "jitter_local_pct": 0.5 + 0.2 * offsets,
            "shimmer_local_pct": 3 + offsets,
            "hnr_db": 22 + 5 * offsets,
            "cpps_db": np.nan,
        }
    ).assign(vowel="a", utterance="a_n", pitch="normal", sex="female", healthy=True, minor=False)
    high = normal.assign(utterance="a_h", pitch="high", f0_median_hz=360 + 20 * offsets)
    return ScreeningLimits.fit(
        pd.concat([high, normal], ignore_index=True), DEFAULT_PARAMS.screening, {}
    )


def check_row(limits, directory, cells):
    path = directory / "measures.csv"
    pd.DataFrame([{"file": "x.wav"} | cells]).to_csv(path, index=False)
    provenance = {"engine": {"pitch_range": "auto"}}
    reference = ReferenceDataset(
        "version 1", directory, limits, get_builtin_schema("features"), provenance
    )
    return run_check(reference, path, MetadataHints(vowel="a", sex="female")).table.iloc[0]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("cells", "expected_status", "expected_reason"),
    [
        ({"jitter": 90, "HNR": -500}, "unusable", "hnr_db is -500"),
        ({"jitter": 90, "HNR": 22}, "unchecked", "rename it to jitter_local_pct"),
        ({"localShimmer": 0.03}, "unchecked", "rename it to shimmer_local_pct"),
        ({"Jitter (%)": 17}, "flagged", "(jitter_local_pct) is 17 %"),
        ({"Shimmer (local) [%]": 30}, "flagged", "(shimmer_local_pct) is 30 %"),
        ({"Jitter (%)": 0.5, "Mean HNR (dB)": 22, "age": 40}, "ok", ""),
        ({"jitter_local_pct": 0.5, "jitter_ddp": 0.9}, "ok", ""),
    ],
)
def test_check_compares_or_reports_measure_columns(
    limits, tmp_path, cells, expected_status, expected_reason
):
    row = check_row(limits, tmp_path, {"f0_median_hz": 200} | cells)
    assert row["status"] == expected_status
    assert expected_reason in row["reasons"]


def test_check_reports_measure_without_limits_as_unchecked(limits, tmp_path):
    assert check_row(limits, tmp_path, {"cpps_db": 15})["status"] == "unchecked"


def test_check_reports_normal_pitch_range_if_pitch_is_unknown(limits, tmp_path):
    reasons = check_row(limits, tmp_path, {"f0_median_hz": 60})["reasons"]
    assert "(healthy at normal pitch: 181 to 219)" in reasons


def test_load_replaces_pooled_healthy_range_of_format_2(limits, tmp_path):
    path = tmp_path / "screening.json"
    replace(limits, fitted_on={"engine": {}}).save(path)
    content = json.loads(path.read_text()) | {"format": 2}
    for fence in content["fences"]:
        if fence["pitch"] == "any":
            fence.update(healthy_low=198, healthy_high=370)
    path.write_text(json.dumps(content))
    pd.testing.assert_frame_equal(ScreeningLimits.load(path).to_dataframe(), limits.to_dataframe())
