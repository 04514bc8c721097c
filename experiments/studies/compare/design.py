"""What the study compares, on which task, and at what size."""

import dataclasses
import re
from collections.abc import Callable
from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import problems
from experiments import speed, tasks
from experiments.variants import TunerName, variant
from tuning import TuningError
from tuning._base import checks

# After a tuner's name, R is racing and S is sharpening. A variant is a tuner, or a tuner and an estimator.
VARIANTS: dict[str, Any] = {
    "CMA-ES": variant(TunerName.CMAES),
    "CMA-ES (R)": variant(TunerName.CMAES, racing=True),
    "CMA-ES (S)": variant(TunerName.CMAES, sharpening=True),
    "CMA-ES (R, S)": variant(TunerName.CMAES, racing=True, sharpening=True),
    "SPO": variant(TunerName.SPO),
    "REVAC": variant(TunerName.REVAC),
    "REVAC (R)": variant(TunerName.REVAC, racing=True),
    "REVAC (S)": variant(TunerName.REVAC, sharpening=True),
    "REVAC (R, S)": variant(TunerName.REVAC, racing=True, sharpening=True),
    "Random search": variant(TunerName.RANDOM),
    "NoisyKriging": variant(TunerName.NOISY_KRIGING),
}


class Problem(StrEnum):
    RASTRIGIN = "rastrigin"
    SPHERE = "sphere"
    ROSENBROCK = "rosenbrock"
    ACKLEY = "ackley"
    GRIEWANK = "griewank"
    SCHWEFEL = "schwefel"


@dataclass(frozen=True)
class Size:
    budget: int
    repeats: int
    scoring: int
    dimension: int
    evaluations: int


FULL = Size(budget=1_000, repeats=10, scoring=50, dimension=20, evaluations=20_000)
QUICK = Size(budget=120, repeats=3, scoring=10, dimension=5, evaluations=2_000)


@dataclass(frozen=True)
class _Described:
    """A target with its settings. Its source is the same for every problem, so a folder could not tell."""

    target: Callable[..., float]
    settings: dict[str, Any]

    def __call__(self, params: dict[str, Any], seed: int) -> float:
        return self.target(params, seed)

    def identity(self) -> dict[str, Any]:
        return self.settings


def task_of(name: Problem, goal: float | None, size: Size) -> tasks.Task:
    problem = getattr(problems, name)(size.dimension)
    if goal is None:
        task = tasks.best_fitness(problem, size.evaluations)
    else:
        task = speed.evaluations_to_goal(problem, goal, size.evaluations)
    settings = {"problem": name.value, "speed": goal, "dimension": size.dimension}
    return dataclasses.replace(
        task, target=_Described(task.target, settings | {"evaluations": size.evaluations})
    )


def chosen(words: list[str] | None) -> list[tuple[str, Any]]:
    """The variants that `words` name, whatever their case and punctuation; all if there are none."""
    names = {_letters(name): name for name in VARIANTS}
    for word in words or ():
        if _letters(word) not in names:
            raise TuningError(f"There is no variant {word!r}. {checks.suggestion(word, VARIANTS)}")
    return [(name, VARIANTS[name]) for name in (names[_letters(word)] for word in words or VARIANTS)]


def _letters(name: str) -> str:
    return re.sub(r"\W|search", "", name.lower())
