"""Plain random search. It shares no logic with `tuning.RandomSearch`, so its stored results stay true."""

from collections.abc import Sequence

import numpy as np

from experiments.bench.tuners.peers.trials import Winners, subsample, trial
from experiments.suite import Task


def tune(task: Task, budgets: Sequence[int], seed: int, *, tests: int) -> Winners:
    rng = np.random.default_rng(seed)
    task = subsample(task, rng)
    vectors, means = [], []
    for number in range(max(budgets) // tests):
        vectors.append(
            task.defaults if task.defaults and not number else task.space.decode(task.space.draw(rng))
        )
        means.append(trial(task, vectors[-1], rng, tests, first=seed))
    return {budget: vectors[np.argmin(means[: budget // tests])] for budget in budgets}
