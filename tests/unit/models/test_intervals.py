"""Each 95% interval covers the true value in at least 92% of simulated studies."""

import numpy as np
import pytest
from scipy.stats import binomtest

from svdcurate.analysis.describe.effect_size import estimate_effect
from svdcurate.models.metrics.classification import score_predictions
from tests.support import simulation

MIN_COVERAGE = 0.92
STUDY_COUNT = 150


def assert_coverage(simulate, max_width, **settings):
    summary = simulation.measure_coverage(simulate, STUDY_COUNT, **settings)
    assert summary["coverage"].min() >= MIN_COVERAGE, summary
    assert summary["width"].max() <= max_width, summary


@pytest.mark.parametrize(("correct_count", "case_count"), [(6, 6), (5, 6), (0, 6), (30, 40)])
def test_sensitivity_interval_equals_clopper_pearson(correct_count, case_count):
    margins = np.where(np.arange(case_count) < correct_count, 1.0, -1.0)
    result = score_predictions(simulation.build_predictions(np.ones(case_count), margins[None]))
    expected = binomtest(correct_count, case_count).proportion_ci()
    actual = (result["sensitivity_low"], result["sensitivity_high"])
    assert actual == pytest.approx(tuple(expected), abs=0.04)


def test_uar_interval_has_width_without_errors():
    labels = np.tile([0, 1], 6)
    result = score_predictions(simulation.build_predictions(labels, labels[None] - 0.5))
    assert result["uar"] == result["uar_high"] == 1
    assert 0.7 < result["uar_low"] < 0.8


@pytest.mark.slow
@pytest.mark.parametrize(
    ("control_count", "separation", "repeat_count"), [(6, 2.56, 1), (6, 4, 3), (30, 2, 1)]
)
def test_classification_intervals_cover_true_value(control_count, separation, repeat_count):
    assert_coverage(
        simulation.simulate_classifier,
        max_width=0.85,
        case_count=6,
        control_count=control_count,
        separation=separation,
        repeat_count=repeat_count,
    )


@pytest.mark.slow
def test_out_of_fold_intervals_cover_true_value_at_chance():
    assert_coverage(
        simulation.simulate_cross_validation, 0.5, class_size=20, separation=0, feature_count=6
    )


@pytest.mark.slow
@pytest.mark.parametrize("separations", [(4, 3), (3, 1)])
def test_paired_difference_intervals_cover_true_value(separations):
    assert_coverage(simulation.simulate_paired_models, 1.1, class_size=6, separations=separations)


@pytest.mark.slow
def test_room_stratified_auc_interval_covers_true_value():
    assert_coverage(simulation.simulate_beyond_room, 0.7, class_size=6, separation=3)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("distribution", "max_sessions"), [("normal", 3), ("skewed", 1), ("bimodal", 1)]
)
def test_rating_intervals_cover_true_value(distribution, max_sessions):
    assert_coverage(
        simulation.simulate_ratings,
        max_width=0.7,
        speaker_count=12,
        slope=1,
        noise_sd=0.2,
        distribution=distribution,
        max_sessions=max_sessions,
    )


@pytest.mark.slow
def test_out_of_fold_rating_intervals_cover_true_value():
    assert_coverage(simulation.simulate_cross_validated_ratings, 1.1, speaker_count=30, slope=1)


@pytest.mark.slow
@pytest.mark.parametrize("distribution", ["normal", "lognormal"])
@pytest.mark.parametrize(("class_size", "max_width"), [(6, 5.5), (40, 1.6)])
def test_effect_interval_covers_true_value(distribution, class_size, max_width):
    assert_coverage(
        simulation.simulate_effect,
        max_width,
        effect=3,
        case_count=class_size,
        control_count=class_size,
        distribution=distribution,
    )


@pytest.mark.slow
@pytest.mark.parametrize("distribution", ["normal", "lognormal"])
@pytest.mark.parametrize(("class_size", "effect"), [(6, 3), (40, 3), (40, 6)])
def test_estimate_effect_does_not_saturate_for_large_effects(distribution, class_size, effect):
    rng = np.random.default_rng(0)
    studies = [
        simulation.draw_groups(rng, class_size, class_size, effect, distribution) for _ in range(80)
    ]
    effects = [estimate_effect(rows, "value")["effect"] for rows in studies]
    assert np.mean(effects) == pytest.approx(effect, rel=0.1)
