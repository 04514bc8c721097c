import itertools
import math

import numpy as np

from baseline_ea import ECGA, Search
from baseline_ea.binary import race
from baseline_ea.binary.population import Population
from problems import onemax


def started(problem):
    search = Search(problem, None, math.inf, math.inf)
    search.watch(lambda: None)
    return search


def schedule(steps, change=lambda population: None):
    """The sizes that run. Unless `change` steps in, none converges and smaller ones stay ahead."""
    sizes = []

    def create(size):
        return Population(np.arange(size, dtype=np.uint64)[:, None], np.full(size, -float(size)))

    def breed(population):
        sizes.append(len(population.fitness))
        change(population)

    list(itertools.islice(race.race(started(onemax()), create, breed), steps))
    return sizes


def test_each_size_runs_four_generations_for_one_of_the_next():
    first = [4, 4, 4, 4, 8] * 4 + [16]
    assert schedule(85) == first * 4 + [32]


def test_a_converged_population_goes_with_all_smaller_ones():
    def converge(population):
        if len(population.fitness) == 8:
            population.strings[:] = 0

    assert schedule(10, converge) == [4, 4, 4, 4, 8, 16, 16, 16, 16, 32]


def test_an_overtaken_population_goes_with_all_smaller_ones():
    def draw_level_with_eight(population):
        if len(population.fitness) == 16:
            population.fitness[:] = -8

    # The population of 16 keeps the generation that it has had.
    assert schedule(25, draw_level_with_eight)[20:] == [16, 16, 16, 16, 32]


def test_sizes_stop_at_the_cap(monkeypatch):
    monkeypatch.setattr(race, "MAX_SIZE", 8)
    assert schedule(30) == [4, 4, 4, 4, 8] * 6


def test_ecga_evaluates_a_new_population_and_then_only_half():
    search = started(onemax())
    # Tournaments of four leave only one of four strings, so the second step is the population of eight's.
    counts = [search.evaluations for _ in itertools.islice(ECGA().steps(search, 1), 3)]
    assert counts == [4 + 2, 6 + 8 + 4, 18 + 4]
