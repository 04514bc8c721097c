"""What the peers' adapters share."""

import statistics
from collections.abc import Callable, Sequence

import numpy as np

from experiments.suite import Task
from tuning import Rule
from tuning._base.records import Params
from tuning.space.parameters import Parameter

Winners = dict[int, Params | None]  # by budget; None where the peer refuses it
Adapter = Callable[[Task, Sequence[int], int], Winners]  # called with a task, budgets and a seed

TESTS_PER_TRIAL = 5  # as in Smit and Eiben's paper, and one for each instance where a task has any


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
