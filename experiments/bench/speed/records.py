"""A finished tuning for speed, and the time that it took."""

import dataclasses
from pathlib import Path

from experiments.bench.tuners.records import Tuning, read_as
from experiments.suite.speed import SpeedTask
from tuning._base.records import Params

DIVISORS = (10, 4, 1)  # A budget is the reference time T over one of these.
STORE = Path(__file__).with_name("peers.jsonl")


@dataclasses.dataclass(frozen=True)
class TimedTuning(Tuning):
    """`budget` is a total time in the task's steps, and `score` is the winner's PAR10."""

    used: float  # the sum of its runs' times
    runs: int


def read(path: Path) -> list[TimedTuning]:
    return read_as(TimedTuning, path)


@dataclasses.dataclass
class Meter:
    """Runs a task's tests for one tuning and adds up their times, whatever the tuner itself counts."""

    task: SpeedTask
    used: float = 0.0
    runs: int = 0

    def time(self, params: Params, seed: int, number: int, limit: float) -> float:
        time = self.task.time(params, seed, number, limit)
        self.used += time
        self.runs += 1
        return time
