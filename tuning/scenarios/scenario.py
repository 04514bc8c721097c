"""A scenario as the arguments of `tune`."""

from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from tuning.programs import Command
from tuning.space import Space

Target = TypeVar("Target", bound=Command)


@dataclass(frozen=True)
class BaseScenario(Generic[Target]):
    """Run it with `tune(scenario.target, scenario.space, **scenario.settings)`."""

    target: Target
    space: Space
    settings: dict[str, Any]
    notes: list[str]  # what a user should know: keys that are not used, and probable mistakes


def of_study(settings: dict[str, Any]) -> dict[str, Any]:
    """The settings of `tune` that `Study` takes too."""
    return {key: value for key, value in settings.items() if key not in ("workers", "progress")}
