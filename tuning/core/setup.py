"""A study's settings. Only `target`, `timeout` and `capping` can change, when it is resumed."""

import dataclasses
import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

from tuning._base import labels
from tuning._base.records import NO_TIME, Outcome, Params, Test
from tuning.core.objectives import PROGRAM_METRICS, Objective, Requirement
from tuning.space import Rule, Space, rules, stored


def measures_time(measure: object, maximize: bool) -> bool:
    """Whether a command's `measure` implies that time is tuned."""
    return measure in ("time", "cpu") and not maximize


def price_of(penalty: float | None, timed: bool, timeout: float | None) -> float | None:
    """The user's penalty or, when time is tuned, ten times the timeout (PAR10)."""
    return 10 * timeout if penalty is None and timed and timeout and timeout < math.inf else penalty


def judge(
    outcome: Outcome, needed: Sequence[str], value_name: str, timeout: float, reports_time: bool
) -> Outcome:
    """`Outcome.judged`, and the rules for a time that is needed.

    It must keep the timeout. And once the target `reports_time`, the clock never stands in for a missing one.
    """
    outcome = outcome.judged(needed, value_name)
    if "time" not in needed:
        return outcome
    if outcome.metrics.get("time", 0) > timeout:
        cause = outcome.error or f"The test's time was above the timeout of {timeout:g}, which has its unit."
        metrics = outcome.metrics | {"time": timeout}  # It would have been stopped there.
        return dataclasses.replace(outcome, value=None, status="timeout", error=cause, metrics=metrics)
    if reports_time and outcome.value is not None and "time" not in outcome.metrics:
        return dataclasses.replace(outcome, value=None, status="failed", error=NO_TIME)
    return outcome


@dataclass(frozen=True)
class Setup:
    space: Space
    seed: int
    maximize: bool
    quantile: float | None  # of the user's values; None for the mean
    penalty: float | None
    deterministic: bool
    defaults: Params | None
    instances: tuple[Any, ...]
    test_instances: tuple[Any, ...]
    # The user's code, described: enough to notice that it has changed.
    tuner: dict[str, Any]
    estimator: dict[str, Any] | None  # None for the tuner's own, which a later release may change
    target: dict[str, Any] | None
    forbidding: tuple[dict[str, Any], ...]  # the functions given to `forbid`
    timeout: float | None = None  # infinite if there is none; None if the study was not told
    overlap: int = 0  # test instances that are also tuned on
    objective: str = (
        "value"  # the first; `maximize` and `penalty` are its own, and a test's value measures it
    )
    capping: bool = True
    further_objectives: tuple[Objective, ...] = ()
    requirements: tuple[Requirement, ...] = ()

    @property
    def objectives(self) -> tuple[Objective, ...]:
        return Objective(self.objective, self.maximize, self.penalty), *self.further_objectives

    @cached_property
    def needed(self) -> list[str]:
        """The metrics that steer the search, objectives first. A test that lacks one has failed."""
        return list(dict.fromkeys(name for name, *_ in (*self.objectives, *self.requirements)))

    @property
    def has_trade_offs(self) -> bool:
        """Whether there is more to a good vector than its value."""
        return bool(self.further_objectives or self.requirements)

    @property
    def front_size(self) -> int:
        """The most vectors that the study ends with."""
        return 3 + len(self.objectives) if self.further_objectives else 1

    def judge(self, outcome: Outcome, reports_time: bool = False, also: Sequence[str] = ()) -> Outcome:
        """Take a test's value from its metrics. It needs those named `also` as well."""
        value_name = "time" if self.timed or self.is_measured else "value"
        return judge(outcome, [*self.needed, *also], value_name, self.cutoff, reports_time)

    def measure(self, test: Test, metric: str) -> float | None:
        """None if the test gave no value, or no number of that name."""
        if test.value is None or metric == self.objective:
            return test.value
        number = test.time if metric == "time" else test.metrics.get(metric)
        return None if isinstance(number, list) else number

    def on(self, metric: str, maximize: bool | None = None) -> "Setup":
        """The settings as if this metric were all that counts. A side metric is minimised by default."""
        is_raised = any(one.name == metric and one.high is None for one in self.requirements)
        side = Objective(metric, is_raised if maximize is None else maximize)
        aim = next((one for one in self.objectives if one.name == metric), side)
        fields: dict[str, Any] = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        fields |= {
            "objective": metric,
            "maximize": aim.maximize,
            "penalty": aim.penalty,
            "quantile": None if aim is side else self.quantile,
            "capping": self.caps,
            "further_objectives": (),
            "requirements": (),
        }
        return (Setup if self.timed and metric == "time" else _Untimed)(**fields)

    @property
    def sign(self) -> int:
        """A value times this is a *loss*: lower is better."""
        return -1 if self.maximize else 1

    @property
    def timed(self) -> bool:
        """Whether speed alone is tuned, so that a test's value is its time."""
        return self.objective == "time" and not self.further_objectives

    @property
    def is_measured(self) -> bool:
        """Whether it is known beforehand that the clock gives that time."""
        return measures_time((self.target or {}).get("measure"), self.maximize and self.objective == "value")

    @property
    def needs_program_metric(self) -> bool:
        """Whether the search is steered by what is measured of a program, which differs from run to run."""
        return "arguments" in (self.target or {}) and not set(self.needed).isdisjoint(PROGRAM_METRICS)

    @property
    def cutoff(self) -> float:
        """The timeout, or infinity if none is known."""
        return self.timeout or math.inf

    @property
    def caps(self) -> bool:
        """A fast vector that misses a requirement must not set the limits of those that meet it."""
        return self.timed and self.capping and not self.requirements

    @property
    def price(self) -> float | None:
        """The value that a failed test counts as in every figure, if there is one."""
        return price_of(self.penalty, self.timed, self.timeout)

    @property
    def loss_quantile(self) -> float | None:
        return 1 - self.quantile if self.quantile is not None and self.maximize else self.quantile

    @property
    def all_instances(self) -> tuple[Any, ...]:
        """What a test's `instance_index` counts through."""
        return self.instances + self.test_instances

    def dump(self) -> dict[str, Any]:
        data = {field.name: getattr(self, field.name) for field in dataclasses.fields(self)}
        return data | {
            "space": stored.dump_parameters(self.space),
            "forbidden": [rules.dump(rule) for rule in self.space.forbidden if isinstance(rule, Rule)],
            "forbidding": list(self.forbidding),
            "defaults": None if self.defaults is None else stored.dump_params(self.space, self.defaults),
            "instances": labels.dump(list(self.instances)),
            "test_instances": labels.dump(list(self.test_instances)),
            "timeout": labels.dump(self.timeout),
            "further_objectives": [objective._asdict() for objective in self.further_objectives],
            "requirements": {name: list(bounds) for name, *bounds in self.requirements},
        }

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Self:
        space = stored.restore_space(data["space"], data["forbidden"])
        is_timed = measures_time((data["target"] or {}).get("measure"), data["maximize"])
        restored: dict[str, Any] = data | {
            "objective": data.get("objective", "time" if is_timed else "value"),
            "capping": data.get("capping", True),
            "further_objectives": tuple(Objective(**one) for one in data.get("further_objectives", ())),
            "requirements": tuple(
                Requirement(name, *ends) for name, ends in data.get("requirements", {}).items()
            ),
            "space": space,
            "forbidding": tuple(data["forbidding"]),
            "defaults": None if data["defaults"] is None else stored.restore_params(space, data["defaults"]),
            "instances": tuple(labels.restore(data["instances"])),
            "test_instances": tuple(labels.restore(data["test_instances"])),
            "timeout": labels.restore(data.get("timeout")),
            "overlap": data.get("overlap", sum(one in data["instances"] for one in data["test_instances"])),
        }
        return cls(**{field.name: restored[field.name] for field in dataclasses.fields(cls)})


class _Untimed(Setup):
    """Where time is one metric among others, the rules for tuning speed do not apply to it."""

    timed = False
