"""Differential evolution on Rosenbrock's function, with four strategies and two crossovers."""

from typing import NamedTuple

import numpy as np

import problems
from baseline_ea._random import Random, below, between, generator, uniform
from experiments.suite.task import Task
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_DIMENSION, _BOUND, _EVALUATIONS = 10, 2.048, 4_000
_STRATEGIES = ("rand1", "best1", "to_best", "rand2")
_RAND1, _BEST1, _TO_BEST, _RAND2 = range(4)
_REPAIRS = ("clip", "halfway", "redraw")
_CLIP, _HALFWAY, _REDRAW = range(3)
_fitness = problems.rosenbrock().function


class Settings(NamedTuple):
    strategy: int
    size: int
    weight: float
    dither: float
    exponential: bool
    rate: float
    repair: int
    pull: float = 0.0
    second_weight: float = 0.0


@jit
def differ(random: Random, settings: Settings, evaluations: int) -> float:
    """The best fitness found. A child replaces its parent at once if it is no worse."""
    members, values = np.empty((settings.size, _DIMENSION)), np.empty(settings.size)
    for member in range(settings.size):
        for gene in range(_DIMENSION):
            members[member, gene] = between(random, -_BOUND, _BOUND)
        values[member] = _fitness(members[member])
    best = int(np.argmin(values))
    child, others = np.empty(_DIMENSION), np.arange(settings.size)
    for spent in range(settings.size, evaluations):
        parent = spent % settings.size
        for place in range(5):
            pick = place + below(random, settings.size - place)
            others[place], others[pick] = others[pick], others[place]
        _mutant(random, settings, members, parent, best, others, child)
        _cross(random, settings, members[parent], child)
        value = _fitness(child)
        if value <= values[parent]:
            members[parent], values[parent] = child, value
            best = parent if value < values[best] else best
    return values[best]


@step
def _mutant(
    random: Random,
    settings: Settings,
    members: np.ndarray,
    parent: int,
    best: int,
    others: np.ndarray,
    child: np.ndarray,
) -> None:
    weight = settings.weight * (1 + settings.dither * between(random, -1.0, 1.0))
    base = best if settings.strategy == _BEST1 else parent if settings.strategy == _TO_BEST else others[0]
    for gene in range(_DIMENSION):
        x = members[base, gene] + weight * (members[others[1], gene] - members[others[2], gene])
        x += settings.pull * (members[best, gene] - members[parent, gene])
        x += settings.second_weight * (members[others[3], gene] - members[others[4], gene])
        child[gene] = x if abs(x) <= _BOUND else _repaired(random, settings.repair, x, members[parent, gene])


@step
def _repaired(random: Random, repair: int, x: float, parent: float) -> float:
    if repair == _REDRAW:
        return between(random, -_BOUND, _BOUND)
    bound = _BOUND if x > 0 else -_BOUND
    return bound if repair == _CLIP else (bound + parent) / 2


@step
def _cross(random: Random, settings: Settings, parent: np.ndarray, child: np.ndarray) -> None:
    """Put back the parent's genes, but for a random one and those that pass the crossover."""
    start, passed = below(random, _DIMENSION), True
    for offset in range(1, _DIMENSION):
        passed = (passed or not settings.exponential) and uniform(random) < settings.rate
        if not passed:
            gene = (start + offset) % _DIMENSION
            child[gene] = parent[gene]


def _target(params: Params, seed: int) -> float:
    codes: Params = {
        "strategy": _STRATEGIES.index(params["strategy"]),
        "repair": _REPAIRS.index(params["repair"]),
    }
    return differ(generator(seed), Settings(**params | codes), _EVALUATIONS)


TASK = Task(
    "differential_evolution",
    _target,
    Space(
        strategy=Choice(_STRATEGIES),
        size=Integer(5, 200, log=True),
        weight=Real(0.05, 1.5),
        dither=Real(0, 1),
        exponential=Choice([False, True]),
        rate=Real(0, 1),
        repair=Choice(_REPAIRS),
        pull=Real(0, 1, when={"strategy": ["to_best"]}),
        second_weight=Real(0, 1, when={"strategy": ["rand2"]}),
    ),
)
