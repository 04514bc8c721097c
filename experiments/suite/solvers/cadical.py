"""The SAT solver CaDiCaL 1.9.5, through `python-sat`. Work is the number of conflicts, plus one.

The formulas are uniform 3-SAT at the threshold, planted 3-SAT, and 4-colourings of random graphs. The seed
renames the variables and shuffles the clauses, since the solver's own seed seldom changes a short run.
Inprocessing and local search cause no conflicts, so the limits on their effort keep their defaults.
"""

import functools
import math

import numpy as np

from experiments.suite.satisfiability import formula as planted
from experiments.suite.solvers.common import Options, fields, random_edges, size, switch
from experiments.suite.speed.task import TimedTask
from tuning import Choice, Integer
from tuning._base.records import Params

PACKAGES = ("python-sat",)
_CUTOFF = 2_500
_COLOURS = 4


def _count(low: int, high: int, default: int, parent: str | None = None) -> tuple[Integer, int]:
    """A whole number on a log scale, which is active while the switch `parent` is on."""
    return Integer(low, high, log=True, when={parent: [1]} if parent else None), default


_OPTIONS: Options = {
    "bump": switch(1),
    "bumpreason": switch(1, bump=[1]),
    "bumpreasondepth": _count(1, 3, 1, "bumpreason"),
    "score": switch(1),
    "scorefactor": (Integer(500, 999, when={"score": [1]}), 950),
    "reverse": switch(0),
    "phase": switch(1),
    "forcephase": switch(0),
    "target": (Choice((0, 1, 2)), 1),
    "rephase": switch(1),
    "rephaseint": _count(100, 10_000, 1_000, "rephase"),
    "walk": switch(1, rephase=[1]),
    "walknonstable": switch(1, walk=[1]),
    "walkredundant": switch(0, walk=[1]),
    "shuffle": switch(0, rephase=[1]),
    "shufflequeue": switch(1, shuffle=[1]),
    "shufflerandom": switch(0, shuffle=[1]),
    "shufflescores": switch(1, shuffle=[1]),
    "restart": switch(1),
    "restartint": _count(1, 1_000, 2, "restart"),
    "restartmargin": (Integer(0, 100, when={"restart": [1]}), 10),
    "restartreusetrail": switch(1, restart=[1]),
    "emagluefast": _count(2, 1_000, 33, "restart"),
    "emaglueslow": _count(100, 1_000_000, 100_000, "restart"),
    "stabilize": switch(1),
    "stabilizeonly": switch(0, stabilize=[1]),
    "stabilizeint": _count(10, 10_000, 1_000, "stabilize"),
    "stabilizefactor": _count(101, 1_000, 200, "stabilize"),
    "reluctant": _count(8, 10_000, 1_024, "stabilize"),
    "chrono": (Choice((0, 1, 2)), 1),
    "chronoalways": switch(0, chrono=[1, 2]),
    "chronolevelim": (Integer(1, 1_000, log=True, when={"chrono": [1, 2]}), 100),
    "chronoreusetrail": switch(1, chrono=[1, 2]),
    "minimize": switch(1),
    "minimizedepth": _count(1, 1_000, 1_000, "minimize"),
    "shrink": (Choice((0, 1, 2, 3)), 3),
    "otfs": switch(1),
    "eagersubsume": switch(1),
    "eagersubsumelim": _count(1, 200, 20, "eagersubsume"),
    "reduce": switch(1),
    "reduceint": _count(10, 10_000, 300, "reduce"),
    "reducetarget": (Integer(10, 100, when={"reduce": [1]}), 75),
    "reducetier1glue": _count(1, 10, 2, "reduce"),
    "reducetier2glue": _count(2, 30, 6, "reduce"),
    "flush": switch(0, reduce=[1]),
    "flushint": _count(100, 100_000, 100_000, "flush"),
    "flushfactor": _count(1, 10, 3, "flush"),
    "elim": switch(1),
    "elimint": _count(200, 20_000, 2_000, "elim"),
    "elimrounds": _count(1, 8, 2, "elim"),
    "elimocclim": _count(5, 1_000, 100, "elim"),
    "elimclslim": _count(3, 1_000, 100, "elim"),
    "elimbackward": switch(1, elim=[1]),
    "elimsubst": switch(1, elim=[1]),
    "block": switch(0, elim=[1]),
    "cover": switch(0, elim=[1]),
    "probe": switch(1),
    "probeint": _count(200, 50_000, 5_000, "probe"),
    "probehbr": switch(1, probe=[1]),
    "decompose": switch(1, probe=[1]),
    "ternary": switch(1, probe=[1]),
    "subsume": switch(1),
    "subsumeint": _count(200, 100_000, 10_000, "subsume"),
    "subsumestr": switch(1, subsume=[1]),
    "vivify": switch(1, subsume=[1]),
    "transred": switch(1, subsume=[1]),
}


@functools.cache
def formula(number: int) -> list[np.ndarray]:
    """The clauses, in an array for each length. Literal 2v + b says that variable v is b."""
    rng = np.random.default_rng([27, number])
    if number % 3 == 0:
        variables = size(number, 60, 110)
        chosen = rng.random((round(4.26 * variables), variables)).argsort(axis=1)[:, :3]
        return [2 * chosen + rng.integers(2, size=chosen.shape)]
    if number % 3 == 1:
        variables = size(number, 100, 160)
        return [planted(variables, round(4.4 * variables), seed=number)[0]]
    vertices = size(number, 36, 54)
    has_colour = np.arange(vertices * _COLOURS).reshape(vertices, _COLOURS)
    clashes = has_colour[random_edges(rng, vertices, 7.8)].transpose(0, 2, 1).reshape(-1, 2)
    return [2 * has_colour + 1, 2 * clashes]


def solve(params: Params, seed: int, number: int, *, limit: float) -> dict[str, float]:
    from pysat.solvers import Cadical195

    rng, groups = np.random.default_rng(seed), formula(number)
    names = rng.permutation(max(group.max() for group in groups) // 2 + 1) + 1
    literals = np.column_stack([-names, names]).ravel()
    with Cadical195() as solver:
        solver.configure(params)
        for group in groups:
            solver.append_formula(literals[rng.permutation(group)].tolist())
        solver.conf_budget(math.ceil(limit))
        solved = solver.solve_limited() is not None
        return {"time": min(solver.accum_stats()["conflicts"] + 1, limit) if solved else limit}


TASK = TimedTask("cadical", solve, cutoff=_CUTOFF, **fields(_OPTIONS))
