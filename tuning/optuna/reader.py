"""From an objective and its study to the arguments of `tune`."""

import sys
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from tuning._base.errors import TuningError
from tuning.execution import Target
from tuning.optuna.space import space_of
from tuning.space import Parameter, Space


@dataclass(frozen=True)
class Scenario:
    """Run it with `tune(scenario.target, scenario.space, budget=..., **scenario.settings)`."""

    target: Target
    space: Space
    settings: dict[str, Any]  # the study's directions and constraints, as keywords of `tune`


def read(
    objective: Callable[[Any], Any], study: Any, *, parameters: Mapping[str, Parameter] | None = None
) -> Scenario:
    """The space that the study's trials show, and a target that calls the objective.

    `parameters` declares those that the trials do not show, or that are to differ from what they show.
    """
    if "optuna" not in sys.modules or not isinstance(study, sys.modules["optuna"].Study):
        raise TuningError(f"optuna.read takes an objective and then its Optuna study, not {study!r:.80}.")
    if not callable(objective):
        raise TuningError(f"objective must be the function that takes a trial, not {objective!r:.80}.")
    from tuning.optuna.target import OptunaTarget  # Optuna is optional

    trials = study.get_trials(deepcopy=False)
    space, distributions = space_of(trials, {} if parameters is None else parameters)
    names = ["value"]
    if len(study.directions) > 1:
        names = study.metric_names or [f"value_{place}" for place in range(len(study.directions))]
    directions = dict(zip(names, study.directions, strict=True))
    raised = [name for name, direction in directions.items() if direction.name == "MAXIMIZE"]
    settings = {"objective": names, "maximize": raised} if len(names) > 1 else {"maximize": bool(raised)}
    target = OptunaTarget(objective, directions, distributions, list(space))
    return Scenario(target, space, settings | _requirements(trials))


def _requirements(trials: list[Any]) -> dict[str, Any]:
    """In Optuna, a trial is feasible if no constraint is above zero."""
    if any(trial.system_attrs.get("constraints") for trial in trials):
        raise TuningError(
            "The study's constraints come from its sampler's constraints_func, which Evotune cannot call. "
            "Set them in the objective with trial.set_constraint, and run a few trials in a new study."
        )
    names = [name for trial in trials for name in getattr(trial, "constraints", ())]  # from Optuna 5 on
    return {"require": dict.fromkeys(names, (None, 0))} if names else {}
