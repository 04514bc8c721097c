"""The default tuner at large budgets: other basins, repeats, and a model of bounded size."""

from collections import Counter

import numpy as np
import pytest

from experiments.bench import traps
from tests.tuning.common import PLANE, bowl, distance, finish, noise
from tuning import Choice, Space, Study, tune
from tuning.tuners.noisy_kriging import design, fitting, multistart


def test_it_finds_a_far_basin_that_its_first_search_misses(monkeypatch):
    assert traps.wrong("far_basin", [2], budget=500) == 0
    monkeypatch.setattr(multistart, "allot", lambda *_: [])
    assert traps.wrong("far_basin", [2], budget=500) == 1


def test_a_short_study_is_not_split(monkeypatch):
    usual = tune(bowl, PLANE, budget=250, seed=1).tests
    monkeypatch.setattr(multistart, "allot", lambda *_: [])
    assert tune(bowl, PLANE, budget=250, seed=1).tests == usual


@pytest.fixture
def held(monkeypatch):
    """The rows of each step's model, in a study that is long from 100 tests on."""
    for name, value in {"_MOST_CELLS": 100, "_FIRST": 15, "_LATEST": 25, "_STRETCH": 50}.items():
        monkeypatch.setattr(fitting, name, value)
    monkeypatch.setattr(design, "_TESTS_PER_REPEAT", 40)
    found, seen = [], fitting.seen
    monkeypatch.setattr(fitting, "seen", lambda *given: found.append(seen(*given)) or found[-1])
    return found


def noisy(params, seed, instance=0):
    return instance + distance(params) ** 2 + 0.05 * noise(params, seed)


@pytest.mark.parametrize("instances", [None, range(3)])
def test_a_model_of_bounded_size_holds_most_tests_by_repeating_vectors(held, instances):
    result = tune(noisy, PLANE, budget=500, seed=1, instances=instances, validation=0)
    assert distance(result.best) < 0.1 and len(result.tests) > 490
    assert max(len(set(rows.cells)) for rows in held) <= 100 and len(held[-1]) > 300


def test_failed_tests_are_held_as_often_as_the_others(held):
    def flaky(params, seed):
        return None if noise(params, -seed) > 0.85 else noisy(params, seed)

    result = tune(flaky, PLANE, budget=500, seed=1, validation=0, penalty=1)
    sampled = [result.tests[number].failed for number in fitting._held(result.tests)]
    assert len(sampled) < 480 and np.mean(sampled) == pytest.approx(0.2, abs=0.05)


def test_a_few_vectors_with_many_timeouts_still_have_a_model(held):
    def answer(params, seed):
        return {"time": min(10, params["slowness"] * np.exp(noise(params, seed)))}

    study = Study(
        Space(slowness=Choice([9, 30])), budget=500, seed=1, objective="time", timeout=10, capping=False
    )
    assert finish(study, answer).best == {"slowness": 9}


def test_a_target_without_noise_is_not_repeated(held):
    result = tune(lambda params, seed: distance(params), PLANE, budget=250, seed=1, deterministic=True)
    assert set(Counter(test.candidate for test in result.tests).values()) == {1}


def test_the_champion_of_a_rival_basin_enters_the_final_race(monkeypatch):
    def twins(params, seed):
        return min(abs(params["x"] - 0.15), 0.03 + abs(params["x"] - 0.85)) + 0.01 * noise(params, seed)

    monkeypatch.setattr(multistart, "_TESTS_PER_FINALIST", 200)
    result = tune(twins, PLANE, budget=600, seed=1, validation=0)
    raced = [test.params["x"] for test in result.tests[-50:]]
    assert result.best["x"] == pytest.approx(0.15, abs=0.03) and any(abs(x - 0.85) < 0.05 for x in raced)
