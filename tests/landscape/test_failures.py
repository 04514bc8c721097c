"""Failures are modelled apart from the values, so that a few of them leave all other answers alone."""

import math

import pytest

from tests.landscape.support import own_noise
from tuning import Choice, Real, Space, survey, tune

SPACE = Space({name: Real(0, 1) for name in ("edge", "x", "y", "z")}, switch=Choice([True, False]))


def target(params, seed, size):
    return (
        math.inf
        if params["edge"] < 0.1
        else size * (1 + 0.03 * params["x"] + 0.003 * own_noise(params, seed))
    )


@pytest.fixture(scope="module")
def result():
    return tune(target, SPACE, budget=200, instances=[100, 300], seed=1)


def test_importance_says_what_causes_the_failures_and_what_moves_the_value(result):
    shares = result.landscape().importance()
    assert [name for name, share in shares.items() if share.is_clear] == ["edge"]
    assert shares["edge"].failures > 0.9 > 0.1 > shares["edge"].value
    assert shares["x"].value > 0.9 > 0.1 > shares["x"].failures
    assert "Failures" in str(shares)


def test_top_and_the_landscape_give_one_figure_which_is_the_truth(result):
    for one in result.top(3):
        assert one.utility == pytest.approx(result.landscape().predict(one.params).mean, rel=1e-9)
        assert one.utility == pytest.approx(200 * (1 + 0.03 * one.params["x"]), abs=0.5)


@pytest.mark.parametrize(
    ("utility", "expected"), [("mean", 0.7 * 1 + 0.3 * 10), (0.9, 10), ("median", 1.057)]
)
def test_a_failure_counts_at_its_price(utility, expected):
    def flaky(
        params, seed
    ):  # Three in ten of the risky runs fail, so their median is the others' 0.71 quantile.
        return (
            None
            if params["risky"] and own_noise(params, seed + 1) > 0.524
            else 1 + 0.1 * own_noise(params, seed)
        )

    space = Space(risky=Choice([False, True]), x=Real(0, 1))
    landscape = survey(flaky, space, budget=300, seed=1, penalty=10, utility=utility).landscape()
    assert landscape.predict({"risky": True, "x": 0.5}).mean == pytest.approx(expected, rel=0.2)
    assert landscape.predict({"risky": False, "x": 0.5}).mean < 1.2
