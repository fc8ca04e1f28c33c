"""Discovery of feature groups, and the effect of their column declarations."""

import sys

import numpy as np
import pandas as pd
import pytest

import svdcurate
from svdcurate.curation.outliers.fences import Limits
from svdcurate.features import groups, registry
from svdcurate.features.base import FeatureGroup
from svdcurate.models.preprocessing import fit_preprocessor
from svdcurate.pipeline.upgrade import upgrade_workspace
from svdcurate.workspace.paths import Workspace
from tests.support import clinic
from tests.support.helpers import make_vowel, read_output_table, run_stages

TOY_GROUP_TEMPLATE = """
from enum import StrEnum

from svdcurate.features.base import FeatureColumn, FeatureGroup, FeatureResult

class ToyFlag(StrEnum):
    TOY = "a toy"

def measure_duration(analysis):
    return FeatureResult({{"toy_ms": analysis.signal.duration_s * {factor}}}, (ToyFlag.TOY,))

DURATION = FeatureColumn("Duration", "ms", greater_than=0, model_input=True)
GROUP = FeatureGroup(measure_duration, {{"toy_ms": DURATION}}, ToyFlag, {availability!r})
"""


@pytest.fixture
def install_toy_group(tmp_path, monkeypatch):
    """Return a function that adds the group `toy` without writing to the installed package."""
    original_path = list(groups.__path__)

    def clear_registry():
        sys.modules.pop("svdcurate.features.groups.toy", None)
        registry.get_feature_groups.cache_clear()

    def install_group(factor=1000, availability="default"):
        directory = tmp_path / f"groups-{factor}"
        directory.mkdir()
        source_code = TOY_GROUP_TEMPLATE.format(factor=factor, availability=availability)
        (directory / "toy.py").write_text(source_code)
        monkeypatch.setattr(groups, "__path__", [*original_path, str(directory)])
        clear_registry()

    yield install_group
    clear_registry()


@pytest.mark.slow
def test_new_module_adds_group_without_remeasuring_others(tmp_path, install_toy_group, monkeypatch):
    source = clinic.write_corpus(tmp_path / "source", clinic.make_sessions(4))
    root = clinic.create_workspace(tmp_path / "workspace", source)
    run_stages(root, "source", "index", "measure", "cure")
    original_features = read_output_table(root, "cured/features")
    original_frames = read_output_table(root, "measured/frames")

    measured_columns = []
    extract_features = FeatureGroup.extract_features

    def record_extraction(group, analysis):
        measured_columns.append(list(group.columns))
        return extract_features(group, analysis)

    monkeypatch.setattr(FeatureGroup, "extract_features", record_extraction)
    for factor in (1000, 2000):  # added, then changed
        install_toy_group(factor)
        upgrade_workspace(Workspace(root))  # as `svdcurate repro` does first
        measured_columns.clear()
        run_stages(root, "measure", "cure")
        assert measured_columns == [["toy_ms"]] * 4
        features = read_output_table(root, "cured/features")
        assert features["toy_ms"].tolist() == pytest.approx([0.4 * factor] * 4)
    assert features["flags"].str.endswith("a toy").all()
    pd.testing.assert_frame_equal(
        features.drop(columns=["toy_ms", "flags"]),
        original_features.drop(columns="flags"),
        check_exact=True,
    )
    frames = read_output_table(root, "measured/frames")
    pd.testing.assert_frame_equal(frames, original_frames, check_exact=True)

    schema = Workspace(root).load_schema("features")
    assert schema.columns["toy_ms"].unit == "ms"
    assert schema.columns["toy_ms"].greater_than == 0
    assert "toy_ms" in registry.select_model_inputs(schema.columns)
    schema.validate_measure_names(["toy_ms"], registry.get_feature_groups(), "limits")
    measurements = svdcurate.measure(source, features="toy")
    assert measurements["toy_ms"].tolist() == features["toy_ms"].tolist()


def test_on_request_group_is_measured_only_if_selected(install_toy_group):
    install_toy_group(availability="on request")
    assert "toy_ms" not in svdcurate.measure(make_vowel(), rate=25_000)
    assert svdcurate.measure(make_vowel(), rate=25_000, features="toy")["toy_ms"][0] == 800


def test_select_model_inputs_omits_recording_properties_and_unknown_columns():
    inputs = ["mfcc_c1_mean", "hnr_db", "f1_hz"]
    other_columns = ["age", "n_periods", "egg_cq", "mfcc_energy_mean", "cpps_whole_db", "unknown"]
    assert registry.select_model_inputs(inputs + other_columns) == inputs


@pytest.mark.parametrize(
    ("column", "expected"),
    [("hnr_db", 1), ("hnr_db_a_n", 1), ("nhr_i_lhl", 6), ("gne", 3), ("ratio_a_n", 6), ("male", 3)],
)
def test_fit_preprocessor_uses_declared_imputation(column, expected):
    values = np.array([[1], [2], [6], [np.nan]])
    limits = Limits.fit(values, [column], method="none", normalization="none")
    preprocessor = fit_preprocessor(limits, values, derived_from={"ratio": "f0_sd_hz"})
    assert preprocessor.arrays["fill"].tolist() == [expected]
