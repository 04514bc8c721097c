"""WalkSAT and probSAT on 20 satisfiable 3-SAT formulas. Time is the number of assignments tried."""

import functools
import math

import numpy as np

from baseline_ea._random import generator
from experiments.suite.satisfiability import RULES, Walk, formula, solve
from experiments.suite.speed.task import SpeedTask
from experiments.suite.task import coded
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_CUTOFF = 150_000


@functools.cache
def _formula(variables: int) -> tuple[np.ndarray, np.ndarray]:
    return formula(variables, round(4.0 * variables), seed=variables)


def _target(params: Params, seed: int, variables: int, *, limit: float) -> dict[str, float]:
    walk, values = Walk(**coded(params, {"rule": RULES})), np.empty(variables, np.int64)
    steps = solve(generator(seed), *_formula(variables), walk, values, math.ceil(limit))
    return {"time": limit if math.isnan(steps) else min(steps, limit)}


TASK = SpeedTask(
    "sat",
    _target,
    Space(
        rule=Choice(RULES),
        restart=Integer(100, _CUTOFF, log=True),
        noise=Real(0, 1, when={"rule": ["walksat"]}),
        base=Real(1, 100, log=True, when={"rule": ["exponential"]}),
        exponent=Real(0, 10, when={"rule": ["polynomial"]}),
        offset=Real(0.1, 10, log=True, when={"rule": ["polynomial"]}),
    ),
    tuple(range(150, 350, 10)),
    cutoff=_CUTOFF,
    total_time=120 * _CUTOFF,
)
