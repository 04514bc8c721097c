"""A capped test is a lower bound on its time."""

import dataclasses
import math

import numpy as np
import pytest

from tests.landscape.support import CUBE, own_noise
from tuning import RandomSearch, Real, Repeat, Space, Study

HARDNESS = [0.2, 1, 5]
NOISE = 0.3


def log_time(x, y):
    return 4 * (x - 0.3) ** 2 + y


def capped_search(truth, limit):
    """Random search, with each test cut off at `limit(test)` times its instance's hardness."""

    def target(params, seed, hardness):
        return hardness * math.exp(truth(params["x"], params["y"]) + NOISE * own_noise(params, seed))

    def cap(test):
        if test.value < (time := limit(test) * test.instance):
            return test
        return dataclasses.replace(test, value=None, status="capped", limit=time)

    evenly = {"tuner": RandomSearch(), "estimator": Repeat(1), "validation": 0, "capping": False}
    study = Study(CUBE, budget=250, seed=1, instances=HARDNESS, objective="time", timeout=1e4, **evenly)
    while len((result := study.result()).tests) < 200:
        for test in study.ask():
            study.tell(test, target(test.params, test.seed, test.instance))
    return dataclasses.replace(result, tests=list(map(cap, result.tests)))


@pytest.fixture(scope="module")
def result():
    return capped_search(log_time, lambda test: 2.5)


def test_importance_and_effects_stay_right_when_half_the_tests_are_capped(result):
    landscape, grid = result.landscape(), np.linspace(0, 1, 201)
    assert 0.4 < landscape.quality.capped / 200 < 0.6
    logs, shares = log_time(grid[:, None], grid), landscape.importance(scale="model")
    assert shares["x"].total == pytest.approx(logs.var(0).mean() / logs.var(), abs=0.1)
    assert shares["y"].total == pytest.approx(logs.var(1).mean() / logs.var(), abs=0.1)
    assert shares["z"].total < 0.05 and not shares["z"].is_clear

    effect = landscape.effect("x", through={"x": 0.3, "y": 0.5, "z": 0.5})
    truth = np.mean(HARDNESS) * np.exp(log_time(effect.units, 0.5) + NOISE**2 / 2)
    assert truth[effect.known].max() > 1.3 * 2.5 * np.mean(HARDNESS)  # well beyond what any test could show
    assert effect.mean[effect.known] == pytest.approx(truth[effect.known], rel=0.25)
    assert not landscape.predict({"x": 1, "y": 1, "z": 0.5}).known


def test_limits_that_follow_a_parameter_are_not_taken_for_its_effect():
    result = capped_search(lambda x, y: 0, lambda test: 0.4 + 2 * test.params["x"])
    assert not result.landscape().found


def test_a_capped_test_gives_way_to_a_later_try():
    study = Study(
        Space(x=Real(0, 1)),
        budget=40,
        objective="time",
        timeout=640,
        defaults={"x": 0.9},
        instances=[1, 2],
        deterministic=True,
        seed=1,
    )
    while test := study.next():
        study.tell(test, min(test.limit, test.instance * (1 + 200 * test.params["x"] ** 4)))
    result = study.result()
    assert {test.status for test in result.tests if test.params == {"x": 0.9}} == {"capped", "ok"}
    rows = result.landscape().surface.rows
    assert sorted(rows.losses[rows.candidates == 0]) == pytest.approx([132.22, 264.44])
