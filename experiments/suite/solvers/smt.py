"""The SMT solver Z3, on job shops and strip packings. Work is Z3's own count of resources, `rlimit`.

Each formula asks for a schedule or a packing within a bound near the optimum, so some have none. The seed
is Z3's, and shuffles the assertions too.
"""

import functools
import itertools
import math

import numpy as np

from experiments.suite.solvers.common import Options, fields, size
from experiments.suite.speed.task import TimedTask
from tuning import Choice, Integer, Real
from tuning._base.records import Params

PACKAGES = ("z3-solver",)
_CUTOFF = 100_000
_FLAG = (False, True)

_OPTIONS: Options = {
    "relevancy": (Choice((0, 1, 2)), 2),
    "case_split": (Choice((0, 1, 2, 6)), 1),
    "phase_selection": (Choice(range(8)), 3),
    "phase_caching_on": (Integer(5, 2_000, log=True, when={"phase_selection": [3, 4]}), 400),
    "phase_caching_off": (Integer(5, 2_000, log=True, when={"phase_selection": [3, 4]}), 100),
    "restart_strategy": (Choice(range(5)), 1),
    "restart_factor": (Real(1.01, 3, log=True, when={"restart_strategy": [0, 1, 4]}), 1.1),
    "delay_units": (Choice(_FLAG), False),
    "delay_units_threshold": (Integer(1, 128, log=True, when={"delay_units": [True]}), 32),
    "arith.solver": (Choice((2, 6)), 6),
    "arith.propagation_mode": (Choice((0, 1, 2)), 1),
    "arith.propagate_eqs": (Choice(_FLAG), True),
    "arith.random_initial_value": (Choice(_FLAG), False),
    "arith.greatest_error_pivot": (Choice(_FLAG), False),
    "arith.bprop_on_pivoted_rows": (Choice(_FLAG, when={"arith.solver": [6]}), True),
}


def _before(one: str, length: int, other: str | int) -> str:
    return f"(<= (+ {one} {length}) {other})"


def _job_shop(rng: np.random.Generator, jobs: int, machines: int) -> tuple[list[str], list[str]]:
    """A variable is the start of a job on a machine."""
    times = rng.integers(1, 30, (jobs, machines))
    deadline = round(1.15 * max(times.sum(axis=0).max(), times.sum(axis=1).max()))
    starts = [[f"s{job}_{machine}" for machine in range(machines)] for job in range(jobs)]
    rules = []
    for start, time in zip(starts, times, strict=True):
        route = rng.permutation(machines)
        ends = [*(start[machine] for machine in route[1:]), deadline]
        rules.append(f"(>= {start[route[0]]} 0)")
        rules += [
            _before(start[machine], time[machine], end) for machine, end in zip(route, ends, strict=True)
        ]
    for machine, (a, b) in itertools.product(range(machines), itertools.combinations(range(jobs), 2)):
        orders = (
            _before(starts[i][machine], times[i, machine], starts[j][machine]) for i, j in ((a, b), (b, a))
        )
        rules.append(f"(or {' '.join(orders)})")
    return list(itertools.chain(*starts)), rules


def _packing(rng: np.random.Generator, count: int) -> tuple[list[str], list[str]]:
    """A variable is a coordinate of a rectangle's corner. The rectangles fill most of a square."""
    sides = rng.integers(3, 12, (2, count))
    bound = math.ceil(math.sqrt(sides.prod(axis=0).sum() / 0.72))
    corners = [[f"{axis}{number}" for number in range(count)] for axis in "xy"]
    names = list(itertools.chain(*corners))
    rules = [f"(>= {name} 0)" for name in names]
    rules += [_before(name, side, bound) for name, side in zip(names, sides.ravel().tolist(), strict=True)]
    for a, b in itertools.combinations(range(count), 2):
        apart = (
            _before(corners[axis][i], sides[axis, i], corners[axis][j])
            for axis in range(2)
            for i, j in ((a, b), (b, a))
        )
        rules.append(f"(or {' '.join(apart)})")
    return names, rules


@functools.cache
def formula(number: int) -> tuple[list[str], list[str]]:
    """The whole-number variables, and the assertions in SMT-LIB."""
    rng = np.random.default_rng([29, number])
    return _packing(rng, size(number, 5, 8)) if number % 2 else _job_shop(rng, size(number, 4, 6), 4)


def solve(params: Params, seed: int, number: int, *, limit: float) -> dict[str, float]:
    import z3

    names, rules = formula(number)
    text = "".join(f"(declare-const {name} Int)" for name in names)
    text += "".join(
        f"(assert {rules[place]})" for place in np.random.default_rng(seed).permutation(len(rules))
    )
    solver = z3.SimpleSolver(ctx=z3.Context())  # In a shared context, earlier runs would change this one.
    solver.set(**params, random_seed=seed % 2**31, rlimit=math.ceil(limit))
    solver.from_string(text)
    if solver.check() == z3.unknown:
        return {"time": limit}
    return {"time": min(solver.statistics().get_key_value("rlimit count"), limit)}


TASK = TimedTask("z3", solve, cutoff=_CUTOFF, **fields(_OPTIONS))
