"""A study's settings. Only `target`, `timeout` and `capping` can change, when it is resumed."""

import dataclasses
import math
from dataclasses import dataclass
from typing import Any, Self

from tuning._base import labels
from tuning._base.records import Params
from tuning.space import Rule, Space, rules, stored


def measures_time(measure: object, maximize: bool) -> bool:
    """Whether a command's `measure` implies that time is tuned."""
    return measure in ("time", "cpu") and not maximize


def price_of(penalty: float | None, timed: bool, timeout: float | None) -> float | None:
    """The user's penalty or, when time is tuned, ten times the timeout (PAR10)."""
    return 10 * timeout if penalty is None and timed and timeout and timeout < math.inf else penalty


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
    objective: str = "value"
    capping: bool = True

    @property
    def sign(self) -> int:
        """A value times this is a *loss*: lower is better."""
        return -1 if self.maximize else 1

    @property
    def timed(self) -> bool:
        """Whether a test's value is its time."""
        return self.objective == "time"

    @property
    def is_measured(self) -> bool:
        """Whether it is known beforehand that the clock gives that time."""
        return measures_time((self.target or {}).get("measure"), self.maximize)

    @property
    def cutoff(self) -> float:
        """The timeout, or infinity if none is known."""
        return self.timeout or math.inf

    @property
    def caps(self) -> bool:
        return self.timed and self.capping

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
        }

    @classmethod
    def restore(cls, data: dict[str, Any]) -> Self:
        space = stored.restore_space(data["space"], data["forbidden"])
        is_timed = measures_time((data["target"] or {}).get("measure"), data["maximize"])
        restored: dict[str, Any] = data | {
            "objective": data.get("objective", "time" if is_timed else "value"),
            "capping": data.get("capping", True),
            "space": space,
            "forbidding": tuple(data["forbidding"]),
            "defaults": None if data["defaults"] is None else stored.restore_params(space, data["defaults"]),
            "instances": tuple(labels.restore(data["instances"])),
            "test_instances": tuple(labels.restore(data["test_instances"])),
            "timeout": labels.restore(data.get("timeout")),
            "overlap": data.get("overlap", sum(one in data["instances"] for one in data["test_instances"])),
        }
        return cls(**{field.name: restored[field.name] for field in dataclasses.fields(cls)})
