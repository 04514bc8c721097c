"""`evolve`: one run of the EA, from checked arguments to its result."""

import math
import time
from dataclasses import dataclass, field

import numpy as np

from baseline_ea.real.generations import CHILD, RECORDED, SPENT, advance, compiled_advance, start
from baseline_ea.real.settings import Settings
from problems._checks import real_number, whole_number
from problems.continuous import UNMOVED, Continuous, Vector
from problems.errors import FitnessError


@dataclass(frozen=True, eq=False)
class Evolution:
    solution: Vector
    value: float
    evaluations: int
    solved: bool
    curve: Vector | None = field(repr=False)


def evolve(
    problem: Continuous,
    *,
    population_size: int,
    tournament_proportion: float,
    generation_gap: float,
    crossover_probability: float,
    mutation_probability: float,
    mutation_size: float,
    evaluations: int = 20_000,
    seed: int,
    target: float | None = None,
    curve: bool = False,
) -> Evolution:
    """Minimise `problem` with Smit and Eiben's six-parameter EA."""
    settings = Settings(
        population_size,
        tournament_proportion,
        generation_gap,
        crossover_probability,
        mutation_probability,
        mutation_size,
    )
    evaluations = whole_number("evaluations", evaluations, 1, 2**53)
    goal = math.nan if target is None else real_number("target", target)
    state, progress = start(problem, settings, seed, curve)
    function, frame, kernel = problem.compiled, problem.frame, getattr(advance, "py_func", advance)
    if function is None:
        function, frame = problem, UNMOVED
    else:
        kernel = compiled_advance(frame, state, progress)
    counts, stride, pieces = progress.counts, 1, []
    while counts[SPENT] < evaluations and not progress.value[0] <= goal:
        before, began = int(counts[SPENT]), time.perf_counter()
        if not kernel(function, frame, state, progress, evaluations, goal, min(evaluations, before + stride)):
            raise FitnessError("returned NaN", state.genes[counts[CHILD]])
        stride = 1 + int((counts[SPENT] - before) * 0.1 / (time.perf_counter() - began + 1e-6))
        pieces.append(progress.curve[: counts[RECORDED]].copy())
        counts[RECORDED] = 0
    value = float(progress.value[0])
    return Evolution(
        progress.solution, value, int(counts[SPENT]), value <= goal, np.concatenate(pieces) if curve else None
    )
