"""The final race picks the winner fairly, and the estimate says what it is."""

import random
import statistics

import numpy as np
import pytest
from scipy import stats

from experiments.bench import traps
from tests.tuning.common import PLANE, bowl, distance, finish, noise
from tuning import (
    CMAES,
    REVAC,
    SPO,
    Choice,
    Integer,
    NoisyKriging,
    RandomSearch,
    Real,
    Repeat,
    Space,
    Study,
    TuningError,
    load,
    tune,
)

LINE = Space(x=Real(0, 1))
QUICK = {"tuner": RandomSearch(), "seed": 1}
TUNERS = [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()]
every_tuner = pytest.mark.parametrize("tuner", TUNERS, ids=lambda tuner: type(tuner).__name__)


@pytest.mark.parametrize("budget", range(81, 99))
def test_seeds_that_shift_all_vectors_alike_never_decide(budget):
    result = tune(
        lambda p, seed: p["x"] + 50 * noise(None, seed), LINE, budget=budget, **QUICK | {"seed": budget}
    )
    assert result.best["x"] == min(test.params["x"] for test in result.tests)


@every_tuner
@pytest.mark.parametrize("budget", [95, 130, 171])
def test_the_defaults_race_however_few_tests_are_left(tuner, budget):
    options = {"tuner": tuner, "estimator": Repeat(12), "defaults": {"x": 0.3, "y": 0.7}, "seed": 4}
    assert distance(tune(lambda p, s: distance(p), PLANE, budget=budget, **options).best) == 0


@every_tuner
def test_the_race_covers_an_instance_that_carries_the_mean(tuner):
    def target(params, seed, size):
        return size * (2 + abs(params["x"] - (0.1 if size > 100 else 0.9)) + 0.02 * noise(params, seed))

    options = {"instances": [*range(1, 30), 40_000], "defaults": {"x": 0.1}, "tuner": tuner}
    assert max(tune(target, LINE, budget=400, seed=seed, **options).best["x"] for seed in (1, 2)) < 0.2


def test_a_lucky_finalist_is_charged_the_terrible_runs_of_similar_vectors():
    assert traps.wrong("risky_choice", range(1, 6), budget=300, tuner=RandomSearch()) <= 1


def test_a_leader_that_fails_in_screening_gives_way_to_a_vector_beyond_the_failing_region():
    def target(params, seed):
        fails = params["x"] > 0.6 and random.Random(seed).random() < 0.1
        return None if fails else 2 - params["x"] + (params["y"] - 0.5) ** 2 + 0.02 * noise(params, seed)

    winners = [tune(target, PLANE, budget=200, tuner=RandomSearch(), seed=seed).best for seed in range(16)]
    assert sum(winner["x"] > 0.6 for winner in winners) <= 5


def test_a_safe_finalist_is_not_dropped_for_a_lucky_one():
    def target(params, seed):  # the means are 7 and 3
        terrible = random.Random(f"{params} {seed}").random() < 0.12
        return params["x"] / 10 + (1 + 50 * terrible if params["bold"] else 3) + 0.02 * noise(params, -seed)

    space, defaults = Space(bold=Choice([False, True]), x=Real(0, 1)), {"bold": False, "x": 0.5}
    options = {"budget": 300, "tuner": RandomSearch(), "defaults": defaults}
    assert sum(tune(target, space, seed=seed, **options).best["bold"] for seed in range(12)) <= 2


@every_tuner
def test_a_deterministic_target_is_tested_until_the_winner_is_certain(tuner):
    def target(params, seed, instance):
        return random.Random(f"{params} {instance}").random()

    truth = min(range(12), key=lambda n: sum(target({"n": n}, 0, i) for i in range(17)))
    options = {"instances": range(17), "deterministic": True, "tuner": tuner, "seed": 3}
    result = tune(target, Space(n=Integer(0, 11)), budget=320, **options)
    assert result.best == {"n": truth} and len(result.tests) == 12 * 17


def varied(params, seed, instance):
    return random.Random(instance).gauss(10, 3) + params["x"] + 0.01 * noise(params, seed)


@pytest.mark.parametrize("count", [9, 10, 11, 20, 21])
@pytest.mark.parametrize("deterministic", [False, True])
def test_the_interval_on_unseen_instances_is_for_instances_like_them(count, deterministic):
    options = {"instances": [-1], "test_instances": range(count), "deterministic": deterministic}
    result = tune(varied, LINE, budget=100, validation=20, **options, **QUICK)
    means = [row.estimate.mean for row in result.by_instance]
    low, high = stats.t.interval(0.95, len(means) - 1, statistics.mean(means), stats.sem(means))
    assert result.estimate.low <= low + 1e-9 and high - 1e-9 <= result.estimate.high
    assert result.estimate.high - result.estimate.low < 1.5 * (high - low)
    assert result.estimate.median_high - result.estimate.median_low > 1
    assert f"instances like the {len(means)}" in str(result) and "similar instances" in str(result.estimate)


def test_the_interval_on_the_tuned_instances_says_that_it_is_for_those_alone():
    result = tune(varied, LINE, budget=200, instances=range(5), **QUICK)
    assert result.estimate.high - result.estimate.low < 0.05 and "on these instances" in str(result)


def test_instances_that_were_tuned_on_are_not_called_unseen(tmp_path):
    tune(varied, LINE, budget=80, instances=[1, 2, 3], test_instances=[3, 4], path=tmp_path, **QUICK)
    text = str(load(tmp_path))
    assert "Unseen" not in text and "1 of the 2 test instances were also tuned on" in text


def test_an_extension_that_keeps_the_winner_keeps_its_validation(tmp_path):
    first = tune(bowl, PLANE, budget=300, seed=2, path=tmp_path)
    second = tune(bowl, PLANE, budget=316, path=tmp_path)
    assert second.best == first.best and second.checks[0] == first.checks[0] + second.tests[-8:]
    assert second.estimate.mean == pytest.approx(np.mean([test.value for test in second.checks[0]]))
    third = tune(lambda p, s: 1 + bowl(p, s), PLANE, budget=332, path=tmp_path, accept_changed_target=True)
    assert third.checks[0] == third.tests[-8:]


@pytest.mark.parametrize(
    "changes", [{"space": Space(x=Real(0, 9))}, {"instances": [7]}], ids=["space", "instances"]
)
def test_tell_refuses_a_test_of_another_study(changes):
    settings = {"space": LINE, "budget": 60, "instances": [3], **QUICK}
    ours, other = Study(**settings), Study(**settings | changes)
    ours.ask()
    for foreign in (other.ask()[0], finish(other, varied).tests[0]):
        with pytest.raises(TuningError, match="this study's ask"):
            ours.tell(foreign, 1.0)
    assert not ours.result().tests
