"""`evolve`: one run of the EA, from checked arguments to its result.

Where Smit and Eiben's paper is silent:

- The parameters' ranges are those that give the shares in the last row of its Table VIII.
- The generation gap is the share that is replaced. Read as the share that survives, it does not reproduce
  Table VIII.
- Crossover is uniform, with the probability applied to each gene. Applied to each pair, it scores Table VI
  too well.
- Tournaments are with replacement, and counts are rounded half up.
- A step out of bounds is drawn again, since clipping would pile genes on the bounds. After 100 tries, the
  gene gets a uniform value.
- A child identical to its parent is evaluated too, so the budget means the same at every setting.
- At equal fitness a child ranks before a survivor, so the population can drift across plateaus.
"""

import math
import time
from dataclasses import dataclass, field
from functools import partial

import numba
import numpy as np

from baseline_ea.real.generations import NEXT, RECORDED, SPENT, Function, advance, start
from baseline_ea.real.settings import Settings
from problems._addresses import Callback, address_of
from problems._checks import real_number, whole_number
from problems.continuous import SIGNATURE, UNMOVED, Continuous, Vector
from problems.errors import FitnessError

MAX_EVALUATIONS = 10**15
MAX_GENES = 100_000_000  # in a population; with its brood that takes 1.6 GB

STRIDE_SECONDS = 0.1  # A signal cannot interrupt compiled code, so a run returns to Python this often.


@dataclass(frozen=True, eq=False)
class Evolution:
    """The best solution that a run evaluated, its fitness, and the evaluations spent.

    `solved` says whether the run reached its target. `curve`, if asked for, has a row for each
    improvement: the evaluations spent by then, and the fitness.
    """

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
    """Minimise `problem` with Smit and Eiben's six-parameter EA.

    Args:
        population_size: At least 2.
        tournament_proportion: The size of a tournament, as a share of the population.
        generation_gap: The share of the population that children replace in each generation.
        crossover_probability: The chance that a gene comes from the second parent.
        mutation_probability: The chance that a gene takes a Gaussian step.
        mutation_size: That step's standard deviation, in the problem's own units.
        evaluations: Exactly so many are spent, the first population included, unless `target` is reached.
        seed: A whole number from 0 up. The same seed gives the same run.
        target: Stop at the first evaluation whose fitness is this or lower.
        curve: Whether to record every improvement.

    Raises:
        FitnessError: The function raised or returned no number. The error's `run` is the best so far.
    """
    if not isinstance(problem, Continuous):
        raise TypeError(
            "problem must be real-valued, such as problems.rastrigin(20) or "
            f"problems.Continuous(function, lower, upper), but it is {problem!r}."
        )
    settings = Settings(
        population_size,
        tournament_proportion,
        generation_gap,
        crossover_probability,
        mutation_probability,
        mutation_size,
    )
    if settings.population_size * problem.dimension > MAX_GENES:
        raise ValueError(
            f"population_size times the problem's dimension must be at most {MAX_GENES:,}, "
            f"but it is {settings.population_size:,} times {problem.dimension:,}."
        )
    evaluations = whole_number("evaluations", evaluations, 1, MAX_EVALUATIONS)
    goal = math.nan if target is None else real_number("target", target)  # Nothing is <= NaN.
    if numba.config.DISABLE_JIT:  # type: ignore[attr-defined]
        raise RuntimeError("The EA's steps run only when compiled. Unset NUMBA_DISABLE_JIT.")
    return _Run(problem, settings, seed, goal, bool(curve)).finish(evaluations)


class _Run:
    """Drives the loop in strides, and turns what it leaves in its arrays into a result or an error."""

    def __init__(
        self, problem: Continuous, settings: Settings, seed: int, target: float, curve: bool
    ) -> None:
        self.state, self.progress = start(problem, settings, seed, curve)
        self.problem, self.target = problem, target
        self.curve: list[Vector] | None = [] if curve else None
        self.errors: list[BaseException] = []
        if (compiled := problem.compiled) is None:
            self.callback = Callback(partial(problem, self.progress.argument), self.errors)
            self.function = Function(self.callback.address, False, UNMOVED)
        else:
            self.function = Function(address_of(compiled, SIGNATURE.args), True, problem.frame)

    @property
    def spent(self) -> int:
        return int(self.progress.counts[SPENT])

    @property
    def solved(self) -> bool:
        return bool(self.progress.value[0] <= self.target)

    def finish(self, evaluations: int) -> Evolution:
        stride = 1
        try:
            while (before := self.spent) < evaluations and not self.solved:
                began = time.perf_counter()
                self._advance(min(before + stride, evaluations))
                seconds = max(time.perf_counter() - began, 1e-6)
                stride = math.ceil((self.spent - before) * STRIDE_SECONDS / seconds)
        except FitnessError as error:
            error.run = self._result() if self.spent else None
            raise
        return self._result()

    def _advance(self, pause: int) -> None:
        succeeded = advance(self.function, self.state, self.progress, pause, self.target)
        self._collect_curve()
        if self.errors:
            raise self.errors.pop()
        if not succeeded:
            solution = self.state.genes[self.state.brood.rows[self.progress.counts[NEXT]]]
            self.problem(solution)  # From Python it fails with its own error, unless it is random.
            raise FitnessError("raised or returned NaN", solution)

    def _collect_curve(self) -> None:
        if self.curve is not None and (rows := self.progress.counts[RECORDED]):
            self.curve.append(self.progress.curve[:rows].copy())
            self.progress.counts[RECORDED] = 0

    def _result(self) -> Evolution:
        curve = None if self.curve is None else np.concatenate(self.curve)
        return Evolution(
            self.progress.solution, float(self.progress.value[0]), self.spent, self.solved, curve
        )
