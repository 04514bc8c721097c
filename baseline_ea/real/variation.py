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

TRIES = 100  # Gaussian steps that may miss the bounds before a gene is drawn uniformly.
LONG_GAP = 255  # The longest skip between mutations that takes one draw.
DENSE = 0.15  # From this mutation probability on, a coin for every gene is cheaper than skipping.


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
    scratch: Vector  # room for a number per gene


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
    elif mutation.coin.probability < 1.0:
        for child in range(count):
            _mutate_many(random, mutation, genes[rows[child]])
    else:
        for child in range(count):
            _mutate_all(random, mutation, genes[rows[child]])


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
            genes[row, gene] = _perturb(random, mutation, gene, genes[row, gene])
            position += 1


@step
def _mutate_many(random: Random, mutation: Mutation, child: Vector) -> None:
    """Toss a coin for every gene, and visit those that came up."""
    start, dimension = uint64(0), uint64(len(child))
    while start < dimension:
        count = min(dimension - start, uint64(64))
        chosen = _toss(random, mutation.coin, count) & (~uint64(0) >> (uint64(64) - count))
        while chosen:
            gene = start + trailing_zeros(chosen)  # type: ignore[call-arg]
            child[gene] = _perturb(random, mutation, gene, child[gene])
            chosen &= chosen - uint64(1)
        start += count


@step
def _mutate_all(random: Random, mutation: Mutation, child: Vector) -> None:
    """Move all genes in one vectorised pass, then retry those that left the bounds."""
    lower, upper, scratch = mutation.lower, mutation.upper, mutation.scratch
    fill_normal(random, scratch)
    missed = 0
    for gene in range(len(child)):
        moved = child[gene] + mutation.size * scratch[gene]
        missed += (moved < lower[gene]) | (moved > upper[gene])
        child[gene], scratch[gene] = moved, child[gene]
    if missed:
        for gene in range(len(child)):
            if not lower[gene] <= child[gene] <= upper[gene]:
                child[gene] = _retry(random, scratch[gene], mutation.size, lower[gene], upper[gene])


@step
def _perturb(random: Random, mutation: Mutation, gene: uint64, value: float) -> float:
    low, high = mutation.lower[gene], mutation.upper[gene]
    moved = value + mutation.size * normal(random)
    return moved if low <= moved <= high else _retry(random, value, mutation.size, low, high)


@step(forceinline=False)
def _retry(random: Random, value: float, size: float, low: float, high: float) -> float:
    """After a first miss: a step that stays within the bounds or, failing that, a uniform value."""
    for _ in range(TRIES - 1):
        moved = value + size * normal(random)
        if low <= moved <= high:
            return moved
    return between(random, low, high)
