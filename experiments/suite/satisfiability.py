"""Local search on satisfiable 3-SAT formulas, with three rules for the flip. A run that times out fails."""

import math
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, below, generator, uniform
from experiments.suite.task import Task
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_STEPS = 8_000
RULES = ("walksat", "exponential", "polynomial")  # The last two are probSAT's.
_WALKSAT, _EXPONENTIAL, _POLYNOMIAL = range(3)


class Walk(NamedTuple):
    rule: int
    restart: int
    noise: float = 0.0
    base: float = 1.0
    exponent: float = 0.0
    offset: float = 1.0


def formula(variables: int, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The clauses, and each literal's clauses padded with -1. Literal 2v + b says that v is b.

    A hidden assignment and its opposite both satisfy them, so that the signs give neither away.
    """
    rng = np.random.default_rng(seed)
    hidden = rng.integers(2, size=variables)
    chosen = rng.random((count, variables)).argsort(axis=1)[:, :3]
    negated = rng.integers(1, 7, (count, 1)) >> np.arange(3) & 1
    clauses = 2 * chosen + (hidden[chosen] ^ negated)
    uses = np.full((2 * variables, np.bincount(clauses.ravel()).max()), -1)
    for literal, row in enumerate(uses):
        found = np.nonzero(clauses == literal)[0]
        row[: len(found)] = found
    return clauses, uses


@jit
def solve(
    random: Random, clauses: np.ndarray, uses: np.ndarray, walk: Walk, values: np.ndarray, steps: int = _STEPS
) -> float:
    """The number of assignments tried until `values` satisfies every clause, or NaN after `steps` of them."""
    support = np.empty(len(clauses), np.int64)  # true literals, by clause
    broken, places, left = np.empty_like(support), np.empty_like(support), 0
    weights = np.empty(uses.shape[1] + 1)  # by the number of clauses that a flip would break
    for harm in range(len(weights)):
        weights[harm] = walk.base**-harm * (walk.offset + harm) ** -walk.exponent
    for spent in range(steps):
        if spent % walk.restart == 0:
            for variable in range(len(values)):
                values[variable] = below(random, 2)
            support[:], left = 0, 0
            for clause in range(len(clauses)):
                for literal in clauses[clause]:
                    support[clause] += values[literal // 2] == literal % 2
                if support[clause] == 0:
                    broken[left], places[clause], left = clause, left, left + 1
        else:
            literal = _pick(random, clauses[broken[below(random, left)]], uses, support, walk, weights)
            values[literal // 2] = literal % 2
            left = _flip(uses, literal, support, broken, places, left)
        if left == 0:
            return spent + 1.0
    return math.nan


@step
def _pick(
    random: Random, clause: np.ndarray, uses: np.ndarray, support: np.ndarray, walk: Walk, weights: np.ndarray
) -> int:
    """The literal of a broken clause to make true."""
    pick, least, total = clause[0], math.inf, 0.0
    for literal in clause:
        harm = 0
        for other in uses[literal ^ 1]:
            if other < 0:
                break
            harm += support[other] == 1
        draw, total = uniform(random), total + weights[harm]
        if harm + draw < least if walk.rule == _WALKSAT else draw * total < weights[harm]:
            pick, least = literal, harm + draw
    return clause[below(random, 3)] if least >= 1 and uniform(random) < walk.noise else pick


@step
def _flip(
    uses: np.ndarray, literal: int, support: np.ndarray, broken: np.ndarray, places: np.ndarray, left: int
) -> int:
    """Keep the broken clauses in the first `left` places as `literal` turns true, and return their number."""
    for changed, change in ((literal, 1), (literal ^ 1, -1)):
        for clause in uses[changed]:
            if clause < 0:
                break
            if support[clause] == 0:
                left -= 1
                broken[places[clause]], places[broken[left]] = broken[left], places[clause]
            support[clause] += change
            if support[clause] == 0:
                broken[left], places[clause], left = clause, left, left + 1
    return left


FORMULAS = {size: formula(size, round(4.2 * size), seed=size) for size in range(70, 130, 5)}


def _target(params: Params, seed: int, variables: int) -> float:
    walk = Walk(**params | {"rule": RULES.index(params["rule"])})
    return solve(generator(seed), *FORMULAS[variables], walk, np.empty(variables, np.int64), _STEPS)


TASK = Task(
    "sat_search",
    _target,
    Space(
        rule=Choice(RULES),
        restart=Integer(100, _STEPS, log=True),
        noise=Real(0, 1, when={"rule": ["walksat"]}),
        base=Real(1, 20, log=True, when={"rule": ["exponential"]}),
        exponent=Real(0, 8, when={"rule": ["polynomial"]}),
        offset=Real(0.1, 10, log=True, when={"rule": ["polynomial"]}),
    ),
    tuple(FORMULAS),
    penalty=10.0 * _STEPS,
    runs=1_200,
)
