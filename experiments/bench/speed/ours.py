"""Evotune's default tuner on the tasks of tuning for speed."""

from collections.abc import Iterator, Sequence
from importlib.metadata import version
from typing import NamedTuple

import joblib
from threadpoolctl import threadpool_limits

from experiments.bench.speed.records import Meter, TimedTuning
from experiments.bench.tuners.ours import timed
from experiments.suite.speed import SpeedTask
from tuning._base.progress import progress_bar

CAPPED, UNCAPPED = "evotune", "evotune without capping"


class Job(NamedTuple):
    tuner: str  # CAPPED or UNCAPPED
    task: SpeedTask
    budget: int
    repeat: int


def run(job: Job) -> TimedTuning:
    """Tune with what the peers are told and no validation, and score the winner."""
    tuner, task, budget, repeat = job
    options = task.settings | {"compute_time": budget, "capping": tuner == CAPPED}
    meter = Meter(task)
    with threadpool_limits(1):
        best = timed(task, meter.time, seed=repeat, validation=0, **options).best
    score = task.score(best, repeat) if best else task.worst  # No winner if every test timed out.
    return TimedTuning(
        tuner, version("evotune"), task.name, budget, repeat, score, best or None, meter.used, meter.runs
    )


def run_all(jobs: Sequence[Job], processes: int) -> Iterator[TimedTuning]:
    with progress_bar(len(jobs), "tunings") as advance:
        for made in joblib.Parallel(processes, return_as="generator", batch_size=1)(
            map(joblib.delayed(run), jobs)
        ):
            yield made
            advance()
