"""Budgets of time, and ways to end early. `bench deadlines` runs the simulated studies over many seeds."""

import math
import random
import statistics
import time
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from experiments.bench import deadlines
from tuning import CMAES, REVAC, SPO, NoisyKriging, RandomSearch, Real, Space, Study, TuningError, load, tune
from tuning.core.keywords import seconds_of
from tuning.storage.journal import ask_to_finish

SPACE = Space(x=Real(0, 1), y=Real(0, 1))
QUICK = {"seed": 1, "tuner": RandomSearch(), "progress": False}


def target(params, seed):
    luck = random.Random(seed)
    return {
        "value": (params["x"] - 0.3) ** 2 + luck.gauss(0, 0.01),
        "time": 0.5 + params["y"] * luck.random(),
    }


def spent(result):
    return sum(test.metrics["time"] for test in result.tests)


def interrupted(path, after, **options):
    with Study(SPACE, path=path, seed=1, **options) as study:
        for _ in range(after):
            test = study.next()
            study.tell(test, target(test.params, test.seed))


@pytest.mark.parametrize("tuner", [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()], ids=repr)
@pytest.mark.parametrize("keyword", ["wall_time", "compute_time"])
@pytest.mark.parametrize(
    ("workers", "timeout", "objective"), [(1, 5, "time"), (16, 1, "value"), (3, None, "value")]
)
def test_the_time_is_used_and_kept(tuner, keyword, workers, timeout, objective):
    total = 15 + 60 / workers if keyword == "wall_time" else 80
    options = {"tuner": tuner, "objective": objective, "defaults": {"x": 0.5, "y": 0.5, "effort": 0.5}}
    run = deadlines.simulate(deadlines.Case(1, keyword, total, workers, timeout, "log-normal", options))
    assert run.result.finished and run.result.estimate.n >= 2 and run.result.baseline
    assert 0.85 <= run.used <= (1 if timeout else math.inf) and not run.late_starts


@pytest.mark.parametrize(
    ("text", "seconds"),
    [(90, 90), ("90", 90), ("90m", 5400), (" 1.5H ", 5400), ("1h 30 min", 5400), ("1-02:00:05", 93_605)],
)
def test_times_are_read_as_people_write_them(text, seconds):
    assert seconds_of("wall_time", text) == seconds == seconds_of("wall_time", timedelta(seconds=seconds))


@pytest.mark.parametrize("bad", ["", "8 hourz", "1,5h", "10:00", "-1h", 0, True, math.inf, math.nan, [1]])
def test_an_unclear_time_is_refused(bad):
    with pytest.raises(TuningError, match="wall_time must be a time"):
        Study(SPACE, wall_time=bad)


def test_some_budget_is_needed():
    with pytest.raises(TuningError, match="Give a budget"):
        Study(SPACE)


def test_the_first_budget_to_run_out_ends_the_study():
    by_tests = tune(target, SPACE, budget=60, compute_time=1e4, **QUICK)
    by_time = tune(target, SPACE, budget=10_000, compute_time=60, **QUICK)
    assert 55 <= len(by_tests.tests) <= 60 and by_tests.estimate.n == 6
    assert 57 < spent(by_time) < 61.5 and by_time.spent.compute_time == pytest.approx(spent(by_time))


def test_time_adds_up_over_resumes_and_more_extends_the_study(tmp_path):
    whole = tune(target, SPACE, compute_time=80, **QUICK)
    interrupted(tmp_path, 40, compute_time=80, tuner=RandomSearch())
    resumed = tune(target, SPACE, compute_time=80, path=tmp_path, **QUICK)
    assert resumed.tests == whole.tests == tune(target, SPACE, compute_time=80, path=tmp_path, **QUICK).tests
    longer = tune(target, SPACE, compute_time="2m", path=tmp_path, **QUICK)
    assert longer.tests[: len(whole.tests)] == whole.tests and 115 < spent(longer) < 121.5
    assert load(tmp_path).estimate == longer.estimate and "Compute time: 1" in str(longer)


def test_wall_time_adds_up_over_resumes_but_not_between_them(tmp_path):
    now = 0.0

    class Simulated(Study):
        clock = staticmethod(lambda: now)

    for tests in (30, 1_000):
        now += 5_000
        with Simulated(SPACE, wall_time=100, tuner=RandomSearch(), path=tmp_path) as study:
            while tests and (test := study.next()):
                now, tests = now + 1, tests - 1
                study.tell(test, test.params["x"])
    assert 90 <= len(load(tmp_path).tests) == load(tmp_path).spent.wall_time <= 100


def test_a_real_wall_time_ends_with_an_estimate():
    def sleeper(params, seed):
        time.sleep(0.005)
        return params["x"]

    before = datetime.now(UTC)
    result = tune(sleeper, SPACE, wall_time="600ms", **QUICK)
    assert result.estimate and result.budget is None and result.lookahead is None
    assert before <= result.tests[0].started < result.tests[-1].started <= datetime.now(UTC)


def test_too_little_time_is_refused_early_and_nothing_is_lost(tmp_path):
    with pytest.raises(TuningError, match="whole timeout of 40"):
        Study(SPACE, compute_time=60, objective="time", timeout=40)
    with pytest.raises(TuningError, match=r"compute_time of 1\.4 is too small") as refusal:
        tune(target, SPACE, compute_time=1.4, path=tmp_path, **QUICK)
    kept = refusal.value.result.tests
    assert 1 <= len(kept) <= 4
    assert tune(target, SPACE, compute_time=50, path=tmp_path, **QUICK).tests[: len(kept)] == kept


@pytest.mark.parametrize("seed", range(6))
def test_no_test_starts_once_the_compute_time_is_spent_and_workers_change_nothing(seed, tmp_path):
    def run(workers, **options):
        study, out, used = Study(SPACE, compute_time=1_500, seed=seed, tuner=RandomSearch(), **options), [], 0
        while True:
            while len(out) < workers and (test := study.next()):
                assert (
                    used < 1_500
                    or test.phase == "validation" != study.result().tests[-1].phase
                    or workers > 1
                )
                out.append(test)
            if not out:
                return study.result()
            test = out.pop()
            study.tell(test, answer := slowing(test))
            used += answer["time"]

    def slowing(test):
        """The first tests give no hint of how long later ones take."""
        return target(test.params, test.seed) | {"time": 20 if test.number < 12 + seed else 600}

    alone, parallel = run(1), run(6, path=tmp_path)
    assert alone.estimate and alone.tests == parallel.tests == load(tmp_path).tests
    assert spent(alone) == alone.spent.compute_time == parallel.spent.compute_time


@pytest.mark.parametrize("objective", ["value", ["value", "time"]], ids=str)
def test_one_slow_first_test_does_not_end_the_study(objective):
    study = Study(SPACE, compute_time=200, objective=objective, seed=2, tuner=RandomSearch())
    while test := study.next():
        study.tell(test, target(test.params, test.seed) | ({} if test.number else {"time": 70}))
    assert study.result().estimate.n >= 2 and len(study.result().tests) > 60


def test_tests_that_take_no_time_cannot_use_up_a_compute_time():
    with pytest.raises(TuningError, match="time of 0"):
        tune(lambda params, seed: {"value": 1, "time": 0}, SPACE, compute_time=10, **QUICK)


def test_the_default_tuner_prefers_cheap_tests_of_equal_promise():
    def costly(params, seed):
        return target(params, seed) | {"time": 30 ** params["y"]}

    result = tune(costly, SPACE, compute_time=1_000, seed=1, validation=0, progress=False)
    assert statistics.median(test.params["y"] for test in result.tests[40:100]) < 0.15
    assert abs(result.best["x"] - 0.3) < 0.08


@settings(max_examples=15, derandomize=True, deadline=None)
@given(after=st.integers(10, 60), more=st.integers(-10, 60), tuner=st.sampled_from([CMAES(), RandomSearch()]))
def test_a_smaller_budget_winds_the_study_up(tmp_path_factory, after, more, tuner):
    path, options = tmp_path_factory.mktemp("study"), QUICK | {"tuner": tuner}
    interrupted(path, after, budget=1_000, tuner=tuner)
    result = tune(target, SPACE, budget=after + more, path=path, **options)
    assert result.estimate.n >= 2 and len(result.tests) <= after + (more if more >= 2 else 20)
    assert tune(target, SPACE, budget=after + more, path=path, **options).tests == result.tests


def test_finish_winds_up_a_stopped_study_for_good(tmp_path):
    with pytest.raises(TuningError, match="there is none"):
        tune(target, SPACE, path=tmp_path, finish=True)
    interrupted(tmp_path, 30, budget=5_000)
    result = tune(target, SPACE, path=tmp_path, finish=True, progress=False)
    assert result.estimate.n == 10 and 40 <= len(result.tests) <= 50 and "ended early" in str(result)
    assert tune(target, SPACE, budget=5_000, path=tmp_path, progress=False).tests == result.tests


def test_a_running_study_can_be_asked_to_finish(tmp_path):
    def asking(result):
        assert len(result.tests) != 25 or ask_to_finish(tmp_path)

    result = tune(target, SPACE, budget=5_000, path=tmp_path, callback=asking, **QUICK)
    assert result.estimate and len(result.tests) <= 46 and not ask_to_finish(tmp_path)


def test_a_callback_hears_of_every_result_and_can_end_the_search():
    heard = []
    result = tune(
        target, SPACE, budget=500, callback=lambda r: heard.append(len(r.tests)) or heard[-1] >= 20, **QUICK
    )
    assert heard == list(range(1, len(result.tests) + 1)) and len(result.tests) <= 40 and result.estimate
    with pytest.raises(TuningError, match="callback must be"):
        tune(target, SPACE, budget=500, callback=lambda: True)


@pytest.mark.parametrize("sign", [1, -1])
def test_a_goal_ends_the_search_but_luck_does_not(sign):
    def noisy(params, seed):
        return sign * (params["x"] + random.Random(f"{seed} {params}").gauss(0, 0.2))

    options = QUICK | {"budget": 400, "maximize": sign < 0}
    reached = tune(noisy, SPACE, goal=sign * 0.3, **options)
    assert len(reached.tests) < 150 and reached.best["x"] < 0.3 and "reached its goal" in str(reached)
    missed = tune(noisy, SPACE, goal=sign * -0.2, **options)
    assert min(sign * test.value for test in missed.tests) < -0.2 and len(missed.tests) > 390
