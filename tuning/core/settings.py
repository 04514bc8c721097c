"""A study's settings. Each is declared once, and the rest follows from that declaration.

`Study`, `compare`, scenario files, the journal's header and the check on a resume all read the fields below.
Only `tune` repeats the keywords, so that an editor can show them.
"""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np

from tuning._base import checks, labels
from tuning._base.errors import TuningError
from tuning._base.records import NO_TIME, Outcome, Params, Test
from tuning.core import aims, keywords
from tuning.core.budget import Budget
from tuning.core.keywords import Check, optional
from tuning.core.objectives import (
    PROGRAM_METRICS,
    Objective,
    Requirement,
    check_metrics,
    measures_time,
    objectives_of,
    requirements_of,
)
from tuning.models.utility import LINEAR, LOGARITHMIC, Scale
from tuning.space import Rule, Space, rules, stored

_LARGE = 1e100  # beyond this a loss grows as the value's logarithm, so that products of two stay finite

Header = dict[str, Any]  # the stored settings, as the journal's first line has them


class Keyword(NamedTuple):
    """How the user gives a setting."""

    default: Any
    check: Check | None = None  # None if `Settings.of` checks it together with others
    name: str = ""  # if not the field's


class Stored(NamedTuple):
    """How a journal holds a setting, under the field's name."""

    dump: Callable[[Any], Any] = lambda value: value
    restore: Callable[[Any], Any] = lambda data: data
    older: Callable[[Header], Any] | None = None  # what a journal means that is too old to have the key
    may_change: bool = False  # on a resume
    shown_as: str = ""  # in a refusal, if not by the field's name


def _setting(keyword: Keyword | None = None, stored: Stored | None = None) -> Any:
    """A setting that is not stored may change with every call, and has its default in a loaded study."""
    default: Any = dataclasses.MISSING
    if keyword and not stored:
        default = keyword.check("", keyword.default) if keyword.check else keyword.default
    return field(default=default, metadata={"keyword": keyword, "stored": stored})


def _older_objective(header: Header) -> str:
    return "time" if measures_time((header["target"] or {}).get("measure"), header["maximize"]) else "value"


def _older_overlap(header: Header) -> int:
    return sum(one in header["instances"] for one in header["test_instances"])


_INSTANCES = Stored(lambda values: labels.dump(list(values)), lambda data: tuple(labels.restore(data)))


@dataclass(frozen=True, kw_only=True)
class Settings:
    space: Space = _setting(stored=Stored(stored.dump_parameters))
    seed: int = _setting(Keyword(None, keywords.seed_of), Stored())
    # The first objective. A test's value measures it, and `maximize` and `penalty` are its own.
    objective: str = _setting(Keyword(None), Stored(older=_older_objective))
    maximize: bool = _setting(Keyword(False), Stored(shown_as="the direction (maximize)"))
    penalty: float | None = _setting(Keyword(None), Stored())
    further_objectives: tuple[Objective, ...] = _setting(
        stored=Stored(
            lambda objectives: [one._asdict() for one in objectives],
            lambda data: tuple(Objective(**one) for one in data),
            older=lambda header: [],
            shown_as="the further objectives' settings",
        )
    )
    requirements: tuple[Requirement, ...] = _setting(
        Keyword(None, requirements_of, "require"),
        Stored(
            lambda requirements: {name: list(bounds) for name, *bounds in requirements},
            lambda data: tuple(Requirement(name, *bounds) for name, bounds in data.items()),
            older=lambda header: {},
            shown_as="require",
        ),
    )
    quantile: float | None = _setting(  # of the user's values; None for the mean
        Keyword("mean", keywords.quantile_of, "utility"), Stored(shown_as="the utility (its quantile)")
    )
    geometric: bool = _setting(stored=Stored(older=lambda header: False, shown_as="utility='geometric'"))
    deterministic: bool = _setting(Keyword(False, checks.flag), Stored())
    defaults: Params | None = _setting(Keyword(None), Stored())
    instances: tuple[Any, ...] = _setting(Keyword(None, keywords.instances_of), _INSTANCES)
    test_instances: tuple[Any, ...] = _setting(Keyword(None, keywords.instances_of), _INSTANCES)
    timeout: float | None = _setting(  # infinite if there is none; None if the study was not told
        Keyword(None, keywords.timeout_of),
        Stored(labels.dump, labels.restore, lambda header: None, may_change=True),
    )
    capping: bool = _setting(Keyword(True, checks.flag), Stored(older=lambda header: True, may_change=True))

    # The user's code, described well enough to notice that it has changed.
    tuner: dict[str, Any] = _setting(stored=Stored())
    estimator: dict[str, Any] | None = _setting(stored=Stored())  # None for the tuner's own
    target: dict[str, Any] | None = _setting(stored=Stored(may_change=True))
    forbidding: tuple[dict[str, Any], ...] = _setting(  # the functions given to `forbid`
        stored=Stored(list, tuple, shown_as="the space's forbidding functions")
    )
    # How many test instances are also tuned on.
    overlap: int = _setting(stored=Stored(older=_older_overlap, may_change=True))

    # What this call asks for.
    tests: int = _setting(Keyword(None, keywords.tests_of, "budget"))
    wall_time: float = _setting(Keyword(None, keywords.seconds_of))
    compute_time: float = _setting(Keyword(None, keywords.seconds_of))
    finish: bool = _setting(Keyword(False, checks.flag))
    goal: float | None = _setting(Keyword(None, optional(checks.number)))
    validation: int | None = _setting(Keyword(None, optional(checks.whole, 0)))
    start: Sequence[Params] | None = _setting(Keyword(None))
    reproducible: bool | None = _setting(Keyword(None, optional(checks.flag)))
    lookahead: int | None = _setting(Keyword(None, optional(checks.whole, 0)))
    is_seeded: bool = False  # whether the user gave the seed
    is_side_metric: bool = False  # whether `on` has made these settings, for a metric that is not a timed aim

    @classmethod
    def of(cls, space: Space, target: Any, given: Mapping[str, Any], /, **described: Any) -> Self:
        """Check the user's keywords. `described` has the fields that describe the user's code."""
        values = {}
        for name, (field_name, (default, check, _)) in KEYWORDS.items():
            value = given.get(name, default)
            values[field_name] = check(name, value) if check else value
        first, *further = objectives_of(values["objective"], values["maximize"], values["penalty"], target)
        values |= {
            "objective": first.name,
            "maximize": first.maximize,
            "penalty": first.penalty,
            "further_objectives": tuple(further),
            "defaults": None if values["defaults"] is None else space.check(values["defaults"], "defaults"),
            "start": keywords.start_of(values["start"], space),
            "geometric": given.get("utility") == "geometric",
            "is_seeded": given.get("seed") is not None,
        }
        settings = cls(space=space.prepared([values["defaults"], *values["start"]]), **values, **described)
        check_metrics(target, settings.needed)
        check_gate(settings.reproducible, settings.lookahead)
        if further and settings.goal is not None:
            raise TuningError("goal is a value of one objective, so it does not go with several.")
        if settings.test_instances and not settings.instances:
            raise TuningError("test_instances needs instances too: the ones to tune on.")
        if settings.geometric:
            _check_geometric(settings)
        return settings

    def dump(self) -> Header:
        header = {name: how.dump(getattr(self, name)) for name, how in STORED.items()}
        return header | {
            "forbidden": [rules.dump(rule) for rule in self.space.forbidden if isinstance(rule, Rule)],
            "defaults": None if self.defaults is None else stored.dump_params(self.space, self.defaults),
        }

    @classmethod
    def restore(cls, header: Header) -> Self:
        header = completed(header)
        values = {name: how.restore(header[name]) for name, how in STORED.items()}
        space = values["space"] = stored.restore_space(header["space"], header["forbidden"])
        if header["defaults"] is not None:
            values["defaults"] = stored.restore_params(space, header["defaults"])
        return cls(**values)

    @cached_property
    def aim(self) -> aims.Aim:
        if self.is_side_metric:
            return aims.Quality()
        return aims.aim_of(self.objectives, self.requirements, self.capping)

    @property
    def budget(self) -> Budget:
        return Budget(self.tests, self.wall_time, self.compute_time)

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
        return isinstance(self.aim, aims.TradeOffs)

    @property
    def timed(self) -> bool:
        return self.aim.timed

    @property
    def caps(self) -> bool:
        return isinstance(self.aim, aims.CappedSpeed)

    @property
    def price(self) -> float | None:
        return self.aim.price(self.penalty, self.cutoff)

    @property
    def front_size(self) -> int:
        """The most vectors that the study ends with."""
        return 3 + len(self.objectives) if self.further_objectives else 1

    def judge(self, outcome: Outcome, reports_time: bool = False, also: Sequence[str] = ()) -> Outcome:
        """Take a test's value from its metrics. It needs those named `also` as well."""
        value_name = "time" if self.is_measured else self.aim.value_name
        outcome = judge(outcome, [*self.needed, *also], value_name, self.cutoff, reports_time)
        if self.geometric and outcome.value is not None:
            measured = {"time": outcome.seconds} | outcome.metrics | {self.objective: outcome.value}
            for name, *_ in self.objectives:
                require_positive(f"a test's {name}", measured[name])
        return outcome

    def measure(self, test: Test, metric: str) -> float | None:
        """None if the test gave no value, or no number of that name."""
        if test.value is None or metric == self.objective:
            return test.value
        number = test.time if metric == "time" else test.metrics.get(metric)
        return None if isinstance(number, list) else number

    def project(self, test: Test, metric: str) -> Test:
        """The test with the metric as its value.

        A failure counts against the objectives. Of any other metric it says nothing, like a skipped test.
        """
        if metric == self.objective or test.status == "pending":
            return test
        value = self.measure(test, metric)
        is_silent = value is None and all(metric != objective.name for objective in self.objectives)
        return dataclasses.replace(test, value=value, status="skipped" if is_silent else test.status)

    def on(self, metric: str, maximize: bool | None = None) -> Self:
        """The settings as if this metric were all that counts. A side metric is minimised by default."""
        is_raised = any(one.name == metric and one.high is None for one in self.requirements)
        side = Objective(metric, is_raised if maximize is None else maximize)
        own = next((one for one in self.objectives if one.name == metric), side)
        return dataclasses.replace(
            self,
            objective=metric,
            maximize=own.maximize,
            penalty=own.penalty,
            quantile=None if own is side else self.quantile,
            geometric=self.geometric and own is not side,
            capping=self.caps,
            further_objectives=(),
            requirements=(),
            is_side_metric=not (self.timed and metric == "time"),
        )

    @property
    def sign(self) -> int:
        return -1 if self.maximize else 1

    @property
    def scale(self) -> Scale:
        return LOGARITHMIC if self.geometric else LINEAR

    def loss(self, value: float | None) -> float:
        """A value on the scale of the search, where lower is better; NaN for none.

        For the geometric mean it is a logarithm, so that the search can go by the plain mean of its losses.
        """
        if value is None:
            return math.nan
        if abs(value := float(self.scale.forward(value))) > _LARGE:
            value = math.copysign(_LARGE * (1 + math.log(abs(value) / _LARGE)), value)
        return self.sign * value

    def value(self, loss: float) -> float:
        """The inverse of `loss`."""
        if _LARGE < abs(loss) < math.inf:
            loss = math.copysign(_LARGE * math.exp(min(abs(loss) / _LARGE - 1, 479)), loss)
        return float(self.values(loss))

    def values(self, losses: Any) -> np.ndarray:
        """The same for an array, except that huge values stay as compressed as their losses are."""
        return self.scale.back(self.sign * losses)

    def gains(self, worse: Any, better: Any) -> np.ndarray:
        """The differences between losses, in the unit of the values."""
        return self.sign * (self.values(worse) - self.values(better))

    @property
    def loss_quantile(self) -> float | None:
        return 1 - self.quantile if self.quantile is not None and self.maximize else self.quantile

    @property
    def is_measured(self) -> bool:
        """Whether it is known beforehand that the clock gives the tests' times."""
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
    def default_numbers(self) -> list[int]:
        """The defaults' number as a candidate, if there are defaults."""
        return [] if self.defaults is None else [0]

    @cached_property
    def all_instances(self) -> tuple[Any, ...]:
        """What a test's `instance_index` counts through."""
        return self.instances + self.test_instances


STORED: dict[str, Stored] = {
    one.name: how for one in dataclasses.fields(Settings) if (how := one.metadata.get("stored"))
}
MAY_CHANGE = {name for name, how in STORED.items() if how.may_change}
KEYWORDS: dict[str, tuple[str, Keyword]] = {  # each with the name of its field
    how.name or one.name: (one.name, how)
    for one in dataclasses.fields(Settings)
    if (how := one.metadata.get("keyword"))
}


def completed(header: Header) -> Header:
    """With the keys that an older journal lacks."""
    missing = {name: how.older(header) for name, how in STORED.items() if how.older and name not in header}
    return missing | header


def require_positive(what: str, value: float) -> None:
    if value <= 0:
        raise TuningError(
            f"utility='geometric' needs values above 0, but {what} is {value:g}. Add a constant to every "
            "value, such as the smallest difference that you care about, or choose another utility."
        )


def _check_geometric(settings: Settings) -> None:
    for name, _, penalty in settings.objectives:
        if penalty is not None:
            require_positive("the penalty", penalty)
        if any(requirement.name == name for requirement in settings.requirements):
            raise TuningError(
                f"require bounds a plain mean, so with utility='geometric' it cannot name {name!r}, "
                "which is an objective."
            )
    if settings.goal is not None:
        require_positive("the goal", settings.goal)


def check_gate(reproducible: bool | None, lookahead: int | None) -> None:
    if lookahead is not None and reproducible is False:
        raise TuningError(
            "lookahead is for reproducible studies, but reproducible is off. Drop one of the two."
        )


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
