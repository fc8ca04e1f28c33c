"""The validation of a feature group's result."""

import pytest

from svdcurate.features.base import FeatureGroup, FeatureResult


def test_extract_features_rejects_undeclared_column_and_flag():
    group = FeatureGroup(lambda _: FeatureResult({"gne": 0.9}, ("odd",)), columns={})
    with pytest.raises(ValueError, match=r"Undeclared columns or flags: \['gne', 'odd'\]"):
        group.extract_features(None)
