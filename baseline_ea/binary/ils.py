"""Iterated local search with adaptive perturbation (Lima and Lobo, section 3.2)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from baseline_ea._random import Random, generator
from baseline_ea.binary.hill_climbing import climb
from baseline_ea.binary.ledger import Ledger, evaluate, turn_over
from baseline_ea.binary.population import Population
from baseline_ea.binary.sampling import mutate
from baseline_ea.binary.search import Scored, Search
from problems._jit import step
from problems._packed import Integers, Words, copy, same


@dataclass(frozen=True)
class ILS:
    """A walk between local optima: perturb, climb, and always accept the result.

    With `from_champion`, the walk moves to the populations' best string whenever that has improved.
    """

    from_champion: bool = False
    name: str = "ILS"

    def steps(self, search: Search, seed: int) -> Iterator[None]:
        random, ledger, order = generator(seed), search.ledger, np.arange(search.bits)
        start = Population.random(search, random, 1)
        current, trial = start.strings[0], np.empty_like(start.strings)
        fitness = climb(ledger, random, current, start.fitness[0], order)
        strength, champion = first_strength(search.bits), None
        while True:
            search.local_optimum = Scored(current.copy(), fitness)
            yield
            if self.from_champion and search.champion and search.champion is not champion:
                champion = search.champion
                current[:] = champion.string
                fitness = climb(ledger, random, current, champion.fitness, order)
            else:
                fitness, strength = _walk(ledger, random, current, strength, trial, order)


def first_strength(length: int) -> float:
    """How many bits the first perturbation flips, on average."""
    return max(3.0, 0.05 * length)


@step
def next_strength(strength: float, length: int, stuck: bool) -> float:
    """The paper's equation 3: push harder after falling back to the same optimum, else start over."""
    return min(float(length), strength + 0.02 * length) if stuck else 0.05 * length


@step
def _walk(
    ledger: Ledger, random: Random, current: Words, strength: float, trial: Words, order: Integers
) -> tuple[float, float]:
    """Take steps until the turn is over. Return the fitness of `current` and the next strength."""
    length = len(order)
    while True:
        copy(current, trial[0])
        mutate(random, trial, length, min(1.0, strength / length))
        fitness = climb(ledger, random, trial[0], evaluate(ledger, trial[0]), order)
        strength = next_strength(strength, length, same(trial[0], current))
        copy(trial[0], current)
        if turn_over(ledger):
            return fitness, strength
