"""`step=` on Real and Integer, against decimal arithmetic and Python's `range`."""

import json
from collections import Counter
from decimal import Decimal

import joblib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tuning import (
    CMAES,
    REVAC,
    SPO,
    Integer,
    NoisyKriging,
    RandomSearch,
    Real,
    Rule,
    Space,
    TuningError,
    load,
    scan,
    tune,
)
from tuning.space import stored

TENTHS = [-0.3, -0.2, -0.1, 0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7]
SPACE = Space(
    rate=Real(-0.3, 0.7, step=0.1),
    block=Integer(64, 1024, step=64, log=True),
    part=Integer(1, "block", step=50),
)


def bowl(params, seed):
    return (params["rate"] - 0.31) ** 2 + abs(np.log(params["block"] / 310)) + seed % 10 / 1e4


def is_on_steps(params):
    return (
        params["rate"] in TENTHS
        and params["block"] in range(64, 1025, 64)
        and params["part"] in range(1, params["block"] + 1, 50)
    )


@given(st.integers(-(10**6), 10**6), st.integers(1, 999), st.integers(1, 30), st.integers(-12, 3))
def test_reals_are_exact_decimals_with_equal_shares(first, stride, count, exponent):
    values = [float(Decimal(first + place * stride).scaleb(exponent)) for place in range(count)]
    real = Real(values[0], values[-1], step=float(Decimal(stride).scaleb(exponent)))
    units = (np.arange(4 * count) + 0.5) / (4 * count)
    assert [real.decode(unit, {}) for unit in units] == np.repeat(values, 4).tolist()
    assert [real.decode(end, {}) for end in (0, 1)] == [values[0], values[-1]]
    assert real.snap(units).tolist() == [real.encode(value, {}) for value in np.repeat(values, 4)]


@given(st.integers(1, 2**70), st.integers(2, 10**6), st.integers(0, 10**6), st.booleans(), st.floats(0, 1))
def test_an_integer_is_in_its_range_and_decodes_from_its_own_encoding(low, step, more, log, unit):
    integer, values = (
        Integer(low, low + step + more, step=step, log=log),
        range(low, low + step + more + 1, step),
    )
    value = integer.decode(unit, {})
    assert type(value) is int and value in values and integer.high == values[-1]
    assert integer.decode(integer.encode(value, {}), {}) == value


def test_a_log_scale_gives_each_doubling_the_same_share():
    real = Real(0.25, 3.75, step=0.25, log=True)
    draws = Counter(int(np.log2(real.decode(unit, {}) * 4)) for unit in (np.arange(400) + 0.5) / 400)
    assert draws == {0: 100, 1: 100, 2: 100, 3: 100}


def test_rounding_errors_in_what_the_user_gives_are_removed():
    assert Real(0.1 * 3, 0.1 + 0.7, step=0.1) == Real(0.3, 0.85, step=0.1) == Real(0.3, 0.8, step=0.1)
    assert [Real(0, 1, step=1 / 3).decode(unit, {}) for unit in (0.3, 0.6, 0.9)] == [1 / 3, 2 / 3, 1]
    assert Space(x=Real(0, 1, step=0.1)).check({"x": 0.1 * 3}) == {"x": 0.3}
    space = Space(a=Real(0, 1, step=0.1), b=Real(0, Rule("+", Rule("param", "a"), 0.1), step=0.1))
    assert space.check({"a": 0.7, "b": 0.8}) == space.decode([0.7, 1])


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: Real(0, 1, step=0), "above zero"),
        (lambda: Real(0, 1, step="0.1"), "step must be a finite number"),
        (lambda: Real(0, 1, step=2), "exceeds its range"),
        (lambda: Real(0, 1, step=1e-300), "too fine"),
        (lambda: Real(0, 1, step=0.1, digits=1), "not both"),
        (lambda: Integer(0, 9, step=1.5), "step must be a whole number"),
        (lambda: Integer("n", 9, step=2), "low bound"),
        (lambda: SPACE.check({"rate": 0.27, "block": 64, "part": 1}), "'rate'.* nearest such value is 0.3"),
        (lambda: SPACE.check({"rate": 0, "block": 64, "part": 101}), "bounds are 1 and 51"),
        (lambda: SPACE.forbid({"block": 100}), "never hold.* step 64"),
        (lambda: SPACE.forbid({"rate": 0.1 * 3}), "Write 0.3"),
    ],
)
def test_mistakes_are_named(build, message):
    with pytest.raises(TuningError, match=message):
        build()


def test_a_space_without_steps_is_stored_and_hashed_as_before():
    space = Space(x=Real(0, 1), n=Integer(1, 9, step=1))
    hashed = joblib.hash(space)
    assert json.dumps(stored.dump_parameters(space)) == (
        '{"x": {"kind": "Real", "low": 0.0, "high": 1.0, "log": false, "when": null, "digits": null}, '
        '"n": {"kind": "Integer", "low": 1, "high": 9, "log": false, "when": null}}'
    )
    space.decode([0.5, 0.5])
    assert joblib.hash(space) == hashed


@pytest.mark.parametrize("tuner", [NoisyKriging(), CMAES(), REVAC(), SPO(), RandomSearch()], ids=repr)
def test_every_tuner_keeps_to_the_steps(tuner):
    space = SPACE.forbid({"rate": [0.4, 0.5]})
    tests = tune(bowl, space, tuner=tuner, budget=60, seed=1).tests
    assert all(is_on_steps(test.params) and test.params["rate"] not in (0.4, 0.5) for test in tests)


def test_a_stored_study_and_its_landscape_keep_to_the_steps(tmp_path):
    tune(bowl, SPACE, tuner=RandomSearch(), budget=150, seed=1, path=tmp_path)
    result = load(tmp_path)
    landscape = result.landscape()
    assert result.space == SPACE and is_on_steps(result.best)
    assert list(landscape.effect("rate").values) == TENTHS
    assert all(map(is_on_steps, landscape.good_region().sample(10)))
    assert scan(bowl, SPACE, "rate", through=result.best, points=40, tests=1).values[0] == TENTHS
    with pytest.raises(TuningError, match=r"rate > step was 0\.1 and is now 0\.05"):
        tune(bowl, Space({**SPACE, "rate": Real(-0.3, 0.7, step=0.05)}), budget=150, path=tmp_path)


def test_earlier_tests_move_to_the_nearest_step():
    earlier = [{"rate": 0.27, "block": 300, "part": 240, "value": 0}]
    result = tune(bowl, SPACE, budget=30, seed=1, earlier=earlier)
    assert result.tests[0].params == {"rate": 0.3, "block": 320, "part": 251}
    assert all(is_on_steps(test.params) for test in result.tests)


def test_the_summary_shows_a_step_s_every_digit():
    space = Space(x=Real(0, 9, step=0.00025))
    assert "1.00025" in str(tune(lambda p, seed: p["x"], space, budget=20, defaults={"x": 1.00025}))
