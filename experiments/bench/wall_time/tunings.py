"""Tunes one task on a simulated clock. As a script it also runs in a checkout of Evotune 0.1.0."""

import json
import statistics
import sys
from collections.abc import Callable
from typing import Any

from experiments import clock, suite
from tuning import NoisyKriging, Study, Test

_SIGMA = 1.0


class InRounds:
    """`next` and `finished` for a study that has only `ask`."""

    def __init__(self, study: Study) -> None:
        self._study, self._handed = study, set[int]()
        self.tell, self.result = study.tell, study.result

    @property
    def finished(self) -> bool:
        return not self._study.ask()

    def next(self) -> Test | None:
        test = next((test for test in self._study.ask() if test.number not in self._handed), None)
        self._handed.add(-1 if test is None else test.number)
        return test


def tunings(
    task: str,
    seeds: list[int],
    workers: int,
    budget: int,
    wall_time: float | None = None,
    batch: int | None = None,
) -> list[tuple[float, float, int]]:
    """Each winner's score, wall time and budget. With `wall_time`, the budget is fitted to that."""
    problem = suite.TASKS[task]

    def run(budget: int, seed: int, target: Callable[..., Any]) -> clock.Run:
        streams = hasattr(Study, "next")
        options: dict[str, Any] = {"reproducible": False} if streams and workers > 1 else {}
        options |= {"instances": problem.instances, "penalty": problem.penalty, "defaults": problem.defaults}
        study = Study(problem.space, budget=budget, seed=seed, tuner=NoisyKriging(batch), **options)
        return clock.simulate(study if streams else InRounds(study), target, workers, _SIGMA, seed)

    for _ in range(4 if wall_time else 0):  # The schedule hardly depends on the values.
        taken = statistics.fmean(run(budget, seed, lambda p, s, *_: s % 97).wall_time for seed in seeds[:3])
        budget = max(40, round(budget * (wall_time or 0) / taken))
    runs = {seed: run(budget, seed, problem.target) for seed in seeds}
    return [(problem.score(one.result.best, seed), one.wall_time, budget) for seed, one in runs.items()]


if __name__ == "__main__":
    print(json.dumps(tunings(**json.loads(sys.argv[1]))))
