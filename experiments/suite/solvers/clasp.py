"""The answer set solver clasp, through `clingo`. Work is the number of choices and conflicts, plus one.

The programs ask for Hamiltonian cycles, colourings and independent dominating sets of random graphs. The
seed renames the vertices, since the solver draws no random numbers at its defaults, which are those of its
configuration `tweety`. A parameter named `option.part` is one argument of an option that takes several.
"""

import functools
import math
from typing import Any

import numpy as np

from experiments.suite.solvers.common import Options, fields, random_edges, size, switch
from experiments.suite.speed.task import TimedTask
from tuning import Choice, Integer, Real
from tuning._base.records import Params

PACKAGES = ("clingo",)
_CUTOFF = 2_500

_CYCLE = """
arc(X,Y) :- edge(X,Y).  arc(Y,X) :- edge(X,Y).
{ next(X,Y) : arc(X,Y) } = 1 :- vertex(X).
:- vertex(Y), not { next(X,Y) : arc(X,Y) } = 1.
reached(Y) :- next(0,Y).  reached(Y) :- reached(X), next(X,Y).
:- vertex(X), not reached(X).
"""
_COLOURING = """
{ colour(X,1..4) } = 1 :- vertex(X).
:- edge(X,Y), colour(X,C), colour(Y,C).
"""
_DOMINATION = """
{ chosen(X) : vertex(X) } most.
:- edge(X,Y), chosen(X), chosen(Y).
covered(X) :- chosen(X).  covered(X) :- edge(X,Y), chosen(Y).  covered(Y) :- edge(X,Y), chosen(X).
:- vertex(X), not covered(X).
"""


def _when(parent: str, *values: Any) -> dict[str, list[Any]]:
    return {parent: list(values)}


_RESTARTING = _when("restarts", "F", "L", "x", "+", "D")
_SCHEDULED = _when("restarts", "F", "L", "x", "+")
_DELETING = _when("deletion", "basic", "sort", "ipSort", "ipHeap")
_STRENGTHENING = _when("strengthen", "local", "recursive")
_SCORING = _when("heuristic", "Berkmin", "Vmtf", "Vsids")

_PREPROCESSING: Options = {
    "trans_ext": (Choice(("no", "choice", "scc", "dynamic")), "dynamic"),
    "eq": (Integer(0, 8), 3),
    "eq_dfs": switch(0),
    "backprop": switch(0),
}
# The arguments of an option are listed in the order in which clasp takes them.
_OPTIONS: Options = {
    "heuristic": (Choice(("Berkmin", "Vmtf", "Vsids", "None")), "Vsids"),
    "heuristic.nogoods": (Integer(1, 1_024, log=True, when=_when("heuristic", "Berkmin")), 512),
    "heuristic.moved": (Integer(2, 64, log=True, when=_when("heuristic", "Vmtf")), 8),
    "heuristic.decay": (Integer(70, 99, when=_when("heuristic", "Vsids")), 92),
    "berk_huang": switch(0, heuristic=["Berkmin"]),
    "vsids_acids": switch(0, heuristic=["Vsids"]),
    "init_moms": switch(1, **_SCORING),
    "nant": switch(0, **_SCORING),
    "score_res": (Choice(("auto", "min", "set", "multiset"), when=_SCORING), "auto"),
    "score_other": (Choice(("no", "loop", "all"), when=_SCORING), "all"),
    "sign_def": (Choice(("asp", "pos", "neg", "rnd")), "asp"),
    "sign_fix": switch(0),
    "save_progress": (Integer(1, 1_000, log=True), 160),
    "rand_freq": (Choice((0.0, 0.01, 0.02, 0.05, 0.1), ordered=True), 0.0),
    "init_watches": (Choice(("rnd", "first", "least")), "least"),
    "strengthen": (Choice(("no", "local", "recursive")), "recursive"),
    "strengthen.antecedents": (Choice(("all", "short", "binary"), when=_STRENGTHENING), "all"),
    "strengthen.bump": (Choice(("yes", "no"), when=_STRENGTHENING), "yes"),
    "otfs": (Choice((0, 1, 2)), 2),
    "update_lbd": (Choice(("no", "less", "glucose", "pseudo")), "less"),
    "update_act": switch(0),
    "reverse_arcs": (Choice((0, 1, 2, 3)), 0),
    "loops": (Choice(("common", "distinct", "shared", "no")), "shared"),
    "restarts": (Choice(("no", "F", "L", "x", "+", "D")), "L"),
    "restarts.conflicts": (Integer(5, 2_000, log=True, when=_RESTARTING), 60),
    "restarts.factor": (Real(1, 2, when=_when("restarts", "x")), 1.5),
    "restarts.step": (Integer(1, 1_000, log=True, when=_when("restarts", "+")), 100),
    "restarts.margin": (Real(0.5, 1, when=_when("restarts", "D")), 0.7),
    "local_restarts": switch(1, **_SCHEDULED),
    "deletion": (Choice(("no", "basic", "sort", "ipSort", "ipHeap")), "basic"),
    "deletion.percent": (Integer(10, 100, when=_DELETING), 50),
    "deletion.score": (Choice(("activity", "lbd", "mixed"), when=_DELETING), "activity"),
    "del_cfl": (Choice(("F", "L", "+"), when=_DELETING), "+"),
    "del_cfl.conflicts": (Integer(20, 10_000, log=True, when=_DELETING), 2_000),
    "del_cfl.step": (Integer(1, 1_000, log=True, when=_when("del_cfl", "+")), 100),
    "del_glue": (Integer(0, 8, when=_DELETING), 2),
    "del_on_restart": (Integer(0, 50, when=_DELETING), 0),
    **_PREPROCESSING,
}


def configuration(params: Params) -> dict[str, str]:
    """A vector as clasp's options, each with its arguments."""
    options: dict[str, list[str]] = {}
    for name in (name for name in _OPTIONS if name in params):
        options.setdefault(name.partition(".")[0], []).append(str(params[name]))
    return {option: ",".join(values) for option, values in options.items()}


@functools.cache
def problem(number: int) -> tuple[str, int, np.ndarray]:
    """The rules, and the graph's number of vertices and its edges."""
    rng = np.random.default_rng([28, number])
    if number % 3 == 0:
        vertices = size(number, 30, 60)
        cycle, chords = rng.permutation(vertices), rng.permutation(vertices)[: vertices // 2 * 2]
        return (
            _CYCLE,
            vertices,
            np.vstack([np.column_stack([cycle, np.roll(cycle, 1)]), chords.reshape(-1, 2)]),
        )
    if number % 3 == 1:
        vertices = size(number, 26, 44)
        return _COLOURING, vertices, random_edges(rng, vertices, 7.8)
    vertices = size(number, 28, 44)
    return f"#const most={round(0.2 * vertices)}.{_DOMINATION}", vertices, random_edges(rng, vertices, 5.5)


def solve(params: Params, seed: int, number: int, *, limit: float) -> dict[str, float]:
    import clingo

    rules, vertices, edges = problem(number)
    renamed = np.random.default_rng(seed).permutation(vertices)[edges].tolist()
    facts = f"vertex(0..{vertices - 1})." + "".join(f"edge({a},{b})." for a, b in sorted(renamed))
    control = clingo.Control([f"--seed={seed % 2**31}", f"--solve-limit={math.ceil(limit)}"])
    for option, value in configuration(params).items():
        group = control.configuration.asp if option in _PREPROCESSING else control.configuration.solver
        setattr(group, option, value)
    control.add(rules + facts)
    control.ground()
    if control.solve().unknown:
        return {"time": limit}
    counts = control.statistics["solving"]["solvers"]
    return {"time": min(counts["choices"] + counts["conflicts"] + 1, limit)}


TASK = TimedTask("clasp", solve, cutoff=_CUTOFF, **fields(_OPTIONS))
