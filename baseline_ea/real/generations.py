"""The EA's loop: breed, evaluate, replace."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numba
import numpy as np
from numpy.typing import NDArray

from baseline_ea._random import Random, generator, uniform
from baseline_ea.real.alias import AliasTable
from baseline_ea.real.population import Group, group, replace_worst, select, tournament_table
from baseline_ea.real.settings import Settings
from baseline_ea.real.variation import Crossover, Mutation, cross, gap_table, mutate
from problems._jit import jit, step
from problems.continuous import FUNCTION_POINTER, Continuous, Frame, Vector, place


class State(NamedTuple):
    random: Random
    genes: Vector  # (row, gene), for the population and the brood
    population: Group  # best first
    brood: Group
    spare: Group  # room to sort the brood
    children: int
    tournament: AliasTable
    crossover: Crossover
    mutation: Mutation


class Progress(NamedTuple):
    """What a run has achieved. It is kept up to date, so it holds even when the function raises."""

    counts: NDArray[np.int64]  # indexed by the three constants below
    value: Vector  # the best fitness, alone
    solution: Vector
    curve: Vector  # (improvement, 2): evaluations and fitness; empty unless asked for
    argument: Vector  # what the fitness function is handed


SPENT, CHILD, RECORDED = range(3)  # evaluations finished; the child being evaluated; rows of curve in use


def start(problem: Continuous, settings: Settings, seed: int, curve: bool) -> tuple[State, Progress]:
    size, dimension = settings.population_size, problem.dimension
    rate = settings.mutation_probability
    state = State(
        random=generator(seed),
        genes=np.empty((2 * size, dimension)),
        population=group(0, size),
        brood=group(size, size),
        spare=group(0, size),
        children=settings.children,
        tournament=tournament_table(size, settings.tournament_size),
        crossover=Crossover(settings.crossover_probability, np.zeros(2, np.uint64)),
        mutation=Mutation(rate, settings.mutation_size, gap_table(rate), problem.lower, problem.upper),
    )
    progress = Progress(
        np.zeros(3, np.int64),
        np.full(1, np.inf),
        np.zeros(dimension),
        np.empty((size + 1024 if curve else 0, 2)),
        np.empty(dimension),
    )
    return state, progress


@step
def _scatter(state: State, count: int) -> None:
    for child in range(count):
        genes = state.genes[state.brood.rows[child]]
        for gene in range(len(genes)):
            low, high = state.mutation.lower[gene], state.mutation.upper[gene]
            genes[gene] = low + (high - low) * uniform(state.random)


@step
def _breed(state: State, count: int) -> None:
    random, genes = state.random, state.genes
    for child in range(count):
        first = select(random, state.population, state.tournament)
        second = select(random, state.population, state.tournament)
        cross(random, state.crossover, genes[first], genes[second], genes[state.brood.rows[child]])
    mutate(random, state.mutation, genes, state.brood.rows, count)


@step
def _improve(progress: Progress, solution: Vector, value: float) -> None:
    progress.value[0] = value
    for gene in range(len(solution)):
        progress.solution[gene] = solution[gene]
    if len(progress.curve):
        row = progress.counts[RECORDED]
        progress.curve[row, 0], progress.curve[row, 1] = progress.counts[SPENT], value
        progress.counts[RECORDED] += 1


@jit(_nrt=False)
def advance(
    function: Any, frame: Frame, state: State, progress: Progress, evaluations: int, target: float, pause: int
) -> bool:
    """Run whole generations until `pause` evaluations are spent. Returns False if the function gave NaN."""
    size, counts, brood = len(state.population.rows), progress.counts, state.brood
    while counts[SPENT] < pause:
        if len(progress.curve) and counts[RECORDED] + size > len(progress.curve):
            break
        if counts[SPENT] == 0:
            count = min(size, evaluations)
            _scatter(state, count)
        else:
            count = min(state.children, evaluations - counts[SPENT])
            _breed(state, count)
        for child in range(count):
            row = counts[CHILD] = brood.rows[child]
            place(frame, state.genes[row], progress.argument)
            value = brood.values[child] = function(progress.argument)
            if value != value:
                return False
            counts[SPENT] += 1
            if value < progress.value[0] or counts[SPENT] == 1:
                _improve(progress, state.genes[row], value)
                if value <= target:
                    return True
        replace_worst(state.population, brood, state.spare, count)
    return True


def compiled_advance(frame: Frame, state: State, progress: Progress) -> Callable[..., bool]:
    """`advance` for every compiled function. The arguments are samples, for their types."""
    if not _entry:
        samples = (frame, state, progress, 0, 0.0, 0)
        _entry.append(advance.compile((FUNCTION_POINTER, *map(numba.typeof, samples))))
    return _entry[0]


_entry: list[Any] = []
