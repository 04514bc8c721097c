"""The parameter-less extended compact GA (Lima and Lobo, section 3.1)."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from baseline_ea._random import Random, below, generator
from baseline_ea.binary.columns import check_length
from baseline_ea.binary.ledger import evaluate_all
from baseline_ea.binary.marginal_product import learn
from baseline_ea.binary.population import Population
from baseline_ea.binary.race import race
from baseline_ea.binary.search import Search
from baseline_ea.binary.tournament import select
from problems._jit import step
from problems._packed import Integers, Words

_TOURNAMENT_SIZE = 4


@dataclass(frozen=True)
class ECGA:
    """Each generation learns which bits belong together, and draws half the population anew from that model.

    With `take_optima`, a population first takes in ILS's latest local optimum. The linkage that a run reports
    is that of the model that compressed its population the most.
    """

    take_optima: bool = False
    name: str = "ECGA"

    def steps(self, search: Search, seed: int) -> Iterator[None]:
        check_length(self.name, search.bits)
        random, largest_saving = generator(seed), -1.0

        def breed(population: Population) -> None:
            nonlocal largest_saving
            if self.take_optima:
                population.take(search.local_optimum)
            strings, fitness = population.strings, population.fitness
            size, half = len(fitness), len(fitness) // 2
            scratch, winners = np.arange(size), np.arange(size)
            select(random, fitness, _TOURNAMENT_SIZE, scratch, winners)
            model = learn(strings, np.bincount(winners, minlength=size), search.bits)
            selected = strings.take(winners, axis=0)
            strings[:half], fitness[:half] = selected[:half], fitness[winners[:half]]
            sample(random, selected, model.labels, strings[half:], scratch)
            evaluate_all(search.ledger, strings[half:], fitness[half:])
            if model.saving > largest_saving:
                largest_saving = model.saving
                search.linkage[self.name] = model.groups

        return race(search, partial(Population.random, search, random), breed)


@step
def sample(random: Random, selected: Words, labels: Integers, children: Words, donors: Integers) -> None:
    """Build each child group by group, each group copied from a random one of the selected strings.

    `donors` is scratch space, one for each child.
    """
    for group in range(len(labels)):
        if labels[group] != group:
            continue
        for child in range(len(children)):
            donors[child] = below(random, len(selected))
        for index in range(group >> 6, children.shape[1]):
            mask = np.uint64(0)
            for position in range(64 * index, min(64 * index + 64, len(labels))):
                mask |= np.uint64(labels[position] == group) << np.uint64(~position & 63)
            if mask:
                for child in range(len(children)):
                    donated = selected[np.uint64(donors[child]), index]
                    children[child, index] ^= (children[child, index] ^ donated) & mask
