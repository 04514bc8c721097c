"""Uniform crossover and Gaussian mutation."""

from typing import NamedTuple

import numpy as np
from numpy import uint64
from numpy.typing import NDArray

from baseline_ea._random import Random, coins, normal, uniform
from baseline_ea.real.alias import AliasTable, alias_table, draw
from problems._jit import step
from problems.continuous import Vector

REDRAWS = 100
LONG_GAP = 255


class Crossover(NamedTuple):
    probability: float
    tossed: NDArray[np.uint64]  # coins left over from earlier children, and how many they are


class Mutation(NamedTuple):
    probability: float
    size: float
    gaps: AliasTable
    lower: Vector
    upper: Vector


def gap_table(probability: float) -> AliasTable:
    """How many genes pass before the next mutation. The last outcome is `LONG_GAP` or more."""
    chances = (1.0 - probability) ** np.arange(LONG_GAP + 1)
    chances[:LONG_GAP] *= probability
    return alias_table(chances)


@step
def cross(random: Random, crossover: Crossover, first: Vector, second: Vector, child: Vector) -> None:
    """Take each gene from the second parent with the crossover probability, else from the first."""
    start, dimension = uint64(0), uint64(len(child))
    while start < dimension:
        count = min(dimension - start, uint64(64))
        mask = _toss(random, crossover, count)
        for bit in range(count):
            kept, other = first[start + bit], second[start + bit]
            child[start + bit] = other if mask & (uint64(1) << bit) else kept
        start += count


@step
def _toss(random: Random, crossover: Crossover, count: uint64) -> uint64:
    """A word whose lowest `count` bits are fresh coins."""
    mask, left = crossover.tossed[0], crossover.tossed[1]
    if left < count:
        mask, left = coins(random, crossover.probability), uint64(64)
    crossover.tossed[0], crossover.tossed[1] = mask >> (count & uint64(63)), left - count
    return mask


@step
def mutate(random: Random, mutation: Mutation, genes: Vector, rows: NDArray[np.uint32], count: int) -> None:
    """Mutate each gene of the first `count` of `rows` with the mutation probability."""
    dimension = genes.shape[1]
    if mutation.probability == 1.0:
        for child in range(count):
            row = rows[child]
            for gene in range(dimension):
                genes[row, gene] = _perturb(random, mutation, uint64(gene), genes[row, gene])
        return
    # Skip from one mutation to the next, along the genes of all the children laid end to end.
    position, end, reciprocal = 0, count * dimension, 1.0 / dimension
    while True:
        gap = np.int64(draw(random, mutation.gaps))
        position += gap
        if position >= end:
            return
        if gap < LONG_GAP:
            child = int((position + 0.5) * reciprocal)  # As position // dimension, which is slow.
            row, gene = rows[uint64(child)], uint64(position - child * dimension)
            genes[row, gene] = _perturb(random, mutation, gene, genes[row, gene])
            position += 1


@step
def _perturb(random: Random, mutation: Mutation, gene: uint64, value: float) -> float:
    low, high = mutation.lower[gene], mutation.upper[gene]
    for _ in range(REDRAWS):
        moved = value + mutation.size * normal(random)
        if low <= moved <= high:
            return moved
    return low + (high - low) * uniform(random)
