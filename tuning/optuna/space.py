"""The parameters that a study's trials have asked for."""

import dataclasses
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from tuning._base.errors import TuningError, at
from tuning.optuna.conditions import Conditions
from tuning.space import Choice, Integer, Parameter, Real, Space


def space_of(trials: list[Any], declared: Mapping[str, Parameter]) -> tuple[Space, dict[str, Any]]:
    """Also gives Optuna's distribution for each parameter that has had just one, and is not `declared`."""
    if not any(trial.state.name == "COMPLETE" for trial in trials):
        raise TuningError(
            "The study has no complete trial to show the objective's parameters. Run some first, as with "
            "study.optimize(objective, n_trials=20)."
        )
    if not isinstance(declared, Mapping) or not all(isinstance(one, Parameter) for one in declared.values()):
        raise TuningError(f"parameters must be a dict such as {{'rate': Real(0, 1)}}, not {declared!r:.80}.")
    users = defaultdict(list)  # the trials that have asked for each parameter
    for trial in trials:
        for name in trial.params:
            users[name].append(trial)
    if not users and not declared:
        raise TuningError("The study's trials have no parameters: the objective never calls trial.suggest_*.")

    parameters, distributions = {}, {}
    for name, own in users.items():
        first = own[0].distributions[name]
        with at(f"The parameter {name!r}"):
            if name in declared:
                parameters[name] = declared[name]
            elif all(trial.distributions[name] == first for trial in own):
                parameters[name], distributions[name] = _parameter(first), first
            else:
                parameters[name] = _dependent(name, own)
    conditions = Conditions(trials, parameters)
    for name in (name for name in users if name not in declared):
        with at(f"The parameter {name!r}"):
            parameters[name] = dataclasses.replace(parameters[name], when=conditions.of(name))
    return Space(parameters | dict(declared)), distributions


def _parameter(distribution: Any, **bounds: Any) -> Parameter:
    if hasattr(distribution, "choices"):
        return Choice(distribution.choices)
    kind = Integer if type(distribution).__name__.startswith("Int") else Real
    bounds = {"low": distribution.low, "high": distribution.high} | bounds
    return kind(**bounds, log=distribution.log, step=distribution.step)


def _dependent(name: str, trials: list[Any]) -> Parameter:
    """A range that differs between trials is understood where a bound is another parameter's value."""
    first = trials[0].distributions[name]
    bounds: dict[str, str] = {}
    for side in ("low", "high"):
        values = [getattr(trial.distributions[name], side, None) for trial in trials]
        if len(set(values)) > 1:
            earlier = list(trials[0].params)[: list(trials[0].params).index(name)]
            equal = [other for other in earlier if [t.params.get(other) for t in trials] == values]
            bounds |= {side: equal[-1]} if equal else {}
    found = _parameter(first, **bounds)
    for trial in trials:
        if _parameter(trial.distributions[name], **bounds) != found:
            raise TuningError(
                f"its range is {first} in trial {trials[0].number}, but {trial.distributions[name]} in trial "
                f"{trial.number}. If the objective has changed, run a few trials in a new study. If the "
                f"range depends on other parameters, declare it with parameters={{{name!r}: ...}}."
            )
    return found
