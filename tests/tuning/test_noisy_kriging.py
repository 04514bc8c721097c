"""What NoisyKriging does beyond the contract. `bench parts` measures each of these at length."""

import numpy as np
import pytest

from experiments.bench.parts import PARTS, regrets
from tests.tuning.common import PLANE, bowl, distance, noise
from tuning import Choice, Integer, NoisyKriging, RandomSearch, Real, Space, Study, tune


@pytest.mark.parametrize("part", ["belief.Model", "risk.Risk.premium", "observations.stretch", "model._own"])
def test_taking_a_part_out_hurts(part):
    whole, less = (regrets(PARTS[part][1], range(3), 250, without) for without in (None, part))
    assert np.mean(whole) < np.mean(less)


def test_it_is_the_default_and_starts_from_the_defaults():
    result = tune(bowl, PLANE, budget=60, defaults={"x": 0.9, "y": 0.1}, seed=1)
    assert result.setup.tuner["name"] == "NoisyKriging"
    assert 0 in result.history.contests[0].entrants
    assert distance(result.best) < 0.1


@pytest.mark.parametrize(("utility", "low", "high"), [(0.1, 0.7, 1), (0.9, 0, 0.3)])
def test_a_quantile_seeks_or_shuns_the_noise(utility, low, high):
    def target(params, seed):
        return (params["y"] - 0.5) ** 2 + (0.02 + 0.3 * params["x"]) * noise(params, seed)

    winners = [tune(target, PLANE, budget=300, utility=utility, seed=seed).best["x"] for seed in (1, 2, 3)]
    assert low <= np.median(winners) <= high


def test_a_quantile_that_the_seeds_make_is_optimised():
    def target(params, seed):
        return params["x"] * (1 + 3 * noise(None, seed))

    winners = [tune(target, Space(x=Real(0, 1)), budget=300, utility=0.1, seed=k).best["x"] for k in range(5)]
    assert np.median(winners) > 0.8


def test_the_winner_is_not_one_that_goes_wrong_on_a_single_instance():
    assert max(regrets(PARTS["blocks.Blocks.tests"][1], range(3), 250)) < 0.5  # 1.8 over the ledge


def test_it_learns_where_tests_fail():
    result = tune(lambda p, s: None if p["x"] > 0.4 else bowl(p, s), PLANE, budget=200, seed=1)
    assert np.mean([test.status == "failed" for test in result.tests[60:]]) < 0.15  # 0.6 at random


def test_crashes_that_strike_anywhere_do_not_drive_it_from_the_optimum():
    def target(params, seed):
        return None if noise(params, -seed) > 1.3 else bowl(params, seed)  # one in ten

    winners = [tune(target, PLANE, budget=300, penalty=1e3, seed=seed).best for seed in range(5)]
    assert np.median([distance(winner) for winner in winners]) < 0.2


def test_a_choice_that_is_often_very_bad_does_not_win_on_the_mean():
    def target(params, seed):  # the means are 3 and 1
        return (10 * (noise(params, -seed) > 0.52) if params["bold"] else 1) + 0.1 * noise(params, seed)

    space = Space(bold=Choice([False, True]), x=Real(0, 1))
    assert sum(tune(target, space, budget=500, seed=seed).best["bold"] for seed in range(4)) <= 1


def test_a_choice_with_a_forbidden_value_is_tuned():
    space = Space(x=Real(0, 1), kind=Choice(["a", "b", "c"])).forbid({"kind": "c"})
    assert tune(lambda p, s: p["x"], space, budget=100, seed=1).best["x"] < 0.05


def test_a_deterministic_target_with_instances_spends_its_budget_on_new_vectors():
    space = Space(a=Integer(1, 30), b=Integer(1, 30))
    result = tune(
        lambda p, s, i: p["a"] + p["b"] + i, space, budget=300, instances=[0, 1], deterministic=True, seed=1
    )
    assert len(result.tests) > 250


def test_a_large_batch_is_filled_with_distinct_vectors():
    study = Study(PLANE, budget=300, tuner=NoisyKriging(batch=32), seed=1)
    for _ in range(3):
        assert len({test.candidate for test in study.ask()}) == 32
        for test in study.ask():
            study.tell(test, bowl(test.params, test.seed))


def test_the_model_stays_bounded_in_a_long_study():
    steps = tune(bowl, PLANE, budget=2_000, seed=1).history.contests
    assert max(len(step.state["rows"]) + len(step.points) for step in steps) == 200
    assert steps[-1].most > steps[0].most


def test_it_beats_random_search_among_many_idle_parameters():
    space = Space({name: Real(0, 1) for name in ["x", "y", *map(str, range(48))]})
    ours, random = (
        tune(bowl, space, budget=150, tuner=t, seed=1).best for t in (NoisyKriging(), RandomSearch())
    )
    assert distance(ours) < distance(random)
