"""What holds for every tuner under every estimator."""

import math
import subprocess
import sys
from collections import Counter

import numpy as np
import pytest

from tests import pages
from tests.tuning.common import MIXED, PLANE, bowl, distance, mixed, noise
from tuning import (
    CMAES,
    REVAC,
    SPO,
    Contest,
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
    testing,
    tune,
)

DOCS = pages.run(pages.ROOT / "docs" / "guides" / "extending.md")
TUNERS = [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch(), DOCS.Climber()]
ESTIMATORS = {
    "default": None,  # Repeat, and for SPO Sharpening
    "racing": Racing(Repeat(5)),
    "both": Sharpening(Racing(Repeat(4))),
    "docs": DOCS.BetterHalf(),
}


@pytest.fixture(params=TUNERS, ids=lambda tuner: type(tuner).__name__)
def tuner(request):
    return request.param


@pytest.fixture(params=ESTIMATORS)
def method(request, tuner):
    return {"tuner": tuner, "estimator": ESTIMATORS[request.param], "seed": 1}


@pytest.mark.parametrize("check", testing.CHECKS[:4], ids=lambda check: check.__name__)
def test_the_contract_under_every_estimator(method, check):
    check(testing.Subject(method["tuner"], method["estimator"]))


@pytest.mark.parametrize("check", testing.CHECKS[4:], ids=lambda check: check.__name__)
def test_the_rest_of_the_contract(tuner, check):
    check(testing.Subject(tuner))


def test_a_front_is_found_under_both_add_ons(tuner):
    testing.finds_a_front_beside_a_region_that_fails(testing.Subject(tuner, ESTIMATORS["both"]))


def test_every_budget_fits_under_both_add_ons(tuner):
    testing.fits_every_budget_from_its_minimum(testing.Subject(tuner, ESTIMATORS["both"]))


class Careless:
    def __init__(self, fault):
        self.fault = fault

    def propose(self, search):
        points = search.sample(2)
        if self.fault == "global":
            np.random.random()
        elif self.fault == "self":
            self.last = points
        elif self.fault == "cache":
            points[0] = search.cache.setdefault("first", points[0])
        elif self.fault == "unit" and search.steps and search.losses([search.incumbent])[0] < 1e-6:
            points = search.sample(2)
        return Contest(points * (self.fault != "blind"))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("global", "global random"),
        ("self", "on self"),
        ("cache", "resumed"),
        ("unit", "unit"),
        ("blind", "far from"),
    ],
)
def test_check_tuner_names_a_broken_promise(fault, cause):
    with pytest.raises(AssertionError, match=cause):
        testing.check_tuner(Careless(fault))


def test_the_budget_is_exact_and_validation_is_apart(tuner):
    calls = []
    result = tune(lambda p, seed: calls.append(seed) or bowl(p, seed), PLANE, budget=400, tuner=tuner, seed=1)
    assert len(calls) == len(result.tests) == 400
    search, validation = result.tests[:360], result.tests[360:]
    assert all(test.phase == "search" for test in search)
    assert all(test.phase == "validation" and test.params == result.best for test in validation)
    assert not {test.seed for test in search} & {test.seed for test in validation}
    assert len({(test.candidate, test.seed) for test in result.tests}) == 400
    assert all(1 <= seed < 2**31 for seed in calls)
    assert result.estimate.mean == pytest.approx(np.mean([test.value for test in validation]))


def test_only_allowed_vectors_are_tested(tuner):
    for params in (test.params for test in tune(mixed, MIXED, budget=150, tuner=tuner, seed=1).tests):
        assert ("pull" in params) == (params["strategy"] == "tobest")
        assert type(params["size"]) is int
        assert 8 <= params["size"] <= 200 or (params["strategy"] != "rand1" and params["size"] >= 4)


def test_a_larger_budget_adds_a_stage(tuner, tmp_path):
    first = tune(bowl, PLANE, budget=80, tuner=tuner, seed=1, path=tmp_path)
    second = tune(bowl, PLANE, budget=200, tuner=tuner, path=tmp_path)
    assert second.tests[: len(first.tests)] == first.tests
    assert len(second.tests) == 200
    assert len({test.candidate for test in second.tests}) > len({test.candidate for test in first.tests})
    of_winner = [test for test in second.tests[-40:] if test.params == second.best]  # the rest: of the last
    assert second.checks[0] == first.checks[0] * (first.best == second.best) + of_winner
    assert not {test.seed for test in second.tests[-40:]} & {test.seed for test in second.tests[:-40]}


@pytest.mark.parametrize("bad", [-math.inf, "0.0", SystemExit(3), 1e300], ids=repr)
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


def test_small_and_odd_spaces(tuner):
    def best(target, space):
        return tune(target, space, budget=100, tuner=tuner, seed=4).best

    assert best(lambda p, s: abs(p["x"] - 2), Space(x=Real(0, 10)))["x"] == pytest.approx(2, abs=1)
    assert best(noise, Space(x=Real(2, 2), n=Integer(3, 3))) == {"x": 2.0, "n": 3}


def test_log_scales_stay_within_bounds_with_the_optimum_on_them(tuner):
    space = Space(n=Integer(9e8, 1.8e10, log=True), r=Real(1e-4, 0.1, log=True))
    result = tune(lambda p, s: math.log(p["r"] / p["n"]), space, budget=300, tuner=tuner, seed=1)
    for params in (test.params for test in result.tests):
        assert type(params["n"]) is int and 9e8 <= params["n"] <= 1.8e10
        assert type(params["r"]) is float and 1e-4 <= params["r"] <= 0.1
    assert result.best["r"] < 1e-3 and result.best["n"] > 5e9


@pytest.mark.parametrize(("estimator", "scaled"), [("default", False), ("default", True), ("both", True)])
def test_an_easy_instance_never_makes_a_candidate_look_good(tuner, estimator, scaled):
    def target(params, seed, instance):
        return (
            (1 + bowl(params, seed)) * 10 ** (instance / 3) if scaled else 100 * instance + bowl(params, seed)
        )

    result = tune(
        target, PLANE, budget=300, instances=range(10), tuner=tuner, estimator=ESTIMATORS[estimator], seed=1
    )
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


def test_check_tuner_passes_an_asynchronous_tuner_in_a_fresh_process(tmp_path):
    script = "\n".join(
        [
            *pages.examples(pages.ROOT / "docs" / "guides" / "extending.md")[:2],
            "from tuning.testing import check_tuner",
            "check_tuner(EagerClimber())",
        ]
    )
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
