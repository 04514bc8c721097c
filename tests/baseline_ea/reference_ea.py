"""The six-parameter EA as its description reads, with numpy's generator and none of the shortcuts."""

import math

import numpy as np


def reference_ea(
    function,
    lower,
    upper,
    *,
    population_size,
    tournament_proportion,
    generation_gap,
    crossover_probability,
    mutation_probability,
    mutation_size,
    evaluations,
    seed,
):
    """Every solution evaluated, in order. `function` takes a matrix with a solution in each row."""
    random = np.random.default_rng(seed)
    tournament_size = max(1, math.floor(tournament_proportion * population_size + 0.5))
    count = min(max(1, math.floor(generation_gap * population_size + 0.5)), population_size - 1)
    shape = (count, len(lower))

    def winners():
        entrants = random.integers(population_size, size=(count, tournament_size))
        return population[entrants[np.arange(count), fitness[entrants].argmin(axis=1)]]

    def mutated(children):
        result, waiting = children.copy(), random.random(shape) < mutation_probability
        for _ in range(100):
            moved = children + random.normal(0, mutation_size, shape)
            taken = waiting & (lower <= moved) & (moved <= upper)
            result[taken] = moved[taken]
            waiting &= ~taken
            if not waiting.any():
                return result
        return np.where(waiting, random.uniform(lower, upper, shape), result)

    population = random.uniform(lower, upper, (population_size, len(lower)))
    fitness, seen = function(population), [population]
    for _ in range(population_size, evaluations, count):
        children = mutated(np.where(random.random(shape) < crossover_probability, winners(), winners()))
        survivors = np.argsort(fitness)[: population_size - count]
        population = np.concatenate([population[survivors], children])
        fitness = np.concatenate([fitness[survivors], function(children)])
        seen.append(children)
    return np.concatenate(seen)[:evaluations]
