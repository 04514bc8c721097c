"""Tasks whose score is the PAR10 of counted work."""

from dataclasses import dataclass
from typing import Any

from experiments.suite.task import Task
from tuning._base.records import Params

PAR = 10  # A run that reaches the cutoff counts as so many cutoffs.


@dataclass(frozen=True, kw_only=True)
class TimedTask(Task):
    """`target(params, seed[, instance], *, limit)` reports its steps as "time", or `limit` if unsolved."""

    cutoff: int
    runs: int = 1_000

    @property
    def settings(self) -> dict[str, Any]:
        """Without capping, since a capped test would take as much of a budget of tests as a whole one."""
        return super().settings | {"objective": "time", "timeout": self.cutoff, "capping": False}

    @property
    def worst(self) -> float:
        return PAR * self.cutoff

    def time(self, params: Params, seed: int, number: int, limit: float) -> float:
        return float(self.call(params, seed, number, limit=limit)["time"])

    def test(self, params: Params, seed: int, number: int = 0) -> float:
        """One run's penalised time. `score` is the mean of these."""
        time = self.time(params, seed, number, self.cutoff)
        return time if time < self.cutoff else self.worst


@dataclass(frozen=True, kw_only=True)
class SpeedTask(TimedTask):
    """A task that is tuned for a total time, not for a number of tests."""

    total_time: int  # the reference budget T: the sum of all runs' times in one tuning
