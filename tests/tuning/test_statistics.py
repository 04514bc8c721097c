import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tuning import Test
from tuning.models.estimate import Summariser
from tuning.models.utility import utilities
from tuning.models.warp import warp


def summary(values, instances=None, **options):
    indices = instances if instances is not None else [None] * len(values)
    tests = [Test(0, 0, {}, 1, instance_index=i, value=v) for v, i in zip(values, indices, strict=True)]
    return Summariser(**options).estimate(tests)


def test_a_symmetric_sample_gets_students_interval_and_the_sign_tests():
    half = np.random.default_rng(1).normal(size=15)
    values = [*(5 + half), *(5 - half)]
    estimate = summary(values, quantile=0.1)
    assert (estimate.low, estimate.high) == pytest.approx(stats.ttest_1samp(values, 0).confidence_interval())
    assert (estimate.median_low, estimate.median_high) == stats.quantile_test(values).confidence_interval()
    assert estimate.median == pytest.approx(np.median(values))
    assert estimate.utility == pytest.approx(np.quantile(values, 0.1, method="hazen"))
    assert (estimate.worst, summary(values, maximize=True).worst) == (max(values), min(values))


def test_the_interval_allows_for_skew():
    samples, mean = np.random.default_rng(1).lognormal(0, 1.5, (1000, 30)), np.exp(1.5**2 / 2)
    ours = np.mean([(e := summary(values)).low <= mean <= e.high for values in samples])
    low, high = stats.ttest_1samp(samples, 0, axis=1).confidence_interval()
    assert ours > 0.87 > 0.8 > np.mean((low <= mean) & (mean <= high))


def test_instances_weigh_the_same_and_their_levels_are_not_noise():
    estimate = summary([1.0, 1.2, 0.8, 1.0, 901.1, 900.9], [0, 0, 0, 0, 1, 1])
    assert estimate.mean == pytest.approx(451)
    assert estimate.high - estimate.low < 2


def test_failures_are_counted_and_huge_values_do_not_overflow():
    estimate = summary([1e300, None, 3e300, 2e300])
    assert (estimate.mean, estimate.n, estimate.failures) == (pytest.approx(2e300), 4, 1)
    assert estimate.high == pytest.approx(2e300 + stats.t.ppf(0.975, 2) * 1e300 / 3**0.5)
    assert summary([None, None]) is None


@given(st.lists(st.floats(-1e150, 1e150), min_size=1, max_size=30))
def test_the_warp_keeps_the_order_and_stays_small(values):
    warped = warp(np.array(values))
    assert (np.diff(warped[np.argsort(values)]) >= 0).all()
    assert warped.min() == 0 and warped.max() < len(values)


def test_a_full_table_gives_the_plain_utility():
    values = np.random.default_rng(0).normal(size=(4, 5))
    by_instance = (values[:, :4].mean(1) + values[:, 4]) / 2
    assert utilities(values, np.array([0, 0, 0, 0, 1]), None) == pytest.approx(by_instance)
    assert utilities(values, np.zeros(5), 0.5) == pytest.approx(np.median(values, axis=1))


def test_gaps_are_filled_from_each_instances_level_and_scale():
    quality, scales = np.random.default_rng(0).random(12), np.array([1, 1e3, 1e-2, 10])
    full = np.array([0, 900, -5, 3]) + scales * quality[:, None]
    values = np.where((quality[:, None] < np.quantile(quality, [1, 0.8, 0.6, 0.4]) + 1e-9), full, np.nan)
    assert utilities(values, np.arange(4), None) == pytest.approx(full.mean(1))


def test_a_seed_that_shifts_everyone_favours_nobody():
    values = np.arange(6.0)[:, None] + [0, 0, 100, 50]
    values[3:, 2:] = np.nan  # the worst three left the race before the hard seeds came
    assert utilities(values, np.zeros(4), None) == pytest.approx(np.arange(6))
