"""A study goes by the target's own times or by the clock, so a run that gives up never looks fast."""

import itertools
import random

import pytest

from tests.tuning.common import PLANE, finish
from tuning import CMAES, NoisyKriging, RandomSearch, Study, TuningError, compare, estimate, load, tune

QUICK = {"seed": 5, "tuner": RandomSearch()}


def nodes(params, seed):
    return 40 + 90 * params["x"] + 10 * random.Random(seed).random()


def search(params, seed):
    """It gives up where `y` is high, with a value that would win."""
    return {"value": 0} if params["y"] > 0.6 else {"value": 1 + params["x"], "time": nodes(params, seed)}


@pytest.mark.parametrize(
    ("options", "tuner"),
    [
        *itertools.product(
            [{"objective": "time", "timeout": 900}], [NoisyKriging(), CMAES(), RandomSearch()]
        ),
        ({"objective": ["value", "time"]}, RandomSearch()),
        ({"require": {"time": (None, 100)}}, RandomSearch()),
        ({"compute_time": 9_000}, RandomSearch()),
    ],
    ids=str,
)
@pytest.mark.parametrize("silent", [0, 6, 30])  # the first tests, which give up wherever they are
def test_a_run_without_the_time_that_others_report_has_failed(options, tuner, silent, tmp_path):
    options = {"budget": 110, "seed": 5, "tuner": tuner, "path": tmp_path} | options
    for stop in (silent, silent + 9, 999):  # It is resumed before and after the first report.
        with Study(PLANE, **options) as study:
            while (test := study.next()) and test.number < stop:
                study.tell(test, {"value": 0} if test.number < silent else search(test.params, test.seed))
    result = load(tmp_path)
    assert result.tests == study.result().tests and result.best["y"] <= 0.6
    assert all(test.status == "failed" for test in result.tests if "time" not in test.metrics)
    assert result.estimates["time"].mean > 40


def test_a_first_report_after_the_search_is_refused():
    study = Study(PLANE, budget=50, objective="time", capping=False, **QUICK)
    with pytest.raises(TuningError, match="went by the clock"):
        while test := study.next():
            study.tell(test, {"time": 7} if test.phase == "validation" else {})


def unlucky(params, seed):
    return {} if seed % 3 == 0 else {"time": nodes(params, seed)}


@pytest.mark.parametrize("seed", range(4))
def test_an_estimate_prices_the_runs_without_a_time(seed):
    seeds, options = [], {"tests": 30, "objective": "time", "penalty": 800, "seed": seed}
    estimate(lambda params, seed: seeds.append(seed), {"x": 0}, **options)
    found = estimate(unlucky, {"x": 0}, **options)
    assert found.failures == sum(seed % 3 == 0 for seed in seeds) > 0 and found.worst == 800


def test_a_comparison_prices_the_runs_without_a_time():
    sizes = {"budget": 40, "repeats": 2, "scoring": 12, "checkpoints": 0, "defaults": {"x": 0.5, "y": 0.5}}
    found = compare(
        unlucky,
        PLANE,
        {"random": RandomSearch()},
        objective="time",
        penalty=800,
        capping=False,
        seed=1,
        **sizes,
    )
    for trial in (*found.repeats, found.baseline):
        assert trial.failures and all(test.failed == (test.seed % 3 == 0) for test in trial.scored)


def test_a_plain_number_from_a_target_with_a_limit_is_its_time():
    def counting(params, seed, *, limit):
        return min(limit, nodes(params, seed))

    study = Study(PLANE, **(options := {"budget": 50, "objective": "time", "timeout": 120, **QUICK}))
    while test := study.next():
        study.tell(test, counting(test.params, test.seed, limit=test.limit))
    assert tune(counting, PLANE, **options).tests == study.result().tests
    assert 40 < estimate(counting, {"x": 0}, tests=5, objective="time").mean < 50


@pytest.mark.parametrize(
    "options", [{"objective": ["value", "time"]}, {"require": {"time": (None, 70)}}], ids=str
)
def test_the_timeout_bounds_a_reported_time_beside_other_metrics(options):
    def target(params, seed):
        return {"value": -params["x"], "time": nodes(params, seed)}

    tests = finish(Study(PLANE, budget=70, timeout=95, **options, **QUICK), target).tests
    assert {(test.status, nodes(test.params, test.seed) > 95) for test in tests} == {
        ("ok", False),
        ("timeout", True),
    }
