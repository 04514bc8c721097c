"""A population of packed strings."""

from dataclasses import dataclass

import numpy as np

from baseline_ea._random import Random
from baseline_ea.binary.ledger import evaluate_all
from baseline_ea.binary.sampling import randomise
from baseline_ea.binary.search import Scored, Search
from problems._packed import Reals, Words, word_count

# The parameter-less methods stop growing here, so that memory stays bounded however long a run lasts.
MAX_SIZE = 2**20


@dataclass(eq=False)
class Population:
    strings: Words
    fitness: Reals
    generations: int = 0
    last_taken: Scored | None = None

    @classmethod
    def random(cls, search: Search, random: Random, size: int) -> "Population":
        strings, fitness = np.empty((size, word_count(search.bits)), np.uint64), np.empty(size)
        randomise(random, strings, search.bits)
        evaluate_all(search.ledger, strings, fitness)
        return cls(strings, fitness)

    @property
    def converged(self) -> bool:
        return bool((self.strings == self.strings[0]).all())

    @property
    def mean(self) -> float:
        with np.errstate(over="ignore", invalid="ignore"):
            return float(self.fitness.sum()) / len(self.fitness)

    def offer_champion(self, search: Search) -> None:
        """Publish the best member, if no population has had a better one."""
        best = self.fitness.argmax()
        if search.champion is None or self.fitness[best] > search.champion.fitness:
            search.champion = Scored(self.strings[best].copy(), self.fitness[best])

    def take(self, newcomer: Scored | None) -> None:
        """Let a string replace the worst member, if it is better and was not offered last time."""
        if newcomer is None or newcomer is self.last_taken:
            return
        self.last_taken, worst = newcomer, self.fitness.argmin()
        if newcomer.fitness > self.fitness[worst]:
            self.strings[worst], self.fitness[worst] = newcomer
