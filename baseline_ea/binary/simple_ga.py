"""The simple genetic algorithm: tournaments, uniform crossover, bit flips and full replacement."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from baseline_ea._random import Random, bits, generator, uniform
from baseline_ea.binary.ledger import Ledger, evaluate_all, turn_over
from baseline_ea.binary.population import Population
from baseline_ea.binary.sampling import mutate
from baseline_ea.binary.search import Search
from baseline_ea.binary.tournament import select
from problems._checks import real_number, whole_number
from problems._jit import step
from problems._packed import Integers, Reals, Words

MAX_POPULATION = 10_000_000
_MAX_TOTAL_BITS = 16 * 10**9
_MAX_STEP = 100_000  # Members bred in one call: with rare crossover, a turn could take very long.


@dataclass(frozen=True)
class SimpleGA:
    """The simple GA. The defaults are De Jong's "standard" settings.

    Crossover is per pair and mutation per bit. Every child is evaluated, except that without mutation an
    uncrossed child keeps its fitness. There is no elitism and no restart.
    """

    population_size: int = 100
    crossover_probability: float = 0.6
    mutation_probability: float = 0.001
    tournament_size: int = 2
    name: str = "GA"

    def __post_init__(self) -> None:
        whole_number("population_size", self.population_size, 2, MAX_POPULATION)
        whole_number("tournament_size", self.tournament_size, 1, self.population_size)
        crossover = real_number("crossover_probability", self.crossover_probability, 0, 1)
        if not crossover + real_number("mutation_probability", self.mutation_probability, 0, 1):
            raise ValueError("crossover_probability and mutation_probability are both 0; raise one of them.")

    def steps(self, search: Search, seed: int) -> Iterator[None]:
        random, size = generator(seed), int(min(self.population_size, search.limit))
        if size * search.bits > _MAX_TOTAL_BITS:
            raise ValueError(
                f"{size:,} strings of {search.bits:,} bits need over 2 GB. Lower population_size."
            )
        population = Population.random(search, random, size)
        strings, fitness = population.strings, population.fitness
        room = _Room(np.empty(size, np.uint64), np.empty_like(fitness), np.arange(size), np.arange(size))
        rates = float(self.crossover_probability), float(self.mutation_probability)
        while True:
            population.offer_champion(search)
            yield
            _breed(
                search.ledger, random, search.bits, int(self.tournament_size), *rates, strings, fitness, room
            )


class _Room(NamedTuple):
    parents: Words
    scores: Reals
    order: Integers
    winners: Integers


@step
def _breed(
    ledger: Ledger,
    random: Random,
    length: int,
    tournament: int,
    crossover: float,
    mutation: float,
    strings: Words,
    fitness: Reals,
    room: _Room,
) -> None:
    """Run generations until the turn is over."""
    for _ in range(1 + _MAX_STEP // len(strings)):
        select(random, fitness, tournament, room.order, room.winners)
        _replace_by_winners(strings, fitness, room)
        for first in range(0, len(strings) - 1, 2):
            if uniform(random) < crossover:
                cross(random, strings[first], strings[first + 1])
                if mutation == 0:
                    evaluate_all(ledger, strings[first : first + 2], fitness[first : first + 2])
        if mutation > 0:
            mutate(random, strings, length, mutation)
            evaluate_all(ledger, strings, fitness)
        if turn_over(ledger):
            return


@step
def _replace_by_winners(strings: Words, fitness: Reals, room: _Room) -> None:
    parents, scores, _, winners = room
    for member in range(len(strings)):
        scores[member] = fitness[member]
    for member in range(len(strings)):
        fitness[member] = scores[np.uint64(winners[member])]
    for index in range(strings.shape[1]):  # By column: a row is too short to be worth a loop.
        for member in range(len(strings)):
            parents[member] = strings[member, index]
        for member in range(len(strings)):
            strings[member, index] = parents[np.uint64(winners[member])]


@step
def cross(random: Random, first: Words, second: Words) -> None:
    """Swap each bit between two strings with probability 1/2."""
    for index in range(len(first)):
        swaps = (first[index] ^ second[index]) & bits(random)
        first[index] ^= swaps
        second[index] ^= swaps
