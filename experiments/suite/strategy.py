"""An evolution strategy made of interchangeable parts, on Ackley's function with badly scaled variables."""

import math
from typing import NamedTuple

import numpy as np

import problems
from baseline_ea._random import Random, below, between, generator, normal, uniform
from experiments.suite.task import Task, coded, unused
from problems._jit import jit, step
from tuning import Choice, Integer, Real, Space
from tuning._base.records import Params

_BOUND, _EVALUATIONS = 32.768, 1_500
_STRETCHES = np.repeat([1.0, 8.0, 0.2, 3.0, 0.1, 0.5, 5.0, 0.3], 2)  # Each pair has a `scale_` parameter.
_DIMENSION = len(_STRETCHES)
_OPTIMUM = problems.ackley(_DIMENSION, shift_seed=3).optimum
_OPTIONS = {
    "recombination": ("none", "discrete", "intermediate"),
    "distribution": ("normal", "cauchy", "uniform"),
    "control": ("schedule", "success", "inherited"),
}
_NONE, _DISCRETE, _INTERMEDIATE = range(3)
_NORMAL, _CAUCHY, _UNIFORM = range(3)
_SCHEDULE, _SUCCESS, _INHERITED = range(3)
_fitness = problems.ackley().function


class Strategy(NamedTuple):
    parents: int
    fertility: float
    plus: bool
    recombination: int
    distribution: int
    mutation_rate: float
    first_step: float
    least_step: float
    control: int
    decay: float = 1.0
    success_rate: float = 0.0
    damping: float = 1.0
    learning_rate: float = 0.0


@jit
def adapt(random: Random, strategy: Strategy, scales: np.ndarray, evaluations: int) -> float:
    """The best fitness found. A member's row has its genes, measured from the optimum, and then its step."""
    parents, brood = strategy.parents, math.ceil(strategy.parents * strategy.fertility)
    members = np.full((parents + brood, _DIMENSION + 1), strategy.first_step)
    values = np.empty(parents + brood)
    for parent in range(parents):
        for gene in range(_DIMENSION):
            members[parent, gene] = between(random, -_BOUND, _BOUND) - _OPTIMUM[gene]
        values[parent] = _fitness(members[parent, :_DIMENSION])
    best, factor = values[:parents].min(), 1.0
    for _ in range((evaluations - parents) // brood):
        successes = 0
        for child in range(parents, parents + brood):
            mother, father = below(random, parents), below(random, parents)
            _recombine(random, strategy.recombination, members[mother], members[father], members[child])
            _mutate(random, strategy, scales, factor, members[child])
            values[child] = _fitness(members[child, :_DIMENSION])
            successes += values[child] < values[mother]
            best = min(best, values[child])
        if strategy.control == _SUCCESS:
            factor = math.exp((successes / brood - strategy.success_rate) / strategy.damping)
        else:
            factor = strategy.decay ** (brood / evaluations)
        first = 0 if strategy.plus else parents
        survivors = first + np.argsort(values[first:])[:parents]
        members[:parents], values[:parents] = members[survivors], values[survivors]
    return best


@step
def _recombine(random: Random, kind: int, mother: np.ndarray, father: np.ndarray, child: np.ndarray) -> None:
    for gene in range(len(child)):
        if kind == _INTERMEDIATE:
            child[gene] = (mother[gene] + father[gene]) / 2
        else:
            child[gene] = father[gene] if kind == _DISCRETE and uniform(random) < 0.5 else mother[gene]


@step
def _mutate(random: Random, strategy: Strategy, scales: np.ndarray, factor: float, child: np.ndarray) -> None:
    size = child[_DIMENSION] * factor * math.exp(strategy.learning_rate * normal(random))
    child[_DIMENSION] = size = min(max(size, strategy.least_step), _BOUND)
    for gene in range(_DIMENSION):
        if uniform(random) < strategy.mutation_rate:
            move = between(random, -1.0, 1.0) if strategy.distribution == _UNIFORM else normal(random)
            if strategy.distribution == _CAUCHY:
                move /= abs(normal(random)) + 1e-12
            move *= size * scales[gene]
            if abs(child[gene] + _OPTIMUM[gene] + move) <= _BOUND:
                child[gene] += move


def _target(params: Params, seed: int) -> float:
    used = {name: params[name] for name in Strategy._fields if name in params}
    scales = _STRETCHES * [params[f"scale_{1 + gene // 2}"] for gene in range(_DIMENSION)]
    return adapt(generator(seed), Strategy(**coded(used, _OPTIONS)), scales, _EVALUATIONS)


TASK = Task(
    "evolution_strategy",
    _target,
    Space(
        parents=Integer(1, 40, log=True),
        fertility=Real(2, 10),
        plus=Choice([False, True]),
        recombination=Choice(_OPTIONS["recombination"]),
        distribution=Choice(_OPTIONS["distribution"]),
        mutation_rate=Real(0.05, 1),
        first_step=Real(0.1, 30, log=True),
        least_step=Real(1e-4, 1, log=True),
        control=Choice(_OPTIONS["control"]),
        decay=Real(1e-4, 1, log=True, when={"control": ["schedule"]}),
        success_rate=Real(0.02, 0.6, when={"control": ["success"]}),
        damping=Real(0.3, 30, log=True, when={"control": ["success"]}),
        learning_rate=Real(0.01, 2, log=True, when={"control": ["inherited"]}),
        **{f"scale_{pair}": Real(0.1, 10, log=True) for pair in range(1, 9)},
        **unused(9),
    ),
)
