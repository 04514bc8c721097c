"""Calls an Optuna objective with a trial that holds a test's values."""

from collections.abc import Callable, Collection, Mapping, Sequence
from types import SimpleNamespace
from typing import Any

from optuna.trial import FixedTrial

from tuning._base import checks
from tuning._base.errors import TuningError
from tuning._base.metrics import is_list
from tuning._base.records import Params
from tuning.core.objectives import Objective
from tuning.execution.resources import ResourceError


class WrongSpace(ResourceError):
    """The objective asks for a value that the test lacks. That stops the study, and no vector is blamed."""


class OptunaTarget:
    def __init__(
        self,
        objective: Callable[[Any], Any],
        directions: Mapping[str, Any],
        distributions: Mapping[str, Any],
        parameters: Collection[str],
    ) -> None:
        # These two make a resumed study look for changes in the objective, and not in this class.
        self.__wrapped__ = objective
        self.__qualname__ = getattr(objective, "__qualname__", type(objective).__qualname__)
        self.directions, self.distributions, self.parameters = directions, distributions, parameters

    def check_objectives(self, objectives: Sequence[Objective]) -> None:
        """Refuse a study that would look for the worst vector."""
        for one in objectives:
            if one.name in self.directions and one.maximize != (self.directions[one.name].name == "MAXIMIZE"):
                theirs, ours = ("minimises", "maximise") if one.maximize else ("maximises", "minimise")
                raise TuningError(
                    f"The Optuna study {theirs} {one.name!r}, but this study would {ours} it. Pass on the "
                    "settings that optuna.read gives, as in tune(..., **scenario.settings)."
                )

    def __call__(self, params: Params, seed: int, instance: Any = None) -> Any:
        trial = _Trial(self, params, seed)
        given = {"seed": seed} if instance is None else {"seed": seed, "instance": instance}
        for name, value in given.items():
            trial.set_user_attr(name, value)
        try:
            answer = self.__wrapped__(trial)
        finally:
            if trial.fault is not None:  # The objective may have caught it.
                raise trial.fault from None
        values = list(answer) if is_list(answer) else [answer]
        if len(values) != len(self.directions):
            raise ValueError(f"The objective returned {answer!r:.80}, not one value for each direction.")
        metrics = {k: v for k, v in trial.user_attrs.items() if k not in given and checks.is_number(v)}
        metrics |= getattr(trial, "constraints", {})
        if trial.reported:
            metrics["curve"] = [trial.reported[step] for step in sorted(trial.reported)]
        if len(values) == 1 and not metrics:
            return values[0]
        return metrics | dict(zip(self.directions, values, strict=True))


class _Trial(FixedTrial):
    """Its number is the test's seed, since that is what objectives seed themselves with. It never prunes."""

    def __init__(self, target: OptunaTarget, params: Params, seed: int) -> None:
        super().__init__(params, number=seed)
        self._target = target
        self.reported: dict[int, float] = {}
        self.fault: WrongSpace | None = None
        directions = list(target.directions.values())
        self.study = SimpleNamespace(direction=directions[0], directions=directions)  # for pruning callbacks

    def report(self, value: float, step: int) -> None:
        self.reported.setdefault(step, float(value))  # As in Optuna, a step keeps its first value.

    def _suggest(self, name: str, distribution: Any) -> Any:
        if problem := self._problem(name, distribution):
            self.fault = WrongSpace(
                f"The objective asks for the parameter {name!r}{problem}. Run Optuna trials that show this, "
                "in a new study if the objective has changed. Or declare it with "
                f"parameters={{{name!r}: ...}}."
            )
            raise self.fault
        return super()._suggest(name, distribution)

    def _problem(self, name: str, distribution: Any) -> str | None:
        if name not in self._params:
            why = "its condition does not hold" if name in self._target.parameters else "no trial has had it"
            return f" after {self.params}, but {why}"
        if (known := self._target.distributions.get(name, distribution)) != distribution:
            return f" as {distribution}, but the trials have had {known}"
        try:
            is_inside = distribution._contains(distribution.to_internal_repr(self._params[name]))
        except ValueError:
            is_inside = False
        return None if is_inside else f" as {distribution}, but the space has given it {self._params[name]!r}"
