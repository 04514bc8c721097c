"""Every way to an interval gives the same one, which holds the truth and stays within what is possible."""

import math
import random

import numpy as np
import pytest
from scipy import stats

from experiments.bench import intervals
from tests.tuning.common import PLANE, distance, finish, noise
from tuning import CMAES, Choice, RandomSearch, Space, Study, ablation, estimate, scan, tune

POOR = {"x": 0.95, "y": 0.1}


def coin(rate, loss=False, win=True):
    return lambda params, seed: win if random.Random(seed).random() < rate else loss


@pytest.mark.parametrize(("rate", "loss", "win"), [(0, 0, 1), (0.7, False, True), (1, 0, 1), (0.8, -1, 1)])
def test_wins_and_losses_get_clopper_and_pearsons_interval_by_every_way(rate, loss, win):
    target = coin(rate, loss, win)
    grid = scan(target, PLANE, "x", through=POOR, points=2, tests=14, seed=2)
    tuned = tune(target, PLANE, budget=60, validation=14, tuner=RandomSearch(), seed=2).estimate
    alone = estimate(target, POOR, tests=14, seed=2)
    stop = ablation(target, PLANE, POOR, {"x": 0.5, "y": 0.1}, tests=14, seed=2).path[0].estimate
    figures = [(one.mean, one.low, one.high) for one in (tuned, alone, stop)]
    for mean, *ends in [*figures, (grid.utility[0], grid.low[0], grid.high[0])]:
        exact = stats.binomtest(round(14 * (mean - loss) / (win - loss)), 14).proportion_ci()
        assert ends == pytest.approx(loss + (win - loss) * np.array(exact))


def test_a_gain_in_wins_has_some_width_though_all_pairs_agree_and_none_against_itself():
    def run(defaults):
        space = Space(mode=Choice(["old", "new"]))
        options = {"budget": 200, "validation": 6, "maximize": True, "tuner": RandomSearch(), "seed": 1}
        return tune(lambda p, seed: p["mode"] == "new", space, defaults={"mode": defaults}, **options).gain

    gain, none = run("old"), run("new")
    assert 0 < gain.low < 0.6 and gain.mean == gain.high == 1
    assert none.low == none.high == 0


def test_no_interval_of_a_time_leaves_what_is_possible():
    def solver(params, seed):
        return {"time": times.pop()}

    times = [2, 3, 300, 1, 2]
    found = estimate(solver, POOR, tests=5, objective="time")
    assert found.low == found.median_low == 0 < found.mean


@pytest.mark.parametrize("instances", [None, [1, 2, 3]])
def test_a_scan_of_exact_values_has_no_width(instances):
    options = {"through": POOR, "deterministic": True, "instances": instances}
    grid = scan(lambda params, seed, size=1: size * params["y"], PLANE, "y", **options)
    assert (grid.low == grid.utility).all() and (grid.high == grid.utility).all()


def test_par10_allows_for_timeouts_only_where_the_times_make_them_likely():
    def width(spread, timeout):
        study = Study(
            PLANE,
            budget=50,
            validation=12,
            objective="time",
            timeout=timeout,
            capping=False,
            tuner=RandomSearch(),
            seed=3,
        )
        found = finish(study, lambda params, seed: 30 + spread * (seed % 11 - 5)).estimate
        assert found.failures == 0 and found.high <= 10 * timeout
        return found.high - found.low

    assert width(4, 55) > 3 * width(4, 500)
    assert width(0.1, 55) == pytest.approx(width(0.1, 500))
    assert width(4, 500) == width(4, math.inf)


@pytest.mark.parametrize("case", ["Win rate 0.99", "PAR10, one instance near the timeout", "0.1 quantile"])
def test_intervals_hold_the_truth(case):
    """With a coverage of 95%, over 4 misses in 20 studies have a chance of 0.3%."""
    assert intervals.scores(case, range(20), CMAES())[:, :2].sum(0).min() >= 16


@pytest.mark.parametrize(("utility", "name"), [("median", "median"), (0.45, "0.45 quantile")])
@pytest.mark.parametrize("maximize", [False, True])
def test_the_gain_and_the_verdict_are_about_the_utility(utility, name, maximize):
    def target(params, seed):
        disaster = 500 * (noise(params, seed) > 1.3)
        return (-1 if maximize else 1) * (10 * distance(params) + noise(params, -seed) / 10 + disaster)

    options = {"utility": utility, "maximize": maximize, "defaults": POOR, "validation": 30}
    result = tune(target, PLANE, budget=200, tuner=RandomSearch(), seed=4, **options)
    gain, truth = result.gain, 10 * (distance(POOR) - distance(result.best))
    assert gain.utility == pytest.approx(abs(result.baseline.utility - result.estimate.utility))
    assert gain.low < 0 < gain.utility_low < truth < gain.utility_high
    assert f"Gain in the {name} over the defaults" in str(result) and "may be chance" not in str(result)


def test_the_speedup_is_about_the_utility():
    def solver(params, seed):
        return {"time": (1 + 5 * distance(params)) * np.exp(noise(params, seed) / 5)}

    options = {"objective": "time", "timeout": 50, "utility": "median", "defaults": POOR, "validation": 15}
    result = tune(solver, PLANE, budget=120, tuner=RandomSearch(), seed=1, **options)
    assert result.speedup.ratio == pytest.approx(result.baseline.median / result.estimate.median)
    assert 1 < result.speedup.low < result.speedup.ratio < result.speedup.high < 10


def test_a_quantiles_interval_is_the_sign_tests():
    found = estimate(noise, POOR, tests=45, seed=1, utility=0.2)
    values = []
    estimate(lambda *test: values.append(noise(*test)) or 0, POOR, tests=45, seed=1)
    assert (found.utility_low, found.utility_high) == stats.quantile_test(values, p=0.2).confidence_interval()


@pytest.mark.parametrize("tuner", [None, CMAES()])
@pytest.mark.parametrize("require", [{"legal": (1, None)}, {"clashes": (None, 0)}])
def test_a_requirement_that_must_always_hold_is_approached_and_confirmed(tuner, require):
    def target(params, seed):
        clashes = max(0, int(np.ceil(10 * (params["x"] - 0.6))))
        value = params["x"] - abs(params["y"] - 0.5) / 10 + noise(params, seed) / 100
        return {"value": value, "legal": not clashes, "clashes": clashes}

    result = tune(target, PLANE, budget=150, maximize=True, require=require, tuner=tuner, seed=2)
    assert (0.52 if tuner is None else 0.4) < result.best["x"] <= 0.6
    assert result.feasible is True and "met in all 30 validation tests" in str(result)


def test_one_miss_refutes_a_requirement_that_must_always_hold():
    def target(params, seed):
        return {"value": params["x"], "legal": noise(params, seed) < 1.2}

    result = tune(target, PLANE, budget=200, require={"legal": (1, None)}, tuner=RandomSearch(), seed=1)
    assert 0.7 < result.estimates["legal"].mean < 1 and result.feasible is False


@pytest.mark.parametrize("instances", [None, [1, 2]])
def test_a_target_that_ignores_its_seed_is_told_so(instances):
    def study(target):
        return tune(target, PLANE, budget=80, instances=instances, tuner=RandomSearch(), seed=1)

    fixed = study(lambda params, seed, size=1: size * distance(params))
    assert "seems to ignore its seed" in str(fixed) and "hold for new seeds" not in str(fixed)
    assert "seems to ignore its seed" in str(estimate(lambda params, seed: 2.5, POOR, tests=6))
    # The winner always finds the optimum, but the seed matters to other vectors.
    reliable = study(
        lambda params, seed, size=1: max(0.0, params["x"] - 0.5) * (2 + noise(params, seed) ** 2)
    )
    assert "hold for new seeds" in str(reliable) and reliable.estimate.high > 0
