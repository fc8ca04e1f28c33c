"""The scikit-learn transformer OutlierLimits."""

import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.utils.estimator_checks import parametrize_with_checks

from svdcurate import OutlierLimits, SvdcurateError

VALUES = np.array([57, 59, 60, 100, 59, 58, 57, 58, 300, 61, 62, 60, 62, 58, 57.0])[:, None]
JSON_VALUES = st.one_of(
    st.none(),
    st.booleans(),
    st.floats(),
    st.integers(),
    st.text(max_size=3),
    st.just([]),
    st.just({}),
)


@pytest.mark.slow
@parametrize_with_checks(
    [OutlierLimits(), OutlierLimits("sd", "log"), OutlierLimits("sd", "zscore")]
)
def test_outlier_limits_passes_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("normalization", ["none", "zscore"])
@pytest.mark.parametrize(
    ("values", "method", "width", "expected"),
    [
        (VALUES, "sd", None, (-109.2459044922864, 264.9792378256198)),
        (VALUES, "boxplot", None, (52.375, 67.375)),
        (np.arange(1.0, 10)[:, None], "boxplot", 1, (2.75 - 4.5, 7.25 + 4.5)),
    ],
)
def test_fit_matches_reference_limits(values, method, width, expected, normalization):
    limits = OutlierLimits(method, normalization, width).fit(values)
    assert (limits.lower_[0], limits.upper_[0]) == pytest.approx(expected, rel=1e-12)


def test_transform_clips_outliers_unless_action_is_flag():
    new_values = [[10.0], [60.0], [np.nan], [500.0]]
    clipped_values = OutlierLimits().fit(VALUES).transform(new_values)
    np.testing.assert_array_equal(clipped_values[:, 0], [52.375, 60, np.nan, 67.375])
    flagging_limits = OutlierLimits(action="flag").fit(VALUES)
    np.testing.assert_array_equal(flagging_limits.transform(new_values), new_values)
    assert flagging_limits.flag(new_values)[:, 0].tolist() == [-1, 0, 0, 1]


@pytest.mark.parametrize(
    ("normalization", "expected"),
    [
        ("log", np.log([[1 / 4, 1], [1, 4], [9, 9]])),
        ("sqrt", [[-(3**0.5), 1], [0, 2], [8**0.5, 3]]),
    ],
)
def test_normalization_is_defined_for_negative_values(normalization, expected):
    values = np.array([[-3.0, 1], [0, 4], [8, 9]])
    np.testing.assert_allclose(OutlierLimits("none", normalization).fit_transform(values), expected)


@pytest.mark.parametrize("method", ["boxplot", "sd"])
@pytest.mark.parametrize("normalization", ["none", "zscore", "log", "sqrt"])
def test_save_and_load_round_trip_exactly(tmp_path, method, normalization):
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"jitter": rng.lognormal(size=50), "hnr": rng.normal(5, 9, 50), "flat": 0.1, "null": np.nan}
    )
    path = tmp_path / "limits.json"
    fitted_limits = OutlierLimits(method, normalization).fit(table)
    fitted_limits.save(path)
    loaded_limits = OutlierLimits.load(path)
    np.testing.assert_array_equal(
        loaded_limits.transform(3 * table), fitted_limits.transform(3 * table)
    )
    assert not fitted_limits.flag(table)[:, 2:].any()
    stored_column = json.loads(path.read_text())["columns"]["jitter"]
    assert stored_column["n_above"] == (table["jitter"] > stored_column["upper"]).sum()


@pytest.mark.slow
@settings(derandomize=True, deadline=None, max_examples=300)
@given(st.data(), JSON_VALUES)
def test_load_of_corrupt_file_raises_or_returns_same_limits(tmp_path_factory, data, replacement):
    path = tmp_path_factory.getbasetemp() / "fuzzed.json"
    fitted_limits = OutlierLimits("sd", "zscore").fit(VALUES)
    fitted_limits.save(path)
    content = json.loads(path.read_text())
    mapping = data.draw(st.sampled_from([content, content["columns"], content["columns"]["x0"]]))
    mapping[data.draw(st.sampled_from(sorted(mapping)))] = replacement
    path.write_text(json.dumps(content))
    try:
        loaded_limits = OutlierLimits.load(path)
    except SvdcurateError as error:
        message = str(error)
        assert "fuzzed.json" in message
    else:
        np.testing.assert_allclose(loaded_limits.upper_, fitted_limits.upper_)
