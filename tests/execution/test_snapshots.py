import array
import collections
import copy
import dataclasses
import enum
import math
import pickle
import threading
import time
import types

import numpy as np
import pandas as pd
import pytest

from tests.execution.support import batch, outcomes


def cases():
    """Pairs of an object and a function that reads a number from it, then changes it."""

    @dataclasses.dataclass(slots=True)
    class Slotted:
        load: int
        route: list

    def bump(get, put):
        return lambda thing: (before := get(thing), put(thing, before + 1))[0]

    def item(key):
        return bump(lambda thing: thing[key], lambda thing, value: thing.__setitem__(key, value))

    def field(name):
        return bump(lambda thing: getattr(thing, name), lambda thing, value: setattr(thing, name, value))

    def table(frame):
        before = frame.loc[0, "x"] + frame.shape[1]
        frame.loc[0, "x"] += 1
        frame[f"column {frame.shape[1]}"] = 0
        frame.loc[len(frame)] = 1
        return before

    cyclic = {"n": [5]}
    cyclic["self"] = cyclic
    return [
        (np.array([5.0, math.nan]), item(0)),
        (np.asfortranarray([[1, 5], [2, 3]]), item((0, 1))),
        (np.full((4, 4), 5)[::2, ::2], item((1, 1))),
        (np.array([[5], None], dtype=object), lambda thing: item(0)(thing[0])),
        (([{"a": [5]}],), lambda thing: item(0)(thing[0][0]["a"])),
        (cyclic, lambda thing: item(0)(thing["self"]["n"])),
        ([collections.Counter(a=5)], lambda thing: item("a")(thing[0])),
        ([collections.OrderedDict(a=4, b=5)], lambda thing: thing[0].popitem()[1]),
        ([{5}], lambda thing: thing[0].pop()),
        (collections.deque([4, 5]), lambda thing: thing.pop()),
        (array.array("i", [4, 5]), lambda thing: thing.pop()),
        (types.SimpleNamespace(n=5), field("n")),
        (Slotted(5, []), field("load")),
        (Slotted(0, [5]), lambda thing: thing.route.pop()),
        (pd.DataFrame({"x": [4.0, 7.0]}), table),
        (pd.Series([5, 6]), item(0)),
    ]


@pytest.mark.parametrize("settings", [{}, {"timeout": math.inf}])
@pytest.mark.parametrize("role", ["instance", "choice"])
def test_a_change_in_place_reaches_neither_later_tests_nor_the_user(settings, role):
    things, changes = zip(*cases(), strict=True)
    before = repr(copy.deepcopy(things))

    def target(params, seed, instance):
        return changes[params["case"]](params.get("thing", instance)) + 0 * len(things)

    tests = []
    for case, thing in enumerate(things):
        params = {"case": case} | ({"thing": thing} if role == "choice" else {})
        tests += batch(*[params] * 3, instance=thing if role == "instance" else "label")
    results = outcomes(target, tests, instances=things, **settings)
    assert [result.error or result.value for result in results] == [5] * len(tests)
    assert repr(things) == before


def test_identity_and_handles_work_as_ever(tmp_path):
    class Problem:
        pass

    problem = Problem()
    problem.lock, problem.visits, problem.rng = threading.Lock(), [], np.random.default_rng(3)
    options = [object(), Problem, Problem(), enum.Enum("Kind", "A").A, np.ones(2), pickle.loads]
    optimum = {problem: 100}

    def target(params, seed, instance):
        with instance.lock:
            instance.visits.append(seed)
            instance.log.write("x")
        place = [option is params["option"] for option in options].index(True)
        return optimum[instance] + 10 * len(instance.visits) + place + instance.rng.random()

    with (tmp_path / "log").open("w") as problem.log:
        results = outcomes(
            target, batch(*({"option": o} for o in options), instance=problem), instances=[problem]
        )
    expected = 110 + np.arange(6) + np.random.default_rng(3).random(6)
    assert [result.value for result in results] == pytest.approx(expected)
    assert (tmp_path / "log").read_text() == "x" * 6 and problem.visits == []


def test_ctrl_c_leaves_the_instance_as_it_was():
    def target(params, seed, instance):
        instance[:] = 9
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        outcomes(target, batch({}, instance=(cities := np.arange(3))), instances=[cities])
    assert cities.tolist() == [0, 1, 2]


def test_saving_an_instance_does_not_count_against_the_timeout():
    class Slow(tuple):
        def __iter__(self):
            time.sleep(1.2)
            return iter(())

        def __reduce__(self):
            return type(self), ()

    [outcome] = outcomes(lambda *given: 4, batch({}, instance=(slow := Slow())), instances=[slow], timeout=1)
    assert outcome.value == 4 and outcome.seconds < 1
