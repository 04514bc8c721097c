"""Local search on twelve 3-SAT formulas: the success rate against the steps spent."""

import math

import numpy as np

from baseline_ea._random import generator
from experiments.suite import satisfiability
from experiments.suite.fronts.task import FrontTask
from experiments.suite.satisfiability import FORMULAS, RULES, Walk, solve
from experiments.suite.task import coded
from tuning import Integer, Space
from tuning._base.records import Params


def _target(params: Params, seed: int, variables: int) -> dict[str, float]:
    settings = coded(params, {"rule": RULES})
    cutoff = settings.pop("cutoff")
    steps = solve(
        generator(seed), *FORMULAS[variables], Walk(**settings), np.empty(variables, np.int64), cutoff
    )
    return {"success": 0, "steps": cutoff} if math.isnan(steps) else {"success": 1, "steps": steps}


TASK = FrontTask(
    "sat",
    _target,
    Space(**satisfiability.TASK.space, cutoff=Integer(100, 8_000, log=True)),
    tuple(FORMULAS),
    objectives=("success", "steps"),
    ideal=(1, 100),
    reference=(0, 1_100),
    runs=240,
)
