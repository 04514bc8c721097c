"""A population that stays sorted: tournaments draw a rank, and children replace the worst."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baseline_ea._random import Random
from baseline_ea.real.alias import AliasTable, alias_table, draw
from problems._jit import step
from problems.continuous import Vector


class Population(NamedTuple):
    genes: Vector  # (row, gene), in no order
    rows: NDArray[np.uint64]  # by rank, best first
    values: Vector  # by rank


def empty_population(size: int, dimension: int) -> Population:
    return Population(np.zeros((size, dimension)), np.arange(size, dtype=np.uint64), np.full(size, np.inf))


def tournament_table(population_size: int, tournament_size: int) -> AliasTable:
    """The rank of the best of k members drawn with replacement: P(rank >= r) = (1 - r/N)^k."""
    at_least = (np.arange(population_size, -1, -1) / population_size) ** tournament_size
    return alias_table(at_least[:-1] - at_least[1:])


@step
def select(random: Random, population: Population, tournament: AliasTable) -> np.uint64:
    """The row of a tournament's winner."""
    return population.rows[draw(random, tournament)]


@step
def replace_worst(population: Population, brood: Population, count: int) -> None:
    genes, rows, values = population
    survivors = len(rows) - count
    for child in range(count):
        row = rows[survivors + child]
        for gene in range(genes.shape[1]):
            genes[row, gene] = brood.genes[child, gene]
        value = brood.values[child]
        rank = survivors + child
        while rank > 0 and values[rank - 1] >= value:
            values[rank], rows[rank] = values[rank - 1], rows[rank - 1]
            rank -= 1
        values[rank], rows[rank] = value, row
