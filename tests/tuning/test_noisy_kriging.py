"""What NoisyKriging does beyond the contract. `bench traps` counts its wrong winners over many seeds."""

import math
import random
from collections import Counter

import numpy as np
import pytest

from experiments.bench import traps
from tests.tuning.common import PLANE, bowl, distance, noise
from tuning import Choice, Integer, NoisyKriging, RandomSearch, Real, Repeat, Space, Study, tune


@pytest.mark.parametrize("name", ["ledge", "strays", "shifted", "low_quantile", "high_quantile", "median"])
def test_it_escapes_a_trap(name):
    assert traps.wrong(name, [1], budget=300) == 0


def test_an_instance_on_which_only_some_vectors_fail_keeps_getting_tests():
    assert traps.wrong("unsolved_instance", range(1, 4), budget=250) == 0


def test_the_tail_correction_leads_the_search_away_from_rare_terrible_runs():
    # The final race can rescue the winner, so only the search's own tests show the correction.
    trap = traps.TRAPS["risky_choice"]
    result = tune(trap.target, trap.space, budget=300, seed=1)
    assert np.mean([trap.is_wrong(test.params) for test in result.tests[150:240]]) < 0.5  # 1 without it
    assert not trap.is_wrong(result.best)


def test_the_command_counts_wrong_winners(capsys):
    traps.main(repeats=2, budget=100, trap=["best_defaults"])
    assert "| `best_defaults` | 0 |" in capsys.readouterr().out


def test_a_heavy_instance_gets_most_of_the_tests_and_decides_the_winner():
    trap = traps.TRAPS["heavy_instance"]
    result = tune(trap.target, trap.space, budget=300, seed=1, **trap.options)
    counts = Counter(test.instance for test in result.tests if test.phase == "search")
    assert len(counts) == 20 and 0.6 < counts[19] / counts.total() < 0.85
    assert result.best["x"] == pytest.approx(0.8, abs=0.1)


def test_tests_go_to_the_instance_near_the_timeout_in_the_search_and_in_the_final_race():
    def time(test):
        return min(
            test.limit,
            test.instance * math.exp(3 * distance(test.params) + 0.2 * noise(test.params, test.seed)),
        )

    study = Study(PLANE, budget=200, objective="time", timeout=100, instances=[1, 2, 3, 4, 50], seed=1)
    while test := study.next():
        study.tell(test, time(test))
    history = study.result().history
    for steps in (history.contests[-5:], history.racing_steps):
        assert (
            np.mean([history.tests[n].instance == 50 for step in steps for n in step.tests]) > 0.35
        )  # not 0.2
    assert distance(study.result().best) < 0.1


def test_a_budget_of_time_is_not_spent_on_easy_instances_that_want_other_values():
    def time(test):
        best = 0.8 if test.instance > 10 else 0.2
        return test.instance * math.exp(
            3 * abs(test.params["x"] - best) + 0.3 * noise(test.params, test.seed)
        )

    winners = []
    for seed in range(3):
        options = {"objective": "time", "timeout": 2_000, "instances": [1, 1.2, 1.5, 2, 2.5, 3, 300, 400]}
        study = Study(PLANE, compute_time=40_000, validation=0, seed=seed, **options)
        while test := study.next():
            study.tell(test, min(test.limit, time(test)))
        winners.append(study.result().best["x"])
        assert len(study.history.tests) < 600
    assert np.median(winners) == pytest.approx(0.8, abs=0.15)


def test_with_little_evidence_it_keeps_good_defaults():
    space, defaults = Space({name: Real(0, 1) for name in "abcdef"}), dict.fromkeys("abcdef", 0.5)

    def target(params, seed):
        return 0.3 * sum(abs(value - 0.5) for value in params.values()) + noise(params, seed)

    winners = [tune(target, space, budget=50, defaults=defaults, seed=seed).best for seed in range(16)]
    assert winners.count(defaults) >= 9  # It keeps 13 on average, and 4 without its caution.


def test_with_more_instances_than_tests_each_vector_gets_one_and_the_levels_do_not_mislead():
    levels = np.random.default_rng(0).lognormal(0, 1, 500)
    result = tune(
        lambda p, s, i: levels[i] * (1 + bowl(p, s)), PLANE, budget=200, instances=range(500), seed=1
    )
    assert len(result.history.candidates) > 120
    assert distance(result.best) < 0.15


def test_an_estimator_with_several_tests_gives_all_entrants_the_same_instances():
    options = {"budget": 100, "instances": range(6), "estimator": Repeat(3), "seed": 1}
    history = tune(lambda p, s, i: i + bowl(p, s), PLANE, **options).history
    first = history.contests[0]
    assert len({tuple(history.candidates[number].tests)[:3] for number in first.entrants}) == 1


def test_in_a_large_space_it_starts_near_the_defaults_and_improves_on_them():
    space, defaults = Space({f"p{k}": Choice(range(4)) for k in range(60)}), {f"p{k}": 0 for k in range(60)}

    def cost(params):  # three defaults are wrong
        return sum(-1 if k < 3 else 0.3 for k, value in enumerate(params.values()) if value)

    result = tune(lambda p, s: cost(p) + 0.1 * noise(p, s), space, budget=200, defaults=defaults, seed=1)
    assert np.median([np.count_nonzero(list(test.params.values())) for test in result.tests[:30]]) < 20
    assert cost(result.best) < -1


def test_it_is_the_default_and_starts_from_the_defaults():
    result = tune(bowl, PLANE, budget=60, defaults={"x": 0.9, "y": 0.1}, seed=1)
    assert result.settings.tuner["name"] == "NoisyKriging"
    assert 0 in result.history.contests[0].entrants
    assert distance(result.best) < 0.1


def test_a_quantile_that_the_seeds_make_is_optimised():
    def target(params, seed):
        return params["x"] * (1 + 3 * noise(None, seed))

    winners = [tune(target, Space(x=Real(0, 1)), budget=300, utility=0.1, seed=k).best["x"] for k in range(5)]
    assert np.median(winners) > 0.8


def test_it_learns_where_tests_fail():
    result = tune(lambda p, s: None if p["x"] > 0.4 else bowl(p, s), PLANE, budget=200, seed=1)
    assert np.mean([test.status == "failed" for test in result.tests[60:]]) < 0.2  # 0.6 at random


def test_crashes_that_strike_anywhere_do_not_drive_it_from_the_optimum():
    def target(params, seed):
        return None if noise(params, -seed) > 1.3 else bowl(params, seed)  # one in ten

    winners = [tune(target, PLANE, budget=200, penalty=1e3, seed=seed).best for seed in range(3)]
    assert np.median([distance(winner) for winner in winners]) < 0.2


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


def test_it_beats_random_search_among_many_idle_parameters():
    space = Space({name: Real(0, 1) for name in ["x", "y", *map(str, range(48))]})
    ours, blind = (
        tune(bowl, space, budget=150, tuner=t, seed=1).best for t in (NoisyKriging(), RandomSearch())
    )
    assert distance(ours) < distance(blind)


def test_a_constant_instance_does_not_move_the_winner_however_large():
    def target(params, seed, instance):
        return 1e6 if instance == 1 else bowl(params, seed)

    assert distance(tune(target, PLANE, budget=100, instances=range(4), seed=1).best) < 0.1


def test_the_believed_utility_is_for_all_instances_and_not_those_that_the_winner_met():
    scales = 10 ** (np.arange(20) / 5)
    result = tune(
        lambda p, s, i: scales[i] * (0.1 + bowl(p, s)), PLANE, budget=150, instances=range(20), seed=1
    )
    assert result.believed == pytest.approx(0.1 * scales.mean(), rel=0.3)


def test_a_final_race_for_the_median_of_a_deterministic_target_ends():
    def target(params, seed, instance):
        own, by_instance = (
            random.Random(repr((k, (params["a"], params["b"])))).random() for k in (0, instance)
        )
        return (1 + instance % 5) * (own + 2 * by_instance)

    space = Space(a=Choice(list("abcd")), b=Integer(1, 3))
    for seed in (2, 3):
        study = tune(
            target, space, budget=450, seed=seed, deterministic=True, utility="median", instances=range(30)
        )
        medians = {
            n: np.median([target(one.params, 0, i) for i in range(30)])
            for n, one in enumerate(study.history.candidates)
        }
        assert len(medians) == 12 and study.history.incumbent == min(medians, key=medians.get)
