"""The EA's loop: breed, evaluate, replace. It can pause after any evaluation and go on from there."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numba.extending import overload
from numpy.typing import NDArray

from baseline_ea._random import Random, between, generator
from baseline_ea.real.alias import AliasTable
from baseline_ea.real.population import Group, group, replace_worst, select, tournament_table
from baseline_ea.real.settings import Settings
from baseline_ea.real.variation import Coin, Mutation, coin, cross, gaussian_mutation, mutate
from problems._addresses import call_compiled
from problems._jit import STEP_OPTIONS, step
from problems.continuous import Continuous, Frame, Vector, place

CURVE_ROWS = 1024


class State(NamedTuple):
    random: Random
    genes: Vector  # (row, gene), for the population and the brood
    population: Group  # best first
    brood: Group  # the generation that is being evaluated; the first is a whole population
    spare: Group  # room to sort the brood
    children: int
    tournament: AliasTable
    crossover: Coin
    mutation: Mutation


class Progress(NamedTuple):
    """How far a run is. It is always up to date, so it holds even when the fitness function raises."""

    counts: NDArray[np.int64]  # indexed by the constants below
    value: Vector  # the best fitness, alone
    solution: Vector
    curve: Vector  # (improvement, 2): evaluations spent and fitness; no rows unless asked for
    argument: Vector  # what the fitness function is handed


# Evaluations spent; the size of the brood; which of it is evaluated next; rows of the curve in use.
SPENT, BORN, NEXT, RECORDED = range(4)


def start(problem: Continuous, settings: Settings, seed: int, curve: bool) -> tuple[State, Progress]:
    size, dimension = settings.population_size, problem.dimension
    lower, upper = np.array([problem.lower, problem.upper], dtype=np.float64)
    state = State(
        random=generator(seed),
        genes=np.empty((2 * size, dimension)),
        population=group(0, size),
        brood=group(size, size),
        spare=group(0, size),
        children=settings.children,
        tournament=tournament_table(size, settings.tournament_size),
        crossover=coin(settings.crossover_probability),
        mutation=gaussian_mutation(settings.mutation_probability, settings.mutation_size, lower, upper),
    )
    progress = Progress(
        counts=np.zeros(4, np.int64),
        value=np.full(1, np.inf),
        solution=np.empty(dimension),
        curve=np.empty((CURVE_ROWS if curve else 0, 2)),
        argument=np.empty(dimension),
    )
    return state, progress


@step
def advance(function: Any, frame: Frame, state: State, progress: Progress, pause: int, target: float) -> bool:
    """Go on until `pause` evaluations are spent, `target` is reached or the curve is full.

    `function` is a compiled function's address; the result is False if it raised or gave NaN. For a Python
    function this very loop runs uncompiled, as `advance.py_func`, and calls the same compiled steps.
    """
    counts, genes, argument = progress.counts, state.genes, progress.argument
    rows, values = state.brood
    while counts[SPENT] < pause:
        if counts[NEXT] == counts[BORN]:
            counts[BORN], counts[NEXT] = _next_brood(state, counts[BORN]), 0
        for child in range(counts[NEXT], min(counts[BORN], counts[NEXT] + pause - counts[SPENT])):
            solution = genes[rows[child]]
            place(frame, solution, argument)
            value = values[child] = _fitness(function, argument)
            if value != value:
                return False
            counts[NEXT] = child + 1
            counts[SPENT] += 1
            if value < progress.value[0] or counts[SPENT] == 1:
                curve_is_full = _record_best(progress, solution, value)
                if value <= target or curve_is_full:
                    return True
    return True


def _fitness(function: Callable[[Vector], float], argument: Vector) -> float:
    return function(argument)


@overload(_fitness, jit_options=STEP_OPTIONS)
def _compiled_fitness(function, argument):  # type: ignore[no-untyped-def]
    """Compiled code is given the function's address, so one cached loop serves every function."""
    return lambda function, argument: call_compiled(function, (argument,))


@step
def _next_brood(state: State, evaluated: int) -> int:
    """Take the evaluated brood into the population, and make another. Returns its size."""
    if evaluated == 0:
        _scatter(state)
        return len(state.brood.rows)
    replace_worst(state.population, state.brood, state.spare, evaluated)
    _breed(state)
    return state.children


@step
def _scatter(state: State) -> None:
    lower, upper = state.mutation.lower, state.mutation.upper
    for row in state.brood.rows:
        for gene in range(len(lower)):
            state.genes[row, gene] = between(state.random, lower[gene], upper[gene])


@step
def _breed(state: State) -> None:
    random, genes = state.random, state.genes
    for child in range(state.children):
        first = select(random, state.population, state.tournament)
        second = select(random, state.population, state.tournament)
        cross(random, state.crossover, genes[first], genes[second], genes[state.brood.rows[child]])
    mutate(random, state.mutation, genes, state.brood.rows, state.children)


@step
def _record_best(progress: Progress, solution: Vector, value: float) -> bool:
    """Returns whether the curve has no room for another improvement."""
    progress.value[0] = value
    for gene in range(len(solution)):
        progress.solution[gene] = solution[gene]
    if len(progress.curve) == 0:
        return False
    row = progress.counts[RECORDED]
    progress.curve[row, 0], progress.curve[row, 1] = progress.counts[SPENT], value
    progress.counts[RECORDED] = row + 1
    return row + 1 == len(progress.curve)
