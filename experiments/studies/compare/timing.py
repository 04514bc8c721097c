"""The study's time beside that of its EA runs alone."""

import os
import time
from typing import Any

from experiments.tasks import Task
from tuning import load
from tuning._base.progress import progress_bar
from tuning.comparison import Comparison, Table


class Stopwatch:
    def __init__(self) -> None:
        self._start = self._now()

    def read(self) -> tuple[float, float]:
        """Seconds on the clock, and seconds of CPU in this process and the workers that have ended."""
        wall, cpu = self._now()
        return wall - self._start[0], cpu - self._start[1]

    @staticmethod
    def _now() -> tuple[float, float]:
        return time.perf_counter(), sum(os.times()[:4])


def beside_bare_runs(task: Task, comparison: Comparison, watch: Stopwatch, workers: int) -> Table:
    """Stop the study's watch, then make each of its EA runs again in a plain loop."""
    wall, cpu = watch.read()
    trials = [*comparison.repeats, *filter(None, [comparison.baseline])]
    task.target(task.defaults, 1)  # loads the compiled code
    runs, bare_wall, bare_cpu = 0, 0.0, 0.0
    with progress_bar(len(trials), "repeats run bare") as advance:
        for trial in trials:
            tests = trial.scored + (load(trial.path).tests if trial.path and trial.searched else [])
            loop = Stopwatch()
            for test in tests:
                task.target(test.params, test.seed)
            seconds, cpu_seconds = loop.read()
            runs, bare_wall, bare_cpu = runs + len(tests), bare_wall + seconds, bare_cpu + cpu_seconds
            advance()
    bare_wall /= workers
    rows: list[list[Any]] = [
        ["Study", wall, cpu],
        ["Bare EA runs", bare_wall, bare_cpu],
        ["Ratio", wall / bare_wall, cpu / max(bare_cpu, 0.01)],
    ]
    caption = f"{runs:,} EA runs. The bare runs' seconds are those of one process, divided by {workers}."
    return Table(caption, ["", "Seconds", "CPU seconds"], rows)
