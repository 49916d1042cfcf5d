import numpy as np
import pytest
from scipy.stats import false_discovery_control

from surfcompare.nulls.covariates import (
    BORDER_COVARIATE,
    SHORT_RANGE_COVARIATES,
    SHORT_RANGE_GAIN,
    SIZE_COVARIATE_COUNT,
)
from surfcompare.stats.chance import ADJUSTMENT_UNCERTAINTY, NullDraws, estimate_chance, estimate_mean_chance
from surfcompare.stats.p_values import adjust_false_discovery_rate
from surfcompare.stats.regression import RIDGE_PENALTY, predict_at_target


def test_prediction_matches_ridge_regression_with_missing_values():
    rng, count = np.random.default_rng(0), SHORT_RANGE_COVARIATES.stop + 5
    covariates, target = (
        rng.normal(size=(300, count)) * rng.uniform(0.1, 2, count),
        rng.normal(size=count) + 3,
    )
    values = rng.normal(size=(300, 3))
    values[::3, 1] = values[:, 2] = np.nan
    # A constant covariate changes nothing.
    fit = predict_at_target(values, np.c_[covariates, np.ones(300)], np.r_[target, 5], uses_borders=True)
    for column in (0, 1):
        rows = ~np.isnan(values[:, column])
        y, means = values[rows, column], covariates[rows].mean(axis=0)
        design, point = np.c_[np.ones(len(y)), covariates[rows] - means], np.r_[1, target - means]
        point[1:][SHORT_RANGE_COVARIATES] *= SHORT_RANGE_GAIN
        is_geometric = np.arange(1 + count) > SIZE_COVARIATE_COUNT
        mean_square_sum = np.linalg.lstsq(design[:, ~is_geometric], design[:, is_geometric])[1].mean()
        solver = np.linalg.solve(
            design.T @ design + np.diag(RIDGE_PENALTY * mean_square_sum * is_geometric), design.T
        )
        residual_maker = np.eye(len(y)) - design @ solver
        assert fit.value[column] == pytest.approx(point @ solver @ y)
        assert fit.geometric_term[column] == pytest.approx((point * is_geometric) @ solver @ y)
        assert fit.leverage[column] == pytest.approx(((point @ solver) ** 2).sum())
        assert fit.residuals[rows, column] == pytest.approx(
            residual_maker @ y / np.linalg.norm(residual_maker, axis=1)
        )
    assert np.isnan(fit.value[2])


def test_border_covariate_serves_only_the_marked_statistics():
    covariates = np.random.default_rng(0).normal(size=(100, SIZE_COVARIATE_COUNT))
    values, target = covariates[:, [BORDER_COVARIATE] * 2], covariates.mean(axis=0)
    target[BORDER_COVARIATE] = 7
    fit = predict_at_target(values, covariates, target, np.array([True, False]))
    assert fit.value == pytest.approx([7, values.mean()])


def test_draws_without_covariates_are_unchanged():
    values = np.random.default_rng(0).normal(size=(400, 2))
    estimate = estimate_chance(
        np.array([1.0, -1.0]),
        [NullDraws(values, np.empty((400, 0)), np.empty(0))],
        None,
        np.array([False, True]),
    )
    assert np.array_equal(estimate.draws, values)
    assert estimate.chance == pytest.approx(values.mean(axis=0))
    assert estimate.chance_se == pytest.approx(values.std(axis=0, ddof=1) / 20)
    assert estimate.p == pytest.approx(
        (1 + np.array([(values[:, 0] >= 1).sum(), (values[:, 1] <= -1).sum()])) / 401
    )


def test_estimate_is_unbiased_and_its_standard_error_is_right_in_a_linear_model():
    rng, statistic_count = np.random.default_rng(0), 2000
    covariates, target = rng.normal(size=(200, 10)), np.full(10, 3.0)
    slopes = np.full((10, statistic_count), 0.1)
    values = covariates @ slopes + rng.normal(size=(200, statistic_count))
    size_term, geometric_term = (
        0.3 * SIZE_COVARIATE_COUNT,
        0.3 * (10 - SIZE_COVARIATE_COUNT) * SHORT_RANGE_GAIN,
    )
    observed = target @ slopes + rng.normal(size=statistic_count)
    estimate = estimate_chance(observed, [NullDraws(values, covariates, target, uses_borders=True)])
    assert estimate.chance.mean() == pytest.approx(size_term + geometric_term / (1 + RIDGE_PENALTY), abs=0.05)
    assert estimate.chance_se.mean() == pytest.approx(estimate.chance.std(), rel=0.1)
    expected_variance = 1 + estimate.chance.var() + (geometric_term * ADJUSTMENT_UNCERTAINTY) ** 2
    assert estimate.draws.var(axis=0).mean() == pytest.approx(expected_variance, rel=0.05)
    assert 0.01 < (estimate.p < 0.05).mean() < 0.05


def test_mean_chance_ignores_differences_between_pairs():
    rng = np.random.default_rng(0)
    pair_effects = rng.normal(size=(100, 1, 2, 1))
    noise = rng.normal(size=(100, 4, 2, 1))
    # Within a pair the slope is 1, and between pairs it is -1.
    chance, chance_se = estimate_mean_chance(
        noise - pair_effects, noise + pair_effects, pair_effects[:, 0] + 2
    )
    assert chance == pytest.approx(2 - pair_effects.mean())
    assert chance_se == pytest.approx(np.sqrt(1.25 / 200), rel=0.2)


def test_false_discovery_rate_matches_scipy():
    p = np.random.default_rng(0).random(50) ** 4
    assert adjust_false_discovery_rate(np.r_[p, np.nan])[:-1] == pytest.approx(false_discovery_control(p))
    assert adjust_false_discovery_rate(p, 80) == pytest.approx(
        false_discovery_control(np.r_[p, np.ones(30)])[:50]
    )


def test_adjusted_values_stay_in_the_range_of_the_statistic():
    covariates = np.random.default_rng(0).random((200, 1))
    null_draws = [NullDraws(np.c_[covariates, 1 - covariates], covariates, np.array([3.0]))]
    estimate = estimate_chance(np.array([1.0, 0.0]), null_draws, maximum=1)
    assert list(estimate.chance) == [1, 0]
    assert (estimate.draws.min(), estimate.draws.max()) == (0, 1)
