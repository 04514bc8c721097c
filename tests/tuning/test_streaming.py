"""Many tests out at once: the gate, the two modes, and what keeps workers busy."""

import heapq
import random
import threading
import time
from dataclasses import dataclass
from typing import ClassVar

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from experiments import clock
from tests.tuning.common import PLANE, bowl, distance, finish, noise
from tuning import (
    CMAES,
    Choice,
    Contest,
    NoisyKriging,
    Racing,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    load,
    tune,
)

METHODS = [
    {"tuner": NoisyKriging()},
    {"tuner": RandomSearch(batch=3), "estimator": Racing(Repeat(4))},
    {"tuner": CMAES(), "estimator": Repeat(2)},
]


def flaky(params, seed, instance=1):
    return None if noise(params, -seed) > 1.3 else instance * bowl(params, seed)


def shuffled(study, target, workers, rng, stop=None):
    """Keep `workers` tests out, and answer any of them, until the end or `stop` answers."""
    out, told = [], 0
    while not study.finished and told != stop:
        while len(out) < workers and (test := study.next()):
            out.append(test)
        test, told = out.pop(rng.randrange(len(out))), told + 1
        study.tell(test, target(test.params, test.seed, *[test.instance][: test.instance is not None]))
    return study.result()


@settings(max_examples=15)
@given(
    method=st.sampled_from(METHODS),
    lookahead=st.sampled_from([0, 3, 7, 24]),
    workers=st.sampled_from([1, 3, 16]),
    order=st.integers(0, 999),
    stop=st.integers(1, 110),
)
def test_one_seed_and_lookahead_give_one_history(tmp_path_factory, method, lookahead, workers, order, stop):
    options = {"budget": 120, "seed": order % 3, "instances": [1, 5], "defaults": {"x": 0, "y": 0}} | method
    plain = finish(Study(PLANE, lookahead=lookahead, **options), flaky)
    path, rng = tmp_path_factory.mktemp("study"), random.Random(order)
    with Study(PLANE, lookahead=lookahead, path=path, **options) as study:
        shuffled(study, flaky, workers, rng, stop)
    resumed = shuffled(Study(PLANE, path=path, **options), flaky, 17 - workers, rng)
    assert (resumed.tests, resumed.best, resumed.lookahead) == (plain.tests, plain.best, lookahead)


@settings(max_examples=15)
@given(method=st.sampled_from(METHODS), workers=st.sampled_from([2, 16, 64]), order=st.integers(0, 999))
def test_without_a_gate_the_budget_holds_and_nothing_is_lost(tmp_path_factory, method, workers, order):
    def target(params, seed):
        calls.append((params["x"], params["y"], seed))
        return flaky(params, seed)

    path, rng, calls = tmp_path_factory.mktemp("study"), random.Random(order), []
    options = {"budget": 150, "seed": order, "reproducible": False, "path": path} | method
    with Study(PLANE, **options) as study:
        before = shuffled(study, target, workers, rng, stop=order % 140 + 1)
    result = shuffled(Study(PLANE, **options), target, workers, rng)
    checks = len(result.history.tests.uncharged)  # for an outage, after the last test
    assert len(calls) - checks == len(result.tests) and load(path).tests == result.tests
    is_unopposed = len(result.history.racing_steps[-1].entrants) == 1  # Such a race leaves its tests unspent.
    assert len(result.tests) == 150 or (is_unopposed and 135 <= len(result.tests) < 150)
    assert all(test in result.tests for test in before.tests)
    assert all(test.params == result.best for test in result.checks[0]) and result.estimate.n >= 12


def test_a_result_has_no_say_in_the_tests_within_its_lookahead():
    def vectors(bonus):
        study = Study(PLANE, budget=200, seed=1, lookahead=10)
        while not study.finished:
            test = study.next()
            study.tell(test, bowl(test.params, test.seed) - bonus * (test.number == 50))
        return [test.params for test in study.result().tests]

    first = next(n for n, (a, b) in enumerate(zip(vectors(0), vectors(9), strict=True)) if a != b)
    assert 60 < first <= 64  # The batch has four vectors.


def test_next_gives_none_until_the_gate_has_its_result():
    study = Study(PLANE, budget=200, seed=1, lookahead=12, tuner=RandomSearch(batch=1), estimator=Repeat(1))
    out = list(iter(study.next, None))
    assert [test.number for test in out] == list(range(13))
    study.tell(out[5], 1.0)
    assert study.next() is None and not study.finished
    study.tell(out[0], 2.0)
    assert study.next().number == 13 and study.next() is None


def test_the_default_tuner_does_not_explore_where_a_test_is_out():
    def wavy(params, seed):
        return np.sin(14 * params["x"]) + np.sin(17 * params["y"])

    crowded = []
    for seed in range(4):
        study = Study(PLANE, budget=400, reproducible=False, seed=seed)
        shuffled(study, wavy, 1, random.Random(0), stop=38)
        points = np.array([list(study.next().params.values()) for _ in range(24)])
        crowded += (np.sort(cdist(points, points), axis=1)[:, 1] < 0.03).tolist()
    assert np.mean(crowded) < 0.58  # 0.75 for a model that ignores them


@pytest.mark.parametrize("tuner", [NoisyKriging(), RandomSearch()], ids=repr)
@pytest.mark.parametrize(("sigma", "mode"), [(1, {"reproducible": False}), (0.5, {"lookahead": 48})])
def test_sixteen_workers_are_kept_busy(tuner, sigma, mode):
    run = clock.simulate(Study(PLANE, budget=1000, seed=5, tuner=tuner, **mode), bowl, 16, sigma)
    assert run.utilisation > 0.85 and distance(run.result.best) < 0.1


def test_a_long_seeded_study_keeps_32_workers_busy_on_uneven_tests_and_repeats():
    options = {"budget": 5000, "seed": 1, "tuner": RandomSearch(), "estimator": Repeat(1)}
    study = Study(PLANE, **options)
    study.set_gate(workers=32)
    run = clock.simulate(study, bowl, 32, sigma=1)
    assert run.utilisation > 0.7
    assert finish(Study(PLANE, lookahead=run.result.lookahead, **options), bowl).tests == run.result.tests


def test_a_long_lookahead_does_not_begin_with_as_many_blind_tests():
    study = Study(PLANE, budget=5000, seed=1, lookahead=500)
    assert len(list(iter(study.next, None))) == 101


@pytest.mark.parametrize("seed", range(4))
def test_a_choice_that_hangs_does_not_win_while_its_tests_are_out(seed):
    space = Space(hangs=Choice([False, True]), x=Real(0, 1))
    study, out, now = Study(space, budget=400, seed=seed, reproducible=False), [], 0
    while not study.finished:
        while len(out) < 64 and (test := study.next()):
            hangs = test.params["hangs"] and noise(test.params, -test.seed) > 0.52
            heapq.heappush(out, (now + (1e4 if hangs else 1), test.number, hangs, test))
        now, _, hangs, test = heapq.heappop(out)
        study.tell(test, None if hangs else 5 - test.params["hangs"] + 0.1 * noise(test.params, test.seed))
    assert not study.result().best["hangs"]


def test_the_best_choice_wins_although_its_results_come_late():
    def winner(seed):
        space, out, now = Space(kind=Choice(list("abcdef"))), [], 0
        study = Study(space, budget=300, seed=seed, reproducible=False)
        while not study.finished:
            while len(out) < 32 and (test := study.next()):
                seconds = clock.length(0.3, test.number) * (20 if test.params["kind"] == "c" else 1)
                heapq.heappush(out, (now + seconds, test.number, test))
            now, _, test = heapq.heappop(out)
            study.tell(test, noise(test.params, test.seed) - 1.2 * (test.params["kind"] == "c"))
        return study.result().best["kind"]

    assert [winner(seed) for seed in range(12)].count("c") >= 11


def test_quick_crashes_among_slow_tests_are_no_outage():
    study, out, now = (
        Study(PLANE, budget=600, seed=1, reproducible=False, tuner=RandomSearch(), estimator=Repeat(1)),
        [],
        0,
    )
    while not study.finished:
        while len(out) < 32 and (test := study.next()):
            heapq.heappush(out, (now + (0.01 if test.params["x"] > 0.6 else 1), test.number, test))
        now, _, test = heapq.heappop(out)
        study.tell(test, None if test.params["x"] > 0.6 else bowl(test.params, test.seed))
    assert len({(test.candidate, test.seed) for test in study.result().tests}) >= 595


@pytest.mark.parametrize("mode", [{"reproducible": False}, {"lookahead": 30}])
@pytest.mark.parametrize("working", [5, 90, 165, 195])
def test_an_outage_with_many_tests_out_costs_no_budget(tmp_path, mode, working):
    options = {"budget": 200, "seed": 2, "path": tmp_path} | mode
    study, out, rng = Study(PLANE, **options), [], random.Random(working)
    with pytest.raises(TuningError, match="had worked before"):
        while not study.finished:
            while len(out) < 12 and (test := study.next()):
                out.append(test)
            test = out.pop(rng.randrange(len(out)))
            study.tell(test, bowl(test.params, test.seed) if test.number < working else None)
    resumed = shuffled(Study(PLANE, **options), bowl, 12, rng)
    assert [test.status for test in resumed.tests] == ["ok"] * 200


def test_running_tests_that_an_outage_breaks_are_run_again(tmp_path):
    options = {"budget": 200, "seed": 2, "path": tmp_path, "lookahead": 30}
    study, out, told = Study(PLANE, **options), [], 0
    with pytest.raises(TuningError, match="had worked before"):
        while not study.finished:
            while len(out) < 10 and (test := study.next()):
                out.append((test, told < 70))
            (test, began_in_time), told = out.pop(0), told + 1
            works = told <= 70 or (began_in_time and test.number % 2)
            study.tell(test, bowl(test.params, test.seed) if works else None)
    resumed = finish(Study(PLANE, **options), bowl)
    assert resumed.tests == finish(Study(PLANE, **options | {"path": None}), bowl).tests


def test_the_search_does_not_end_in_a_trickle_of_small_rounds():
    study, rounds = Study(PLANE, budget=400, tuner=NoisyKriging(batch=32), seed=1), 0
    while tests := study.ask():
        rounds += 1
        for test in tests:
            study.tell(test, bowl(test.params, test.seed))
    assert rounds <= 16


def test_the_lookahead_follows_from_the_workers_and_is_stored(tmp_path):
    options = {"budget": 160, "tuner": RandomSearch(), "seed": 1}
    few, many = tune(bowl, PLANE, **options), tune(bowl, PLANE, workers=6, path=tmp_path, **options)
    assert few.tests == tune(bowl, PLANE, workers=3, **options).tests
    assert few.lookahead < many.lookahead == load(tmp_path).lookahead
    assert tune(bowl, PLANE, lookahead=many.lookahead, **options).tests == many.tests
    assert tune(bowl, PLANE, path=tmp_path, **options | {"budget": 190}).lookahead == many.lookahead
    assert tune(bowl, PLANE, path=tmp_path, reproducible=False, **options | {"budget": 220}).lookahead is None


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"lookahead": -1}, "at least 0"),
        ({"reproducible": "no"}, "True or False"),
        ({"lookahead": 4, "reproducible": False}, "for reproducible studies"),
    ],
)
def test_bad_settings_are_refused(options, cause):
    with pytest.raises(TuningError, match=cause):
        Study(PLANE, budget=100, **options)


def test_the_summary_gives_the_utilisation_and_one_remedy(tmp_path):
    def target(params, seed):
        return time.sleep(0.06) or params["x"]

    began = time.monotonic()
    options = {"tuner": CMAES(batch=4), "estimator": Repeat(1), "workers": 6, "path": tmp_path}
    result = tune(target, PLANE, budget=90, seed=1, **options)
    least = sum(test.seconds for test in result.tests) / 6 / (time.monotonic() - began)
    assert least <= result.utilisation == load(tmp_path).utilisation < 0.75
    assert f"6 workers were busy {result.utilisation:.0%}" in str(result) and "raise its batch" in str(result)


def test_idle_workers_are_not_blamed_on_slow_tests_if_all_take_as_long():
    def target(params, seed):
        return time.sleep(0.06) or params["x"]

    def stall(so_far):  # as when a cluster has lost its workers for a while
        time.sleep(2 if len(so_far.tests) >= 8 and not stalls.append(1) and len(stalls) == 1 else 0)

    stalls = []
    result = tune(
        target, PLANE, budget=32, tuner=RandomSearch(batch=1), workers=2, timeout=30, callback=stall
    )
    assert result.utilisation < 0.75 and "No test was much slower" in str(result)


def test_results_are_recorded_and_workers_fed_while_the_tuner_thinks(tmp_path):
    class Pondering:
        asynchronous = True

        def propose(self, search):
            if len(search.steps) == 2:  # It goes on only once every test that it has posed is on the disk.
                deadline = time.monotonic() + 30
                while len(load(tmp_path).tests) < 40:
                    assert time.monotonic() < deadline
                    threading.Event().wait(0.01)
            return Contest(search.sample(min(20, max(2, search.room))))

    result = tune(bowl, PLANE, budget=80, tuner=Pondering(), estimator=Repeat(1), workers=2, path=tmp_path)
    assert len(result.tests) == 80


@dataclass(frozen=True)
class Wide:
    estimator: ClassVar = Repeat(1)

    def propose(self, search):
        assert all(len(step.ranking) == len(step.points) for step in search.steps)
        return Contest(search.sample(110 if search.steps else 10))


def test_a_contest_that_does_not_fit_is_cut_short(tmp_path):
    result = tune(bowl, PLANE, budget=250, tuner=Wide(), seed=1, path=tmp_path)
    assert len({test.candidate for test in result.tests}) > 175  # 120 without the last contest
    assert len(tune(bowl, PLANE, budget=500, tuner=Wide(), path=tmp_path).tests) == 500
