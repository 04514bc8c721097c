"""Linkage-tree GOMEA without a population size.

The parts are those that Dushatskiy and others compare in "Parameterless Gene-pool Optimal Mixing Evolutionary
Algorithms": one pass of hill climbing, a filtered tree, a search for a donor that differs, and Goldman and
Punch's population pyramid, fed with growing batches.
"""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np

from baseline_ea._random import generator
from baseline_ea.binary import linkage_tree
from baseline_ea.binary.columns import check_length
from baseline_ea.binary.hill_climbing import sweep
from baseline_ea.binary.optimal_mixing import mix
from baseline_ea.binary.population import MAX_SIZE, Population
from baseline_ea.binary.search import Search
from problems._packed import Words


@dataclass(frozen=True)
class GOMEA:
    """Batches of 1, 2, 3, ... random strings climb a pyramid of ever better populations.

    At each level they are mixed with its members, by that level's linkage tree, and those that gain join the
    next. With `take_optima`, ILS's latest local optimum joins each batch. The linkage that a run reports is
    the lowest level's tree, whose groups nest.
    """

    take_optima: bool = False
    name: str = "GOMEA"

    def steps(self, search: Search, seed: int) -> Iterator[None]:
        check_length(self.name, search.bits)  # Now, not at this method's first turn.
        return self._batches(search, seed)

    def _batches(self, search: Search, seed: int) -> Iterator[None]:
        random, pyramid = generator(seed), _Pyramid()
        for size in itertools.count(1):
            if len(pyramid.seen) > MAX_SIZE:
                pyramid = _Pyramid()
            batch = Population.random(search, random, size)
            sweep(search.ledger, random, batch.strings, batch.fitness, np.arange(search.bits))
            if self.take_optima:
                batch.take(search.local_optimum)
            pyramid.add(0, batch.strings)
            for height, level in enumerate(pyramid.levels):  # The list grows as the batch climbs.
                batch.offer_champion(search)
                yield
                if len(level) > 1:
                    masks, before = linkage_tree.learn(random, level, search.bits), batch.fitness.copy()
                    if height == 0:
                        search.linkage[self.name] = partial(linkage_tree.groups, masks, search.bits)
                    mix(search.ledger, random, batch.strings, batch.fitness, level, masks)
                    pyramid.add(height + 1, batch.strings[batch.fitness > before])
            batch.offer_champion(search)
            yield


class _Pyramid:
    """Levels of strings. No string is stored twice."""

    def __init__(self) -> None:
        self.levels: list[Words] = []
        self.seen: set[bytes] = set()

    def add(self, height: int, strings: Words) -> None:
        new = {key: string for string in strings if (key := string.tobytes()) not in self.seen}
        if not new:
            return
        self.seen.update(new)
        if height == len(self.levels):
            self.levels.append(strings[:0])
        self.levels[height] = np.concatenate([self.levels[height], np.array(list(new.values()))])
