from svdcurate.features.probe import find_changed_measures, measure_probe_signal
from svdcurate.features.settings import MeasurementSettings


def test_only_the_measured_groups_are_compared():
    settings = MeasurementSettings.parse(features=["cpps"])
    stored_values = {**measure_probe_signal(settings), "mfcc_c1_mean": 4.5}
    assert find_changed_measures(stored_values, settings) == []
    stored_values["cpps_db"] += 1
    assert find_changed_measures(stored_values, settings) == ["cpps_db"]
