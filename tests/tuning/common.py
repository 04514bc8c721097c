"""Targets and spaces that several test modules use."""

import random

from tuning import Choice, Integer, Real, Space

PLANE = Space(x=Real(0, 1), y=Real(0, 1))

MIXED = Space(
    strategy=Choice(["rand1", "tobest", "other"]),
    size=Integer(4, 200, log=True),
    pull=Real(0, 1, when={"strategy": ["tobest"]}),
).forbid(lambda p: p["strategy"] == "rand1" and p["size"] < 8)


def noise(params, seed):
    """Standard normal noise that, as in a real run, changes with the vector as well as with the seed."""
    return random.Random(f"{params} {seed}").gauss(0, 1)


def distance(params):
    return ((params["x"] - 0.3) ** 2 + (params["y"] - 0.7) ** 2) ** 0.5


def bowl(params, seed):
    return distance(params) ** 2 + 0.005 * noise(params, seed)


def mixed(params, seed):
    cost = (params["pull"] - 0.6) ** 2 if params["strategy"] == "tobest" else 1
    return cost + abs(params["size"] - 30) / 200 + 0.01 * noise(params, seed)


def finish(study, target, order=list):
    while tests := study.ask():
        for test in order(tests):
            extra = () if test.instance_index is None else (test.instance,)
            study.tell(test, target(test.params, test.seed, *extra))
    return study.result()
