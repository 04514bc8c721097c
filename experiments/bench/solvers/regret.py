"""Regret on third-party solvers: 1 at the solver's defaults, and 0 at a floor. Lower is better.

regret = (winner's score - floor) / (defaults' score - floor), with the logarithm of each where they are PAR10

A floor lies a little below the best score of any peer. It is fixed once, and our own results have no part in
it. A winner may beat it, so regrets may be negative, and their mean is arithmetic.
"""

import json
import math
import statistics
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path

from experiments.bench.solvers.peers import BUDGET, COMPARED, DEFAULTS
from experiments.bench.tuners import regret
from experiments.bench.tuners.records import Tuning
from experiments.bench.tuners.regret import MARGIN, Estimate, Sample
from experiments.suite import solvers
from experiments.suite.speed.task import TimedTask
from tuning import TuningError

Floors = dict[str, dict[str, float]]  # for each task, its "floor" and the score of its "defaults"


def floors_path(store: Path) -> Path:
    return store.with_name("floors.json")


def read_floors(path: Path) -> Floors:
    return json.loads(path.read_text(encoding="utf-8")) if path.exists() else {}


def fix_floors(stored: Sequence[Tuning], tasks: Iterable[str], path: Path) -> None:
    """Give a floor, and the defaults' mean score, to the tasks that have none. The others keep theirs."""
    fixed, results = read_floors(path), regret.Results(stored)
    for task in (task for task in tasks if task not in fixed):
        untuned = results.scores(DEFAULTS, task, BUDGET).values()
        tuned = [score for peer in COMPARED for score in results.scores(peer, task, BUDGET).values()]
        if not untuned or not tuned:
            raise TuningError(
                f"The floor of {task} needs the defaults' and peers' results: use --run-peer all."
            )
        defaults, best = statistics.fmean(untuned), min(tuned)
        if best >= defaults:
            raise TuningError(f"No peer has beaten the defaults of {task}, so it can have no floor.")
        floor = best * (best / defaults) ** MARGIN if _is_effort(task) else best - MARGIN * (defaults - best)
        fixed[task] = {"floor": floor, "defaults": defaults}
    path.write_text(json.dumps(fixed, indent=2) + "\n", encoding="utf-8")


def _is_effort(task: str) -> bool:
    return isinstance(solvers.TASKS[task], TimedTask)


class Results(regret.Results):
    average_name = "arithmetic mean"
    scale = "linear"

    def __init__(self, tunings: Iterable[Tuning], floors: Floors) -> None:
        super().__init__(tunings)
        self.floors = floors

    def as_regrets(self, task: str, scores: Sample) -> Sample:
        scaled: Callable[[float], float] = math.log if _is_effort(task) else float
        floor, defaults = (scaled(self.floors[task][name]) for name in ("floor", "defaults"))
        return {seed: (scaled(score) - floor) / (defaults - floor) for seed, score in scores.items()}

    def average(self, samples: Sequence[Sample]) -> Estimate:
        return regret.mean(samples)
