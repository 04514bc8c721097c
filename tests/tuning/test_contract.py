"""What holds for every tuner under every estimator."""

import math
import random
import re
from collections import Counter

import numpy as np
import pytest

from tests import pages
from tests.tuning.common import MIXED, PLANE, bowl, distance, finish, mixed, noise
from tuning import (
    CMAES,
    REVAC,
    SPO,
    Choice,
    Integer,
    NoisyKriging,
    Racing,
    RandomSearch,
    Real,
    Repeat,
    Sharpening,
    Space,
    Study,
    TuningError,
    load,
    tune,
)

DOCS = pages.run(pages.ROOT / "docs" / "extending.md")
TUNERS = [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch(), DOCS.Climber()]
ESTIMATORS = {
    "default": None,
    "repeat": Repeat(3),
    "racing": Racing(Repeat(5)),
    "sharpening": Sharpening(Repeat(2)),
    "both": Sharpening(Racing(Repeat(4))),
    "docs": DOCS.BetterHalf(),
}


@pytest.fixture(params=TUNERS, ids=lambda tuner: type(tuner).__name__)
def tuner(request):
    return request.param


@pytest.fixture(params=ESTIMATORS)
def method(request, tuner):
    return {"tuner": tuner, "estimator": ESTIMATORS[request.param], "seed": 1}


def test_solves_a_noisy_bowl_within_the_budget(method):
    calls = []
    state = random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2]
    result = tune(lambda p, seed: calls.append(seed) or bowl(p, seed), PLANE, budget=400, **method)
    assert distance(result.best) < 0.15
    assert len(calls) == len(result.tests) == 400
    assert state == (random.getstate(), np.random.get_state()[1].tolist(), np.random.get_state()[2])
    search, validation = result.tests[:360], result.tests[360:]
    assert all(test.phase == "search" for test in search)
    assert all(test.phase == "validation" and test.params == result.best for test in validation)
    assert not {test.seed for test in search} & {test.seed for test in validation}
    assert len({(test.candidate, test.seed) for test in result.tests}) == 400
    assert all(1 <= seed < 2**31 for seed in calls)
    assert result.estimate.mean == pytest.approx(np.mean([test.value for test in validation]))


def test_one_seed_gives_one_history_in_any_order_of_answers(method):
    def target(params, seed, instance):
        return mixed(params, seed) * instance if seed % 11 else None

    def history(order, **changes):
        return finish(
            Study(MIXED, budget=100, instances=[1, 10, 100], **method | changes), target, order
        ).tests

    first = history(list)
    assert first == history(lambda tests: random.Random(0).sample(tests, len(tests)))
    assert first != history(list, seed=2)


def test_handles_a_mixed_and_conditional_space(method):
    result = tune(mixed, MIXED, budget=300, **method)
    assert result.best["strategy"] == "tobest"
    for params in (test.params for test in result.tests):
        assert ("pull" in params) == (params["strategy"] == "tobest")
        assert type(params["size"]) is int
        assert 8 <= params["size"] <= 200 or (params["strategy"] != "rand1" and params["size"] >= 4)


def test_resumes_from_a_cut_anywhere_in_the_journal(method, tmp_path):
    def target(params, seed):
        calls.append(seed)
        return mixed(params, seed)

    calls = []
    whole = tune(target, MIXED, budget=120, path=tmp_path / "whole", **method)
    journal = (tmp_path / "whole" / "journal.jsonl").read_bytes()
    for cut in random.Random(repr(method)).sample(range(len(journal)), 3):
        (folder := tmp_path / str(cut)).mkdir()
        (folder / "journal.jsonl").write_bytes(journal[:cut])
        recorded = journal[: journal.rfind(b"\n", 0, cut) + 1].count(b'"event":"result"')
        calls.clear()
        resumed = tune(target, MIXED, budget=120, path=folder, **method)
        assert (resumed.tests, resumed.estimate) == (whole.tests, whole.estimate)
        assert len(calls) == len(whole.tests) - recorded
        assert load(folder).tests == whole.tests


@pytest.mark.parametrize("options", [{}, {"estimator": ESTIMATORS["both"], "defaults": {"x": 1, "y": 0}}])
def test_every_budget_from_the_minimum_gives_a_result(tuner, options):
    options = options | {"tuner": tuner, "seed": 3}
    with pytest.raises(TuningError, match="minimum is") as refusal:
        Study(PLANE, budget=1, **options)
    least = int(re.search(r"minimum is (\d+)", str(refusal.value))[1])
    with pytest.raises(TuningError, match=f"minimum is {least}"):
        Study(PLANE, budget=least - 1, **options)
    for budget in range(least, least + 41):
        result = tune(bowl, PLANE, budget=budget, **options)
        assert len(result.tests) <= budget
        assert result.estimate.n >= 2


def test_a_larger_budget_adds_a_stage(tuner, tmp_path):
    first = tune(bowl, PLANE, budget=80, tuner=tuner, seed=1, path=tmp_path)
    second = tune(bowl, PLANE, budget=200, tuner=tuner, path=tmp_path)
    assert second.tests[: len(first.tests)] == first.tests
    assert len(second.tests) == 200
    assert len({test.candidate for test in second.tests}) > len({test.candidate for test in first.tests})
    assert second.checks[0] == first.checks[0] * (first.best == second.best) + second.tests[-20:]
    assert not {test.seed for test in second.tests[-20:]} & {test.seed for test in second.tests[:-20]}


@pytest.mark.parametrize("bad", [math.nan, -math.inf, None, "0.0", SystemExit(3), 1e300], ids=repr)
def test_finds_the_optimum_beside_a_bad_region(tuner, bad):
    def target(params, seed):
        if params["x"] > 0.5 and isinstance(bad, BaseException):
            raise bad
        return bad if params["x"] > 0.5 else bowl(params, seed)

    result = tune(target, PLANE, budget=250, tuner=tuner, seed=2)
    assert distance(result.best) < 0.2
    assert result.estimate.failures == 0
    failed = [test for test in result.tests if test.status == "failed"]
    assert failed == [test for test in result.tests if test.params["x"] > 0.5 and bad != 1e300]
    assert all(test.value is None and test.error for test in failed)


def test_scale_and_sign_change_nothing(tuner):
    def vectors(factor, **options):
        result = tune(lambda p, s: factor * bowl(p, s), PLANE, budget=120, tuner=tuner, seed=1, **options)
        return [test.params for test in result.tests], result.estimate.mean / factor

    plain, mean = vectors(1)
    assert vectors(-1, maximize=True) == (plain, mean)
    tiny, tiny_mean = vectors(2.0**-43)  # about 1e-13, and exact
    assert (len(tiny), tiny_mean) == (len(plain), pytest.approx(mean, abs=0.01))


def test_a_target_that_always_fails_stops_early_with_its_cause(tuner):
    with pytest.raises(TuningError, match=r"(?s)ZeroDivisionError.*Traceback.*<lambda>") as stop:
        tune(lambda params, seed: 1 / 0, PLANE, budget=1000, tuner=tuner, seed=1)
    assert len(stop.value.result.tests) <= 20


def test_a_seed_that_fails_for_all_does_not_sink_the_study(tuner):
    bad = Study(PLANE, budget=250, tuner=tuner, seed=1).ask()[0].seed
    result = tune(
        lambda p, seed: None if seed == bad else bowl(p, seed), PLANE, budget=250, tuner=tuner, seed=1
    )
    assert distance(result.best) < 0.2


def test_a_constant_target_ends_properly(method):
    result = tune(lambda params, seed: 7, PLANE, budget=100, **method)
    assert (result.estimate.low, result.estimate.high) == pytest.approx((7, 7))


def test_small_and_odd_spaces(tuner):
    def best(target, space):
        return tune(target, space, budget=100, tuner=tuner, seed=4).best

    flags = Space(a=Choice([False, True]), b=Choice([False, True]))
    assert best(lambda p, s: p["b"] - p["a"] + 0.1 * noise(p, s), flags) == {"a": True, "b": False}
    assert best(lambda p, s: abs(p["x"] - 2), Space(x=Real(0, 10)))["x"] == pytest.approx(2, abs=1)
    assert best(noise, Space(x=Real(2, 2), n=Integer(3, 3))) == {"x": 2.0, "n": 3}


def test_log_scales_stay_within_bounds_with_the_optimum_on_them(tuner):
    space = Space(n=Integer(9e8, 1.8e10, log=True), r=Real(1e-4, 0.1, log=True))
    result = tune(lambda p, s: math.log(p["r"] / p["n"]), space, budget=300, tuner=tuner, seed=1)
    for params in (test.params for test in result.tests):
        assert type(params["n"]) is int and 9e8 <= params["n"] <= 1.8e10
        assert type(params["r"]) is float and 1e-4 <= params["r"] <= 0.1
    assert result.best["r"] < 1e-3 and result.best["n"] > 5e9


@pytest.mark.parametrize("scaled", [False, True])
def test_an_easy_instance_never_makes_a_candidate_look_good(method, scaled):
    def target(params, seed, instance):
        return (
            (1 + bowl(params, seed)) * 10 ** (instance / 3) if scaled else 100 * instance + bowl(params, seed)
        )

    result = tune(target, PLANE, budget=300, instances=range(10), **method)
    assert distance(result.best) < 0.2
    assert Counter(test.instance for test in result.checks[0]) == dict.fromkeys(range(10), 3)


@pytest.mark.parametrize("optima", [[0.3, 0.7], [0.2, 0.25, 0.3, 0.9], np.linspace(0, 1, 20)], ids=len)
def test_instances_that_disagree_give_the_optimum_of_their_mean(tuner, optima):
    def target(params, seed, instance):
        return (params["x"] - instance) ** 2 + 0.002 * noise(params, seed)

    options = {"budget": 300, "tuner": tuner, "instances": optima}
    misses = [
        abs(tune(target, Space(x=Real(0, 1)), seed=k, **options).best["x"] - np.mean(optima))
        for k in (1, 2, 3)
    ]
    assert np.median(misses) < (0.1 if len(optima) < 20 else 0.15)


@pytest.mark.parametrize("instances", [None, [1, 2, 3, 4, 5, 6, 7]])
def test_a_deterministic_target_never_repeats_a_run(tuner, instances):
    def target(params, seed, instance=0):
        return abs(params["n"] - 6) + instance

    options = {"tuner": tuner, "seed": 1, "instances": instances, "deterministic": True, "defaults": {"n": 1}}
    result = tune(target, Space(n=Integer(1, 9)), budget=200, **options)
    runs = [(test.params["n"], test.instance) for test in result.tests]
    assert len(runs) == len(set(runs))
    assert result.best == {"n": 6}
    assert (result.estimate.low, result.estimate.high) == pytest.approx((4, 4) if instances else (0, 0))
    assert result.gain.mean == pytest.approx(5)
