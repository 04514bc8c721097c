"""A task of tuning for speed, whose score is PAR10."""

from dataclasses import dataclass

from experiments.suite.task import Task
from tuning._base.records import Params

PAR = 10  # A run that reaches the cutoff counts as so many cutoffs.


@dataclass(frozen=True, kw_only=True)
class SpeedTask(Task):
    """`target(params, seed[, instance], *, limit)` reports its steps as "time", or `limit` if unsolved."""

    cutoff: int
    total_time: int  # the reference budget T: the sum of all runs' times in one tuning
    runs: int = 1_000

    def time(self, params: Params, seed: int, number: int, limit: float) -> float:
        return float(self.call(params, seed, number, limit=limit)["time"])

    def test(self, params: Params, seed: int, number: int = 0) -> float:
        """One run's penalised time. `score` is the mean of these."""
        time = self.time(params, seed, number, self.cutoff)
        return time if time < self.cutoff else PAR * self.cutoff
