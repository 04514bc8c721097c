"""The outcome of a study, finished or not."""

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

from tuning._base.display import as_frame
from tuning._base.numerics import shielded
from tuning._base.records import Params, Test
from tuning.core import scores
from tuning.core.budget import Budget
from tuning.core.history import History
from tuning.core.observations import Observations
from tuning.core.settings import Settings
from tuning.models.estimate import Estimate, Ratio, RelativeGain, Summariser
from tuning.results import estimates
from tuning.results.front import TradeOff, all_met, trade_offs, verdicts
from tuning.space import Space


class Incumbent(NamedTuple):
    tests: int  # spent when it took over
    params: Params


class _Sides(NamedTuple):
    instance: Any
    estimate: Estimate | None
    baseline: Estimate | None


class InstanceRow(_Sides):
    """It unpacks to `instance`, `estimate` and `baseline`."""

    gain: Estimate | None = None


@dataclass(frozen=True, repr=False, eq=False)
class ResultData:
    """`Result` adds the summary, the landscape, the figures and the report."""

    best: Params  # the winner, or the incumbent of an unfinished study; empty until a test has succeeded
    estimate: Estimate | None  # of `best`, from tests that played no part in choosing it
    baseline: Estimate | None  # of the defaults, on the same seeds and instances
    gain: Estimate | None  # of `best` over the defaults, on the same seeds; positive is better
    believed: float | None  # the utility of `best` in the search, which flatters it
    tests: list[Test]  # all finished ones, in order
    checks: tuple[list[Test], list[Test]]  # those behind `estimate` and `baseline`
    budget: int | None  # in tests
    spent: Budget
    finished: bool
    path: Path | None
    history: History  # the full record, for tools; a running study goes on adding to it
    observations: Observations  # its tests, by the metric that this result is about

    @classmethod
    @shielded()
    def of(cls, history: History, path: Path | None = None, observations: Observations | None = None) -> Self:
        """With the `observations` of another metric, it is as if that had been the only objective."""
        observations = observations or history.observations
        settings, tests = observations.settings, observations.finished()
        best, believed = history.incumbent, None
        if history.successes and (best is not None or len(history.tests.arrived) < len(observations.seen)):
            best = scores.rank(observations, range(len(history.candidates)))[0] if best is None else best
            believed = settings.value(float(scores.observed(observations, [best])[0]))
        elif valued := [test for test in tests if test.value is not None]:
            # The gate holds back most results so far, so the best single one stands in.
            first = min(valued, key=lambda test: settings.loss(test.value))
            best, believed = first.candidate, first.value
        checks = estimates.checks_of(history, observations)
        winner, defaults = checks or ([], [])
        summariser = estimates.summariser(history, settings, winner)
        return cls(
            best={} if best is None or believed is None else dict(history.candidates[best].params),
            estimate=summariser.estimate(winner),
            baseline=summariser.estimate(defaults),
            gain=summariser.gain(winner, defaults),
            believed=believed,
            tests=tests,
            checks=(winner, defaults),
            budget=history.stage.budget.keywords().get("budget") if history.stages else 0,
            spent=history.spent._replace(tests=len(tests)),
            finished=checks is not None,
            path=path,
            history=history,
            observations=observations,
        )

    @property
    def settings(self) -> Settings:
        return self.observations.settings

    @property
    def space(self) -> Space:
        return self.history.settings.space

    @property
    def seed(self) -> int:
        """The study's seed: the one given, or the one drawn."""
        return self.history.settings.seed

    @property
    @shielded()
    def speedup(self) -> Ratio | None:
        """When time is tuned: the defaults' utility over the winner's, failures at their price."""
        return self._summariser.speedup(*self.checks) if self.settings.timed else None

    @property
    def relative_gain(self) -> RelativeGain | None:
        """The gain as a share of the defaults' utility. None without a gain, or if values have both signs."""
        return None if self.gain is None else self.gain.relative

    @cached_property
    def _summariser(self) -> Summariser:
        return estimates.summariser(self.history, self.settings, self.checks[0])

    @cached_property
    def metrics(self) -> list[str]:
        """The names of the metrics that are numbers: the objectives, the required ones, then the others."""
        return list(dict.fromkeys([*self.settings.needed, *self._names(is_curve=False)]))

    @cached_property
    def curves(self) -> list[str]:
        """The names of the metrics that are lists."""
        return self._names(is_curve=True)

    def _names(self, is_curve: bool) -> list[str]:
        named = (item for test in self.tests for item in test.metrics.items())
        return list(dict.fromkeys(name for name, one in named if isinstance(one, list) == is_curve))

    @cached_property
    @shielded()
    def estimates(self) -> dict[str, Estimate]:
        """The winner's estimate of each metric that its validation has measured."""
        return estimates.of_metrics(self.history, self.metrics, self.checks[0], self.checks[0])

    @cached_property
    @shielded()
    def baselines(self) -> dict[str, Estimate]:
        """The same for the defaults."""
        return estimates.of_metrics(self.history, self.metrics, self.checks[1], self.checks[0])

    @cached_property
    @shielded()
    def front(self) -> list[TradeOff]:
        """With several objectives, the validated trade-offs. `best` is one of them."""
        if not self.finished or not self.settings.further_objectives:
            return []
        return trade_offs(self.history, self.metrics, self.checks[0])

    @property
    def met(self) -> dict[str, bool | None]:
        """For each required metric, whether the winner meets its bounds; None if that is not sure."""
        return verdicts(self.history, self.estimates, self.checks[0])

    @property
    def feasible(self) -> bool | None:
        """Whether the winner meets all requirements; None if that is not sure."""
        return all_met(self.met)

    @property
    def incumbents(self) -> list[Incumbent]:
        """Each vector that was the best so far, in order."""
        history = self.history
        return [Incumbent(tests, dict(history.candidates[n].params)) for tests, n in history.incumbents]

    @property
    def lookahead(self) -> int | None:
        """With `seed`, this repeats the study on any number of workers. None if no lookahead does."""
        used = {gate.lookahead for gate in self.history.gates}
        return used.pop() if len(used) == 1 and not self.history.has_ungated_tests else None

    @property
    def utilisation(self) -> float | None:
        """The share of the workers' time, their start included, that went into tests. None for a `Study`."""
        timing = self.history.timing
        return min(1.0, timing.busy_seconds / timing.worker_seconds) if timing.worker_seconds else None

    @cached_property
    @shielded()
    def by_instance(self) -> list[InstanceRow]:
        """The winner's and the defaults' estimates, and the gain, on each instance of the validation."""
        instances, rows = {test.instance_index: test.instance for test in self.checks[0]}, []
        for index, *sides, gain in estimates.by_group(
            self._summariser, self.checks, lambda t: t.instance_index
        ):
            rows.append(InstanceRow(instances[index], *sides))
            rows[-1].gain = gain
        return rows

    def to_rows(self) -> list[dict[str, Any]]:
        """A dict for each test, with its fields, parameters and metrics.

        A parameter whose name is taken gets `params.` before it, and such a metric `metrics.`.
        """
        fields = ["number", "phase", "candidate", "seed", "instance", "value", "status", "error", "seconds"]
        if "time" in self.settings.needed or any(stage.budget.has_time for stage in self.history.stages):
            fields += ["time", "limit"]
        params = {name: f"params.{name}" if name in fields else name for name in self.space}
        repeated = {"value"} if self.settings.objective == "value" else set()
        metrics = {
            name: f"metrics.{name}" if name in fields or name in params else name
            for name in dict.fromkeys([*self.metrics, *self.curves])
            if name not in repeated | ({"time"} & set(fields))
        }
        return [
            {field: getattr(test, field) for field in fields}
            | {column: test.params.get(name) for name, column in params.items()}
            | {column: test.metrics.get(name) for name, column in metrics.items()}
            for test in self.tests
        ]

    def to_frame(self) -> Any:
        """The tests as a pandas DataFrame."""
        return as_frame(self.to_rows())
