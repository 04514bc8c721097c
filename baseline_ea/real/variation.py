"""Uniform crossover and Gaussian mutation."""

from baseline_ea._random import Random, normal, uniform
from problems._jit import step
from problems.continuous import Vector

REDRAWS = 100


@step
def cross(random: Random, probability: float, first: Vector, second: Vector, child: Vector) -> None:
    for gene in range(len(child)):
        child[gene] = second[gene] if uniform(random) < probability else first[gene]


@step
def mutate(
    random: Random, probability: float, size: float, lower: Vector, upper: Vector, child: Vector
) -> None:
    for gene in range(len(child)):
        if uniform(random) < probability:
            child[gene] = _perturb(random, child[gene], size, lower[gene], upper[gene])


@step
def _perturb(random: Random, value: float, size: float, low: float, high: float) -> float:
    for _ in range(REDRAWS):
        moved = value + size * normal(random)
        if low <= moved <= high:
            return moved
    return low + (high - low) * uniform(random)
