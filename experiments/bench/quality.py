"""`python -m experiments bench quality`"""

import time
from typing import Any

import numpy as np

import tuning
from experiments import tasks
from experiments.variants import TunerName, variant
from tuning._base.progress import progress_bar


def main(
    repeats: int = 10,
    budget: int = 1_000,
    runs: int = 600,
    first_seed: int = 1,
    tuner: list[TunerName] | None = None,
) -> None:
    """Score each tuner's winners on fresh runs of the paper's task, and time the tuner beside its tests."""
    task = tasks.rastrigin()
    in_tests = 0.0

    def timed(params: dict[str, Any], seed: int) -> float:
        nonlocal in_tests
        start = time.process_time()
        value = task.target(params, seed)
        in_tests += time.process_time() - start
        return value

    print(f"{'Tuner':14}{'Median':>8}{'Best':>8}{'Worst':>8}{'Own CPU s':>11}{'Tests CPU s':>13}{'Ratio':>7}")
    for name in tuner or TunerName:
        options: Any = {"tuner": variant(name)[0], "progress": False}
        tuning.tune(task.target, task.space, budget=60, seed=0, **options)  # imports and compilation
        scores, total, in_tests = [], 0.0, 0.0
        with progress_bar(repeats, f"tunings with {name}") as advance:
            for seed in range(first_seed, first_seed + repeats):
                start = time.process_time()
                best = tuning.tune(timed, task.space, budget=budget, seed=seed, **options).best
                total += time.process_time() - start
                scores.append(tuning.estimate(task.target, best, tests=runs, seed=seed, progress=False).mean)
                advance()
        own = total - in_tests
        print(
            f"{name:14}{np.median(scores):8.3f}{min(scores):8.3f}{max(scores):8.3f}"
            f"{own / repeats:11.2f}{in_tests / repeats:13.2f}{own / in_tests:7.2f}"
        )
