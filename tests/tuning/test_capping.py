"""Tuning for speed. `bench speed` measures its quality, and `bench traps` counts wrong winners."""

import math
import random
import statistics
import time

import numpy as np
import pytest
from scipy import stats

from tuning import (
    CMAES,
    REVAC,
    SPO,
    Choice,
    NoisyKriging,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    Test,
    TuningError,
    load,
    tune,
)
from tuning._base.records import Outcome
from tuning.models.estimate import Summariser

SPACE = Space(x=Real(0, 1), y=Real(0, 1))
TIMEOUT = 200


def solver(params, seed, instance=1, *, limit):
    """At best it needs `instance`, and over a third of the space times out."""
    mean = instance * math.exp(12 * abs(params["x"] - 0.3) + params["y"])
    return {"time": min(limit, mean * random.Random(f"{seed} {params}").lognormvariate(0, 0.3))}


def run(target=solver, space=SPACE, stop=None, **options):
    with Study(space, **{"objective": "time", "timeout": TIMEOUT, "seed": 1} | options) as study:
        while stop != len(study.history.tests.arrivals) and (test := study.next()):
            instance = () if test.instance_index is None else (test.instance,)
            study.tell(test, target(test.params, test.seed, *instance, limit=test.limit or math.inf))
        return study.result()


def total(result, phase=None):
    return sum(test.time for test in result.tests if phase in (None, test.phase))


@pytest.mark.parametrize("tuner", [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()], ids=repr)
def test_capping_saves_time_and_a_capped_test_is_no_failure(tuner):
    options = {"tuner": tuner, "budget": 160, "defaults": {"x": 0.6, "y": 0.5}}
    result = run(**options)
    capped = [test for test in result.tests if test.status == "capped"]
    assert capped and all(t.value is None and not t.failed and t.time == t.limit < TIMEOUT for t in capped)
    assert all(test.limit == TIMEOUT for test in result.tests if test.phase == "validation")
    assert abs(result.best["x"] - 0.3) < 0.12 and "failed." not in str(result)
    assert total(result, "search") < 0.6 * total(run(**options, capping=False), "search")
    assert result.speedup.low > 3 and result.estimate.solved.share == 1


def test_limits_start_short_and_follow_the_instance():
    result = run(budget=200, instances=[0.05, 5])
    assert result.tests[0].limit == pytest.approx(TIMEOUT / 64, rel=0.01)
    late = [test for test in result.tests[60:] if test.limit < TIMEOUT]  # The incumbent is not capped.
    easy, hard = (statistics.median(t.limit for t in late if t.instance == size) for size in (0.05, 5))
    assert 0.1 < easy < 1 and 10 < hard < 100


def test_limits_rise_until_a_test_finishes_or_the_study_gives_up():
    slow = run(lambda params, seed, limit: {"time": min(limit, 150 + params["x"])}, budget=80)
    assert slow.estimate.mean < 151 and slow.tests[0].status == "capped"
    with pytest.raises(TuningError, match="did not finish within its limit of 200"):
        run(lambda params, seed, limit: {"time": limit}, budget=200)


def test_a_choice_that_is_fastest_as_a_rule_loses_by_its_rare_timeouts():
    def target(params, seed, limit):
        luck = random.Random(f"{seed} {params}")
        usual = (1 if params["risky"] else 2) * (1 + params["x"]) * luck.lognormvariate(0, 0.2)
        return {"time": limit if params["risky"] and luck.random() < 0.05 else min(limit, usual)}

    result = run(target, Space(risky=Choice([False, True]), x=Real(0, 1)), budget=300)
    assert not result.best["risky"]
    first = {(t.candidate, t.seed): t for t in reversed(result.tests)}
    assert any(t.status == "timeout" and first[t.candidate, t.seed].status == "capped" for t in result.tests)


@pytest.mark.parametrize("tuner", [NoisyKriging(), CMAES(), RandomSearch()], ids=repr)
def test_a_far_slower_choice_wins_over_one_that_times_out_on_half_the_seeds(tuner):
    def target(params, seed, limit):
        risky = math.inf if random.Random(seed).random() < 0.5 else 1
        return {"time": min(limit, risky if params["risky"] else 40)}

    assert run(target, Space(risky=Choice([False, True])), budget=80, tuner=tuner).best == {"risky": False}


def test_limits_stretch_until_a_slow_and_safe_choice_can_finish():
    def target(params, seed, limit):  # PAR10 is about 400 for the risky choice, and 20 to 40 for the other.
        usual = (1 if params["risky"] else 20) * (1 + params["x"])
        usual *= random.Random(f"{seed} {params}").lognormvariate(0, 0.3)
        return {
            "time": limit if params["risky"] and random.Random(seed).random() < 0.2 else min(limit, usual)
        }

    space, options = Space(risky=Choice([False, True]), x=Real(0, 1)), {"budget": 200, "validation": 0}
    winners = [run(target, space, tuner=RandomSearch(), seed=seed, **options).best for seed in range(1, 9)]
    assert sum(winner["risky"] for winner in winners) <= 2


def test_the_figures_are_par10_and_the_share_solved():
    result = run(budget=200, defaults={"x": 0.7, "y": 0.4}, tuner=RandomSearch(), validation=30)
    winner, defaults = ([10 * TIMEOUT if t.failed else t.time for t in side] for side in result.checks)
    solved = sum(time < TIMEOUT for time in defaults)
    assert 0 < solved < 30 and result.baseline.mean == pytest.approx(statistics.fmean(defaults))
    assert result.baseline.solved[1:] == pytest.approx(stats.binomtest(solved, 30).proportion_ci())
    assert result.speedup.ratio == pytest.approx(sum(defaults) / sum(winner))
    assert all(words in str(result) for words in ("PAR10", "solved 100%", "Speed-up", "stopped early"))


def test_the_interval_of_a_speedup_covers_the_truth():
    rng, instances = np.random.default_rng(1), np.arange(40) % 4
    samples = (rng.exponential([[3], [1]], (2, 40)) * (1 + instances) for _ in range(400))
    sides = (
        [[Test(k, 0, {}, k, None, k % 4, value=time) for k, time in enumerate(row)] for row in times]
        for times in samples
    )
    ratios = [Summariser().speedup(fast, slow) for slow, fast in sides]
    assert 0.92 < statistics.fmean(ratio.low < 3 < ratio.high for ratio in ratios) < 0.995


def test_a_deterministic_winner_is_validated_without_caps():
    def exact(params, seed, instance, limit):
        return solver(params, 0, instance, limit=limit)

    options = {"instances": [0.1, 1, 3], "deterministic": True, "defaults": {"x": 0.5, "y": 0.5}}
    result = run(exact, budget=90, **options)
    for params, estimate in ((result.best, result.estimate), (options["defaults"], result.baseline)):
        times = [exact(params, 0, size, TIMEOUT)["time"] for size in options["instances"]]
        assert estimate.mean == pytest.approx(statistics.fmean(times))


def test_reported_times_give_one_history_on_any_workers_and_after_a_resume(tmp_path):
    options = {"compute_time": 700, "tuner": CMAES(), "seed": 1}
    whole = run(**options)
    parallel = tune(solver, SPACE, objective="time", timeout=TIMEOUT, workers=2, progress=False, **options)
    run(path=tmp_path, stop=30, **options)
    run(path=tmp_path, **options)
    for result in (parallel, load(tmp_path)):
        assert result.tests == whole.tests and [t.limit for t in result.tests] == [
            t.limit for t in whole.tests
        ]
    assert total(whole) <= 700 and parallel.lookahead == 7


@pytest.mark.parametrize("seed", range(5))
def test_a_function_without_a_limit_that_reports_its_time_keeps_the_budget(seed):
    study = Study(
        SPACE, objective="time", timeout=TIMEOUT, compute_time=1_500, seed=seed, tuner=RandomSearch()
    )
    while test := study.next():  # This is how a worker judges it.
        study.tell(test, Outcome.timed(solver(test.params, test.seed, limit=TIMEOUT), 0, TIMEOUT))
    result = study.result()
    assert (
        total(result) <= 1_500 and result.estimate and {t.status for t in result.tests} == {"ok", "timeout"}
    )


def test_a_function_that_ignores_its_limit_is_stopped():
    def sleeper(params, seed):
        time.sleep(60 * params["slow"])

    options = {
        "budget": 10,
        "validation": 2,
        "defaults": {"slow": False},
        "tuner": RandomSearch(batch=4),
        "estimator": Repeat(1),
    }
    result = tune(
        sleeper, Space(slow=Choice([False, True])), objective="time", seed=1, progress=False, **options
    )
    assert result.best == {"slow": False} and result.lookahead is None
    assert {test.status for test in result.tests if test.params["slow"]} == {"capped"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"objective": 3}, "objective must be"),
        ({"objective": "time", "maximize": True}, "fastest"),
        ({}, "only with objective"),
    ],
)
def test_bad_settings_are_refused(options, message):
    with pytest.raises(TuningError, match=message):
        tune(solver, SPACE, budget=100, **options)


def test_limits_rise_on_an_instance_until_a_test_finishes_there():
    def uneven(params, seed, instance, *, limit):
        return {"time": min(limit, instance * (1 + params["x"]))}

    # No test of full length is affordable, so nothing else can show how hard the last instance is.
    options = {"instances": [0.1, 0.1, 0.1, 10], "timeout": 100, "compute_time": 400, "budget": 60}
    tests = [test for seed in (1, 2, 3) for test in run(uneven, seed=seed, validation=0, **options).tests]
    assert any(test.instance == 10 and test.value is not None for test in tests)


def test_a_small_budget_is_not_spent_on_finding_the_first_limit():
    def near_timeout(params, seed, *, limit):
        return min(limit, 0.3 + params["x"] / 2)

    result = tune(near_timeout, Space(x=Real(0, 1)), budget=60, seed=1, objective="time", timeout=1)
    assert [test.status for test in result.tests].index("ok") < 12
