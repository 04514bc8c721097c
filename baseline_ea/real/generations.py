"""The EA's loop: breed, evaluate, replace. It can pause after any evaluation and go on from there."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from baseline_ea._random import Random, between, generator
from baseline_ea.real.alias import AliasTable
from baseline_ea.real.population import Group, group, replace_worst, select, tournament_table
from baseline_ea.real.settings import Settings
from baseline_ea.real.variation import Coin, Mutation, coin, cross, gaussian_mutation, mutate
from problems._addresses import call_compiled, call_python
from problems._jit import step
from problems.continuous import Continuous, Frame, Vector, place

CURVE_ROWS = 1024


class Function(NamedTuple):
    """The fitness function, by address, so that one compiled and cached loop serves them all."""

    address: int
    compiled: bool  # If not, it is a `Callback` that reads `Progress.argument`.
    frame: Frame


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
def advance(function: Function, state: State, progress: Progress, pause: int, target: float) -> bool:
    """Go on until `pause` evaluations are spent, `target` is reached or the curve is full.

    Returns False if the function failed.
    """
    counts, genes, argument = progress.counts, state.genes, progress.argument
    rows, values = state.brood
    while counts[SPENT] < pause:
        if counts[NEXT] == counts[BORN]:
            counts[BORN], counts[NEXT] = _next_brood(state, counts[BORN]), 0
        for child in range(counts[NEXT], min(counts[BORN], counts[NEXT] + pause - counts[SPENT])):
            solution = genes[rows[child]]
            value = values[child] = _evaluate(function, solution, argument)
            if value != value:
                return False
            counts[NEXT] = child + 1
            counts[SPENT] += 1
            if value < progress.value[0] or counts[SPENT] == 1:
                curve_is_full = _record_best(progress, solution, value)
                if value <= target or curve_is_full:
                    return True
    return True


@step
def _evaluate(function: Function, solution: Vector, argument: Vector) -> float:
    place(function.frame, solution, argument)
    return (
        call_compiled(function.address, (argument,)) if function.compiled else call_python(function.address)
    )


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
