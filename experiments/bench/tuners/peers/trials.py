"""What the peers' adapters share."""

import dataclasses
import statistics
from collections.abc import Callable, Sequence

import numpy as np

from experiments.suite import Task
from tuning import Rule
from tuning._base.records import Params
from tuning.space.parameters import Parameter

Winners = dict[int, Params | None]  # by budget; None where the peer refuses it
Adapter = Callable[[Task, Sequence[int], int], Winners]  # called with a task, budgets and a seed

TESTS_PER_TRIAL = 5  # as in Smit and Eiben's paper
_MANY_INSTANCES = 20


def subsample(task: Task, rng: np.random.Generator) -> Task:
    """Trials compare vectors on the same few instances. Where there are many, each run draws its own."""
    if task.instances is None or len(task.instances) < _MANY_INSTANCES:
        return task
    places = rng.permutation(len(task.instances))[: 2 * TESTS_PER_TRIAL]  # for the longest trials
    return dataclasses.replace(task, instances=tuple(task.instances[place] for place in places))


def trial(task: Task, params: Params, rng: np.random.Generator, tests: int, first: int = 0) -> float:
    """The mean of `tests` tests on new seeds, which take the instances in turn from the `first`."""
    seeds = rng.integers(1, 2**31, tests).tolist()
    return statistics.fmean(task.test(params, seed, number) for number, seed in enumerate(seeds, first))


def condition(parameter: Parameter) -> tuple[str, list[str]] | None:
    """The parent and the values that make a parameter active. The tasks have no other kind of condition."""
    match parameter.when:
        case None:
            return None
        case Rule(operator="in", operands=(Rule(operands=(parent,)), *values)):
            return parent, values
    raise ValueError(f"The peers cannot be told the condition {parameter.when!r}.")
