"""Uniform crossover and Gaussian mutation."""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import uint64
from numpy.typing import NDArray

from baseline_ea._random import Random, between, coins, fill_normal, normal
from baseline_ea.real.alias import AliasTable, alias_table, draw
from problems._jit import step
from problems.continuous import Vector

TRIES = 100
LONG_GAP = 255
DENSE = 0.25  # From this mutation probability on, a step for every gene is cheaper than skipping.


class Coin(NamedTuple):
    """A biased coin that is tossed 64 times at once."""

    probability: float
    tossed: NDArray[np.uint64]  # the tosses not yet used, and how many they are


class Mutation(NamedTuple):
    coin: Coin
    gaps: AliasTable
    size: float
    lower: Vector
    upper: Vector
    noise: Vector  # room for one child's normal values


def coin(probability: float) -> Coin:
    return Coin(probability, np.zeros(2, np.uint64))


def gaussian_mutation(probability: float, size: float, lower: Vector, upper: Vector) -> Mutation:
    return Mutation(coin(probability), _gap_table(probability), size, lower, upper, np.empty(len(lower)))


def _gap_table(probability: float) -> AliasTable:
    """How many genes pass before the next mutation. The last outcome is `LONG_GAP` or more."""
    chances = (1.0 - probability) ** np.arange(LONG_GAP + 1)
    chances[:LONG_GAP] *= probability
    return alias_table(chances)


@step
def cross(random: Random, crossover: Coin, first: Vector, second: Vector, child: Vector) -> None:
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
def _toss(random: Random, coin: Coin, count: uint64) -> uint64:
    """A word whose lowest `count` bits are fresh tosses."""
    mask, left = coin.tossed[0], coin.tossed[1]
    if left < count:
        mask, left = coins(random, coin.probability), uint64(64)
    coin.tossed[0], coin.tossed[1] = mask >> (count & uint64(63)), left - count
    return mask


@step
def mutate(random: Random, mutation: Mutation, genes: Vector, rows: NDArray[np.uint32], count: int) -> None:
    """Mutate each gene of the first `count` of `rows` with the mutation probability."""
    if mutation.coin.probability < DENSE:
        _mutate_few(random, mutation, genes, rows, count)
    else:
        for child in range(count):
            _mutate_many(random, mutation, genes[rows[child]])


@step
def _mutate_few(
    random: Random, mutation: Mutation, genes: Vector, rows: NDArray[np.uint32], count: int
) -> None:
    """Skip from one mutation to the next, along the genes of all the children laid end to end."""
    dimension = genes.shape[1]
    position, end, reciprocal = 0, count * dimension, 1.0 / dimension
    while True:
        gap = int(np.int64(draw(random, mutation.gaps)))
        position += gap
        if position >= end:
            return
        if gap < LONG_GAP:
            child = int((position + 0.5) * reciprocal)  # As position // dimension, which is slow.
            row, gene = rows[uint64(child)], uint64(position - child * dimension)
            genes[row, gene] = _perturb(random, mutation, gene, genes[row, gene], TRIES)
            position += 1


@step
def _mutate_many(random: Random, mutation: Mutation, child: Vector) -> None:
    """Give every chosen gene its first try in one vectorised pass, then retry those that missed."""
    fill_normal(random, mutation.noise)
    start, dimension = uint64(0), uint64(len(child))
    while start < dimension:
        count = min(dimension - start, uint64(64))
        chosen, done = _toss(random, mutation.coin, count), uint64(0)
        for bit in range(count):
            gene, flag = start + bit, uint64(1) << bit
            value = child[gene]
            moved = value + mutation.size * mutation.noise[gene]
            taken = (chosen & flag != 0) & (mutation.lower[gene] <= moved) & (moved <= mutation.upper[gene])
            child[gene] = moved if taken else value
            done |= flag if taken else uint64(0)
        missed = (chosen ^ done) & (~uint64(0) >> (uint64(64) - count))
        while missed:
            gene = start + trailing_zeros(missed)  # type: ignore[call-arg]
            child[gene] = _perturb(random, mutation, gene, child[gene], TRIES - 1)
            missed &= missed - uint64(1)
        start += count


@step
def _perturb(random: Random, mutation: Mutation, gene: uint64, value: float, tries: int) -> float:
    """A Gaussian step that stays within the bounds or, once the tries are spent, a uniform value."""
    low, high = mutation.lower[gene], mutation.upper[gene]
    for _ in range(tries):
        moved = value + mutation.size * normal(random)
        if low <= moved <= high:
            return moved
    return between(random, low, high)
