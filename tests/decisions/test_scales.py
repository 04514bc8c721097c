"""Instances of unlike scale: the geometric mean, and gains in percent and by group."""

import random

import numpy as np
import pytest
from scipy import stats

from tuning import (
    CMAES,
    REVAC,
    SPO,
    NoisyKriging,
    RandomSearch,
    Real,
    Space,
    TuningError,
    evaluate,
    load,
    tune,
)

SPACE, DEFAULTS, SIZES = Space(x=Real(0, 1), y=Real(0, 1)), {"x": 0.9, "y": 0.1}, [1, 2, 3, 1_000]


def mean(params, size):
    """The three small instances want x = 0.2, and the large one 0.8."""
    return size * (1 + 9 * (params["x"] - (0.2 if size < 10 else 0.8)) ** 2 + (params["y"] - 0.5) ** 2)


def target(params, seed, size):
    return mean(params, size) * random.Random(f"{params}{seed}").lognormvariate(0, 0.05)


def truth(params):
    return stats.gmean([mean(params, size) for size in SIZES])


@pytest.fixture(scope="module")
def result(tmp_path_factory):
    options = {"instances": SIZES, "utility": "geometric", "path": tmp_path_factory.mktemp("study")}
    return tune(target, SPACE, budget=200, seed=1, defaults=DEFAULTS, **options)


@pytest.mark.parametrize("tuner", [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()], ids=repr)
def test_every_tuner_weighs_the_instances_alike(tuner):
    budget = 120 if isinstance(tuner, NoisyKriging) else 400
    best = tune(target, SPACE, budget=budget, seed=1, instances=SIZES, utility="geometric", tuner=tuner).best
    assert best["x"] < 0.5  # The plain mean is best at 0.8.


def test_times_are_capped_and_weighed_alike():
    def timed(params, seed, size, *, limit):
        return min(target(params, seed, size) / 1e4, limit)

    options = {"instances": SIZES, "utility": "geometric", "objective": "time", "timeout": 1, "seed": 1}
    result = tune(timed, SPACE, budget=200, defaults=DEFAULTS, **options)
    assert result.best["x"] < 0.4 and any(test.status == "capped" for test in result.tests)
    assert result.speedup.ratio == pytest.approx(truth(DEFAULTS) / truth(result.best), rel=0.1)
    assert result.relative_gain.low == pytest.approx(1 - 1 / result.speedup.low)
    assert result.landscape().predict(result.best).mean == pytest.approx(truth(result.best) / 1e4, rel=0.1)


def test_all_figures_are_geometric_means(result):
    ours, theirs = (stats.gmean([test.value for test in tests]) for tests in result.checks)
    assert (result.estimate.utility, result.gain.utility) == pytest.approx((ours, theirs - ours))
    assert result.relative_gain.value == pytest.approx(1 - ours / theirs)
    assert load(result.path).gain == result.gain
    assert result.believed == pytest.approx(ours, rel=0.1)
    for ranked in result.top(3):
        assert ranked.utility == pytest.approx(truth(ranked.params), rel=0.1)
    region, (cost, *_) = result.landscape().good_region(tolerance=1), result.changes().needed["x"]
    assert region.limit == pytest.approx(result.top(1)[0].utility + 1)
    assert cost == pytest.approx(truth(result.best | {"x": 0.9}) - ours, rel=0.25)


def test_gains_are_given_by_group_and_instance(result):
    small, large = result.by_group({1: "small", 2: "small", 3: "small", 1_000: "large"})
    assert (small.group, large.group) == ("small", "large") and large.gain.high < 0 < small.gain.low
    instance, estimate, baseline = row = result.by_instance[-1]
    assert (instance, estimate, baseline, row.gain) == (1_000, *large[1:])
    assert str(row.gain.relative) in str(result)
    with pytest.raises(TuningError, match="no entry for the instance 1000"):
        result.by_group({1: "small", 2: "small", 3: "small"})


def test_a_value_of_zero_stops_the_study_and_loses_nothing(tmp_path):
    def reaching(params, seed):
        return max(0.0, params["x"] - 0.05)

    with pytest.raises(TuningError, match="needs values above 0, but a test's value is 0") as refusal:
        tune(reaching, SPACE, budget=100, seed=1, utility="geometric", path=tmp_path)
    assert load(tmp_path).tests == refusal.value.result.tests != []
    with pytest.raises(TuningError, match="an earlier test's value is -1"):
        tune(reaching, SPACE, budget=100, utility="geometric", earlier=[DEFAULTS | {"value": -1}])


@pytest.mark.parametrize(
    ("utility", "maximize", "sign"),
    [
        ("mean", False, 1),
        ("mean", True, 1),
        ("mean", False, -1),
        ("geometric", True, 1),
        ("median", False, 1),
    ],
)
def test_the_relative_gain_holds_the_truth_and_agrees_with_the_gain(utility, maximize, sign):
    def scaled(params, seed, size):
        return sign * size * params["factor"] * random.Random(f"{params}{seed}").lognormvariate(0, 0.2)

    share, covered = 0.1 * sign * (1 if maximize else -1), []
    vectors, options = {"a": {"factor": 1.1}, "b": {"factor": 1}}, {"utility": utility, "maximize": maximize}
    for seed in range(60):
        sizes = np.random.default_rng(seed).lognormal(0, 1, 30).tolist()
        gain = evaluate(scaled, vectors, tests=30, instances=sizes, seed=seed, **options).gain("a", "b")
        covered.append(gain.relative.low <= share <= gain.relative.high)
        assert np.sign(gain.relative).tolist() == np.sign(gain.with_interval).tolist()
    assert sum(covered) >= 52


def test_values_of_both_signs_have_no_relative_gain():
    assert (
        tune(lambda p, seed: p["x"] - 0.5, SPACE, budget=30, seed=1, defaults=DEFAULTS).relative_gain is None
    )
